"""Real projects work inside, and load the job's code."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.sandbox.probes import ONE_OF_EACH_TIER, on, python, run, steps
from tests.support.model_script import call
from tests.support.programs import need

BASE_PYTHON = Path(sys.executable).resolve()
VERSION = f"python{sys.version_info.major}.{sys.version_info.minor}"

CONCURRENT = """
import asyncio, multiprocessing, os, pty, signal, socket, subprocess, sys, threading

async def over_unix_socket():
    async def greet(reader, writer):
        writer.write(b"hello")
        writer.close()
    async with await asyncio.start_unix_server(greet, "own.socket"):
        reader, writer = await asyncio.open_unix_connection("own.socket")
        assert await reader.read() == b"hello"
    child = await asyncio.create_subprocess_exec("sleep", "20", start_new_session=True)
    os.setpriority(os.PRIO_PROCESS, child.pid, 19)
    os.killpg(child.pid, signal.SIGTERM)
    assert await child.wait() == -signal.SIGTERM

if __name__ == "__main__":
    for method in ("fork", "spawn", "forkserver"):
        context = multiprocessing.get_context(method)
        with context.Pool(2) as pool, context.Manager() as manager:
            assert pool.map(abs, [-1, -2]) == list(manager.list([1, 2]))
    asyncio.run(over_unix_socket())
    signal.pthread_kill(threading.get_ident(), 0)
    master, terminal = pty.openpty()
    subprocess.run([sys.executable, "-c", "import os; print(os.isatty(1))"], stdout=terminal)
    assert os.read(master, 4) == b"True"
    print("all work")
"""
FINDER = """
import sys
from importlib.util import spec_from_file_location
MAPPING = {{"found": {place!r}}}
class Finder:
    @staticmethod
    def find_spec(name, path=None, target=None):
        return spec_from_file_location(name, MAPPING[name] + "/__init__.py") if name in MAPPING else None
def install():
    sys.meta_path.append(Finder)
"""


def make_environment(folder, base=BASE_PYTHON, *options):
    subprocess.run([base, "-m", "venv", "--without-pip", *options, folder], check=True)
    return folder / "lib" / VERSION / "site-packages"


def install_python(prefix):
    """A Python of its own, whose standard library is links to ours, so that it is quick to make."""
    (prefix / "bin").mkdir(parents=True)
    shutil.copy(BASE_PYTHON, prefix / "bin" / VERSION)
    (prefix / "bin/python3").symlink_to(VERSION)
    (prefix / "lib" / VERSION).mkdir(parents=True)
    for entry in Path(sys.base_prefix, "lib", VERSION).iterdir():
        (prefix / "lib" / VERSION / entry.name).symlink_to(entry)
    (prefix / "lib" / VERSION / "at_home.py").write_text("print('from the home folder')")


def install_editable(world, environment, checkout):
    """What pip leaves for each kind of editable install, and a console script."""
    site = make_environment(environment)
    world.commit({"src/listed/__init__.py": "print('old')", "lib/found/__init__.py": "print('old')"})
    script = f"#!/bin/sh\n'''exec' \"{environment}/bin/python\" \"$0\" \"$@\"\n' '''\nimport listed, found\n"
    installed = {
        site / "__editable__.listed-1.pth": f"{checkout}/src\n",
        site / "__editable__.found-1.pth": "import __editable___found_finder as f; f.install()",
        site / "__editable___found_finder.py": FINDER.format(place=f"{checkout}/lib/found"),
        environment / "bin/tool": script,
    }
    world.write(installed)


def test_processes_sockets_and_terminals_of_its_own(machine):
    machine.commit({"together.py": CONCURRENT})
    assert steps(machine, run("python3", "-S", "together.py")) == ["all work"]


@on(*ONE_OF_EACH_TIER)
@pytest.mark.parametrize("layout", ["pyenv", "uv", "copies", "links"])
def test_an_interpreter_under_the_home_folder(machine, layout):
    home, env = machine.home, {}
    prefix = home / {"pyenv": ".pyenv/versions/3", "uv": ".local/share/uv/python/3.1"}.get(layout, "opt/py")
    install_python(prefix)
    if layout == "links":
        machine.write({"named": home, "home/current": Path("hop"), "home/hop": prefix}, machine.folder)
        machine.write({"bin/python3": Path("../current/bin/python3")}, home)
        env = {"HOME": f"{machine.folder}/named", "PATH": f"{machine.folder}/named/bin:{machine.env['PATH']}"}
    else:
        if layout == "uv":
            (prefix := prefix.with_name("3")).symlink_to("3.1")
        make_environment(machine.repo / ".venv", prefix / "bin/python3", *["--copies"] * (layout == "copies"))
    assert steps(machine, python("import at_home"), env=env) == ["from the home folder"]


@on(*ONE_OF_EACH_TIER)
@pytest.mark.parametrize("where", ["inside", "outside", "linked home"])
def test_an_editable_install_loads_the_jobs_code(machine, where):
    checkout, env = machine.repo, {}
    if where == "linked home":
        (named := machine.folder / "named").symlink_to(machine.home)
        checkout, env = named / checkout.name, {"HOME": str(named)}
    environment = machine.home / "environments/one" if where == "outside" else checkout / ".venv"
    install_editable(machine, environment, checkout)
    before = machine.fingerprint(environment)
    results = steps(
        machine,
        call("write", path="src/listed/__init__.py", content="print('new')"),
        call("write", path="lib/found/__init__.py", content="print('newer')"),
        run("python3", "-c", "import listed, found"),
        run("tool"),
        run("python3", "-c", "import sys; open(sys.prefix + '/pyvenv.cfg', 'a').write('#')"),
        env=env | {"VIRTUAL_ENV": str(environment)},
    )
    assert results[2:4] == ["new\nnewer"] * 2
    assert (results[4] == "[no output]") == (where != "outside")
    assert machine.fingerprint(environment) == before


@on(*ONE_OF_EACH_TIER)
def test_an_npm_workspace_loads_the_jobs_code(machine):
    need("npm")
    machine.commit(
        {
            "package.json": '{"workspaces": ["lib"], "scripts": {"show": "node -p \\"require(\'lib\')\\""}}',
            "lib/package.json": '{"name": "lib", "version": "1.0.0"}',
            "lib/index.js": "module.exports = 'old'",
        }
    )
    install = ["npm", "install", "--offline", "--no-audit", "--no-package-lock", "--no-update-notifier"]
    subprocess.run(install, cwd=machine.repo, env=machine.env, check=True, capture_output=True)
    before = machine.fingerprint()
    results = steps(
        machine,
        call("write", path="lib/index.js", content="module.exports = 'new'"),
        run("npm", "run", "--silent", "show"),
        run("touch", "node_modules/added"),
    )
    assert results[1:] == ["new", "[no output]"]
    assert machine.fingerprint() == before
