"""What manifests declare, and which commands their lock files imply."""

import random
import shlex

import pytest

from remit.workspace.dependencies import ecosystems
from remit.workspace.dependencies.changes import entries
from remit.workspace.dependencies.recipes import recipes

# In each text, `@` is a dependency's version and `%` is something else.
MANIFESTS = {
    "pyproject.toml": '[project]\nversion = "%"\ndependencies = ["a==@"]\n[tool.ruff]\nline-length = %\n',
    "lib/pyproject.toml": '[dependency-groups]\ndev = ["a==@"]\n[project]\nname = "n%"\n',
    "setup.cfg": "[metadata]\nversion = %\n[options]\ninstall_requires =\n  a==@\n",
    "setup.py": "NEEDS = ['a==@']\nsetup(version='%', install_requires=NEEDS)\n",
    "requirements/dev.txt": "# note %\r\na==@  # note %\r\n",
    "uv.lock": '[[package]]\nname = "own"\nversion = "%"\nsource = {editable = "."}\n'
    '[[package]]\nname = "a"\nversion = "@"\nsource = {registry = "r"}\n',
    "package.json": '{"scripts": {"test": "t%"}, "devDependencies": {"a": "@"}}',
    "package-lock.json": '{"packages": {"": {"version": "%"}, "node_modules/a": {"version": "@"}}}',
    "go.mod": "module m%\nrequire (\n\ta v@ // indirect %\n)\n",
    "Cargo.toml": '[package]\nversion = "%"\n[target.x.dependencies]\na = {version = "@"}\n',
    "Cargo.lock": '[[package]]\nname = "own"\nversion = "%"\n'
    '[[package]]\nname = "a"\nversion = "@"\nsource = "r"\n',
    "Gemfile": "# %\ngem 'a', '@'\n",
    "Gemfile.lock": "PATH\n  specs:\n    own (%)\n\nGEM\n  specs:\n    a (@)\n",
    "own.gemspec": "s.version = '%'\ns.add_dependency 'a', '@'\n",
    "pom.xml": '<project xmlns="x"><version>%</version><properties><v>@</v></properties><dependencies>'
    "<dependency><artifactId>a</artifactId><version>${v}</version></dependency></dependencies></project>",
    "app/build.gradle.kts": 'version = "%"\ndependencies { implementation("g:a:@") }\n',
}


def declared(path, text):
    [reader] = filter(None, (each.reader_of(path) for each in ecosystems.ECOSYSTEMS))
    return entries(reader, text)


@pytest.mark.parametrize("path", MANIFESTS)
def test_only_a_change_to_a_dependency_counts(path):
    def version(dependency, other):
        return declared(path, MANIFESTS[path].replace("@", dependency).replace("%", other))

    assert version("1", "1") == version("1", "2") != version("2", "1")
    assert "unreadable" not in str(version("1", "1"))


@pytest.mark.parametrize("path", MANIFESTS)
def test_a_damaged_manifest_is_read_without_an_error(path):
    rng, text = random.Random(5), MANIFESTS[path].replace("@", "1").replace("%", "1")
    for _ in range(300):
        at = rng.randrange(len(text))
        damaged = text[:at] + rng.choice(["", "\0", "[", "1", "\n", '"']) + text[at + rng.randrange(12) :]
        assert all(isinstance(each, str) for each in declared(path, damaged))


def commands(paths, setup=(), checks=(), text=""):
    setup = tuple(tuple(each.split()) for each in setup)
    found = recipes(setup, ecosystems.among(paths.split()), checks, lambda _: text)
    return [f"{each.folder}: {'; '.join(map(shlex.join, each.commands))}" for each in found]


@pytest.mark.parametrize(
    ("paths", "expected"),
    [
        ("pyproject.toml package.json go.mod docs/requirements.txt web/yarn.lock", []),
        ("poetry.lock requirements.txt", [".: poetry install --no-interaction"]),
        ("yarn.lock .yarnrc.yml go.sum", [".: yarn install --immutable", ".: go mod download"]),
        ("Gemfile.lock", [".: bundle install"]),
        (
            "requirements.txt requirements-dev.txt requirements-docs.txt",
            [
                ".: python3 -m venv .venv; "
                ".venv/bin/python -m pip install -r requirements-dev.txt -r requirements.txt"
            ],
        ),
    ],
)
def test_the_commands_that_lock_files_imply(paths, expected):
    assert commands(paths) == expected


@pytest.mark.parametrize(
    ("text", "installs"),
    [
        ("[project]\ndependencies = ['a']", ["-e ."]),
        ("[project.optional-dependencies]\ndev = ['b']\ntests = ['a']", ["-e '.[tests]'"]),
        (
            "[project]\n[dependency-groups]\ndev = [{include-group = 'a'}]",
            ["'pip>=25.1'", "-e . --group dev"],
        ),
        ("[project]\noptional-dependencies.docs = ['a']", []),
        ("[tool.ruff]", []),
        ("project = 1", []),
        ("[project", []),
    ],
)
def test_a_pyproject_with_no_lock_file_is_installed_with_what_its_tests_need(text, installs):
    pip = "".join(f"; .venv/bin/python -m pip install {each}" for each in installs)
    assert commands("pyproject.toml", text=text) == ([f".: python3 -m venv .venv{pip}"] if pip else [])


def test_a_folder_counts_when_a_test_command_names_it():
    assert commands("web/package-lock.json", checks=[("npm", "--prefix=web", "test")]) == ["web: npm ci"]


def test_setup_takes_the_place_of_the_found_command_for_its_own_languages():
    assert commands("uv.lock package-lock.json", ["uv sync --all-extras"]) == [
        ".: uv sync --all-extras",
        ".: npm ci",
    ]
    assert commands("uv.lock package-lock.json", ["make deps"]) == [".: make deps"]


def test_an_environment_is_made_only_for_a_setup_that_makes_none():
    assert commands("", ["python3 -m pip install ."]) == [
        ".: python3 -m venv .venv; python3 -m pip install ."
    ]
    assert commands("", ["python3 -m venv env", "env/bin/pip install ."])[0].count("venv") == 1
