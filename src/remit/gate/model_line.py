"""A conversation's line to its model. Nothing is sent without consent, and all of it is on record."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from remit.core import interrupts
from remit.core.conversation import Prompt, Reply
from remit.core.errors import Blocked
from remit.gate import image_consent, trust
from remit.gate.attempts import Attempts
from remit.gate.model_call import ImagesRefused, ModelCaller, Relayed
from remit.gate.pause import Pause
from remit.gate.record import Record
from remit.gate.transcript import Transcript
from remit.models.formats import wire_for
from remit.models.prices import Price
from remit.models.providers import Model


class Terms(NamedTuple):
    model: Model
    key: str | None
    price: Price
    workspace: str
    local_only: bool
    daily_cap_usd: float | None
    pause_seconds: float | None = None  # set if the user sees each request first


class ModelLine(ModelCaller):
    def __init__(
        self,
        transcript: Transcript,
        terms: Terms,
        budget_usd: float,
        spent_usd: float,
        on_text: Callable[[str], None] | None = None,
        relay: Relayed | None = None,
    ) -> None:
        """`on_text` is shown each reply so far, redacted, while it arrives."""
        model, price = terms.model, terms.price
        self.context_window = price.context_window
        self._transcript, self._record, self._terms = transcript, transcript.record, terms
        self._pause = Pause(transcript, terms.pause_seconds) if terms.pause_seconds else None
        url = model.base_url + (relay or wire_for(model, price)).path
        destination = {**transcript.tag, "provider": model.provider, "url": url}
        if relay:
            destination["by_guest"] = True
        attempts = Attempts(transcript, destination, terms.daily_cap_usd, self._pause)
        show = partial(_show_redacted, self._record, on_text) if on_text else None
        super().__init__(model, terms.key, price, budget_usd, spent_usd, attempts, on_text=show, relay=relay)

    @property
    def has_shown_next_request(self) -> bool:
        return self._pause is not None and self._pause.is_pending

    def call(self, prompt: Prompt) -> Reply:
        """`prompt` is made of the transcript, which gains the reply redacted. It is returned as written."""
        terms = self._terms
        if terms.local_only and not terms.model.local:
            raise Blocked("no_local_model", f"This job is local_only, and {terms.model.label} is not local.")
        trust.require(self._record.ledger.grants(terms.workspace), terms.workspace, terms.model)
        if images := self._transcript.images:
            image_consent.require(self._record.ledger, self._record.job, terms.model, images)
        try:
            return super().call(prompt)
        except ImagesRefused:
            self._transcript.leave_out_images()
            raise
        finally:
            interrupts.allow(False)


def _show_redacted(record: Record, show: Callable[[str], None], text: str) -> None:
    # The last word may be the start of a secret, which only its end would give away.
    whole_words = text if text[-1:].isspace() else text.removesuffix("".join(text.rsplit(None, 1)[-1:]))
    show(record.redact(whole_words))
