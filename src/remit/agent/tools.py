"""The five tools. Each turns a call into effects for the gate, and their outcome into text."""

import os
import posixpath
import re
import shlex
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import msgspec
from msgspec import Struct

from remit.agent import editing, excerpts, sources
from remit.agent.answer import Answer
from remit.agent.extension import Extension
from remit.core import text_files
from remit.core.conversation import ToolCall
from remit.core.effects import (
    Outcome,
    Place,
    QueryGit,
    ReadFile,
    ReadOutput,
    RunCommand,
    SearchFiles,
    WriteFile,
)
from remit.core.errors import Missing, ToolError
from remit.core.sources import WITHHELD, Source
from remit.gate.gate import Gate
from remit.gate.transcript import Transcript
from remit.policy.effects import why_excluded
from remit.secrets.redactor import has_placeholder
from remit.workspace.tree import Tree

_DEFAULT_SECONDS, _BACKGROUND_SECONDS, _MAX_SECONDS = 120, 1800, 3600
_MAX_MATCH_CHARS = 300
Arguments = TypeVar("Arguments", bound=Struct)
_UNDECODABLE = re.compile("[\udc80-\udcff]")
_LIMITS = {
    "timeout": "it ran past its timeout",
    "output": "it printed too much",
    "memory": "it used too much memory",
    "processes": "it started too many processes",
}


class Read(Struct, forbid_unknown_fields=True):
    path: str
    start: int | None = None
    end: int | None = None


class Search(Struct, forbid_unknown_fields=True):
    pattern: str
    path: str | None = None


class Edit(Struct, forbid_unknown_fields=True):
    path: str
    old: str
    new: str


class Write(Struct, forbid_unknown_fields=True):
    path: str
    content: str


class Run(Struct, forbid_unknown_fields=True):
    argv: list[str | int] | str
    cwd: str | None = None
    timeout: float | None = None
    background: bool | None = None


class Tools:
    def __init__(
        self, gate: Gate, transcript: Transcript, tree: Tree, git: Place, extensions: Sequence[Extension] = ()
    ) -> None:
        self._gate, self._transcript, self._tree, self._git = gate, transcript, tree, git
        self._redactor = gate.record.redactor
        self._screen = transcript.screen
        self._background: dict[str, int] = {}
        self._table: dict[str, tuple[type[Struct], Callable[[Any], Answer]]] = {
            "read": (Read, self._read),
            "search": (Search, self._search),
            "edit": (Edit, self._edit),
            "write": (Write, self._write),
            "run": (Run, self._run),
        }
        self._extensions = extensions

    def foresee(self, calls: Sequence[ToolCall]) -> None:
        for each in self._extensions:
            each.foresee(calls)

    def answer(self, call: ToolCall) -> Answer:
        if call.name in self._table:
            kind, tool = self._table[call.name]
            return tool(parse(call, kind))
        for each in self._extensions:
            if each.answers(call.name):
                return each.answer(call)
        names = ", ".join([*self._table, *(spec.name for each in self._extensions for spec in each.specs)])
        raise ToolError(f"There is no tool {call.name[:80]!r}. The tools are {names}.")

    def _read(self, read: Read) -> Answer:
        if read.path in self._background:
            outcome = self._gate.perform(ReadOutput(self._background[read.path]), self._tree)
            text = self._gate.record.redact(excerpts.as_displayed(outcome.text))  # colours may split a secret
            start = read.start or (None if read.end else text.count("\n") - 200)
            page = f"{excerpts.page(text, start, read.end)}\n{_ending(outcome) or '[exit 0]'}"
            return Answer(page, [Source("command-output", read.path)])
        if read.path.startswith("output:") and (kept := self._transcript.kept_output(read.path)) is not None:
            return Answer(excerpts.page(kept, read.start, read.end), [Source("command-output", read.path)])
        outcome = self._fetch(self._relative(read.path), "model")
        # The whole file is redacted first, since a few lines of a key don't look like one.
        shown = self._redactor.redact(_text_file(read.path, outcome).text)
        page = excerpts.page(shown, read.start, read.end)
        source = Source("listing", outcome.path) if outcome.is_folder else sources.of_page(outcome.path, page)
        return Answer(_UNDECODABLE.sub("\ufffd", page), [source])

    def _fetch(self, path: str, initiator: str) -> Outcome:
        """The gate has judged the path. What it led to is judged here."""
        outcome, screen = self._gate.perform(ReadFile(path), self._tree, initiator), self._screen
        if not screen:
            return outcome
        ending = "/" * outcome.is_folder
        is_copy = not outcome.is_folder and screen.is_copy(outcome.path, outcome.data)
        if is_copy or screen.excludes(path + ending) or screen.excludes(outcome.path + ending):
            raise ToolError(f"Refused: {why_excluded(path)}")
        if not outcome.is_folder:
            return outcome
        names = os.fsdecode(outcome.data).split("\n")
        shown = (name for name in names if not screen.excludes(f"{outcome.path}/{name}"))
        return msgspec.structs.replace(outcome, data=os.fsencode("\n".join(shown)))

    def _search(self, search: Search) -> Answer:
        path, note = self._relative(search.path or "."), ""
        outcome = self._gate.perform(SearchFiles(search.pattern, path), self._tree)
        if outcome.exit_code not in (0, 1) and not outcome.stopped_by:
            note = f"[searched as plain text: {outcome.text.strip()[:200]}]\n"
            outcome = self._gate.perform(SearchFiles(search.pattern, path, regex=False), self._tree)
        lines = outcome.text.removesuffix("\n").split("\n")
        if screen := self._screen:
            lines = [line for line in lines if not any(map(screen.excludes, sources.paths_of_hit(line)))]
        if outcome.exit_code == 1 or not lines:
            return Answer(note + "No matches. Ignored files are not searched.")
        found = "\n".join(
            line if len(line) <= _MAX_MATCH_CHARS else line[:_MAX_MATCH_CHARS] + "…" for line in lines
        )
        report = self._report(msgspec.structs.replace(outcome, text=found))
        return Answer(note + report, sources.of_hits(report))

    def _edit(self, edit: Edit) -> Answer:
        path = self._relative(edit.path)
        self._refuse_withheld(edit.new)
        outcome = self._fetch(path, "remit")
        if outcome.is_folder:
            raise ToolError(f"{path} is a folder.")
        file = _text_file(path, outcome)
        # The edit is made to the text as the model saw it, and then the secrets are put back.
        seen = self._redactor.redact(file.text)
        old = edit.old if edit.old in seen else self._redactor.redact(edit.old)
        try:
            edited = editing.replace(seen, old, edit.new)
        except ToolError as miss:
            return Answer(str(miss), sources.of_hint(outcome.path, miss.hint), is_error=True)
        content = file.encode(self._redactor.restore(edited.text, file.text))
        return self._save(f"Edited line {edited.line}. {edited.note}".rstrip(), path, outcome.data, content)

    def _write(self, write: Write) -> Answer:
        path = self._relative(write.path)
        self._refuse_withheld(write.content)
        try:
            existing = text_files.decode(old := self._fetch(path, "remit").data)
        except ToolError as error:
            if self._screen and not isinstance(error, Missing):
                raise  # it is excluded, or there is no telling
            existing, old = None, b""  # if it is more than missing, the write says why
        content = self._redactor.restore(write.content, existing.text if existing else "")
        data = editing.rewrite(existing, content) if existing else content.encode()
        return self._save("Overwritten." if existing else "Created.", path, old, data)

    def _save(self, result: str, path: str, old: bytes, new: bytes) -> Answer:
        self._change(WriteFile(path, new))
        reviews = filter(None, (each.review(path, old, new) for each in self._extensions))
        return Answer("\n".join([result, *reviews]), changed_files=True)

    def _run(self, run: Run) -> Answer:
        argv = (run.argv,) if isinstance(run.argv, str) else tuple(map(str, run.argv))
        if not argv or not argv[0]:
            raise ToolError('argv is empty. Give a program and its arguments, as in ["ls", "-l"].')
        if any(map(has_placeholder, argv)):
            raise ToolError("A placeholder can't go into a command. Use edit to change the text around it.")
        cwd = self._relative(run.cwd or ".")
        if posixpath.basename(argv[0]) == "git":
            outcome = self._gate.perform(QueryGit(argv, cwd), self._git)
            return Answer(self._report(outcome), [Source("git-output", shlex.join(argv))])
        default = _BACKGROUND_SECONDS if run.background else _DEFAULT_SECONDS
        timeout = min(run.timeout, _MAX_SECONDS) if run.timeout and run.timeout > 0 else default
        try:
            outcome = self._change(RunCommand(argv, cwd, timeout, bool(run.background)))
        except Missing as error:
            raise ToolError(error.message, "System programs can't be installed here.") from None
        report = self._report(outcome)
        if outcome.exit_code is None:
            self._background[self._output_name] = outcome.pid
            report += f' Its pid is {outcome.pid}; read path "{self._output_name}" for its output.'
        return Answer(
            report, [Source("command-output", shlex.join(argv))], changed_files=bool(outcome.touched)
        )

    def _refuse_withheld(self, text: str) -> None:
        if self._screen and WITHHELD in text:
            raise ToolError(f"{WITHHELD} stands for text that would be lost.", "Edit around those lines.")

    def _change(self, effect: WriteFile | RunCommand) -> Outcome:
        step = f"{self._transcript.last_reply} {len(self._transcript.messages)}"
        return self._gate.perform(effect, self._tree, step=step)

    @property
    def _output_name(self) -> str:
        return f"output:{len(self._transcript.messages)}"

    def _report(self, outcome: Outcome) -> str:
        text = excerpts.as_displayed(outcome.text).removesuffix("\n")
        if excerpts.is_long(text):
            text = self._gate.record.redact(text)  # colour codes may have split a secret
            self._transcript.keep_output(self._output_name, text)
            text = excerpts.head_and_tail(text, self._output_name)
        return "\n".join(filter(None, (text, _ending(outcome)))) or "[no output]"

    def _relative(self, path: str) -> str:
        if f"{path}/".startswith(self._tree.root + "/"):
            return path[len(self._tree.root) :].lstrip("/") or "."
        return path or "."


def parse(call: ToolCall, kind: type[Arguments]) -> Arguments:
    try:
        return msgspec.json.decode(call.arguments or "{}", type=kind, strict=False)
    except msgspec.ValidationError as error:
        raise ToolError(
            f"Wrong arguments: {error}. {call.name} takes {', '.join(kind.__struct_fields__)}."
        ) from None
    except (ValueError, RecursionError) as error:
        raise ToolError(
            f"The arguments are not valid JSON ({error}). If they were cut off, send less at once."
        ) from None


def _text_file(path: str, outcome: Outcome) -> text_files.TextFile:
    if (file := text_files.decode(outcome.data)) is None:
        raise ToolError(f"{path} is a binary file of {len(outcome.data)} bytes.")
    return file


def _ending(outcome: Outcome) -> str:
    if outcome.stopped_by:
        return f"[killed: {_LIMITS[outcome.stopped_by]}]"
    if outcome.exit_code is None:
        return "[still running]"
    return f"[exit {outcome.exit_code}]" if outcome.exit_code else ""
