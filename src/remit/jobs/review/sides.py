"""Changed files as whole texts before and after, for a viewer that shows them side by side."""

from msgspec import Struct

from remit.core import text_files
from remit.core.job import Job
from remit.core.terminal import valid_unicode
from remit.jobs.review.work import job_work
from remit.ledger.log import Ledger
from remit.secrets.redactor import Redactor

_MAX_MB = 5
_GIT_MODES = {"100755": "executable", "120000": "link", "160000": "submodule"}


class Sides(Struct, frozen=True):
    path: str
    before: str | None  # None if there was no such file
    after: str | None
    note: str = ""  # what the texts can't say


def sides(redactor: Redactor, path: str, before: bytes | None, after: bytes | None, note: str) -> Sides:
    def shown(text: str) -> str:
        return valid_unicode(redactor.redact(text))

    def side(data: bytes | None) -> str | None:
        if data is None:
            return None
        if len(data) > _MAX_MB << 20:
            return f"({len(data):,} bytes, which is over the {_MAX_MB} MB that are shown)"
        return shown(file.text) if (file := text_files.decode(data)) else f"(binary, {len(data):,} bytes)"

    old, new = side(before), side(after)
    if old == new and before != after:
        note = ", ".join(filter(None, (note, "differs in bytes that are not shown")))
    return Sides(shown(path), old, new, note)


def job_sides(ledger: Ledger, job: Job) -> list[Sides]:
    with job_work(ledger, job) as (store, tree, redactor):
        blobs = store.blobs(changes := store.changes(tree))
    return [
        sides(redactor, path, blobs.get(old or ""), blobs.get(new or ""), _GIT_MODES.get(mode, ""))
        for path, old, new, mode in changes
    ]
