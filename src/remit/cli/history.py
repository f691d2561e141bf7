"""`remit history`."""

import os
import re
import select
import sys
from collections.abc import Callable, Iterable
from typing import Any

import click

from remit.cli.options import echo_json, holding, json_option, repo_option
from remit.core.errors import UsageError
from remit.core.terminal import describe_action, inert, one_line
from remit.core.verdict import Category, Decision
from remit.ledger import audit, formats
from remit.ledger.feed import Feed
from remit.ledger.head import Mark
from remit.ledger.history import EVERYTHING, Action, Filter, actions
from remit.ledger.jobs import find_owner
from remit.ledger.log import Ledger, now
from remit.ledger.moments import parse_moment

_POLL_MS = 250
_fleet_option = click.option("--fleet", is_flag=True, help="The fleet's record, and not this machine's.")


def _filter_options(command: Callable[..., None]) -> Callable[..., None]:
    choices = {
        "category": [each.value for each in Category],
        "decision": [*(each.value for each in Decision), "approved", "denied"],
    }
    options = [
        _fleet_option,
        click.option("--job", metavar="ID", help="Only this job's actions."),
        click.option(
            "--since", metavar="TIME", help="From this time, such as 2026-03-01, 2026-03-01T14:30 or 2h."
        ),
        click.option("--until", metavar="TIME", help="Up to this time, or to the end of this day."),
        *(
            click.option(
                f"--{name}",
                type=click.Choice(values, case_sensitive=False),
                multiple=True,
                help=f"Only actions with this {name}. Repeatable.",
            )
            for name, values in choices.items()
        ),
    ]
    for option in reversed(options):
        command = option(command)
    return command


@click.group(invoke_without_command=True)
@_filter_options
@repo_option
@json_option
@click.pass_context
def history(context: click.Context, /, repo: object, as_json: bool, **filters: Any) -> None:
    """Show every action that remit took or refused, oldest first."""
    if not context.invoked_subcommand:
        ledger = _ledger(filters.pop("fleet"), filters["job"])
        _print(map(formats.jsonl if as_json else _row, actions(ledger, _filter(ledger, **filters))))
    elif as_json or any(filters.values()):
        raise UsageError(f"Options go after `{context.invoked_subcommand}`.")


@history.command()
@click.option(
    "--format",
    "form",
    type=click.Choice(list(formats.FORMATS), case_sensitive=False),
    default="jsonl",
    help="The form of a line. Default: jsonl.",
)
@_filter_options
@click.option("--follow", "-f", is_flag=True, help="Go on, and print each action as it ends.")
def export(form: str, follow: bool, **filters: Any) -> None:
    """Print the actions that have ended, one a line, for a log collector."""
    ledger = _ledger(filters.pop("fleet"), filters["job"])
    wanted = _filter(ledger, **filters)
    feed, reader = Feed(ledger, wanted), select.poll()
    reader.register(sys.stdout, 0)  # a reader that has left is reported unasked
    while True:
        is_last = not follow or now() >= wanted.until
        _print(map(formats.FORMATS[form], feed.news()))
        if is_last or reader.poll(_POLL_MS):
            return


@history.command()
@click.option("--head", metavar="SEQ:HASH", help="A head that was printed earlier and must still be there.")
@_fleet_option
@json_option
def verify(head: str | None, fleet: bool, as_json: bool) -> None:
    """Check that no event was changed, removed, moved or cut off."""
    found = audit.verify(_ledger(fleet), None if head is None else _mark(head))
    if as_json:
        echo_json(found)
        return
    click.echo(f"The chain of {found.events} events is intact.")
    for each in found.accepted:
        click.echo(inert(f"Accepted at event {each.seq}, {each.time[:19]}Z: {' '.join(each.found)}"))
        click.echo(f"  Reason: {one_line(each.reason, 200)}")
    click.echo(f"Head: {found.head}")


@history.command()
@click.argument("reason")
@_fleet_option
def accept(reason: str, fleet: bool) -> None:
    """Go on after restoring a backup. What was wrong and your reason stay on record."""
    if not reason.strip():
        raise UsageError("Give a reason.", "It stays on record.")
    faults = audit.accept(_ledger(fleet), _redacted(inert(reason.strip())))
    click.echo(
        inert(f"On record: {' '.join(faults)}") if faults else "The record is intact. Nothing changed."
    )


def _ledger(fleet: bool, job: str | None = None) -> Ledger:
    if not fleet:
        return Ledger() if job is None else holding(Ledger(), job)
    from remit.jobs.fleet.connecting import open_ledger

    return open_ledger()


def _filter(
    ledger: Ledger,
    job: str | None,
    since: str | None,
    until: str | None,
    category: tuple[str, ...],
    decision: tuple[str, ...],
) -> Filter:
    wanted = Filter(
        job=None if job is None else find_owner(ledger, job).id,
        since=EVERYTHING.since if since is None else parse_moment(since),
        until=EVERYTHING.until if until is None else parse_moment(until, is_end=True),
        categories=category,
        decisions=decision,
    )
    if wanted.since > wanted.until:
        raise UsageError(f"--since ({wanted.since}) is later than --until ({wanted.until}).")
    return wanted


def _mark(typed: str) -> Mark:
    if not (parts := re.fullmatch(r"(?:head: *)?(\d{1,18}):([0-9a-f]{64}|(?<=\b0:))", typed.strip().lower())):
        raise UsageError(f"{typed!r} is not a head.", "Give it whole, as `remit history verify` printed it.")
    return Mark(int(parts[1]), parts[2])


def _redacted(text: str) -> str:
    # Slow to import, and only `accept` needs them.
    from remit.core.home import cache_dir
    from remit.secrets import known
    from remit.secrets.redactor import Redactor
    from remit.secrets.scanner import Scanner

    return Redactor(Scanner(known.from_environment(os.environ), cache_dir()), os.urandom(16)).redact(text)


def _print(lines: Iterable[str]) -> None:
    try:
        sys.stdout.writelines(f"{line}\n" for line in lines)
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes again as it exits
        sys.exit(0)


def _row(action: Action) -> str:
    shown = {"model": action.arguments["model"]} if action.action == "model" else action.arguments
    text = one_line(describe_action(action.action, shown), 120)
    return f"{action.time[:19]}Z  {action.job or '-':<8}  {action.category:<11}  {action.status:<9}  {text}"
