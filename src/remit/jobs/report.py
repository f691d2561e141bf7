"""The short report on a job, as Markdown that also reads well as plain text."""

import shlex
from collections.abc import Sequence

from remit.core.job import Job, dollars
from remit.core.terminal import one_line
from remit.jobs.outcomes import Work
from remit.jobs.verification import report as tests
from remit.jobs.verification.verdict import FLOW, Check, Verified
from remit.workspace.checks.judge import counted

_SHOWN_OUTPUT_LINES = 12


def render(
    job: Job,
    steps: int,
    work: Work | None,
    candidates: Sequence[str],
    notes: Sequence[str],
    callers: Sequence[str] = (),
) -> str:
    facts = [
        f"- State: {job.state}"
        + (f" ({job.reason})" if job.reason else "")
        + (f". {job.detail}" if job.detail else "")
    ]
    if job.branch:
        facts.append(f"- Branch: {job.branch}, on {job.base[:10]}. Uncommitted work is not part of it.")
    if job.verification:
        facts.append(f"- Verification: {job.verification}")
    cost = f"{dollars(job.spent_usd)} of {dollars(job.budget_usd)}"
    facts.append(f"- Cost: {cost}, {counted(steps, 'step')} with {job.model}")
    if job.privacy == "local_only":
        facts.append("- Privacy: local_only")
    if job.sandbox == "none":
        facts.append(
            "- Sandbox: NONE (--no-sandbox). Its commands had all your access to files and the network."
        )
    elif job.sandbox:
        facts.append(f"- Sandbox: {job.sandbox}")
    verified = work.candidate.verified if work else None
    sections = {
        "The model's reply": _indented(job.answer or ""),
        "Changes": _indented(work.diffstat if work else ""),
        **(_verification(verified) if verified else {}),
        "Candidates": _listed(candidates),
        "Secrets found": _listed(
            [f"{each.id}: {each.kind} at {each.path}:{each.line}" for each in job.findings]
        ),
        "Look closely": _listed(work.attention if work else []),
        "Callers of what changed": _listed(callers),
        "Notes": _listed(notes),
    }
    parts = [f"# {one_line(job.task)}", "\n".join(facts)]
    parts += [f"## {title}\n\n{body}" for title, body in sections.items() if body]
    return "\n\n".join(parts) + "\n"


def _verification(verified: Verified) -> dict[str, str]:
    coverage = (f"- {line}" for line in tests.coverage(verified))
    return {
        "Tests": "\n".join([*map(_check, verified.checks), *coverage]),
        "What the tests lack": _listed(tests.obstacles(verified)),
        "New and changed tests": _listed(list(tests.proofs(verified))),
    }


def _check(check: Check) -> str:
    lines = [f"- {one_line(shlex.join(check.argv), 200)}", *(f"  - {fact}" for fact in tests.facts(check))]
    judgement = check.judgement
    if check.has_failed and check.after.result.runners == (FLOW,):
        told = [line[:200] for line in check.after.output.splitlines() if not line.startswith("passed: ")]
        lines += ["", _indented(_indented("\n".join(told[:_SHOWN_OUTPUT_LINES])))]
    elif check.has_failed and not judgement.new_failures:
        ending = "\n".join(
            line[:200] for line in check.after.output.strip().splitlines()[-_SHOWN_OUTPUT_LINES:]
        )
        lines += [f"  - {one_line(judgement.why, 800)}", "", _indented(_indented(ending))]
    return "\n".join(lines)


def _indented(text: str) -> str:
    """As a code block, in which nothing can pass for a heading or a verdict of remit's."""
    return "\n".join(f"    {line}".rstrip() for line in text.strip("\n").splitlines())


def _listed(items: Sequence[str]) -> str:
    return "\n".join(f"- {one_line(item, 800)}" for item in items)
