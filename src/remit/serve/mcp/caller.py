"""What the calling agent may see. Its model is unknown, so it counts as every provider at once."""

import os
import re
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from remit.brain.listing import Listing
from remit.core.job import Job
from remit.gate.record import Record
from remit.jobs import exclusions
from remit.jobs.configuration.config import load_config
from remit.jobs.configuration.settings import load_settings
from remit.jobs.order import load_order
from remit.jobs.review.work import site_of
from remit.jobs.workspace_secrets import redactor_in
from remit.policy.exclusions import Exclusions
from remit.serve.errors import Forbidden
from remit.serve.tokens import Face
from remit.serve.visit import Visit
from remit.workspace.snapshot import Snapshot

AGENT = Face(name="mcp", role="operator")  # so the operations themselves take no approval from it
_WORD = re.compile(r"[\w./@+~-]+")
_LONGEST_PATH = 1000


@dataclass(frozen=True)
class Caller(Visit):
    gave_up: threading.Event
    progress: Callable[[str], None]

    @property
    def root(self) -> Path:
        return self.workspace(None)

    def require_sight(self) -> None:
        if Path.home().resolve().is_relative_to(self.root):  # where some clients start their servers
            raise Forbidden("`remit mcp` was started outside any project.", "Give it `--repo DIR`.")
        if load_config(self.root).privacy == "local_only":
            raise Forbidden("This workspace is local_only, so `remit mcp` shows and does nothing in it.")

    def sees(self, job: Job) -> bool:
        return job.privacy != "local_only"

    def _rows(self, prefix: str) -> list[Job]:
        """Before a prefix is judged, so that not even an error tells of a hidden job."""
        return list(filter(self.sees, super()._rows(prefix)))

    @cached_property
    def listing(self) -> Listing:
        return Listing(self.root)

    @cached_property
    def record(self) -> Record:
        return Record(self.ledger, "", redactor_in(self.root, self.listing), str(self.root))

    @cached_property
    def excludes(self) -> Exclusions | None:
        return Exclusions(self._lists) if self._lists else None

    @cached_property
    def _lists(self) -> list[list[str]]:
        providers = {*load_settings().exclude, *load_config(self.root).exclude}
        return [each for provider in sorted(providers) for each in self._lists_of(provider)]

    def _lists_of(self, provider: str) -> list[list[str]]:
        return [*exclusions.patterns_by_origin(provider, load_settings(), self.root).values()]

    def knows_more(self, job: Job) -> bool:
        """Whether its model may read a file that the caller's may not. It could retell that in any words."""
        if not self._lists:
            return False
        models = load_order(self.ledger, job.id).models
        own = [each for model in models for each in self._lists_of(model.provider)]
        lines = {line for each in own if not any(line.startswith("!") for line in each) for line in each}
        return any(each not in own and not lines.issuperset(each) for each in self._lists)

    @contextmanager
    def screening(self, job: Job) -> Iterator[Callable[[str], str]]:
        """Takes the lines of excluded files out of what a job has written."""
        if self.knows_more(job):
            problem = f"The model of job {job.id} may read files that are excluded for other providers."
            raise Forbidden(problem, f"So only the user sees its work, with `remit status {job.id}`.")
        if not self.excludes:
            yield str
            return
        site = site_of(job, load_order(self.ledger, job.id))
        with (
            closing(Snapshot(site.base)) as snapshot,
            closing(exclusions.withheld(self.excludes, site, snapshot, job.base)) as withheld,
        ):
            yield withheld.cleared

    def without_excluded_names(self, value: Any) -> Any:
        """In JSON-like data."""
        if not self.excludes:
            return value
        if isinstance(value, dict):
            return {key: self.without_excluded_names(each) for key, each in value.items()}
        if isinstance(value, list | tuple):
            return list(map(self.without_excluded_names, value))
        return (
            _WORD.sub(self._masked, value.replace(f"{self.root}/", "")) if isinstance(value, str) else value
        )

    def _masked(self, word: re.Match[str]) -> str:
        path = word[0][:_LONGEST_PATH].rstrip(".")
        is_path = "/" in path or ("." in path and os.path.lexists(self.root / path))
        return "[excluded]" if is_path and self.excludes and self.excludes(path.lstrip("/")) else word[0]
