"""Each language's manifests, package managers and ways to fail for want of a package."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import translate
from functools import cache

from remit.policy.arguments import Command, read
from remit.policy.wrappers import inner_commands
from remit.workspace.kinds import PACKAGES

_MAX_WRAPPERS = 16


@dataclass(frozen=True, eq=False)
class Ecosystem:
    name: str
    programs: str
    manifests: Mapping[str, str]  # patterns of names, each with its reader in `declared`
    locks: Mapping[str, str]
    settings: str  # other files that decide what is installed
    toolchain: str
    missing: str  # what a test run prints when a dependency is not installed
    variable: str = ""  # moves its package cache. Empty if it installs into the project
    probe: str = ""  # succeeds offline if nothing is missing
    to_fetch: str = ""  # how the model asks for the network, where a plain build would fetch

    @property
    def packages(self) -> str:
        return f"{PACKAGES}/{self.name}"

    def reader_of(self, path: str) -> str | None:
        found = (how for names, how in {**self.manifests, **self.locks}.items() if is_named(path, names))
        return next(found, None)

    def is_lock(self, path: str) -> bool:
        return is_named(path, " ".join(self.locks))

    @property
    def file_names(self) -> str:
        return " ".join((*self.manifests, *self.locks, self.settings))


PYTHON = Ecosystem(
    "python",
    "pip uv poetry pdm pipenv virtualenv venv",
    {
        "pyproject.toml": "pyproject",
        "setup.cfg": "setup_cfg",
        "setup.py": "setup_py",
        "*requirements*.txt requirements/*.txt constraints*.txt Pipfile": "lines",
    },
    {"uv.lock poetry.lock pdm.lock": "toml_lock", "Pipfile.lock": "lines"},
    ".python-version uv.toml poetry.toml",
    "python3 python",
    # Python 3.15 may go on with a guess at what was meant.
    r"No module named '?\w+'?(?:\. .*)?\s*$|Failed to spawn|[Cc]ommand not found|: not found$",
)
NODE = Ecosystem(
    "node",
    "npm pnpm yarn bun corepack",
    {"package.json": "package_json", "pnpm-workspace.yaml": "lines"},
    {"package-lock.json npm-shrinkwrap.json": "package_lock", "pnpm-lock.yaml yarn.lock bun.lock": "lines"},
    ".npmrc .yarnrc .yarnrc.yml .nvmrc .node-version .pnpmfile.cjs patches/*.patch",
    "node",
    r"Cannot find (module|package) '[^./]|command not found|: not found$|Command \S+ not found|ENOTCACHED"
    r"|node_modules (missing|state file)|have been installed",
)
GO = Ecosystem(
    "go",
    "go",
    {"go.mod go.work": "go_mod"},
    {"go.sum go.work.sum": "lines"},
    "",
    "go",
    r"GOPROXY=off|missing go\.sum entry",
    "GOMODCACHE",
    "go list -deps -test ./...",
    "run `go mod download`",
)
CARGO = Ecosystem(
    "cargo",
    "cargo",
    {"Cargo.toml": "cargo_toml"},
    {"Cargo.lock": "toml_lock"},
    ".cargo/config.toml rust-toolchain rust-toolchain.toml",
    "cargo",
    r"offline mode|--offline was specified",
    "CARGO_HOME",
    "cargo tree --workspace",
    "run `cargo fetch`",
)
RUBY = Ecosystem(
    "ruby",
    "bundle",
    {"Gemfile": "lines", "*.gemspec": "gemspec"},
    {"Gemfile.lock": "gemfile_lock"},
    ".ruby-version .bundle/config",
    "ruby",
    r"Bundler::GemNotFound|`bundle install`|cannot load such file",
    "BUNDLE_PATH",
    "bundle check",
)
MAVEN = Ecosystem(
    "maven",
    "mvn",
    {"pom.xml": "pom"},
    {},
    ".mvn/*.config .mvn/*.xml maven-wrapper.properties mvnw",
    "java",
    r"Could not transfer (artifact|metadata)|in offline mode|Could not create local repository",
    "JAVA_TOOL_OPTIONS",
    to_fetch="add `-U`",
)
GRADLE = Ecosystem(
    "gradle",
    "gradle",
    {"*.gradle *.gradle.kts": "gradle_script", "*.versions.toml": "lines"},
    {"gradle.lockfile": "lines"},
    "gradle.properties gradle-wrapper.properties gradlew",
    "java",
    r"Could not (GET|HEAD) '|available for offline mode|could not resolve plugin artifact"
    r"|org\.gradle\.wrapper\.",
    "GRADLE_USER_HOME",
    to_fetch="add `--refresh-dependencies`",
)
ECOSYSTEMS = (PYTHON, NODE, GO, CARGO, RUBY, MAVEN, GRADLE)


def is_named(path: str, patterns: str) -> bool:
    """A pattern is matched against the path's last part, or its last two."""
    parts = path.rsplit("/", 2)
    names, pairs = _compiled(patterns)
    return bool(names.match(parts[-1]) or pairs.match("/".join(parts[-2:])))


@cache
def _compiled(patterns: str) -> tuple[re.Pattern[str], re.Pattern[str]]:
    def either(is_pair: bool) -> re.Pattern[str]:
        return re.compile(
            "|".join(translate(each) for each in patterns.split() if ("/" in each) == is_pair) or "(?!)"
        )

    return either(False), either(True)


def among(paths: Iterable[str]) -> list[str]:
    """Those that may have a say in what is installed."""
    patterns = " ".join(each.file_names for each in ECOSYSTEMS)
    endings = tuple(pattern.rpartition("*")[2] for pattern in patterns.split())
    return [path for path in paths if path.endswith(endings) and is_named(path, patterns)]


def commands_in(argv: Sequence[str], depth: int = 0) -> Iterator[Command]:
    """It, and those that it wraps."""
    yield read(argv)
    for inner in inner_commands(argv) if depth < _MAX_WRAPPERS else ():
        yield from commands_in(inner, depth + 1)


def used_by(*commands: Sequence[str]) -> tuple[Ecosystem, ...]:
    programs = {each.program for argv in commands for each in commands_in(argv)}
    return tuple(each for each in ECOSYSTEMS if not programs.isdisjoint(each.programs.split()))


def package_variables(ecosystem: Ecosystem, folder: str, env: Mapping[str, str]) -> dict[str, str]:
    """What makes its tools keep their packages in `folder`."""
    if ecosystem is not MAVEN:
        return {ecosystem.variable: folder} if ecosystem.variable else {}
    # Maven's launcher splits MAVEN_OPTS at spaces, which a checkout's path may have. The JVM knows quotes.
    options = f'{env.get("JAVA_TOOL_OPTIONS", "")} "-Dmaven.repo.local={folder}"'
    return {"JAVA_TOOL_OPTIONS": options.strip(), "MAVEN_USER_HOME": folder}
