"""Find a project's tests and gates by reading its files. Nothing is run."""

import re
import shlex

from remit.workspace.checks.detect_ci import workflow_files
from remit.workspace.checks.detect_gates import Gate, declared_gates
from remit.workspace.checks.detect_hooks import CONFIG
from remit.workspace.checks.detect_tasks import JUSTFILES, MAKEFILES
from remit.workspace.checks.detect_tests import suites
from remit.workspace.checks.detect_tools import FAILS_ON_OUTPUT
from remit.workspace.checks.detect_tree import Command, Project, Tree

_OFTEN_READ = (
    *(
        "pyproject.toml",
        "setup.cfg",
        "tox.ini",
        "pytest.ini",
        "ruff.toml",
        ".ruff.toml",
        "mypy.ini",
        "noxfile.py",
    ),
    *("package.json", "pnpm-workspace.yaml", "Cargo.toml", "go.work", "build.gradle", "build.gradle.kts"),
    *(".gitlab-ci.yml", CONFIG, *MAKEFILES, *JUSTFILES),
)


def detect(project: Project) -> list[Command]:
    """The tests, then the lint, type and format checks that can run here."""
    tree = _opened(project)
    return [*suites(tree), *(gate.argv for gate in declared_gates(tree) if not gate.obstacle)]


def unavailable(project: Project) -> list[str]:
    """A sentence for each declared check that `detect` leaves out."""
    tree = _opened(project)
    unread = [
        f"{path} can't be read as YAML, so its checks were not run."
        for path in (*workflow_files(tree), ".gitlab-ci.yml", CONFIG)
        if re.search(r"^[^#\s]", tree.text(path), re.M) and not tree.yaml(path)
    ]
    return [*unread, *(_sentence(gate) for gate in declared_gates(tree) if gate.obstacle)]


def _opened(project: Project) -> Tree:
    tree = Tree(project)
    tree.prefetch((*_OFTEN_READ, *workflow_files(tree)))
    return tree


def _sentence(gate: Gate) -> str:
    if gate.argv[0] == "pre-commit":
        return f"Hooks of {gate.source} were not run, since {gate.obstacle}: {', '.join(gate.argv[2:])}."
    command = shlex.join(gate.argv).replace(f"{shlex.join(FAILS_ON_OUTPUT)} ", "")
    return f"`{command}`, from {gate.source}, was not run: {gate.obstacle}."
