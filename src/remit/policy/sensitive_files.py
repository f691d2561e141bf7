"""Files whose change reaches further than their text: dependencies, migrations, and what runs by itself."""

import json
import re
import tomllib
from collections.abc import Callable, Mapping, Set
from typing import Any

DEPENDENCIES = "changes dependencies"
MIGRATIONS = "changes migrations"
RUNS_BY_ITSELF = "changes something that runs by itself"

# A folder's own name counts too, since a link can stand in for it.
_HOOKS = (
    r"\.(husky|githooks|git-hooks|git_hooks|hooks|lefthook(-local)?|cargo-husky)(/|$)"
    r"|(\.pre-commit-config|\.?lefthook(-local)?|\.overcommit|\.?simple-git-hooks|prek|captainhook)\.\w+$"
    r"|\.(husky|lintstaged|commitlint)rc[^/]*$|(husky|lint-staged|commitlint)\.config\.\w+$"
)
_CI = (
    r"\.(github|gitlab|gitea|forgejo|circleci|ci|buildkite|woodpecker|teamcity|semaphore)(/|$)|Jenkinsfile[^/]*$"
    r"|(\.gitlab-ci|\.travis|\.drone|\.cirrus|\.woodpecker|\.?appveyor|\.readthedocs|\.?azure-pipelines"
    r"|bitbucket-pipelines|cloudbuild|buildspec|codemagic|bitrise)\.ya?ml$"
)
_EDITORS_AND_SHELLS = (
    r"\.(vscode|devcontainer|idea|run|zed|helix)(/|$)|[^/]*\.code-workspace$|\.devcontainer\.json$"
    r"|\.(envrc|exrc|l?vimrc|nvimrc|nvim\.lua|dir-locals\.el|gdbinit|lldbinit|gitpod\.yml)$|\.?mise(\.\w+)?\.toml$"
    r"|\.(bashrc|bash_profile|profile|zshrc|zshenv|zprofile)$|(conftest|sitecustomize|usercustomize)\.py$"
    r"|\.git(attributes|modules|config)$"
)
_AGENTS = (
    r"(AGENTS|CLAUDE|GEMINI)\.md$|\.(claude|codex|cursor|gemini)(/|$)|\.mcp\.json$|\.remit/config\.json$"
)


def _anywhere(*names: str) -> re.Pattern[str]:
    return re.compile(f"(^|/)({'|'.join(names)})", re.IGNORECASE)


HOOK_FILE = _anywhere(_HOOKS)
_BY_NAME = {
    DEPENDENCIES: _anywhere(
        r"(package-lock\.json|npm-shrinkwrap\.json|pnpm-(lock|workspace)\.yaml|\.pnpmfile\.cjs|yarn\.lock|bun\.lockb?"
        r"|\.npmrc|\.yarnrc(\.yml)?|deno\.(jsonc?|lock)|setup\.(py|cfg)|Pipfile(\.lock)?|(uv|poetry|pdm|pixi)\.lock"
        r"|([^/]*[-_.])?(requirements|constraints)([^/]*|/[^/]*)\.(txt|in)|(uv|pixi|pylock)\.toml|environment\.ya?ml"
        r"|Cargo\.(toml|lock)|go\.(mod|sum|work)|pom\.xml|(build|settings)\.gradle(\.kts)?|libs\.versions\.toml"
        r"|(gradle|maven)-wrapper\.properties|pubspec\.(yaml|lock)|(Gem|Pod)file(\.lock)?|[^/]*\.gemspec"
        r"|composer\.(json|lock)|Package\.(swift|resolved)|mix\.(exs|lock)|[^/]*\.[cf]sproj|packages\.config"
        r"|Directory\.Packages\.props|vcpkg\.json|conanfile\.(py|txt)|flake\.(nix|lock))$"
    ),
    MIGRATIONS: _anywhere(r"(migrations?|migrate|alembic|db/changelog)/"),
    RUNS_BY_ITSELF: _anywhere(_HOOKS, _CI, _EDITORS_AND_SHELLS, _AGENTS),
}

WORD = re.compile(r"[\w.@+-]+")
COMMIT_SCRIPTS = ("prepare", "precommit", "commitmsg")
_INSTALL_SCRIPTS = ("install", "uninstall", "prepublish", "dependencies", "pnpm", "devpreinstall")
_MAX_SCRIPT_DEPTH = 10  # scripts that call scripts; with more, every change counts
_HOOK_KEYS = (
    "husky",
    "lint-staged",
    "simple-git-hooks",
    "pre-commit",
    "gitHooks",
    "nano-staged",
    "commitlint",
)
_NODE_KEYS = re.compile(
    r"(?i).*dependencies.*|overrides|resolutions|pnpm|workspaces|packageManager|catalogs?"
)
_INSTALLERS = ("uv", "poetry", "pdm", "hatch", "pixi", "rye", "flit", "setuptools", "maturin", "tox")
_DESCRIPTIVE = ("name", "version", "description", "authors", "license", "readme", "keywords", "classifiers")


def reasons(path: str, old: bytes | None, new: bytes | None, hook_words: Set[str] = frozenset()) -> list[str]:
    """pyproject.toml and package.json hold much else, so they count only by what changed in them.

    `hook_words` are those of the installed git hooks, which may name a script of package.json.
    """
    found = [why for why, pattern in _BY_NAME.items() if pattern.search(path)]
    if parts_of := _MANIFESTS.get(path.rpartition("/")[2].lower()):
        try:
            before, after = (parts_of((each or b"").decode("utf-8-sig"), hook_words) for each in (old, new))
            found += [why for why in before if before[why] != after[why]]
        except (ValueError, RecursionError):
            found.append(DEPENDENCIES)
    return list(dict.fromkeys(found))


def hook_part(package: Mapping[str, object], words: Set[str]) -> str:
    """Its hook keys, and the scripts that a hook names, with those that npm runs before and after them."""
    named = [
        (name, script)
        for name, script in sorted(_table(package, "scripts").items())
        if any(
            words >= set(WORD.findall(each))
            for each in (name.casefold(), re.sub("^(pre|post)", "", name.casefold()))
        )
    ]
    parts = [*filter(None, map(package.get, _HOOK_KEYS)), *named]
    return json.dumps(parts, ensure_ascii=False).replace("\\n", " ")


def _node_parts(text: str, hook_words: Set[str]) -> dict[str, object]:
    if not isinstance(package := json.loads(text or "{}"), dict):
        raise ValueError
    words = {*hook_words, *COMMIT_SCRIPTS, *_INSTALL_SCRIPTS}
    for _ in range(_MAX_SCRIPT_DEPTH):
        if not (fresh := set(WORD.findall((hooks := hook_part(package, words)).casefold())) - words):
            break
        words |= fresh
    else:
        hooks = text
    dependencies = {key: value for key, value in package.items() if value and _NODE_KEYS.fullmatch(key)}
    return {DEPENDENCIES: dependencies, RUNS_BY_ITSELF: hooks}


def _python_parts(text: str, _: Set[str]) -> dict[str, object]:
    whole = tomllib.loads(text)
    project, tools = _table(whole, "project"), _table(whole, "tool")
    installers = {
        (tool, key): value
        for tool in _INSTALLERS
        for key, value in _table(tools, tool).items()
        if key not in _DESCRIPTIVE
    }
    declared = [project.get(key) or None for key in ("dependencies", "optional-dependencies")]
    return {
        DEPENDENCIES: (declared, whole.get("dependency-groups"), whole.get("build-system"), installers),
        RUNS_BY_ITSELF: {tool: table for tool, table in tools.items() if "hook" in tool or "commit" in tool},
    }


def _table(parent: Mapping[str, Any], key: str) -> dict[str, Any]:
    return value if isinstance(value := parent.get(key), dict) else {}


_MANIFESTS: dict[str, Callable[[str, Set[str]], dict[str, object]]] = {
    "package.json": _node_parts,
    "pyproject.toml": _python_parts,
}
