"""No redactor can read an image, so each one needs the user's yes for the address that it goes to."""

from collections.abc import Iterable

from remit.core.conversation import Image
from remit.core.errors import Blocked
from remit.core.verdict import Category
from remit.gate.acts import record_act
from remit.ledger.log import Ledger, digest
from remit.models.providers import Model

_ACTION = "send_image"
HINT = "Give --send-images, or run the command in a terminal."


def lacking(ledger: Ledger, job: str, model: Model, images: Iterable[Image]) -> list[Image]:
    """Those that may not go to this model yet."""
    if model.local:
        return []
    acts = (each.facts for each in ledger.from_users(job, "action"))
    agreed = [each["arguments"] for each in acts if each["action"] == _ACTION]
    return [image for image in dict.fromkeys(images) if _terms(model, image) not in agreed]


def record(ledger: Ledger, job: str, model: Model, images: Iterable[Image]) -> None:
    for image in lacking(ledger, job, model, images):
        record_act(ledger, _ACTION, _terms(model, image), job, Category.NETWORK)


def require(ledger: Ledger, job: str, model: Model, images: Iterable[Image]) -> None:
    if lacking(ledger, job, model, images):
        raise Blocked("trust", f"You have not agreed to send this image to {model.provider}.", HINT)


def _terms(model: Model, image: Image) -> dict[str, str]:
    return {"provider": model.provider, "to": model.base_url, "sha256": digest(image.base64.encode())}
