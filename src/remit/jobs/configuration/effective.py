"""Each setting as a job would get it here, and where it comes from."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from remit.core.errors import RemitError
from remit.core.home import repository_around
from remit.jobs import consent, stand_ins
from remit.jobs.configuration import repo_config
from remit.jobs.configuration.config import Config, load_config
from remit.jobs.configuration.settings import Settings, load_settings, settings_file
from remit.jobs.request import CONFIG
from remit.ledger.log import Ledger
from remit.models import providers
from remit.models.providers import PROVIDERS
from remit.workspace.repository import Repository

_USERS = "settings.json"


class Setting(Struct, frozen=True):
    name: str
    value: object
    source: str  # "default", a file or a variable
    state: Literal["in force", "accepted", "inert", "overridden"] = "in force"


def effective_settings(ledger: Ledger, workspace: Path | None) -> list[Setting]:
    """An entry of the repository's has a row even if it has no effect."""
    settings, given = load_settings(), settings_file().content
    config = load_config(workspace) if workspace else Config()
    if workspace:
        stand_ins.require_fit_to_show(workspace, config)
    rows = list(_model(settings, config))
    for name, value in msgspec.to_builtins(settings).items():
        own = Setting(name, value, _USERS if name in given else "default")
        if name == "servers":
            rows += _servers(settings) or [own]
        elif name in ("budget", "max_steps") and (limit := getattr(config, name)) is not None:
            lowers = repo_config.lower(value, limit) < value
            rows += [msgspec.structs.replace(own, state="overridden" if lowers else "in force")]
            rows += [Setting(name, limit, CONFIG, "in force" if lowers else "overridden")]
        elif name != "model":
            rows.append(own)
            if name in Config.__struct_fields__ and (added := getattr(config, name)):
                rows.append(Setting(name, msgspec.to_builtins(added), CONFIG))
    rows.append(Setting("privacy", config.privacy, "default" if config.privacy == "standard" else CONFIG))
    return rows + list(_loosening(config, ledger.grants(str(workspace))))


def _loosening(config: Config, granted: set[str]) -> Iterator[Setting]:
    accepted = repo_config.in_force(config, granted)
    if accepted.carry:
        yield Setting("carry", accepted.carry, CONFIG, "accepted")
    if inert := [path for path in config.carry if path not in accepted.carry]:
        yield Setting("carry", inert, CONFIG, "inert")
    if not config.carry:
        yield Setting("carry", [], "default")
    for key in repo_config.WHOLE_KEYS:
        value = msgspec.to_builtins(getattr(config, key))
        if key in repo_config.given(config):
            yield Setting(key, value, CONFIG, "accepted" if key in repo_config.given(accepted) else "inert")
        else:
            yield Setting(key, value, "default")


def _model(settings: Settings, config: Config) -> Iterator[Setting]:
    """A named model is shown even if it can't be used: `remit doctor` says why."""
    candidates = {"REMIT_MODEL": os.environ.get("REMIT_MODEL"), _USERS: settings.model}
    named = {source: label.strip() for source, label in candidates.items() if label and label.strip()}
    model, local_only = None, config.privacy == "local_only"
    with suppress(RemitError):
        model = consent.choose_model(None, settings, local_only=local_only)
    in_force = [] if local_only else list(named)
    if model and local_only:
        in_force = [each for each in named if named[each].lower().startswith(model.provider)]
    for source, label in named.items():
        yield Setting("model", label, source, "in force" if [source] == in_force[:1] else "overridden")
    if not in_force:
        yield Setting("model", model and model.label, _found_by(model.provider) if model else "default")
    if model:
        variable = next(filter(os.environ.get, providers.variables(model.provider)), None)
        saved = _USERS if model.provider in settings.servers else "default"
        yield Setting("address", model.base_url, variable or saved)


def _found_by(provider: str) -> str:
    if not PROVIDERS[provider].local:
        return providers.key_source(provider, os.environ) or "the keychain"
    variable = PROVIDERS[provider].url_variable
    return variable if os.environ.get(variable, "").strip() else _USERS


def _servers(settings: Settings) -> list[Setting]:
    def is_overridden(name: str) -> bool:
        return bool(os.environ.get(PROVIDERS[name].url_variable, "").strip())

    return [
        Setting(f"servers.{name}", address, _USERS, "overridden" if is_overridden(name) else "in force")
        for name, address in settings.servers.items()
    ]


def workspace_at(folder: Path) -> Path | None:
    """None outside a repository."""
    return Repository(folder).root if repository_around(folder) else None
