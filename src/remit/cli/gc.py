"""`remit gc`."""

from collections import defaultdict

import click

from remit.chat.ageing import sweep_chats
from remit.cli.options import echo_json, json_option
from remit.core.home import has_fleet
from remit.core.terminal import inert
from remit.jobs.sweep.tally import Item
from remit.jobs.sweep.tasks import sweep_tasks
from remit.jobs.sweep.whole import sweep
from remit.ledger.log import Ledger

_NAMED = 10


@click.command()
@click.option("--dry-run", is_flag=True, help="Say what would go, and remove nothing.")
@json_option
def gc(dry_run: bool, as_json: bool) -> None:
    """Free disk space. Work that exists nowhere else stays."""
    tally = sweep(ledger := Ledger(), thorough=True, dry_run=dry_run)
    sweep_tasks(tally)
    sweep_chats(ledger, tally)
    if has_fleet():
        from remit.cli.fleet import sweep_fleet

        sweep_fleet(tally)
    if as_json:
        echo_json(tally)
        return
    total = _size(sum(item.bytes for item in tally.freed))
    lines = [f"{'Would free' if dry_run else 'Freed'} {total}:" if tally.freed else "Nothing to free."]
    lines += [*_lines(tally.freed), *(["Kept:", *_lines(tally.kept)] if tally.kept else [])]
    click.echo(inert("\n".join(lines)))


def _lines(items: list[Item]) -> list[str]:
    groups: dict[tuple[str, str], list[Item]] = defaultdict(list)
    for item in items:
        groups[item.kind, item.why].append(item)
    lines = []
    for (kind, why), group in groups.items():
        size, names = sum(item.bytes for item in group), list(dict.fromkeys(item.name for item in group))
        lines.append(f"  {kind}{f', {_size(size)}' if size else ''}: {why}")
        lines += [f"    {name}" for name in names[:_NAMED]]
        lines += [f"    and {len(names) - _NAMED} more"] if len(names) > _NAMED else []
    return lines


def _size(count: int) -> str:
    return f"{count / 1e6:,.1f} MB" if count >= 1e6 else f"{count / 1e3:.0f} kB"
