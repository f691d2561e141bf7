"""The `remit` command. Each subcommand's module is imported only when it is used."""

import gc
import importlib
import sys

import click

from remit import __version__
from remit.core.errors import explain
from remit.core.terminal import inert

GROUPS = {
    "Get started": "demo setup trust init doctor",
    "Hand over a task": "submit status watch follow cancel unblock",
    "Review its work": "diff merge reject approvals approve deny",
    "Work beside it": "chat run undo brain",
    "Operate your app": "sync login tools call",
    "Build and test": "build test launch devices qa",
    "Use it elsewhere": "serve tokens mcp acp fleet",
    "See what leaves": "preview requests history scan",
    "Keep house": "config keys gc diagnostics",
}
# The module of remit.cli that has a command, where that is not of its own name.
_MODULES = {
    **dict.fromkeys(("follow", "cancel", "unblock"), "control"),
    **dict.fromkeys(("approve", "deny"), "approvals"),
    "run": "chat",
    "reject": "merge",
    "test": "build",
    "init": "config",
}
COMMANDS = {name: _MODULES.get(name, name) for names in GROUPS.values() for name in names.split()}
_SPELLINGS = {"--confirm=true": "--confirm", "--confirm=false": "--no-confirm"}


class LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(title, names.replace(" ", ", ")) for title, names in GROUPS.items()])
        formatter.write_paragraph()
        formatter.write_text("Try `remit demo`. `remit COMMAND --help` explains each.")

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        # An option with an optional value would take the PROMPT after it for one.
        end = args.index("--") if "--" in args else len(args)
        return super().parse_args(
            ctx, [_SPELLINGS.get(each.lower(), each) for each in args[:end]] + args[end:]
        )

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = getattr(importlib.import_module(f"remit.cli.{COMMANDS[cmd_name]}"), cmd_name)
        return command


@click.group(cls=LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="remit")
@click.option("--debug", is_flag=True, expose_value=False, help="Show a traceback when something fails.")
def remit() -> None:
    """Turn a task into a verified review branch, inside a sandbox and a budget."""


def main() -> None:
    # Imports make many objects and little garbage, and at the exit none needs collecting.
    gc.set_threshold(50_000)
    try:
        remit()
    except Exception as error:
        if "--debug" in sys.argv:
            raise
        failure = explain(error)
        click.echo(inert(f"remit: {failure.message}\n{failure.hint}".rstrip()), err=True)
        sys.exit(failure.exit_status)
    finally:
        gc.freeze()
