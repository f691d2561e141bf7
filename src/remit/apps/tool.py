"""A tool of the catalog, whatever kind of source it came from."""

from enum import StrEnum
from typing import Any

from msgspec import Struct

from remit.apps.http_binding import HttpBinding
from remit.core.verdict import Category

Schema = dict[str, Any]


class Provenance(StrEnum):
    DECLARED = "declared"  # by a contract
    INFERRED = "inferred"
    VERIFIED = "verified"  # against the running app


class Listing(Struct, frozen=True, omit_defaults=True):
    """What listing and searching need of a tool."""

    name: str
    app: str
    category: Category
    provenance: Provenance
    route: str  # what it acts on, such as `GET /pets/{id}`
    summary: str = ""
    description: str = ""
    tags: tuple[str, ...] = ()
    deprecated: bool = False
    hidden: bool = False


class Tool(Listing, frozen=True, omit_defaults=True, kw_only=True):
    binding: HttpBinding
    # Its `$ref`s point at the app's shared schemas. `Catalog.input_schema` gives one that stands alone.
    arguments: Schema


class Override(Struct, frozen=True, omit_defaults=True):
    """What the user has said of a tool, which a sync keeps."""

    route: str  # of the tool at the time
    category: Category | None = None
    hidden: bool = False
    description: str | None = None
