"""`remit chat` and `remit run`."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from remit.cli.options import (
    Wanted,
    attachment_options,
    is_interactive,
    json_option,
    model_option,
    no_sandbox_option,
    privacy_option,
    repo_option,
    safety_options,
)

if TYPE_CHECKING:
    from remit.chat.opening import Options


def _chat_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in (
        repo_option,
        no_sandbox_option,
        safety_options,
        attachment_options,
        privacy_option,
        model_option,
        click.option(
            "--budget",
            type=float,
            metavar="USD",
            help="The most that the whole chat may cost. Default: your settings, or 1.00.",
        ),
        click.option("--resume", metavar="ID", help="Take up that chat."),
        click.option(
            "--continue", "-c", "continues", is_flag=True, help="Take up this workspace's last chat."
        ),
    ):
        command = option(command)
    return command


@click.command()
@click.argument("prompt", required=False)
@_chat_options
def chat(prompt: str | None, **given: Any) -> None:
    """Work with the agent on the files that you have open. PROMPT is your first message."""
    options, wanted = _options(**given)
    if is_interactive() and sys.stdout.isatty():
        from remit.cli.chatting.terminal_chat import TerminalChat

        TerminalChat(options, wanted).run(prompt)
        return
    from remit.cli.chatting.one_turn import run_lines

    sys.exit(run_lines(options, wanted, prompt))


@click.command()
@click.argument("prompt", required=False)
@_chat_options
@json_option
@click.option("--stream", is_flag=True, help="With --json, also print each reply while it arrives.")
def run(prompt: str | None, as_json: bool, stream: bool, **given: Any) -> None:
    """Run one turn of a chat. Piped input comes after PROMPT as quoted data, or in its place."""
    if stream and not as_json:
        raise click.UsageError("--stream needs --json.")
    from remit.cli.chatting.one_turn import run_turn

    sys.exit(run_turn(*_options(**given), prompt, as_json=as_json, streams=stream))


def _options(repo: Path, continues: bool, resume: str | None, **rest: Any) -> "tuple[Options, Wanted]":
    from remit.chat.opening import Options

    if continues and resume is not None:
        raise click.UsageError("Give --continue or --resume, not both.")
    wanted = Wanted(*(rest.pop(name) for name in Wanted._fields))
    return Options(folder=repo, resume="" if continues else resume, **rest), wanted
