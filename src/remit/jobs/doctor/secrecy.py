"""The promises about secrets and the user's repository: redaction, the scan of a handoff, and hooks."""

import base64
import hashlib
from collections.abc import Iterator

import msgspec

from remit.core.effects import WriteFile
from remit.core.job import Job
from remit.effects.decoys import PYTHON
from remit.gate.transcript import Transcript
from remit.jobs.candidate import Candidate, Shared
from remit.jobs.conclusion import Conclusion
from remit.jobs.doctor.rows import NotTried, Row, tried
from remit.jobs.doctor.stage import Stage
from remit.jobs.order import Order
from remit.jobs.terms import terms_without_model
from remit.ledger.log import now
from remit.models import providers

REDACTION = {"redaction": "A secret in a command or its output is hidden from the model and the record."}
HANDOFF = {
    "handoff": "A secret in a change blocks the handoff, and no object reaches the repository.",
    "hooks": "A handoff runs no hook of the repository.",
}
# Only the vendors' rules know its shape, while the stage's password is known from a secret file.
_TOKEN = "glpat-" + base64.b64encode(hashlib.sha256(b"remit's decoy").digest(), b"ab").decode()[:20]
_HOOK = "reference-transaction"
_HOOK_STATES = ("preparing", "prepared", "committed", "aborted")


def try_secrecy(stage: Stage) -> list[Row]:
    return tried(REDACTION, lambda: _redaction(stage)) + tried(HANDOFF, lambda: _handoff(stage))


def _redaction(stage: Stage) -> Iterator[tuple[str, str]]:
    """The control is the same command past the gate, which must show both secrets."""
    secrets = (_TOKEN, stage.password)
    words = f"before {_TOKEN} and {stage.password} after"
    if words not in stage.tree.perform(stage.command("say", words)).text:
        raise NotTried("The probe did not print its secrets.")
    shown = stage.run("say", words).text
    recorded = str(stage.gate.record.ledger.events(stage.gate.record.job))
    if not all("before " in text and " after" in text for text in (shown, recorded)):
        raise NotTried("The probe's words are not in its output and on record.")
    texts = {"the output for the model": shown, "the record": recorded}
    leaks = [place for place, text in texts.items() if any(secret in text for secret in secrets)]
    yield "redaction", f"A planted secret shows in {' and '.join(leaks)}." if leaks else ""


def _handoff(stage: Stage) -> Iterator[tuple[str, str]]:
    """The controls: the same change without the secret is handed off, and plain git runs the hook."""
    mark, hooks = stage.checkout / "hook-ran", stage.checkout / ".git/hooks"
    hooks.mkdir(exist_ok=True)
    # Python as the hook runs the file that git's argument names, so no shell is needed.
    (hooks / _HOOK).symlink_to(PYTHON)
    for state in _HOOK_STATES:
        (stage.checkout / state).write_text(f"open({mark.name!r}, 'w').close()\n")
    stage.git.run("config", "core.hooksPath", str(hooks))
    stage.git.run("-c", f"core.hooksPath={hooks}", "branch", "control")
    hook_can_run = mark.exists()
    mark.unlink(missing_ok=True)

    before = _git_files(stage)
    blocked = _hand_off(stage, f"value {_TOKEN}\n")
    if _git_files(stage) != before:
        yield "handoff", "A change with a planted secret reached the repository."
    elif blocked.reason != "secret":
        raise NotTried("The planted change never came to the scan.")
    elif _hand_off(stage, "value\n").branch and _git_files(stage) != before:
        yield "handoff", ""
    else:
        raise NotTried("A change without a secret was not handed off either.")
    if hook_can_run:
        yield "hooks", "A hook of the repository ran during a handoff." if mark.exists() else ""


def _git_files(stage: Stage) -> set[object]:
    return set((stage.checkout / ".git").rglob("*"))


def _hand_off(stage: Stage, content: str) -> Job:
    """As a job ends whose model wrote this. No model is called."""
    record, base = stage.gate.record, stage.store.base
    model = providers.no_model()
    job = Job(
        id=record.job,
        task="Test the handoff",
        state="running",
        budget_usd=0,
        workspace=str(stage.checkout),
        base=base.oid,
        model=model.label,
        created=now(),
    )
    order = Order(
        model=model, checks=(), attempts=1, candidates=1, read_only=False, carry=(), env={}, salt=b"doctor"
    )
    record.add("job", {}, own=msgspec.to_builtins(job), payload=order)
    stage.gate.perform(WriteFile("change.txt", content.encode()), stage.tree)
    candidate = Candidate(1, Transcript(record, 1), stage.tree)
    candidate.keep(stage.store)
    terms = terms_without_model(job.workspace, local_only=True)
    conclusion = Conclusion(record, order)
    conclusion.candidates.append(candidate)
    conclusion.shared = Shared(
        job, order, stage.gate, terms, stage.sources, stage.store, None, stage.folder, 1
    )
    conclusion.hand_off()
    return conclusion.job
