"""Which folders a workspace's manifest names as its members."""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from posixpath import dirname, normpath

from remit.workspace.checks.detect_tree import Tree, strings, table


def node_manager(tree: Tree) -> str:
    named = str(tree.json("package.json").get("packageManager", "")).partition("@")[0]
    if named in ("npm", "pnpm", "yarn"):
        return named
    if tree.has("pnpm-lock.yaml", "pnpm-workspace.yaml"):
        return "pnpm"
    return "yarn" if tree.has("yarn.lock") else "npm"


def node_members(tree: Tree) -> list[str]:
    listed = tree.yaml("pnpm-workspace.yaml").get("packages") or tree.json("package.json").get("workspaces")
    patterns = strings(table(listed).get("packages", listed))
    excluded = [pattern[1:] for pattern in patterns if pattern.startswith("!")]
    return _members(tree, "package.json", patterns, excluded)


def uv_members(tree: Tree) -> list[str]:
    if "workspace" not in tree.text("pyproject.toml"):
        return []
    workspace = table(tree.toml("pyproject.toml"), "tool", "uv", "workspace")
    patterns, excluded = strings(workspace.get("members")), strings(workspace.get("exclude"))
    return _members(tree, "pyproject.toml", patterns, excluded)


def cargo_members(tree: Tree) -> list[str]:
    workspace = table(tree.toml("Cargo.toml"), "workspace")
    return _members(tree, "Cargo.toml", strings(workspace.get("members")), strings(workspace.get("exclude")))


def matching(patterns: Sequence[str], paths: Sequence[str]) -> list[str]:
    """`*` stays within a folder's name, and `**` spans any number of folders."""
    globs = [normpath(pattern).split("/") for pattern in patterns]
    return [path for path in paths if any(_matches(glob, path.split("/")) for glob in globs)]


def _matches(glob: list[str], names: list[str]) -> bool:
    """Without backtracking, which many wildcards would make endless."""
    reached = {0}
    for part in glob:
        if part == "**":
            reached = set(range(min(reached), len(names) + 1))
        elif not (reached := {at + 1 for at in reached if at < len(names) and fnmatchcase(names[at], part)}):
            return False
    return len(names) in reached


def _members(tree: Tree, manifest: str, patterns: list[str], excluded: list[str]) -> list[str]:
    if not patterns:
        return []
    manifests = (path for path in tree.paths if path.endswith(f"/{manifest}"))
    folders = [dirname(path) for path in manifests if "node_modules/" not in path]
    members = sorted({*matching(patterns, folders)} - {*matching(excluded, folders)})
    tree.prefetch(f"{member}/{manifest}" for member in members)
    return members
