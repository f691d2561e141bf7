"""A conversation as the ledger holds it. A message joins it only once it is redacted and recorded."""

import json
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Literal, Protocol, TypeVar

import msgspec
from msgspec.structs import replace

from remit.core.conversation import Image, Message, Reply, ToolCall, ToolResult, UserText
from remit.core.sources import WITHHELD, Source
from remit.gate.record import Record

Origin = Literal["task", "follow", "feedback", "reminder", "note", "tool", "model", "guest"]
Told = TypeVar("Told", bound=UserText | ToolResult)
Stored = TypeVar("Stored", bound=Message)

_IMAGE_LEFT_OUT = "\n\n[An attached image is left out, so you can't see it.]"
_OF_FILES = ("file", "search", "graph", "edit-hint")
_SIGNED_PARTS = ("signature", "data", "id", "type", "encrypted_content")  # of opaque blocks; not text


class Screen(Protocol):
    """What keeps excluded files from the provider."""

    @property
    def excludes(self) -> Callable[[str], bool]: ...

    def cleared(self, text: str, told: Iterable[str]) -> str: ...

    def is_copy(self, path: str, content: bytes) -> bool: ...

    def add(self, file: Path) -> None: ...


class Transcript:
    def __init__(
        self,
        record: Record,
        candidate: int,
        screen: Screen | None = None,
        check_rules: Callable[[bool], None] = lambda _: None,
        model_since: int = 0,
    ) -> None:
        """Picks up whatever an earlier run of this candidate recorded.

        Replies from before the event `model_since` lose their thinking, which is signed for another model.
        `check_rules` comes before each request, and is told whether the user has just said more.
        """
        self.record, self.screen = record, screen
        self.check_rules = check_rules
        self.last_reply = 0  # its event
        self.listener: Callable[[Message], None] | None = None
        self.tag = {"candidate": candidate}
        self.messages: list[Message] = []
        self.origins: list[Origin] = []
        self.images: list[Image] = []  # in the messages
        self._heard: set[int | None] = set()
        for event in record.ledger.events(record.job, "message", "action", "outcome"):
            if event.facts.get("candidate") == candidate:
                self._heard.add(event.ref)
                if "images_refused" in event.facts and event.seq > model_since:
                    self._drop_images()
                if event.kind != "action" and (payload := record.ledger.payload(event.seq)):
                    message = msgspec.json.decode(payload, type=Message)
                    if screen and not isinstance(message, Reply):  # the exclusions may be newer
                        message = self._screened(message, screen, event.facts.get("sources", ()))
                    if isinstance(message, Reply) and event.seq < model_since:
                        message = Reply(message.text, message.calls)
                    self.last_reply = event.seq if isinstance(message, Reply) else self.last_reply
                    self._join(message, event.facts.get("origin", "model"))

    def tell(
        self,
        message: UserText | ToolResult,
        origin: Origin = "tool",
        ref: int | None = None,
        sources: Sequence[Source] = (),
    ) -> None:
        message = self.cleared(message)
        self.record.add(
            "message", {"sources": sources}, own={**self.tag, "origin": origin}, ref=ref, payload=message
        )
        self._join(message, origin)

    def _join(self, message: Message, origin: Origin) -> None:
        self.messages.append(message)
        self.origins.append(origin)
        if isinstance(message, UserText):
            self.images += message.images
        if self.listener:
            self.listener(message)

    def leave_out_images(self) -> None:
        """A model that refuses them would refuse every later request too. Another gets them again."""
        self.record.add("message", {}, own={**self.tag, "images_refused": True})
        self._drop_images()

    def _drop_images(self) -> None:
        self.messages[:] = [_without(each, self.images) for each in self.messages]
        self.images.clear()

    def cleared(self, message: Told) -> Told:
        """Without secrets and excluded lines. All that a model is told passes here."""
        message = replace(message, text=self.record.redact(message.text))
        return self._screened(message, self.screen) if self.screen else message

    def _screened(self, message: Told, screen: Screen, sources: Iterable[dict[str, str]] = ()) -> Told:
        if any(each["kind"] in _OF_FILES and screen.excludes(each["name"]) for each in sources):
            return replace(message, text=WITHHELD)
        if isinstance(message, UserText) and message.images:
            message = _without(message, [i for i in message.images if any(map(screen.excludes, i.paths))])
        replies = (each for each in self.messages if isinstance(each, Reply))
        told = (text for each in replies for text in (each.text, *(call.arguments for call in each.calls)))
        return replace(message, text=screen.cleared(message.text, told))

    def hear(self, reply: Reply, seq: int) -> None:
        """A reply from `redacted`, which was recorded with its cost as event `seq`."""
        self.last_reply = seq
        self._join(reply, "model")

    def unheard(self) -> list[int]:
        """The events in which the user has said more."""
        said = self.record.ledger.from_users(self.record.job, "follow")
        return [event.seq for event in said if event.seq not in self._heard]

    def take_follow_ups(self) -> bool:
        """True if there were any."""
        unheard = self.unheard()
        self.check_rules(bool(unheard))
        for seq in unheard:
            self._heard.add(seq)
            if payload := self.record.ledger.payload(seq):
                words = UserText(f"The user adds:\n{msgspec.json.decode(payload, type=str)}")
                self.tell(words, "follow", seq, [Source("follow-up")])
        return bool(unheard)

    def count(self, origin: Origin) -> int:
        """Since the user last spoke."""
        spoke = max((index for index, each in enumerate(self.origins) if each == "follow"), default=0)
        return self.origins[spoke:].count(origin)

    def unanswered(self) -> tuple[ToolCall, ...]:
        for results, message in enumerate(reversed(self.messages)):
            if not isinstance(message, ToolResult):
                return message.calls[results:] if isinstance(message, Reply) else ()
        return ()

    def spent_usd(self) -> float:
        events = self.record.ledger.events(self.record.job, "action", "outcome")
        return sum(event.usd for event in events if self.tag.items() <= event.facts.items())

    def last_words(self) -> str:
        return next((each.text.strip() for each in reversed(self.messages) if isinstance(each, Reply)), "")

    def keep_output(self, name: str, text: str) -> None:
        """`text` is redacted."""
        self.record.add("output", {}, own={**self.tag, "name": name}, payload=text)

    def kept_output(self, name: str) -> str | None:
        for event in reversed(self.record.ledger.events(self.record.job, "output")):
            if event.facts == {**self.tag, "name": name} and (body := self.record.ledger.payload(event.seq)):
                return msgspec.json.decode(body, type=str)
        return None

    def redacted(self, reply: Reply) -> Reply:
        opaque = tuple(
            block | self.record.scrub({key: part for key, part in block.items() if key not in _SIGNED_PARTS})
            for block in reply.opaque
        )
        calls = tuple(map(self._redacted_call, reply.calls))
        return replace(reply, text=self.record.redact(reply.text), calls=calls, opaque=opaque)

    def _redacted_call(self, call: ToolCall) -> ToolCall:
        """Arguments are judged as the values that they stand for, since JSON's escapes can hide a secret."""
        try:
            values = msgspec.json.decode(call.arguments)
        except (ValueError, RecursionError):
            return self.record.scrub(call)
        name, redacted = self.record.scrub((call.name, values))
        if (name, redacted) == (call.name, values):
            return call
        return replace(call, name=name, arguments=json.dumps(redacted))


def _without(message: Stored, images: Sequence[Image]) -> Stored:
    if not isinstance(message, UserText) or not any(each in images for each in message.images):
        return message
    kept = tuple(each for each in message.images if each not in images)
    return replace(message, text=message.text + _IMAGE_LEFT_OUT, images=kept)
