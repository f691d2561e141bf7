"""`remit fleet`, and the fleet's part in other commands."""

import os
import sys
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click
from msgspec.structs import replace

from remit.cli.options import echo_json, json_option
from remit.core.errors import RemitError, UsageError
from remit.core.fleet import name_on_fleet
from remit.core.home import DATABASE_VARIABLE, TEMPORAL_VARIABLE, cache_dir, checkout_of, has_fleet
from remit.core.job import ENDED, Job, dollars
from remit.core.terminal import inert
from remit.jobs.fleet.connecting import database_address, open_ledger, temporal_of
from remit.jobs.fleet.fetching import with_report
from remit.jobs.fleet.ledgers import ledger_of_job
from remit.ledger import roster
from remit.ledger.jobs import find_owner, jobs_in, recent_jobs
from remit.ledger.log import Ledger

if TYPE_CHECKING:
    from remit.jobs.digest import Digest
    from remit.jobs.request import Request
    from remit.jobs.sweep.tally import Tally
    from remit.workspace.repository import Commit

_ROW = "{:<34}  {:<5}  {:>7}  {}"


@click.command()
@json_option
def fleet(as_json: bool) -> None:
    """Check the fleet's servers, and list its workers."""
    if not has_fleet():
        raise RemitError("There is no fleet.", f"Set {DATABASE_VARIABLE} and {TEMPORAL_VARIABLE}.")
    temporal = temporal_of(ledger := open_ledger())
    temporal.check()
    workers, jobs = roster.members(ledger), jobs_in(ledger, "queued", "running", "blocked")
    states, load = Counter(job.state for job in jobs), Counter(j.worker for j in jobs if j.state == "running")
    spent, cap = ledger.spent_today(), roster.daily_cap(ledger)
    if as_json:
        echo_json({"workers": workers, "jobs": states, "spent_today_usd": spent, "daily_budget_usd": cap})
        return
    lines = [
        f"Database: {database_address()}. Temporal: {temporal}.",
        f"Jobs: {states['running']} running, {states['queued']} queued, {states['blocked']} blocked. "
        f"Spent today (UTC): {dollars(spent)}{f' of {dollars(cap)}' if cap else ''}.",
        "",
        _ROW.format("WORKER", "STATE", "JOBS", "LABELS")
        if workers
        else "No worker. Run `remit serve --worker`.",
        *(
            _ROW.format(
                each.name,
                "up" if each.is_up else "gone",
                f"{load[each.name]}/{each.jobs}",
                " ".join(each.labels),
            )
            for each in workers
        ),
    ]
    click.echo(inert("\n".join(lines)))


def ledger_if_in_reach() -> Ledger | None:
    """For a command that also shows what is on this machine. It goes on without the fleet, and then fails."""
    try:
        return open_ledger()
    except RemitError as error:
        _tell(f"remit: {error}")
        click.get_current_context().call_on_close(lambda: sys.exit(1))
        return None


def recent_on_fleet(workspace: str | None, limit: int, *, with_reports: bool) -> list[Job]:
    if not (ledger := ledger_if_in_reach()):
        return []
    jobs = recent_jobs(ledger, workspace and name_on_fleet(workspace), limit)
    stop_if_private(*jobs)
    return [with_report(ledger, job) for job in jobs] if with_reports else jobs


def ledger_holding(own: Ledger, job_id: str) -> Ledger:
    if (ledger := ledger_of_job(own, job_id)).is_shared:
        stop_if_private(find_owner(ledger, job_id))
    return ledger


def stop_if_private(*jobs: Job) -> None:
    _stop_private_jobs({checkout_of(job.workspace) for job in jobs if job.state not in ENDED})


def _stop_private_jobs(workspaces: Iterable[str]) -> None:
    """A worker can't see that a checkout has become local_only, so this machine must say so."""
    for workspace in filter(os.path.isabs, workspaces):
        from remit.jobs.fleet.joining import leave_if_private  # slow to import

        try:
            _tell(leave_if_private(Ledger(), workspace))
        except RemitError as error:
            _tell(f"remit: {error}")


def with_digest_of_fleet(own: "Digest") -> "Digest":
    from remit.jobs.digest import digest

    if not (ledger := ledger_if_in_reach()):
        return own
    cap = roster.daily_cap(ledger, own.daily_budget_usd)
    return replace(own, fleet=replace(digest(ledger), daily_budget_usd=cap))


def label_for(own: Ledger, request: "Request", on: str | None) -> str | None:
    from remit.jobs.fleet.submitting import placement
    from remit.workspace.repository import Repository

    _stop_private_jobs([str(Repository(Path(request.folder)).root)])
    label, why_not = placement(own, request, on)
    _tell(why_not)
    return label


def submit_to_fleet(own: Ledger, request: "Request", label: str) -> tuple[Ledger, Job]:
    from remit.jobs.fleet.submitting import submit

    ledger, job, remarks = submit(own, request, label)
    _tell(*remarks)
    return ledger, job


def fleet_terms(own: Ledger, base: "Commit", shared: Sequence[str], *, joins: bool) -> dict[str, str]:
    from remit.jobs.configuration.config import load_config
    from remit.jobs.fleet import joining
    from remit.workspace.plain_folder import PlainFolder

    root = base.repository.root
    if isinstance(base.repository, PlainFolder):
        raise UsageError("Only a git repository can join a fleet.")
    if load_config(root).privacy == "local_only":
        raise UsageError("This workspace is local_only, so it can't join a fleet.")
    if not joins and not joining.has_joined(own.grants(str(root))):
        raise UsageError("--share is for a workspace on a fleet.", "Give --fleet too.")
    return joining.terms() | joining.share_terms(base, shared)


def tell_what_stays(own: Ledger, base: "Commit") -> None:
    from remit.jobs.fleet.screening import Screening
    from remit.secrets import known
    from remit.secrets.scanner import Scanner
    from remit.workspace.survey import Survey

    scanner = Scanner(Survey(base).known_secrets() | known.from_environment(os.environ), cache_dir())
    (screening := Screening(base, scanner, own.grants(str(base.repository.root)))).look()
    _tell(*screening.notices())


def sweep_fleet(tally: "Tally") -> None:
    from remit.jobs.fleet.tidying import sweep_database, sweep_machine
    from remit.jobs.sweep.old_branches import sweep_branches

    if ledger := ledger_if_in_reach():
        sweep_machine(ledger, tally)
        sweep_branches(ledger, tally)
        sweep_database(ledger, tally)


def _tell(*lines: str) -> None:
    for line in filter(None, lines):
        click.echo(inert(line), err=True)
