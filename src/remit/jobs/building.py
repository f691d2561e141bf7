"""Build or test a workspace in the sandbox, and have an Android app's APK ready to install."""

import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

from msgspec.structs import replace

from remit.core.effects import Outcome, RunCommand
from remit.core.errors import RemitError, UsageError
from remit.core.interrupts import interruptible
from remit.effects import files
from remit.effects.local_folder import local_folder, workspace_root
from remit.effects.locks import FileLock
from remit.gate import trust
from remit.gate.asking import AskingGate
from remit.gate.command_rows import Ask
from remit.gate.gate import Gate
from remit.gate.record import Record
from remit.jobs import build_client, build_signing
from remit.jobs.build_requests import BuildFolder, Wish
from remit.jobs.build_signing import Key
from remit.jobs.configuration.settings import load_settings
from remit.ledger.log import Ledger
from remit.policy.effects import Standing
from remit.workspace.builds.choice import Choice
from remit.workspace.builds.outcome import Ran, Unsigned

if TYPE_CHECKING:
    from remit.workspace.tree import Tree

Announce = Callable[[str], None]
_ERRORS_IN_A_MESSAGE = 20


class Apk(NamedTuple):
    path: Path  # outside the sandbox, and signed
    application_id: str
    variant: str
    keystore: Path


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
                build_client.stop(place)
                files.remove(place.path)
            ran = build_client.fulfil(ledger, place, wish, ask, None if options.quiet else announce)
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
            return Built(root, ran, log, _signed(gate, ran.apks, options.key, into, announce))


def stop(folder: Path, announce: Announce) -> None:
    """End the workspace's build sandbox, with its daemons. What was built stays."""
    with _turn(workspace_root(folder.resolve()), announce) as place:
        build_client.stop(place)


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
    _require_one(built.ran, f"The whole output is in {built.log}.")
    return built.apks[0]


def build_apk_in(gate: Gate, tree: "Tree", into: Path, application_id: str = "") -> Apk:
    """From a job's running tree, offline. The APK is put in the folder `into`.

    Of several debug variants it is the first by name, among those with `application_id` if there are any.
    """
    from remit.jobs.build_runs import RunBuild, Runner
    from remit.workspace.builds import gradle_home
    from remit.workspace.builds.commands import how_to_build
    from remit.workspace.checks import detect_tree
    from remit.workspace.project import TreeFiles

    base = tree.sources.snapshot.base
    present, gone = tree.layout.differences(tree.sources.is_watched)
    listing = sorted({*base.files, *present} - gone)
    project = detect_tree.Tree(TreeFiles(base, tree.sources.env, tree, listing))
    build = how_to_build(project, Choice(), must_be_app=True)
    env = {}
    if tree.tier != "namespaces":  # where the user's Gradle home is read-only, not copy-on-write
        env = gradle_home.variables(tree.sources, tree.root)
        tree.perform(gradle_home.furnishing(tree.sources))

    def perform(command: RunCommand) -> Outcome:
        return gate.perform(replace(command, env=tuple(env.items())), tree, "remit")

    # The tree may have the user's build folder. No APK from there must pass for the job's.
    assert build.app
    perform(RunBuild(("rm", "-rf", "--", *build.app.outputs)))
    runner = Runner(gate.record, tree, listing, perform, load_settings().verify_timeout)
    into.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=into) as scratch:
        ran = runner.build(build, (), Path(scratch))
        fitting = [each for each in ran.apks if each.application_id == application_id] or ran.apks
        first = min((each.variant for each in fitting), default="")
        ran.apks = [each for each in fitting if each.variant == first]
        if len(ran.apks) < len(fitting):
            gate.record.notice(f"Of several variants, the flows run on {first}.")
        _require_one(ran, "")
        signer = AskingGate(gate.record, gate.standing, base.repository.root, initiator="remit")
        return _signed(signer, ran.apks, None, into, gate.record.notice)[0]


@contextmanager
def _turn(root: Path, announce: Announce) -> Iterator[BuildFolder]:
    place = BuildFolder.of(root)
    with closing(FileLock(place.turn)) as turn:
        if not turn.acquire(wait=False):
            announce("Waiting for another build of this workspace.")
            with interruptible():
                turn.acquire()
        yield place


def _signed(
    gate: AskingGate, apks: Sequence[Unsigned], key: Key | None, into: Path, notice: Announce
) -> list[Apk]:
    key = key or build_signing.debug_key(gate.root, apks[0].module_folder, notice)
    paths = build_signing.sign_all(gate, apks, key, into)
    return [
        Apk(path, apk.application_id, apk.variant, key.keystore)
        for apk, path in zip(apks, paths, strict=True)
    ]


def _require_one(ran: Ran, hint: str) -> None:
    if not ran.ok:
        errors = [str(each) for each in ran.problems if each.severity == "error"]
        raise RemitError("\n".join(["The build failed.", *errors[:_ERRORS_IN_A_MESSAGE]]), hint)
    if len(variants := sorted({each.variant for each in ran.apks})) > 1:
        raise UsageError(
            f"The app has several variants: {', '.join(variants)}.", "Choose one with --variant."
        )
    if len(ran.apks) > 1:
        raise RemitError(
            "The build makes one APK for each ABI or density.", "Set `universalApk true` in its splits."
        )
