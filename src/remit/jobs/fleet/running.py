"""A job's run on a worker, which has neither its checkout nor its submitter's keys."""

import os
from contextlib import ExitStack
from pathlib import Path

from msgspec.structs import replace

from remit.core.errors import Blocked, Failed, RemitError
from remit.core.fleet import machine_name
from remit.effects.sandbox.client import SandboxLost
from remit.gate.model_line import Terms
from remit.jobs import ending, keys
from remit.jobs.candidate import Shared
from remit.jobs.conclusion import Conclusion
from remit.jobs.configuration.config_entries import is_project_path, is_settable
from remit.jobs.configuration.settings import Settings
from remit.jobs.credentials import fingerprint
from remit.jobs.fleet import parcels, relay
from remit.jobs.fleet.copies import copy_for
from remit.jobs.fleet.fetching import REPORT
from remit.jobs.order import Order, load_order
from remit.jobs.run import JobRun
from remit.jobs.secret_places import SecretPlaces
from remit.jobs.site import Site
from remit.ledger import checkpoints, roster
from remit.models import providers
from remit.workspace.checks.detect import detect
from remit.workspace.host import allowed_environment
from remit.workspace.project import ProjectFiles
from remit.workspace.repository import Commit, Repository


def on_this_worker(order: Order) -> Order:
    """The order comes from the database, so it names none of this machine's files and lifts no sandbox."""
    return replace(
        order,
        key_files={},
        no_sandbox=False,
        apps=(),
        flows=(),
        carry=(),
        env=allowed_environment(os.environ),
        needs=replace(order.needs, exposed={}),
    )


def _model_here(ordered: providers.Model | None, settings: Settings) -> providers.Model:
    """A worker calls only addresses that it was given itself. A local model is its own."""
    assert ordered
    try:
        here = providers.resolve(ordered.label, keys.with_servers(os.environ, settings), settings.local_hosts)
    except RemitError:
        here = None
    if not here or not (here == ordered or (here.local and ordered.local)):
        problem = f"Worker {machine_name()} doesn't have {ordered.provider} at {ordered.base_url}."
        raise Blocked("key", problem, "The job goes on once a worker does, and has its key.")
    return here


class FleetRun(JobRun):
    def run(self) -> None:
        self._order = on_this_worker(self._order)
        self._record.add("job", {}, own={"worker": machine_name()})
        super().run()

    def _try_candidates(self, conclusion: Conclusion, stack: ExitStack) -> None:
        super()._try_candidates(conclusion, stack)
        for candidate in conclusion.candidates:
            if isinstance(candidate.stop, SandboxLost):
                raise candidate.stop

    def _prepare(self, stack: ExitStack) -> Shared:
        needs = self._order.needs
        # The submitter checks these too, but stand-ins are written outside any sandbox.
        if not all(map(is_project_path, needs.stand_ins)) or not all(map(is_settable, needs.env)):
            raise Failed("error", "The job's order names a file or a variable that is not the project's.")
        shared = super()._prepare(stack)
        relay.fetch_all(self._ledger, self._job.id, shared.store.base)
        return shared._replace(relay=relay.Relay(self._record, shared.store).send)

    def _terms(self, settings: Settings, model: providers.Model | None = None) -> Terms:
        model = _model_here(model or self._order.model, settings)
        try:
            terms = super()._terms(settings, model)
        except Blocked as stop:
            if stop.reason != "key":
                raise
            problem = f"Worker {machine_name()} has no usable key for {model.provider}."
            raise Blocked("key", problem, "The job goes on once a worker has one.") from None
        cap = roster.daily_cap(self._ledger, terms.daily_cap_usd, self._order.daily_budget)
        return terms._replace(daily_cap_usd=cap)

    def _privacy_rules(self) -> tuple[object, ...]:
        """The submitter puts a change of theirs in a new order."""
        order = load_order(self._ledger, self._job.id)
        return self._job.privacy, order.exclude, order.own_exclude

    def _files_of_rules(self) -> list[Path]:
        return []

    def _repository(self) -> Repository:
        job = self._job
        commits = [job.base, job.follows or job.commit or job.base]
        return copy_for(self._ledger, job, commits, base_is_users_own=self._order.base_is_users_own)

    def _next_start(self, repository: Repository) -> tuple[str, str]:
        """Where the submitter's machine has not said, since it had no part in the follow-up."""
        assert self._job.commit
        return self._job.commit, self._job.base

    def _site_at(self, base: Commit, known: dict[str, str]) -> Site:
        git, places = base.repository.git, self._order.secret_places.in_base
        asked = "".join(f"{blob}\n" for blob, *_ in places).encode()
        answers = git.line("cat-file", "--batch-check", feed=asked).splitlines() if places else []
        present = [
            place for place, line in zip(places, answers, strict=True) if not line.endswith(" missing")
        ]
        self._order = order = replace(self._order, secret_places=SecretPlaces(tuple(present)))
        site = super()._site_at(base, known)
        if order.checks_were_found:  # which tests can run depends on this machine's programs
            first = Commit(base.repository, self._job.base) if self._job.follows else base
            found = detect(ProjectFiles(first, site.host.env, bool(order.needs.setup)))
            self._order = replace(order, checks=tuple(found))
        return site

    def _finish(self, conclusion: Conclusion) -> None:
        job = conclusion.job
        if job.reason == "sandbox":
            # It may be this worker's fault, as after a freeze. So it counts as a crash, and is run again.
            self._record.notice(f"On {machine_name()}: {job.detail}")
            raise RemitError(f"job {job.id} has no sandbox here: {job.detail}")
        if conclusion.shared and job.commit and job.commit != self._job.commit:
            parcels.send_result(self._ledger, conclusion.shared.store.base.repository, job.commit)

        def beside() -> None:
            if conclusion.job.report == str(self._folder.report) and conclusion.job.state != "queued":
                self._record.add("output", {}, own=REPORT, payload=self._folder.report.read_text("utf-8"))
            if conclusion.is_settled:
                checkpoints.drop(self._ledger, job.id)

        ending.finish(self._record, conclusion, fingerprint(self._key), beside)
