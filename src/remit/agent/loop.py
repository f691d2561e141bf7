"""Ask the model, answer its calls, and go round until it has no more.

All that the loop knows is in the transcript, so it can go on from wherever an earlier run stopped.
"""

from collections.abc import Callable, Sequence
from copy import deepcopy
from typing import Protocol

from remit.agent import prompts
from remit.agent.answer import Answer
from remit.agent.context import Context
from remit.agent.repeats import Repeats
from remit.agent.written_calls import looks_like_call
from remit.core.conversation import Reply, ToolCall, ToolResult, ToolSpec, UserText
from remit.core.errors import Blocked, Failed, ToolError
from remit.gate.attempts import DailyCapReached
from remit.gate.model_call import ContextOverflow
from remit.gate.model_line import ModelLine
from remit.gate.pause import Overtaken
from remit.gate.transcript import Transcript

_REPEATS_TO_WARN, _REPEATS_TO_STOP = 3, 6
_MAX_REMINDERS = 3  # in a row
_WINDOW_SHARE = 0.8  # the rest is for the reply
_CHARS_A_TOKEN = 3


class Tools(Protocol):
    def foresee(self, calls: Sequence[ToolCall]) -> None: ...

    def answer(self, call: ToolCall) -> Answer:
        """A ToolError goes to the model."""


def given_up(transcript: Transcript) -> list[ToolResult]:
    """The results of the calls that were still open when the user spoke."""
    return [ToolResult(call.id, prompts.OVERTAKEN, is_error=True) for call in transcript.unanswered()]


def require_step_left(transcript: Transcript, max_steps: int) -> None:
    if transcript.count("model") >= max_steps:
        hint = "Go on with `remit follow`, or raise max_steps."
        raise Failed("step_limit", f"The job took its {max_steps} steps.", hint)


class Agent:
    def __init__(
        self,
        transcript: Transcript,
        model: ModelLine,
        tools: Tools,
        specs: tuple[ToolSpec, ...],
        max_steps: int,
        keep_step: Callable[[bool], None],
        system: str = prompts.SYSTEM,
    ) -> None:
        """`keep_step` is called before each result is recorded, with whether the call changed files."""
        self._transcript, self._model, self._tools = transcript, model, tools
        self._max_steps, self._keep_step = max_steps, keep_step
        self._tool_names = [spec.name for spec in specs]
        self._context = Context(system, specs, transcript.messages)
        self._repeats = Repeats()

    def work(self, note: str = "") -> None:
        """One attempt. It ends with the first reply that calls no tool. `note` precedes the next request."""
        transcript = self._transcript
        if not transcript.count("model"):  # a step that the user asks for again is no loop
            self._repeats = Repeats()
        calls = transcript.unanswered()
        if transcript.unheard():
            for result in given_up(transcript):
                transcript.tell(result)
            calls = ()
        while True:
            self._tools.foresee(calls)
            for call in calls:
                self._answer(call)
            transcript.take_follow_ups()
            last = transcript.messages[-1]
            if isinstance(last, Reply) and not self._remind(last):
                return
            # A request that the user has been shown goes as it is, and the note with the next.
            if note and not self._model.has_shown_next_request:
                transcript.tell(UserText(note), "note")
                note = ""
            try:
                calls = self._ask().calls
            except Overtaken:
                calls = ()

    def draft(self, message: UserText) -> bytes:
        """The body that would be sent if the user said this now."""
        context = deepcopy(self._context)
        context.advance(*given_up(self._transcript), self._transcript.cleared(message))
        self._fit(context)
        return self._model.draft(context.prompt())

    def _fit(self, context: Context) -> None:
        window = self._model.context_window
        while window and context.size() / _CHARS_A_TOKEN > window * _WINDOW_SHARE and context.squeeze():
            pass
        while not self._model.affords(context.prompt()) and context.squeeze():
            pass

    def _ask(self) -> Reply:
        require_step_left(self._transcript, self._max_steps)
        (context := self._context).advance()
        self._fit(context)
        while True:
            try:
                return self._model.call(context.prompt())
            except DailyCapReached:
                raise  # waiting mends this at no loss
            except (ContextOverflow, Blocked) as error:
                # A failed attempt may have used up the money that this prompt needed.
                if error.reason not in ("context", "budget") or not context.squeeze():
                    raise

    def _answer(self, call: ToolCall) -> None:
        try:
            answer = self._tools.answer(call)
        except ToolError as error:
            answer = Answer(str(error), is_error=True)
        self._keep_step(answer.changed_files)
        text, count = answer.text, self._repeats.count(call, answer)
        if count >= _REPEATS_TO_WARN:
            text += f"\n[{prompts.REPEATED.format(count=count)}]"
        self._transcript.tell(ToolResult(call.id, text, answer.is_error), sources=answer.sources)
        if count >= _REPEATS_TO_STOP:
            hint = "Reword the task, or try a stronger model."
            raise Failed("stuck", f"The model repeated one step {count} times.", hint)

    def _remind(self, reply: Reply) -> bool:
        """True if a reply without calls wasn't meant as the end, and the model has been told so."""
        if reply.stop == "refusal":
            raise Failed("refusal", "The model declined the task.")
        problem = "The model can't make a proper tool call."
        if reply.stop == "length":
            reminder = prompts.CUT_OFF
        elif not reply.text.strip():
            reminder, problem = prompts.EMPTY_REPLY, "The model keeps giving empty replies."
        elif looks_like_call(reply.text, self._tool_names):
            reminder = prompts.CALL_AS_TEXT
        else:
            return False
        if self._transcript.origins[-2 * _MAX_REMINDERS :] == ["reminder", "model"] * _MAX_REMINDERS:
            raise Failed("stuck", problem, "Try a stronger model.")
        self._transcript.tell(UserText(reminder), "reminder")
        return True
