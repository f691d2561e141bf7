"""Narrow a monorepo's checks to the changed packages and those that depend on them."""

import re
from collections.abc import Callable, Sequence
from functools import cache
from posixpath import basename, dirname
from typing import NamedTuple

from remit.workspace.checks import packages_graphs as graphs
from remit.workspace.checks.detect_shell import joined
from remit.workspace.checks.detect_tasks import every_member, fanned_out, scripts, turbo_call
from remit.workspace.checks.detect_tree import Command, Project, Tree, split_folder, strings, table
from remit.workspace.checks.gates import kind_of
from remit.workspace.checks.packages_graphs import ANY, Graph, owner
from remit.workspace.checks.packages_members import matching

_SHARED = re.compile(
    r"package\.json|pyproject\.toml|setup\.(?:py|cfg)|Cargo\.toml|go\.(?:mod|sum|work)|turbo\.jsonc?|conftest\.py"
    r"|tsconfig.*\.json|.*\.gradle(?:\.kts)?|gradle\.properties|.*[.-]lock(?:\.\w+|file)?"
)


class Scope(NamedTuple):
    checks: list[Command]
    """One for each check that was given. An empty one belongs to a skipped package, and isn't run."""
    covered: tuple[str, ...] = ()
    skipped: tuple[str, ...] = ()
    """The packages that at least one check leaves out. Both are empty if nothing was narrowed."""


class _Split(NamedTuple):
    """The packages of one ecosystem, by folder."""

    covered: Graph
    skipped: Graph


def scope(
    project: Project, checks: Sequence[Command], changed_paths: Sequence[str], deleted: Sequence[str] = ()
) -> Scope:
    """`project` is the base: only a changed package can have gained a dependency, and it is covered."""
    whole = Scope(list(checks))
    if not changed_paths or any(_SHARED.fullmatch(basename(path)) for path in changed_paths):
        return whole
    if any(path.endswith(".go") for path in deleted):  # naming a package that is gone is an error
        return whole
    tree = Tree(project)

    @cache
    def split_of(graph_of: Callable[[Tree], Graph]) -> _Split | None:
        return _split(graph_of, tree, changed_paths)

    narrowed: list[Command] = []
    covered: set[str] = set()
    skipped: set[str] = set()
    for check in checks:
        graph_of, narrow = _ecosystem(check)
        split = split_of(graph_of) if graph_of else None
        command = narrow(tree, check, split) if split else check
        narrowed.append(command)
        if split and command != check:
            covered.update(package.name for package in split.covered.values())
            skipped.update(package.name for package in split.skipped.values())
    # A job can pass only if some test does.
    kept_tests = any(
        new and kind_of(old, project) == "test" for old, new in zip(checks, narrowed, strict=True)
    )
    if not skipped or (() in narrowed and not kept_tests):
        return whole
    return Scope(narrowed, tuple(sorted(covered - {""})), tuple(sorted(skipped - {""})))


def _ecosystem(
    check: Command,
) -> tuple[Callable[[Tree], Graph] | None, Callable[[Tree, Command, _Split], Command]]:
    folder, words = split_folder(check)
    if "pytest" in words[:3]:
        return graphs.uv_graph, _pytest
    known = {
        **dict.fromkeys(("npm", "pnpm", "yarn", "turbo"), (graphs.node_graph, _node)),
        **dict.fromkeys(("gradle", "gradlew"), (graphs.gradle_graph, _gradle)),
        "cargo": (graphs.cargo_graph, _cargo),
        "go": (graphs.go_graph, _go),
    }
    return known.get("" if folder or not words else basename(words[0]), (None, _node))


def _split(graph_of: Callable[[Tree], Graph], tree: Tree, changed_paths: Sequence[str]) -> _Split | None:
    is_go = graph_of is graphs.go_graph
    if is_go and not all(path.endswith(".go") for path in changed_paths):
        return None
    graph = graph_of(tree)
    affected = set()
    for path in changed_paths:
        folder = dirname(path) if is_go else owner(graph, path)
        is_root_code = is_go or path.startswith(("src/", "tests/"))
        if folder not in graph or not (folder or is_root_code):
            return None
        affected.add(folder)
    users: dict[str, list[str]] = {}
    for folder, package in graph.items():
        for name in package.uses:
            users.setdefault(name, []).append(folder)
    pending = [*affected, *users.get(ANY, ())]
    affected.update(pending)
    while pending:
        new = set(users.get(graph[pending.pop()].name, ())) - affected
        affected |= new
        pending += new
    skipped = {folder: package for folder, package in graph.items() if folder not in affected}
    if graph_of is graphs.uv_graph:
        skipped.pop("", None)  # The root's own tests always run.
    return _Split({folder: graph[folder] for folder in sorted(affected)}, skipped) if skipped else None


def _node(tree: Tree, check: Command, split: _Split) -> Command:
    def having(name: str) -> Graph:
        return {folder: each for folder, each in split.covered.items() if name in scripts(tree.at(folder))}

    def of_turbo(words: Command) -> Command:
        tasks = [word for word in words[1:] if word != "run" and not word.startswith("-")]
        is_plain = len(tasks) == 1 and not any(
            word.startswith(("--filter", "-F")) or word == "--" for word in words
        )
        return tuple(f"--filter={each.name}" for each in having(tasks[0]).values()) if is_plain else ()

    if basename(check[0]) == "turbo":
        return (*check, *of_turbo(check))
    name = next((word for word in check[1:] if word in scripts(tree) or word == "test"), check[-1])
    name = check[2] if check[:2] == ("npm", "run") else name
    if check != every_member(tree, name):
        if [word for word in check[1:] if word not in ("run", "--", "--continue")] != [name]:
            return check
        if (turbo := turbo_call(tree, name)) and (filters := of_turbo(turbo)):
            return (*check, *(("--",) if check[0] == "npm" and "--" not in check else ()), *filters)
        if not (name := fanned_out(tree, name)):
            return check
    if not (members := having(name)):
        return check
    manager, *words = every_member(tree, name)
    if manager == "pnpm":
        return (manager, *(f"--filter=./{folder}" for folder in members), *words)
    if manager == "yarn":
        return (manager, *words[:-2], *(f"--include={each.name}" for each in members.values()), *words[-2:])
    return (manager, *words[:-2], *(f"--workspace=./{folder}" for folder in members), "--if-present")


def _pytest(tree: Tree, check: Command, split: _Split) -> Command:
    folder, words = split_folder(check)
    if folder:
        return () if folder in split.skipped else check
    # A skipped member may hold a covered one.
    skipped = [each for each in split.skipped if not any(f.startswith(f"{each}/") for f in split.covered)]
    inside = tuple(f"{each}/" for each in skipped)
    tests = [path for path in tree.tests_ending(".py") if re.search(r"(?:^|/)test_[^/]*$|_test\.py$", path)]
    has_operands = not all(word.startswith("-") for word in words[words.index("pytest") + 1 :])
    if has_operands or len(skipped) < len(split.skipped):
        return check
    settings = table(tree.toml("pyproject.toml"), "tool", "pytest")
    listed = (table(settings, "ini_options") or settings).get("testpaths")
    if "testpaths" in tree.text(
        "pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml", "tox.ini", "setup.cfg"
    ):
        return check
    # pytest doesn't apply --ignore to the folders that it starts from, so those are named instead.
    patterns = listed.split() if isinstance(listed, str) else strings(listed)
    folders = {
        "/".join(parts[:n]) for parts in (p.split("/") for p in tree.paths) for n in range(1, len(parts) + 1)
    }
    starts = [each for each in matching(patterns, sorted(folders)) if not f"{each}/".startswith(inside)]
    reach = tuple(f"{each}/" for each in starts) if patterns else ("",)
    if not any(f"{path}/".startswith(reach) and not path.startswith(inside) for path in tests):
        return check
    return (*check, *(f"--ignore={each}" for each in skipped), *(f"./{each}" for each in starts))


def _cargo(tree: Tree, check: Command, split: _Split) -> Command:
    if "--workspace" not in check or check[1] not in ("test", "clippy"):
        return check
    has_tests = (
        "#[test]" in tree.text(path) or "::test]" in tree.text(path)
        for path in sorted(tree.ending(".rs"), key=lambda path: "test" not in path)
        if owner(split.covered | split.skipped, path) in split.covered
    )
    if check[1] == "test" and not any(has_tests):
        return check
    end = check.index("--workspace") + 1
    return (*check[:end], *sorted(f"--exclude={each.name}" for each in split.skipped.values()), *check[end:])


def _go(tree: Tree, check: Command, split: _Split) -> Command:
    roots = {joined("", word.removesuffix("...")) for word in check[2:] if word.endswith("/...")}
    if check[1] not in ("test", "vet") or not roots or not all(word.endswith("/...") for word in check[2:]):
        return check
    modules = {dirname(path) for path in tree.paths if basename(path) == "go.mod"}
    folders = [folder for folder in split.covered if owner(modules, f"{folder}/go.mod") in roots]
    sources: dict[str, list[str]] = {}
    for path in tree.paths:
        if path.endswith(".go"):
            sources.setdefault(dirname(path), []).append(path)
    # `./...` passes over a package that build constraints leave empty, but naming it is an error.
    if any(all("go:build" in tree.text(path) for path in sources[folder]) for folder in folders):
        folders = [f"{folder}/..." if folder else "..." for folder in folders]
        if any(f"{each}/".startswith(folder[:-3]) for each in split.skipped for folder in folders):
            return check
    if not any(
        path.endswith("_test.go")
        for each in folders
        for path in sources[each.removesuffix("...").rstrip("/")]
    ):
        return check
    return (*check[:2], *(f"./{folder}" if folder else "." for folder in folders))


def _gradle(tree: Tree, check: Command, split: _Split) -> Command:
    if check[1:2] != ("test",) or any(path.startswith("src/") for path in tree.paths):
        return check
    tested = {owner(split.covered | split.skipped, path) for path in tree.paths if "/src/test/" in path}
    # Other test folders, as in Kotlin Multiplatform, mean tasks of other names.
    if any(re.search(r"/src/(?!android)\w+Test/", path) for path in tree.paths):
        return check
    # A dependent without tests must still compile.
    sources = (path for path in tree.paths if re.search(r"/src/main/(?:java|kotlin|groovy|scala)/", path))
    built = tested | {owner(split.covered | split.skipped, path) for path in sources}
    tasks = [f"{each.name}:test" for folder, each in split.covered.items() if folder in built]
    return (check[0], *tasks, *check[2:]) if tested.intersection(split.covered) else check
