"""The user's own settings."""

from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct

from remit.core.home import config_dir
from remit.jobs.configuration.json_file import JsonFile
from remit.jobs.guests.row import Guest
from remit.jobs.request import CONFIG, MAX_BUDGET_USD
from remit.models.prices import UserPrice
from remit.models.providers import PROVIDERS

ALL_PROVIDERS = "*"
ONLY_A_REPOSITORYS = ("carry", "verify", "setup", "format", "env", "stand_ins", "services", "privacy")
Positive = Annotated[int, Meta(gt=0, le=1 << 30)]
Dollars = Annotated[float, Meta(gt=0, le=MAX_BUDGET_USD)]


class Settings(Struct, frozen=True, forbid_unknown_fields=True):
    model: str | None = None
    budget: Dollars = 1.0
    daily_budget: Dollars | None = None
    jobs: Annotated[int, Meta(gt=0, le=256)] = 2  # that a worker runs side by side
    prices: dict[str, UserPrice] = {}
    local_hosts: tuple[str, ...] = ()
    servers: dict[str, str] = {}  # a local provider's address, for when its variable is not set
    desktop_notifications: bool = True
    exclude: dict[str, tuple[str, ...]] = {}
    pause_wait: Positive = 600
    max_steps: Positive = 200
    verify_timeout: Positive = 1800
    agents: dict[str, Guest] = {}
    guest_timeout: Positive = 7200
    max_processes: Positive = 1024
    max_memory_mb: Positive | None = None  # three quarters of the machine's
    max_output_mb: Positive = 128


def settings_path() -> Path:
    return config_dir() / "settings.json"


def settings_file() -> JsonFile:
    return JsonFile(settings_path())


def load_settings() -> Settings:
    file = settings_file()
    settings = file.read_as(
        Settings, dict.fromkeys(ONLY_A_REPOSITORYS, f"belongs in a repository's {CONFIG}.")
    )
    if provider := (settings.model or "").partition("/")[0].strip().lower():
        _require_among(file, ("model",), provider, list(PROVIDERS), "provider")
    local = [name for name, each in PROVIDERS.items() if each.local]
    for name in settings.servers:
        _require_among(file, ("servers", name), name, local, "local provider")
    check_excluded(file, settings.exclude)
    return settings


def check_excluded(file: JsonFile, exclude: dict[str, tuple[str, ...]]) -> None:
    for name in exclude:
        _require_among(file, ("exclude", name), name, [*PROVIDERS, ALL_PROVIDERS], "provider")


def _require_among(file: JsonFile, place: tuple[str, ...], name: str, names: list[str], what: str) -> None:
    if name not in names:
        from remit.jobs.configuration.json_faults import name_of, nearest

        raise file.mistake(place, f"{name_of(place)} names no {what}.", nearest(name, names))
