"""How a tool's arguments become an HTTP request. Swagger 2.0 is put in OpenAPI 3's terms."""

from typing import Literal

from msgspec import Struct

BODY = "body"  # the argument that holds the request body
OTHER_QUERY = "other_query"  # the argument for the parameters that source code doesn't declare
Location = Literal["path", "query", "header", "cookie"]
# Swagger's collectionFormat: csv is the place's usual style unexploded, multi is `form` exploded,
# and ssv, pipes and tsv are the three delimited styles, which it allows in any place.
Style = Literal[
    "simple", "label", "matrix", "form", "spaceDelimited", "pipeDelimited", "tabDelimited", "deepObject"
]


class Parameter(Struct, frozen=True, omit_defaults=True):
    argument: str  # its key in the input schema: the name, unless something else has that too
    name: str  # on the wire
    location: Location
    style: Style
    explode: bool
    allow_reserved: bool = False
    media_type: str = ""  # if set, the value is written in this type, and the style doesn't apply


class Field(Struct, frozen=True, omit_defaults=True):
    """How one property of a form or multipart body is written."""

    style: Style | None = None  # None if the document gives none of style, explode and allowReserved
    explode: bool = True
    allow_reserved: bool = False
    media_type: str = ""  # as declared, so it may be a list or hold a wildcard
    is_file: bool = False  # the value, or each of its items, is a file's content


class Body(Struct, frozen=True, omit_defaults=True):
    media_type: str  # to send; never a wildcard. The input schema is that of this type.
    kind: Literal["json", "form", "multipart", "raw"]
    required: bool = False
    fields: dict[str, Field] = {}  # only those that differ from `Field()`
    other_media_types: tuple[str, ...] = ()


class HttpBinding(Struct, frozen=True, omit_defaults=True, tag="http"):
    """The address is the app's origin, then `base_path`, then `path`. No request goes to another host."""

    method: str  # in capitals
    path: str  # starts with a slash; each `{name}` has a parameter; not yet percent-encoded
    base_path: str = ""  # empty, or with a slash at its start and none at its end
    query: str = ""  # fixed, from a path that the document wrote with a `?`
    parameters: tuple[Parameter, ...] = ()
    body: Body | None = None
    accept: tuple[str, ...] = ()  # the types of its successful replies
    # Any one of these will do. Each maps names of the app's security schemes to scopes.
    security: tuple[dict[str, tuple[str, ...]], ...] = ()
    elsewhere: str = ""  # the other origin that the document has it at, so that it can't be called

    @property
    def route(self) -> str:
        return f"{self.method} {self.path}" + (f"?{self.query}" if self.query else "")
