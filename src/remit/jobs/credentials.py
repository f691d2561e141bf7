"""The keys and known secrets that a job's process gets. They live in memory only."""

import hashlib
from collections.abc import Iterator, Mapping
from contextlib import nullcontext, suppress

from msgspec import Struct

from remit.core.errors import Blocked, RemitError
from remit.jobs import keys
from remit.jobs.configuration.settings import Settings
from remit.jobs.order import Order
from remit.jobs.queue.dispatch import plain_environment
from remit.ledger.log import Ledger
from remit.models import providers
from remit.secrets import known


class Credentials(Struct, frozen=True):
    environments: tuple[dict[str, str], ...]  # the submitter's first, then the worker's
    known: dict[str, str]

    def __repr__(self) -> str:
        return "Credentials(…)"

    @classmethod
    def of(cls, *environments: Mapping[str, str]) -> "Credentials":
        found = {value: kind for env in environments for value, kind in known.from_environment(env).items()}
        return cls(tuple(dict(env) for env in environments), found)

    def without_cloud(self) -> "Credentials":
        """For a local_only job: no cloud key and no proxy, but the local server's own key."""
        names = [keys.NOTIFY_VARIABLE, *providers.KEY_VARIABLES]
        wanted = [keys.NOTIFY_VARIABLE, "REMIT_MODEL"]
        for provider in providers.PROVIDERS.values():
            wanted += [provider.key_variable, provider.url_variable] if provider.local else []

        def only(env: dict[str, str], chosen: list[str]) -> dict[str, str]:
            return {name: value for name, value in env.items() if name.removesuffix("_FILE") in chosen}

        cloud = Credentials.of(
            *(only(env, [name for name in names if name not in wanted]) for env in self.environments)
        )
        return Credentials(
            tuple(plain_environment(env) | only(env, wanted) for env in self.environments),
            {value: kind for value, kind in self.known.items() if value not in cloud.known},
        )

    def key(self, order: Order, settings: Settings, refused: set[str]) -> str | None:
        """The first that the provider hasn't refused, else the first: it may have credit again."""
        found = list(self.at_hand(order, settings))
        if order.model and all(fingerprint(each) in refused for each in found):
            with suppress(Blocked) if found else nullcontext():
                found += [key.value] if (key := keys.from_keychain(order.model)) else []
        return next((each for each in found if fingerprint(each) not in refused), found[0] if found else None)

    def at_hand(self, order: Order, settings: Settings) -> Iterator[str]:
        """The keys for the job's provider, at the job's address, that need no keychain."""
        if not order.model:
            return
        for env in self.environments:
            with suppress(RemitError):
                if key := keys.from_environment(order.model, env, settings):
                    yield key.value
        with suppress(RemitError):
            if value := providers.key_for(order.model, order.key_files, settings.local_hosts):
                yield value


def fingerprint(key: str | None) -> str:
    return hashlib.sha256(f"remit key {key}".encode()).hexdigest()[:12] if key else ""


def refused_keys(ledger: Ledger, job_id: str) -> set[str]:
    waits = (event.facts.get("waits_for") or {} for event in ledger.events(job_id, "job"))
    return {wait["other_key_than"] for wait in waits if "other_key_than" in wait}
