"""Point dependencies at a copy of the tree, so that they load the job's code."""

import os
import re
import shlex
import stat
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from remit.effects import files
from remit.workspace import kinds

# Where Python environments spell out absolute paths: scripts, and what editable installs leave.
_EDITABLE_FILES = ("*.pth", "*.egg-link", "_*editable*.py")
_PYTHON_FILES = ("bin/*", *(f"lib/*/site-packages/{name}" for name in _EDITABLE_FILES))
_NODE_FILES = (".bin/*", ".modules.yaml", ".pnpm-workspace-state*.json")
_MAX_SCRIPT_BYTES = 1 << 20


class Move:
    """From the checkout, under any of its names, to the tree."""

    def __init__(self, checkout_names: Sequence[str], tree: Path) -> None:
        self._tree = str(tree)
        names = "|".join(map(re.escape, checkout_names))
        self._checkout = re.compile(rf"(?<![\w.-])(?:{names})(?=[/:'\"\r\n]|$)")

    def text(self, text: str) -> str:
        return self._checkout.sub(lambda _: self._tree, text)

    def dependencies(self, folder: Path) -> None:
        """Rewrite a copied folder in place."""
        for path, facts in files.walk(folder, lambda _: True):
            if stat.S_ISLNK(facts.st_mode):
                target = os.readlink(link := folder / path)
                if (moved := self.text(target)) != target:
                    link.unlink()
                    link.symlink_to(moved)
        patterns = _PYTHON_FILES if kinds.is_python_environment(folder) else _NODE_FILES
        for file, moved in self._moved_files(folder, patterns):
            if file.resolve() == file:  # a link may lead back to the user's own file
                mode = file.stat().st_mode
                file.unlink()
                file.write_bytes(os.fsencode(self._runnable(moved)))
                file.chmod(mode)

    def import_path(self, site_folders: Iterable[Path], finders: Path) -> list[str]:
        """What PYTHONPATH needs for editable installs in environments that are not copied."""
        found = []
        for site in site_folders:
            for file, moved in self._moved_files(site, _EDITABLE_FILES):
                if file.suffix == ".py":  # its .pth imports it by name, and finds this one first
                    finders.mkdir(exist_ok=True)
                    (finders / file.name).write_bytes(os.fsencode(moved))
                    found.append(str(finders))
                else:
                    found += [line for line in moved.splitlines() if line.startswith(self._tree)]
        return list(dict.fromkeys(found))

    def _moved_files(self, folder: Path, patterns: Sequence[str]) -> Iterator[tuple[Path, str]]:
        for file in [file for pattern in patterns for file in folder.glob(pattern)]:
            if file.is_file() and file.stat().st_size <= _MAX_SCRIPT_BYTES and os.access(file, os.R_OK):
                text = os.fsdecode(file.read_bytes())
                if "\0" not in text and (moved := self.text(text)) != text:
                    yield file, moved

    def _runnable(self, script: str) -> str:
        """The kernel ends an interpreter's path at the first space. This header is valid sh and Python."""
        first, _, rest = script.partition("\n")
        if " " in self._tree and rest.startswith(bare := f"'''exec' {self._tree}"):
            # pip's header for a long path, which it quotes only if it has a space.
            return f"{first}\n'''exec' {shlex.quote(self._tree)}{rest.removeprefix(bare)}"
        if " " not in self._tree or not first.startswith("#!" + self._tree):
            return script
        command = shlex.quote(self._tree) + first.removeprefix("#!" + self._tree)
        return f"#!/bin/sh\n'''exec' {command} \"$0\" \"$@\"\n' '''\n{rest}"
