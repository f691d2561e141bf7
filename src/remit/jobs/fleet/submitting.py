"""Submit a job to the fleet."""

import os
from collections.abc import Iterator
from pathlib import Path

import msgspec
from msgspec.structs import replace

from remit.core.errors import Blocked, RemitError, UsageError
from remit.core.fleet import ANY, LOCAL, Ticket, checked_label, name_on_fleet
from remit.core.home import has_fleet
from remit.core.job import Job
from remit.core.paths import named
from remit.gate import image_consent, trust
from remit.jobs.attachments.attachment import images_in
from remit.jobs.configuration import repo_config
from remit.jobs.configuration.config import load_config
from remit.jobs.configuration.settings import load_settings
from remit.jobs.configuration.verify_entries import sort_out
from remit.jobs.fleet import joining
from remit.jobs.fleet.connecting import known_secrets, open_ledger, temporal_of
from remit.jobs.fleet.screening import Screening
from remit.jobs.order import Order
from remit.jobs.request import Request
from remit.jobs.review.branches import is_within
from remit.jobs.site import Site
from remit.jobs.submit import Submission
from remit.ledger import roster
from remit.ledger.jobs import find_job, is_taken
from remit.ledger.log import Ledger
from remit.workspace.repository import Repository


def placement(own: Ledger, request: Request, on: str | None) -> tuple[str | None, str]:
    """The label that it needs on the fleet. Or None, and why it stays here unless the user said so."""
    label = None if on is None else checked_label(on)
    if label == LOCAL:
        return None, ""
    if not has_fleet():
        raise UsageError("--on needs a fleet.", "Set REMIT_DATABASE_URL and REMIT_TEMPORAL_ADDRESS.")
    why = _why_it_stays(request, root := Repository(Path(request.folder)).root)
    if why and label:
        raise UsageError(f"This job can't go to the fleet, since {why}.", "Leave out --on.")
    if not why and not joining.has_joined(own.grants(str(root))):
        why = "its workspace has not joined the fleet, which `remit trust --fleet` does"
        if label:
            raise Blocked("fleet", "This workspace has not joined the fleet.", "Run `remit trust --fleet`.")
    return (None, f"This job runs on this machine, since {why}.") if why else (label or ANY, "")


def _why_it_stays(request: Request, root: Path) -> str:
    if request.privacy == "local_only":
        return "it is local_only"
    if request.apps:
        return "an app's credentials stay here"
    if sort_out(
        request.verify or load_config(root).verify, root, Path(request.folder) if request.verify else root
    ).flows:
        return "its flows run on this machine's device or browser"
    return "it has no sandbox" if request.no_sandbox else ""


def submit(own: Ledger, request: Request, label: str) -> tuple[Ledger, Job, list[str]]:
    """The fleet's ledger, the job in it, and what the user should know that is not on its record."""
    submission = Submission(replace(request, worker_may_have_key=True))
    workspace = str(submission.repository.root)
    trust.require(granted := own.grants(workspace), workspace, submission.model)
    if _why_it_stays(submission.request, submission.repository.root) or not joining.has_joined(granted):
        raise RemitError("This job may not leave the machine.", "Submit it again.")
    fleet = open_ledger()
    temporal = temporal_of(fleet)
    if is_taken(fleet, request.id):
        raise RemitError("The id that was drawn for this job is taken.", "Submit it again.")
    site, order = submission.plan(granted)
    for model in order.models:
        trust.require(granted, workspace, model)
    site.scanner.learn(known_secrets())
    if site.scanner.spans(msgspec.json.encode(order.entrants)):
        raise RemitError("An agent of your settings holds a secret, so it can't go to the fleet.")
    (screening := Screening(site.base, site.scanner, granted)).send(fleet)
    joining.pass_on_grants(own, fleet, workspace)
    images = list(images_in(request.attachments))
    for model in order.models:
        unagreed = image_consent.lacking(own, request.id, model, images)
        image_consent.record(fleet, request.id, model, [each for each in images if each not in unagreed])
    notices = [*screening.notices(), *_left_behind(site, order)]
    travelling = replace(_for_any_machine(site, order), secret_places=screening.places)
    submission.enter(fleet, site, travelling, granted, notices, workspace=name_on_fleet(workspace), on=label)
    remarks = [*absences(fleet, label)]
    try:
        temporal.start([Ticket(request.id, label)], wake=False)
    except RemitError as error:
        remarks.append(f"{error.message} The job is on record, and starts once a worker finds it.")
    return fleet, find_job(fleet, request.id), remarks


def absences(fleet: Ledger, label: str) -> Iterator[str]:
    if not any(each.is_up and label in each.labels for each in roster.members(fleet)):
        which = "" if label == ANY else f" with the label {label}"
        yield f"The fleet has no worker{which} now. The job waits for one."


def _for_any_machine(site: Site, order: Order) -> Order:
    """Without this machine's keys, variables, files and salt, and with its user's own limits."""
    settings = load_settings()
    return replace(
        order,
        key_files={},
        key_in_memory=False,
        env={},
        carry=(),
        checks=() if order.checks_were_found else order.checks,
        needs=replace(order.needs, exposed={}),
        salt=os.urandom(16),
        own_exclude=settings.exclude,
        daily_budget=settings.daily_budget,
        max_steps=repo_config.lower(settings.max_steps, order.max_steps),
        base_is_users_own=is_within(site.base.repository, site.base.oid, "HEAD"),
    )


def _left_behind(site: Site, order: Order) -> Iterator[str]:
    if order.needs.exposed:
        yield f"Secret files don't travel to the fleet, exposed or not: {named(list(order.needs.exposed))}."
    if uncommitted := sorted({*site.survey.code, *order.carry}):
        yield f"Ignored files don't travel to the fleet, so `setup` must make them: {named(uncommitted)}."
