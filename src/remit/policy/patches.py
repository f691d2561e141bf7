"""The verdict on a patch to the user's files, from the patch alone."""

import os
import posixpath
import re
import stat
from collections import Counter, defaultdict
from collections.abc import Mapping

from remit.core import text_files
from remit.core.patch import Content, FileChange, Patch
from remit.core.paths import folded, folders_above, named
from remit.core.verdict import Category, Decision, Verdict
from remit.policy import sensitive_files
from remit.secrets.files import is_secret_path

IN_GIT = "lies in git's own folder"
REMITS_OWN = "is one of remit's own files"
# Windows drops dots and spaces at a name's end and a stream after a colon, and splits at a backslash.
_DROPPED = re.compile(r":[^/]*|(?<![. ])[. ]++(?=[/:]|$)")
_GIT = re.compile(r"(^|/)(\.git|git~\d)(/|$)")
_REMITS = re.compile(r"(^|/)(\.remit|remit~\d)(?!/config\.json$|/flows/)(/|$)")


class HookChange(FileChange, frozen=True):
    """A change to a file that git runs or obeys in this checkout, though its name doesn't tell."""


def verdict(changes: Patch) -> Verdict:
    if refused := refusals(changes):
        return Verdict(Category.FILE_WRITE, Decision.DENY, in_words(refused))
    if found := concerns(changes):
        return Verdict(Category.DESTRUCTIVE, Decision.ASK, in_words(found))
    if len(changes) > 1:
        return Verdict(Category.FILE_WRITE, Decision.ASK, f"It changes {len(changes)} files.")
    return Verdict(Category.FILE_WRITE, Decision.ALLOW)


def concerns(changes: Patch) -> dict[str, str]:
    """The paths that always ask, each with why."""
    found = {}
    for change in changes:
        old, new = (each.data if each else None for each in (change.before, change.after))
        reasons = [] if change.after else ["deletes a file"]
        if change.before and change.after and is_link(change.after) and not is_link(change.before):
            reasons.append("replaces a file with a link")
        reasons += sensitive_files.reasons(_plain(change.path), old, new)
        if isinstance(change, HookChange):
            reasons.append(sensitive_files.RUNS_BY_ITSELF)
        if reasons:
            found[change.path] = ", ".join(dict.fromkeys(reasons))
    return found


def refusals(changes: Patch) -> dict[str, str]:
    """The paths that no answer lets through, each with why."""
    counts = Counter(change.path for change in changes)
    folders = {folder for change in changes if change.after for folder in folders_above(change.path)}
    moved = {change.before.data for change in changes if change.before and not change.after}
    found = {}
    for change in changes:
        path, after = change.path, change.after
        why = why_off_limits(path)
        if not why and (counts[path] > 1 or (after and path in folders)):
            why = "stands twice in the patch"
        if not why and after:
            is_users_own = after.data in moved or bool(change.before and change.before.data == after.data)
            why = _why_not_content(path, after, is_users_own)
        if why:
            found[path] = why
    return found


def why_off_limits(path: str) -> str:
    parts = path.split("/")
    if path.startswith("/"):
        return "is an absolute path"
    if ".." in parts:
        return "has `..` in its path"
    if "" in parts or "." in parts or "\0" in path:
        return "is not a plain path"
    plain = _plain(path)
    if _GIT.search(plain) or _GIT.search(_plain(path.replace("\\", "/"))):
        return IN_GIT
    if is_secret_path(path) or is_secret_path(plain):
        return "is a secret file"
    return REMITS_OWN if _REMITS.search(plain) else ""


def why_no_target(target: str) -> str:
    """`target` is where a link leads, from the root and in normal form."""
    if target.split("/")[0] in ("", ".."):
        return "is a link that leads out of the workspace"
    why = "" if target == "." else why_off_limits(target)
    return why and f"is a link to something that {why}"


def in_words(reasons: Mapping[str, str]) -> str:
    groups = defaultdict(list)
    for path, why in reasons.items():
        groups[why].append(path)
    return " ".join(f"{named(paths)}: {why}." for why, paths in groups.items())


def is_link(content: Content | None) -> bool:
    return content is not None and stat.S_ISLNK(content.mode)


def _why_not_content(path: str, after: Content, is_users_own: bool) -> str:
    if is_link(after):
        if not after.data or b"\0" in after.data:
            return "is a link to nothing"
        target = posixpath.join(posixpath.dirname(path), os.fsdecode(after.data))
        return why_no_target(posixpath.normpath(target))
    if not stat.S_ISREG(after.mode):
        return "is neither a file nor a link"
    return "" if is_users_own or text_files.decode(after.data) else "has binary content"


def _plain(path: str) -> str:
    return _DROPPED.sub("", folded(path))
