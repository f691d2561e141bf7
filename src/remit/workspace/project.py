"""What detection may ask about a project. Answering runs nothing."""

import glob
import io
import os
import re
import shutil
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from remit.core import saved
from remit.core.effects import Place, ReadFile
from remit.core.errors import ToolError
from remit.workspace import hook_cache
from remit.workspace.repository import LINK, SUBMODULE, Commit

_SITES = ("lib/python3*/site-packages", "lib/python3*/dist-packages", "local/lib/python3*/dist-packages")
_PYTHON_MANIFEST = re.compile(r"(?:^|/)(?:pyproject\.toml|setup\.(?:py|cfg)|Pipfile|.*requirements.*\.txt)$")
_PACKAGE_OF = {"tsc": "typescript", "biome": "@biomejs/biome", "tsgo": "@typescript/native-preview"}


class ProjectFiles:
    def __init__(self, base: Commit, env: dict[str, str], has_setup: bool = False) -> None:
        """With a `setup` command, what the project depends on counts as installed."""
        self._base, self._env, self._has_setup = base, env, has_setup
        self._texts: dict[str, str] = {}
        self._programs: dict[str, bool] = {}

    @property
    def files(self) -> Sequence[str]:
        return self._base.files

    def read(self, path: str) -> str:
        if path not in self._texts:
            self._texts[path] = self._base.read(path)
        return self._texts[path]

    def prefetch(self, paths: Iterable[str]) -> None:
        """One git process reads them all."""
        oids = {
            path: entry.oid
            for path in paths
            if path not in self._texts and path not in self._base.unseen
            if (entry := self._base.entry(path)) and entry.mode not in (LINK, SUBMODULE)
        }
        if not oids:
            return
        feed = "".join(f"{oid}\n" for oid in oids.values()).encode()
        blobs = io.BytesIO(self._base.repository.git.run("cat-file", "--batch", feed=feed))
        for path in oids:
            if (size := blobs.readline().split()[-1]).isdigit():
                self._texts[path] = saved.loose_text(blobs.read(int(size) + 1)[:-1])

    def has_program(self, name: str) -> bool:
        if name not in self._programs:
            self._programs[name] = "/" not in name and bool(shutil.which(name, path=self._env["PATH"]))
        return self._programs[name]

    def has_module(self, name: str) -> bool:
        if any((site / name).is_dir() or (site / f"{name}.py").exists() for site in self._sites):
            return True
        required = rf"""(?:["']|^[ \t]*){re.escape(name)}(?:["'\[]|\s*(?:[<>=~;]|$))"""
        return self._has_setup and bool(re.search(required, self._python_manifests, re.M))

    def has_installed(self, path: str) -> bool:
        if path.startswith("~/"):
            return bool(glob.glob(path[2:], root_dir=self._env["HOME"]))
        if os.path.exists(self._base.repository.root / path):
            return True
        folder, is_program, program = path.partition("node_modules/.bin/")
        package = _PACKAGE_OF.get(program, program)
        return self._has_setup and bool(is_program) and f'"{package}":' in self.read(f"{folder}package.json")

    def hook_cache(self, repositories: Iterable[tuple[str, str]]) -> str:
        clones = hook_cache.clones(self._env, self._base.repository.root)
        wanted = set(repositories)
        for name, revision in wanted:
            if not (clone := clones.get((name, revision))):
                return ""
            # Hooks with dependencies of their own are installed in another clone.
            is_only_read = any(other.startswith(f"{name}:") for other, _ in wanted)
            if not is_only_read and _needs_environment(clone) and not any(clone.glob("*/.install_state_v*")):
                return ""
        return str(hook_cache.folder(self._env))

    @cached_property
    def _python_manifests(self) -> str:
        paths = list(filter(_PYTHON_MANIFEST.search, self.files))
        self.prefetch(paths)
        return "\n".join(map(self.read, paths))

    @cached_property
    def _sites(self) -> list[Path]:
        python = shutil.which("python", path=self._env["PATH"]) or shutil.which(
            "python3", path=self._env["PATH"]
        )
        if not python:
            return []
        prefix = Path(python).parent.parent
        prefixes = [prefix]
        if Path(python).parent.name == "shims":
            prefixes = [prefix / "versions" / version for version in self._pyenv_versions(prefix)]
        if not (prefix / "pyvenv.cfg").exists():
            prefixes.append(Path(self._env["HOME"], ".local"))
        return [site for each in prefixes for pattern in _SITES for site in each.glob(pattern)]

    def _pyenv_versions(self, root: Path) -> list[str]:
        chosen = self._env.get("PYENV_VERSION", "").replace(":", " ") or self._base.read(".python-version")
        if not chosen and (root / "version").is_file():
            chosen = (root / "version").read_text()
        installed = os.listdir(root / "versions") if (root / "versions").is_dir() else []
        return [
            name
            for name in installed
            if any(f"{name}.".startswith(f"{each}.") for each in chosen.split()[:1])
        ]


class TreeFiles(ProjectFiles):
    """The project as a running tree has it, with what is not committed."""

    def __init__(
        self, base: Commit, env: dict[str, str], tree: Place, listing: Sequence[str], has_setup: bool = False
    ) -> None:
        super().__init__(base, env, has_setup)
        self._tree, self._listing = tree, listing

    @property
    def files(self) -> Sequence[str]:
        return self._listing

    def read(self, path: str) -> str:
        self.prefetch([path])
        return self._texts[path]

    def prefetch(self, paths: Iterable[str]) -> None:
        for path in set(paths) - self._texts.keys():
            self._texts[path] = ""
            with suppress(ToolError):
                self._texts[path] = saved.loose_text(self._tree.perform(ReadFile(path)).data)


def _needs_environment(clone: Path) -> bool:
    manifest = clone / ".pre-commit-hooks.yaml"
    text = manifest.read_text(errors="replace") if manifest.is_file() else "language: python"
    return bool(re.search(r"language: *(?! |[\"']?(?:system|script|unsupported|pygrep|fail))", text))
