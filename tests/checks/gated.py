"""Tiny git repositories, read through ProjectFiles and checked by the real tools."""

import json
import os
import subprocess
from pathlib import Path

from remit.workspace.checks.gates import findings
from remit.workspace.project import ProjectFiles
from remit.workspace.repository import Repository
from tests.checks.projects import Folder
from tests.support.programs import PATH


def manifest(name="root", **fields):
    return json.dumps({"name": name, "version": "1.0.0", **fields})


class Gated(Folder):
    def commit(self, files):
        self.write({".gitignore": "node_modules\ntarget\n.*cache\n.turbo\n"} | files)
        identity = ("-c", "user.name=a", "-c", "user.email=a@localhost")
        for command in (("init", "-q"), ("add", "--all"), (*identity, "commit", "-qm", "a")):
            self.start(("git", *command)).check_returncode()
        return self.project()

    def project(self, has_setup=False, **env):
        return ProjectFiles(Repository(self.root).commit("HEAD"), self.env | env, has_setup)

    @property
    def env(self):
        quiet = {"TURBO_TELEMETRY_DISABLED": "1", "TURBO_NO_UPDATE_NOTIFIER": "1", "GOTOOLCHAIN": "local"}
        tools = {"CARGO_HOME": os.environ.get("CARGO_HOME", str(Path.home() / ".cargo")), "PATH": PATH}
        return self._environment() | quiet | tools

    def start(self, argv):
        done = subprocess.run(
            argv,
            cwd=self.root,
            env=self.env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=150,
        )
        print(argv, done.stdout, sep="\n")
        return done

    def findings(self, argv):
        done = self.start(argv)
        assert done.returncode != 0
        return findings(done.stdout)
