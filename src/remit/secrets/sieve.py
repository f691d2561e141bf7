"""Whether any of many patterns may match. It opens from its file in a millisecond, and misses no match."""

import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import hyperscan

from remit.secrets.needles import Search

# Each of these can only add matches.
_LENIENT = hyperscan.HS_FLAG_PREFILTER | hyperscan.HS_FLAG_DOTALL | hyperscan.HS_FLAG_MULTILINE


def open_sieve(file: Path, patterns: Callable[[], list[str]]) -> Search:
    """`patterns` is called, and compiling takes seconds, only if `file` is missing or unusable."""
    try:
        # This checks the file's checksum, and that it is for this version and processor.
        database = hyperscan.loadb(file.read_bytes(), hyperscan.HS_MODE_BLOCK)
    except (OSError, hyperscan.error):
        database = hyperscan.Database()
        database.compile([each.encode() for each in patterns()], flags=_LENIENT)
        with suppress(OSError):
            _replace(file, hyperscan.dumpb(database))
    return Search(database)


def _replace(file: Path, content: bytes) -> None:
    import tempfile

    with tempfile.NamedTemporaryFile(dir=file.parent, delete=False) as draft:
        draft.write(content)
    os.replace(draft.name, file)
