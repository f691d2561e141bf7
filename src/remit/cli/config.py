"""`remit config` and `remit init`."""

import json
import shlex
from pathlib import Path

import click

from remit.cli.options import echo_json, json_option, repo_option
from remit.core.terminal import inert

_WIDEST_VALUE = 40


@click.command()
@repo_option
@json_option
def config(repo: Path, as_json: bool) -> None:
    """Show each setting, and where it comes from."""
    from remit.core.home import config_dir
    from remit.jobs.configuration.effective import effective_settings, workspace_at
    from remit.ledger.log import Ledger

    rows = effective_settings(Ledger(), workspace_at(repo))
    if as_json:
        echo_json(rows)
        return
    values = [json.dumps(row.value, ensure_ascii=False) for row in rows]
    width = min(max(map(len, values)), _WIDEST_VALUE)
    for row, value in zip(rows, values, strict=True):
        state = {"in force": "", "inert": ", inert until `remit trust`"}.get(row.state, f", {row.state}")
        click.echo(inert(f"{row.name:<22} {value:<{width}}  {row.source}{state}"))
    click.echo(inert(f"Your settings are in {config_dir() / 'settings.json'}."), err=True)


@click.command()
@repo_option
def init(repo: Path) -> None:
    """Create .remit/config.json, propose what tests need, and show what a job would find here."""
    from remit.core.paths import named
    from remit.jobs.init import look, propose, write_files
    from remit.jobs.request import CONFIG
    from remit.ledger.log import Ledger
    from remit.workspace.repository import Repository

    ledger, repository = Ledger(), Repository(repo)
    written, proposed = write_files(ledger, repository.root), propose(ledger, repository)
    for path, is_new in written.items():
        kept = f"Added to {path}." if proposed and path == CONFIG else f"Kept {path} as it is."
        click.echo(f"Wrote {path}." if is_new else kept)
    if not (found := look(ledger, repository)):
        click.echo("A job starts from a commit, so make one next.")
        return
    tests = ", then ".join(map(shlex.join, found.tests))
    lines = [
        f"Tests:        {tests or 'none found; name them under `verify` in .remit/config.json'}",
        f"Carried:      {named(found.carried) if found.carried else 'only what is committed'}",
        f"Kept out:     {named(found.secret_files) if found.secret_files else 'no secret file found'}",
        *(f"Proposed:     `{key}` with {named(list(entries))}" for key, entries in proposed.items()),
    ]
    click.echo(inert("\n".join(["", *lines, *found.notices])))
