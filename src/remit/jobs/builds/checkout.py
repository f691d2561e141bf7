"""Build or test the user's working files in the sandbox, and have an APK ready to install."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Literal, NamedTuple

from remit.core.interrupts import interruptible
from remit.effects import files
from remit.effects.local_folder import local_folder, workspace_root
from remit.effects.locks import FileLock
from remit.gate import trust
from remit.gate.asking import AskingGate
from remit.gate.command_rows import Ask
from remit.gate.record import Record
from remit.jobs.builds import client
from remit.jobs.builds.requests import BuildFolder, Wish
from remit.jobs.builds.signing import Apk, Key, sign_all
from remit.ledger.log import Ledger
from remit.policy.effects import Standing
from remit.workspace.builds.choice import Choice
from remit.workspace.builds.outcome import Ran, require_one_apk

Announce = Callable[[str], None]


class Built(NamedTuple):
    root: Path
    ran: Ran
    log: Path
    apks: list[Apk]


class Options(NamedTuple):
    choice: Choice = Choice()
    arguments: tuple[str, ...] = ()  # for the build tool
    key: Key | None = None  # in place of the debug key
    clean: bool = False
    no_sandbox: bool = False
    quiet: bool = False


def run(
    kind: Literal["build", "apk", "test"], folder: Path, options: Options, announce: Announce, ask: Ask | None
) -> Built:
    """On the user's working files. `announce` hears first that build logic is run, and then its output."""
    root = workspace_root(folder := folder.resolve())
    with closing((ledger := Ledger()).database):
        trust.require(ledger.grants(str(root)), str(root), None)
        local_folder(root, "builds", create=False)  # a refusal comes before the wait
        where = "unconfined" if options.no_sandbox else "in the sandbox"
        announce(f"This runs the {'tests and ' * (kind == 'test')}build logic of {root} {where}.")
        wish = Wish(
            kind=kind,
            root=str(root),
            folder="/".join(folder.relative_to(root).parts),
            choice=options.choice,
            arguments=options.arguments,
            no_sandbox=options.no_sandbox,
        )
        with _turn(root, announce) as place:
            if options.clean:
                client.stop(place)
                files.remove(place.path)
            ran = client.fulfil(ledger, place, wish, ask, None if options.quiet else announce)
            for notice in ran.notices:
                announce(notice)
            into = local_folder(root, "builds")
            files.write_whole(
                log := into / ("test.log" if kind == "test" else "build.log"), ran.output.encode()
            )
            if not ran.apks:
                return Built(root, ran, log, [])
            from remit.jobs.workspace_secrets import redactor_in

            gate = AskingGate(Record(ledger, "", redactor_in(root)), Standing(), root, ask, "remit build")
            return Built(root, ran, log, sign_all(gate, ran.apks, options.key, into, announce))


def stop(folder: Path, announce: Announce) -> None:
    """End the workspace's build sandbox, with its daemons. What was built stays."""
    with _turn(workspace_root(folder.resolve()), announce) as place:
        client.stop(place)


def build_apk(
    folder: Path,
    variant: str | None = None,
    module: str | None = None,
    *,
    announce: Announce = lambda _: None,
    ask: Ask | None = None,
    no_sandbox: bool = False,
) -> Apk:
    """From the user's working files. Raises Blocked without trust, and RemitError with the compiler's errors.

    `announce` is as for `run`. `ask` is None where nobody can be asked.
    """
    built = run("apk", folder, Options(Choice.typed(variant, module), no_sandbox=no_sandbox), announce, ask)
    require_one_apk(built.ran, f"The whole output is in {built.log}.")
    return built.apks[0]


@contextmanager
def _turn(root: Path, announce: Announce) -> Iterator[BuildFolder]:
    place = BuildFolder.of(root)
    with closing(FileLock(place.turn)) as turn:
        if not turn.acquire(wait=False):
            announce("Waiting for another build of this workspace.")
            with interruptible():
                turn.acquire()
        yield place
