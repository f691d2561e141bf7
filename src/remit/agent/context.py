"""Which part of the conversation goes into the next request.

Old results are masked in batches. Masking changes the prompt, so the provider's cache misses from there
on. A batch is therefore masked only once carrying it has cost as much as that miss will.
"""

from collections.abc import Sequence

from msgspec.structs import replace

from remit.core.conversation import Message, Prompt, Reply, ToolCall, ToolResult, ToolSpec, UserText

MASK = "[old output removed]"
KEPT_RESULTS = 10
_KEPT_WORDS = 3
_DROPPED = "[Earlier steps were removed to save space. `git diff` shows your changes so far.]"
_CUT = "\n[cut to fit the context]\n"
_CACHE_READ, _CACHE_MISS = (
    0.1,
    1.15,
)  # in input tokens: to read one from the cache, and the extra to write it again
_WORTH_MASKING_CHARS = 120
_SMALLEST_BATCH_CHARS = 8000
_SMALLEST_CUT_CHARS = 600


class Context:
    def __init__(self, system: str, tools: tuple[ToolSpec, ...], messages: Sequence[Message]) -> None:
        """`messages` is the whole conversation, and grows as it goes on."""
        self._system, self._tools, self._all = system, tools, messages
        self._taken = 0
        self._view: list[Message] = []
        self._masked_until = 0
        self._stable_marks: tuple[int, ...] = ()
        self._carried_cost = 0.0

    def advance(self, *supposed: Message) -> None:
        """Take in the new messages, once before each request. A preview adds some that were never said."""
        for index, message in enumerate([*self._all[self._taken :], *supposed]):
            # A resumed job passes its earlier requests again, and so finds the same prompt in the cache.
            if index and isinstance(message, Reply):
                self._mask_if_it_pays()
            self._view.append(message)
        self._taken = len(self._all)
        self._mask_if_it_pays()

    def _mask_if_it_pays(self) -> None:
        frontier = self._frontier(KEPT_RESULTS)
        maskable = sum(
            _size(each) for each in self._view[self._masked_until : frontier] if _is_maskable(each)
        )
        self._carried_cost += _CACHE_READ * maskable
        rewritten = sum(map(_size, self._view[self._masked_until :])) - maskable
        if maskable >= _SMALLEST_BATCH_CHARS and self._carried_cost >= _CACHE_MISS * rewritten:
            self._mask(frontier)

    def prompt(self) -> Prompt:
        marks = tuple(sorted({*self._stable_marks, len(self._view) - 1}))
        return Prompt(self._system, self._tools, tuple(self._view), marks)

    def size(self) -> int:
        """In characters."""
        return len(self._system) + sum(map(_size, self._view))

    def squeeze(self) -> bool:
        """Give up the least useful part, to fit a window or a budget. False if there is none."""
        return (
            self._mask(self._frontier(KEPT_RESULTS))
            or self._mask(self._frontier(3))
            or self._drop_old_turns()
            or self._cut_last_turn()
        )

    def _frontier(self, kept: int) -> int:
        """Where the results begin that stay whole: the last `kept`, and any not yet seen."""
        results = [index for index, each in enumerate(self._view) if isinstance(each, ToolResult)]
        return min(results[-kept], self._turns()[-1]) if len(results) > kept else 0

    def _turns(self) -> list[int]:
        return [index for index, each in enumerate(self._view) if isinstance(each, Reply)]

    def _mask(self, frontier: int) -> bool:
        batch = [index for index in range(self._masked_until, frontier) if _is_maskable(self._view[index])]
        if not batch:
            return False
        for index in batch:
            self._view[index] = replace(self._view[index], text=MASK)
        # The cache holds the prompt up to the last batch's end. Mark that again, and the new end.
        self._stable_marks = (*(self._stable_marks[-1:] or (0,)), batch[-1])
        self._masked_until, self._carried_cost = batch[-1] + 1, 0.0
        return True

    def _drop_old_turns(self) -> bool:
        """The older half. The task and the latest words of the user and of remit stay."""
        turns = self._turns()
        if len(turns) < 2:
            return False
        start, end = turns[0], turns[len(turns) // 2]
        opening, *said = [
            each for each in self._view[:end] if isinstance(each, UserText) and each.text != _DROPPED
        ]
        self._view[:end] = [opening, UserText(_DROPPED), *said[-_KEPT_WORDS:]]
        self._masked_until, self._stable_marks, self._carried_cost = start, (0,), 0.0
        return True

    def _cut_last_turn(self) -> bool:
        index = max(range(1, len(self._view)), key=lambda each: _size(self._view[each]), default=0)
        longest = self._view[index]
        if not index or _size(longest) <= _SMALLEST_CUT_CHARS:
            return False
        if isinstance(longest, Reply):
            calls = tuple(map(_without_long_arguments, longest.calls))
            self._view[index] = Reply(_halved(longest.text), calls)
        else:
            self._view[index] = replace(longest, text=_halved(longest.text))
        return _size(self._view[index]) < _size(longest)


def _is_maskable(message: Message) -> bool:
    return isinstance(message, ToolResult) and len(message.text) > _WORTH_MASKING_CHARS


def _size(message: Message) -> int:
    framing = 40
    calls = message.calls if isinstance(message, Reply) else ()
    return framing + len(message.text) + sum(framing + len(call.arguments) for call in calls)


def _halved(text: str) -> str:
    quarter = len(text) // 4
    return text[:quarter] + _CUT + text[-quarter:] if len(text) > _SMALLEST_CUT_CHARS // 2 else text


def _without_long_arguments(call: ToolCall) -> ToolCall:
    return replace(call, arguments="{}") if len(call.arguments) > _SMALLEST_CUT_CHARS // 2 else call
