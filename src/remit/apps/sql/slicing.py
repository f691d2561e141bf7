"""Keep a free-form statement from taking apart JSON that has secret fields.

A reply's JSON is masked by its fields' names, which `substr` or `json_each` would part from their values.
"""

import re
from collections.abc import Sequence

from sqlglot import exp

from remit.apps.masking import is_secret
from remit.apps.sql.lineage import takes_whole_rows
from remit.apps.sql.masks import Masks, loosely, takes_apart, tells_of_masked
from remit.apps.sql.statements import Statement
from remit.effects.databases.sql_schema import Table

_PICKS = (exp.JSONExtract, exp.JSONExtractScalar, exp.JSONBExtract, exp.JSONBExtractScalar, exp.JSONValue)
_PASS_ON = (exp.Cast, exp.Paren, exp.Coalesce)
# They tell of a value's shape or size, or compare the whole of it.
_TESTS = (
    *(exp.Is, exp.EQ, exp.NEQ, exp.In, exp.Count, exp.Length, exp.Ordered, exp.Group, exp.Join, exp.Tuple),
    *(exp.JSONType, exp.JSONKeys, exp.ArrayContainsAll, exp.JSONBContainsTopKey),
)
_TESTS_BY_NAME = re.compile(r"jsonb?_(?:typeof|valid|contains|object_keys|(?:array_)?length)", re.I)
_PLAIN_STEPS = (exp.JSONPathRoot, exp.JSONPathKey, exp.JSONPathSubscript)


def guard(statement: Statement, tables: Sequence[Table], masks: Masks) -> None:
    """It samples only the columns that the statement computes with."""
    if not (tree := statement.tree):
        return
    for pick in tree.find_all(*_PICKS):
        if name := next(filter(is_secret, _keys(pick)), ""):
            raise tells_of_masked(name)
    if statement.action == "other" and not tree.find(exp.Query):
        return
    used = {loosely(each.name) for each in tree.find_all(exp.Table)}
    tables = [each for each in tables if loosely(each.name) in used]
    computed: dict[str, set[str]] = {}
    for node in tree.find_all(exp.Column):
        if (field := _computed_field(node)) is not None:
            computed.setdefault(loosely(node.name), set()).add(field)
    # These give columns other names by their places.
    renames = tree.find(exp.Star) and any(
        each.alias_column_names or each.find(exp.SetOperation)
        for each in tree.find_all(exp.CTE, exp.Subquery)
    )
    is_by_row = statement.action == "read" and (
        renames or takes_whole_rows(tree, tables, tree, by_star=False)
    )
    for table in tables:
        for column in table.columns:
            fields = computed.get(loosely(column.name), set())
            if (fields or is_by_row) and (secret := masks.inside(table, column)):
                if "" in fields or fields & secret:
                    raise takes_apart(column.name)
                if is_by_row:
                    masks.add(table, column)


def _computed_field(column: exp.Column) -> str | None:
    """The field of it that is computed with, or empty for the whole. None if it is only shown or tested."""
    node: exp.Expr = column
    field = ""
    while (user := node.parent) and (
        isinstance(user, _PASS_ON) or (isinstance(user, _PICKS) and user.this is node)
    ):
        if isinstance(user, _PICKS):
            if not _is_plain(user):
                return field
            field = [field, *_keys(user)][-1]
        node = user
    is_test = isinstance(user, _TESTS) or (
        isinstance(user, exp.Anonymous) and _TESTS_BY_NAME.fullmatch(user.name)
    )
    change = column.find_ancestor(exp.EQ)
    if change and change.arg_key == "expressions" and isinstance(change.parent, exp.Update | exp.OnConflict):
        return None if loosely(change.this.name) == loosely(column.name) else field
    item = user if isinstance(user, exp.Alias) else node
    # Inside a subquery it must keep its name, by which its uses further out are found.
    is_selected = item.arg_key == "expressions" and isinstance(item.parent, exp.Select | exp.Returning)
    is_outermost = not item.parent or not item.parent.find_ancestor(exp.Select, exp.CTE, exp.Func)
    inner = column.find_ancestor(exp.CTE, exp.Subquery)
    keeps_name = item is column and not (inner and (inner.alias_column_names or inner.find(exp.SetOperation)))
    is_passed_on = isinstance(inner, exp.CTE) or (inner and isinstance(inner.parent, exp.From | exp.Join))
    return None if is_test or (is_selected and (is_outermost or (keeps_name and is_passed_on))) else field


def _path(pick: exp.Expr) -> exp.Expr:
    path: exp.Expr = pick.args.get("path") or pick.expression
    return path


def _is_plain(pick: exp.Expr) -> bool:
    path = _path(pick)
    is_spelled = isinstance(path, exp.Literal) or (
        isinstance(path, exp.JSONPath) and all(isinstance(each, _PLAIN_STEPS) for each in path.expressions)
    )
    # `$.mail.*` gives values without their names.
    takes_any_key = any(not isinstance(each.this, str) for each in path.find_all(exp.JSONPathKey))
    return is_spelled and not (pick.expressions or takes_any_key or "*" in path.name)


def _keys(pick: exp.Expr) -> list[str]:
    steps = (each.this for each in _path(pick).find_all(exp.JSONPathKey, exp.Literal, bfs=False))
    names = (name for each in steps if isinstance(each, str) for name in re.findall(r'[^{},.$"\[\]]+', each))
    return [each.strip() for each in names if not each.strip(" #-").isdecimal()]
