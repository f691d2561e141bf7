"""Whether the tests need an install, or would run with what the machine has."""

import re
from collections.abc import Sequence
from posixpath import dirname

from remit.core.effects import RunCheck
from remit.core.errors import Missing, ToolError
from remit.gate.gate import Gate
from remit.workspace import kinds
from remit.workspace.checks import results
from remit.workspace.dependencies import ecosystems, keys
from remit.workspace.dependencies.changes import Changed, entries
from remit.workspace.dependencies.ecosystems import NODE, PYTHON
from remit.workspace.dependencies.recipes import Commands, Recipe
from remit.workspace.layouts import Sources
from remit.workspace.repository import Commit
from remit.workspace.tree import Tree

_SECONDS = 60  # a missing package stops a run long before that
_NAME = re.compile(r"[A-Za-z0-9][\w.-]*")
_LOCKED_NAME = re.compile(r'^name = "(.+)"', re.MULTILINE)
_HAS_PACKAGES = "import sys, importlib.metadata as m; [m.distribution(name) for name in sys.argv[1:]]"


def is_in_checkout(recipe: Recipe, sources: Sources) -> bool:
    """Whether the checkout has what it would install."""
    folders = [
        each
        for each in sources.carried.mounted
        if each.path.startswith(recipe.prefix) and kinds.is_dependency_folder(each.path, each.source)
    ]
    if recipe.is_configured and not ecosystems.used_by(*recipe.commands):
        return bool(folders)
    has = {
        PYTHON.name: any(kinds.is_python_environment(each.source) for each in folders),
        NODE.name: any(
            each.path.removeprefix(recipe.prefix).startswith(("node_modules", ".yarn")) for each in folders
        ),
    }
    return all(has.get(each.name) for each in (ecosystems.used_by(*recipe.commands) or recipe.ecosystems))


def packages_declared(
    recipe: Recipe, base: Commit, manifests: Sequence[str], changes: Sequence[Changed]
) -> list[str]:
    """Python's by name. Of the others it matters only whether there are any."""
    (ecosystem,) = recipe.ecosystems
    paths = [path for path in keys.files_of(recipe, base, manifests) if ecosystem.reader_of(path)]
    lines = [line for each in changes if each.ecosystem is ecosystem for line in each.added]
    if ecosystem is not PYTHON:
        declared = (entries(str(ecosystem.reader_of(path)), base.read(path)) for path in paths)
        return lines or sorted(next(filter(None, declared), ()))
    lines += recipe.requirements
    for path in paths:
        if path in recipe.named_paths or (
            ecosystem.is_lock(path) and dirname(path) == recipe.folder.strip(".")
        ):
            text = base.read(path)
            lines += _LOCKED_NAME.findall(text) if ecosystem.is_lock(path) else entries("lines", text)
    # What has no name, such as `-e .`, can't be looked for, and so counts as missing.
    return sorted(
        {
            name[0] if (name := _NAME.match(line)) else "?"
            for line in lines
            if not line.startswith(("--", "-i"))
        }
    )


class Trial:
    def __init__(self, gate: Gate, tree: Tree, checks: Commands) -> None:
        self._gate, self._tree, self._checks = gate, tree, checks
        self._runs: list[tuple[int, str | None]] = []

    def has_all(self, recipe: Recipe, python_packages: Sequence[str]) -> bool:
        """The quick test. It fails for any declared package, also one that no test loads."""
        (ecosystem,) = recipe.ecosystems
        argv = (
            ("python3", "-c", _HAS_PACKAGES, *python_packages)
            if ecosystem is PYTHON
            else ecosystem.probe.split()
        )
        probe = RunCheck(tuple(argv), recipe.folder, _SECONDS, on="trial")
        try:
            return bool(argv) and self._gate.perform(probe, self._tree, "remit").exit_code == 0
        except ToolError:
            return False

    def misses_a_package(self, recipe: Recipe, *, even_if_tests_pass: bool, each_must_pass: bool) -> bool:
        (ecosystem,) = recipe.ecosystems
        self._runs = self._runs or [self._run(argv) for argv in self._checks]
        if not (even_if_tests_pass or each_must_pass) and any(passes for passes, _ in self._runs):
            return False
        return any(
            not ecosystem.variable if failure is None else re.search(ecosystem.missing, failure, re.MULTILINE)
            for passes, failure in self._runs
            if even_if_tests_pass or not passes
        )

    def _run(self, argv: tuple[str, ...]) -> tuple[int, str | None]:
        """How many tests pass, and the output if it fails. That is None if its program is missing."""
        command = results.instrument(argv, self._tree.temp)
        env = tuple(command.env.items())
        check = RunCheck(command.argv, timeout=_SECONDS, env=env, reports=command.reports, on="trial")
        try:
            outcome = self._gate.perform(check, self._tree, "remit")
        except ToolError as error:
            return 0, None if isinstance(error, Missing) else ""
        passes = results.parse(outcome.exit_code, False, outcome.text, outcome.reports).pass_count
        return passes, outcome.text if outcome.exit_code and not outcome.stopped_by else ""
