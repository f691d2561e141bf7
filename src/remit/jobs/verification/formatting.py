"""Run the project's formatters on a job's changed files."""

import shlex
from collections.abc import Callable, Sequence

from remit.core.effects import RunCheck
from remit.core.errors import Missing, ToolError
from remit.jobs.verification import git_trees
from remit.jobs.verification.stage import Stages
from remit.jobs.verification.verdict import Argv, Formatted
from remit.workspace.checks.detect_limits import TooIntricate
from remit.workspace.layouts import Sources
from remit.workspace.store import Change

_FILE_MODES = ("100644", "100755")
_FINISHED = (0, 1)  # hooks and fixers exit with 1 when they have changed something


class _RunFormatter(RunCheck, frozen=True):
    action = "format"

    def arguments(self) -> dict[str, object]:
        return {"argv": self.argv}


def formatted(
    stages: Stages, sources: Sources, tree: str, commands_for: Callable[[list[str]], Sequence[Argv]]
) -> Formatted:
    """It runs in a tree of its own, from which only the changed files are taken."""
    store, sources = stages.store, sources.without_services()
    changes = {each.path: each for each in store.changes(tree) if each.new and each.mode in _FILE_MODES}
    try:
        commands = commands_for(list(changes)) if changes else ()
    except TooIntricate as error:
        return Formatted(tree, faults=(error.message,))
    if not commands:
        return Formatted(tree)
    rewrites, faults = _run(stages, sources, tree, commands)
    rewrites = [each for each in rewrites if each.path in changes and each.new and each.mode in _FILE_MODES]
    moved = git_trees.renames(store, tree) if any(not changes[each.path].old for each in rewrites) else {}
    originals = [
        each._replace(new=old) for each in rewrites if (old := changes[each.path].old or moved.get(each.path))
    ]
    # Formatting a file that was never formatted would bury the job's change.
    left = {each.path for each in originals}
    if originals:
        as_it_was = git_trees.grafted(store, tree, originals)
        on_base, base_faults = _run(stages, sources, as_it_was, commands_for(sorted(left)))
        left = left if base_faults else left & {each.path for each in on_base}
    taken = [each._replace(mode=changes[each.path].mode) for each in rewrites if each.path not in left]
    paths = tuple(each.path for each in taken)
    return Formatted(git_trees.grafted(store, tree, taken), paths, tuple(sorted(left)), tuple(faults))


def _run(
    stages: Stages, sources: Sources, tree: str, commands: Sequence[Argv]
) -> tuple[list[Change], list[str]]:
    """What they rewrote, and what went wrong. One that broke off may have left half a file."""
    touched, spoilt, faults = set[str](), set[str](), list[str]()
    with stages.open("formatting", tree, sources) as stage:
        for argv in commands:
            name = shlex.join(argv[:3])
            try:
                outcome = stage.perform(_RunFormatter(argv, timeout=stages.timeout))
            except ToolError as error:
                faults.append(f"`{name}` is not installed." if isinstance(error, Missing) else str(error))
                continue
            touched.update(outcome.touched)
            if outcome.stopped_by or outcome.exit_code not in _FINISHED:
                spoilt.update(outcome.touched)
                faults.append(
                    f"`{name}` failed ({outcome.stopped_by or f'exit status {outcome.exit_code}'})."
                )
        return stage.rewritten(sorted(touched - spoilt)), faults
