"""The commands that a project's CI runs on a push or a pull request."""

import re
from collections.abc import Iterator
from typing import Any

from remit.workspace.checks.detect_shell import Call, calls, joined
from remit.workspace.checks.detect_tree import Tree, items, strings, table

_EVENTS = frozenset(("push", "pull_request", "pull_request_target", "merge_group", "workflow_call"))
_NO_GATE = re.compile(r"release|publish|deploy|nightly|bench|docs|pages|codeql|label|stale|update", re.I)
# Actions that run a tool: the command, its usual arguments, and the inputs that replace them.
_ACTIONS = {
    "golangci/golangci-lint-action": ("golangci-lint run", "", ("args",)),
    "dominikh/staticcheck-action": ("staticcheck", "./...", ()),
    "astral-sh/ruff-action": ("ruff", "check", ("args", "src")),
    "chartboost/ruff-action": ("ruff", "check", ("args", "src")),
    "psf/black": ("black", ".", ("options", "src")),
    "jakebailey/pyright-action": ("pyright", "", ("extra-args",)),
    "codespell-project/actions-codespell": ("codespell", "", ()),
    "actions-rs/cargo": ("cargo", "", ("command", "args")),
    "actions-rs/clippy-check": ("cargo clippy", "", ("args",)),
    "actions-rust-lang/rustfmt": ("cargo fmt", "--all --check", ()),
}


def workflow_files(tree: Tree) -> list[str]:
    found = [path for path in tree.paths if path.startswith(".github/workflows/")]
    return [path for path in found if path.endswith((".yml", ".yaml")) and not path.endswith(".lock.yml")]


def ci_calls(tree: Tree) -> Iterator[tuple[str, Call]]:
    """Each with the file that has it. Jobs and steps that may fail are no gates."""
    for path in workflow_files(tree):
        if _NO_GATE.search(path) and not re.search(r"\bpull_request\b *[:,\]\n]", tree.text(path)):
            continue
        workflow = tree.yaml(path)
        events = workflow.get("on")
        if _EVENTS.intersection(table(events) or strings(events)):
            for job in map(table, table(workflow, "jobs").values()):
                if job.get("continue-on-error") is not True:
                    yield from ((path, call) for call in _github_job(workflow, job))
    for name, job in tree.yaml(".gitlab-ci.yml").items():
        is_gate = not table(job).get("allow_failure") and table(job).get("when") != "manual"
        if is_gate and not _NO_GATE.search(str(name)):
            script = "\n".join(strings(table(job).get("script")))
            yield from ((".gitlab-ci.yml", call) for call in calls(script))


def _github_job(workflow: dict[str, Any], job: dict[str, Any]) -> Iterator[Call]:
    defaults = table(workflow, "defaults", "run") | table(job, "defaults", "run")
    for step in map(table, items(job.get("steps"))):
        if step.get("continue-on-error") is True:
            continue
        inputs = table(step, "with")
        folder = joined("", str((defaults | inputs | step).get("working-directory", "")))
        script = "\n".join(strings(step.get("run")))
        if action := _ACTIONS.get(str(step.get("uses")).partition("@")[0]):
            program, usual, names = action
            given = [text for name in names for text in strings(inputs.get(name))]
            script = " ".join((program, *(given or [usual]))).replace("\n", " ")
        variables = table(workflow, "env") | table(job, "env") | table(step, "env")
        known = {name: value for name, value in variables.items() if isinstance(value, str)}
        flags = tuple(f"{name}={known[name]}" for name in ("RUSTFLAGS", "NODE_OPTIONS") if name in known)
        for call in calls(_in_matrix(script, table(job, "strategy", "matrix")), folder, known):
            yield call._replace(env=flags + call.env)


def _in_matrix(script: str, matrix: dict[str, Any]) -> str:
    """A line that takes a task's name from the matrix is repeated for each name."""
    found = re.search(r"(?:run|make|just|-e|pnpm|yarn) (\$\{\{ *matrix\.([\w-]+)[^}]*\}\})", script)
    if not found:
        return script
    rows = [matrix, *map(table, items(matrix.get("include")))]
    values = [value for row in rows for value in strings(row.get(found[2]))]
    return "\n".join(script.replace(found[1], value) for value in values[:50]) or script
