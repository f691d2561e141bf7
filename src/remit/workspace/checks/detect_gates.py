"""The lint, type and format checks that a project declares, each in a form that only checks."""

import re
from collections.abc import Iterable, Iterator
from posixpath import relpath
from typing import NamedTuple

from remit.workspace.checks import detect_hooks
from remit.workspace.checks.detect_ci import ci_calls, workflow_files
from remit.workspace.checks.detect_shell import Call
from remit.workspace.checks.detect_tasks import (
    MOST_TASKS,
    Task,
    every_member,
    leaves,
    rules,
    scripts,
    tasks_of,
    tox_environments,
)
from remit.workspace.checks.detect_tools import (
    COMPILERS,
    FAILS_ON_OUTPUT,
    GO_FORMATTERS,
    GRADLE_TASKS,
    Use,
    use_of,
    usual,
)
from remit.workspace.checks.detect_tree import Command, Tree, in_folder, is_aside
from remit.workspace.checks.gates_names import is_check_name, is_chore, is_inert, is_other_work, runs_tests
from remit.workspace.checks.packages_members import matching, node_members

_USUAL_NAME = re.compile(
    r"(?:(?:test|check|lint|ci)[:_-])?(?:lint|vet|clippy|mypy|pyright|eslint|tsc|style|typing|types|type[:_-]?check)"
    r"(?:[:_-]check)?|(?:format|fmt|prettier)[:_-]?check|(?:check|lint|test)[:_-]?(?:format|fmt|prettier)|check"
)
_WRITES = re.compile(
    r"--(?:fix|write|watch|apply)\b"
    r"|\b(?:install|sync|tidy|publish|deploy|release|push|commit|curl|wget|docker|rm)\b"
)
# Each tool's own settings files, by how their names begin, and its section in a shared one.
_SETTINGS = {
    "ruff check": (("ruff.toml", ".ruff.toml"), r"tool\.ruff(?!\.format)"),
    "ruff format": ((), r"tool\.ruff\.format|format"),
    "black": ((), r"tool\.black"),
    "isort": ((".isort.cfg",), r"(?:tool[.:])?isort"),
    "flake8": ((".flake8",), "flake8"),
    "pylint": ((".pylintrc", "pylintrc"), r"tool\.pylint"),
    "mypy": (("mypy.ini", ".mypy.ini"), r"(?:tool\.)?mypy"),
    "pyright": (("pyrightconfig.json",), r"tool\.pyright"),
    "eslint": (("eslint.config.", ".eslintrc"), ""),
    "biome check": (("biome.json",), ""),
    "prettier": ((".prettierrc", "prettier.config."), ""),
    "golangci-lint run": ((".golangci.",), ""),
    "cargo clippy": (("clippy.toml", ".clippy.toml"), r"(?:workspace\.)?lints\.clippy"),
    "cargo fmt": (("rustfmt.toml", ".rustfmt.toml"), ""),
}
_SHARED_SETTINGS = ("pyproject.toml", "setup.cfg", "tox.ini", "ruff.toml", ".ruff.toml", "Cargo.toml")
_GRADLE_SCRIPTS = ("build.gradle", "build.gradle.kts")


class Gate(NamedTuple):
    argv: Command
    uses: tuple[tuple[str, Use], ...] = ()
    """The known tools that it runs, each with its folder."""
    obstacle: str = ""
    """Why it can't run here, as a clause."""
    source: str = ""


def declared_gates(tree: Tree) -> list[Gate]:
    """CI knows best which checks count, and with what arguments. Later sources add only other tools."""
    found: list[Gate] = []

    def add(gates: Iterable[Gate], source: str = "") -> None:
        covered = {(folder, _family(use)) for gate in found for folder, use in gate.uses}
        for gate in gates:
            is_covered = all({(at, _family(use)), ("", _family(use))} & covered for at, use in gate.uses)
            if not (gate.uses and is_covered) and all(gate.argv != other.argv for other in found):
                found.append(gate._replace(source=gate.source or source))

    add(gate._replace(source=path) for path, call in ci_calls(tree) for gate in _of_call(tree, call, set()))
    has_ci = bool(found)
    hooks = detect_hooks.hooks(tree)
    run_hooks = detect_hooks.through_pre_commit(tree, hooks)
    add(_of_hooks(tree, hooks, run_hooks), detect_hooks.CONFIG)
    members = {*node_members(tree)}
    is_one_project = tree.has("go.mod", "Cargo.toml", "settings.gradle", "settings.gradle.kts") or members
    nested = [] if is_one_project or has_ci else tree.nested_projects()
    for here in (tree, *map(tree.at, nested)):
        for source, call in _usual_tasks(here):
            if not has_ci or source == "package.json":
                add(_of_call(tree, call, set()), source)
        add(_of_settings(here, has_ci), "its settings")
        add(_of_gradle(here, _gradle_plugin_tasks(here)), "the Gradle build")
    # Hooks may rewrite files, so nothing runs after them.
    return sorted(found, key=lambda gate: gate.argv[:3] == detect_hooks.RUN_HOOKS[:3])


def configured(tree: Tree) -> Iterator[Use]:
    """The tools that have settings in this folder."""
    shared = tree.text(*_SHARED_SETTINGS)
    for name, (files, section) in _SETTINGS.items():
        if tree.has_like(*files) or (section and re.search(rf"^\[(?:{section})[.\]]", shared, re.M)):
            yield _usual_here(tree, name)


def launcher(tree: Tree, use: Use) -> Command:
    """How to start the tool's program in this folder. Empty if it isn't installed."""
    project, program = tree.project, use.name.split()[0]
    if use.tool.runtime == "node" or program.endswith("pyright"):
        if found := node_program(tree, program):
            return found
    elif program == "cargo":
        helper = f"cargo-{use.name.split()[1]}"
        # rustup has a stand-in on the PATH for each component, installed or not.
        in_toolchains = f"~/.rustup/toolchains/*/bin/{helper}"
        is_stand_in = project.has_installed("~/.rustup/toolchains") and not project.has_installed(
            in_toolchains
        )
        return ("cargo",) if project.has_program(helper) and not is_stand_in else ()
    if project.has_program(program):
        return (program,)
    if use.tool.runtime == "python" and project.has_module(program):
        return ("python" if project.has_program("python") else "python3", "-m", program)
    return ()


def node_program(tree: Tree, program: str) -> Command:
    parts = tree.folder.split("/") if tree.folder else []
    for depth in range(len(parts), -1, -1):
        path = "/".join((*parts[:depth], "node_modules/.bin", program))
        if tree.project.has_installed(path):
            return (relpath(f"/{path}", f"/{tree.folder}"),)
    is_plug_and_play = tree.project.has_installed(".pnp.cjs") and tree.has("yarn.lock")
    return ("yarn", "run", "--binaries-only", program) if is_plug_and_play else ()


def _family(use: Use) -> str:
    return {"biome ci": "biome check", "basedpyright": "pyright"}.get(use.name, use.name)


def _usual_here(tree: Tree, name: str) -> Use:
    if name == "mypy" and re.search(
        r"^\[(?:tool\.)?mypy\]\n(?:(?!\[).*\n)*?(?:files|packages|modules) *=",
        tree.text("mypy.ini", ".mypy.ini", "pyproject.toml", "setup.cfg"),
        re.M,
    ):
        return Use(name, ())
    if name in ("mypy", "pylint") and any(path.startswith("src/") for path in tree.ending(".py")):
        return Use(name, (*usual(name).arguments[:-1], "src"))
    if name == "cargo clippy" and "workspace" in tree.toml("Cargo.toml"):
        return Use(name, ("--workspace",))
    return usual(name)


def _usual_tasks(tree: Tree) -> Iterator[tuple[str, Call]]:
    for name, script in scripts(tree).items():
        only_checks = name in ("format", "fmt", "prettier") and re.search(
            r" --(?:check|list-different)", script
        )
        if only_checks or _USUAL_NAME.fullmatch(name):
            yield "package.json", Call(tree.folder, ("npm", "run", name))
    members = [] if tree.folder else node_members(tree)
    for name in sorted({name for member in members for name in scripts(tree.at(member))} - {*scripts(tree)}):
        if _USUAL_NAME.fullmatch(name):
            yield "the packages' scripts", Call("", every_member(tree, name))
    for program, source in (("make", "the Makefile"), ("just", "the justfile")):
        for name in filter(_USUAL_NAME.fullmatch, rules(tree, program)):
            yield source, Call(tree.folder, (program, name))
    for name in filter(is_check_name, tox_environments(tree)):
        yield "tox's settings", Call(tree.folder, ("tox", "-e", name))


def _of_settings(tree: Tree, has_ci: bool) -> Iterator[Gate]:
    """Settings alone may be there for an editor. CI that runs other checks says which count."""
    root = tree.at("")
    in_ci = root.text(*workflow_files(root), "noxfile.py") if has_ci else ""
    in_scripts = " ".join(text for name, text in scripts(tree).items() if _USUAL_NAME.fullmatch(name))
    for use in configured(tree):
        name = re.compile(rf"\b{use.name if 'cargo' in use.name else use.name.split()[0]}\b")
        if (not has_ci or name.search(in_ci)) and not name.search(in_scripts):
            yield _of_use(tree, Call(tree.folder, ()), use)


def _of_call(
    tree: Tree, call: Call, seen: set[tuple[str, Command]], in_check: bool = False
) -> Iterator[Gate]:
    key = (call.folder, call.words)
    if key in seen or len(seen) > MOST_TASKS or re.search(r"^/|^\.\.|\$", call.folder) or not call.words:
        return
    seen.add(key)
    tree.require_time()
    if call.folder and (is_aside(call.folder) or not tree.at(call.folder).paths):
        return
    if use := use_of(call.words):
        is_build = use.name in COMPILERS and not in_check and "--noEmit" not in use.arguments
        is_for_other_machine = use.name == "cargo clippy" and re.search(
            r"--target\b", " ".join(use.arguments)
        )
        if not is_build and not is_for_other_machine:
            yield _of_use(tree, call, use)
    elif call.words[0] in ("./gradlew", "gradle"):
        here = tree.at(call.folder)
        tasks = [word for word in call.words if word.rpartition(":")[2] in GRADLE_TASKS]
        yield from _of_gradle(here, tasks)
    for task in tasks_of(tree, call):
        is_test_command = task.name == "test" and task.argv[:1] in (("npm",), ("pnpm",), ("yarn",))
        if is_other_work(task.name) or is_test_command:
            continue
        if gate := _of_whole_task(tree, task):
            yield gate
        else:
            for step in task.steps:
                if (is_check_name(task.name) if task.name else in_check) and _is_unknown(tree, step):
                    why = (
                        "its launcher may need the network" if step.fetches else "remit doesn't know the tool"
                    )
                    yield Gate(in_folder(step.folder, step.words), (), why)
                yield from _of_call(tree, step, seen, in_check or is_check_name(task.name))


def _is_unknown(tree: Tree, call: Call) -> bool:
    is_known = (
        is_inert(call) or is_chore(call) or use_of(call.words) or runs_tests(call) or tasks_of(tree, call)
    )
    return not is_known and call.words[0] not in ("pre-commit", "prek", "./gradlew", "gradle")


def _of_whole_task(tree: Tree, task: Task) -> Gate | None:
    """None if it is better taken apart: in `a && b`, an old finding of `a` would hide what `b` finds."""
    if not task.argv or not is_check_name(task.name):
        return None
    steps = [step for step in leaves(tree, task.steps) if not is_inert(step)]
    uses = [(step.folder, use) for step in steps if (use := use_of(step.words))]
    unknown = [step for step in steps if not use_of(step.words)]
    if (
        not steps
        or any(use.writes for _, use in uses)
        or any(step.fetches or runs_tests(step) for step in steps)
    ):
        return None
    if any(
        _WRITES.search(" ".join(step.words)) or step.words[0] in ("pre-commit", "tox") for step in unknown
    ):
        return None
    is_script = task.argv[0] not in ("make", "just")
    if not is_script and not uses and task.name == "check":
        return None  # To make, `check` usually means the tests.
    if not task.fans_out:
        inner = [tasks_of(tree, step) for step in task.steps if not is_inert(step)]
        only_gathers = all(each and is_check_name(each[0].name) for each in inner)
        if only_gathers or any(other.fans_out for each in inner for other in each):
            return None
        is_as_written = len(steps) == 1 and any({*use.checking()} == {*steps[0].words} for _, use in uses)
        if not unknown and not (is_script and is_as_written):
            return None
    here = tree.at(task.folder)
    runner = (node_program(here, "turbo") or ("turbo",)) if task.argv[0] == "turbo" else task.argv[:1]
    missing = [step.words[0] for step in (Call(task.folder, task.argv), *steps) if not _can_start(tree, step)]
    if missing and uses and len(steps) > 1 and not (task.fans_out and len(missing) >= len(steps)):
        return None
    obstacle = f"{missing[0]} is not installed" if missing else ""
    return Gate(in_folder(task.folder, (*runner, *task.argv[1:])), tuple(uses), obstacle)


def _can_start(tree: Tree, call: Call) -> bool:
    here, program = tree.at(call.folder), call.words[0]
    if use := use_of(call.words):
        return bool(launcher(here, use))
    return here.has(program.removeprefix("./")) or bool(
        tree.project.has_program(program) or node_program(here, program)
    )


def _of_use(tree: Tree, call: Call, use: Use) -> Gate:
    here = tree.at(call.folder)
    arguments = tuple(word for word in use.arguments if word not in ("$@", "$*"))
    if use.name.startswith("cargo"):  # Its values are all optional, and its flags say how strict it is.
        arguments = tuple(
            re.sub(
                r"(?:--(?:manifest-path|features|package)\0)?[^\0]*\$[^\0]*", "", "\0".join(arguments)
            ).split("\0")
        )
        arguments = tuple(filter(None, arguments))
    elif any(re.search(r"[$`]|\{\{", word) for word in arguments):
        arguments = _usual_here(here, use.name).arguments
    elif use.tool.runtime != "node":  # Node's tools expand patterns themselves.
        arguments = tuple(path for word in arguments for path in _expanded(here, word))
    if use.name in (*GO_FORMATTERS, "black", "isort", "prettier") and all(w[:1] == "-" for w in arguments):
        arguments += (".",)
    use = Use(use.name, arguments)
    program, *words = use.checking()
    start = launcher(here, use)
    obstacle = "" if start else f"{use.name if program == 'cargo' else program} is not installed"
    if call.toolchain and "$" not in call.toolchain:
        words.insert(0, f"+{call.toolchain}")
        if not tree.project.has_installed(f"~/.rustup/toolchains/{call.toolchain}*"):
            obstacle = f"Rust's {call.toolchain} toolchain is not installed"
    env = [each for each in call.env if "$" not in each]
    wrapper = FAILS_ON_OUTPUT if use.name in GO_FORMATTERS else ()
    argv = (*(("env", *env) if env else ()), *wrapper, *(start or (program,)), *words)
    return Gate(in_folder(call.folder, argv), ((call.folder, use),), obstacle)


def _expanded(tree: Tree, word: str) -> list[str]:
    is_pattern = "*" in word and not word.startswith("-")
    return (matching([word], tree.paths) if is_pattern else []) or [word]


def _of_hooks(tree: Tree, hooks: list[detect_hooks.Hook], run_hooks: Command) -> Iterator[Gate]:
    if run_hooks:
        uses = [use for hook in hooks if (call := hook.call) and (use := use_of(call.words))]
        # A hook that no tool stands for keeps the gate from looking covered by others.
        yield Gate(
            (*run_hooks, "--all-files", "--show-diff-on-failure"),
            (*(("", use) for use in uses), ("", Use("pre-commit", ()))),
        )
        return
    left = []
    for hook in hooks:
        call = detect_hooks.without_pre_commit(tree, hook)
        gates = list(_of_call(tree, call, set(), in_check=True)) if call else []
        yield from gates
        if not gates:
            left.append(hook.id)
    if left:
        cause = "pre-commit would need the network" if tree.project.has_program("pre-commit") else ""
        remedy = "(`pre-commit install-hooks` fills its cache)"
        obstacle = f"{cause} {remedy}" if cause else "pre-commit is not installed"
        yield Gate(("pre-commit", "run", *dict.fromkeys(left)), (), obstacle)


def _gradle_plugin_tasks(tree: Tree) -> list[str]:
    text = re.sub(r"(?m)//.*|^.*\bapply[ (]false.*", "", tree.text(*_GRADLE_SCRIPTS))
    applied = " ".join(
        re.findall(r"(?m)^[ \t]*(?:plugins *\{ *)?(?:id|alias|apply)\b.*|^[ \t]*\w+\s*$", text)
    )
    return [task for task, (plugin, _) in GRADLE_TASKS.items() if re.search(rf"\b{plugin}\b", applied)]


def _of_gradle(tree: Tree, tasks: list[str]) -> Iterator[Gate]:
    program = "./gradlew" if tree.has("gradlew") else "gradle"
    for task in tasks:
        plugin, group = GRADLE_TASKS[task.rpartition(":")[2]]
        obstacle = ""
        if program == "gradle" and not tree.project.has_program(program):
            obstacle = "gradle is not installed"
        elif not tree.project.has_installed(f"~/.gradle/caches/modules-2/files-2.1/{group}"):
            obstacle = f"Gradle's cache lacks {plugin} (run the task once yourself)"
        yield Gate(in_folder(tree.folder, (program, task, "--offline", "--continue")), (), obstacle)
