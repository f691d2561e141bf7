"""A job from where it stands to its next stop."""

from contextlib import ExitStack, closing, suppress
from pathlib import Path

from msgspec.structs import replace

from remit.core.errors import Blocked
from remit.core.home import cache_dir
from remit.core.interrupts import Interrupted
from remit.effects import files
from remit.gate import trust
from remit.gate.model_line import Terms
from remit.gate.record import Record
from remit.gate.transcript import Screen, Transcript
from remit.jobs import ending, repo_config
from remit.jobs.branches import handed_off
from remit.jobs.candidate import Candidate, Shared
from remit.jobs.claim import claim
from remit.jobs.conclusion import Conclusion
from remit.jobs.config import load_config
from remit.jobs.consent import choose_model
from remit.jobs.credentials import Credentials, fingerprint, refused_keys
from remit.jobs.folders import JobFolder
from remit.jobs.order import load_order
from remit.jobs.request import CONFIG
from remit.jobs.review import repository_of
from remit.jobs.settings import Settings, load_settings
from remit.jobs.site import Site
from remit.jobs.verification.verifier import Verifier
from remit.jobs.workbench import Places, Workbench
from remit.ledger.jobs import find_job
from remit.ledger.log import Ledger
from remit.models.prices import price_for
from remit.models.providers import needs_key
from remit.policy.effects import Standing
from remit.secrets.redactor import Redactor
from remit.secrets.scanner import Scanner
from remit.workspace.repository import Commit


def run_job(ledger: Ledger, job_id: str, credentials: Credentials, site: Site | None = None) -> None:
    """The caller holds the job's lock. `site` spares a submitter the second look at its workspace."""
    before = find_job(ledger, job_id)
    if claim(ledger, job_id):
        JobRun(ledger, job_id, credentials, site).run()
    elif before.state == "running":
        ending.announce(_bare_record(ledger, job_id, credentials), find_job(ledger, job_id))


def _bare_record(ledger: Ledger, job_id: str, credentials: Credentials) -> Record:
    """For as long as the workspace and its secrets haven't been read."""
    return Record(
        ledger, job_id, Redactor(Scanner(credentials.known, cache_dir()), load_order(ledger, job_id).salt)
    )


class JobRun:
    def __init__(self, ledger: Ledger, job_id: str, credentials: Credentials, site: Site | None) -> None:
        self._ledger, self._credentials, self._site = ledger, credentials, site
        self._job, self._order = find_job(ledger, job_id), load_order(ledger, job_id)
        self._folder = JobFolder(job_id)
        self._record = _bare_record(ledger, job_id, credentials)
        self._key: str | None = None
        self._rules: tuple[object, ...] = ()
        self._screen: Screen | None = None

    def run(self) -> None:
        conclusion = Conclusion(self._record, self._order)
        with ExitStack() as stack:
            try:
                self._try_candidates(conclusion, stack)
                conclusion.hand_off()
            except (Exception, Interrupted) as stop:
                conclusion.cut_short(stop)
        ending.finish(self._record, conclusion, fingerprint(self._key))

    def _try_candidates(self, conclusion: Conclusion, stack: ExitStack) -> None:
        conclusion.shared = shared = self._prepare(stack)
        numbers = [self._job.candidate] if self._job.candidate else range(1, self._order.candidates + 1)
        for index, number in enumerate(numbers):
            candidate = Candidate(
                number, Transcript(self._record, number, self._screen, self._require_same_rules)
            )
            conclusion.candidates.append(candidate)
            candidate.run(shared, share_of_budget=1 / (len(numbers) - index))
        # What the later ones left of the budget goes to those that ran out of their share.
        for candidate in conclusion.candidates[:-1]:
            if isinstance(candidate.stop, Blocked) and not any(
                each.is_sound for each in conclusion.candidates
            ):
                conclusion.candidates.remove(candidate)
                conclusion.candidates.append(candidate)
                candidate.run(shared, share_of_budget=1)

    def _prepare(self, stack: ExitStack) -> Shared:
        settings = load_settings()
        terms = self._terms(settings)
        order = self._order
        self._rules = self._privacy_rules()
        if self._rules[0] == "local_only" and not terms.model.local:
            raise Blocked(
                "no_local_model",
                f"{CONFIG} now says local_only, and this job's model is not local.",
                "Submit a new job.",
            )
        known = self._credentials.known | ({self._key: "key"} if self._key else {})
        site = self._site or Site.of_order(self._base(), order, known)
        job = self._job
        self._record.redactor = Redactor(site.scanner, order.salt)
        with suppress(OSError):
            files.remove(self._folder.trees)
        self._folder.set_room_aside()
        places = Places(self._folder.trees, self._folder.git)
        bench = Workbench(stack, self._record, site, order, terms, settings, places, job.base, Standing())
        gate, sources, store, trees = bench.gate, bench.sources, bench.store, bench.trees
        self._screen = bench.screen
        verifier = None
        if not order.read_only:
            verifier = stack.enter_context(closing(Verifier(bench, order, job.base, settings.verify_timeout)))
        max_steps = repo_config.lower(settings.max_steps, order.max_steps)
        return Shared(job, order, gate, terms, sources, store, verifier, trees, max_steps, bench)

    def _privacy_rules(self) -> tuple[object, ...]:
        config = load_config(Path(self._job.workspace))
        return config.privacy, config.exclude, load_settings().exclude

    def _require_same_rules(self) -> None:
        """A user who steers a job may just have excluded something. Resuming applies that to all it holds."""
        if self._privacy_rules() != self._rules:
            raise Blocked("settings", "What may be sent has changed.", retry_after=0)

    def _terms(self, settings: Settings) -> Terms:
        job, model = self._job, self._order.model
        if not model:
            model = choose_model(None, settings, local_only=True)
            self._order = replace(self._order, model=model)
            self._record.add("job", {}, own={"model": model.label}, payload=self._order)
        trust.require(self._ledger.grants(job.workspace), job.workspace, model)
        self._key = self._credentials.key(self._order, settings, refused_keys(self._ledger, job.id))
        if not self._key and needs_key(model):
            raise Blocked(
                "key",
                f"No worker has a key for {model.provider}.",
                f"Run `remit unblock {job.id}` where its variable is set, "
                f"or `remit keys set {model.provider}`.",
            )
        price = price_for(model, settings.prices, cache_dir())
        return Terms(
            model,
            self._key,
            price,
            job.workspace,
            job.privacy == "local_only",
            settings.daily_budget,
            settings.pause_wait if self._order.pause else None,
        )

    def _base(self) -> Commit:
        """A follow-up goes on from the job's branch, with whatever the user has added to it."""
        job = self._job
        repository = repository_of(job)
        if job.commit and not job.follows:
            tip = f"refs/heads/{job.branch}" if repository.has_branch(job.branch or "") else job.commit
            follows = repository.commit(tip).oid
            # Once the work is merged and its branch gone, the user's own history is no part of the job's.
            base = job.base if job.commit in handed_off(self._ledger, job) or tip != job.commit else follows
            self._job = job = replace(job, follows=follows, base=base)
            files.remove(self._folder.checkpoints)
            self._record.add("job", {}, own={"follows": follows, "base": base}, durable=True)
        return repository.commit(job.follows or job.base)
