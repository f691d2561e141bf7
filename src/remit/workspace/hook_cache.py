"""pre-commit's cache. Beside the hooks it holds every unstaged change that it put aside, in any project."""

import re
import sqlite3
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path

DATABASE = "db.db"
_REPOSITORY = re.compile(r"""\brepo["']?:\s++["']?([^"',}#\n]+)""")
_HAS_LOGIN = re.compile(r"https?://[^/]*@|://[^/]*:[^/]*@")


def folder(env: Mapping[str, str]) -> Path:
    return Path(env["HOME"], env.get("PRE_COMMIT_HOME", ".cache/pre-commit"))


def clones(env: Mapping[str, str], checkout: Path) -> dict[tuple[str, str], Path]:
    """Those that the checkout's configuration names, by name and revision."""
    config, cache = checkout / ".pre-commit-config.yaml", folder(env)
    if not config.is_file():
        return {}
    try:
        text = config.read_text(errors="replace")
        with closing(sqlite3.connect(f"{(cache / DATABASE).as_uri()}?immutable=1", uri=True)) as database:
            rows = database.execute("SELECT repo, ref, path FROM repos").fetchall()
    except (OSError, sqlite3.Error):
        return {}
    # The sandbox would see the database, with every address in it.
    if any(_HAS_LOGIN.search(name) for name, _, _ in rows):
        return {}
    # A clone with dependencies of its own has them after its name.
    named = tuple(f"{each.strip()}:" for each in _REPOSITORY.findall(text))
    return {
        (name, revision): clone
        for name, revision, path in rows
        if f"{name}:".startswith(named) and (clone := Path(path)).parent == cache and clone.is_dir()
    }
