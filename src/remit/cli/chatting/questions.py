"""Ask the user for an approval."""

from collections.abc import Callable, Sequence

from rich.console import Console
from rich.text import Text

from remit.chat.events import Answer, Asked, ChangedFile
from remit.cli.chatting import keyboard, lines
from remit.cli.chatting.markup import Indented, coloured_diff
from remit.core.terminal import exactly, inert


def show_files(console: Console, files: Sequence[ChangedFile], max_lines: int | None = None) -> None:
    for file in files:
        console.print(Indented(Text(lines.file_line(file), "bold yellow" if file.concern else "bold")))
        if max_lines is None or sum(each.diff.count("\n") for each in files) <= max_lines:
            console.print(Indented(coloured_diff(file.diff)))


class Questions:
    def __init__(self, console: Console, is_open: Callable[[], bool]) -> None:
        self._console, self._is_open = console, is_open

    def ask(self, asked: Asked) -> Answer | None:
        approval = asked.approval
        colour = "red" if approval.category == "destructive" else "yellow"
        self._console.print()
        self._console.print(Text(f" Approval {approval.id}: {approval.category} ", f"bold reverse {colour}"))
        if asked.files:
            show_files(self._console, asked.files)
            return self._about_patch(asked.files)
        self._console.print(Indented(Text(exactly(approval.summary), "bold", overflow="fold")))
        self._console.print(Indented(Text(inert(approval.why), "dim")))
        choices = ["yes", "no", *["remember its hosts"] * bool(approval.hosts)]
        if not (chosen := self._choose("Allow it once?", choices)):
            return None
        return Answer(chosen[0] != "no", chosen[1], remember_hosts=chosen[0].startswith("remember"))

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
