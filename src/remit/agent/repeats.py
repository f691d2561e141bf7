"""Notice a model that goes round in circles."""

from collections import deque

from remit.agent.answer import Answer
from remit.core.conversation import ToolCall

_WINDOW = 18  # calls, so that a cycle of up to three is seen six times


class Repeats:
    def __init__(self) -> None:
        self._recent: deque[int] = deque(maxlen=_WINDOW)
        self._changes: set[int] = set()

    def count(self, call: ToolCall, answer: Answer) -> int:
        """How often this call has lately given this result, with no new change to the files in between."""
        step = hash((call.name, call.arguments, answer.text))
        if answer.changed_files and step not in self._changes:
            self._changes.add(step)
            self._recent.clear()
        self._recent.append(step)
        return self._recent.count(step)
