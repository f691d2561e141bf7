"""Small projects whose tests need a package, and load the project's own code by its install."""

import json
import shutil
import subprocess
from pathlib import Path
from typing import NamedTuple

from tests.support.model_server import call
from tests.support.programs import need

# A build backend that needs nothing fetched.
BACKEND = """import os, zipfile
def build(folder, files):
    name, info = "app-1-py3-none-any.whl", "app-1.dist-info/"
    text = open("pyproject.toml").read()
    needs = "".join(f"Requires-Dist: {each}\\n" for each in ("tiny", "extra") if f'"{each}' in text)
    files[info + "METADATA"] = "Metadata-Version: 2.1\\nName: app\\nVersion: 1\\n" + needs
    files[info + "WHEEL"] = "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any\\n"
    files[info + "RECORD"] = ""
    with zipfile.ZipFile(os.path.join(folder, name), "w") as wheel:
        for path, content in files.items():
            wheel.writestr(path, content)
    return name
def build_editable(folder, *_, **__):
    return build(folder, {"app.pth": os.path.abspath("src") + "\\n"})
def build_wheel(folder, *_, **__):
    return build(folder, {"app.py": open("src/app.py").read()})
"""
PYTHON_TEST = """import subprocess, unittest, app, tiny
class Test(unittest.TestCase):
    def test_script(self):
        self.assertEqual(subprocess.check_output(["tiny-word"]), b"tiny\\n")
    def test_word(self):
        self.assertEqual(app.WORD, "right")
"""
NODE_TEST = """const test = require("node:test"), assert = require("assert");
const tiny = require("tiny"), app = require("app");
test("package", () => assert.equal(tiny.word, "tiny"));
test("word", () => assert.equal(app.word, "right"));
"""


class Project(NamedTuple):
    verify: tuple[str, str]
    source: str
    right: str  # the source that passes
    with_extra: str  # the same, by way of a second package
    add: str
    manifest: str
    declare: tuple[str, str]  # the edit that names the second package
    lock: str

    def mend(self, *, with_extra=False):
        return call("write", path=self.source, content=self.with_extra if with_extra else self.right)

    def edit_manifest(self):
        return call("edit", path=self.manifest, old=self.declare[0], new=self.declare[1])


def install_globally(world, program):
    """As `npm install -g` lays it out. The sandbox doesn't show another project's node_modules."""
    need(program)
    script, prefix = Path(shutil.which(program)).resolve(), world.folder / "node"
    if script.parents[2].name == "node_modules":
        shutil.copytree(script.parents[1], package := prefix / "lib/node_modules" / program)
        world.write({f"bin/{program}": package / "bin" / script.name}, prefix)
        world.env["PATH"] = f"{prefix}/bin:{world.env['PATH']}"


def lock(world, files, command, name, **env):
    """As the project's authors did, somewhere else."""
    need(command.split()[0])
    world.write(files, folder := world.folder / "elsewhere/project")
    env = world.env | {"HOME": str(folder.parent), "YARN_CACHE_FOLDER": str(folder.parent / "yarn")} | env
    done = subprocess.run(command.split(), cwd=folder, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return files | {name: (folder / name).read_text()}


def python_files(site):
    return {
        ".gitignore": ".venv\n",
        "backend.py": BACKEND,
        "src/app.py": "WORD = 'wrong'\n",
        "test_app.py": PYTHON_TEST,
        "pyproject.toml": '[project]\nname = "app"\nversion = "1"\nrequires-python = ">=3.9"\n'
        'dependencies = ["tiny"]\n'
        '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'
        f'[[tool.uv.index]]\nurl = "{site.url}/simple"\ndefault = true\n',
    }


def _python(*rest):
    sources = ("src/app.py", "WORD = 'right'\n", "import extra\nWORD = 'right'\n")
    return Project(("--verify", "python3 -m unittest -v"), *sources, *rest)


def pip(world, site, own="-e ."):
    world.commit(python_files(site) | {"requirements.txt": f"--index-url {site.url}/simple\ntiny\n{own}\n"})
    add = f"python3 -m pip install -i {site.url}/simple extra"
    return _python(add, "requirements.txt", ("tiny\n", "tiny\nextra\n"), "requirements.txt")


def uv(world, site):
    world.commit(lock(world, python_files(site), "uv lock", "uv.lock"))
    return _python("uv add extra", "pyproject.toml", ('["tiny"]', '["tiny", "extra"]'), "uv.lock")


def _node(world, site, manifest, more, command, name, add):
    files = {
        ".gitignore": "node_modules\n",
        ".npmrc": f"registry={site.url}\naudit=false\nfund=false\nupdate-notifier=false\n",
        "package.json": json.dumps({"name": "root", "private": True, **manifest}),
        "packages/app/package.json": json.dumps({"name": "app", "version": "1.0.0"}),
        "packages/app/index.js": "exports.word = 'wrong'\n",
        "a.test.js": NODE_TEST,
    }
    world.commit(lock(world, files | more, command, name))
    sources = (
        "packages/app/index.js",
        "exports.word = 'right'\n",
        "require('extra'); exports.word = 'right'\n",
    )
    declare = ('"tiny": "1"', '"tiny": "1", "extra": "1"')
    return Project(("--verify", "node --test a.test.js"), *sources, add, "package.json", declare, name)


def npm(world, site):
    manifest = {"workspaces": ["packages/*"], "dependencies": {"tiny": "1"}}
    return _node(world, site, manifest, {}, "npm install", "package-lock.json", "npm install extra")


def pnpm(world, site):
    install_globally(world, "pnpm")
    manifest, more = (
        {"dependencies": {"tiny": "1", "app": "workspace:*"}},
        {"pnpm-workspace.yaml": "packages: [packages/*]\n"},
    )
    return _node(world, site, manifest, more, "pnpm install", "pnpm-lock.yaml", "pnpm add -w extra")


def yarn(world, site):
    install_globally(world, "yarn")
    manifest = {"workspaces": ["packages/*"], "dependencies": {"tiny": "1"}}
    more = {".yarnrc": f'registry "{site.url}"\ndisable-self-update-check true\n'}
    return _node(world, site, manifest, more, "yarn install", "yarn.lock", "yarn add -W extra")


def poetry(world, site):
    files = python_files(site)
    files["pyproject.toml"] += f'[[tool.poetry.source]]\nname = "own"\nurl = "{site.url}/simple/"\n'
    world.commit(lock(world, files, "poetry lock", "poetry.lock", POETRY_KEYRING_ENABLED="false"))
    return _python("poetry add extra", "pyproject.toml", ('["tiny"]', '["tiny", "extra"]'), "poetry.lock")
