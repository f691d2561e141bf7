"""The lint, type and format tools that remit knows, and the form in which each only checks."""

import re
from typing import Literal, NamedTuple

from remit.workspace.checks.detect_tree import Command


class Tool(NamedTuple):
    runtime: Literal["python", "node", "other"]
    usual: str = ""
    """Its arguments when the project gives none that can be read."""
    checks_with: str = ""
    """Flags that stop it from writing. The first is added if it has none of them."""
    writes_with: str = ""
    reports_with: str = ""
    """Flags that make it list every finding, in a form that can be read."""


_BIOME = Tool("node", ".", "", "--write --apply --apply-unsafe --unsafe", "--max-diagnostics=none")
_GOFMT = Tool("other", ".", "-l", "-w -d")
TOOLS = {
    "ruff check": Tool("python", ".", "--no-fix", "--unsafe-fixes --fix-only --diff --add-noqa --show-fixes"),
    "ruff format": Tool("python", ".", "--check", "--diff"),
    "black": Tool("python", ".", "--check", "--diff -q --quiet"),
    "isort": Tool("python", ".", "--check-only --check -c", "--diff"),
    "flake8": Tool("python"),
    "pycodestyle": Tool("python", "."),
    "pylint": Tool("python", "--recursive=y ."),
    "mypy": Tool("python", ".", "", "--install-types --non-interactive"),
    "pyright": Tool("python", "", "", "-w"),
    "basedpyright": Tool("python", "", "", "-w"),
    "ty check": Tool("python"),
    "pyrefly check": Tool("python"),
    "codespell": Tool("python", "", "", "-w --write-changes"),
    "eslint": Tool("node", "."),
    "oxlint": Tool("node"),
    "xo": Tool("node"),
    "standard": Tool("node"),
    "next lint": Tool("node"),
    "stylelint": Tool("node", "**/*.css"),
    "knip": Tool("node"),
    "prettier": Tool("node", ".", "--check -c", "--write -w --list-different -l"),
    "oxfmt": Tool("node", "", "--check", "--write"),
    **{f"biome {verb}": _BIOME for verb in ("check", "ci", "lint", "format")},
    **{name: Tool("node", "", "--noEmit -b --build", "-w") for name in ("tsc", "vue-tsc", "tsgo")},
    "svelte-check": Tool("node"),
    "go vet": Tool("other", "./..."),
    "golint": Tool("other", "./...", "-set_exit_status"),
    "staticcheck": Tool("other", "./..."),
    "golangci-lint run": Tool("other", "", "", "", "--max-issues-per-linter=0 --max-same-issues=0"),
    **dict.fromkeys(("gofmt", "gofumpt", "goimports"), _GOFMT),
    "cargo clippy": Tool("other", "", "", "--allow-dirty --allow-staged", "--offline"),
    "cargo fmt": Tool("other", "--all", "--check"),
    "dart analyze": Tool("other"),
    "flutter analyze": Tool("other", "", "", "", "--no-pub"),
    "dart format": Tool("other", ".", "--set-exit-if-changed", "", "--output=none"),
}
COMPILERS = ("tsc", "vue-tsc", "tsgo")
GO_FORMATTERS = ("gofumpt", "goimports", "gofmt")
# Each check task of a Gradle plugin: the plugin's id, and the group under which its tool is cached.
GRADLE_TASKS = {
    "spotlessCheck": ("spotless", "com.diffplug.spotless"),
    "ktlintCheck": ("ktlint", "com.pinterest*"),
    "ktfmtCheck": ("ktfmt", "com.facebook"),
    "detekt": ("detekt", "*.detekt"),
    "checkstyleMain": ("checkstyle", "com.puppycrawl.tools"),
    "checkstyleTest": ("checkstyle", "com.puppycrawl.tools"),
    "pmdMain": ("pmd", "net.sourceforge.pmd"),
    "spotbugsMain": ("spotbugs", "com.github.spotbugs"),
    "checkFormat": ("javaformat", "io.spring.javaformat"),
}
# These list the files that they would change, and still exit with 0.
FAILS_ON_OUTPUT = ("sh", "-c", '! "$0" "$@" 2>&1 | grep .')

_NEVER = frozenset(
    ("--fix", "--watch", "--verbose", "--exit-zero", "--exit-non-zero-on-fix", "--exit-non-zero-on-format")
)
_REPORT_OPTIONS = ("--output-format", "--out-format", "--output-file", "--message-format", "--reporter")
_NO_CHECK = frozenset(("--version", "-V", "--help", "-h", "--init", "--clean", "--print-config"))


class Use(NamedTuple):
    name: str
    arguments: Command

    @property
    def tool(self) -> Tool:
        return TOOLS[self.name]

    @property
    def writes(self) -> bool:
        """Whether, as written, it changes files or never ends."""
        flags = {"--fix", "--fix-only", "--watch", "--write", "-w", "--apply", "--apply-unsafe", "--add-noqa"}
        if flags.intersection(self.arguments):
            return True
        is_formatter = self.name in ("ruff format", "black", "isort", "cargo fmt", "dart format", "oxfmt")
        return is_formatter and {*self.tool.checks_with.split(), "--diff"}.isdisjoint(self.arguments)

    def checking(self) -> Command:
        """Its words, changed so that it writes nothing, ends, and fails on a finding."""
        tool = self.tool
        dropped = _NEVER.union(tool.writes_with.split())
        valued = _REPORT_OPTIONS + (("-f", "--format", "-o") if self.name in ("eslint", "oxlint") else ())
        kept = [
            word
            for before, word in zip(("", *self.arguments), self.arguments, strict=False)
            if word not in dropped and before not in valued and word.partition("=")[0] not in valued
        ]
        flags = tool.checks_with.split()
        added = [] if set(flags).intersection(kept) else flags[:1]
        given = {word.partition("=")[0] for word in kept}
        added += [flag for flag in tool.reports_with.split() if flag.partition("=")[0] not in given]
        return (*self.name.split(), *added, *kept)


def usual(name: str) -> Use:
    return Use(name, tuple(TOOLS[name].usual.split()))


def use_of(words: Command) -> Use | None:
    if not words or _NO_CHECK.intersection(words):
        return None
    if words[:2] == ("go", "fmt"):
        return Use("gofmt", ("-w", "."))
    if words[0] == "ruff" and words[1:2] and re.match(r"[-.]|src$|.*/", words[1]):
        return Use("ruff check", words[1:])
    length = next((n for n in (2, 1) if " ".join(words[:n]) in TOOLS), 0)
    return Use(" ".join(words[:length]), words[length:]) if length else None
