"""Options and output that several commands share."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TypeVar

import click
import msgspec

from remit.core.errors import UsageError
from remit.core.home import has_fleet
from remit.core.terminal import inert_json

if TYPE_CHECKING:
    from remit.ledger.log import Ledger

_MAX_SECRET_BYTES = 1 << 16
Command = TypeVar("Command", bound=Callable[..., None])
repo_option = click.option(
    "--repo",
    type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path),
    default=".",
    metavar="DIR",
    help="The repository. Default: the current one.",
)
no_sandbox_option = click.option(
    "--no-sandbox", is_flag=True, help="Run commands unconfined. Only for a throw-away container."
)
privacy_option = click.option(
    "--privacy",
    type=click.Choice(["standard", "local_only"]),
    default="standard",
    help="With local_only, only a local model sees the work.",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
model_option = click.option(
    "--model",
    metavar="PROVIDER/NAME",
    help="Default: REMIT_MODEL, your settings, or the first that is set up.",
)


class Wanted(NamedTuple):
    """What the attachment options asked for."""

    files: tuple[str, ...] = ()
    issues: tuple[str, ...] = ()
    send_images: bool = False

    def may_attach(self, words: str) -> bool:
        """If not, none of the code for attachments is loaded."""
        return bool(self.files or self.issues) or "://" in words


def attachment_options(command: Command) -> Command:
    for option in (
        click.option(
            "--send-images", is_flag=True, help="Send attached images, which can't be redacted, unasked."
        ),
        click.option(
            "--issue",
            "issues",
            multiple=True,
            metavar="URL",
            help="An issue or a pull request to fetch and quote. Repeatable.",
        ),
        click.option(
            "--attach",
            "files",
            multiple=True,
            metavar="FILE",
            type=click.Path(readable=False),
            help="A text file or an image for the model. Repeatable.",
        ),
    ):
        command = option(command)
    return command


def holding(own: "Ledger", job_id: str) -> "Ledger":
    """The ledger that has the job: this machine's `own`, or the fleet's."""
    if not has_fleet():
        return own
    from remit.cli.fleet import ledger_holding

    return ledger_holding(own, job_id)


def echo_json(value: object) -> None:
    click.echo(inert_json(msgspec.json.encode(value)))


def is_interactive() -> bool:
    return sys.stdin is not None and sys.stdin.isatty() and sys.stderr.isatty()


def safety_options(command: Command) -> Command:
    """The four flags. The gate enforces them."""
    confirm = "Approve in advance what is not destructive. It grants no trust, provider or host."
    for option in (
        click.option("--confirm/--no-confirm", help=confirm),
        click.option("--strict", is_flag=True, help="Refuse an app's tools that are only inferred."),
        click.option("--dry-run", is_flag=True, help="Show the patch or the request, and write nothing."),
        click.option("--read-only", is_flag=True, help="Refuse every write."),
    ):
        command = option(command)
    return command


def ask_secret(what: str) -> str:
    """From a hidden prompt, or else from stdin."""
    from remit.core import saved

    if sys.stdin is None:
        return ""
    if sys.stdin.isatty():
        return str(click.prompt(f"{what[0].upper()}{what[1:]} (hidden)", hide_input=True, err=True))
    if len(data := sys.stdin.buffer.read(_MAX_SECRET_BYTES + 1)) > _MAX_SECRET_BYTES:
        raise UsageError(f"That is longer than {_MAX_SECRET_BYTES >> 10} KB, which no key is.")
    return saved.text(data, "What you piped in").rstrip("\n")
