"""The QA runs of a workspace, and their reports."""

import hmac
import secrets
from pathlib import Path
from urllib.parse import urlencode

from msgspec import Struct

from remit.core.errors import RemitError
from remit.jobs.qa_runs import run_folders
from remit.qa import store
from remit.qa.results import FlowResult, Status
from remit.serve.errors import NotFound
from remit.serve.fields import InWorkspace, Line
from remit.serve.visit import Visit

_REPORT = "report.html"
_TICKET_KEY = secrets.token_bytes(32)


class QaFlow(Struct, frozen=True):
    name: str
    status: Status


class QaRun(Struct, frozen=True):
    id: str
    started: str | None  # None if its result can't be read
    status: Status
    duration_ms: float
    flows: list[QaFlow]
    job: str = ""  # that it judged


def list_qa_runs(visit: Visit, asked: InWorkspace) -> list[QaRun]:
    """The runs that are kept, newest first."""
    return [_listed(each) for each in run_folders(visit.ledger, visit.workspace(asked.workspace))]


class QaResult(Struct, frozen=True):
    run: QaRun
    job: str
    flows: list[FlowResult]
    report: str | None  # the address of its page


def show_qa_run(visit: Visit, id: str, asked: InWorkspace) -> QaResult:
    """One run, with each flow's steps."""
    run = store.load(folder := _folder(visit, id, asked))
    workspace = visit.setup.name_of(visit.workspace(asked.workspace))
    address = f"/qa/{id}/report?{urlencode({'workspace': workspace, 'ticket': _ticket(id, workspace)})}"
    return QaResult(_listed(folder), run.job, run.flows, address if (folder / _REPORT).is_file() else None)


class ReportWanted(InWorkspace, frozen=True, kw_only=True):
    ticket: Line = ""  # stands in for the session's key, which a link can't carry

    def has_ticket_for(self, run_id: str) -> bool:
        return hmac.compare_digest(self.ticket.encode(), _ticket(run_id, self.workspace).encode())


def report_file(visit: Visit, run_id: str, asked: InWorkspace) -> Path:
    if not (file := _folder(visit, run_id, asked) / _REPORT).is_file():
        raise NotFound(f"Run {run_id} has no report.")
    return file


def _ticket(run_id: str, workspace: str | None) -> str:
    return hmac.digest(_TICKET_KEY, ascii((run_id, workspace)).encode(), "sha256").hex()


def _folder(visit: Visit, run_id: str, asked: InWorkspace) -> Path:
    for folder in run_folders(visit.ledger, visit.workspace(asked.workspace)):
        if folder.name == run_id:
            return folder
    raise NotFound(f"There is no QA run {run_id!r} here.", "Only the newest are kept.")


def _listed(folder: Path) -> QaRun:
    try:
        run = store.load(folder)
    except RemitError:
        return QaRun(folder.name, None, "error", 0, [])
    flows = [QaFlow(each.name, each.status) for each in run.flows]
    return QaRun(folder.name, run.started, run.status, run.duration_ms, flows, run.job)
