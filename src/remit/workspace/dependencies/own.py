"""What one job has installed for itself, and which changes to dependencies the user approved."""

from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from remit.effects import files


class Own(Struct):
    """A mark stands for what a tree declares in one ecosystem. Entries go by their folders' names."""

    approved: set[str] = set()  # marks
    for_tests: dict[str, str] = {}  # the entry for each mark
    for_work: dict[str, dict[str, str]] = {}  # for each candidate, the entry for each ecosystem
    undeclared: set[str] = set()  # entries that hold a package which no manifest names
    waiting: tuple[str, str] | None = None  # the candidate and the git tree whose install awaits an answer

    @classmethod
    def load(cls, file: Path) -> "Own":
        """Without it, the job asks again."""
        with suppress(FileNotFoundError, msgspec.DecodeError):
            return msgspec.json.decode(file.read_bytes(), type=cls)
        return cls()

    def save(self, file: Path) -> None:
        file.parent.mkdir(parents=True, exist_ok=True)
        files.write_whole(file, msgspec.json.encode(self), durable=True)
