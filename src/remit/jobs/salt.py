"""The key of the placeholders. One serves the installation, so that a preview has those of its job."""

import os
from contextlib import suppress

from remit.core.errors import RemitError
from remit.core.home import state_dir

_BYTES = 16


def installation_salt() -> bytes:
    file = state_dir() / "salt"
    if not file.exists():
        import tempfile

        with tempfile.NamedTemporaryFile(dir=file.parent, buffering=0) as draft, suppress(FileExistsError):
            draft.write(os.urandom(_BYTES))
            os.fsync(draft.fileno())
            os.link(draft.name, file)  # of two first submissions at once, one wins
    if len(salt := file.read_bytes()) != _BYTES:
        raise RemitError(f"{file} is damaged.", "Delete it, and remit makes a new one.")
    return salt
