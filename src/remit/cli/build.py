"""`remit build` and `remit test`."""

import os
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from remit.cli.asking import ask_in_terminal
from remit.cli.options import Command, echo_json, is_interactive, json_option, no_sandbox_option, repo_option
from remit.core.errors import RemitError
from remit.core.terminal import exactly, inert

if TYPE_CHECKING:
    from remit.jobs.builds.checkout import Built, Options

_SHOWN = 50
_STORE_PASSWORD, _KEY_PASSWORD = "REMIT_KEYSTORE_PASSWORD", "REMIT_KEY_PASSWORD"


def _shared_options(command: Command) -> Command:
    for option in (
        json_option,
        repo_option,
        no_sandbox_option,
        click.option("--quiet", "-q", is_flag=True, help="Leave the tool's own output to the log."),
        click.option("--clean", is_flag=True, help="Start with nothing from earlier builds."),
        click.option("--module", metavar="NAME", help="A Gradle module, such as app."),
        click.option("--variant", metavar="NAME", help="An Android variant, such as freeDebug."),
        click.argument("arguments", nargs=-1, metavar="[-- ARGUMENT...]"),
    ):
        command = option(command)
    return command


@click.command()
@_shared_options
@click.option(
    "--keystore",
    type=click.Path(exists=True, dir_okay=False, resolve_path=True, path_type=Path),
    metavar="FILE",
    help="Sign the APK with this, and not with the debug key. It asks every time.",
)
@click.option("--key-alias", default="", metavar="NAME", help="For a keystore with several keys.")
@click.option("--stop", is_flag=True, help="End the workspace's Gradle daemon and its sandbox.")
def build(repo: Path, as_json: bool, keystore: Path | None, key_alias: str, stop: bool, **given: Any) -> None:
    """Build your working files in the sandbox. ARGUMENTs go to the build tool."""
    from remit.jobs.builds import checkout
    from remit.jobs.builds.signing import Key

    if key_alias and not keystore:
        raise click.UsageError("--key-alias needs --keystore.")
    if stop:
        checkout.stop(repo, _say)
        return
    options = _options(**given)._replace(key=Key(keystore, key_alias, _passwords()) if keystore else None)
    _show(checkout.run("apk" if keystore else "build", repo, options, _say, ask_in_terminal()), as_json)


@click.command()
@_shared_options
def test(repo: Path, as_json: bool, **given: Any) -> None:
    """Run the tests of your working files in the sandbox. ARGUMENTs go to the test runner."""
    from remit.jobs.builds import checkout

    _show(checkout.run("test", repo, _options(**given), _say, ask_in_terminal()), as_json)


def _options(variant: str | None, module: str | None, **given: Any) -> "Options":
    from remit.jobs.builds.checkout import Options
    from remit.workspace.builds.choice import Choice

    return Options(Choice.typed(variant, module), **given)


def _passwords() -> Callable[[], tuple[str, str]]:
    if not (os.environ.get(_STORE_PASSWORD) or is_interactive()):
        raise RemitError("The keystore's password can't be asked for.", f"Set {_STORE_PASSWORD}.")

    @cache
    def given() -> tuple[str, str]:
        store = os.environ.get(_STORE_PASSWORD) or click.prompt(
            "Keystore password", hide_input=True, err=True
        )
        return store, os.environ.get(_KEY_PASSWORD) or store

    return given


def _say(text: str) -> None:
    click.echo(inert(text), err=True)


def _show(built: "Built", as_json: bool) -> None:
    ran = built.ran
    if as_json:
        apks = [{name: str(value) for name, value in each._asdict().items()} for each in built.apks]
        facts = {name: getattr(ran, name) for name in ("ok", "commands", "problems", "tests", "seconds")}
        echo_json(facts | {"workspace": str(built.root), "apks": apks, "log": str(built.log)})
    else:
        _show_as_text(built)
    sys.exit(0 if ran.ok else 1)


def _show_as_text(built: "Built") -> None:
    from msgspec.structs import asdict, replace

    ran = built.ran
    for problem in ran.problems[:_SHOWN]:
        # From where the user stands, so that a terminal can open it.
        file = problem.file and (
            problem.file if os.path.isabs(problem.file) else os.path.relpath(built.root / problem.file)
        )
        click.echo(inert(str(replace(problem, file=file)).replace("\n", "\n    ")))
    if len(ran.problems) > _SHOWN:
        click.echo(f"and {len(ran.problems) - _SHOWN} more; --json lists them")
    for apk in built.apks:
        click.echo(exactly(os.path.relpath(apk.path)))
        _say(f"{apk.application_id} ({apk.variant}), signed with {apk.keystore}")
    counts = [f"{count} {word}" for word, count in asdict(ran.tests).items() if count] if ran.tests else []
    if counts:
        click.echo(", ".join(counts))
    verdict = "Failed" if not ran.ok else "Passed" if ran.tests else "Built"
    _say(f"{verdict} in {ran.seconds:.1f} s. The output is in {os.path.relpath(built.log)}.")
