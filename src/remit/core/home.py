"""Where remit keeps its own files. Every folder is for its owner only."""

import os
from pathlib import Path

DATABASE_VARIABLE, TEMPORAL_VARIABLE = "REMIT_DATABASE_URL", "REMIT_TEMPORAL_ADDRESS"


def has_fleet() -> bool:
    """Also with only one of its variables, so that the other is asked for."""
    return any(os.environ.get(name, "").strip() for name in (DATABASE_VARIABLE, TEMPORAL_VARIABLE))


def checkout_of(workspace: str) -> str:
    """A fleet's ledger has MACHINE:PATH. Another machine's stays so, and names no folder here."""
    if workspace.startswith("/"):
        return workspace
    from remit.core.fleet import machine_name

    return workspace.removeprefix(f"{machine_name()}:")


def repository_around(folder: Path) -> Path | None:
    """The top of its work tree. Git is not asked, which would take as long as a quick command does."""
    return next((each for each in (folder, *folder.parents) if os.path.lexists(each / ".git")), None)


def state_dir() -> Path:
    return _folder("user_state_dir", "")


def config_dir() -> Path:
    return _folder("user_config_dir", "")


def cache_dir() -> Path:
    return _folder("user_cache_dir", "cache")


def _folder(platform_kind: str, under_home: str) -> Path:
    if home := os.environ.get("REMIT_HOME"):
        root = Path(home).expanduser().absolute()
    else:
        import platformdirs

        root, under_home = Path(getattr(platformdirs, platform_kind)("remit")), ""
    for folder in (root, root / under_home):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if folder.stat().st_mode & 0o077:
            folder.chmod(0o700)
    return root / under_home
