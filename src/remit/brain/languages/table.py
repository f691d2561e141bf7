"""Which files the graph reads. A language's modules are imported only when they are needed."""

import re
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from remit.brain.languages.reader import Reader
    from remit.brain.rules import Rules


class Language(NamedTuple):
    name: str
    files: tuple[str, ...]  # `.suffix`, or a whole file name, which wins
    reader: str  # `module:class` in this package
    rules: str = ""  # languages that share their rules call each other, and are guessed among each other
    grammar: str = ""  # `module:function` of a wheel


_PYTHON, _NODE = "python_imports:PythonRules", "node_imports:NodeRules"
_JS, _TS = "javascript:JavaScriptReader", "typescript:TypeScriptReader"
LANGUAGES = (
    Language("Python", (".py", ".pyi"), "python:PythonReader", _PYTHON, "tree_sitter_python:language"),
    Language("JavaScript", (".js", ".jsx", ".mjs", ".cjs"), _JS, _NODE, "tree_sitter_javascript:language"),
    Language("TypeScript", (".ts", ".mts", ".cts"), _TS, _NODE, "tree_sitter_typescript:language_typescript"),
    Language("TSX", (".tsx",), _TS, _NODE, "tree_sitter_typescript:language_tsx"),
    Language("C# project", (".csproj",), "csharp_imports:CSharpProjectReader"),
    # Any JSON file, since a tsconfig.json may extend one of any name.
    Language("JSON", (".json",), "node_settings:NodeSettingsReader"),
)
_BY_FILE = {file: language for language in LANGUAGES for file in language.files}
ENDINGS = tuple(_BY_FILE)  # a quick first test
_TEST = (
    r"(?:^|/)(?:tests?|__tests__|specs?|e2e|[\w.]*Tests?|integration_test)/"
    r"|(?:^|/)(?:test_[^/]*|tests?\.\w+|conftest\.py)$|(?:[._-](?:test|spec)|[a-z]Tests?)\.\w+$"
)


def language_of(path: str) -> Language | None:
    name = path[path.rfind("/") + 1 :]
    return _BY_FILE.get(name) or _BY_FILE.get(name[name.rfind(".") :])


def is_test(path: str) -> bool:
    return re.search(_TEST, path) is not None


def reader_of(language: Language) -> "type[Reader]":
    reader: type[Reader] = load(f"{__package__}.{language.reader}")
    return reader


def rules_of(family: str) -> "type[Rules]":
    rules: type[Rules] = load(f"{__package__}.{family}" if family else "remit.brain.rules:Rules")
    return rules


@cache
def load(place: str) -> Any:
    module, _, name = place.partition(":")
    return getattr(import_module(module), name)
