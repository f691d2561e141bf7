"""Changes to the user's files, as whole contents before and after."""

from msgspec import Struct


class Content(Struct, frozen=True):
    data: bytes  # of a link, its target
    mode: int  # as in st_mode: a regular file with its permissions, or a link


class FileChange(Struct, frozen=True):
    path: str  # from the workspace's root, as os.fsdecode gives it
    before: Content | None
    after: Content | None


Patch = tuple[FileChange, ...]
