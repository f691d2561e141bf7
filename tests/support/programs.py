"""The programs that tests need beside Python and git."""

import os
import shutil
import sys
from pathlib import Path

import pytest

PATH = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
LEFT_OUT = "it is not part of the quick run; `scripts/test --all` runs it"
_SMALL = [
    "curl",
    "ip",
    "make",
    "openssl",
    "pytest",
    "python",
    "python3",
    "ruff",
    "sh",
    "ssh-keygen",
    "strace",
    "unshare",
]
is_quick = False


def need(*programs):
    """Skips the test unless they are all to be had. Returns the last one's path."""
    for program in programs:
        if not (path := shutil.which(program, path=PATH)):
            pytest.skip(f"{program} is not installed")
        if is_quick and program not in _SMALL:
            pytest.skip(LEFT_OUT)
    return path
