"""Lay copies of the user's files into the tree, from inside, so that running commands see them."""

import os
import stat
from contextlib import suppress


def put_all(root: str, files: list[tuple[str, int, int]], data: bytes) -> None:
    """Each file has its mode, or 0 if it is to go, and the size of its part of `data`."""
    # The warden can't look into this process, so it would refuse a chmod.
    usual_mask, start = os.umask(0), 0
    try:
        for path, mode, size in files:
            *folders, name = path.split("/")
            if mode:
                _put(f"{_made(root, folders)}/{name}", mode, data[start : start + size])
            else:
                _take_out(root, folders, name)
            start += size
    finally:
        os.umask(usual_mask)


def _made(place: str, folders: list[str]) -> str:
    for folder in folders:
        if not _is_folder(place := f"{place}/{folder}"):
            _remove(place)
            os.mkdir(place, 0o755)
    return place


def _put(place: str, mode: int, content: bytes) -> None:
    _remove(place)
    if stat.S_ISLNK(mode):
        os.symlink(content, place)
        return
    with open(os.open(place, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode & 0o777), "wb") as file:
        file.write(content)


def _take_out(root: str, folders: list[str], name: str) -> None:
    """With the folders that it leaves empty, which Python would still import."""
    above = ["/".join([root, *folders[:end]]) for end in range(len(folders), 0, -1)]
    if all(map(_is_folder, above)) and not _is_folder(place := "/".join([root, *folders, name])):
        _remove(place)
        with suppress(OSError):
            for folder in above:
                os.rmdir(folder)


def _remove(place: str) -> None:
    if _is_folder(place):
        for name in os.listdir(place):
            _remove(f"{place}/{name}")
        os.rmdir(place)
    elif os.path.lexists(place):
        os.unlink(place)


def _is_folder(place: str) -> bool:
    return os.path.isdir(place) and not os.path.islink(place)
