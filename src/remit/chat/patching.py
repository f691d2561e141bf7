"""Check a patch against the disk and for secrets, and merge it with what the user did meanwhile."""

import os
import posixpath
import stat
from collections import defaultdict
from collections.abc import Mapping
from functools import cache
from pathlib import Path

from remit.chat import git_places
from remit.chat.merging import Conflict, rebased
from remit.core.errors import RemitError, explain
from remit.core.home import cache_dir, config_dir, state_dir
from remit.core.patch import Content, FileChange, Patch
from remit.core.paths import folded, folders_above
from remit.core.terminal import valid_unicode
from remit.effects.checkout import UserFiles, obstacles
from remit.effects.git import SECRET_PATHSPECS, Git
from remit.policy import patches
from remit.policy.patches import HookChange, in_words, is_link
from remit.secrets.added import new_findings
from remit.secrets.redactor import Redactor
from remit.secrets.scanner import Scanner

__all__ = ["Conflict", "Refused", "prepare"]

_MAX_FINDINGS = 8  # named for one file
_MAX_LINKS = 40  # as Linux has it
_NEVER_GRANTED = stat.S_ISUID | stat.S_ISGID | stat.S_ISVTX | stat.S_IWOTH


class Refused(RemitError):
    def __init__(self, reasons: Mapping[str, str]) -> None:
        super().__init__(f"The patch was refused, and nothing was written. {in_words(reasons)}")
        self.reasons, self.paths = reasons, tuple(reasons)


def prepare(root: Path, changes: Patch, scanner: Scanner) -> Patch:
    """The patch against the files as they are now, without what is done already. It writes nothing."""
    try:
        return _prepare(UserFiles(root.resolve()), changes, scanner)
    except (Refused, Conflict) as error:
        # A file's name can hold a secret, or bytes that are no text.
        error.message = valid_unicode(Redactor(scanner, os.urandom(16)).redact(error.message))
        error.args = (error.message,)
        raise error from None


def _prepare(files: UserFiles, changes: Patch, scanner: Scanner) -> Patch:
    _refuse(patches.refusals(changes))
    try:
        _refuse(obstacles(files, changes))
        _refuse(_off_limits(files, changes) or _collisions(files, changes))
        merged, overlaps = rebased(files, _with_safe_modes(changes))
    except OSError as error:
        raise Refused({str(error.filename): error.strerror or explain(error).message}) from None
    if overlaps:
        raise Conflict(overlaps)
    if not merged:
        return ()
    _refuse(_secrets(files.root, changes, merged, scanner))
    hooks = git_places.hook_paths(files, merged)
    return tuple(
        HookChange(each.path, each.before, each.after) if each.path in hooks else each for each in merged
    )


def _refuse(reasons: Mapping[str, str]) -> None:
    if reasons:
        raise Refused(reasons)


def _with_safe_modes(changes: Patch) -> Patch:
    """A new file follows the user's umask, and a moved one keeps its permissions."""
    os.umask(umask := os.umask(0o077))
    moved = {change.before for change in changes if not change.after}

    def safe(change: FileChange) -> FileChange:
        before, after = change.before, change.after
        if not after or is_link(after) or (not before and after in moved):
            return change
        barred = _NEVER_GRANTED & ~before.mode if before and not is_link(before) else _NEVER_GRANTED | umask
        return FileChange(change.path, before, Content(after.data, after.mode & ~barred))

    return tuple(map(safe, changes))


def _off_limits(files: UserFiles, changes: Patch) -> dict[str, str]:
    barred = {folded(folder): patches.IN_GIT for folder in git_places.git_folders(files, changes)}
    for own in map(Path.resolve, (state_dir(), config_dir(), cache_dir())):
        if own.is_relative_to(files.root):
            barred[folded("/".join(own.relative_to(files.root).parts))] = patches.REMITS_OWN

    def why_barred(path: str) -> str:
        path = folded(path)
        return next((barred[each] for each in (path, *folders_above(path), "") if each in barred), "")

    after, found = {change.path: change.after for change in changes}, {}
    for path, content in after.items():
        why = why_barred(path)
        if not why and is_link(content):
            target = _destination(files, after, path)
            why = "is a link in a loop" if target is None else patches.why_no_target(target)
        if why:
            found[path] = why
    return found


def _destination(files: UserFiles, after: Mapping[str, Content | None], path: str) -> str | None:
    """Where a path leads once the patch is applied, through every link on the way."""
    reached: list[str] = []
    ahead, links = path.split("/")[::-1], 0
    while ahead:
        if (name := ahead.pop()) == "..":
            if not reached:
                return ".."
            reached.pop()
        elif name not in ("", "."):
            here = "/".join([*reached, name])
            content = after[here] if here in after else stat.S_ISLNK(files.mode(here)) and files.read(here)
            if not (content and is_link(content)):
                reached.append(name)
            elif (links := links + 1) > _MAX_LINKS:
                return None
            elif content.data.startswith(b"/"):
                return "/"
            else:
                ahead += os.fsdecode(content.data).split("/")[::-1]
    return "/".join(reached) or "."


def _collisions(files: UserFiles, changes: Patch) -> dict[str, str]:
    """New names that macOS or Windows would take for another's. A repository travels, so on any system."""
    deleted = {change.path for change in changes if not change.after}

    @cache
    def spellings(folder: str) -> dict[str, set[str]]:
        found = defaultdict(set)
        for name in files.names(folder):
            found[folded(name)].add(name)
        return found

    emptied = {folder for path in deleted for folder in folders_above(path)}

    def goes(path: str) -> bool:
        return path in deleted or (
            path in emptied and all(goes(f"{path}/{each}") for each in files.names(path))
        )

    found = {}
    for change in (change for change in changes if change.after and not change.before):
        for path in (change.path, *folders_above(change.path)):
            folder, name = posixpath.split(path)
            if name not in (taken := spellings(folder)[folded(name)]):
                if others := [each for each in taken if not goes(posixpath.join(folder, each))]:
                    found[change.path] = f"{name} and {min(others)} are one name on macOS"
                taken.add(name)
    return found


def _secrets(root: Path, asked: Patch, merged: Patch, scanner: Scanner) -> dict[str, str]:
    """As in a handoff, a value is no finding if the user's ordinary files held it already."""
    held = {
        part
        for each in (*asked, *merged)
        if each.before
        for part in (each.before.data, os.fsencode(each.path))
    }

    @cache
    def is_tracked(value: bytes) -> bool:
        search = ("grep", "-l", "--text", "--no-textconv", "-F", "-f", "-", "--", *SECRET_PATHSPECS)
        return bool(Git.of_user(root).run(*search, feed=value, ok=(0, 1, 128)))

    def is_old(value: bytes) -> bool:
        return any(value in each for each in held) or is_tracked(value)

    found = {}
    for change in merged:
        if change.after and (findings := new_findings(scanner, change.path, change.after.data, is_old)):
            places = [
                f"{each.kind} {f'at line {each.line}' if each.line else 'in its name'}" for each in findings
            ]
            found[change.path] = f"would hold a secret ({', '.join(places[:_MAX_FINDINGS])})"
    return found
