"""Keep a free-form statement from the values of masked columns.

Masking its result would not do: an alias, an expression or a filter gets round that. So a statement that
computes with such a column is refused, and one that could reach it unnamed, as `*` does, is rewritten
so that the server puts the mask in its place.
"""

import re
from collections.abc import Collection, Sequence

from sqlglot import exp

from remit.apps.sql import slicing
from remit.apps.sql.lexing import refused
from remit.apps.sql.lineage import is_returned, takes_whole_rows
from remit.apps.sql.masks import Masks, loosely, tells_of_masked
from remit.apps.sql.stand_ins import unclear, with_stand_ins, with_stars_spelled
from remit.apps.sql.statements import Statement
from remit.core.terminal import one_line
from remit.effects.databases.sql_schema import Table

_DEFINITIONS = (exp.ColumnDef, exp.Index, exp.Drop, exp.AlterColumn, exp.AddConstraint, exp.Comment)


def names_in(statement: Statement) -> set[str]:
    """All that could be a table's, however the statement is parsed."""
    names = {each.text for each in statement.tokens if each.kind in ("word", "name")}
    if statement.dialect == "sqlite":  # which takes a string for a name where one is due
        names |= {each.text[1:-1].replace("''", "'") for each in statement.tokens if each.kind == "string"}
    if statement.action == "other":  # whose strings may be code
        names |= set(re.findall(r"\w+", statement.text))
    return {each for each in names if len(each) <= 256}


def shielded(statement: Statement, tables: Sequence[Table], masks: Masks) -> str:
    """The text to send. `tables` are those of `names_in`."""
    slicing.guard(statement, tables, masks)
    tree, guarded = statement.tree, [each for each in tables if masks.of(each)]
    if not guarded or (statement.action == "read" and not tree):
        return statement.text
    if not tree:
        if _has_query(statement) or masks.names(guarded) & set(map(loosely, names_in(statement))):
            raise unclear(guarded)
        return statement.text
    reads_rows = statement.action != "other" or tree.find(exp.Query, exp.Func)
    if reads_rows:
        _check_tables(statement, tree, guarded)
    used = {loosely(each.name) for each in tree.find_all(exp.Table)}
    guarded = [each for each in guarded if loosely(each.name) in used]
    is_named = _check_names(statement, tree, masks.names(guarded))
    if not (guarded and reads_rows):
        return statement.text
    if not is_named and not takes_whole_rows(tree, guarded, tree):
        return statement.text
    if statement.action != "read":
        raise refused(
            f"it could copy or test the masked columns of {one_line(guarded[0].label)}.",
            "Name the columns that it needs, in place of * or a whole row.",
        )
    spelled = None if is_named else with_stars_spelled(statement, tree, guarded, tables, masks)
    return spelled or with_stand_ins(statement, tree, tables, masks)


def _has_query(statement: Statement) -> bool:
    return statement.tokens[0].bare not in ("GRANT", "REVOKE") and bool(
        re.search(r"\bselect\b|\bas\W+table\b", statement.text, re.I)
    )


def _check_names(statement: Statement, tree: exp.Expr, secret: Collection[str]) -> bool:
    """Whether a masked column is selected by name. Any use that would tell of its value is refused."""
    nodes = {each.meta.get("start"): each for each in tree.find_all(exp.Identifier)}
    is_named = False
    for token in statement.tokens:
        if token.kind in ("word", "name") and loosely(token.text) in secret:
            use = _use(node, tree) if (node := nodes.get(token.start)) else ""
            if not use and not (token.kind == "word" and token.bare in ("KEY", "VALUE") and not node):
                raise tells_of_masked(token.text)
            is_named |= use == "selected"
    return is_named


def _use(name: exp.Identifier, tree: exp.Expr) -> str:
    """`selected`, `harmless`, or empty if it is neither."""
    node = name.parent
    assert node
    if isinstance(node, exp.Table | exp.Schema) or name.arg_key in ("alias", "table", "db"):
        return "harmless"
    if not isinstance(tree, exp.Query | exp.DML) and name.find_ancestor(*_DEFINITIONS):
        computes = name.find_ancestor(exp.Query, exp.Func, exp.ColumnConstraint)
        return (
            ""
            if computes or any(each.args.get("using") for each in tree.find_all(exp.AlterColumn))
            else "harmless"
        )
    if not isinstance(node, exp.Column):
        return ""
    user = node.parent
    is_tested = isinstance(user, exp.Is) and isinstance(user.expression, exp.Null)
    if is_tested or isinstance(user, exp.Count) or is_returned(node):
        return "harmless"
    if (
        isinstance(user, exp.EQ)
        and node is user.this
        and user.arg_key == "expressions"
        and isinstance(user.parent, exp.Update | exp.OnConflict)
    ):
        return "harmless"
    item = user if isinstance(user, exp.Alias) else node
    is_selected = item.parent is tree and isinstance(tree, exp.Select) and item.arg_key == "expressions"
    return "selected" if is_selected and not tree.args.get("distinct") else ""


def _check_tables(statement: Statement, tree: exp.Expr, guarded: Sequence[Table]) -> None:
    """Each mention of a table with masks must be one that the parser has understood."""
    names = {loosely(each.name) for each in guarded}
    starts = {each.meta.get("start") for each in tree.find_all(exp.Identifier)}
    words = {each.bare for each in statement.tokens}
    is_unread = any(
        each.kind in ("word", "name")
        and loosely(each.text) in names
        and each.start not in starts
        and following.bare != "("
        for each, following in zip(
            statement.tokens, [*statement.tokens[1:], statement.tokens[0]], strict=True
        )
    )
    if (
        is_unread
        or words & ({"NATURAL", "MATCH"} if statement.action == "other" else {"NATURAL", "MATCH", "TABLE"})
        or any(each.args.get("field") for each in tree.find_all(exp.In))
        or any(loosely(each.alias) in names for each in tree.find_all(exp.CTE))
        or any(
            not isinstance(each, exp.Identifier) or "start" not in each.meta
            for join in tree.find_all(exp.Join)
            for each in join.args.get("using") or ()
        )
        or any(
            not isinstance(each.this, exp.Identifier) and loosely(each.this.name) in names
            for each in tree.find_all(exp.Table)
            if each.this
        )
    ):
        raise unclear(guarded)
