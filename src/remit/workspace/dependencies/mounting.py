"""Put finished installs into what a job's trees are made from."""

import copy
import os
from collections.abc import Sequence
from pathlib import Path

from remit.effects import files
from remit.workspace import kinds
from remit.workspace.carry import Carried, Mounted, copy_folder
from remit.workspace.dependencies.cache import Entry
from remit.workspace.dependencies.ecosystems import ECOSYSTEMS, GO, package_variables
from remit.workspace.host import HostView
from remit.workspace.layouts import Sources


def with_entries(sources: Sources, entries: Sequence[Entry], scratch: Path) -> Sources:
    """A later entry's folder takes the place of an earlier one's, and of the checkout's."""
    if not entries:
        return sources
    folders = {path: entry.installed / path for entry in entries for path in entry.contents.folders}
    host = _host_with(sources.host, folders, str(sources.snapshot.base.repository.root))
    # `gofmt .` would search Go's modules even in `.git`. They are never written, so they can lie outside.
    folders.pop(GO.packages, None)
    carried = copy.copy(sources.carried)
    carried.mounted = [each for each in carried.mounted if each.path not in folders]
    carried.mounted += [Mounted(path, source, []) for path, source in folders.items()]
    carried.paths = {*carried.paths, *folders}
    if with_files := [entry.files for entry in entries if entry.files.exists()]:
        _add_copies(carried, with_files, scratch / os.urandom(4).hex())
    return sources._replace(carried=carried, host=host)


def with_variables(sources: Sources, env: dict[str, str]) -> Sources:
    host = copy.copy(sources.host)
    host.env = env
    return sources._replace(host=host)


def _add_copies(carried: Carried, folders: list[Path], merged: Path) -> None:
    copy_folder(carried.copies, merged, [])
    for folder in folders:
        for path, _ in files.walk(folder, lambda _: True):
            # An entry's link may stand where another has a folder.
            if (place := merged.resolve() / path).parent.resolve() == place.parent:
                files.remove(place)
                files.copy_out(folder, path, place)
                carried.paths.add(path)
    carried.copies = merged


def _host_with(host: HostView, folders: dict[str, Path], root: str) -> HostView:
    host = copy.copy(host)
    host.env = env = dict(host.env)
    environments = [path for path, source in folders.items() if kinds.is_python_environment(source)]
    if environments:
        env["VIRTUAL_ENV"] = (
            f"{root}/{min(environments, key=lambda path: (path.count('/'), path != '.venv'))}"
        )
        env["PATH"] = f"{env['VIRTUAL_ENV']}/bin:{env['PATH']}"
    for ecosystem in ECOSYSTEMS:
        if ecosystem is GO and GO.packages in folders:
            host.caches = [*host.caches, str(folders[GO.packages])]
            env |= package_variables(GO, host.caches[-1], env)
        elif ecosystem.packages in folders:
            env |= package_variables(ecosystem, f"{root}/{ecosystem.packages}", env)
    return host
