"""The fleet's part in cancelling, unblocking, answering and following up."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from msgspec.structs import replace

from remit.core.errors import Blocked, RemitError
from remit.core.fleet import ANY, Ticket
from remit.core.job import ENDED, Job
from remit.jobs import states
from remit.jobs.configuration.config import load_config
from remit.jobs.configuration.settings import load_settings
from remit.jobs.fleet import joining
from remit.jobs.fleet.connecting import known_secrets, temporal_of
from remit.jobs.fleet.fetching import fetch_branch
from remit.jobs.fleet.screening import Screening
from remit.jobs.order import Order, load_order
from remit.jobs.request import CONFIG
from remit.jobs.review import branches
from remit.jobs.review.work import is_from_here, repository_of, site_of
from remit.jobs.secret_places import SecretPlaces
from remit.ledger import leases
from remit.ledger.jobs import find_job
from remit.ledger.log import Ledger


@contextmanager
def dispatching(ledger: Ledger, job_ids: list[str]) -> Iterator[None]:
    """Inside, queue the jobs. Those of this machine go on under its rules as they are now."""
    temporal, jobs = temporal_of(ledger), [find_job(ledger, each) for each in job_ids]
    for job in filter(is_from_here, jobs):
        _pass_on_rules(ledger, job)
    yield
    with suppress(RemitError):  # the workers look for queued jobs that Temporal hasn't heard of
        temporal.start([Ticket(job.id, job.on or ANY) for job in jobs], wake=True)


def send_next_start(ledger: Ledger, job: Job) -> dict[str, str]:
    """Send what a follow-up starts from. Returns the job's fields that say so, if they change."""
    if job.state not in ENDED or not is_from_here(job):
        return {}
    granted, repository, job = _require_consent(job), repository_of(job), fetch_branch(ledger, job)
    start = {}
    if job.commit and not job.follows:
        start = dict(zip(("follows", "base"), branches.next_start(ledger, job, repository), strict=True))
    order = load_order(ledger, job.id)
    (scanner := site_of(job, order).scanner).learn(known_secrets())
    places = set(order.secret_places.in_base)
    # The base too, since the database may have pruned it.
    for commit in dict.fromkeys((start.get("base", job.base), start.get("follows", job.follows or job.base))):
        (screening := Screening(repository.commit(commit), scanner, granted)).send(ledger)
        places.update(screening.places.in_base)
    if places != set(order.secret_places.in_base):
        _reorder(ledger, job, replace(order, secret_places=SecretPlaces(tuple(places))))
    return start


def cancel_if_lost(ledger: Ledger, job: Job) -> bool:
    """If its worker has fallen silent. Should that come back, it is fenced out."""
    if leases.is_held(ledger, job.id):
        return False
    with ledger.database.transaction():
        if (is_lost := leases.break_lapsed(ledger, job.id)) and find_job(ledger, job.id).state == "running":
            states.end(ledger, job.id, "cancelled", None, "You cancelled it.")
    return is_lost


def withdraw(ledger: Ledger, job: Job) -> None:
    """A workflow that stays does no harm: its next run finds nothing to do."""
    with suppress(RemitError):
        temporal_of(ledger).withdraw(job.id)


def _require_consent(job: Job) -> set[str]:
    root = repository_of(job).root
    if load_config(root).privacy == "local_only":
        raise RemitError(f"{CONFIG} now says local_only, and this job is on the fleet.", "Submit a new job.")
    if not joining.has_joined(granted := Ledger().grants(str(root))):
        raise Blocked("fleet", f"{root} has left the fleet.", "Run `remit trust --fleet` there.")
    return granted


def _pass_on_rules(ledger: Ledger, job: Job) -> None:
    root, settings, order = repository_of(job).root, load_settings(), load_order(ledger, job.id)
    _require_consent(job)
    joining.pass_on_grants(Ledger(), ledger, str(root))
    exclude = dict(order.exclude)
    for provider, patterns in load_config(root).exclude.items():
        # The checkout may be on another branch, so a change can only add.
        earlier = exclude.get(provider, ())
        if new := [each for each in patterns if each not in earlier and not each.lstrip().startswith("!")]:
            exclude[provider] = (*earlier, *new)
    now = replace(order, exclude=exclude, own_exclude=settings.exclude, daily_budget=settings.daily_budget)
    if now != order:
        _reorder(ledger, job, now)


def _reorder(ledger: Ledger, job: Job, order: Order) -> None:
    ledger.append("job", {}, job=job.id, payload=order)
