"""Whether any of many patterns may match. It opens from its file in a millisecond, and misses no match."""

import os
import tempfile
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import hyperscan

# Each of these can only add matches.
_LENIENT = hyperscan.HS_FLAG_PREFILTER | hyperscan.HS_FLAG_DOTALL | hyperscan.HS_FLAG_MULTILINE


class Sieve:
    """`patterns` is called, and compiling takes seconds, only if `file` is missing or unusable."""

    def __init__(self, file: Path, patterns: Callable[[], list[str]]) -> None:
        try:
            # This checks the file's checksum, and that it is for this version and processor.
            self._database = hyperscan.loadb(file.read_bytes(), hyperscan.HS_MODE_BLOCK)
        except (OSError, hyperscan.error):
            self._database = hyperscan.Database()
            self._database.compile([each.encode() for each in patterns()], flags=_LENIENT)
            with suppress(OSError):
                _replace(file, hyperscan.dumpb(self._database))
        self._of_thread = threading.local()

    def may_match(self, data: bytes) -> bool:
        if not hasattr(self._of_thread, "scratch"):
            self._of_thread.scratch = hyperscan.Scratch(self._database)
        try:
            self._database.scan(data, lambda *_match: True, scratch=self._of_thread.scratch)
        except hyperscan.ScanTerminated:
            return True
        return False


def _replace(file: Path, content: bytes) -> None:
    with tempfile.NamedTemporaryFile(dir=file.parent, delete=False) as draft:
        draft.write(content)
    os.replace(draft.name, file)
