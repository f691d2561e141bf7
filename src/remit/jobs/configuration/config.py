"""The configuration that a team commits."""

import os
import posixpath
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from remit.core.errors import RemitError
from remit.core.job import Privacy
from remit.jobs.configuration import config_entries as entries
from remit.jobs.configuration.json_file import JsonFile
from remit.jobs.configuration.settings import Dollars, Positive, Settings, check_excluded
from remit.jobs.request import CONFIG
from remit.workspace.needs import Service, Template


class Config(Struct, frozen=True, forbid_unknown_fields=True):
    """remit's configuration for one repository. It holds no secrets."""

    schema: Annotated[str, Meta(description="For editors. remit ignores it.")] = msgspec.field(
        name="$schema", default=""
    )
    carry: Annotated[
        tuple[str, ...],
        Meta(description="Untracked paths that a job takes along, once `remit trust` has accepted them."),
    ] = ()
    verify: Annotated[
        tuple[str, ...],
        Meta(
            description="Test commands in place of those that remit finds, and flows to pass, "
            "once `remit trust` accepts them."
        ),
    ] = ()
    setup: Annotated[
        str | tuple[str, ...],
        Meta(description="Commands that install the dependencies, once `remit trust` accepts them."),
    ] = ()
    format: Annotated[
        tuple[str, ...] | None,
        Meta(description="Formatters, which get the changed files, once accepted. An empty list means none."),
    ] = None
    env: Annotated[dict[str, str], Meta(description="Plain variables for every command, once accepted.")] = {}
    stand_ins: Annotated[
        dict[str, str | Template],
        Meta(description="For each absent file, a text or a template to take its place, once accepted."),
    ] = {}
    services: Annotated[
        dict[str, Service], Meta(description="Throw-away servers in each sandbox, once accepted.")
    ] = {}
    exclude: Annotated[
        dict[str, tuple[str, ...]],
        Meta(description="For each provider, or * for all, gitignore patterns of files that it may not see."),
    ] = {}
    budget: Annotated[
        Dollars | None, Meta(description="The most US dollars that a job starts with. The lower budget wins.")
    ] = None
    max_steps: Annotated[
        Positive | None, Meta(description="The most replies from the model. The lower limit wins.")
    ] = None
    privacy: Annotated[Privacy, Meta(description="With local_only, only a local model sees this code.")] = (
        "standard"
    )


# Keys that people try, though they are in neither file.
_NEVER_A_REPOSITORYS = (
    *("provider", "providers", "base_url", "url", "endpoint", "api_key", "key", "keys", "proxy", "notify"),
    *("sandbox", "no_sandbox", "network", "hosts", "trust", "approve"),
)


def load_config(workspace: Path) -> Config:
    """All that it asks for, accepted or not."""
    if not _is_inside(workspace, CONFIG):
        raise RemitError(
            f"{workspace / CONFIG} leads out of the workspace.", "Put a plain file in its place."
        )
    file = JsonFile(workspace / CONFIG)
    misplaced = {*Settings.__struct_fields__, *_NEVER_A_REPOSITORYS} - set(Config.__struct_fields__)
    config = file.read_as(Config, dict.fromkeys(misplaced, "is your own choice: no repository may set it."))
    check_excluded(file, config.exclude)
    carry = tuple(posixpath.normpath(path.strip()) for path in config.carry)
    for index, path in enumerate(carry):
        entries.require_printable(file, ("carry", index), path)
        parts = path.split("/")
        if parts[0] in ("", ".", "..") or ".git" in parts or not _is_inside(workspace, path):
            problem = f"carry names {path!r}, which is no part of the workspace."
            raise file.mistake(("carry", index), problem, "Give a path from its root.")
    return msgspec.structs.replace(
        config,
        carry=carry,
        verify=entries.commands(file, "verify", config.verify),
        setup=entries.commands(file, "setup", config.setup),
        format=config.format and entries.commands(file, "format", config.format),
        env=entries.variables(file, config.env),
        stand_ins=entries.stand_ins(file, config.stand_ins),
        services=entries.services(file, config.services),
    )


def _is_inside(workspace: Path, path: str) -> bool:
    return Path(os.path.realpath(workspace / path)).is_relative_to(workspace)
