"""What is kept of each step. Nothing that may show sensitive text is written."""

import re
from pathlib import Path

import msgspec
from msgspec.structs import replace

from remit.core.ui import Element
from remit.qa.driver import Driver
from remit.qa.playing.stage import Stage
from remit.qa.results import Crash, FlowResult, Seen, StepResult
from remit.qa.secrecy import HIDDEN, Secrecy, labels

_MAX_LOG_LINES = 500  # a step, half from each end
_MAX_LINE = 4000


class Evidence:
    """One run's."""

    def __init__(self, folder: Path, secrecy: Secrecy) -> None:
        self._folder, self._secrecy = folder, secrecy
        self._last: tuple[Element, StepResult] | None = None
        self._reviewed = secrecy.count
        self._has_withheld = False

    def capture(self, stage: Stage, step: StepResult, name: str) -> None:
        """`name` is the files' path in the run's folder, without a suffix."""
        secrecy, root = self._secrecy, stage.eyes.settled()
        if step.withheld or secrecy.may_show(root):
            step.withheld = self._has_withheld = True
            return
        if self._last and self._last[0] is root and self._last[1].tree and step.command != "takeScreenshot":
            step.screenshot, step.tree = self._last[1].screenshot, self._last[1].tree
            return
        text = labels(root)
        has_secret = secrecy.clean(text) != text  # which a picture can't be cleaned of
        picture = b"" if has_secret else self._picture(stage.driver)
        # The text may have come up between the look and the picture.
        if picture and secrecy.count and secrecy.may_show(stage.eyes.look()):
            step.withheld = True
            return
        if picture:
            step.screenshot = self._write(name + (".jpg" if picture[0] == 0xFF else ".png"), picture)
        ids = "\n".join({each.id for each in root.walk()})
        kept = root.relabelled(secrecy.clean) if has_secret or secrecy.clean(ids) != ids else root
        step.tree = self._write(f"{name}.json", msgspec.json.encode(kept))
        self._last = root, step

    def _picture(self, driver: Driver) -> bytes:
        """A toast may repeat what was withheld. It may come or go while the picture is taken."""
        if not self._has_withheld:
            return driver.screenshot()
        picture = b"" if driver.has_toast() else driver.screenshot()
        return b"" if picture and driver.has_toast() else picture

    def add_log(self, step: StepResult, lines: list[str], crashes: list[Crash]) -> None:
        if step.withheld:
            lines, crashes = [], list(map(_bare, crashes))
        kept = [each[:_MAX_LINE] for each in self._secrecy.clean_lines(lines)]
        if (over := len(kept) - _MAX_LOG_LINES) > 0:
            kept[_MAX_LOG_LINES // 2 : -_MAX_LOG_LINES // 2] = [f"[{over:,} lines left out]"]
        step.log += tuple(kept)
        step.crashes += tuple(crashes)

    def clean(self, step: StepResult) -> None:
        clean = self._secrecy.clean
        if step.withheld:
            step.target, step.nearest = None, ()
        step.summary, step.message = clean(step.summary), clean(step.message)
        step.target = self._seen(step.target) if step.target else None
        step.nearest = tuple(map(self._seen, step.nearest))
        step.crashes = tuple(map(self._crash, step.crashes))

    def review(self, flows: list[FlowResult]) -> None:
        """A text that has just proved to be sensitive may have been on an earlier screen."""
        if self._reviewed == self._secrecy.count:
            return
        self._reviewed, shows = self._secrecy.count, {"": False}
        for flow in flows:
            flow.message = self._secrecy.clean(flow.message)
            for step in flow.steps:
                if step.tree not in shows:
                    root = msgspec.json.decode((self._folder / step.tree).read_bytes(), type=Element)
                    shows[step.tree] = self._secrecy.is_in(labels(root))
                    self._write(step.tree, msgspec.json.encode(root.relabelled(self._secrecy.clean)))
                if shows[step.tree]:
                    for name in filter(None, (step.screenshot, step.tree)):
                        (self._folder / name).unlink(missing_ok=True)
                    step.screenshot, step.tree, step.log, step.withheld = "", "", (), True
                step.log = self._secrecy.clean_lines(step.log)
                self.clean(step)

    def _write(self, name: str, data: bytes) -> str:
        (path := self._folder / name).parent.mkdir(exist_ok=True)
        path.write_bytes(data)
        return name

    def _seen(self, element: Seen) -> Seen:
        text, description, hint = (
            HIDDEN if self._secrecy.is_in(each) else self._secrecy.clean(each)
            for each in (element.text, element.description, element.hint)
        )
        return replace(
            element, text=text, id=self._secrecy.clean(element.id), description=description, hint=hint
        )

    def _crash(self, crash: Crash) -> Crash:
        clean = self._secrecy.clean
        return replace(
            crash,
            app=clean(crash.app),
            headline=clean(crash.headline),
            text="\n".join(self._secrecy.clean_lines(crash.text.split("\n"))),
            frames=tuple(replace(e, function=clean(e.function), file=clean(e.file)) for e in crash.frames),
        )


def _bare(crash: Crash) -> Crash:
    """Its type and its frames, without the message, which may quote what was typed."""
    kind = re.match(r"[\w.$]*(?:Exception|Error)\b", crash.headline)
    return replace(crash, headline=kind[0] if kind else HIDDEN, text="")
