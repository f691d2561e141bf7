"""`remit qa`."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click
import msgspec

from remit.cli.options import (
    Command,
    echo_json,
    is_interactive,
    json_option,
    model_option,
    privacy_option,
    repo_option,
)
from remit.cli.qa_credentials import credential
from remit.core.errors import RemitError, UsageError
from remit.core.terminal import inert
from remit.effects.local_folder import workspace_root

if TYPE_CHECKING:
    from remit.core.event import Event
    from remit.core.job import Privacy
    from remit.qa.gate import FlowGate
    from remit.qa.results import FlowResult, StepResult

_FILE = click.Path(exists=True, dir_okay=False, resolve_path=True, path_type=Path)
_OUTPUT = click.Path(dir_okay=False, writable=True, path_type=Path)
_flows_argument = click.argument("flows", metavar="[FLOW]...", nargs=-1)


def _device_options(command: Command) -> Command:
    command = click.option(
        "--device", default="", metavar="SERIAL", help="The device. Default: ANDROID_SERIAL, or the only one."
    )(command)
    kinds = click.Choice(["uiautomator2", "adb"])
    return click.option(
        "--driver", type=kinds, help="For Android. Default: adb on a phone, else the fastest."
    )(command)


@click.group()
def qa() -> None:
    """Plan, check and run flows in Maestro's format, on Android or in a browser."""


qa.add_command(credential)


@qa.command()
@_flows_argument
@repo_option
@json_option
def check(flows: tuple[str, ...], repo: Path, as_json: bool) -> None:
    """Validate flows, with no device. FLOW is a file or a folder. Default: .remit/flows/."""
    from remit.qa.format.suite import read_suite
    from remit.qa.report.terminal import check_summary

    suite = read_suite(workspace_root(repo), flows)
    if not suite.flows and not suite.problems:
        raise RemitError("There is no flow to check.", "Name a flow's file, or a folder that has some.")
    if suite.problems:  # which quote the files
        from remit.jobs.workspace_secrets import redactor_in

        redact = redactor_in(repo).redact
        suite.problems = [
            msgspec.structs.replace(each, message=redact(each.message)) for each in suite.problems
        ]
    if as_json:
        echo_json(suite.problems)
    else:
        for problem in suite.problems:
            click.echo(inert(str(problem)))
        click.echo(check_summary(suite), err=True)
    sys.exit(int(bool(suite.obstacles)))


@qa.command()
@_flows_argument
@click.option(
    "-e",
    "--env",
    "variables",
    multiple=True,
    metavar="NAME=VALUE",
    help="A variable for the flows. Repeatable.",
)
@click.option(
    "--include-tags", multiple=True, metavar="A,B", help="Only flows with one of these tags. Repeatable."
)
@click.option(
    "--exclude-tags", multiple=True, metavar="A,B", help="No flow with one of these tags. Repeatable."
)
@click.option("--apk", "packages", multiple=True, type=_FILE, help="Install this APK first. Repeatable.")
@_device_options
@click.option("--headed", is_flag=True, help="Show the browser.")
@click.option(
    "--timeout",
    type=click.FloatRange(0, 3600),
    metavar="SECONDS",
    help="How long a step waits for an element. Default: 17.",
)
@click.option("--report", type=_OUTPUT, metavar="FILE", help="Also put the HTML report here.")
@click.option("--junit", type=_OUTPUT, metavar="FILE", help="Also put the JUnit XML here.")
@repo_option
@json_option
def run(
    flows: tuple[str, ...],
    variables: tuple[str, ...],
    include_tags: tuple[str, ...],
    exclude_tags: tuple[str, ...],
    packages: tuple[Path, ...],
    device: str,
    driver: str | None,
    headed: bool,
    timeout: float | None,
    report: Path | None,
    junit: Path | None,
    repo: Path,
    as_json: bool,
) -> None:
    """Run flows, and keep the evidence of each step. FLOW is a file or a folder. Default: .remit/flows/."""
    from remit.qa.format.suite import read_suite
    from remit.qa.playing.stage import WAIT_SECONDS
    from remit.qa.report.files import JUNIT, PAGE
    from remit.qa.report.terminal import run_summary
    from remit.qa.run import Wishes, run_flows

    if not all(each.find("=") > 0 for each in variables):
        raise UsageError("A variable is given as `-e NAME=VALUE`.")
    gate = _gate(repo, "remit qa run")
    wishes = Wishes(
        env=dict(each.split("=", 1) for each in variables),
        environment=os.environ,
        packages=packages,
        device=device,
        driver=driver or "",
        headed=headed,
        wait_seconds=WAIT_SECONDS if timeout is None else timeout,
        may_prompt=is_interactive(),
        progress=_show_step,
    )
    suite = read_suite(gate.root, flows, _tags(include_tags), _tags(exclude_tags))
    for warning in (each for each in suite.problems if each.kind == "ignored"):
        click.echo(inert(str(warning)), err=True)
    result, folder = run_flows(suite, gate, wishes)
    for name, copy in ((PAGE, report), (JUNIT, junit)):
        if copy:
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes((folder / name).read_bytes())
    if as_json:
        places = {"folder": folder, "report": folder / PAGE, "junit": folder / JUNIT}
        echo_json(msgspec.to_builtins(result) | {name: str(path) for name, path in places.items()})
    else:
        click.echo(inert("\n".join([*run_summary(result), f"The report is {report or folder / PAGE}"])))
    sys.exit(int(result.status != "passed"))


@qa.command()
@click.argument("goal")
@click.option(
    "--app",
    default="",
    metavar="ID|URL",
    help="The app to try. Default: that of --apk, or the workspace's only one.",
)
@click.option(
    "--name", default="", metavar="NAME", help="The flow's file name. Default: the goal's first words."
)
@click.option(
    "--credential",
    "credentials",
    multiple=True,
    metavar="NAME",
    help="A credential that the flow may type. Repeatable.",
)
@click.option("--apk", "packages", multiple=True, type=_FILE, help="Install this APK first. Repeatable.")
@_device_options
@click.option("--headed", is_flag=True, help="Show the browser.")
@model_option
@click.option(
    "--budget", type=float, metavar="USD", help="The most that it may cost. Default: your settings, or 1.00."
)
@privacy_option
@repo_option
@json_option
def plan(
    goal: str,
    app: str,
    name: str,
    credentials: tuple[str, ...],
    packages: tuple[Path, ...],
    device: str,
    driver: str | None,
    headed: bool,
    model: str | None,
    budget: float | None,
    privacy: "Privacy",
    repo: Path,
    as_json: bool,
) -> None:
    """Have the agent draft a flow for GOAL on the live app. It is saved once a replay has passed."""
    from remit.chat.opening import Options
    from remit.chat.planning import Wanted, plan_flow
    from remit.cli.asking import ask_in_terminal
    from remit.core.job import dollars
    from remit.jobs.request import checked_text
    from remit.qa.report.files import PAGE
    from remit.qa.run import Wishes

    wanted = Wanted(
        checked_text(goal, "goal", 'remit qa plan "sign in and open the cart"'), app, name, credentials
    )
    wishes = Wishes(
        environment=os.environ,
        packages=packages,
        device=device,
        driver=driver or "",
        headed=headed,
        may_prompt=is_interactive(),
        progress=_show_tried,
    )
    options = Options(folder=repo, model=model, budget=budget, privacy=privacy)
    planned = plan_flow(
        wanted, options, wishes, ask_in_terminal(), lambda text: click.echo(inert(text), err=True)
    )
    report = str(planned.run / PAGE)
    if as_json:
        echo_json(
            {"flow": planned.path, "text": planned.text, "report": report, "spent_usd": planned.spent_usd}
        )
    else:
        saved = (
            f"Saved {planned.path}, for {dollars(planned.spent_usd)}. The report of its replay is {report}"
        )
        click.echo(inert(f"{planned.text}\n{saved}\nRun it with `remit qa run {Path(planned.path).stem}`."))


@qa.command()
@click.option("--dump", type=_FILE, help="A saved Android screen dump, in place of the device's screen.")
@click.option("--select", "typed", metavar="YAML", help="Show only the element that a step would act on.")
@_device_options
@repo_option
@json_option
def inspect(
    dump: Path | None, typed: str | None, device: str, driver: str | None, repo: Path, as_json: bool
) -> None:
    """Show the elements of an Android screen, or try a selector on them."""
    from remit.jobs.workspace_secrets import redactor_in
    from remit.qa import inspecting
    from remit.qa.format.reading import read_selector

    selector = None if typed is None else read_selector(typed)
    if dump:
        root, redactor = inspecting.saved_screen(dump), redactor_in(repo)
    else:
        gate = _gate(repo, "remit qa inspect")
        root, redactor = inspecting.live_screen(gate, device, driver or ""), gate.record.redactor
    root = root.relabelled(redactor.redact)
    shown = [(0, inspecting.selected(root, selector))] if selector else list(inspecting.outline(root))
    if as_json:
        facts = [
            inspecting.facts(element) | ({} if selector else {"depth": depth}) for depth, element in shown
        ]
        echo_json(facts[0] if selector else facts)
    else:
        click.echo("\n".join("  " * depth + inspecting.line(element) for depth, element in shown))


def _gate(repo: Path, command: str) -> "FlowGate":
    from remit.cli.asking import ask_in_terminal
    from remit.gate.record import Record
    from remit.jobs.configuration.config import load_config
    from remit.jobs.workspace_secrets import redactor_in
    from remit.ledger.log import Ledger
    from remit.policy.effects import Standing
    from remit.qa.gate import FlowGate

    root = workspace_root(repo)
    standing = Standing(local_only=load_config(root).privacy == "local_only")
    (ledger := Ledger()).listener = _show_notice
    return FlowGate(Record(ledger, "", redactor_in(root)), standing, root, ask_in_terminal(), command)


def _tags(lists: tuple[str, ...]) -> set[str]:
    return {tag.strip() for each in lists for tag in each.split(",") if tag.strip()}


def _show_step(flow: "FlowResult", step: "StepResult") -> None:
    from remit.qa.report.terminal import step_line

    click.echo(step_line(step), err=True)


def _show_tried(flow: "FlowResult", step: "StepResult") -> None:
    from remit.qa.report.terminal import step_line

    click.echo(step_line(step, with_place=False), err=True)


def _show_notice(event: "Event") -> None:
    if event.kind == "notice":
        click.echo(inert(event.facts["text"]), err=True)
