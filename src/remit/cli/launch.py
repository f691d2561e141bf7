"""`remit launch`."""

import sys
from contextlib import closing, suppress
from pathlib import Path

import click

from remit.cli.asking import ask_in_terminal
from remit.cli.options import echo_json, json_option, no_sandbox_option, repo_option
from remit.core.terminal import exactly, inert
from remit.jobs import launching
from remit.jobs.devices import gate_for
from remit.qa.results import Crash

_FRAMES = 5


@click.command()
@click.option(
    "--device", default="", metavar="SERIAL", help="The device. Default: ANDROID_SERIAL, or the only one."
)
@click.option("--variant", metavar="NAME", help="An Android variant, such as freeDebug.")
@click.option("--module", metavar="NAME", help="A Gradle module, such as app.")
@click.option(
    "--apk",
    type=click.Path(exists=True, dir_okay=False, resolve_path=True, path_type=Path),
    metavar="FILE",
    help="Install this, and build nothing.",
)
@click.option("--logs", is_flag=True, help="Then print the app's log until Ctrl-C.")
@no_sandbox_option
@repo_option
@json_option
def launch(
    device: str,
    variant: str | None,
    module: str | None,
    apk: Path | None,
    logs: bool,
    no_sandbox: bool,
    repo: Path,
    as_json: bool,
) -> None:
    """Build the Android app in the sandbox, install it over your own, and start it."""
    if apk and (variant or module):
        raise click.UsageError("--apk builds nothing, so it takes no --variant or --module.")
    if logs and as_json:
        raise click.UsageError("Give --logs or --json, not both.")
    ask = ask_in_terminal()

    def get_apk() -> Path:
        if apk:
            return apk
        from remit.jobs.builds.checkout import build_apk

        return build_apk(repo, variant, module, announce=_say, ask=ask, no_sandbox=no_sandbox).path

    with closing(launching.launch(gate_for("remit launch", repo, ask), device, get_apk, _say)) as news:
        first = next(news)
        has_crashed = any(each.kind != "exception" for each in first.log.crashes)
        if as_json:
            echo_json(
                {"app": first.app, "device": first.device, "apk": first.apk, "crashes": first.log.crashes}
            )
        else:
            click.echo(exactly(f"{first.app} {'crashed' if has_crashed else 'runs'} on {first.device}."))
            _show(first, with_lines=logs)
        if logs:
            with suppress(KeyboardInterrupt):
                for later in news:
                    _show(later, with_lines=True)
    sys.exit(1 if has_crashed else 0)


def _show(launched: launching.Launched, *, with_lines: bool) -> None:
    for line in launched.log.lines if with_lines else ():
        click.echo(inert(line))
    for crash in launched.log.crashes:
        click.echo(inert(_described(crash)))


def _described(crash: Crash) -> str:
    frames = [each for each in crash.frames if each.path] or crash.frames
    places = [
        f"  {each.path or each.file}{f':{each.line}' * bool(each.line)}  {each.function}" for each in frames
    ]
    return "\n".join([f"{crash.kind}: {crash.headline}", *places[:_FRAMES]])


def _say(text: str) -> None:
    click.echo(inert(text), err=True)
