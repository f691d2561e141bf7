"""What the code graph gives the agent: a tool, a map for its task, and a syntax check after each edit."""

import posixpath
from collections.abc import Sequence
from contextlib import suppress
from typing import Literal, get_args

from msgspec import Struct

from remit.agent.answer import Answer
from remit.agent.code_graph import CodeGraph
from remit.agent.extension import Extension, Quoted
from remit.agent.tools import parse
from remit.brain import focus
from remit.brain.languages.table import language_of
from remit.core.conversation import ToolCall, ToolSpec
from remit.core.effects import AskGraph, Effect, Outcome
from remit.core.errors import ToolError
from remit.core.interrupts import interruptible
from remit.core.sources import Source
from remit.gate.gate import Gate
from remit.gate.transcript import Screen
from remit.workspace.changed_sources import changed_sources
from remit.workspace.store import Store
from remit.workspace.tree import Tree

Kind = Literal["find", "callers", "callees", "outline", "impact", "map"]
SPEC = ToolSpec(
    "graph",
    "Ask the code graph. find, callers, callees: about a name or Class.name. outline: a path or class. "
    "impact: what a name or path reaches; by default your changes. map: some words.",
    {
        "type": "object",
        "properties": {"ask": {"type": "string", "enum": [*get_args(Kind)]}, "about": {"type": "string"}},
        "required": ["ask"],
    },
)
_MAX_BYTES = 1 << 20  # the graph reads no larger file
_LONGEST_QUESTION = 1000


class Question(Struct, forbid_unknown_fields=True):
    ask: Kind
    about: str | None = None


class GraphTool(Extension):
    def __init__(
        self, graph: CodeGraph, files: Sequence[str], screen: Screen | None, *, edits: bool, is_chat: bool
    ) -> None:
        """`files` are those that the work begins with."""
        self._graph, self._files, self._screen, self._is_chat = graph, files, screen, is_chat
        self._is_reported = edits and not is_chat  # a report will ask for callers
        has_code = any(focus.is_code(path) and graph.shows(path) for path in files)
        self.specs = (SPEC,) if has_code else ()
        self._place: tuple[Gate, Tree, Store] | None = None
        self._named: list[str] = []  # the files in the last answer

    def begin(self, gate: Gate, tree: Tree, store: Store) -> None:
        self._place = gate, tree, store

    def section(self, task: str) -> Quoted | None:
        if not self.specs:
            return None
        with suppress(ToolError), interruptible():
            # A job begins with its base as it is, and a chat with the user's uncommitted files on top.
            changes = self._changes() if self._is_chat else {}
            sources = focus.files_for(
                task, self._files, lambda path: changes[path] if path in changes else self._original(path)
            )
            if found := sources and self._graph.task_map(task[: focus.MOST_TASK_CHARS], sources):
                lines = ["\n ".join([path, *own]) for path, own in found.items()]
                text = "\n".join(["Code that fits the task's words, with its lines:", *lines])
                return Quoted(text, [Source("map", path) for path in found])
        return None

    def foresee(self, calls: Sequence[ToolCall]) -> None:
        if self.specs and self._place and not calls:  # the work begins, or the model has ended it
            self._graph.index_soon()
            if self._is_reported and self._place[1].version:
                self._graph.warm_up()

    def answer(self, call: ToolCall) -> Answer:
        assert self._place
        gate, tree, _ = self._place
        question = parse(call, Question)
        about = (question.about or "").strip()[:_LONGEST_QUESTION].removeprefix(tree.root + "/")
        if not about and question.ask in ("find", "callers", "callees"):
            raise ToolError(f"{question.ask} needs a name in `about`.")
        path = "."
        if question.ask in ("outline", "impact"):
            about = "." if about == tree.root else posixpath.normpath(about)
            first = about.partition(":")[0]
            path = first if "/" in first or language_of(first) else "."  # `Entry.key` is no secret file
        outcome = gate.perform(AskGraph(question.ask, about, path), self)
        return Answer(outcome.text or "[empty]", [Source("graph", path) for path in self._named])

    def perform(self, effect: Effect) -> Outcome:
        assert isinstance(effect, AskGraph)
        self._graph.warm_up()
        text, paths = self._graph.ask(effect.ask, effect.about, self._changes())
        self._named = list(dict.fromkeys(paths))
        return Outcome(text=text)

    def review(self, path: str, old: bytes, new: bytes) -> str:
        if focus.is_code(path) and max(len(old), len(new)) <= _MAX_BYTES:
            with suppress(ToolError):
                if error := self._graph.added_error(path, old, new):
                    return f"[This added a syntax error: {error}. The file is saved as it is.]"
        return ""

    def _changes(self) -> dict[str, bytes | None]:
        assert self._place
        _, tree, store = self._place
        found = changed_sources(
            tree, store, lambda path: bool(language_of(path)) and self._graph.shows(path), _MAX_BYTES
        )
        screen = self._screen
        return {
            path: None if screen and source and screen.is_copy(path, source) else source
            for path, source in found.items()
        }

    def _original(self, path: str) -> bytes | None:
        snapshot = self._graph.snapshot
        entry = snapshot.base.entry(path)
        if not entry or not entry.mode.startswith("100") or not self._graph.shows(path):
            return None
        with suppress(OSError), open(f"{snapshot.tree}/{path}", "rb") as file:
            return source if len(source := file.read(_MAX_BYTES + 1)) <= _MAX_BYTES else None
        return None
