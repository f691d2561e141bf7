"""`remit call`."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click
import msgspec

from remit.cli.options import echo_json, is_interactive, json_option, repo_option, safety_options
from remit.core import saved
from remit.core.app_calls import AppReply, DryRun
from remit.core.errors import UsageError
from remit.core.job import Approval
from remit.core.terminal import exactly, inert, inert_json

_MAX_ARGUMENT_BYTES = 32 << 20


@click.command()
@click.argument("name")
@click.option(
    "--args",
    "typed",
    default="{}",
    metavar="JSON",
    help="Parameters by name, and the request's body under `body`. With `-`, from stdin.",
)
@click.option("--fields", default="", metavar="A,B.C", help="Keep only these fields of the reply.")
@safety_options
@repo_option
@json_option
def call(name: str, typed: str, fields: str, repo: Path, as_json: bool, **flags: Any) -> None:
    """Call one synced tool, with no model. A write asks first."""
    from remit.chat.direct_call import call_tool
    from remit.policy.effects import Standing

    wanted = [each for each in fields.split(",") if each.strip()]
    ask = _ask if is_interactive() else None
    try:
        reply = call_tool(repo, name.strip(), _arguments(typed), wanted, Standing(**flags), ask)
    except DryRun as dry:
        if as_json:
            echo_json({"status": "dry_run", "request": dry.message})
        else:
            click.echo(exactly(dry.message))
            click.echo("Dry run: nothing was sent.", err=True)
        return
    (_show_json if as_json else _show)(reply)
    sys.exit(0 if reply.status == "ok" else 1)


def _arguments(typed: str) -> dict[str, Any]:
    if typed == "-":
        if len(data := sys.stdin.buffer.read(_MAX_ARGUMENT_BYTES + 1)) > _MAX_ARGUMENT_BYTES:
            raise UsageError(f"The arguments are over {_MAX_ARGUMENT_BYTES >> 20} MB.")
        typed = saved.text(data, "--args")
    try:
        return msgspec.json.decode(
            saved.without_odd_endings(saved.trimmed(typed)) or "{}", type=dict[str, Any]
        )
    except (ValueError, RecursionError) as error:
        why = "it is nested too deeply" if isinstance(error, RecursionError) else error
        raise UsageError(
            f"--args is not a JSON object: {why}.",
            saved.lookalike(typed) or """Give one such as '{"id": 1}'.""",
        ) from None


def _ask(approvals: Sequence[Approval]) -> bool:
    [approval] = approvals
    click.echo(f"{approval.category}: {exactly(approval.summary)}\n{inert(approval.why)}", err=True)
    return click.confirm("Send it once?", err=True)


def _show(reply: AppReply) -> None:
    from remit.apps.offering import next_page

    if isinstance(body := reply.body, msgspec.Raw):
        click.echo(inert_json(msgspec.json.format(bytes(body)) if sys.stdout.isatty() else bytes(body)))
    elif reply.text:
        click.echo(inert(reply.text), nl=not reply.text.endswith("\n"))
    notes = [reply.headline, *reply.notes, *([] if reply.next_page is None else [next_page(reply)])]
    click.echo(inert("\n".join(notes)), err=True)


def _show_json(reply: AppReply) -> None:
    echo_json(
        {
            "status": reply.status,
            "code": reply.code,
            "body": reply.body,
            "cut": reply.is_cut,
            "next_page": reply.next_page,
            "notes": reply.notes,
        }
    )
