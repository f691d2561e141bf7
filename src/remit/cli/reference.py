"""The manual's page on the commands, from their help: `python -m remit.cli.reference > docs/cli.md`."""

import inspect
from collections import Counter
from collections.abc import Iterator

import click

from remit.cli.main import GROUPS, remit

_SHARED_BY = 4  # an option that so many commands have is explained once
_HEAD = """\
# Command-line reference

This page is [generated](contributing.md#generated-files) from `--help`.

- Results go to stdout, and progress to stderr. `remit --debug COMMAND` shows a traceback on a failure.
- The exit status is 0 for success, 1 for a failure or refusal, 2 for wrong usage, and 3 when the work is \
blocked, or needs an approval and there is no terminal to ask at.
- The start of an id serves as the id, if no other begins so.
"""
Row = tuple[str, str]


def page() -> str:
    contexts = [*commands(click.Context(remit, info_name="remit"))]
    counts = Counter(row for context in contexts for row in _options(context))
    shared = [row for row, count in counts.items() if count >= _SHARED_BY]
    index = [
        (title, ", ".join(f"[{name}](#remit-{name})" for name in names.split()))
        for title, names in GROUPS.items()
    ]
    parts = [_HEAD, _table(("To", "Use"), index), "## Shared options\n", _option_table(shared)]
    return "\n".join([*parts, *(part for context in contexts for part in _section(context, shared))])


def commands(parent: click.Context) -> Iterator[click.Context]:
    """Every command below it, each before its own subcommands."""
    if isinstance(group := parent.command, click.Group):
        for name in group.list_commands(parent):
            if (command := group.get_command(parent, name)) and not command.hidden:
                yield (context := click.Context(command, parent, name))
                yield from commands(context)


def _section(context: click.Context, shared: list[Row]) -> Iterator[str]:
    command, name, options = context.command, context.command_path, _options(context)
    yield f"{'#' * len(name.split()[:3])} {name}\n"
    if arguments := command.collect_usage_pieces(context)[1:]:
        yield f"`{name} {' '.join(arguments)}`\n"
    yield " ".join(inspect.cleandoc(command.help or "").split()) + "\n"
    if own := [row for row in options if row not in shared]:
        yield _option_table(own)
    if names := [f"`{row[0].split()[0]}`" for row in options if row in shared]:
        yield f"[Shared options](#shared-options): {', '.join(names)}.\n"


def _options(context: click.Context) -> list[Row]:
    options = (each for each in context.command.params if isinstance(each, click.Option))
    records = ((each, each.get_help_record(context)) for each in options)
    return [(record[0], each.help or "") for each, record in records if record]


def _option_table(rows: list[Row]) -> str:
    return _table(("Option", "Meaning"), [(f"`{name}`", meaning) for name, meaning in rows])


def _table(head: Row, rows: list[Row]) -> str:
    lines = [" | ".join(cell.replace("|", "\\|") for cell in row) for row in (head, ("---", "---"), *rows)]
    return "".join(f"| {line} |\n" for line in lines)


if __name__ == "__main__":
    click.echo(page(), nl=False)
