"""`remit doctor`."""

import sys
from pathlib import Path

import click

from remit.cli.options import echo_json, json_option, repo_option
from remit.core.home import has_fleet
from remit.core.terminal import inert


@click.command()
@click.option(
    "--tests/--no-tests",
    "wanted",
    default=None,
    help="Start the workspace's tests in the sandbox. Default: only if a job found at once that they can't.",
)
@click.option(
    "--write",
    is_flag=True,
    help="Only probe the synced apps, safely, and mark the tools that prove to exist.",
)
@repo_option
@json_option
def doctor(wanted: bool | None, write: bool, repo: Path, as_json: bool) -> None:
    """Check the set-up and the workspace's tests, and try remit's promises on decoys."""
    if write:
        from remit.cli.probing import probe_apps

        sys.exit(probe_apps(repo, as_json=as_json))
    from remit.chat.direct_call import gate_in
    from remit.jobs.doctor import setup
    from remit.jobs.doctor.apps import database_checks
    from remit.jobs.doctor.examination import examine
    from remit.jobs.doctor.project_tests import examine_tests

    checks = [*setup.ALL, *database_checks(repo, gate_in)]
    if has_fleet():
        from remit.jobs.doctor.fleet import fleet

        checks.append(fleet)
    found = examine(checks)
    tests = examine_tests(repo, wanted, lambda text: click.echo(inert(text), err=True))
    ok = found.ok and all(row.is_sound for row in tests)
    if as_json:
        echo_json({"ok": ok, "setup": found.setup, "tests": tests, "promises": found.promises})
    else:
        sections = {"Set-up": found.setup, "\nTests": tests, "\nPromises, tried on decoys": found.promises}
        for title, rows in sections.items():
            if rows:
                click.echo(title)
            for row in rows:
                click.echo(inert(f"  {row.state:<10} {row.name:<17} {row.detail}"))
                for line in row.mend.splitlines():
                    click.echo(inert(f"{'':<31}{line}"))
        held = sum(row.is_sound for row in found.promises)
        click.echo(f"\n{held} of {len(found.promises)} held.")
    sys.exit(0 if ok else 1)
