"""A live app on which steps are tried, each lot as a run of its own, from where the last one ended."""

import json
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import cast

from remit.core.errors import RemitError, ToolError
from remit.core.origins import is_address
from remit.core.verdict import Category
from remit.qa import credentials
from remit.qa.credentials import owner_of
from remit.qa.driver import Driver, Opening
from remit.qa.format.suite import Suite, read_suite
from remit.qa.gate import FlowGate, RunStep
from remit.qa.planning import vetting
from remit.qa.planning.fence import Fence
from remit.qa.planning.sights import screen_text
from remit.qa.planning.vetting import Scope
from remit.qa.playing.eyes import Eyes
from remit.qa.results import FlowResult, Platform
from remit.qa.run import Finished, Wishes, run_flows
from remit.qa.secrecy import Secrecy

_TRYING_SECONDS = 5  # a wrong guess should not cost a flow's whole patience
_WITHHELD = (
    "The screen is withheld, since it may show sensitive text. Steps still work on it: "
    "go on with what you saw before."
)


class Rehearsal:
    """It lasts as long as `stack`. `path` is where the flow is to be saved, from the workspace's root."""

    def __init__(
        self, stack: ExitStack, gate: FlowGate, scope: Scope, wishes: Wishes, path: str, title: str
    ) -> None:
        self._gate, self._scope, self._path = gate, scope, path
        self.is_web = is_address(scope.app)
        key = "url" if self.is_web else "appId"
        self._header = f"{key}: {_scalar(scope.app)}\nname: {_scalar(title)}\n---\n"
        self._scratch = Path(stack.enter_context(TemporaryDirectory(prefix="remit-plan-")))
        self._secrecy = Secrecy(gate.record)
        for name in scope.credentials:
            credential = credentials.load(name, wishes.environment, may_prompt=wishes.may_prompt)
            if credential.owner != owner_of(scope.app):
                raise RemitError(f"The credential `{name}` is for {credential.owner}, not for {scope.app}.")
            self._secrecy.hide(credential.value, is_credential=True)
        platform: Platform = "web" if self.is_web else "android"
        opening = Opening(gate, gate.root, (scope.app,), wishes.device, wishes.driver, wishes.headed)
        stack.callback((driver := wishes.open_driver(platform, opening)).close)
        self._fence = Fence(driver, platform, scope.app, self._secrecy)
        self._driver = cast(Driver, self._fence)
        self._packages = wishes.packages
        self._wishes = replace(wishes, secrecy=self._secrecy, open_driver=lambda *_: self._driver)

    def text_of(self, steps: str) -> str:
        return self._header + steps.strip("\n").removeprefix("---\n") + "\n"

    def read(self, steps: str) -> Suite:
        """Raises ToolError unless they are steps that a model may write."""
        vetting.require_plain(steps)
        (file := self._scratch / self._path).parent.mkdir(parents=True, exist_ok=True)
        file.write_text(self.text_of(steps), "utf-8")
        suite, above = read_suite(self._scratch, [str(file)]), self._header.count("\n")
        if problems := suite.problems[:5]:
            raise ToolError("\n".join(f"Line {each.line - above}: {each.message}" for each in problems))
        vetting.require_within(suite.flows[0], self._scope)
        return suite

    def attempt(self, suite: Suite) -> FlowResult:
        """Its evidence is thrown away."""
        patience = min(self._wishes.wait_seconds, _TRYING_SECONDS)
        wishes = replace(self._wishes, runs_folder=self._scratch / "runs", wait_seconds=patience)
        return self._run(suite, wishes).result.flows[0]

    def replay(self, suite: Suite, announce: Callable[[str], None]) -> Finished:
        """From the start, as `remit qa run` would."""
        vetting.require_whole(suite.flows[0])
        announce("Replaying it from the start.")
        return self._run(suite, self._wishes, anew=True)

    def _run(self, suite: Suite, wishes: Wishes, *, anew: bool = False) -> Finished:
        first = suite.flows[0].steps[0]
        self._fence.goes_on = not (
            anew or (first.command == "launchApp" and first.options.get("stopApp", True))
        )
        packages, self._packages = self._packages, ()
        finished = run_flows(suite, self._gate, replace(wishes, packages=packages))
        if (flow := finished.result.flows[0]).is_lost:
            raise RemitError(flow.message)
        return finished

    def screen(self) -> str:
        looking = RunStep("look", self._driver.device, "")
        root = self._gate.step(looking, Category.READ_ONLY, Eyes(self._driver, self._secrecy).settled)
        if self._secrecy.may_show(root):
            return _WITHHELD
        if not (text := screen_text(root.relabelled(self._secrecy.clean))):
            return "The screen shows nothing of the app. It may be loading, or another app may be in front."
        return f"The screen now:\n{text}"


def _scalar(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
