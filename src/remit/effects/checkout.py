"""Read and replace the user's files, without following a link."""

import errno
import os
import posixpath
import stat
import sys
import unicodedata
from collections.abc import Collection, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

from remit.core.patch import Content, FileChange, Patch
from remit.core.paths import folders_above
from remit.effects.files import MAX_FILE_BYTES

LINK_MODE = stat.S_IFLNK | 0o777
_STAGING_THREADS = 16
_FOLDER = os.O_RDONLY | os.O_DIRECTORY
_ABSENT = (errno.ENOENT, errno.ENOTDIR, errno.ELOOP)  # the last two: a file or a link stands above it


class Changed(Exception):
    """A file is not as the patch expects."""

    def __init__(self, path: str) -> None:
        self.path = path


class UserFiles:
    """Paths are from the root. What lies behind a link counts as absent."""

    def __init__(self, root: Path) -> None:
        self.root = root

    def mode(self, path: str) -> int:
        """0 if nothing is there."""
        with _unless_absent(), self.parent(path) as (folder, name):
            return os.lstat(name, dir_fd=folder).st_mode
        return 0

    def names(self, folder: str) -> list[str]:
        with _unless_absent(), self.folder(folder) as fd:
            return os.listdir(fd)
        return []

    def read(self, path: str) -> Content | None:
        """None unless it is a file or a link."""
        with _unless_absent(), self.parent(path) as (folder, name):
            facts = os.lstat(name, dir_fd=folder)
            if _is_spelled_otherwise(folder, name, facts):
                return None
            if stat.S_ISLNK(facts.st_mode):
                return Content(os.fsencode(os.readlink(name, dir_fd=folder)), LINK_MODE)
            if stat.S_ISREG(facts.st_mode):
                if facts.st_size > MAX_FILE_BYTES:
                    raise OSError(errno.EFBIG, f"A file is over {MAX_FILE_BYTES >> 20} MB")
                with open(os.open(name, os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder), "rb") as file:
                    return Content(file.read(), facts.st_mode)
        return None

    def folders_of(self, changes: Patch) -> dict[str, int]:
        """The permissions of each folder that exists above the changed files."""
        above = {folder for change in changes for folder in folders_above(change.path)}
        return {path: stat.S_IMODE(mode) for path in above if stat.S_ISDIR(mode := self.mode(path))}

    @contextmanager
    def folder(self, path: str) -> Iterator[int]:
        fd = os.open(self.root, _FOLDER)
        try:
            for name in path.split("/") if path else ():
                if name == "..":
                    raise PermissionError(errno.EACCES, "A path leaves the workspace")
                fd, parent = os.open(name, _FOLDER | os.O_NOFOLLOW, dir_fd=fd), fd
                os.close(parent)
            yield fd
        finally:
            os.close(fd)

    @contextmanager
    def parent(self, path: str) -> Iterator[tuple[int, str]]:
        """An error names the whole path."""
        folder, name = posixpath.split(path)
        try:
            with self.folder(folder) as fd:
                yield fd, name
        except OSError as error:
            error.filename = path
            raise


class Replacement:
    """The steps of one patch. Each can be cut off at any point, and the disk shows how far it got.

    `stage` does all that needs room: it puts a draft of each new content, and a spare of each old one,
    near its file. After that, going either way takes only renames and new folders.
    """

    def __init__(self, files: UserFiles, changes: Patch, folders: Mapping[str, int], token: str) -> None:
        """`folders` are those that existed before. `token` makes the names of the drafts unique."""
        self._files, self._folders = files, folders
        self._paths = {change.path for change in changes}
        self.changes = _deletions_first(changes)
        self._stems = {
            change.path: posixpath.join(self._lasting_folder(change.path), f".remit-{token}-{number}")
            for number, change in enumerate(changes)
        }

    def stage(self) -> None:
        # Side by side, since the file system then serves many an fsync with one write of its journal.
        with ThreadPoolExecutor(_STAGING_THREADS) as pool:
            list((pool.map if len(self.changes) > _STAGING_THREADS else map)(self._stage, self.changes))
        self.sync()

    def swap(self, change: FileChange, folder_modes: Mapping[str, int]) -> None:
        """Raises Changed if the user got there first."""
        if change.after:
            self._make_room(change.path, folder_modes)
        self._require(change.path, change.before)
        if change.after:
            self._rename(self._draft(change), change.path)
        else:
            self._unlink(self._spare(change))  # rename does nothing if both are names of one file
            self._rename(change.path, self._spare(change))
        # A write between the look and the rename went to the old file, which the spare still names.
        if change.before and self._files.read(self._spare(change)) not in (change.before, None):
            raise Changed(change.path)

    def is_swapped(self, change: FileChange) -> bool:
        """For a patch that was staged whole."""
        if change.after:
            return (
                not self._files.mode(self._draft(change)) and self._files.read(change.path) != change.before
            )
        return self._files.read(change.path) is None

    def old_content(self, change: FileChange) -> Content | None:
        """With whatever was written to the old file at the last moment."""
        return change.before and (self._files.read(self._spare(change)) or change.before)

    def settle(self, changes: Patch) -> None:
        """Bring files to any content after a cut. Going back to what a spare holds needs no room."""
        for change in _deletions_first(changes):
            if not change.after:
                self._require(change.path, change.before)
                self._unlink(change.path)
                continue
            if self._files.read(source := self._spare(change)) != change.after:
                self._unlink(source := self._merged(change))
                self._make_room(source, self._folders)
                self._write(source, change.after, like=change.path)
            self._make_room(change.path, self._folders)
            self._require(change.path, change.before)
            self._rename(source, change.path)
            self._unlink(self._draft(change))

    def sync(self) -> None:
        for folder in {"", *(each for path in self._paths for each in folders_above(path))}:
            with _unless_absent(), self._files.folder(folder) as fd:
                os.fsync(fd)

    def tidy(self, keep: Collection[str]) -> None:
        """Remove drafts and spares, and the folders left empty apart from those to keep."""
        for change in self.changes:
            for path in (self._draft(change), self._spare(change), self._merged(change)):
                self._unlink(path)
        above = {folder for path in self._paths for folder in folders_above(path)}
        for folder in sorted(above.difference(keep), reverse=True):
            with suppress(OSError), self._files.parent(folder) as (parent, name):
                # The user's shell is there too.
                if not os.path.samestat(os.lstat(name, dir_fd=parent), os.stat(".")):
                    os.rmdir(name, dir_fd=parent)

    def _stage(self, change: FileChange) -> None:
        try:
            if change.after:
                self._write(self._draft(change), change.after, like=change.path)
            if change.before:
                self._keep_spare(change, change.before)
        except OSError as error:
            error.filename = change.path
            raise

    def _draft(self, change: FileChange) -> str:
        return self._stems[change.path] + ".new"

    def _spare(self, change: FileChange) -> str:
        return self._stems[change.path] + ".old"

    def _merged(self, change: FileChange) -> str:
        return self._stems[change.path] + ".merged"

    def _lasting_folder(self, path: str) -> str:
        """The nearest that exists both before and after."""
        lasting = ""
        for folder in reversed(folders_above(path)):
            if folder not in self._folders or folder in self._paths:
                break
            lasting = folder
        return lasting

    def _require(self, path: str, content: Content | None) -> None:
        if self._files.read(path) != content or (content is None and self._files.mode(path)):
            raise Changed(path)

    def _keep_spare(self, change: FileChange, content: Content) -> None:
        try:
            with self._both(change.path, self._spare(change)) as (source, old, target, new):
                os.link(old, new, src_dir_fd=source, dst_dir_fd=target, follow_symlinks=False)
        except OSError:  # such as on a file system without hard links
            self._write(self._spare(change), content, like=change.path)

    def _write(self, path: str, content: Content, like: str) -> None:
        with self._files.parent(path) as (folder, name):
            if stat.S_ISLNK(content.mode):
                os.symlink(content.data, name, dir_fd=folder)
                return
            with open(
                os.open(name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600, dir_fd=folder), "wb"
            ) as file:
                file.write(content.data)
                file.flush()
                self._copy_owner_and_attributes(like, file.fileno())
                os.fchmod(file.fileno(), stat.S_IMODE(content.mode))
                os.fsync(file.fileno())

    def _copy_owner_and_attributes(self, path: str, target: int) -> None:
        """As far as the user may. Attributes hold access lists and SELinux labels."""
        with suppress(OSError), self._files.parent(path) as (folder, name):
            source = os.open(name, os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder)
            try:
                if stat.S_ISREG((facts := os.fstat(source)).st_mode):
                    for owner in ((-1, facts.st_gid), (facts.st_uid, -1)):
                        with suppress(OSError):
                            os.fchown(target, *owner)
                    if sys.platform == "linux":
                        for attribute in os.listxattr(source):
                            with suppress(OSError):
                                os.setxattr(target, attribute, os.getxattr(source, attribute))
            finally:
                os.close(source)

    def _make_room(self, path: str, folder_modes: Mapping[str, int]) -> None:
        for folder in reversed(folders_above(path)):
            if not (mode := self._files.mode(folder)):
                with self._files.parent(folder) as (parent, name):
                    os.mkdir(name, folder_modes.get(folder, 0o777), dir_fd=parent)
                if folder in folder_modes:
                    with self._files.folder(folder) as fd:
                        os.fchmod(fd, folder_modes[folder])
            elif not stat.S_ISDIR(mode):
                raise Changed(folder)
        if stat.S_ISDIR(self._files.mode(path)):
            self._remove_emptied(path)

    def _remove_emptied(self, folder: str) -> None:
        inside = {
            each for path in self._paths if path.startswith(folder + "/") for each in folders_above(path)
        }
        for each in sorted((each for each in inside if len(each) >= len(folder)), reverse=True):
            with suppress(OSError), self._files.parent(each) as (parent, name):
                os.rmdir(name, dir_fd=parent)

    def _rename(self, path: str, destination: str) -> None:
        with self._both(path, destination) as (source, old, target, new):
            os.rename(old, new, src_dir_fd=source, dst_dir_fd=target)

    def _unlink(self, path: str) -> None:
        with _unless_absent(), self._files.parent(path) as (folder, name):
            os.unlink(name, dir_fd=folder)

    @contextmanager
    def _both(self, first: str, second: str) -> Iterator[tuple[int, str, int, str]]:
        with self._files.parent(first) as one, self._files.parent(second) as other:
            yield *one, *other


def obstacles(files: UserFiles, changes: Patch, done: Patch = ()) -> dict[str, str]:
    """The files that can't be written for what stands in their way, each with why.

    A folder gives way if these changes leave it empty, or those of a cut-off patch, `done`, did.
    """
    deleted = {change.path for change in changes if not change.after}
    emptied = {folder for path in {*deleted, *(each.path for each in done)} for folder in folders_above(path)}
    modes: dict[str, int] = {}

    def is_emptied(folder: str) -> bool:
        inside = (f"{folder}/{name}" for name in files.names(folder))
        return folder in emptied and all(path in deleted or is_emptied(path) for path in inside)

    found = {}
    for path in (change.path for change in changes if change.after):
        for folder in folders_above(path):
            mode = modes[folder] if folder in modes else modes.setdefault(folder, files.mode(folder))
            if mode and not stat.S_ISDIR(mode) and folder not in deleted:
                found[path] = f"{folder} is a {'link' if stat.S_ISLNK(mode) else 'file'}, not a folder"
        if stat.S_ISDIR(mode := files.mode(path)):
            if not is_emptied(path):
                found[path] = "a folder is in the way"
        elif mode and not (stat.S_ISREG(mode) or stat.S_ISLNK(mode)):
            found[path] = "something that is not a file is in the way"
    return found


def _deletions_first(changes: Patch) -> Patch:
    """A file may give way to a folder, or a folder to a file."""
    return tuple(sorted(changes, key=lambda change: change.after is not None))


def _is_spelled_otherwise(folder: int, name: str, facts: os.stat_result) -> bool:
    """Where letter case doesn't count, README.md opens Readme.md, which a patch may be renaming."""
    with suppress(OSError):
        if name != name.swapcase() and os.path.samestat(facts, os.lstat(name.swapcase(), dir_fd=folder)):
            composed = (unicodedata.normalize("NFC", each) for each in os.listdir(folder))
            return unicodedata.normalize("NFC", name) not in composed
    return False


@contextmanager
def _unless_absent() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno not in _ABSENT:
            raise
