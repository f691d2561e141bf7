"""`remit approvals`, `approve` and `deny`."""

from collections.abc import Sequence

import click

from remit.cli.options import echo_json, json_option, repo_option
from remit.core.errors import UsageError
from remit.core.home import has_fleet
from remit.core.job import Approval, Job
from remit.core.terminal import exactly, one_line
from remit.jobs import control
from remit.ledger import requests
from remit.ledger.batches import CALL_PREFIX, asked_with, counted
from remit.ledger.jobs import find_owner, open_approvals
from remit.ledger.log import Ledger


@click.command()
@click.argument("approval_id", metavar="[ID]", required=False)
@repo_option
@json_option
def approvals(approval_id: str | None, repo: object, as_json: bool) -> None:
    """List the actions that wait for your word, in every workspace, or show all that one covers."""
    if approval_id is not None:
        _show_one(approval_id, as_json)
        return
    ledgers = [Ledger()]
    if has_fleet():
        from remit.cli.fleet import ledger_if_in_reach

        ledgers += filter(None, [ledger_if_in_reach()])
    if as_json:
        echo_json([each for ledger in ledgers for each in open_approvals(ledger).values()])
    else:
        click.echo(
            "\n\n".join(each for ledger in ledgers for each in _blocks(ledger)) or "Nothing waits for you."
        )


def _show_one(prefix: str, as_json: bool) -> None:
    from remit.cli import question

    seq, approval = control.find_approval(ledger := _holding([prefix]), prefix)
    owner = find_owner(ledger, approval.job)
    if not as_json:
        click.echo(_described([approval], owner))
    (question.show_as_json if as_json else question.show_as_text)(ledger, seq, approval, owner)


def _blocks(ledger: Ledger) -> list[str]:
    waiting = open_approvals(ledger)
    blocks = []
    while waiting:
        together = asked_with(ledger, seq := min(waiting)) or {seq: waiting[seq]}
        waiting = {seq: each for seq, each in waiting.items() if seq not in together}
        first, *more = together.values()
        blocks.append(_described([first, *more], find_owner(ledger, first.job)))
        if more:
            blocks[-1] += f"\n`remit approve --all {first.id}` allows {counted([first, *more])}."
    return blocks


def _holding(prefixes: Sequence[str]) -> Ledger:
    own = Ledger()
    if not has_fleet():
        return own
    from remit.jobs.fleet.ledgers import ledger_of_approvals

    return ledger_of_approvals(own, prefixes)


_all_option = click.option(
    "--all", "whole", is_flag=True, help="Also the writes that were asked for together with it."
)


def _named(ledger: Ledger, prefixes: Sequence[str], *, whole: bool) -> dict[int, Approval]:
    """All are found before any is answered."""
    found = dict(control.find_approval(ledger, prefix) for prefix in prefixes)
    for seq in list(found) if whole else ():
        found |= asked_with(ledger, seq)
    return dict(sorted(found.items()))


@click.command()
@click.argument("ids", metavar="ID...", nargs=-1, required=True)
@_all_option
@click.option(
    "--host", "added", multiple=True, metavar="HOST[:PORT]", help="Let it reach this host too. Repeatable."
)
@click.option(
    "--remember", is_flag=True, help="Let network commands in its workspace reach its hosts unasked."
)
@repo_option
def approve(ids: tuple[str, ...], whole: bool, added: tuple[str, ...], remember: bool, repo: object) -> None:
    """Let waiting actions run, once each."""
    named = _named(ledger := _holding(ids), ids, whole=whole).values()
    if added or remember:
        if len(named) > 1:
            raise UsageError("--host and --remember are for one action.")
        _approve_with_hosts(ledger, ids[0], added, remember=remember)
        return
    for approval in named:
        control.answer(ledger, approval.id, approved=True)
        click.echo(f"Approved once: {exactly(approval.summary)}")
    for approval in {each.job: each for each in named}.values():
        _go_on(ledger, approval)


def _go_on(ledger: Ledger, approval: Approval, fate: str = "goes on") -> None:
    if approval.job.startswith(CALL_PREFIX):
        command = one_line(find_owner(ledger, approval.job).task)
        again = f"Run `{command}` again" if command else "Make the same `remit call` again"
        click.echo(f"{again} within an hour{'' if command else ' to send it'}.")
        return
    if (owner := find_owner(ledger, approval.job)).state != "chat":
        click.echo(f"Job {owner.id} {fate}.")
        return
    from remit.chat.late_answer import go_on
    from remit.cli.chatting.plain import Plain

    go_on(ledger, owner, Plain())


def _approve_with_hosts(ledger: Ledger, approval_id: str, texts: Sequence[str], *, remember: bool) -> None:
    from remit.jobs.answering import approve_with_hosts

    approval, reach = approve_with_hosts(ledger, approval_id, texts, remember=remember)
    click.echo(f"Approved once: {exactly(approval.summary)}\nIt may reach {reach}.")
    if remember:
        click.echo("So may later network commands in its workspace, unasked, until `remit trust --revoke`.")
    _go_on(ledger, approval)


@click.command()
@click.argument("ids", metavar="ID...", nargs=-1, required=True)
@_all_option
@click.option("--why", default="", metavar="TEXT", help="Tell the model what to do instead.")
@repo_option
def deny(ids: tuple[str, ...], whole: bool, why: str, repo: object) -> None:
    """Refuse waiting actions. The job goes on without them."""
    fates = {}
    for seq, approval in _named(ledger := _holding(ids), ids, whole=whole).items():
        asked = requests.waiting_request(ledger, approval.job)
        fates[approval.job] = (
            approval,
            "stops, and its work is kept" if asked and asked.seq == seq else "goes on",
        )
        control.answer(ledger, approval.id, approved=False, note=why)
        click.echo(f"Denied: {exactly(approval.summary)}")
    for approval, fate in fates.values():
        if not approval.job.startswith(CALL_PREFIX):
            _go_on(ledger, approval, fate)


def ask_here(ledger: Ledger, job: Job) -> None:
    if job.state == "running" or requests.waiting_request(ledger, job.id):
        from remit.cli.requests import ask_to_send

        ask_to_send(ledger, job.id)
        return
    newest = max((seq for seq, each in open_approvals(ledger).items() if each.job == job.id), default=0)
    if not (together := list(asked_with(ledger, newest).values())):
        return  # another terminal has answered
    click.echo(_described(together, job), err=True)
    if len(together) > 1:
        _ask_about_writes(ledger, together)
        return
    [approval] = together
    approved = click.confirm("Allow it once?", err=True)
    if approved and approval.hosts and click.confirm("Remember its hosts for this workspace?", err=True):
        from remit.gate import host_consent

        grants = [*host_consent.terms(host_consent.parsed(approval.hosts))]
        control.answer(ledger, approval.id, approved=True, grants=grants)
    else:
        control.answer(ledger, approval.id, approved=approved)


def _ask_about_writes(ledger: Ledger, writes: Sequence[Approval]) -> None:
    question = f"Send {counted(writes)}? [a]ll, [n]one, [o]ne by one"
    choice = click.prompt(question, type=click.Choice(["a", "n", "o"], False), show_choices=False, err=True)
    answers = {
        each.id: click.confirm(f"{exactly(each.summary)}\nSend it?", err=True)
        if choice == "o"
        else choice == "a"
        for each in writes
    }
    for approval_id, approved in answers.items():
        control.answer(ledger, approval_id, approved=approved)


def _described(together: Sequence[Approval], job: Job) -> str:
    place = one_line(job.workspace)
    owner = f"{'chat' if job.state == 'chat' else 'job'} {job.id} in {place}: {one_line(job.task, 60)}"
    lines = [
        f"{each.id}  {each.category}: {exactly(each.summary)}\n          {one_line(each.why, 300)}"
        for each in together
    ]
    if job.id.startswith(CALL_PREFIX):
        owner = f"{one_line(job.task, 60) or 'remit call'} in {place}"
    return "\n".join([*lines, f"          {owner}"])
