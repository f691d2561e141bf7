"""A guest, as data. docs/work/guests.md lists the `${names}` that its texts may hold."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

FileName = Annotated[str, Meta(pattern=r"^\w[\w.-]*$")]


class Guest(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    argv: Annotated[tuple[str, ...], Meta(min_length=1)]  # the task comes on its standard input
    formats: tuple[Literal["anthropic", "chat", "responses", "gemini"], ...] = ("chat",)
    env: dict[str, str] = {}
    files: dict[FileName, str] = {}  # in `${folder}`
    api: dict[str, str] = {}  # its own word for each format, as `${api}`
