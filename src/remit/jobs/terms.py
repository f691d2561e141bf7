"""The terms on which a job or a chat calls its model."""

import os

from remit.core.home import cache_dir
from remit.gate.model_line import Terms
from remit.jobs import keys
from remit.jobs.configuration.settings import Settings, load_settings
from remit.models.prices import price_for
from remit.models.providers import Model, no_model


def terms_with(
    key: str | None, model: Model, workspace: str, settings: Settings, *, local_only: bool
) -> Terms:
    price = price_for(model, settings.prices, cache_dir())
    return Terms(model, key, price, workspace, local_only, settings.daily_budget)


def terms_for(model: Model, workspace: str, *, local_only: bool) -> Terms:
    """With the key that this process finds."""
    key = keys.find(model, os.environ, settings := load_settings())
    return terms_with(key.value if key else None, model, workspace, settings, local_only=local_only)


def terms_without_model(workspace: str, *, local_only: bool) -> Terms:
    return terms_with(None, no_model(), workspace, Settings(), local_only=local_only)
