"""What remit learns about a workspace before a job: its base, its toolchains and its secrets."""

import os
from collections.abc import Mapping, Sequence
from functools import cached_property

from remit.core.home import cache_dir
from remit.jobs import exposure
from remit.jobs.order import Order
from remit.secrets.scanner import Scanner
from remit.workspace.host import HostView
from remit.workspace.repository import Commit
from remit.workspace.survey import Survey


class Site:
    def __init__(
        self, base: Commit, carry: Sequence[str], sandbox_env: Mapping[str, str], known: Mapping[str, str]
    ) -> None:
        self.base = base
        self.survey = Survey(base, carry)
        self.scanner = Scanner(self.survey.known_secrets() | dict(known), cache_dir())
        self._sandbox_env = sandbox_env

    @classmethod
    def of_order(cls, base: Commit, order: Order, known: Mapping[str, str]) -> "Site":
        known = {**exposure.secrets_in(base, order.needs.exposed), **known}
        site = cls(base, order.carry, order.env, {**order.secret_places.values(base.repository), **known})
        withheld = set(map(os.fsdecode, order.secret_places.in_ignored_code))
        site.survey.code[:] = [path for path in site.survey.code if path not in withheld]
        return site

    @cached_property
    def host(self) -> HostView:
        repository = self.base.repository
        return HostView(
            self._sandbox_env, repository.root, repository.git_dir, self.survey.python_environments
        )
