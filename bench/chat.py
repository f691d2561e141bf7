"""Time a chat on a real pseudo-terminal: its prompt beside pi's first request, a turn beside `git status`."""

import json
import os
import select
import subprocess
import sys
import tempfile
import termios
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bench import agents
from bench.isolation import isolate
from bench.play import FAKE_KEY, environment, execute, play
from bench.report import Report, absolute, options, positive
from bench.server import scripted
from bench.workload import git, make_repo

PROMPT = "› ".encode()
TURNS = 5
QUIET_SECONDS = 0.3


class Chat:
    def __init__(self, terminal: int, process: subprocess.Popen) -> None:
        self._terminal, self._process = terminal, process

    def wait_for(self, *marks: bytes) -> None:
        """Each after the one before."""
        seen = b""
        for mark in marks:
            while mark not in seen:
                if not select.select([self._terminal], [], [], 120)[0]:
                    raise SystemExit(f"The chat never showed {mark!r}: {seen[-2000:]!r}")
                seen += (data := os.read(self._terminal, 1 << 16))
                if b"\x1b[6n" in data:  # it asks where the cursor is
                    os.write(self._terminal, b"\x1b[1;1R")
            seen = seen.partition(mark)[2]

    def rest(self) -> None:
        """As while a person types: until it and its children have used no processor time for a while."""
        before, tasks = None, Path(f"/proc/{self._process.pid}/task")
        while before != (before := self._ticks(tasks)):
            time.sleep(QUIET_SECONDS)

    def turn(self) -> float:
        os.write(self._terminal, b"change it")
        self.wait_for(b"it")
        started = time.monotonic()
        os.write(self._terminal, b"\r")
        self.wait_for(b"Changed 1 file", PROMPT.strip())
        return time.monotonic() - started

    def _ticks(self, tasks: Path) -> list[list[str]]:
        children = [pid for file in tasks.glob("*/children") for pid in file.read_text().split()]
        files = [Path(f"/proc/{pid}/stat") for pid in (self._process.pid, *children)]
        return [file.read_text().split()[13:17] for file in files if file.exists()]


@contextmanager
def chatting(program: Path, repo: Path, user: Path, calls: list) -> Iterator[tuple[Chat, float]]:
    """With the seconds until its prompt showed."""
    with scripted(calls) as server:
        env = environment(user) | agents.remit(program).env | {"TERM": "xterm-256color"}
        env |= {"OPENAI_BASE_URL": server.url, "OPENAI_API_KEY": FAKE_KEY}
        execute([program, "trust", "--yes"], repo, env)
        ours, theirs = os.openpty()
        termios.tcsetwinsize(theirs, (40, 120))
        os.sync()
        started = time.monotonic()
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
        with subprocess.Popen([program, "chat", "--budget", "50"], cwd=repo, env=env, **pipes) as process:
            try:
                (chat := Chat(ours, process)).wait_for(PROMPT.strip())
                yield chat, time.monotonic() - started
            finally:
                process.terminate()
        os.close(ours)
        os.close(theirs)


def session(program: Path, repo: Path, user: Path, report: Report, subject: str) -> None:
    """Before each turn the user edits one file. In it the agent edits another."""
    (notes := repo / "notes.txt").write_text("turn 0\n")
    edits = [{"path": notes.name, "old": f"turn {n}", "new": f"turn {n + 1}"} for n in range(TURNS)]
    calls = [each for edit in edits for each in ({"name": "edit", "arguments": json.dumps(edit)}, None)]
    with chatting(program, repo, user, calls) as (chat, seconds):
        report.add(subject, {"prompt s": seconds})
        for n in range(TURNS):
            with (repo / "README.md").open("a") as readme:
                readme.write(f"Line {n}.\n")
            chat.rest()
            report.add(subject, {"turn s" if n else "first turn s": chat.turn()})
            chat.rest()
            started = time.monotonic()
            git(repo, "status")
            report.add(subject, {"git status s": time.monotonic() - started})
    if notes.read_text() != f"turn {TURNS}\n":
        raise SystemExit("The agent's edits did not land.")


def main() -> None:
    parser = options(__doc__, rounds=3)
    parser.add_argument("--peers", type=absolute, required=True, metavar="DIR", help="from install_peers")
    parser.add_argument("--files", type=positive, default=50_000, metavar="N")
    args = parser.parse_args()
    isolate()
    report, pi = Report(), next(peer for peer in agents.peers(args.peers) if peer.name == "pi")
    with tempfile.TemporaryDirectory(prefix="bench-") as name:
        scratch = Path(name)
        repos = {"small": make_repo(scratch / "small"), "large": make_repo(scratch / "large", args.files)}
        time.sleep(1)  # git rereads files that are as new as its index; a checkout in use has few
        git(repos["large"], "update-index", "--refresh", "--force-write-index")
        for n in range(args.rounds + 1):
            print(f"Timed round {n} of {args.rounds}" if n else "One untimed warm-up", file=sys.stderr)
            into = report if n else Report()
            first = play(pi, make_repo(scratch / f"pi{n}"), scratch / "pi").figures()["first request s"]
            into.add("pi", {"first request s": first})
            for subject, repo in repos.items():
                session(args.remit, repo, scratch / "user", into, subject)
    status = report.median("large", "git status s")
    for subject in repos:
        ratio = report.median(subject, "prompt s") / report.median("pi", "first request s")
        report.compare(f"prompt, {subject} / pi's first request", ratio, 1 / 2)
    large, small = report.median("large", "turn s"), report.median("small", "turn s")
    report.compare("turn: (large - small) / git status", (large - small) / status, 2)
    report.compare("whole turn, large / git status", large / status)
    report.show(args.json)


if __name__ == "__main__":
    main()
