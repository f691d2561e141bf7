"""What a project's tests need besides its files, as far as the user has accepted it."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

Kind = Literal["postgres", "redis"]
USUAL_PORTS: dict[Kind, int] = {"postgres": 5432, "redis": 6379}


class Template(Struct, frozen=True, forbid_unknown_fields=True):
    """A stand-in that is a copy of a committed file."""

    copy: str


class Service(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """A throw-away server. One named postgres or redis needs no keys, any other a command and a port."""

    kind: Annotated[Kind | None, Meta(description="For a PostgreSQL or Redis under another name.")] = None
    command: Annotated[str, Meta(description="It runs at the workspace's root, without a shell.")] = ""
    port: Annotated[Annotated[int, Meta(ge=1024, le=65535)] | None, Meta(description="On localhost.")] = None
    user: Annotated[str, Meta(description="PostgreSQL: a superuser besides postgres.")] = ""
    database: Annotated[
        str | tuple[str, ...], Meta(description="PostgreSQL: one or more empty databases.")
    ] = ()
    timeout: Annotated[int, Meta(gt=0, le=600, description="Seconds that it may take to answer.")] = 60


class Needs(Struct, frozen=True, omit_defaults=True):
    setup: tuple[tuple[str, ...], ...] = ()  # commands that install its dependencies
    env: dict[str, str] = {}
    stand_ins: dict[str, str | Template] = {}  # by the path of the absent file
    services: dict[str, Service] = {}  # each with its port, and its kind if it has one
    exposed: dict[str, str] = {}  # committed secret files that the user lets tests read, and their blobs
