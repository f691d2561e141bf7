"""Ask the user for an approval."""

from collections.abc import Callable, Sequence

from rich.console import Console
from rich.text import Text

from remit.chat.events import Answer, Asked, ChangedFile
from remit.cli.chatting import keyboard, lines
from remit.cli.chatting.markup import Indented, coloured_diff
from remit.core.job import Approval
from remit.core.terminal import exactly, inert
from remit.ledger.batches import counted


def show_files(console: Console, files: Sequence[ChangedFile], max_lines: int | None = None) -> None:
    for file in files:
        console.print(Indented(Text(lines.file_line(file), "bold yellow" if file.concern else "bold")))
        if max_lines is None or sum(each.diff.count("\n") for each in files) <= max_lines:
            console.print(Indented(coloured_diff(file.diff)))


class Questions:
    def __init__(self, console: Console, is_open: Callable[[], bool]) -> None:
        self._console, self._is_open = console, is_open

    def ask(self, asked: Asked) -> Answer | None:
        if asked.together:
            return self._about_writes(asked.together)
        self._show(approval := asked.approval, asked.files)
        if asked.files:
            return self._about_patch(asked.files)
        choices = ["yes", "no", *["remember its hosts"] * bool(approval.hosts)]
        if not (chosen := self._choose("Allow it once?", choices)):
            return None
        return Answer(chosen[0] != "no", chosen[1], remember_hosts=chosen[0].startswith("remember"))

    def _show(self, approval: Approval, files: Sequence[ChangedFile] = ()) -> None:
        colour = "red" if approval.category == "destructive" else "yellow"
        self._console.print()
        self._console.print(Text(f" Approval {approval.id}: {approval.category} ", f"bold reverse {colour}"))
        if files:
            show_files(self._console, files)
        else:
            self._console.print(Indented(Text(exactly(approval.summary), "bold", overflow="fold")))
            self._console.print(Indented(Text(inert(approval.why), "dim")))

    def _about_writes(self, writes: Sequence[Approval]) -> Answer | None:
        for write in writes:
            self._show(write)
        self._console.print()
        chosen = self._choose(f"Send {counted(writes)}?", ["all", "none", "one by one"])
        if not chosen or chosen[0] != "one by one":
            return chosen and Answer(chosen[0] == "all", chosen[1])
        picked, notes = [], []
        for write in writes:
            self._show(write)
            if not (chosen := self._choose("Send this one?", ["yes", "no"])):
                return None
            picked += [write.id] * (chosen[0] == "yes")
            notes.append(chosen[1])
        return Answer(bool(picked), " ".join(filter(None, notes)), only=tuple(picked))

    def _about_patch(self, files: Sequence[ChangedFile]) -> Answer | None:
        if len(files) == 1:
            chosen = self._choose("Apply this change?", ["yes", "no"])
        else:
            chosen = self._choose(f"Apply these {len(files)} files?", ["all", "none", "file by file"])
        if not chosen or chosen[0] != "file by file":
            return chosen and Answer(not chosen[0].startswith("no"), chosen[1])
        picked = []
        for file in files:
            self._console.print()
            show_files(self._console, [file])
            if not (chosen := self._choose("Apply this file?", ["yes", "no"])):
                return None
            picked += [file.path] * (chosen[0] == "yes")
        return Answer(bool(picked), only=tuple(picked))

    def _choose(self, question: str, choices: list[str]) -> tuple[str, str] | None:
        """The choice, and after a refusal the user's further words. Enter alone chooses nothing."""
        names = {name: each for each in choices for name in (each[0], each.split()[0], each)}
        names |= dict.fromkeys(("y", "yes"), choices[0]) | {"no": choices[1]}
        prompt = Text.assemble(
            (question, "bold"), " ", ", ".join(f"[{each[0]}]{each[1:]}" for each in choices), ": "
        )
        while True:
            typed = keyboard.read_answer(lambda: self._console.print(prompt, end=""), self._is_open)
            if typed is None:
                self._console.print()
                return None
            first, _, more = typed.partition(" ")
            if typed.lower() in names:
                return names[typed.lower()], ""
            if names.get(first.lower().rstrip(",.:")) == choices[1]:
                return choices[1], more.strip()
            self._console.print(
                Text("Type one of the letters. After n you can say what to do instead.", "dim")
            )
