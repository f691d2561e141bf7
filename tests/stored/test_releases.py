"""What each release stored still opens. The checks are in opening.py, which needs the neutral machine."""

import shutil
import subprocess
import tarfile

import pytest

from remit import __version__
from tests.stored import neutral
from tests.support.programs import need

ARCHIVES = sorted(neutral.RELEASES.glob("*.tar.xz"))


def as_new(member, folder):
    """Housekeeping goes by the files' age, and would clear away what is to be opened."""
    return tarfile.tar_filter(member, folder).replace(mtime=None, deep=False)


def test_this_release_has_its_archive():
    assert neutral.RELEASES / f"{__version__}.tar.xz" in ARCHIVES, "Run `python -m tests.stored.write`."


@pytest.mark.parametrize("archive", ARCHIVES, ids=lambda each: each.name)
def test_all_that_a_release_stored_opens(archive, tmp_path):
    need("unshare")
    if not all(shutil.which(each, path=neutral.PATH) for each in ("git", "python3")):
        pytest.skip(f"needs git and python3 in {neutral.PATH}")
    if subprocess.run([*neutral.UNSHARE, "true"]).returncode:
        pytest.skip("needs Linux user namespaces")
    with tarfile.open(archive) as stored:
        stored.extractall(tmp_path, filter=as_new)

    arguments = ("-m", "pytest", "-q", "-p", "no:cacheprovider", "--noconftest", "tests/stored/opening.py")
    done = neutral.on_neutral_machine(tmp_path, *arguments, capture_output=True, text=True)

    assert done.returncode == 0, done.stdout + done.stderr
