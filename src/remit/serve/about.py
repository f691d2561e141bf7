"""Who the caller is, and what leaves for the provider."""

from msgspec import Struct

from remit import __version__
from remit.core.errors import RemitError
from remit.core.sources import Source
from remit.gate import trust
from remit.jobs import consent, exclusions
from remit.jobs.configuration.config import load_config
from remit.jobs.configuration.settings import ALL_PROVIDERS, load_settings
from remit.jobs.preview import preview
from remit.ledger.allowances import spent_today_by
from remit.serve.fields import InWorkspace
from remit.serve.jobs import NewJob, request_for
from remit.serve.setup import Flags
from remit.serve.tokens import Token
from remit.serve.visit import Visit


class Workspace(Struct, frozen=True):
    name: str
    path: str | None  # None for a limited token


class Me(Struct, frozen=True):
    token: Token
    initiator: str
    limited: bool
    spent_today_usd: float | None  # if it has a daily budget
    flags: Flags
    separate_approver: bool
    workspaces: list[Workspace]
    version: str


def who_am_i(visit: Visit) -> Me:
    """The caller's token, and what the server was started with."""
    token, setup = visit.token, visit.setup
    return Me(
        token,
        token.initiator,
        token.is_limited,
        spent_today_by(visit.ledger, token.initiator) if token.daily_budget_usd else None,
        setup.flags,
        setup.separate_approver,
        [Workspace(name, None if token.is_limited else str(root)) for name, root in setup.workspaces.items()],
        __version__,
    )


class Provider(Struct, frozen=True, kw_only=True):
    model: str | None
    address: str | None
    local: bool
    local_only: bool  # the repository asks for it
    trusted: bool
    consented: bool
    what_leaves: str
    exclusions: dict[str, list[str]]  # by the file that names them
    problem: str | None  # why there is no model


def show_provider(visit: Visit, asked: InWorkspace) -> Provider:
    """The model that work would use, what it gets, and what is kept from it."""
    root, settings, model, problem = visit.workspace(asked.workspace), load_settings(), None, None
    granted, local_only = visit.ledger.grants(str(root)), load_config(root).privacy == "local_only"
    try:
        model = consent.choose_model(visit.setup.model, settings, local_only=local_only)
    except RemitError as error:
        problem = str(error)
    return Provider(
        model=model.label if model else None,
        address=model.base_url if model else None,
        local=bool(model and model.local),
        local_only=local_only,
        trusted=trust.WORKSPACE in granted,
        consented=bool(model and (model.local or trust.provider_subject(model) in granted)),
        what_leaves=consent.what_leaves(model) if model else "Nothing, since there is no model.",
        exclusions=exclusions.patterns_by_origin(model.provider if model else ALL_PROVIDERS, settings, root),
        problem=problem,
    )


class Preview(Struct, frozen=True):
    body: str  # exactly
    bytes: int
    model: str
    url: str
    sources: list[Source]


def preview_job(visit: Visit, asked: NewJob) -> Preview:
    """The first request that this job would send. Nothing is sent."""
    shown = preview(visit.ledger, request_for(visit, asked, "preview"))
    return Preview(shown.body.decode(), len(shown.body), shown.model.label, shown.url, shown.sources)
