"""What a manifest or a lock file says of dependencies, as a set of lines. Nothing here runs it.

Each reader raises one of UNREADABLE for a text that its own tool would refuse too.
"""

import ast
import configparser
import json
import re
import tomllib
import warnings
from collections.abc import Iterator
from typing import Any
from xml.etree import ElementTree

UNREADABLE = (ValueError, SyntaxError, TypeError, AttributeError, RecursionError, configparser.Error)

_PYPROJECT = """project.dependencies project.optional-dependencies dependency-groups build-system.requires
    tool.poetry.dependencies tool.poetry.dev-dependencies tool.poetry.group tool.poetry.source
    tool.pdm.dev-dependencies tool.uv.dev-dependencies tool.uv.sources tool.uv.index tool.uv.workspace
    tool.uv.index-url tool.uv.extra-index-url tool.uv.override-dependencies tool.uv.constraint-dependencies"""
_PACKAGE_JSON = """dependencies devDependencies optionalDependencies peerDependencies overrides resolutions
    workspaces packageManager pnpm.overrides pnpm.patchedDependencies"""
_CARGO = """dependencies dev-dependencies build-dependencies target patch replace workspace.dependencies"""
_SETUPTOOLS = ("install_requires", "extras_require", "tests_require", "setup_requires")
_COORDINATES = re.compile(
    r"""["'][\w.-]+:[\w.-]+(:|["'])|\blibs\.|\bid\b.*\bversion\b|\bgroup\s*[:=].*\bname\b"""
)
_REPOSITORY = re.compile(r"\bmaven\b|\burl\b|mavenCentral|google\(\)|[vV]ersion\w+\s*=|\wVersion\s*=")


def lines(text: str) -> set[str]:
    """Without comments."""
    bare = (" ".join(re.sub(r"(^|\s)(#|//).*", "", line).split()) for line in text.splitlines())
    return set(filter(None, bare))


def pyproject(text: str) -> set[str]:
    return _under(tomllib.loads(text), _PYPROJECT)


def package_json(text: str) -> set[str]:
    return _under(json.loads(text), _PACKAGE_JSON)


def cargo_toml(text: str) -> set[str]:
    return _under(tomllib.loads(text), _CARGO)


def toml_lock(text: str) -> set[str]:
    """Of uv, Poetry or Cargo. The project's own packages are listed too, and a release changes them."""
    return {
        f"{each['name']} {each.get('version')} {json.dumps(origin, sort_keys=True)}"
        for each in tomllib.loads(text).get("package", ())
        if (
            origin := [each[key] for key in ("source", "files", "checksum", "sdist", "wheels") if key in each]
        )
        if not (isinstance(origin[0], dict) and {"editable", "virtual"} & origin[0].keys())
        if "name" in each
    }


def package_lock(text: str) -> set[str]:
    lock = json.loads(text)
    if "packages" not in lock:  # as npm 6 wrote it
        return _under(lock, "dependencies")
    return {
        f"{path} {each.get('version')} {each.get('resolved')} {each.get('integrity')}"
        for path, each in lock["packages"].items()
        if "node_modules/" in path
    }


def setup_cfg(text: str) -> set[str]:
    (parser := configparser.RawConfigParser(strict=False)).read_string(text)
    return {
        line
        for section in parser.sections()
        for key, value in parser.items(section)
        if key in _SETUPTOOLS or section == "options.extras_require"
        for line in lines(value)
    }


def setup_py(text: str) -> set[str]:
    """The strings that reach those arguments, directly or through a variable."""
    with warnings.catch_warnings(action="ignore"):
        nodes = list(ast.walk(ast.parse(text)))
    values = [each.value for each in nodes if isinstance(each, ast.keyword) and each.arg in _SETUPTOOLS]
    names = {each.id for value in values for each in ast.walk(value) if isinstance(each, ast.Name)}
    values += [
        each.value
        for each in nodes
        if isinstance(each, ast.Assign) and names & {getattr(target, "id", "") for target in each.targets}
    ]
    return {str(each.value) for value in values for each in ast.walk(value) if isinstance(each, ast.Constant)}


def go_mod(text: str) -> set[str]:
    found = {line.removeprefix("require ") for line in lines(text)}
    return {line for line in found if not re.fullmatch(r"[()]|(module|go) .*", line)}


def gemspec(text: str) -> set[str]:
    return {line for line in lines(text) if "_dependency" in line}


def gemfile_lock(text: str) -> set[str]:
    return lines("\n".join(part for part in re.split(r"\n\s*\n", text) if part.startswith(("GEM", "GIT"))))


def pom(text: str) -> set[str]:
    root = ElementTree.fromstring(text)
    properties = {each.tag.rpartition("}")[2]: each.text or "" for each in root.findall("{*}properties/*")}
    found = (
        ":".join(
            filter(
                None, (each.findtext(f"{{*}}{part}") for part in ("groupId", "artifactId", "version", "url"))
            )
        )
        for tag in ("dependency", "plugin", "parent", "repository", "pluginRepository", "extension")
        for each in root.findall(f".//{{*}}{tag}")
    )
    return {re.sub(r"\$\{(.*?)}", lambda name: properties.get(name[1], name[0]), each) for each in found}


def gradle_script(text: str) -> set[str]:
    return {line for line in lines(text) if _COORDINATES.search(line) or _REPOSITORY.search(line)}


def _under(document: Any, paths: str) -> set[str]:
    found: set[str] = set()
    for path in paths.split():
        value = document
        for key in path.split("."):
            value = value.get(key, {})
        found.update(_flat(value, "", path.rpartition(".")[2]))
    return found


def _flat(value: object, keys: str, section: str) -> Iterator[str]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _flat(item, f"{keys}{key} ", section)
    elif isinstance(value, list):
        for item in value:
            yield from _flat(item, keys, section)
    else:
        yield f"{keys}{value}" + ("" if section == "dependencies" else f" ({section})")
