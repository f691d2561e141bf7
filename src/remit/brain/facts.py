"""What a language tells the graph about one file. It follows from that file's path and bytes alone.

Nothing here is resolved. What a name stands for is written as an *expression*: a head and steps, joined
by dots, which `resolve.py` follows when a question is asked.

    head   name   looked up through the scopes      step   name   a member
           #2     the file's third import                  ()     what calling it gives
           @2     the file's third definition              (1     what its second parameter takes
           %2     its third scope, as a value              *      an instance of this type
           ^      the bases of the class around            +      a collection of these
           ?      unknown: a call on it is a guess         []     an item of this collection
           !      not the project's, such as a literal

So `x: list[Order]` binds x to `Order.*.+`, and `shop().orders[0].pay()` calls `shop.().orders.[].pay`.
`=text` is no chain: it names each shared definition called `text`, in any language, dots and all.
Where one name may have several definitions, `pay~2` gives the shape of this use: see `Rules.overloads`.
"""

from operator import itemgetter
from typing import Any

from msgspec import Struct

UNKNOWN, FOREIGN, SUPER, SHARED = "?", "!", "^", "="
SHAPED = "~"
WHOLE = "<module>"  # a module that binds this name stands for its value, as with `module.exports = f`

# A reference may be of any other kind too, such as "implementation" in Gradle.
CALLS, INHERITS, USES = "calls", "inherits", "uses"
NAVIGATES, FINDS = "navigates", "finds"
LEADS_TO = {NAVIGATES: "route", FINDS: "test_tag"}  # a route and a tag may share a name

# A definition may be of any kind. These are the ones that the resolver treats in their own way.
EXTENSIONS = frozenset({"extension", "impl"})  # parts of a type that is declared elsewhere
# Calling one makes one.
TYPES = EXTENSIONS | {"class", "interface", "enum", "struct", "trait", "object", "newtype", "module"}
TYPES |= {"mixin", "widget"}
FUNCTIONS = frozenset({"function", "method", "constructor", "composable"})
HOLDERS = frozenset({"variable", "constant", "field", "property", "type"})  # they stand for what they hold

# An expression, the scope to look its head up in, and the byte offset from which it counts.
Bound = tuple[str, int, int]
offset_of = itemgetter(2)
# An expression, the kind of reference, its scope, its line and its byte offset.
Reference = tuple[str, str, int, int, int]


class TooSlow(Exception):
    """Parsing a file has used up its time."""


class Scope(Struct, array_like=True, omit_defaults=True, gc=False):
    """A file, a body, a block or a record. Scope 0 is the file's."""

    parent: int
    owner: int  # the definition whose body this is, or -1
    names: dict[str, list[Bound]]  # each in the order of its offsets
    returns: tuple[Bound, ...] = ()
    has_members: bool = False  # its names are reached through a value, not from the scopes inside it
    bases: tuple[Bound, ...] = ()
    opens: tuple[Bound, ...] = ()  # values whose members count as its own: a wildcard import, a spread
    takes: tuple[Bound, ...] = ()  # each parameter's type, which types a callback's parameters


class Definition(Struct, array_like=True, omit_defaults=True, gc=False):
    name: str
    kind: str
    line: int  # of its name
    first_line: int
    last_line: int
    start: int  # the references between these byte offsets are its own
    end: int
    scope: int  # that it lies in
    body: int = -1  # its own scope
    signature: str = ""  # no literal belongs here, since one could be a secret
    holds: tuple[Bound, ...] = ()
    attached_to: str = ""  # for a member that is written outside its type: an expression for the type
    is_shared: bool = False  # found by `=name`
    accepts: str = ""  # for `Rules.overloads`
    receiver: str = ""  # of an extension, which counts only where its name is in scope


class Import(Struct, array_like=True, omit_defaults=True, gc=False):
    specifier: str  # means whatever the language's `Rules.modules` takes it to mean
    names: tuple[str, ...] = ()  # taken from it


class Facts(Struct, array_like=True, gc=False):
    definitions: list[Definition] = []
    scopes: list[Scope] = []
    references: list[Reference] = []
    imports: list[Import] = []
    exports: int = 0  # the scope that other files see
    package: str = ""  # as the file declares it; see `View.declaring`
    settings: dict[str, Any] = {}  # of a configuration file, for its language's rules
    has_errors: bool = False
    arguments: dict[int, tuple[int, tuple[str, ...]]] = {}  # by a call's offset: its scope and what it passes
