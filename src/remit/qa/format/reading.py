"""Flow files, with the subflows and scripts that they name. Reading runs nothing."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

from remit.core import saved
from remit.core.errors import UsageError
from remit.core.home import repository_around
from remit.core.terminal import one_line
from remit.qa.format import grammar
from remit.qa.format.doubts import doubts
from remit.qa.format.flow import EXPRESSION, Deferred, Flow, Options, Problem, Script, Step
from remit.qa.format.nodes import Invalid, Node, documents, require_plain
from remit.qa.format.options import converted, guess
from remit.secrets.files import is_secret_name

_BLANK_LINE = re.compile(r"(?m)^[ \t]++$")  # YAML refuses one that has a tab
_CURLY_VALUE = re.compile(rf"[ -]*+\w++: ++[{saved.CURLY_QUOTES}].*[{saved.CURLY_QUOTES}] *$")
_MAX_BYTES = 2 << 20
_MAX_NESTING = 40
_MEDIA = (".png", ".jpg", ".jpeg", ".gif", ".mp4")
_NOT_IN_SCRIPTS = re.compile(r"^(?![ \t]*(?://|/?\*)).*?(?<![\w.])(http|faker)\.\w+\(", re.MULTILINE)


class _Unreadable(Exception):
    pass


class Reader:
    """It goes on after a problem, so that one pass finds them all."""

    def __init__(self, root: Path) -> None:
        """Files under `root` are shown by their paths from it."""
        self.problems: list[Problem] = []
        self.files: set[Path] = set()  # all that the flows name, themselves included
        self._root = root
        self._flows: dict[Path, Flow | None] = {}
        self._open: list[Path] = []
        self._repository: Path | None = None
        self._depth = 0

    def flow(self, path: Path) -> Flow | None:
        path = Path(os.path.abspath(path))
        top = repository_around(path.parent)
        self._repository = top and top.resolve()
        known = len(self.problems)
        try:
            flow = self._file(path)
        except _Unreadable as why:
            self._note(self.shown(path), 1, "missing", f"It {why}.")
            return None
        if flow and not flow.app and len(self.problems) == known:
            self._note(flow.file, 1, "invalid", "It needs a header with `appId` or `url`, and then `---`.")
        return flow

    def shown(self, path: Path) -> str:
        return str(path.relative_to(self._root) if path.is_relative_to(self._root) else path)

    def _file(self, path: Path) -> Flow | None:
        if (real := self._allowed(path)) in self._open:
            raise _Unreadable("runs itself, with no end")
        if real not in self._flows:
            self._open.append(real)
            try:
                self._flows[real] = self._parsed(path, documents(text := read_text(real)))
                self._note_curly_quotes(path, text)
            except Invalid as invalid:
                self._flows[real] = None
                self._note(self.shown(path), invalid.line, "invalid", invalid.message)
            finally:
                self._open.pop()
        return self._flows[real]

    def _note_curly_quotes(self, path: Path, text: str) -> None:
        """The app may really show them, so it is only a warning."""
        for number, line in enumerate(text.split("\n"), 1):
            if _CURLY_VALUE.match(line):
                message = "Curly quotes are a part of the text. To quote it, type plain ones."
                self._note(self.shown(path), number, "ignored", message)

    def _parsed(self, path: Path, parts: list[Node]) -> Flow:
        header = parts.pop(0).value if parts and isinstance(parts[0].value, dict) else {}
        assert isinstance(header, dict)
        if not parts:
            raise Invalid(1, "It has no commands. A flow is a header, a line with `---`, and a list of them.")
        if len(parts) > 1:
            raise Invalid(parts[1].line, "A flow has one `---`, between its header and its commands.")
        if mark := header.get("sensitive"):  # unknown keys are passed over, and this one must not be
            raise Invalid(mark.line, "`sensitive` goes on a step, or on a `runFlow` around several.")
        known = {key: each for key, each in header.items() if key in grammar.HEADER.options}
        options = converted(Node(known, 1), grammar.HEADER, "the header")
        on_start, on_complete = (
            self._steps(path, options[key]) if key in options else ()
            for key in ("onFlowStart", "onFlowComplete")
        )
        return Flow(
            steps=self._steps(path, parts[0]),
            path=path,
            file=self.shown(path),
            name=options.get("name") or path.stem,
            app=options.get("url") or options.get("appId", ""),
            is_web="url" in options,
            tags=options.get("tags", ()),
            env=options.get("env", {}),
            properties=options.get("properties", {}),
            on_start=on_start,
            on_complete=on_complete,
        )

    def _steps(self, path: Path, node: Node) -> tuple[Step, ...]:
        if self._depth >= _MAX_NESTING:
            raise Invalid(node.line, f"Flows and blocks are nested over {_MAX_NESTING} deep.")
        steps, file = [], self.shown(path)
        self._depth += 1
        for each in node.value if isinstance(node.value, list) else [node]:
            try:
                command, given = _named(each)
                if why := grammar.UNSUPPORTED.get(command):
                    self._note(file, each.line, "unsupported", f"`{command}` is not supported: {why}.")
                elif command not in grammar.COMMANDS:
                    message = f"`{one_line(command, 40)}` is no command.{guess(command, grammar.COMMANDS)}"
                    self._note(file, each.line, "unsupported", message)
                else:
                    steps.append(self._step(path, file, command, given))
            except Invalid as invalid:
                self._note(file, invalid.line, "invalid", invalid.message)
        self._depth -= 1
        return tuple(steps)

    def _step(self, path: Path, file: str, command: str, node: Node) -> Step:
        options, body = converted(node, grammar.COMMANDS[command], command), None
        for doubt in doubts(command, options):
            self._note(file, node.line, "ignored", doubt)
        if command == "inputText":
            options.pop("id", None)
        for expression in _expressions(options):
            self._check_script(expression, file, node.line)
        if "commands" in options:
            body = Flow(self._steps(path, options.pop("commands")))
        for name in [options["file"]] if "file" in options else options.get("files", ()):
            try:
                body = self._follow(command, Path(os.path.normpath(path.parent / name)), options)
            except _Unreadable as why:
                self._note(file, node.line, "missing", f"{one_line(name)} {why}.")
        commands = {command, *(["clearState"] if options.get("clearState") else [])}
        inner = (each.commands for each in body.all_steps) if body else ()
        return Step(command, options, file, node.line, body, frozenset(commands).union(*inner))

    def _follow(self, command: str, path: Path, options: dict[str, Any]) -> Flow | None:
        if command == "runScript":
            options["script"] = script = Script(self.shown(path), read_text(self._allowed(path)))
            self._check_script(script.source, script.name, 1)
        elif command == "addMedia":
            if (real := self._allowed(path)).suffix.lower() not in _MEDIA:
                raise _Unreadable(f"is not one of {', '.join(_MEDIA)}")
            options["media"] = (*options.get("media", ()), real)
        else:
            return self._file(path)
        return None

    def _check_script(self, source: str, file: str, first_line: int) -> None:
        if use := _NOT_IN_SCRIPTS.search(source):
            why = "scripts have no network" if use[1] == "http" else "use an inputRandom command"
            line = first_line + source.count("\n", 0, use.start())
            self._note(file, line, "unsupported", f"`{use[1]}` is not supported: {why}.")

    def _allowed(self, path: Path) -> Path:
        """A committed flow can't have your other files read, or sent to a device."""
        if not os.path.isfile(path):
            raise _Unreadable("is no file" if os.path.exists(path) else "does not exist")
        real = path.resolve()
        if is_secret_name(real.name):
            raise _Unreadable("is a secret file")
        if self._repository and not real.is_relative_to(self._repository):
            raise _Unreadable("lies outside the flow's repository")
        self.files.add(path)
        return real

    def _note(
        self,
        file: str,
        line: int,
        kind: Literal["invalid", "unsupported", "missing", "ignored"],
        message: str,
    ) -> None:
        self.problems.append(Problem(file, line, kind, message))


def read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(_MAX_BYTES + 1)
    except OSError as error:
        raise Invalid(1, f"{path.name} can't be read: {error.strerror}.") from None
    if len(data) > _MAX_BYTES:
        raise Invalid(1, f"{path.name} is over {_MAX_BYTES >> 20} MB.")
    try:
        return _BLANK_LINE.sub("", saved.without_odd_endings(saved.text(data, path.name)))
    except saved.NotText as error:
        raise Invalid(error.line, "This is not UTF-8 text.") from None


def read_selector(text: str) -> Options:
    """As it would stand after `tapOn:`."""
    try:
        node, *_ = documents(text) or [Node(None, 1)]
        selector: Options = converted(node, grammar.SELECTOR, "the selector")
    except Invalid as invalid:
        raise UsageError(invalid.message, "Give one such as 'Sign in' or '{id: send, index: 1}'.") from None
    return selector


def _named(node: Node) -> tuple[str, Node]:
    require_plain(node)
    if isinstance(node.value, str):
        return node.value, Node(None, node.line)
    if not isinstance(node.value, dict) or not node.value:
        raise Invalid(node.line, "This is no command. Write one such as `- tapOn: Sign in`.")
    (command, given), *others = node.value.items()
    if node.repeats:
        raise Invalid(given.line, f"`{one_line(command, 40)}` stands twice. Start each command with `- `.")
    if others:
        key, each = others[0]
        advice = (
            "Start each command with `- `." if key in grammar.COMMANDS else "Indent it under its command."
        )
        raise Invalid(each.line, f"`{one_line(key, 40)}` stands beside `{one_line(command, 40)}`. {advice}")
    if command == "action" and isinstance(given.value, str):
        return given.value, Node(None, node.line)
    return command, given


def _expressions(value: object) -> Iterator[str]:
    if isinstance(value, Deferred):
        yield from (source for escape, source in EXPRESSION.findall(value.text) if not escape)
    elif isinstance(value, dict):
        for each in value.values():
            yield from _expressions(each)
