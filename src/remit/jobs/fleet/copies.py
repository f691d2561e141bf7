"""A worker's copy of a workspace: a repository with its jobs' commits, and no working files."""

from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from remit.core.errors import RemitError
from remit.core.home import cache_dir
from remit.core.job import Job
from remit.effects import files
from remit.effects.git import PRIVATE_ENVIRONMENT, Git
from remit.effects.locks import FileLock
from remit.jobs.fleet import parcels
from remit.jobs.review.branches import has_commit, is_within
from remit.ledger.log import Ledger, digest
from remit.workspace.repository import Repository
from remit.workspace.store import SYNCED


def copies_folder() -> Path:
    return cache_dir() / "fleet/workspaces"


def copy_for(ledger: Ledger, job: Job, commits: Sequence[str], *, base_is_users_own: bool) -> Repository:
    """Its path stays the same, since cached dependencies and snapshots go by that."""
    object_format = "sha256" if len(job.base) == 64 else "sha1"
    folder = copies_folder() / digest(f"{job.workspace} {object_format}".encode())[:16]
    name = Path(job.workspace).name
    (root := folder / (name if name not in ("", "..", "lock") else "workspace")).mkdir(
        parents=True, exist_ok=True
    )
    with closing(FileLock(folder / "lock")) as lock:
        lock.acquire()
        (folder / "lock").touch()  # which dates its last use
        if not (root / ".git/shallow").exists():
            Git(root, PRIVATE_ENVIRONMENT).run(
                "init", "-q", "--template=", f"--object-format={object_format}"
            )
        repository = Repository(root)
        for commit in dict.fromkeys(commits):
            _fetch(ledger, repository, commit)
        if base_is_users_own and not (repository.has_commit and is_within(repository, job.base, "HEAD")):
            _add_to_history(repository, job.base)
    return repository


def _fetch(ledger: Ledger, repository: Repository, commit: str) -> None:
    gone = RemitError(
        f"The fleet's database no longer has commit {commit[:10]}.", "`remit follow` sends it again."
    )
    shallow = repository.git_dir / "shallow"
    parentless = set(shallow.read_text().split()) if shallow.exists() else set()
    if commit not in parentless:
        if not has_commit(repository, commit) and not parcels.receive(ledger, repository, [commit]):
            raise gone
        files.write_whole(
            shallow, "".join(f"{each}\n" for each in {*parentless, commit}).encode(), durable=True
        )
    if parcels.complete(ledger, repository, commit):
        # As in a partial clone, the job doesn't get those files, and they stay on its branch as they are.
        (repository.git_dir / "objects/pack/withheld.promisor").touch()


def _add_to_history(repository: Repository, commit: str) -> None:
    """Only an install from a commit in HEAD's history serves other commits too."""
    git = repository.git.using(**PRIVATE_ENVIRONMENT)  # type: ignore[arg-type]
    parents = ["-p", commit, *(["-p", "HEAD"] if repository.has_commit else [])]
    head = git.line(*SYNCED, "commit-tree", "-m", "bases", *parents, f"{commit}^{{tree}}")
    git.run(*SYNCED, "update-ref", "HEAD", head)
