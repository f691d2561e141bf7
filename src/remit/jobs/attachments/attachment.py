"""One attachment, on its way from the command line to the ledger."""

from collections.abc import Iterable
from typing import Literal

from msgspec import Struct

from remit.core.conversation import Image


class Attachment(Struct, frozen=True, omit_defaults=True):
    kind: Literal["attachment", "image", "issue"]  # as a request's manifest names it
    name: str
    data: bytes = b""  # text, in the encoding that it came in
    image: Image | None = None
    paths: tuple[str, ...] = ()  # in the workspace: as it was named, and with links followed


def images_in(attachments: Iterable[Attachment]) -> list[Image]:
    return [each.image for each in attachments if each.image]
