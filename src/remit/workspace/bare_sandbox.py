"""A sandbox with no tree, for a program of the user's own. Whatever it writes is thrown away."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from remit.core import home
from remit.core.errors import RemitError
from remit.effects import files
from remit.effects.git import Git
from remit.effects.sandbox import tiers
from remit.effects.sandbox.client import Sandbox
from remit.effects.sandbox.plan import Limits, Overlay, Plan, Tier
from remit.workspace import kinds
from remit.workspace.carry import secret_files
from remit.workspace.host import HostView, allowed_environment
from remit.workspace.layouts import with_own_home

_LIMITS = Limits(processes=1024, memory_bytes=4 << 30, output_bytes=64 << 20)
_NEVER_SHOWN = (".git", ".remit")


def open_bare(
    folder: Path, shown: Sequence[Path], named: Sequence[Path], environ: Mapping[str, str]
) -> Sandbox:
    """It works in `folder`, and can read the toolchains and `shown`, less their secret files.

    What git ignores there is left out too, but for code and for what the user has `named`.
    """
    host = HostView(allowed_environment(environ), folder, folder, ())
    own = [each.resolve() for each in (home.state_dir(), home.config_dir(), home.cache_dir())]
    for place in sorted(shown):
        if any(map(place.is_relative_to, own)):
            raise RemitError(f"{place} is remit's own, which no sandbox gets.")
        if not any(map(place.is_relative_to, host.readable)):
            host.readable.append(str(place))
            host.hidden += [str(each) for each in (*own, *_holes(place, named)) if each.is_relative_to(place)]
    return tiers.in_best(lambda tier: Sandbox(_plan(folder, host, tier)), folder)


def _holes(place: Path, named: Sequence[Path]) -> list[Path]:
    if not place.is_dir():
        return []
    names = (*_NEVER_SHOWN, *secret_files(place, keep_certificates=True), *_private(place, named))
    holes = {each for name in names if (each := place / name).exists() and not each.is_symlink()}
    return sorted(each for each in holes if holes.isdisjoint(each.parents))


def _private(place: Path, named: Sequence[Path]) -> list[str]:
    """Such as a database or a local config, in a project that was not named itself."""
    named = [each.resolve() for each in named]
    if place in named or not home.repository_around(place) or kinds.is_python_environment(place):
        return []
    options = ("-z", "--others", "--ignored", "--directory", "--exclude-standard")
    listed = Git.of_user(place).fields("ls-files", *options)
    return [
        name
        for name in listed
        if not _is_needed(place / name)
        and not any(each.is_relative_to(place / name) for each in named)
        # git also lists a folder that only holds ignored things, and then those.
        and not (name.endswith("/") and any(each.startswith(name) and each != name for each in listed))
    ]


def _is_needed(path: Path) -> bool:
    if not path.is_dir():
        return kinds.is_code(path.name)
    is_installed = path.suffix == ".egg-info" or kinds.is_python_environment(path)
    return is_installed or path.name in kinds.BULKY_FOLDERS


def _plan(folder: Path, host: HostView, tier: Tier) -> Plan:
    files.remove(folder)
    root, scratch, lower, upper, work = places = [
        folder / name for name in ("files", "scratch", "lower", "upper", "work")
    ]
    for place in places:
        place.mkdir(parents=True)
    overlay = Overlay(target=str(root), lower=[str(lower)], upper=str(upper), work=str(work))
    plan = Plan(
        tier=tier,
        root=str(root),
        copy="" if tier == "namespaces" else str(root),
        scratch=str(scratch),
        env=host.env,
        readable=host.readable,
        links=host.links,
        hidden=host.hidden,
        overlays=[overlay] if tier == "namespaces" else [],
        limits=_LIMITS,
        temp_shortcut="",
        ports=[],
        reserved_port=0,
    )
    return plan if tier in ("namespaces", "bubblewrap") else with_own_home(plan, host, scratch)
