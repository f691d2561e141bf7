"""`remit approvals`, `approve` and `deny`."""

from collections.abc import Sequence

import click

from remit.cli.options import echo_json, json_option, repo_option
from remit.core.errors import UsageError
from remit.core.job import Approval, Job
from remit.core.terminal import exactly, one_line
from remit.jobs import control
from remit.ledger import requests
from remit.ledger.jobs import find_owner, open_approvals
from remit.ledger.log import Ledger


@click.command()
@repo_option
@json_option
def approvals(repo: object, as_json: bool) -> None:
    """List the actions that wait for your word, in every workspace."""
    ledger = Ledger()
    waiting = list(open_approvals(ledger).values())
    if as_json:
        echo_json(waiting)
    else:
        click.echo(
            "\n\n".join(_described(each, find_owner(ledger, each.job)) for each in waiting)
            or "Nothing waits for you."
        )


@click.command()
@click.argument("approval_id", metavar="ID")
@click.option("--host", "added", multiple=True, metavar="HOST[:PORT]", help="Let it reach this host too.")
@click.option(
    "--remember", is_flag=True, help="Let network commands in its workspace reach its hosts unasked."
)
@repo_option
def approve(approval_id: str, added: tuple[str, ...], remember: bool, repo: object) -> None:
    """Let one waiting action run, once."""
    if added or remember:
        return _approve_with_hosts(Ledger(), approval_id, added, remember=remember)
    approval = control.answer(ledger := Ledger(), approval_id, approved=True)
    click.echo(f"Approved once: {exactly(approval.summary)}")
    return _go_on(ledger, approval)


def _go_on(ledger: Ledger, approval: Approval, fate: str = "goes on") -> None:
    if (owner := find_owner(ledger, approval.job)).state != "chat":
        click.echo(f"Job {owner.id} {fate}.")
        return
    from remit.chat.late_answer import go_on
    from remit.cli.chatting.plain import Plain

    go_on(ledger, owner, Plain())


def _approve_with_hosts(ledger: Ledger, approval_id: str, texts: Sequence[str], *, remember: bool) -> None:
    from remit.gate import host_consent
    from remit.policy import hosts

    added, (_, approval) = set(map(hosts.from_user, texts)), control.find_approval(ledger, approval_id)
    if approval.hosts is None:
        raise UsageError(
            "This action gets no network, so it takes no host.", "Approve it without --host and --remember."
        )
    if not (every := added | host_consent.parsed(approval.hosts)):
        raise UsageError("This action names no host yet, so there is none to remember.", "Add --host HOST.")
    grants = [*host_consent.terms(every)] if remember else []
    control.answer(ledger, approval.id, approved=True, hosts=sorted(map(str, added)), grants=grants)
    click.echo(f"Approved once: {exactly(approval.summary)}\nIt may reach {hosts.described(every)}.")
    if remember:
        click.echo("So may later network commands in its workspace, unasked, until `remit trust --revoke`.")
    _go_on(ledger, approval)


@click.command()
@click.argument("approval_id", metavar="ID")
@click.option("--why", default="", metavar="TEXT", help="Tell the model what to do instead.")
@repo_option
def deny(approval_id: str, why: str, repo: object) -> None:
    """Refuse one waiting action. The job goes on without it."""
    ledger = Ledger()
    seq, approval = control.find_approval(ledger, approval_id)
    asked = requests.waiting_request(ledger, approval.job)
    fate = "stops, and its work is kept" if asked and asked.seq == seq else "goes on"
    control.answer(ledger, approval.id, approved=False, note=why)
    click.echo(f"Denied: {exactly(approval.summary)}")
    _go_on(ledger, approval, fate)


def ask_here(ledger: Ledger, job: Job) -> None:
    if job.state == "running" or requests.waiting_request(ledger, job.id):
        from remit.cli.requests import ask_to_send

        ask_to_send(ledger, job.id)
        return
    approval = next((each for each in open_approvals(ledger).values() if each.job == job.id), None)
    if not approval:
        return  # another terminal has answered
    click.echo(_described(approval, job), err=True)
    approved = click.confirm("Allow it once?", err=True)
    if approved and approval.hosts and click.confirm("Remember its hosts for this workspace?", err=True):
        from remit.gate import host_consent

        grants = [*host_consent.terms(host_consent.parsed(approval.hosts))]
        control.answer(ledger, approval.id, approved=True, grants=grants)
    else:
        control.answer(ledger, approval.id, approved=approved)


def _described(approval: Approval, job: Job) -> str:
    owner = "chat" if job.state == "chat" else "job"
    return (
        f"{approval.id}  {approval.category}: {exactly(approval.summary)}\n"
        f"          {one_line(approval.why, 300)}\n"
        f"          {owner} {job.id} in {one_line(job.workspace)}: {one_line(job.task, 60)}"
    )
