"""The commands that install a project's dependencies: its `setup`, or those that its lock files imply."""

import posixpath
import re
import tomllib
from collections.abc import Callable, Collection, Iterator
from typing import NamedTuple

from remit.workspace.dependencies import ecosystems
from remit.workspace.dependencies.ecosystems import (
    CARGO,
    ECOSYSTEMS,
    GO,
    GRADLE,
    MAVEN,
    NODE,
    PYTHON,
    RUBY,
    Ecosystem,
)

Commands = tuple[tuple[str, ...], ...]

GRADLE_SCRIPT = "remit-fetch.gradle"  # written when the command runs
_NEW_ENVIRONMENT = ("python3", "-m", "venv", ".venv")
_PIP_INSTALL = (".venv/bin/python", "-m", "pip", "install")
_PIP_WITH_GROUPS = "pip>=25.1"
_FOR_TESTS = ("test", "tests", "testing", "dev")
_REQUIREMENTS = re.compile(
    r"requirements([-_.](dev|tests?|testing))?\.txt|(dev|tests?)[-_]requirements\.txt"
    r"|requirements/(base|dev|tests?|testing)\.txt"
)


class Manager(NamedTuple):
    ecosystem: Ecosystem
    signs: str  # files that must all be there
    install: str
    relock: str = ""  # brings the lock file in line with a changed manifest


# In each ecosystem the first that fits is taken.
_MANAGERS = (
    Manager(PYTHON, "uv.lock", "uv sync --frozen --all-packages", "uv lock"),
    Manager(PYTHON, "poetry.lock", "poetry install --no-interaction", "poetry lock"),
    Manager(
        NODE,
        "pnpm-lock.yaml",
        "pnpm install --frozen-lockfile",
        "pnpm install --lockfile-only --no-frozen-lockfile",
    ),
    Manager(NODE, "yarn.lock .yarnrc.yml", "yarn install --immutable", "yarn install --mode update-lockfile"),
    Manager(NODE, "yarn.lock", "yarn install --frozen-lockfile", "yarn install --ignore-scripts"),
    Manager(NODE, "package-lock.json", "npm ci", "npm install --package-lock-only"),
    Manager(NODE, "npm-shrinkwrap.json", "npm ci", "npm install --package-lock-only"),
    Manager(GO, "go.sum", "go mod download", "go mod tidy"),
    Manager(CARGO, "Cargo.toml", "cargo fetch"),
    Manager(RUBY, "Gemfile.lock", "bundle install", "bundle lock"),
    # Maven fetches the part that runs the tests only when it runs them.
    Manager(MAVEN, "pom.xml mvnw", "./mvnw -B test -Dmaven.test.failure.ignore"),
    Manager(MAVEN, "pom.xml", "mvn -B test -Dmaven.test.failure.ignore"),
    Manager(GRADLE, "gradlew", f"./gradlew --no-daemon -I {GRADLE_SCRIPT} fetchAll"),
    Manager(GRADLE, "build.gradle", f"gradle --no-daemon -I {GRADLE_SCRIPT} fetchAll"),
    Manager(GRADLE, "build.gradle.kts", f"gradle --no-daemon -I {GRADLE_SCRIPT} fetchAll"),
)


class Recipe(NamedTuple):
    commands: Commands
    ecosystems: tuple[Ecosystem, ...]
    folder: str = "."
    relock: Commands = ()
    is_configured: bool = False
    requirements: tuple[str, ...] = ()  # that it takes from pyproject.toml

    @property
    def prefix(self) -> str:
        """Of the paths in its folder."""
        return "" if self.folder == "." else self.folder + "/"

    @property
    def named_paths(self) -> set[str]:
        """What its commands' arguments would name, if they were paths."""
        words = (word.rpartition("=")[2] for argv in self.commands for word in argv)
        return {posixpath.normpath(posixpath.join(self.folder, word)) for word in words}


def recipes(
    setup: Commands, paths: Collection[str], checks: Commands, read: Callable[[str], str]
) -> list[Recipe]:
    """`paths` need hold only the manifests. A language that `setup` leaves out gets what its lock implies."""
    named = {posixpath.normpath(word.rpartition("=")[2]) for argv in checks for word in argv[1:]}
    folders = [".", *sorted(named & {posixpath.dirname(path) for path in paths})]
    found = list(_found(".", paths, read))
    found += [
        recipe
        for folder in folders[1:]
        for recipe in _found(folder, paths, read)
        if not recipe.ecosystems[0].variable or all(recipe.ecosystems != each.ecosystems for each in found)
    ]
    if not setup:
        return found
    # There is no telling what a script installs.
    used = ecosystems.used_by(*setup)
    if not all(map(ecosystems.used_by, setup)):
        used = tuple(each for each in ECOSYSTEMS if each in used or any(map(each.reader_of, paths)))
    relock = tuple(
        argv
        for each in found
        if each.folder == "." and each.ecosystems[0] in used
        for argv in each.relock
        if argv[0] in {command.program for own in setup for command in ecosystems.commands_in(own)}
    )
    configured = Recipe(_with_environment(setup), used, ".", relock, is_configured=True)
    return [configured, *(each for each in found if each.ecosystems[0] not in used)]


def _found(folder: str, paths: Collection[str], read: Callable[[str], str]) -> Iterator[Recipe]:
    prefix = "" if folder == "." else folder + "/"
    here = {path.removeprefix(prefix) for path in paths if path.startswith(prefix)}
    for ecosystem in ECOSYSTEMS:
        fitting = (
            each for each in _MANAGERS if each.ecosystem is ecosystem and here >= {*each.signs.split()}
        )
        if manager := next(fitting, None):
            relock = (tuple(manager.relock.split()),) if manager.relock else ()
            yield Recipe((tuple(manager.install.split()),), (ecosystem,), folder, relock)
        elif ecosystem is PYTHON and (listed := sorted(filter(_REQUIREMENTS.fullmatch, here))):
            pip = (*_PIP_INSTALL, *(word for name in listed for word in ("-r", name)))
            yield Recipe((_NEW_ENVIRONMENT, pip), (PYTHON,), folder)
        elif ecosystem is PYTHON and "pyproject.toml" in here:
            yield from _from_pyproject(folder, read(f"{prefix}pyproject.toml"))


def _from_pyproject(folder: str, text: str) -> Iterator[Recipe]:
    """With no lock file: the project itself, and its extra or else its group for tests."""
    try:
        document = tomllib.loads(text)
        project, groups = document["project"], document.get("dependency-groups", {})
        extras = project.get("optional-dependencies", {})
        name = next((each for each in _FOR_TESTS if each in extras or each in groups), "")
        listed = [*project.get("dependencies", ()), *extras.get(name, groups.get(name, ()))]
    except (KeyError, ValueError, TypeError, AttributeError, RecursionError):
        return
    commands: Commands = ((*_PIP_INSTALL, "-e", f".[{name}]" if name in extras else "."),)
    if name and name not in extras:
        commands = ((*_PIP_INSTALL, _PIP_WITH_GROUPS), (*commands[0], "--group", name))
    if listed:
        yield Recipe((_NEW_ENVIRONMENT, *commands), (PYTHON,), folder, requirements=tuple(map(str, listed)))


def _with_environment(setup: Commands) -> Commands:
    """pip needs an environment to install into, and the machine's own can't be written."""
    for command in (each for argv in setup for each in ecosystems.commands_in(argv)):
        verb = command.operands[:1]
        if command.program == "pip" or (command.program == "uv" and verb == ("pip",)):
            return (_NEW_ENVIRONMENT if command.program == "pip" else ("uv", "venv"), *setup)
        if command.program in PYTHON.programs.split():
            break
    return setup
