"""Which of a merge's files a commit would run, or take its orders from, outside any sandbox."""

import json
import os
import posixpath
import re
from collections import defaultdict
from pathlib import Path

from remit.core.paths import folders_above
from remit.effects.git_config import configured
from remit.jobs.review.user_checkout import Checkout
from remit.policy.sensitive_files import COMMIT_SCRIPTS, HOOK_FILE, WORD, hook_part
from remit.workspace.repository import LINK, Commit

_RUNNERS_FILES = {
    "make": ("makefile", "gnumakefile"),
    "just": ("justfile", ".justfile"),
    "task": ("taskfile.yml", "taskfile.yaml"),
    "rake": ("rakefile",),
    "nox": ("noxfile.py",),
    "tox": ("tox.ini",),
    "pytest": ("conftest.py",),
    "gradlew": ("build.gradle", "build.gradle.kts"),
}
_MODULE = re.compile(r"(?:-m|\bimport|\bfrom) +([\w.]+)")
_RELATIVE = re.compile(r"\./(?:[\w.-]+/)*([\w-]+)")  # Node adds the suffix
_COMMENT = re.compile(r"(?m)^\s*#.*")
_TOOLS_CONFIG = re.compile(r"\.(\w+)rc(?:\.\w+)?|([\w-]+)\.config\.\w+")
_MAX_READ = 300  # files; with more, every changed file counts


def changed_hooks(checkout: Checkout, head: Commit, tree: str, paths: list[str]) -> list[str]:
    """Files are matched by name alone, which errs on the side of asking."""
    if not paths:
        return []
    merged, changed = Commit(head.repository, tree), set(paths)
    folder, config = checkout.user.path("hooks"), configured(checkout.git, checkout.root)
    installed = [each for each in folder.glob("*") if each.is_file() and each.suffix != ".sample"]
    places = in_tree(checkout.root, [folder, *installed, *config.files])
    found = {
        path
        for path in {*merged.files, *paths}
        if HOOK_FILE.search(path) or not places.isdisjoint((path.casefold(), *folders_above(path.casefold())))
    }
    on_the_way = {folder for place in places for folder in folders_above(place)}  # each may be a link
    found |= {path for path in paths if path.casefold() in on_the_way}
    if "." in places:  # the hooks lie in the root
        found |= {path for path in paths if "/" not in path}
    packages = [path for path in {*merged.files, *paths} if posixpath.basename(path) == "package.json"]
    packages = [path for path in packages if path in changed or path == "package.json"]

    by_name, words = paths_by_name([*merged.files, *paths]), set(COMMIT_SCRIPTS)
    texts = [each.read_text(errors="replace") for each in installed] + config.commands
    unread, read = set(found), 0
    new_packages = {path: _package(merged, path) for path in packages}
    while True:
        if (read := read + len(unread)) > _MAX_READ:
            return sorted(paths)
        texts += [_text(merged, path) for path in unread]
        texts += [hook_part(package, words) for package in new_packages.values()]
        fresh = {name for text in texts for name in names_in(text)} - words
        if not fresh:
            break
        words |= fresh
        unread, texts = {path for name in fresh for path in by_name[name]} - found - set(packages), []
        found |= unread
    found |= {
        path
        for path in packages
        if hook_part(_package(head, path), words) != hook_part(new_packages[path], words)
    }
    return sorted(found & changed)


def names_in(text: str) -> set[str]:
    text = _COMMENT.sub("", text).casefold()
    words = set(WORD.findall(text))
    modules = {f"{module.rpartition('.')[2]}.py" for module in _MODULE.findall(text)}
    scripts = {name + suffix for name in _RELATIVE.findall(text) for suffix in (".js", ".cjs", ".ts")}
    return words | modules | scripts | {name for word in words for name in _RUNNERS_FILES.get(word, ())}


def paths_by_name(paths: list[str]) -> dict[str, set[str]]:
    """A tool's configuration, which is often a program, also goes by the tool's name."""
    found: dict[str, set[str]] = defaultdict(set)
    for path in paths:
        name = posixpath.basename(path).casefold()
        found[name.rpartition(" ")[2]].add(path)
        if tool := _TOOLS_CONFIG.fullmatch(name):
            found[tool[1] or tool[2]].add(path)
        folder = posixpath.basename(posixpath.dirname(path)).casefold()
        # A hook may run all that such a folder holds. React's hooks are not meant.
        if (folder.endswith(".d") or "hook" in folder) and posixpath.splitext(name)[1] in ("", ".sh"):
            found[folder].add(path)
    return found


def _text(commit: Commit, path: str) -> str:
    entry = commit.entry(path)
    if entry and entry.mode == LINK:
        return commit.repository.git.line("cat-file", "blob", entry.oid)
    return commit.read(path)


def in_tree(root: Path, places: list[Path]) -> set[str]:
    both = [Path(form(place)) for place in places for form in (os.path.abspath, os.path.realpath)]
    return {str(each.relative_to(root)).casefold() for each in both if each.is_relative_to(root)}


def _package(commit: Commit, path: str) -> dict[str, object]:
    try:
        package = json.loads(commit.read(path))
    except (ValueError, RecursionError):
        return {}
    return package if isinstance(package, dict) else {}
