"""A job from where it stands to its next stop."""

from contextlib import ExitStack, closing, suppress
from pathlib import Path

from msgspec.structs import replace

from remit.core.errors import Blocked, RemitError
from remit.core.home import cache_dir
from remit.core.interrupts import Interrupted
from remit.effects import files
from remit.effects.sandbox.watcher import signature
from remit.gate import trust
from remit.gate.model_line import Terms
from remit.gate.record import Record
from remit.gate.transcript import Screen, Transcript
from remit.jobs import ending
from remit.jobs.candidate import Candidate, Shared
from remit.jobs.claim import claim
from remit.jobs.conclusion import Conclusion
from remit.jobs.configuration import repo_config
from remit.jobs.configuration.config import load_config
from remit.jobs.configuration.settings import Settings, load_settings, settings_path
from remit.jobs.consent import choose_model
from remit.jobs.credentials import Credentials, fingerprint, refused_keys
from remit.jobs.folders import JobFolder
from remit.jobs.order import load_order
from remit.jobs.request import CONFIG
from remit.jobs.review.branches import next_start
from remit.jobs.review.work import repository_of
from remit.jobs.site import Site
from remit.jobs.terms import terms_with
from remit.jobs.verification.verifier import Verifier
from remit.jobs.workbench import Places, Workbench
from remit.ledger.jobs import find_job
from remit.ledger.log import Ledger
from remit.models.providers import Model, needs_key
from remit.policy.effects import Standing
from remit.secrets.known import of_keys
from remit.secrets.redactor import Redactor
from remit.secrets.scanner import Scanner
from remit.workspace.repository import Commit, Repository


def run_job(
    ledger: Ledger,
    job_id: str,
    credentials: Credentials,
    site: Site | None = None,
    kind: "type[JobRun] | None" = None,
) -> None:
    """The caller holds the job's lock. `site` spares a submitter the second look at its workspace."""
    before = find_job(ledger, job_id)
    if claim(ledger, job_id):
        (kind or JobRun)(ledger, job_id, credentials, site).run()
    elif before.state == "running":
        ending.announce(_bare_record(ledger, job_id, credentials), find_job(ledger, job_id))


def _bare_record(ledger: Ledger, job_id: str, credentials: Credentials) -> Record:
    """For as long as the workspace and its secrets haven't been read."""
    return Record(
        ledger, job_id, Redactor(Scanner(credentials.known, cache_dir()), load_order(ledger, job_id).salt)
    )


class JobRun:
    """In the user's repository. jobs/fleet/running.py has one for a machine without it."""

    def __init__(self, ledger: Ledger, job_id: str, credentials: Credentials, site: Site | None) -> None:
        self._ledger, self._credentials, self._site = ledger, credentials, site
        self._job, self._order = find_job(ledger, job_id), load_order(ledger, job_id)
        self._folder = JobFolder(job_id)
        self._record = _bare_record(ledger, job_id, credentials)
        self._key: str | None = None
        self._rules: tuple[object, ...] = ()
        self._rule_files = self._files_of_rules()
        self._rule_stamps: list[str] = []
        self._screen: Screen | None = None

    def run(self) -> None:
        conclusion = Conclusion(self._record, self._order)
        with ExitStack() as stack:
            try:
                self._try_candidates(conclusion, stack)
                conclusion.hand_off()
            except (Exception, Interrupted) as stop:
                conclusion.cut_short(stop)
        self._finish(conclusion)

    def _finish(self, conclusion: Conclusion) -> None:
        ending.finish(self._record, conclusion, fingerprint(self._key))

    def _try_candidates(self, conclusion: Conclusion, stack: ExitStack) -> None:
        conclusion.shared = shared = self._prepare(stack)
        numbers = [self._job.candidate] if self._job.candidate else range(1, self._order.candidates + 1)
        for index, number in enumerate(numbers):
            candidate = Candidate(
                number, Transcript(self._record, number, self._screen, self._require_same_rules)
            )
            conclusion.candidates.append(candidate)
            candidate.run(self._for_candidate(shared, number), share_of_budget=1 / (len(numbers) - index))
        # What the later ones left of the budget goes to those that ran out of their share.
        for candidate in conclusion.candidates[:-1]:
            if isinstance(candidate.stop, Blocked) and not any(
                each.is_sound for each in conclusion.candidates
            ):
                conclusion.candidates.remove(candidate)
                conclusion.candidates.append(candidate)
                candidate.run(self._for_candidate(shared, candidate.number), share_of_budget=1)

    def _for_candidate(self, shared: Shared, number: int) -> Shared:
        """With its own model, where the candidates differ in that."""
        if len(self._order.models) < 2:
            return shared
        terms = self._terms(load_settings(), self._order.entrants[number - 1].model)
        self._record.redactor.scanner.learn(of_keys(terms.key))
        shared.gate.provider = terms.model.provider
        return shared._replace(terms=terms)

    def _prepare(self, stack: ExitStack) -> Shared:
        self._rule_stamps = self._stamps_now()
        settings = load_settings()
        terms = self._terms(settings)
        self._rules = self._privacy_rules()
        models = (terms.model, *(each.model for each in self._order.entrants))
        if self._rules[0] == "local_only" and not all(each.local for each in models):
            raise Blocked(
                "no_local_model",
                f"{CONFIG} now says local_only, and this job's model is not local.",
                "Submit a new job.",
            )
        known = self._credentials.known | of_keys(self._key)
        site = self._site or self._site_at(self._base(), known)
        job, order = self._job, self._order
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

    def _files_of_rules(self) -> list[Path]:
        return [Path(self._job.workspace, CONFIG), settings_path()]

    def _stamps_now(self) -> list[str]:
        stamps = []
        for file in self._rule_files:
            with suppress(OSError):
                stamps.append(signature(file.stat()))
        return stamps

    def _require_same_rules(self, is_followed_up: bool) -> None:
        """The user may just have excluded something. Resuming applies that to all that the job holds."""
        earlier, self._rule_stamps = self._rule_stamps, self._stamps_now()
        if earlier == self._rule_stamps and not is_followed_up:
            return
        try:
            rules = self._privacy_rules()
        except RemitError as error:  # the edit may have been meant to exclude something
            hint = f"Mend the file, then `remit unblock {self._job.id}`."
            raise Blocked("settings", error.message, hint) from error
        if rules != self._rules:
            raise Blocked("settings", "What may be sent has changed.", retry_after=0)

    def _terms(self, settings: Settings, model: Model | None = None) -> Terms:
        job, model = self._job, model or self._order.model
        if not model:
            model = choose_model(None, settings, local_only=True)
            self._order = replace(self._order, model=model)
            self._record.add("job", {}, own={"model": model.label}, payload=self._order)
        trust.require(self._ledger.grants(job.workspace), job.workspace, model)
        self._key = self._credentials.key(
            replace(self._order, model=model), settings, refused_keys(self._ledger, job.id)
        )
        if not self._key and needs_key(model):
            raise Blocked(
                "key",
                f"No worker has a key for {model.provider}.",
                f"Run `remit unblock {job.id}` where its variable is set, "
                f"or `remit keys set {model.provider}`.",
            )
        terms = terms_with(self._key, model, job.workspace, settings, local_only=job.privacy == "local_only")
        return terms._replace(pause_seconds=settings.pause_wait if self._order.pause else None)

    def _base(self) -> Commit:
        job = self._job
        repository = self._repository()
        if job.commit and not job.follows:
            follows, base = self._next_start(repository)
            self._job = job = replace(job, follows=follows, base=base)
            files.remove(self._folder.checkpoints)
            self._record.add("job", {}, own={"follows": follows, "base": base}, durable=True)
        return repository.commit(job.follows or job.base)

    def _site_at(self, base: Commit, known: dict[str, str]) -> Site:
        return Site.of_order(base, self._order, known)

    def _repository(self) -> Repository:
        return repository_of(self._job)

    def _next_start(self, repository: Repository) -> tuple[str, str]:
        return next_start(self._ledger, self._job, repository)
