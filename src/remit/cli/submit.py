"""`remit submit`."""

import sys
from pathlib import Path

import click
from msgspec.structs import replace

from remit.cli.options import (
    Command,
    Wanted,
    attachment_options,
    echo_json,
    is_interactive,
    json_option,
    no_sandbox_option,
    privacy_option,
    repo_option,
)
from remit.cli.progress import Progress
from remit.cli.watch import finish, wait_for
from remit.core.errors import Blocked
from remit.core.home import has_fleet
from remit.core.job import Job, Privacy
from remit.core.terminal import inert
from remit.jobs.queue.dispatch import live_workers
from remit.jobs.queue.queueing import queue_job
from remit.jobs.request import (
    CONFIG,
    MAX_TASK_CHARS,
    MOST_ATTEMPTS,
    MOST_CANDIDATES,
    Request,
    check_candidates,
    checked_budget,
    checked_text,
    new_job_id,
)
from remit.ledger.log import Ledger

_SHAPING_OPTIONS = (
    click.option(
        "--budget",
        type=float,
        metavar="USD",
        help="The most that it may cost. Default: your settings, or 1.00.",
    ),
    privacy_option,
    click.option("--base", default="HEAD", metavar="REF", help="The commit to start from. Default: HEAD."),
    click.option(
        "--verify",
        multiple=True,
        metavar="CMD|FLOW",
        help="A test command, in place of those that remit finds, or flows to pass too. Repeatable.",
    ),
    click.option(
        "--candidates",
        type=click.IntRange(1, MOST_CANDIDATES),
        default=1,
        metavar="N",
        help="Independent tries, of which the best is kept.",
    ),
    click.option("--read-only", is_flag=True, help="Ask a question. Nothing is changed."),
    click.option(
        "--app",
        "apps",
        multiple=True,
        metavar="NAME",
        help="A synced app to use. Its writes wait for you. Repeatable.",
    ),
)


def shaping_options(command: Command) -> Command:
    """Those that shape a job's first request. `remit preview` takes them too."""
    for option in reversed(_SHAPING_OPTIONS):
        command = option(command)
    return attachment_options(command)


def read_task(task: str) -> str:
    if task == "-":
        from remit.core.text_files import decode

        file = decode(sys.stdin.buffer.read(4 * MAX_TASK_CHARS + 8) if sys.stdin else b"")
        task = file.text if file else "\0"
    return checked_text(task, "task", 'remit submit "fix the failing test"')


@click.command()
@click.argument("task")
@click.option("--wait", is_flag=True, help="Watch the job until it stops. Ctrl-C cancels it.")
@click.option("--queue-only", is_flag=True, help="Queue it, and start no worker.")
@click.option(
    "--attempts",
    type=click.IntRange(1, MOST_ATTEMPTS),
    default=3,
    metavar="N",
    help="How many tries the model gets to pass the tests. Default: 3.",
)
@click.option(
    "--model",
    "models",
    multiple=True,
    metavar="PROVIDER/NAME",
    help="Default: REMIT_MODEL, your settings, or the first that is set up. Repeat it to compare.",
)
@click.option(
    "--agent",
    "agents",
    multiple=True,
    metavar="NAME",
    help="codex, claude, pi or one of your settings, in place of remit's loop. Repeat it to compare.",
)
@shaping_options
@click.option(
    "--on", metavar="LABEL", help="On a fleet, the label that its worker needs. `local` keeps it here."
)
@click.option("--pause", is_flag=True, help="Show each request to the model before it is sent, and ask.")
@no_sandbox_option
@repo_option
@json_option
def submit(
    task: str,
    wait: bool,
    queue_only: bool,
    budget: float | None,
    models: tuple[str, ...],
    agents: tuple[str, ...],
    privacy: Privacy,
    base: str,
    verify: tuple[str, ...],
    attempts: int,
    candidates: int,
    read_only: bool,
    apps: tuple[str, ...],
    files: tuple[str, ...],
    issues: tuple[str, ...],
    send_images: bool,
    on: str | None,
    pause: bool,
    no_sandbox: bool,
    repo: Path,
    as_json: bool,
) -> None:
    """Turn TASK into a verified review branch. With `-`, read TASK from stdin."""
    if wait and queue_only:
        raise click.UsageError("Give --wait or --queue-only, not both.")
    if (candidates := max(candidates, len(models), len(agents))) > MOST_CANDIDATES:
        raise click.UsageError(f"A job has at most {MOST_CANDIDATES} candidates.")
    check_candidates(candidates, read_only=read_only)
    privacy = "local_only" if _is_kept_local(repo) else privacy
    has_worker = bool(live_workers())
    # A local_only job always gets a process of its own, which holds no cloud key.
    # So does one that pauses, since this process asks the user.
    runs_here = wait and not has_worker and privacy != "local_only" and not pause
    ledger = Ledger()
    request = Request(
        id=new_job_id(ledger),
        task=read_task(task),
        folder=str(repo),
        base=base,
        model=models[0] if models else None,
        more_models=models[1:],
        agents=agents,
        budget=None if budget is None else checked_budget(budget),
        privacy=privacy,
        verify=verify,
        attempts=attempts,
        candidates=candidates,
        read_only=read_only,
        apps=apps,
        pause=pause,
        no_sandbox=no_sandbox,
        worker_may_have_key=queue_only or has_worker,
    )

    label = None
    if has_fleet() or on is not None:
        from remit.cli.fleet import label_for

        label = label_for(ledger, request, on)

    def place() -> tuple[Ledger, Job]:
        whole = _with_attachments(ledger, request, Wanted(files, issues, send_images))
        if label:
            from remit.cli.fleet import submit_to_fleet

            return submit_to_fleet(ledger, whole, label)
        if runs_here:
            return ledger, _run_here(ledger, whole)
        return ledger, queue_job(ledger, whole, start_worker=not queue_only)

    try:
        holder, job = place()
    except Blocked as refusal:
        if refusal.reason != "trust" or not is_interactive():
            raise
        from remit.cli.trust import trust_workspace

        for model in models or (None,):
            trust_workspace(ledger, repo, model, yes=False, local_only=privacy == "local_only")
        holder, job = place()
    if wait:
        finish(holder, wait_for(holder, job, shown=runs_here and not label), as_json)
    _tell_what_comes_next(holder, job, has_worker=has_worker or not queue_only)
    (echo_json if as_json else click.echo)(job if as_json else job.id)
    sys.exit(job.exit_status if job.reason == "no_local_model" else 0)


def _is_kept_local(folder: Path) -> bool:
    """Whether the repository's configuration says local_only. Without one, git is not even asked."""
    if not any((each / CONFIG).exists() for each in (folder, *folder.parents)):
        return False
    from remit.jobs.configuration.config import load_config
    from remit.workspace.repository import Repository

    return load_config(Repository(folder).root).privacy == "local_only"


def _with_attachments(ledger: Ledger, request: Request, wanted: Wanted) -> Request:
    if not wanted.may_attach(request.task):
        return request
    from remit.cli.attaching import for_job

    return replace(request, attachments=for_job(ledger, request, wanted))


def _run_here(ledger: Ledger, request: Request) -> Job:
    from remit.jobs.queue.foreground import submit_and_run

    with Progress() as progress:
        return submit_and_run(ledger, request, progress.show)


def _tell_what_comes_next(ledger: Ledger, job: Job, *, has_worker: bool) -> None:
    first, *later = ledger.events(job.id, "job", "notice")
    lines = [event.facts["text"] for event in later if event.kind == "notice"]
    if job.reason == "no_local_model":
        lines.append(job.detail)
    elif has_worker or job.on:
        queued = "Queued on the fleet" if job.on else "Queued"
        lines.append(f"{queued}, with {job.model}. See it with `remit watch {job.id}` or `remit status`.")
    else:
        lines.append(f"Queued, with {job.model}. It runs once you start `remit serve --worker`.")
    if variable := first.facts["key_from"]:
        fate = (
            "is in the worker's memory only, so after a reboot"
            if has_worker
            else "is not stored, so unless the worker has it,"
        )
        store = f"`remit keys set {job.model.partition('/')[0]}`"
        lines.append(f"{variable} {fate} the job blocks with `key`. {store} avoids that.")
    click.echo(inert("\n".join(lines)), err=True)
