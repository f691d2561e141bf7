"""A job's branches in the user's repository: what became of them, and deleting them."""

from pathlib import Path
from typing import NamedTuple

from remit.core.home import checkout_of
from remit.core.job import Job
from remit.effects.git import Git, GitError
from remit.ledger.log import Ledger
from remit.workspace.repository import Repository


class Merge(NamedTuple):
    tip: str  # of the job's branch at the time
    commit: str  # the user's


def job_branches(workspace: str, *filters: str) -> dict[str, str] | None:
    """The tip of each branch under remit/. None if the repository is gone or can't be read."""
    if not (root := Path(checkout_of(workspace))).is_absolute() or not (root / ".git").exists():
        return None
    query = ("for-each-ref", "--format=%(refname:lstrip=2) %(objectname)", *filters, "refs/heads/remit/")
    try:
        return dict(line.split(" ") for line in Git.of_user(root).line(*query).split("\n") if line)
    except GitError:
        return None


def unmerged_branches(workspace: str) -> dict[str, str] | None:
    """Those that HEAD lacks. All of them while the user has one checked out, to look at it."""
    present = job_branches(workspace)
    if not present:
        return present
    head = Git.of_user(Path(checkout_of(workspace))).line("symbolic-ref", "--quiet", "HEAD", ok=(0, 1))
    is_looking = not head or head.startswith("refs/heads/remit/")
    return present if is_looking else job_branches(workspace, "--no-merged=HEAD")


def handed_off(ledger: Ledger, job: Job) -> dict[str, str]:
    """Each commit that the job made, with its branch."""
    actions = [each.facts for each in ledger.events(job.id, "action") if each.facts["action"] == "branch"]
    return {facts["arguments"]["commit"]: facts["arguments"]["name"] for facts in actions}


def next_start(ledger: Ledger, job: Job, repository: Repository) -> tuple[str, str]:
    """A follow-up's `follows` and `base`. It goes on from the branch, with whatever the user has added."""
    assert job.commit
    tip = f"refs/heads/{job.branch}" if repository.has_branch(job.branch or "") else job.commit
    follows = repository.commit(tip).oid
    # Once the work is merged and its branch gone, the user's own history is no part of the job's.
    return follows, job.base if job.commit in handed_off(ledger, job) or tip != job.commit else follows


def merges(ledger: Ledger, job: Job) -> list[Merge]:
    """Oldest first. The user may have undone any of them since."""
    outcomes = ledger.from_users(job.id, "outcome")
    return [Merge(*each.facts["merged"]) for each in outcomes if "merged" in each.facts]


def has_commit(repository: Repository, oid: str) -> bool:
    return bool(repository.git.line("rev-parse", "--quiet", "--verify", f"{oid}^{{commit}}", ok=(0, 1)))


def is_within(repository: Repository, oid: str, *revisions: str) -> bool:
    return has_commit(repository, oid) and not repository.git.line("rev-list", "-1", oid, "--not", *revisions)


def merged_as(ledger: Ledger, job: Job, repository: Repository, tip: str) -> str | None:
    """The commit that holds the work up to `tip`, on one of the user's own branches."""
    commits = [tip, *(each.commit for each in merges(ledger, job) if each.tip == tip)]
    return next(
        (oid for oid in commits if is_within(repository, oid, "--exclude=remit/*", "--branches")), None
    )


def why_rejected_stays(ledger: Ledger, job: Job, repository: Repository, name: str, tip: str) -> str:
    """Empty if the branch can go."""
    if repository.is_checked_out(name):
        return "it is checked out"
    own = handed_off(ledger, job)
    starts = [oid for oid in (job.base, job.follows, *(each.commit for each in merges(ledger, job))) if oid]
    starts = [oid for oid in starts if oid == job.base or is_within(repository, oid, "HEAD")]
    if set(repository.git.line("rev-list", "--ignore-missing", tip, "--not", *starts).split()) - set(own):
        return "it holds commits that are not the job's"
    return ""


def delete(repository: Repository, name: str, tip: str) -> str:
    """Why it stays, if it does. Git itself refuses a branch that is being rebased or bisected."""
    if repository.branch_tip(name) != tip:
        return "it has just moved"
    try:
        repository.git.run("branch", "--delete", "--force", name)
    except GitError as error:
        return error.message
    return ""
