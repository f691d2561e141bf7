"""The project's own formatter, on the files that a job changed and on no other."""

import re
from collections.abc import Iterator, Sequence
from posixpath import relpath

from remit.workspace.checks.detect_gates import configured, declared_gates, launcher
from remit.workspace.checks.detect_hooks import hooks, through_pre_commit
from remit.workspace.checks.detect_limits import matched
from remit.workspace.checks.detect_shell import Call
from remit.workspace.checks.detect_tasks import leaves, rules, scripts
from remit.workspace.checks.detect_tools import GO_FORMATTERS, Use, use_of
from remit.workspace.checks.detect_tree import Command, Project, Tree, in_folder, is_foreign, table

_PYTHON = (".py", ".pyi")
_SCRIPTS = (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts", ".json", ".jsonc", ".css")
_WEB = (*_SCRIPTS, ".scss", ".less", ".html", ".vue", ".svelte", ".astro", ".md", ".mdx", ".yml", ".yaml")
_BIOME = ("format --write --no-errors-on-unmatched --files-ignore-unknown=true", _SCRIPTS)
# The arguments with which each formats named files and still skips those that its settings exclude.
_FORMATTERS = {
    "isort": ("--filter-files", _PYTHON),
    "ruff format": ("format --force-exclude", _PYTHON),
    "black": ("", _PYTHON),
    **{f"biome {verb}": _BIOME for verb in ("format", "check", "ci")},
    "prettier": ("--write --ignore-unknown", _WEB),
    "oxfmt": ("--no-error-on-unmatched-pattern", _SCRIPTS),
    **dict.fromkeys(GO_FORMATTERS, ("-w", (".go",))),
    "cargo fmt": ("", (".rs",)),
    "dart format": ("format", (".dart",)),
}
_VALUED = frozenset(
    (
        *("--config", "--config-path", "--ignore-path", "--plugin", "--line-length", "--target-version"),
        *("--profile", "--settings-path", "--exclude", "--extend-exclude", "--force-exclude", "--skip"),
        *(
            "--print-width",
            "--tab-width",
            "--trailing-comma",
            "--end-of-line",
            "--log-level",
            "--parser",
            "-local",
        ),
    )
)
_STYLE_FLAGS = frozenset(
    (
        *("-s", "-S", "-C", "-extra", "--preview", "--skip-string-normalization", "--single-quote"),
        *("--skip-magic-trailing-comma", "--no-semi", "--use-tabs"),
    )
)
# rustfmt also rewrites the modules that a named file declares, so it gets each file's text instead.
_RUSTFMT = (
    "sh",
    "-c",
    'edition=$1; shift; out=$(mktemp); for file; do (cd "${file%/*}" && rustfmt --edition "$edition") '
    '<"$file" >"$out" && [ -s "$out" ] && cat "$out" >"$file"; done',
    "rustfmt",
)
_FILES_AT_ONCE = 200


def formatters_for(project: Project, changed_paths: Sequence[str]) -> list[Command]:
    """`changed_paths` are regular files on the branch. Each gets one formatter at most, after isort."""
    tree = Tree(project)
    taken: set[tuple[bool, str]] = set()
    commands: list[Command] = []
    for folder, use in sorted(_declared(tree), key=lambda each: each[1].name != "isort"):
        here, sorts = tree.at(folder), use.name == "isort"
        options, places = _options_and_places(use)
        selected = _selected(here, use, options, places, changed_paths)
        paths = [path for path in changed_paths if (sorts, path) not in taken and path in selected]
        # A file whose formatter is missing isn't given to another, whose style would differ.
        taken.update((sorts, path) for path in paths)
        if paths and (start := launcher(here, use)):
            names = [f"./{relpath(f'/{path}', f'/{folder}')}" for path in paths]
            commands += [in_folder(folder, each) for each in _commands(here, use, start, options, names)]
        elif paths and (start := _as_hook(tree, use)):
            commands.append((*start, *(f"./{path}" for path in paths)))
    return commands


def _declared(tree: Tree) -> list[tuple[str, Use]]:
    """What checks the format comes first, since that is the style that has to pass."""
    names = ("format", "fmt", "prettier", "format:write", "format:fix")
    tasks = [Call("", ("npm", "run", name)) for name in names if name in scripts(tree)]
    tasks += [
        Call("", (each, name)) for each in ("make", "just") for name in names if name in rules(tree, each)
    ]
    steps = [step for step in leaves(tree, tasks) if not step.folder.startswith(("/", ".."))]
    sources = (
        [each for gate in declared_gates(tree) for each in gate.uses],
        [(step.folder, use) for step in steps if (use := use_of(step.words))],
        [("", use) for use in configured(tree)],
        [("", Use("prettier", ()))] if "prettier" in tree.json("package.json") else [],
        [("", Use("gofmt", ()))] if tree.has("go.mod", "go.work") else [],
    )
    found: list[tuple[str, Use]] = []
    for source in sources:
        # What one formatter leaves out of its language, a later one must leave too.
        served = {_language(use) for _, use in found}
        found += [(at, use) for at, use in source if use.name in _FORMATTERS and _language(use) not in served]
    return found


def _language(use: Use) -> str:
    return "imports" if use.name == "isort" else _FORMATTERS[use.name][1][0]


def _as_hook(tree: Tree, use: Use) -> Command:
    """Many a formatter is installed only in pre-commit's cache."""
    declared = hooks(tree)
    start = through_pre_commit(tree, declared)
    ids = [hook.id for hook in declared if hook.tool == use.name]
    return (*start, ids[0], "--files") if start and ids else ()


def _options_and_places(use: Use) -> tuple[list[str], list[str]]:
    """Of the project's own arguments, those that set the style, and the paths."""
    options: list[str] = []
    places: list[str] = []
    words = iter(() if use.name == "cargo fmt" else use.arguments)
    for word in words:
        takes_value = word in _VALUED or (
            word in ("-l", "-t") and use.name in ("black", "isort", "dart format")
        )
        if word == "--force-exclude" and use.name != "black":
            continue
        if takes_value:
            options += (word, next(words, ""))
        elif word in _STYLE_FLAGS or word.partition("=")[0] in _VALUED:
            options.append(word)
        elif not word.startswith("-") and "$" not in word:
            places.append(word)
    return options, places


def _selected(tree: Tree, use: Use, options: list[str], places: list[str], paths: Sequence[str]) -> set[str]:
    prefix = f"{tree.folder}/" if tree.folder else ""
    by_name = {
        f"/{path.removeprefix(prefix)}": path
        for path in paths
        if path.startswith(prefix) and path.endswith(_FORMATTERS[use.name][1])
        if not is_foreign(path.removeprefix(".github/"))
    }
    wanted = _pattern([place for place in places if not place.startswith("!")] or ["."])
    refused = [_pattern([place[1:]]) for place in places if place.startswith("!")]
    try:
        names = matched(wanted, list(by_name))
        for pattern in (*refused, *_own_exclusions(tree, use, options)):
            names -= matched(pattern, list(names))
    except ValueError:
        return set()
    chosen = [by_name[name] for name in names]
    of_hooks = [hook.selected(chosen) for hook in hooks(tree.at("")) if hook.tool == use.name]
    return set[str]().union(*of_hooks) if of_hooks else set(chosen)


def _pattern(places: list[str]) -> str:
    """Matches `/path` for each path at or below one of these folders, files or globs."""
    parts = {"**/": "(?:[^/]+/)*", "**": ".*", "*": "[^/]*", "?": "[^/]", "{": "(?:", "}": ")", ",": "|"}
    globs = []
    for place in places:
        place = re.sub(r"^\.(?:/|$)|/?\.\.\.$|/$", "", place)
        place = re.sub(r"\[(\w+)\]", lambda found: f"{{{','.join(found[1])}}}", place)
        place = re.sub(r"\?\((\w+)\)", r"{,\1}", place)
        tokens = re.split(r"(\*\*/|\*\*|[*?{},])" if "{" in place else r"(\*\*/|\*\*|[*?])", place)
        globs.append(
            "".join(parts.get(token) or re.escape(token) for token in tokens) + "(?:/|$)" * bool(place)
        )
    return "|".join(f"^/{glob}" for glob in globs)


def _own_exclusions(tree: Tree, use: Use, options: list[str]) -> list[str]:
    """Black and rustfmt apply these only to the files that they find themselves."""
    if use.name == "cargo fmt":
        ignored = (tree.toml("rustfmt.toml") | tree.toml(".rustfmt.toml")).get("ignore")
        return (
            [_pattern([f"**/{str(each).lstrip('/')}"]) for each in ignored]
            if isinstance(ignored, list)
            else []
        )
    if use.name != "black":
        return []
    settings = table(tree.toml("pyproject.toml"), "tool", "black")
    texts = [
        str(settings[key]) for key in ("exclude", "extend-exclude", "extend_exclude") if settings.get(key)
    ]
    texts += re.findall(r"--(?:extend-)?exclude[=\0]([^\0]+)", "\0".join(options))
    return [f"(?x){text}" if "\n" in text else text for text in texts]


def _commands(
    tree: Tree, use: Use, start: Command, options: list[str], names: list[str]
) -> Iterator[Command]:
    groups: dict[Command, list[str]] = {}
    command: Command
    for name in names:
        if use.name == "cargo fmt":
            command = (*_RUSTFMT, _edition(tree, name))
        else:
            command = (*start, *_FORMATTERS[use.name][0].split(), *options)
        groups.setdefault(command, []).append(name)
    for command, files in groups.items():
        for first in range(0, len(files), _FILES_AT_ONCE):
            yield (*command, *files[first : first + _FILES_AT_ONCE])


def _edition(tree: Tree, name: str) -> str:
    parts = name.split("/")[1:-1]
    manifests = ("/".join((*parts[:depth], "Cargo.toml")) for depth in range(len(parts), -1, -1))
    edition = table(tree.toml(next(filter(tree.has, manifests), "")), "package").get("edition", "2015")
    if isinstance(edition, dict):
        edition = table(tree.toml("Cargo.toml"), "workspace", "package").get("edition", "2015")
    return str(edition)
