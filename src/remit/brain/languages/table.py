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
    only: str = ""  # a pattern that the path must have too; of rows with the same suffix, the first wins
    is_opaque: bool = False  # only its path says anything


_PYTHON, _NODE = "python_imports:PythonRules", "node_imports:NodeRules"
_JS, _TS = "javascript:JavaScriptReader", "typescript:TypeScriptReader"
_JVM, _DART, _GRADLE = "jvm_imports:JvmRules", "dart_imports:DartRules", "gradle_modules:GradleRules"
_RESOURCE = (
    r"(?:^|/)res/(?:anim|animator|color|drawable|font|interpolator|layout|menu|mipmap|navigation|raw"
    r"|transition|values|xml)(?:-[^/]*)?/[^/]*$"
)
_MEDIA = (".png", ".webp", ".jpg", ".jpeg", ".gif", ".ttf", ".otf", ".mp3", ".ogg", ".wav", ".mp4")
LANGUAGES = (
    Language("Python", (".py", ".pyi"), "python:PythonReader", _PYTHON, "tree_sitter_python:language"),
    Language("JavaScript", (".js", ".jsx", ".mjs", ".cjs"), _JS, _NODE, "tree_sitter_javascript:language"),
    Language("TypeScript", (".ts", ".mts", ".cts"), _TS, _NODE, "tree_sitter_typescript:language_typescript"),
    Language("TSX", (".tsx",), _TS, _NODE, "tree_sitter_typescript:language_tsx"),
    Language("Gradle", (".gradle", ".kts"), "gradle:GradleReader", _GRADLE, only=r"\.gradle(?:\.kts)?$"),
    Language("Gradle", (".toml",), "gradle_catalog:CatalogReader", _GRADLE, only=r"\.versions\.toml$"),
    Language("Kotlin", (".kt", ".kts"), "kotlin:KotlinReader", _JVM, "tree_sitter_kotlin:language"),
    Language("Java", (".java",), "java:JavaReader", _JVM, "tree_sitter_java:language"),
    Language("Android manifest", ("AndroidManifest.xml",), "android_manifest:ManifestReader", _JVM),
    Language("Android resource", (".xml",), "android_resources:ResourceReader", _JVM, only=_RESOURCE),
    Language("Android resource", _MEDIA, "android_resources:ResourceReader", only=_RESOURCE, is_opaque=True),
    Language("Dart", (".dart",), "dart:DartReader", _DART, "tree_sitter_dart:language"),
    Language("pubspec", ("pubspec.yaml",), "pubspec:PubspecReader", _DART),
    Language("Go", (".go",), "go:GoReader", "go_imports:GoRules", "tree_sitter_go:language"),
    Language("Go module", ("go.mod",), "go_imports:GoModuleReader"),
    Language("Rust", (".rs",), "rust:RustReader", "rust_imports:RustRules", "tree_sitter_rust:language"),
    Language("Cargo manifest", ("Cargo.toml",), "rust_imports:CargoReader"),
    Language(
        "Swift", (".swift",), "swift:SwiftReader", "swift_imports:SwiftRules", "tree_sitter_swift:language"
    ),
    Language(
        "Ruby", (".rb", ".rake"), "ruby:RubyReader", "ruby_imports:RubyRules", "tree_sitter_ruby:language"
    ),
    Language("PHP", (".php",), "php:PhpReader", "php_imports:PhpRules", "tree_sitter_php:language_php"),
    Language(
        "C#", (".cs",), "csharp:CSharpReader", "csharp_imports:CSharpRules", "tree_sitter_c_sharp:language"
    ),
    Language("C# project", (".csproj",), "csharp_imports:CSharpProjectReader"),
    # Any JSON file, since a tsconfig.json may extend one of any name.
    Language("JSON", (".json",), "node_settings:NodeSettingsReader"),
)
_BY_FILE = {file: [x for x in LANGUAGES if file in x.files] for each in LANGUAGES for file in each.files}
_pattern = cache(re.compile)
ENDINGS = tuple(_BY_FILE)  # a quick first test
_TEST = (
    r"(?:^|/)(?:tests?|__tests__|specs?|e2e|[\w.]*Tests?|integration_test|src/(?:test|androidTest)[A-Z]\w*)/"
    r"|(?:^|/)(?:test_[^/]*|tests?\.\w+|conftest\.py)$|(?:[._-](?:test|spec)|[a-z]Tests?)\.\w+$"
)


def language_of(path: str) -> Language | None:
    name = path[path.rfind("/") + 1 :]
    for language in _BY_FILE.get(name) or _BY_FILE.get(name[name.rfind(".") :]) or ():
        if not language.only or _pattern(language.only).search(path):
            return language
    return None


def as_utf8(source: bytes) -> bytes:
    """Readers take UTF-8, but some Windows tools save UTF-16."""
    return source.decode("utf-16", "replace").encode() if source[:2] in (b"\xff\xfe", b"\xfe\xff") else source


@cache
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
