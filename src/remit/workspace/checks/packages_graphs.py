"""Which packages of a monorepo use which, read from manifests and imports. Empty where that is in doubt."""

import re
from collections.abc import Container
from posixpath import dirname
from typing import NamedTuple

from remit.workspace.checks.detect_shell import joined
from remit.workspace.checks.detect_tree import Tree, strings, table
from remit.workspace.checks.packages_members import cargo_members, node_members, uv_members

ANY = "*"
"""Among what a package uses: it may use any other."""

_NODE_KINDS = ("dependencies", "devDependencies", "peerDependencies", "optionalDependencies")
_CARGO_KINDS = ("dependencies", "dev-dependencies", "build-dependencies", "dev_dependencies")
_MOST_SOURCES = 20_000
_SCRIPTS = (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts", ".vue", ".svelte", ".astro")
_NODE_IMPORT = re.compile(r"""(?:from|import|require|resolve|mock)\s*+\(?\s*+["']((?:@[\w.-]+/)?\w[\w.-]*)""")
_PYTHON_IMPORT = re.compile(r"^[ \t]*(?:from|import) +(\w+)", re.M)
_UPWARDS = re.compile(r"""["'`](?:\./)?(\.\./[\w@./-]*)""")


class Package(NamedTuple):
    name: str
    uses: frozenset[str]
    """Names, of which some may be of no package here."""


Graph = dict[str, Package]
"""By folder. The root is ''."""


def node_graph(tree: Tree) -> Graph:
    folders = node_members(tree)
    manifests = {folder: tree.at(folder).json("package.json") for folder in ("", *folders)}
    names = {folder: str(manifest.get("name") or folder) for folder, manifest in manifests.items()}
    # Path aliases and cross-package tasks make links that no manifest shows.
    aliases = tree.text("tsconfig.json", "tsconfig.base.json")
    if not folders or '"paths"' in aliases or re.search(r'"[^"\n]*#[^"\n]*"', tree.text("turbo.json")):
        return {}
    tree.prefetch(f"{folder}/tsconfig.json" for folder in folders)
    imported = _imported(tree, names, _SCRIPTS, _NODE_IMPORT)
    graph = {}
    for folder, manifest in manifests.items():
        uses = imported[folder] if folder else set()
        for name, version in (pair for kind in _NODE_KINDS for pair in table(manifest, kind).items()):
            target = re.sub(r"^(?:workspace|npm|link|file|portal):", "", str(version))
            uses |= {name, target.rpartition("@")[0], names.get(joined(folder, target), "") * ("/" in target)}
        settings = tree.at(folder).text("package.json", "tsconfig.json") if folder else ""
        for path in re.findall(r"\.\./[\w@./-]*", settings):
            uses.add(names.get(owner(names, f"{joined(folder, path)}/") or ANY, ""))
        graph[folder] = Package(names[folder], frozenset(uses - {""}))
    return _with_root_shared(graph)


def uv_graph(tree: Tree) -> Graph:
    graph = {}
    for folder in ("", *members) if (members := uv_members(tree)) else ():
        manifest = tree.at(folder).toml("pyproject.toml")
        project, uv = table(manifest, "project"), table(manifest, "tool", "uv")
        groups = (
            *table(project, "optional-dependencies").values(),
            *table(manifest, "dependency-groups").values(),
        )
        lists = (project.get("dependencies"), uv.get("dev-dependencies"), *groups)
        requirements = [each for listed in lists for each in strings(listed)]
        requirements += list(table(uv, "sources")) if folder else []
        uses = {_python_name(each) for each in requirements}
        if {"dependencies", "optional-dependencies"}.intersection(strings(project.get("dynamic"))):
            uses.add(ANY)
        graph[folder] = Package(_python_name(str(project.get("name", folder))), frozenset(uses))
    if not graph:
        return graph
    names = {folder: package.name for folder, package in graph.items()}
    providers: dict[str, set[str]] = {}
    for path in tree.ending(".py"):
        folder = owner(names, path) or ""
        module = path.removeprefix(folder).lstrip("/").removeprefix("src/").partition("/")[0]
        providers.setdefault(module.removesuffix(".py"), set()).add(names[folder])
    for folder, found in _imported(tree, names, (".py",), _PYTHON_IMPORT).items():
        # Every member may have a `tests` of its own.
        foreign = (providers.get(each, {each}) for each in found)
        uses = {name for each in foreign if names[folder] not in each for name in each}
        graph[folder] = Package(names[folder], graph[folder].uses | uses)
    return graph


def _imported(
    tree: Tree, names: dict[str, str], suffixes: tuple[str, ...], statement: re.Pattern[str]
) -> dict[str, set[str]]:
    """Members are installed side by side, so one can import another, or read its files, without saying so."""
    sources = tree.ending(*suffixes)
    if len(sources) > _MOST_SOURCES:
        return {folder: {ANY} for folder in names}
    tree.prefetch(sources)
    found: dict[str, set[str]] = {folder: set() for folder in names}
    for path in sources:
        text, uses = tree.text(path), found[owner(names, path) or ""]
        uses.update(statement.findall(text))
        others = (owner(names, f"{joined(dirname(path), each)}/") for each in _UPWARDS.findall(text))
        uses.update(names[other] for other in others if other)
    return found


def cargo_graph(tree: Tree) -> Graph:
    shared = table(tree.toml("Cargo.toml"), "workspace", "dependencies")
    graph: Graph = {}
    pending = ["", *members] if (members := cargo_members(tree)) else []
    while pending:
        manifest = tree.at(folder := pending.pop()).toml("Cargo.toml")
        if folder in graph or "package" not in manifest:
            continue
        uses = set()
        for section in (manifest, *table(manifest, "target").values()):
            for key, value in (pair for kind in _CARGO_KINDS for pair in table(section, kind).items()):
                inherits = table(value).get("workspace")
                dependency = table(shared.get(key) if inherits else value)
                uses.add(str(dependency.get("package", key)))
                # A dependency by path is a member, listed or not.
                pending += [
                    joined("" if inherits else folder, path) for path in strings(dependency.get("path"))
                ]
        graph[folder] = Package(str(table(manifest, "package").get("name")), frozenset(uses))
    return graph


def go_graph(tree: Tree) -> Graph:
    sources = [path for path in tree.paths if path.endswith(".go") and not _go_ignores(path)]
    manifests = [path for path in tree.paths if path.rpartition("/")[2] == "go.mod"]
    if len(sources) > _MOST_SOURCES:
        return {}
    tree.prefetch((*sources, *manifests))
    modules = {
        dirname(path): found[1]
        for path in manifests
        if (found := re.search(r'^module\s+"?([^\s"]+)', tree.text(path), re.M))
    }
    uses: dict[str, set[str]] = {}
    for path in sources:
        text = tree.text(path)
        head = re.split(r"^(?:func|type|var|const)\b", text, maxsplit=1, flags=re.M)[0]
        imports = set(re.findall(r'["`]([\w.~/-]+)["`]', re.sub(r"//.*", "", head)))
        imports |= set(re.findall(r'^(?:import)?[ \t]*(?:[\w.]+ )?"([\w.~/-]+)"\s*(?://.*)?$', text, re.M))
        # A test that starts a program may build any package, and one may read another's files.
        if (
            path.endswith("_test.go") and ("os/exec" in imports or '"../' in text)
        ) or "//go:linkname" in text:
            imports.add(ANY)
        uses.setdefault(dirname(path), set()).update(imports)
    graph = {}
    for folder, imports in uses.items():
        if (module := owner(modules, f"{folder}/")) is not None:
            name = f"{modules[module]}/{folder.removeprefix(module).lstrip('/')}".rstrip("/")
            graph[folder] = Package(name, frozenset(imports))
    return graph


def gradle_graph(tree: Tree) -> Graph:
    settings = re.sub(r"(?m)^[ \t]*//.*", "", tree.text("settings.gradle", "settings.gradle.kts"))
    includes = re.findall(r"""\binclude\b[\s(]*((?:["'][\w:.-]+["'][\s,]*)*)""", settings)
    names = [f":{name.lstrip(':')}" for each in includes for name in re.findall(r"[\w:.-]+", each)]
    if not all(includes) or re.search(r"projectDir|buildFileName|\.name\b(?<!rootProject\.name)", settings):
        return {}
    folders = {name[1:].replace(":", "/"): name for name in names}
    scripts = tree.ending(".gradle", ".gradle.kts")
    plugins = [
        path for path in tree.ending(".kt", ".groovy", ".java") if path.startswith(("buildSrc/", "build-"))
    ]
    tree.prefetch((*scripts, *plugins))
    accessors = {
        re.sub(r"[-_](.)", lambda m: m[1].upper(), name[1:]).replace(":", "."): name for name in names
    }
    uses: dict[str, set[str]] = {folder: set() for folder in ("", *folders)}
    for path in (*scripts, *plugins):
        text, found = tree.text(path), uses[owner(folders, path) or ""]
        for argument in re.findall(r"\b(?:project|findProject|evaluationDependsOn)\(([^)]*)", text):
            literal = re.match(r"""\s*(?:path\s*[:=]\s*)?["'](:[\w:.-]+)["']""", argument)
            found.add(literal[1] if literal else ANY)
        for accessor in re.findall(r"\bprojects\.([\w.]+)", text):
            found.add(accessors.get(accessor, ANY))
        if "../" in text and owner(folders, path):
            found.add(ANY)
    graph = {folder: Package(folders.get(folder, ":"), frozenset(used)) for folder, used in uses.items()}
    return _with_root_shared(graph)


def owner(folders: Container[str], path: str) -> str | None:
    """The innermost of the folders that holds the path."""
    while path:
        if (path := dirname(path).strip("/")) in folders:
            return path
    return None


def _with_root_shared(graph: Graph) -> Graph:
    """What the root uses, such as a package of lint rules, is at hand for every member."""
    shared = graph.pop("").uses
    return {folder: package._replace(uses=package.uses | shared) for folder, package in graph.items()}


def _python_name(requirement: str) -> str:
    return re.sub(r"[-_.]+", "-", re.split(r"[^\w.-]", requirement.strip())[0]).lower()


def _go_ignores(path: str) -> bool:
    return bool(re.search(r"(?:^|/)(?:vendor/|testdata/|[._])", path))
