"""Tiny projects, verified the way a job does it: detect, instrument, run, parse."""

import glob
import os
import shutil
import subprocess
import tempfile
from importlib.util import find_spec
from pathlib import Path

from remit.workspace.checks.detect import detect
from remit.workspace.checks.results import instrument, parse
from tests.support.programs import PATH, need


class Folder:
    def __init__(self, base):
        self.base = base
        self.root = base / "my project"
        self.files = []
        self.output = ""
        self.detected = []

    def write(self, files):
        for path, text in files.items():
            (self.root / path).parent.mkdir(parents=True, exist_ok=True)
            (self.root / path).write_text(text)
        self.files = sorted({*self.files, *files})

    def edit(self, path, old, new):
        assert old in self.read(path)
        self.write({path: self.read(path).replace(old, new)})

    def read(self, path):
        return (self.root / path).read_text() if path in self.files else ""

    def prefetch(self, paths):
        pass

    def has_program(self, name):
        return bool(shutil.which(name, path=PATH))

    def has_module(self, name):
        return find_spec(name) is not None

    def run(self, *argv, pytest_options=()):
        if not argv:
            self.detected = self.detected or detect(self)
            [argv] = self.detected
        command = instrument(argv, tempfile.mkdtemp(dir=self.base), pytest_options)
        for stale in self._reports(command):
            stale.unlink()
        done = subprocess.run(
            command.argv,
            cwd=self.root,
            env=self._environment() | command.env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            timeout=150,
        )
        self.output = done.stdout.decode(errors="replace")
        print(self.output)
        return parse(
            done.returncode, False, self.output, [path.read_bytes() for path in self._reports(command)]
        )

    def _reports(self, command):
        found = (glob.glob(pattern, root_dir=self.root, recursive=True) for pattern in command.reports)
        return [self.root / path for paths in found for path in paths]

    def _environment(self):
        return {
            "PATH": PATH,
            "HOME": str(self.base / "home"),
            "CI": "true",
            "NO_COLOR": "1",
            "LANG": "C.UTF-8",
            "PYTHONDONTWRITEBYTECODE": "1",
            "RUSTUP_HOME": os.environ.get("RUSTUP_HOME", str(Path.home() / ".rustup")),
            "GOCACHE": str(self.base.parent / "go-cache"),
            "GOPROXY": "off",
            "GRADLE_USER_HOME": str(self.base.parent / "gradle-home"),
            "GRADLE_OPTS": "-Dorg.gradle.daemon=false",
            "npm_config_update_notifier": "false",
            "YARN_DISABLE_SELF_UPDATE_CHECK": "true",
        }

    def link_node_modules(self, program):
        """Let the project import a runner that is installed somewhere on PATH."""
        need("npm", program)
        installed = Path(shutil.which(program, path=PATH)).resolve()
        modules = [folder for folder in installed.parents if folder.name == "node_modules"][-1]
        self.root.mkdir(exist_ok=True)
        (self.root / "node_modules").symlink_to(modules)
