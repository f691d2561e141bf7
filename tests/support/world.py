"""A user's machine in small: a fake home, a clean environment, a repository, and the real `remit` command."""

import hashlib
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

import msgspec

from remit.effects.sandbox.plan import Tier
from remit.jobs.doctor.first_run import PASSES, pass_name
from remit.ledger.jobs import find_job
from remit.ledger.log import Ledger
from tests.support import preloaded, programs
from tests.support.launch_as import NOBODY
from tests.support.model_server import ModelServer

LAUNCHER = Path(__file__).with_name("launch_as.py")
_SOURCE = Path(__file__).parents[2] / "src"
REMIT = Path(sys.executable).with_name("remit")


def until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return result


def _read_if_there(file):
    try:
        return file.read_text(errors="replace")
    except OSError:
        return ""


def _mac_processes():
    """Each one's arguments and variables, separated as /proc would."""
    rows = subprocess.check_output(["ps", "-AEww", "-o", "pid=,command="], errors="replace").splitlines()
    return {int(row.split()[0]): row.replace(" ", "\0") + "\0" for row in rows if row.split()[0].isdigit()}


@dataclass
class Finished:
    """One `remit submit --wait --json`."""

    process: subprocess.CompletedProcess
    server: ModelServer

    def __getitem__(self, field):
        assert self.process.stdout, self.process.stderr
        return json.loads(self.process.stdout)[field]

    @property
    def outcome(self):
        return self["state"], self["reason"]

    @property
    def report(self):
        return Path(self["report"]).read_text()

    @property
    def results(self):
        """What the model was told about each of its calls, as it first saw it."""
        seen = []
        for index in range(len(self.server.requests)):
            seen += self.server.tool_results(index)[len(seen) :]
        return seen

    @property
    def sent(self):
        return b"".join(self.server.raw_requests).decode()


class World:
    def __init__(self, folder, rules_cache, launch=()):
        self.folder, self.launch = folder, launch
        self._workers = []
        self.home = folder / "home"
        self.remit_home = self.home / "remit"
        self.repo = self.home / "my project"
        self.repo.mkdir(parents=True)
        (folder / "tmp").mkdir()
        (rules := self.remit_home / "cache/secret-rules").parent.mkdir(parents=True)
        if programs.is_quick:  # otherwise the folder may go to another user
            rules.symlink_to(rules_cache / "secret-rules")
        else:
            shutil.copytree(rules_cache / "secret-rules", rules)
        for price in rules_cache.glob("price-*"):
            shutil.copy(price, self.remit_home / "cache")
        # As on a machine that has run a job before. tests/doctor has the first one.
        passes = [pass_name(tier, user) for tier in get_args(Tier) for user in (os.geteuid(), NOBODY)]
        self.write(dict.fromkeys(passes, ""), self.remit_home / PASSES)
        self.env = {
            "HOME": str(self.home),
            "REMIT_HOME": str(self.remit_home),
            "TMPDIR": str(folder / "tmp"),
            # With the source, or Python 3.15 would warn of an editable install that the sandbox hides.
            "PATH": f"{REMIT.parent}:{os.environ['PATH']}:{_SOURCE}",
            "LANG": "C.UTF-8",
        }
        (self.home / ".gitconfig").write_text(
            "[user]\nname = Test\nemail = test@example.invalid\n"
            "[init]\ndefaultBranch = main\n[safe]\ndirectory = *\n"
        )
        self.git("init", "-q")

    def write(self, files, folder=None):
        """Content is text or bytes. A Path makes a link to it."""
        for name, content in files.items():
            path = (folder or self.repo) / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if isinstance(content, Path):
                path.symlink_to(content)
            else:
                path.write_bytes(content.encode() if isinstance(content, str) else content)
                if path.read_bytes().startswith(b"#!"):
                    path.chmod(0o755)

    def commit(self, files, message="Add files"):
        self.write(files)
        self.git("add", "--force", "--", *files)
        self.git("commit", "-q", "-m", message)

    def settings(self, **values):
        (self.remit_home / "settings.json").write_text(json.dumps(values))

    def git(self, *arguments, cwd=None, check=True):
        return self.git_bytes(*arguments, cwd=cwd, check=check).decode().strip()

    def git_bytes(self, *arguments, cwd=None, check=True):
        done = subprocess.run(["git", *arguments], cwd=cwd or self.repo, env=self.env, capture_output=True)
        assert not (check and done.returncode), done.stderr.decode()
        return done.stdout

    def on_branch(self, job, path):
        return self.git_bytes("show", f"{job['branch']}:{path}")

    def changed(self, job):
        """Each path that the job's branch changes, with A, M, D or T."""
        fields = self.git_bytes("diff-tree", "-r", "-z", "--name-status", job["base"], job["branch"]).split(
            b"\0"
        )
        return {
            os.fsdecode(path): status.decode()
            for status, path in zip(fields[::2], fields[1::2], strict=False)
        }

    def start(self, *arguments, env=None, cwd=None, may_fork=False, **options):
        if "--nobody" in self.launch:
            # Only root's files, so that a running job sees none of its own change.
            # It fails for those that one has just removed.
            subprocess.run(["chown", "-fhR", "--from=0", f"{NOBODY}:{NOBODY}", self.folder], check=False)
        env = self.env | (env or {})
        launcher = [sys.executable, LAUNCHER, *self.launch] if self.launch else []
        if may_fork and not launcher:
            launcher = preloaded.launcher(env)
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen(
            [*launcher, REMIT, *arguments],
            cwd=cwd or self.repo,
            env=env,
            **{"text": True, "errors": "surrogateescape", **pipes, **options},
        )

    def remit(self, *arguments, feed=None, **options):
        may_fork = options.keys() <= {"env", "cwd"}
        options |= {} if feed is None else {"stdin": subprocess.PIPE}
        with self.start(*arguments, may_fork=may_fork, **options) as process:
            try:
                output, errors = process.communicate(feed, timeout=150)
            finally:
                process.kill()
        return subprocess.CompletedProcess(arguments, process.returncode, output, errors)

    def job(
        self,
        script,
        *arguments,
        task="do the task",
        provider="anthropic",
        env=None,
        cwd=None,
        **server_options,
    ):
        """Trust the repository, then run one job against a scripted model."""
        with ModelServer(script, **server_options) as server:
            options = {"env": server.env(provider) | (env or {}), "cwd": cwd}
            trusted = self.remit("trust", "--yes", **options)
            assert trusted.returncode == 0, trusted.stderr
            process = self.remit("submit", task, "--wait", "--json", *arguments, **options)
        assert not server.rejections
        traces = map(Path.read_text, self.remit_home.glob("jobs/*/traceback.txt"))
        assert "Unexpected" not in process.stderr + process.stdout, (process.stderr, *traces)
        return Finished(process, server)

    def submit(self, server, *arguments, task="do the task", provider="anthropic", env=None):
        """Trust the repository and queue a job. Returns its id."""
        env = server.env(provider) | (env or {})
        assert self.remit("trust", "--yes", env=env).returncode == 0
        done = self.remit("submit", task, *arguments, env=env)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def status(self, job_id):
        ledger = Ledger(self.remit_home / "remit.db")
        with closing(ledger.database):
            return msgspec.to_builtins(find_job(ledger, job_id))

    def stopped(self, job_id):
        until(lambda: self.status(job_id)["state"] not in ("queued", "running"))
        job, lock = self.status(job_id), self.remit_home / "jobs" / job_id / "lock"
        if job["state"] == "done" and lock.exists():  # its process goes on to tidy up
            held = f":{lock.stat().st_ino} "
            until(lambda: held not in _read_if_there(Path("/proc/locks")))
        return job

    def worker(self, *arguments, env=None, stderr=subprocess.DEVNULL):
        """A running `remit serve --worker`. It is stopped with the test."""
        process = self.start("serve", "--worker", *arguments, env=env, stderr=stderr, stdout=None)
        self._workers.append(process)
        until(lambda: process.pid in self.worker_pids() or process.poll() is not None)
        return process

    def worker_pids(self):
        return [int(pid) for file in self.remit_home.glob("workers/*/pid") if (pid := _read_if_there(file))]

    def processes(self):
        """Every live process that has this world's home."""
        home = f"HOME={self.home}\0"
        if sys.platform == "darwin":
            return [pid for pid, line in _mac_processes().items() if home in line]
        pids = [int(name) for name in os.listdir("/proc") if name.isdigit()]
        return [pid for pid in pids if home in _read_if_there(Path(f"/proc/{pid}/environ"))]

    def stop_workers(self):
        """Those that the test started, and those that its commands did."""

        def are_gone():
            commands = {pid: _read_if_there(Path(f"/proc/{pid}/cmdline")) for pid in self.processes()}
            if sys.platform == "darwin":
                commands = {pid: line for pid, line in _mac_processes().items() if pid in commands}
            workers = [
                pid for pid, command in commands.items() if re.search(r"\0(remit\.jobs\.|--worker)", command)
            ]
            for pid in workers:
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGTERM)
            return not workers

        for process in self._workers:
            process.terminate()
            process.wait()
        until(are_gone)

    def history(self, *arguments):
        return [json.loads(line) for line in self.remit("history", "--json", *arguments).stdout.splitlines()]

    def fingerprint(self, folder=None):
        """Every byte and mode of a checkout, apart from what a handoff may add."""
        found, root = {}, folder or self.repo
        for path in root.rglob("*"):
            name = str(path.relative_to(root))
            if not name.startswith((".git/objects", ".git/refs/heads/remit", ".git/logs/refs/heads/remit")):
                content = (
                    os.fsencode(path.readlink())
                    if path.is_symlink()
                    else path.read_bytes()
                    if path.is_file()
                    else b""
                )
                found[name] = path.lstat().st_mode, hashlib.sha256(content).hexdigest()
        return found
