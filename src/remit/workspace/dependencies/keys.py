"""What decides the result of an install, and the hosts that it will probably need."""

import os
import platform
import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from remit.ledger.log import digest
from remit.workspace.dependencies.ecosystems import is_named
from remit.workspace.dependencies.recipes import Recipe
from remit.workspace.layouts import Sources
from remit.workspace.repository import Commit

_MAX_HOSTS = 10
# Not every address: a lock file also has home pages and appeals for money.
_SOURCE = re.compile(
    r"""(?:resolved|registry|tarball|remote|\bindex|index-url|find-links|^-[if]|\{ url|^url)"?[\s:=]+"?"""
    r"""(?:sparse\+)?(https?://[^/\s"']+)""",
    re.MULTILINE,
)
_VERSION_FILES = (".pyenv/version", ".tool-versions", ".rbenv/version")


def files_of(recipe: Recipe, base: Commit, manifests: Sequence[str]) -> list[str]:
    patterns = " ".join(each.file_names for each in recipe.ecosystems)
    return sorted(
        {*(path for path in manifests if is_named(path, patterns)), *filter(base.entry, recipe.named_paths)}
    )


def key_of(recipe: Recipe, base: Commit, manifests: Sequence[str], sources: Sources) -> str:
    facts = (
        (recipe.commands, recipe.folder, sources.needs.env, sources.no_sandbox),
        [(path, base.entry(base.followed(path))) for path in files_of(recipe, base, manifests)],
        list(_toolchain(recipe, sources)),
        (platform.system(), platform.machine(), str(base.repository.root)),
    )
    return short_digest(facts)


def short_digest(*facts: object) -> str:
    return digest(ascii(facts).encode())[:32]


def program(name: str, sources: Sources) -> str | None:
    """As a tree without the checkout's dependencies finds it."""
    inside = tuple(f"{each}/" for each in sources.host.checkout_names)
    folders = [each for each in sources.env["PATH"].split(":") if not each.startswith(inside)]
    return shutil.which(name, path=":".join(folders))


def likely_hosts(recipe: Recipe, base: Commit, manifests: Sequence[str]) -> tuple[str, ...]:
    from remit.policy import hosts  # most jobs install nothing

    nearby = [
        path for path in files_of(recipe, base, manifests) if (os.path.dirname(path) or ".") == recipe.folder
    ]
    found = set()
    for url in {
        url
        for path in nearby
        if not path.endswith("package.json")
        for url in _SOURCE.findall(base.read(path))
    }:
        found |= hosts.named_in(("curl", url))
    return tuple(map(str, sorted(found)[:_MAX_HOSTS]))


def _toolchain(recipe: Recipe, sources: Sources) -> Iterator[object]:
    names = [argv[0] for argv in recipe.commands if "/" not in argv[0]]
    for name in (*names, *(name for each in recipe.ecosystems for name in each.toolchain.split())):
        if found := program(name, sources):
            facts = os.stat(found)
            yield os.path.realpath(found), facts.st_size, facts.st_mtime_ns
    # A version manager's shim stays the same whichever version it leads to.
    yield [sources.env.get(name) for name in ("PYENV_VERSION", "RUSTUP_TOOLCHAIN", "JAVA_HOME")]
    for name in _VERSION_FILES:
        with suppress(OSError):
            yield Path(sources.host.home, name).read_bytes()
