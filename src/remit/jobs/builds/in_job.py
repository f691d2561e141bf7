"""The APK of a job's tree, for the flows that judge it."""

import tempfile
from pathlib import Path

from msgspec.structs import replace

from remit.core.effects import Outcome, RunCommand
from remit.gate.asking import AskingGate
from remit.gate.gate import Gate
from remit.jobs.builds.runs import RunBuild, Runner
from remit.jobs.builds.signing import Apk, sign_all
from remit.jobs.configuration.settings import load_settings
from remit.workspace.builds import gradle_home
from remit.workspace.builds.choice import Choice
from remit.workspace.builds.commands import how_to_build
from remit.workspace.builds.outcome import require_one_apk
from remit.workspace.checks import detect_tree
from remit.workspace.project import TreeFiles
from remit.workspace.tree import Tree


def build_apk_in(gate: Gate, tree: Tree, into: Path, application_id: str = "") -> Apk:
    """From a job's running tree, offline. The APK is put in the folder `into`.

    Of several debug variants it is the first by name, among those with `application_id` if there are any.
    """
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
        require_one_apk(ran)
        signer = AskingGate(gate.record, gate.standing, base.repository.root, initiator="remit")
        return sign_all(signer, ran.apks, None, into, gate.record.notice)[0]
