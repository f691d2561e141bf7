"""How a repository's configuration bears on a job: it tightens at once, and loosens once accepted."""

import hashlib
import json
from typing import Any, TypeVar

import msgspec
from msgspec.structs import replace

from remit.gate import trust
from remit.jobs.configuration.config import Config
from remit.jobs.request import CONFIG, split_command
from remit.workspace.needs import Needs

Limit = TypeVar("Limit", int, float)

# Each is accepted as a whole, since dropping one entry can loosen as much as changing it.
WHOLE_KEYS = ("verify", "setup", "format", "env", "stand_ins", "services")
_UNSET = Config()


def lower(users: Limit, repositorys: Limit | None) -> Limit:
    return users if repositorys is None else min(users, repositorys)


def terms(config: Config) -> dict[str, str]:
    """What would loosen: each subject that the user can grant, with what it means."""
    offered = {
        trust.carry_subject(path): f"Let jobs and the model read {path}, as {CONFIG} asks."
        for path in config.carry
    }
    return offered | {
        _subject(key, value): f"{_meaning(key, value)}, as {CONFIG} asks."
        for key, value in given(config).items()
    }


def given(config: Config) -> dict[str, Any]:
    """Those of WHOLE_KEYS that it sets."""
    return {key: value for key in WHOLE_KEYS if (value := getattr(config, key)) != getattr(_UNSET, key)}


def in_force(config: Config, granted: set[str]) -> Config:
    inert = [key for key, value in given(config).items() if _subject(key, value) not in granted]
    return replace(
        config,
        carry=tuple(path for path in config.carry if trust.carry_subject(path) in granted),
        **{key: getattr(_UNSET, key) for key in inert},
    )


def inert_notices(config: Config, granted: set[str]) -> list[str]:
    accepted = in_force(config, granted)
    what = [f"{path} is not carried" for path in sorted(set(config.carry) - set(accepted.carry))]
    what += [f"`{key}` is not used" for key in given(config) if key not in given(accepted)]
    return [f"{each}: run `remit trust` to accept that entry of {CONFIG}." for each in what]


def needs(config: Config, exposed: dict[str, str]) -> Needs:
    setup = (config.setup,) if isinstance(config.setup, str) else config.setup
    return Needs(tuple(map(split_command, setup)), config.env, config.stand_ins, config.services, exposed)


def formatters(config: Config) -> tuple[tuple[str, ...], ...] | None:
    return None if config.format is None else tuple(map(split_command, config.format))


def _meaning(key: str, value: Any) -> str:
    def commands() -> str:
        return ", then ".join(f"`{command}`" for command in value)

    def entries(between: str) -> str:
        return ", ".join(f"{name}{between}{_as_json(each)}" for name, each in value.items())

    match key:
        case "verify":
            return f"Judge each job by {commands()}"
        case "setup":
            return f"Install dependencies in the sandbox by {commands()}"
        case "format":
            return f"Format each job's changed files by {commands()}" if value else "Run no formatter"
        case "env":
            return f"Set in the sandbox {entries('=')}"
        case "stand_ins":
            return f"Put stand-ins for secret files in the sandbox ({entries(': ')})"
    return f"Start throw-away servers in the sandbox ({entries(': ')})"


def _as_json(value: object) -> str:
    return json.dumps(msgspec.to_builtins(value))


def _subject(key: str, value: object) -> str:
    return f"{key} {hashlib.sha256(_as_json(value).encode()).hexdigest()}"
