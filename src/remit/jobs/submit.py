"""Check a request, fix what it means, and put the job on record."""

import os
from collections.abc import Sequence
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import Any

import msgspec

from remit.core.errors import Blocked, RemitError, UsageError
from remit.core.home import cache_dir
from remit.core.job import Job, dollars
from remit.gate import trust
from remit.gate.record import Record
from remit.jobs import exposure, keys
from remit.jobs.attachments import quoting
from remit.jobs.configuration import repo_config
from remit.jobs.configuration.config import load_config
from remit.jobs.configuration.settings import load_settings
from remit.jobs.configuration.verify_entries import sort_out
from remit.jobs.consent import choose_model
from remit.jobs.order import Entrant, Order
from remit.jobs.queue.dispatch import FILE_VARIABLE_ENDINGS
from remit.jobs.request import CONFIG, Request, checked_budget
from remit.jobs.salt import installation_salt
from remit.jobs.secret_places import locate
from remit.jobs.site import Site
from remit.ledger.log import Ledger, now
from remit.models.prices import price_for
from remit.models.providers import Model
from remit.secrets import known
from remit.secrets.redactor import Redactor
from remit.workspace.checks.detect import detect
from remit.workspace.host import allowed_environment
from remit.workspace.project import ProjectFiles
from remit.workspace.repository import Commit, Repository


class Submission:
    """A request that has passed every check that needs no record."""

    def __init__(
        self, request: Request, model: Model | None = None, *, sends: bool = True, base: Commit | None = None
    ) -> None:
        """`model` takes the place of the user's choice. A preview, which never `sends`, needs no key."""
        self._request, self._settings = request, load_settings()
        self._budget = self._settings.budget if request.budget is None else checked_budget(request.budget)
        self.repository = base.repository if base else Repository(Path(request.folder))
        self._given = sort_out(request.verify, self.repository.root, Path(request.folder))
        self._config = load_config(self.repository.root)
        if self._config.privacy == "local_only":
            self._request = msgspec.structs.replace(request, privacy="local_only")
        if request.no_sandbox and self._request.privacy == "local_only":
            raise UsageError(
                "Without a sandbox a command can reach the network, so local_only refuses --no-sandbox."
            )
        self.base = base or self.repository.commit(request.base)
        if not base and self.repository.has_branch("remit"):
            hint = "Rename it with `git branch -m`."
            raise RemitError("A branch named `remit` keeps git from making `remit/<id>`.", hint)
        self._obstacle: Blocked | None = None
        self.model = model or self._choose_model()
        if self._obstacle and not sends:
            raise self._obstacle
        self._key: keys.Key | None = None
        with nullcontext() if sends else suppress(RemitError):
            self._key = self._find_key(self.model) if self.model else None
        self._other_keys: list[keys.Key] = []
        self._entrants = self._choose_entrants() if request.agents or request.more_models else ()

    @property
    def request(self) -> Request:
        """As the repository's configuration has tightened it."""
        return self._request

    @property
    def budget(self) -> float:
        return repo_config.lower(self._budget, self._config.budget)

    @property
    def _key_source(self) -> str:
        return self._key.source if self._key else keys.KEYCHAIN

    def _choose_model(self) -> Model | None:
        try:
            return choose_model(
                self._request.model, self._settings, local_only=self._request.privacy == "local_only"
            )
        except Blocked as obstacle:
            self._obstacle = obstacle
            return None

    def _choose_entrants(self) -> tuple[Entrant, ...]:
        from remit.jobs.guests.choosing import entrants

        if not self.model:
            raise UsageError("No local model runs now, so --agent and a second --model can't be checked.")
        is_local = self._request.privacy == "local_only"
        more = [choose_model(each, self._settings, local_only=is_local) for each in self._request.more_models]
        self._other_keys = [*filter(None, map(self._find_key, more))]
        return entrants(self._request, [self.model, *more], self._settings)

    def _find_key(self, model: Model) -> keys.Key | None:
        price_for(model, self._settings.prices, cache_dir())
        key = keys.find(model, os.environ, self._settings)
        if not self._request.worker_may_have_key:
            keys.require(model, key)
        return key

    def plan(self, granted: set[str]) -> tuple[Site, Order]:
        """It runs nothing of the repository's."""
        request = self._request
        if request.apps:
            from remit.jobs import app_access

            app_access.check(request, self.repository.root)
        config = repo_config.in_force(self._config, granted)
        configured = sort_out(config.verify, self.repository.root, self.repository.root)
        carry, checks = config.carry, self._given.commands or configured.commands
        flows = () if request.read_only else (self._given if request.verify else configured).flows
        env = allowed_environment(os.environ)
        needs = repo_config.needs(config, exposure.exposed(self.base, granted))
        site = Site(
            self.base,
            carry,
            env,
            exposure.secrets_in(self.base, needs.exposed)
            | known.from_environment(os.environ)
            | known.of_keys(*(each.value for each in (self._key, *self._other_keys) if each)),
        )
        if needs.env or needs.stand_ins or needs.services:
            from remit.jobs import stand_ins

            stand_ins.require_no_secrets(self.repository.root, config, site.scanner)
            stand_ins.contents(self.base, needs, site.scanner)  # a mistake shows now, and not in the queue
        sources = [self._key_source, *(each.source for each in self._other_keys)]
        of_files = [each for each in sources if each.endswith(FILE_VARIABLE_ENDINGS)]
        order = Order(
            model=self.model,
            key_files={each: os.path.abspath(os.environ[each].strip()) for each in of_files},
            key_in_memory=sources[0] not in (keys.KEYCHAIN, *of_files),
            checks=checks or tuple(detect(ProjectFiles(self.base, site.host.env, bool(config.setup)))),
            checks_were_found=not checks,
            flows=flows,
            device=os.environ.get("ANDROID_SERIAL", "").strip() if flows else "",
            formatters=repo_config.formatters(config),
            needs=needs,
            attempts=request.attempts,
            candidates=request.candidates,
            entrants=self._entrants,
            read_only=request.read_only,
            apps=request.apps,
            no_sandbox=request.no_sandbox,
            carry=carry,
            max_steps=config.max_steps,
            env=env,
            salt=installation_salt(),
            pause=request.pause,
            exclude=self._config.exclude,
        )
        return site, order

    def record(self, ledger: Ledger) -> Site:
        workspace = str(self.repository.root)
        granted = ledger.grants(workspace)
        for model in (self.model, *(each.model for each in self._entrants)):
            trust.require(granted, workspace, model)
        site, order = self.plan(granted)
        others = {
            value: kind
            for value, kind in known.from_environment(os.environ).items()
            if not self._key or value != self._key.value
        }
        order = msgspec.structs.replace(order, secret_places=locate(others, self.base, site.survey))
        if order.flows:
            from remit.jobs.verification.pinned_flows import pin

            pin(self._request, self.repository.root, order, Redactor(site.scanner, order.salt))
        self.enter(ledger, site, order, granted)
        return site

    def enter(
        self,
        ledger: Ledger,
        site: Site,
        order: Order,
        granted: set[str],
        notices: Sequence[str] = (),
        **fields: Any,
    ) -> None:
        """`fields` take the place of the job's usual ones."""
        request = self._request
        record = Record(ledger, request.id, Redactor(site.scanner, order.salt))
        msgspec.json.encode(order)  # an argument that is not text is named as that, and not as a secret
        entering = (order.checks, order.formatters, order.needs.setup, order.env)
        if record.scrub(entering) != entering:
            raise RemitError(
                "A test command or a variable such as PATH holds a secret.", "None may enter the sandbox."
            )
        job = Job(
            id=request.id,
            task=record.redact(request.task),
            state="blocked" if self._obstacle else "queued",
            reason=self._obstacle.reason if self._obstacle else None,
            detail=f"{self._obstacle} Then run `remit unblock {request.id}`." if self._obstacle else "",
            budget_usd=self.budget,
            workspace=str(self.repository.root),
            base=self.base.oid,
            model=self.model.label if self.model else "no model",
            privacy=request.privacy,
            created=now(),
            initiator=request.initiator,
            allowance_usd=request.allowance_usd,
        )
        job = msgspec.structs.replace(job, **fields)
        attached = quoting.cleared(request.attachments, record)
        with record.transaction():
            record.add(
                "job",
                {},
                own=msgspec.to_builtins(job) | {"key_from": self._key_source if order.key_in_memory else ""},
                payload=order,
            )
            quoting.keep(record, attached)
            inert = repo_config.inert_notices(self._config, granted)
            for text in (*inert, *exposure.lapsed_notices(self.base, granted), *notices):
                record.notice(text)
            if not (order.is_verified or order.read_only):
                record.notice("remit found no test command, so nothing will be tested. --verify gives one.")
            if job.budget_usd < self._budget:
                record.notice(f"{CONFIG} lowers the budget to {dollars(job.budget_usd)}.")
