"""The five tools of a table, and the statements that their arguments make."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any

from remit.apps.calling.styles import as_text
from remit.apps.http_binding import BODY
from remit.apps.masking import MASK, is_secret_in, masked
from remit.apps.paging import LIMIT, MOST_ROWS, OFFSET, USUAL_ROWS, taking
from remit.apps.schemas import DEFS
from remit.apps.sql.images import key_of
from remit.apps.sql.queries import Queries, Selection, Sql, joined
from remit.apps.sql.values import schema_of
from remit.apps.tool import Binding, Provenance, Tool
from remit.core.errors import ToolError
from remit.core.verdict import Category
from remit.effects.databases.sql_schema import Column, Dialect, Table
from remit.effects.databases.sql_session import SLOT, quoted

CATEGORIES = {
    "list": Category.READ_ONLY,
    "get": Category.READ_ONLY,
    "insert": Category.NETWORK,
    "update": Category.NETWORK,
    "delete": Category.DESTRUCTIVE,
}
_SUMMARIES = {
    "list": "List or find rows of {}",
    "get": "Get one row of {} by its key",
    "insert": "Add a row to {}",
    "update": "Change one row of {} by its key",
    "delete": "Delete one row of {} by its key",
}
_OPERATORS = {"ne": "<>", "gt": ">", "gte": ">=", "lt": "<", "lte": "<="}
_SCALAR = {"type": ["string", "number", "boolean"]}
Bind = Callable[[str, Any], object]


_COMPARISON = dict.fromkeys(_OPERATORS, _SCALAR) | {
    "ne": {"type": ["string", "number", "boolean", "null"]},
    "like": {"type": "string"},
    "in": {"type": "array", "items": _SCALAR, "minItems": 1, "maxItems": MOST_ROWS},
}
SHARED = {"Comparison": taking(_COMPARISON, minProperties=1)}
_COMPARED = {"$ref": f"{DEFS}Comparison"}
_PAGING = {"limit": LIMIT, "offset": OFFSET}
_SORTABLE = re.compile(r"char|text|uuid|clob", re.I)  # of the other types, some have no order


def tools_of(dialect: Dialect, table: Table, hidden: Collection[str]) -> Iterator[Tool]:
    """A view can only be listed. A key that is masked finds no row, since it can't be known."""
    schemas = {each.name: schema_of(dialect, each, is_nullable=each.is_nullable) for each in table.columns}
    plain = [
        each.name for each in table.columns if each.name not in hidden and each.kind not in ("json", "array")
    ]
    where = {name: {"anyOf": [schemas[name], _COMPARED]} for name in plain}
    listing = {
        "where": taking(where, description="Each column equals its value, or meets its comparison."),
        "order_by": {"type": "array", "items": {"type": "string"}, "description": "Columns; -name descends."},
    }
    arguments = {"list": taking(listing | _PAGING)}
    key = () if set(hidden) & set(table.key) else key_of(table)
    if table.view is None:
        settable = [each for each in table.columns if not (each.is_computed or each.is_always_numbered)]
        required = [each.name for each in settable if not (each.is_nullable or each.has_default)]
        body = taking({each.name: schemas[each.name] for each in settable}, required)
        arguments["insert"] = taking({BODY: body}, [BODY])
        if by_key := {_argument(name, key): schemas[name] for name in key}:
            arguments["get"] = arguments["delete"] = taking(by_key, by_key)
            if others := {each.name: schemas[each.name] for each in settable if each.name not in key}:
                arguments["update"] = taking(
                    by_key | {BODY: taking(others, minProperties=1)}, [*by_key, BODY]
                )
    about = " ".join([table.comment, f"Masked: {', '.join(sorted(hidden))}." * bool(hidden)]).strip()
    facts = {"schema": table.schema, "key": key}
    for action in filter(arguments.__contains__, CATEGORIES):
        yield Tool(
            name=f"{action}_{table.label}",
            app="",
            category=CATEGORIES[action],
            provenance=Provenance.DECLARED,
            route=f"{action} {table.label}",
            summary=_SUMMARIES[action].format(table.label),
            description=about,
            binding=Binding(action, table.name, facts),
            arguments=arguments[action],
        )


def _argument(column: str, key: Collection[str]) -> str:
    name = column
    while name == BODY or (name != column and name in key):
        name = f"key_{name}"
    return name


class Request:
    """A call of one of them. `bind` makes what is sent of a column's name and a value from JSON."""

    def __init__(self, dialect: Dialect, binding: Binding, arguments: Mapping[str, Any]) -> None:
        self._dialect, self._arguments, self.action = dialect, arguments, binding.action
        self.as_synced = Table(binding.facts["schema"], binding.target, True, [], tuple(binding.facts["key"]))
        paging = arguments if self.action == "list" else {}  # a key may have either name
        self.limit, self.offset = int(paging.get("limit", USUAL_ROWS)), int(paging.get("offset", 0))

    def key(self, bind: Bind) -> dict[str, object]:
        key = self.as_synced.key
        return {name: bind(name, self._arguments[_argument(name, key)]) for name in key}

    def body(self, bind: Bind) -> dict[str, object]:
        return {name: bind(name, value) for name, value in self._arguments.get(BODY, {}).items()}

    def order(self, names: Collection[str]) -> list[tuple[str, bool]]:
        """Each column with whether it descends. The key comes last, so that pages don't overlap."""
        typed = self._arguments.get("order_by", ())
        chosen = dict(
            (each[1:], True) if each.startswith("-") and each not in names else (each, False)
            for each in typed
        )
        return [*chosen.items(), *((each, False) for each in self.as_synced.key if each not in chosen)]

    def selection(self, table: Table, bind: Bind) -> Selection:
        queries = Queries(self._dialect, table)
        if self.action != "list":
            return queries.where(queries.equal(self.key(bind)))
        conditions = [
            self._condition(name, operator, value, bind)
            for name, given in self._arguments.get("where", {}).items()
            for operator, value in (given if isinstance(given, dict) else {"eq": given}).items()
        ]
        order = self.order([each.name for each in table.columns])
        if order and not self.as_synced.key:  # ties come in any order, so pages would overlap
            taken = {name for name, _ in order}
            order += [(each.name, False) for each in table.columns if each.name not in taken and _sorts(each)]
        terms = ", ".join(quoted(self._dialect, name) + " DESC" * descends for name, descends in order)
        rest = (
            f" ORDER BY {terms}" * bool(terms)
            + f" LIMIT {self.limit + 1}"
            + f" OFFSET {self.offset}" * bool(self.offset)
        )
        return queries.where(joined(" AND ", conditions), rest)

    def _condition(self, name: str, operator: str, value: Any, bind: Bind) -> Sql:
        column = quoted(self._dialect, name)
        if value is None:
            return Sql(f"{column} IS {'NOT ' * (operator == 'ne')}NULL")
        if operator == "like":
            return Sql(f"{column}{'::text' * (self._dialect == 'postgres')} LIKE {SLOT}", [value])
        if operator == "in":
            return Sql(f"{column} IN ({', '.join(SLOT * len(value))})", [bind(name, each) for each in value])
        test = f"{column} {_OPERATORS.get(operator, '=')} {SLOT}"
        return Sql(f"({test} OR {column} IS NULL)" if operator == "ne" else test, [bind(name, value)])

    def compared(self, names: Collection[str]) -> list[str]:
        """The columns whose values decide which rows it finds, or their order."""
        return (
            [*self._arguments.get("where", {}), *(name for name, _ in self.order(names))]
            if self.action == "list"
            else [*self.as_synced.key] * (self.action != "insert")
        )

    def searched(self) -> list[str]:
        """The columns of which it matches a part."""
        where = self._arguments.get("where", {}) if self.action == "list" else {}
        return [name for name, given in where.items() if isinstance(given, dict) and "like" in given]

    def statement(self, table: Table, bind: Bind, columns: str = "*") -> Sql:
        queries = Queries(self._dialect, table)
        match self.action:
            case "insert":
                return queries.insert(self.body(bind))
            case "update":
                return queries.update(self.key(bind), self.body(bind))
            case "delete":
                return queries.delete(self.key(bind))
        return self.selection(table, bind).of(columns)

    def shown(self) -> str:
        """With the values in place, for a person to read. A secret one is masked here too."""
        table = self.as_synced
        if any("\0" in each for each in self._arguments.get("order_by", ()) if self.action == "list"):
            raise ToolError("order_by has a NUL.")
        text, values = self.statement(
            table,
            lambda name, value: (
                MASK if is_secret_in(table.name, name) and not isinstance(value, bool) else masked(value)
            ),
        )
        first, *rest = text.split(SLOT)
        return first + "".join(_literal(value) + part for value, part in zip(values, rest, strict=True))


def _sorts(column: Column) -> bool:
    if column.kind == "text":
        return bool(_SORTABLE.search(column.type))
    return column.kind not in ("json", "array")


def _literal(value: object) -> str:
    if value is None:
        return "NULL"
    return (
        as_text(value) if isinstance(value, int | float) else "'{}'".format(as_text(value).replace("'", "''"))
    )
