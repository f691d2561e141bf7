"""Where the values of a query may come from."""

import re
from collections.abc import Collection

from sqlglot import exp, parse_one
from sqlglot.errors import SqlglotError

from remit.apps.sql import statements  # noqa: F401 - it silences the parser
from remit.apps.sql.masks import loosely
from remit.effects.databases.sql_schema import Dialect, Table


class ViewQuery:
    def __init__(self, dialect: Dialect, text: str) -> None:
        """`text` is a query, or SQLite's CREATE VIEW."""
        try:
            self._tree: exp.Expr = parse_one(text, read=dialect)
        except (SqlglotError, RecursionError):
            self._tree = exp.Command()
        tables = self._tree.find_all(exp.Table)
        self.names = {*re.findall(r"\w+", text), *(part.name for each in tables for part in each.parts)}

    def drawing_on(self, view: Table, sources: Collection[Table], secret: Collection[str]) -> set[str]:
        """The view's columns that are made of secret ones, under any name. Where that can't be told, all."""
        tree, every = self._tree, [each.name for each in view.columns]
        query = tree.expression if isinstance(tree, exp.Create) else tree
        if not isinstance(query, exp.Query):
            return set(every)

        def draws(node: exp.Expr) -> bool:
            is_named = any(loosely(each.name) in secret for each in node.find_all(exp.Column))
            return is_named or takes_whole_rows(node, sources, query)

        if not draws(query):
            return set()
        origins = (each.this.unnest() for each in query.find_all(exp.From, exp.Join))
        is_flat = all(
            isinstance(each, exp.Table) and isinstance(each.this, exp.Identifier) for each in origins
        )
        if not isinstance(query, exp.Select) or not is_flat or query.find(exp.With) or _renames(query):
            return set(every)
        if all(each.is_star for each in query.selects) and not isinstance(tree.this, exp.Schema):
            return {name for name in every if loosely(name.partition(":")[0]) in secret}
        if query.is_star or len(query.selects) != len(every):
            return set(every)
        return {name for name, each in zip(every, query.selects, strict=True) if draws(each)}


def takes_whole_rows(
    node: exp.Expr, tables: Collection[Table], tree: exp.Expr, *, by_star: bool = True
) -> bool:
    """Whether this part of `tree` may read columns of the tables without naming them."""
    names = {loosely(each.name) for each in tables}
    rows = names | {loosely(each.alias) for each in tree.find_all(exp.Table) if loosely(each.name) in names}
    # A join in brackets can have a name of its own.
    rows |= {
        loosely(each.alias)
        for each in tree.find_all(exp.Subquery)
        if not isinstance(each.unnest(), exp.Select)
    }
    rows.discard("")
    columns = {loosely(each.name) for table in tables for each in table.columns} | {"rowid", "ctid"}
    for each in node.find_all(exp.Star, exp.Column):
        if isinstance(each, exp.Star):
            if by_star and _spreads(each, names):
                return True
        elif not by_star and each.is_star and isinstance(each.parent, exp.Select):
            continue
        # To PostgreSQL, `u` is a whole row, and `u.to_json` a function of one.
        elif loosely(each.name) in rows or (
            loosely(each.text("table")) in rows and loosely(each.name) not in columns
        ):
            return True
    return _renames(node)


def _spreads(star: exp.Star, names: Collection[str]) -> bool:
    """Whether it may stand for the columns of a table with one of the names."""
    user = star.parent
    if isinstance(user, exp.Count | exp.Column) or is_returned(star):
        return False
    if not isinstance(user, exp.Select):
        return True
    is_read = not isinstance(user.parent, exp.Exists) or any(map(user.args.get, ("group", "distinct")))
    # A subquery or a WITH gives only the columns that it selects, and those are judged by themselves.
    own = (each for each in user.find_all(exp.Table) if each.parent_select is user)
    return is_read and any(loosely(each.name) in names for each in own)


def is_returned(node: exp.Expr) -> bool:
    """As it is, by a write to one table alone. Such a result is masked by its columns' names."""
    return isinstance(node.parent, exp.Returning) and len([*node.root().find_all(exp.Table)]) == 1


def _renames(node: exp.Expr) -> bool:
    """As `users AS u(a, b)` does, by position."""
    return any(
        each.columns and isinstance(each.parent, exp.Table | exp.Subquery) and each.parent.find(exp.Table)
        for each in node.find_all(exp.TableAlias)
    )
