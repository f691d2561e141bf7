"""A project's pre-commit hooks: run by pre-commit where its cache has them, else by the installed tools."""

from collections.abc import Sequence
from posixpath import dirname
from typing import Any, NamedTuple

from remit.workspace.checks.detect_limits import matched
from remit.workspace.checks.detect_shell import Call, calls
from remit.workspace.checks.detect_tools import use_of
from remit.workspace.checks.detect_tree import Command, Tree, is_foreign, items, strings, table

CONFIG = ".pre-commit-config.yaml"
# pre-commit writes to its database, which is the user's, and sees only the files that git tracks.
RUN_HOOKS = (
    "sh",
    "-c",
    'export PRE_COMMIT_HOME="$(mktemp -d)" SKIP=no-commit-to-branch; '
    '[ -z "$1" ] || cp "$1/db.db" "$PRE_COMMIT_HOME"; '
    'git add --all && shift && pre-commit run "$@"',
    "pre-commit",
)

_PYTHON = (".py", ".pyi")
_SCRIPTS = (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx")
# pre-commit's types of file, where they aren't named after the suffix.
_SUFFIXES = {
    "python": _PYTHON,
    "jupyter": (".ipynb",),
    "javascript": (".js", ".mjs", ".cjs"),
    "rust": (".rs",),
    "markdown": (".md",),
    "yaml": (".yml", ".yaml"),
}
_ENTRIES = {
    **dict.fromkeys(("ruff", "ruff-check"), "ruff check"),
    **dict.fromkeys(("black", "black-jupyter"), "black"),
    **dict.fromkeys(("golangci-lint", "golangci-lint-full"), "golangci-lint run"),
    **{name: name for name in ("isort", "flake8", "pylint", "mypy", "pyright", "codespell")},
    **{name: name for name in ("eslint", "prettier")},
    **{f"biome-{verb}": f"biome {verb}" for verb in ("check", "ci", "lint", "format")},
    "ruff-format": "ruff format",
    "go-fmt": "gofmt",
    "go-vet": "go vet ./...",
    "fmt": "cargo fmt",
    "clippy": "cargo clippy -- -D warnings",
}
_NEEDS_NO_ENVIRONMENT = ("system", "script", "unsupported", "unsupported_script", "pygrep", "fail")
_MOST_PATHS = 40


class Hook(NamedTuple):
    id: str
    repository: str
    settings: dict[str, Any]
    patterns: tuple[tuple[str, str], ...]
    """What a file must match and must not: the configuration's pair, then the hook's."""

    @property
    def call(self) -> Call | None:
        """What it runs, without the files."""
        entry = self.settings.get("entry") or _ENTRIES.get(self.id, "")
        call = next(calls(str(entry)), None)
        # The mirror's own default, since its environment lacks the project's dependencies.
        usual = ["--ignore-missing-imports"] if "mirrors-mypy" in self.repository else []
        arguments = strings(self.settings.get("args", usual))
        return call._replace(words=(*call.words, *arguments)) if call else None

    @property
    def tool(self) -> str:
        return use.name if (call := self.call) and (use := use_of(call.words)) else ""

    def selected(self, paths: Sequence[str]) -> set[str]:
        kinds = {*strings(self.settings.get("types_or")), *strings(self.settings.get("types"))}
        named = [_SUFFIXES.get(kind, (f".{kind}",)) for kind in kinds - {"file", "text"}]
        suffixes = tuple(suffix for each in named for suffix in each) or ("",)
        chosen = {path for path in paths if path.endswith(suffixes)}
        try:
            for wanted, refused in self.patterns:
                chosen = matched(wanted, list(chosen)) - matched(refused, list(chosen))
        except ValueError:
            return set()
        return chosen


def hooks(tree: Tree) -> list[Hook]:
    """Those that run at a commit."""
    config = tree.yaml(CONFIG)
    found = []
    for repository in map(table, items(config.get("repos"))):
        for hook in map(table, items(repository.get("hooks"))):
            stages = strings(hook.get("stages", config.get("default_stages", "commit")))
            if {"commit", "pre-commit"}.intersection(stages) and hook.get("id") != "no-commit-to-branch":
                patterns = tuple(
                    (str(each.get("files", "")), str(each.get("exclude", "^$"))) for each in (config, hook)
                )
                settings = hook | {"rev": repository.get("rev", "")}
                found.append(Hook(str(hook.get("id")), str(repository.get("repo")), settings, patterns))
    return found


def through_pre_commit(tree: Tree, declared: list[Hook]) -> Command:
    """What stands for `pre-commit run`. Empty if that would need the network."""
    if not declared or not tree.project.has_program("pre-commit"):
        return ()
    needed = set()
    for hook in declared:
        is_local = hook.repository in ("local", "meta")
        if is_local and hook.settings.get("language", "system") in _NEEDS_NO_ENVIRONMENT:
            if (call := hook.call) and (call.fetches or not _can_start(tree, hook, call)):
                return ()
            continue
        extras = ",".join(strings(hook.settings.get("additional_dependencies")))
        name = f"{hook.repository}:{extras}" if extras else hook.repository
        needed.add((name, "1" if is_local else str(hook.settings["rev"])))
    # pre-commit opens every repository, whatever the stage of its hooks.
    listed = map(table, items(tree.yaml(CONFIG).get("repos")))
    needed |= {(str(each.get("repo")), str(each["rev"])) for each in listed if "rev" in each}
    if not needed:
        return (*RUN_HOOKS, "")
    return (*RUN_HOOKS, cache) if (cache := tree.project.hook_cache(needed)) else ()


def _can_start(tree: Tree, hook: Hook, call: Call) -> bool:
    program = call.words[0]
    is_pattern = hook.settings.get("language") in ("pygrep", "fail")
    return is_pattern or tree.has(program.removeprefix("./")) or tree.project.has_program(program)


def without_pre_commit(tree: Tree, hook: Hook) -> Call | None:
    """The hook's command on the folders that hold its files. None if that can't be told."""
    call = hook.call
    use = use_of(call.words) if call else None
    if not call or not use or hook.settings.get("pass_filenames") is False:
        return call
    if use.tool.runtime == "other" and use.name != "gofmt":
        return call
    suffixes = {"eslint": _SCRIPTS, "gofmt": (".go",), "codespell": ("",)}.get(use.name)
    suffixes = suffixes or (_PYTHON if use.tool.runtime == "python" else ("",))
    paths = [path for path in tree.paths if path.endswith(suffixes)]
    places = _places(paths, hook.selected(paths))
    if not places or len(places) > _MOST_PATHS:
        return None
    extra = {"ruff": ("--force-exclude",), "pylint": ("--recursive=y",), "prettier": ("--ignore-unknown",)}
    flags = extra.get(call.words[0], ()) if places != ["."] or use.name == "pylint" else ()
    return call._replace(words=(*call.words, *(flag for flag in flags if flag not in call.words), *places))


def _places(paths: list[str], chosen: set[str]) -> list[str]:
    """The fewest folders and files that hold the selected paths and no other."""
    mixed = set()
    for path in set(paths) - chosen:
        while path and (path := dirname(path)) not in mixed:
            mixed.add(path)
    if chosen and not mixed:
        return ["."]
    places = set()
    for path in chosen:
        while dirname(path) not in mixed:
            path = dirname(path)
        places.add(path)
    return sorted(
        f"./{place}" if place[0] == "-" else place for place in places if not is_foreign(f"{place}/")
    )
