"""How a feature adds tools to the agent's five."""

from collections.abc import Sequence
from typing import NamedTuple

from remit.agent.answer import Answer
from remit.core.conversation import ToolCall, ToolSpec
from remit.core.sources import Source
from remit.gate.gate import Gate
from remit.workspace.store import Store
from remit.workspace.tree import Tree


class Quoted(NamedTuple):
    """Text for the model, and where it came from."""

    text: str
    sources: Sequence[Source] = ()


class Extension:
    """A preview makes one too, so `specs` and `section` record nothing and need no tree."""

    specs: tuple[ToolSpec, ...] = ()

    def section(self, task: str) -> Quoted | None:
        """For the first message, before the task."""
        return None

    def begin(self, gate: Gate, tree: Tree, store: Store) -> None:
        """Called once, before any call."""

    def foresee(self, calls: Sequence[ToolCall]) -> None:
        """All of one reply's calls that are still open, whoever answers them. Again after each pause."""

    def answers(self, name: str) -> bool:
        return any(spec.name == name for spec in self.specs)

    def review(self, path: str, old: bytes, new: bytes) -> str:
        """A line for the result of an edit or a write, if there is anything to say."""
        return ""

    def answer(self, call: ToolCall) -> Answer:
        """A ToolError goes to the model."""
        raise NotImplementedError
