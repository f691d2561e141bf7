"""Find a project's test commands by reading its files. Nothing is run."""

import re
from collections.abc import Sequence
from posixpath import basename, dirname
from typing import Any

from remit.workspace.checks.detect_tasks import MAKEFILES, every_member, fanned_out, turbo_call
from remit.workspace.checks.detect_tree import SIDE_FOLDERS, Command, Project, Tree, in_folder, is_aside
from remit.workspace.checks.packages_members import node_manager, uv_members
from remit.workspace.kinds import CMAKE_BUILD

_PYTEST_CONFIGS = (
    "pytest.ini",
    ".pytest.ini",
    "pytest.toml",
    ".pytest.toml",
    "pyproject.toml",
    "tox.ini",
    "setup.cfg",
)
_PYTHON_MARKERS = ("pyproject.toml", "setup.py", "setup.cfg", "requirements.txt", "Pipfile", "manage.py")
_PYTHON_TEST = re.compile(r"(?:test[^/]*|[^/]*_test)\.py")
_SCRIPT_TEST = re.compile(
    r"(?:(?:^|/)(?:__tests__|tests?|specs?)/.*|[._-](?:test|spec)|(?:^|/)test)\.[cm]?[jt]sx?$"
)
_NO_SCRIPT = re.compile(r"\s*(?:echo\b[^&;|]*(?:(?:&&|;)\s*exit \d+)?|exit \d+|true|:)?\s*")
_MANIFESTS = (
    *("package.json", "go.mod", "Cargo.toml", "pubspec.yaml", "pom.xml"),
    *("settings.gradle", "settings.gradle.kts"),
)
_SAMPLE = 20


def suites(tree: Tree) -> list[Command]:
    """A command for each ecosystem with tests at the root; else CMake's or make's; else nested ones."""
    commands = _at_root(tree)
    if members := _python_members(tree):
        return [*members, *(command for command in commands if "pytest" not in command)]
    # Python's tests are found from the root wherever they lie, so they alone don't make it a project.
    is_project = tree.has(*_PYTHON_MARKERS, *_PYTEST_CONFIGS, "conftest.py")
    is_only_python = all({"python", "python3", "pytest"}.intersection(command) for command in commands)
    if commands and (is_project or not is_only_python):
        return commands
    folders = tree.nested_projects()
    in_python = [folder for folder in folders if tree.at(folder).has(*_PYTHON_MARKERS)]
    if all(path.startswith(tuple(f"{folder}/" for folder in in_python)) for path in _python_tests(tree)):
        commands = []
    elif commands:
        folders = [folder for folder in folders if folder not in in_python]
    return commands + [in_folder(folder, each) for folder in folders for each in _at_root(tree.at(folder))]


def _python_members(tree: Tree) -> list[Command]:
    """The members of a uv workspace whose root has neither tests nor settings for them."""
    members = uv_members(tree)
    if not members or _configures_pytest(tree) or tree.has("conftest.py"):
        return []
    inside = tuple(f"{member}/" for member in members)
    if not all(path.startswith(inside) or is_aside(path) for path in _python_tests(tree)):
        return []
    return [in_folder(member, command) for member in members if (command := _python(tree.at(member)))]


def _python_tests(tree: Tree) -> list[str]:
    return [path for path in tree.tests_ending(".py") if _PYTHON_TEST.fullmatch(basename(path))]


def _configures_pytest(tree: Tree) -> bool:
    section = re.search(r"^\[(?:tool[.:])?pytest\b", tree.text(*_PYTEST_CONFIGS), re.M)
    return tree.has(*_PYTEST_CONFIGS[:4]) or bool(section)


def _at_root(tree: Tree) -> list[Command]:
    finders = (_python, _node, _go, _cargo, _gradle_or_maven, _dart, _ruby)
    found = {finder: command for finder in finders if (command := finder(tree))}
    if len(found) > 1 and _node in found and not _has_node_unit_tests(tree):
        del found[_node]
    # A Rust extension module is tested through the package that loads it.
    if len(found) > 1 and re.search(r"^(?:pyo3|napi)\b", tree.text("Cargo.toml"), re.M):
        found.pop(_cargo, None)
    if runnable := [command for command in found.values() if _can_run(tree.project, command)]:
        return runnable
    # Tests whose runner is missing are still tests: the run fails and says what to install.
    command = (None if found else _cmake(tree)) or _make(tree)
    return [command] if command else list(found.values())[:1]


def _can_run(project: Project, command: Command) -> bool:
    if command[1:3] == ("-m", "pytest"):
        return project.has_module("pytest")
    return command[0].startswith("./") or project.has_program(command[0])


def _has_node_unit_tests(tree: Tree) -> bool:
    """Beside another ecosystem, package.json often just holds tooling, or tests that need a browser."""
    script = _test_script(tree.json("package.json"))
    if re.search(r"\b(?:playwright|cypress|karma|grunt|wdio|bun)\b", script):
        return False
    if re.search(r"\b(?:jest|vitest|mocha|ava|uvu|tape?)\b|--test\b", script):
        return True
    return bool(tree.ending(*(f".{kind}.{end}" for kind in ("test", "spec") for end in ("js", "ts", "tsx"))))


def _python(tree: Tree) -> Command | None:
    project = tree.project
    tests = _python_tests(tree)
    config = tree.text(*_PYTEST_CONFIGS)
    is_configured = _configures_pytest(tree)
    if not _is_python_project(tree, tests) or not (tests or re.search("python_files|--doctest", config)):
        return None
    python = "python" if project.has_program("python") else "python3"
    if not is_configured:
        for runner in ("runtests.py", "tests/runtests.py"):
            if tree.has(runner):
                return (python, runner)
    uses_pytest = is_configured or tree.has("conftest.py", "tests/conftest.py")
    managers = [
        path for path in tree.ending("manage.py") if basename(path) == "manage.py" and path.count("/") < 2
    ]
    if managers and not uses_pytest and "django" in tree.text(manager := min(managers, key=len)).lower():
        # Django looks for tests below the working directory.
        place = ("env", "-C", dirname(manager)) if dirname(manager) else ()
        return (*place, python, "manage.py", "test", "--noinput")
    sample = "" if is_configured else tree.text(*sorted(tests, key=len)[:_SAMPLE])
    if not is_configured and not re.search(r"^[ \t]*(?:async )?def test|TestCase\b", sample, re.M):
        return None
    uses_pytest = uses_pytest or bool(
        re.search(r"^(?:(?:import|from) pytest|(?:async )?def test)", sample, re.M)
    )
    # pytest would pass over test.py, tests.py and testfoo.py.
    pytest_finds = any(re.fullmatch(r"test_.*|.*_test\.py", basename(path)) for path in tests)
    if not is_configured and not pytest_finds:
        return (python, "-m", "pytest", *tests[:_SAMPLE]) if uses_pytest else _unittest(tree, python, tests)
    if not (uses_pytest or project.has_module("pytest")) and "TestCase" in sample:
        return _unittest(tree, python, tests)
    on_path_only = not project.has_module("pytest") and project.has_program("pytest")
    options = " ".join(re.findall(r"^addopts\b.*(?:\n[ \t].*)*", config, re.M))
    fails_fast = re.search(r"""[\s"'=](?:-[qvsl]*x[qvsl]*|--exitfirst|--maxfail)\b""", options)
    return (
        *(("pytest",) if on_path_only else (python, "-m", "pytest")),
        "--continue-on-collection-errors",
        *(("--maxfail=0",) if fails_fast else ()),
        *_test_folder(tests, config),
    )


def _is_python_project(tree: Tree, tests: Sequence[str]) -> bool:
    """A stray script's test doesn't make a Go or Node project a Python one."""
    if tree.has(*_PYTHON_MARKERS, *_PYTEST_CONFIGS) or not tree.has(*_MANIFESTS, "CMakeLists.txt"):
        return True
    return any(path.startswith(("test_", "tests/test_", "test/test_")) for path in tests)


def _test_folder(tests: Sequence[str], config: str) -> Command:
    """Examples and docs have tests with their own dependencies. Leave them out if nothing else goes."""
    if re.search("testpaths|--doctest|python_files", config):
        return ()
    tops = {path.partition("/")[0] for path in tests}
    own = tops - SIDE_FOLDERS
    return tuple(sorted(own)) if own != tops and own <= {"tests", "test"} else ()


def _unittest(tree: Tree, python: str, tests: Sequence[str]) -> Command:
    command = (python, "-m", "unittest", "discover")
    pattern = () if any(basename(path).startswith("test") for path in tests) else ("-p", "*_test.py")
    # Discovery only descends into packages, so it has to start in the last folder that is none.
    starts = []
    for path in tests:
        folder = dirname(path)
        while folder and tree.has(f"{folder}/__init__.py"):
            folder = dirname(folder)
        starts.append(folder)
    start = max(sorted(set(starts)), key=starts.count)
    return (*command, *(("-s", start) if start else ()), *pattern)


def _node(tree: Tree) -> Command | None:
    package = tree.json("package.json")
    manager = node_manager(tree)
    installed = tree.project.has_program(manager)
    if script := _test_script(package):
        # Once dependencies are installed, npm can run any manager's script.
        manager = manager if installed else "npm"
        # pnpm and Turborepo would stop at the first package that fails.
        if manager == "pnpm" and (name := fanned_out(tree, "test")):
            return every_member(tree, name)
        turbo = turbo_call(tree, "test")
        stops = turbo and not any(word == "--" or word.startswith("--continue") for word in turbo)
        flags = ("--continue",) if stops else _naming_flags(script)
        return (manager, "test", *(("--",) if flags and manager == "npm" else ()), *flags)
    if package.get("workspaces") or tree.has("pnpm-workspace.yaml"):
        members = tree.ending("/package.json")
        tree.prefetch(members)
        if not any(_test_script(tree.json(path)) for path in members):
            return None
        return every_member(tree, "test")
    scripts = package.get("scripts")
    if isinstance(scripts, dict) and "test:unit" in scripts:
        return (manager if installed else "npm", "run", "test:unit")
    tests = [path for path in tree.tests_ending(".js", ".mjs", ".cjs") if _SCRIPT_TEST.search(path)]
    return ("node", "--test") if "node:test" in tree.text(*tests[:_SAMPLE]) else None


def _test_script(package: dict[str, Any]) -> str:
    scripts = package.get("scripts")
    script = scripts.get("test") if isinstance(scripts, dict) else None
    return script if isinstance(script, str) and not _NO_SCRIPT.fullmatch(script[:1000]) else ""


def _naming_flags(script: str) -> Command:
    """Extra arguments go to the script's last command, so they are safe only when that is the runner."""
    last = re.split(r"&&|\|\||[;|]", script)[-1].split()
    words = [word for word in last if "=" not in word and word not in ("cross-env", "npx", "nyc", "c8")]
    if "--" in words:
        return ()
    bails = any(word.startswith("--bail") or word == "-b" for word in last)
    if words[:1] == ["jest"] or words[:2] == ["react-scripts", "test"]:
        return () if "--verbose" in words else ("--verbose",)
    if words[:1] == ["vitest"]:
        return ("--reporter=verbose",)
    return ("--no-bail",) if words[:1] == ["mocha"] and bails else ()


def _go(tree: Tree) -> Command | None:
    if not tree.has("go.mod", "go.work") or not tree.ending("_test.go"):
        return None
    # In a workspace, ./... doesn't reach the other modules.
    modules = re.findall(r"^[ \t]*(?:use\s+)?(\.(?:/[^\s)]*)?)\s*(?://.*)?$", tree.text("go.work"), re.M)
    return ("go", "test", *(f"{module.rstrip('/')}/..." for module in modules or ["."]))


def _cargo(tree: Tree) -> Command | None:
    if not tree.has("Cargo.toml"):
        return None
    manifest = tree.toml("Cargo.toml")
    # Many a Python or Node package has a Rust core that only the package's own tests exercise.
    sources = sorted(tree.ending(".rs"), key=lambda path: "test" not in path)[: 10 * _SAMPLE]
    tree.prefetch(sources[:_SAMPLE])
    has_tests = (re.search(r"#\[(?:cfg\(test|[\w:]*test\b)|//[/!] ```", tree.text(path)) for path in sources)
    if "test" not in manifest and not any(has_tests):
        return None
    workspace = manifest.get("workspace")
    everything = isinstance(workspace, dict) and "default-members" not in workspace
    return ("cargo", "test", *(("--workspace",) if everything else ()), "--offline", "--no-fail-fast")


def _gradle_or_maven(tree: Tree) -> Command | None:
    scripts = [f"{name}.gradle{suffix}" for name in ("build", "settings") for suffix in ("", ".kts")]
    if not tree.has(*scripts, "pom.xml"):
        return None
    sources = tree.ending(".java", ".kt", ".groovy", ".scala")
    if not any(re.search(r"(?:^|/)(?:tests?|src/(?:test\w+|(?!android)\w+Test))/", path) for path in sources):
        return None
    has_program = tree.project.has_program
    if tree.has(*scripts) and (tree.has("gradlew") or not tree.has("pom.xml")):
        return ("./gradlew" if tree.has("gradlew") else "gradle", "test", "--offline", "--continue")
    # The wrapper may want to download Maven. Ignoring failures lets later modules run; they are still read.
    maven = "./mvnw" if tree.has("mvnw") and not has_program("mvn") else "mvn"
    return (maven, "--batch-mode", "--offline", "test", "-Dmaven.test.failure.ignore=true")


def _dart(tree: Tree) -> Command | None:
    if not tree.has("pubspec.yaml") or not any(
        path.startswith("test/") for path in tree.ending("_test.dart")
    ):
        return None
    is_flutter = re.search(r"""\bsdk:\s*["']?flutter\b""", tree.text("pubspec.yaml"))
    return ("flutter", "test", "--no-pub") if is_flutter else ("dart", "test")


def _ruby(tree: Tree) -> Command | None:
    if not (tests := tree.tests_ending(".rb")):
        return None
    is_bundled = tree.has("Gemfile.lock") or (
        tree.has("Gemfile") and tree.project.has_installed("Gemfile.lock")
    )
    start = ("bundle", "exec") if is_bundled else ()
    if any(path.startswith("spec/") and path.endswith("_spec.rb") for path in tests):
        # With Minitest's specs, the Rakefile knows how to load them.
        if tree.has(".rspec") or "rspec" in tree.text("spec/spec_helper.rb", "Gemfile", "Rakefile").lower():
            return (*start, "rspec")
    elif not any(re.fullmatch(r"test/(?:.*/)?(?:test_[^/]*|[^/]*_test)\.rb", path) for path in tests):
        return None
    if tree.has("bin/rails"):
        return ("./bin/rails", "test")
    return (*start, "rake", "test") if re.search(r"TestTask|task\W+test\b", tree.text("Rakefile")) else None


def _cmake(tree: Tree) -> Command | None:
    """A Makefile beside it often runs only a sample, unless it drives CMake itself."""
    if not tree.has("CMakeLists.txt") or re.search(r"\bc(?:make|test) ", tree.text(*MAKEFILES)):
        return None
    root = re.sub(r"#.*", "", tree.text("CMakeLists.txt"))
    lists = tree.text(*tree.ending("CMakeLists.txt", ".cmake")[: 5 * _SAMPLE])
    if (
        not re.search(r"\benable_testing *\(|\binclude *\( *CTest *\)", root, re.I)
        or re.search(r"FetchContent_Declare|ExternalProject_Add|CPMAddPackage", lists, re.I)  # downloads
        or not tree.project.has_program("ctest")
    ):
        return None
    switches = re.findall(r"(?i:\boption) *\(\s*(\w*_TEST(?:S|ING)?)\s", root)
    switches = [each for each in switches if not re.search(r"(?:^|_)(?:NO|DISABLE|SKIP|WITHOUT)_", each)]
    options = ("--build-options", f"-D{min(switches, key=len)}=ON") if switches else ()
    build = ("--build-and-test", ".", CMAKE_BUILD, "--build-generator", "Unix Makefiles", "--build-noclean")
    return ("ctest", *build, *options, "--test-command", "ctest", "--output-on-failure")


def _make(tree: Tree) -> Command | None:
    makefile = next(filter(tree.has, MAKEFILES), "")
    rules = re.findall(r"^([\w .-]+)::?(?![:=])", tree.text(makefile), re.M)
    targets = {target for rule in rules for target in rule.split()}
    target = next((name for name in ("test", "tests", "check") if name in targets), None)
    if target is None:
        return None
    # A folder of the same name makes a target look up to date, unless it is phony.
    is_phony = re.search(rf"^\.PHONY\b.*\s{target}(?:\s|$)", tree.text(makefile).replace("\\\n", " "), re.M)
    is_shadowed = not is_phony and any(path.startswith(f"{target}/") for path in tree.paths)
    return ("make", "-k", *(("-B",) if is_shadowed else ()), target)
