"""What a file or folder is, going by its name."""

import os
import re

DEPENDENCY_FOLDERS = frozenset(
    {
        "node_modules",
        "bower_components",
        "vendor",
        "Pods",
        "__pypackages__",
        ".dart_tool",
        "deps",
        ".yarn",
        ".pixi",
    }
)
# For the packages that a tool would keep under the home folder. Linters skip `.git`.
PACKAGES = ".git/packages"
BUILD_FOLDERS = frozenset(
    {"build", "_build", "dist", "target", "out", "obj", ".next", ".nuxt", ".svelte-kit", ".build"}
)
CMAKE_BUILD = ".cmake-build"  # where the test command that remit finds builds
CACHE_FOLDERS = frozenset(
    {
        *("__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis", ".tox", ".nox"),
        *(".nyc_output", ".parcel-cache", ".turbo", ".gradle", ".kotlin", "htmlcov", CMAKE_BUILD),
    }
)
BULKY_FOLDERS = frozenset({".git", *CACHE_FOLDERS, *DEPENDENCY_FOLDERS, *BUILD_FOLDERS})
_CACHE_FILES = (".pyc", ".pyo", ".class", "/.coverage", "/.eslintcache", ".tsbuildinfo")
_CODE = re.compile(
    r"\.(py[ixd]?|pxd|[cm]?[jt]s|[jt]sx|vue|svelte|css|[ch](pp)?|cc|rs|go|java|kt|dart|rb|php|swift|cs"
    r"|ex|proto|so(\.\d+)*|dylib|node|wasm|a|jar|mo)$"
)


# Where package managers and their kin keep passwords and tokens.
CREDENTIAL_NAMES = frozenset(
    {
        *(
            "pip.conf",
            "npmrc",
            ".npmrc",
            ".condarc",
            "condarc",
            "netrc",
            ".netrc",
            ".pypirc",
            ".git-credentials",
        ),
        *("uv-receipt.toml", "pipx_metadata.json"),
    }
)


def is_code(name: str) -> bool:
    """Source, or something compiled from it."""
    return _CODE.search(name) is not None


def is_cache(path: str) -> bool:
    return f"/{path}".endswith(_CACHE_FILES) or not CACHE_FOLDERS.isdisjoint(path.split("/"))


def is_python_environment(folder: str | os.PathLike[str]) -> bool:
    return any(os.path.exists(os.path.join(folder, mark)) for mark in ("pyvenv.cfg", "conda-meta"))


def is_dependency_folder(path: str, place: str | os.PathLike[str]) -> bool:
    """`path` is from the tree's root. `place` is where its content lies."""
    parent, name = os.path.split(path)
    if path.startswith(".git/"):
        return parent == PACKAGES
    return name in DEPENDENCY_FOLDERS or os.path.basename(parent) == ".yarn" or is_python_environment(place)
