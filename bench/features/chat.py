"""A turn with one edit in 41 files, and in 50,000. Before each, the user edits another file."""

import os
import select
import termios
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from bench.harness.agents import PEERS
from bench.harness.model import scripted, tool_call
from bench.harness.play import play
from bench.harness.process import Took, come_to_rest, require, running, timed
from bench.harness.sampling import Bench, Samples, added
from bench.harness.table import LARGE, SMALL
from bench.harness.user import User
from bench.inputs.shop import large_repo, make_repo

PROMPT, STATUS = "›".encode(), "git status"
NOTES, WORDS = "notes.txt", ("tick", "tock")


class Terminal:
    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor

    def type(self, keys: bytes, *marks: bytes) -> None:
        """Then wait for each mark, after the one before."""
        os.write(self._descriptor, keys)
        seen = b""
        for mark in marks:
            while mark not in seen:
                is_ready = select.select([self._descriptor], [], [], 120)[0]
                require(is_ready, f"the chat never showed {mark!r}: {seen[-400:]!r}")
                seen += (data := os.read(self._descriptor, 1 << 16))
                if b"\x1b[6n" in data:  # it asks where the cursor is
                    os.write(self._descriptor, b"\x1b[1;1R")
            seen = seen.partition(mark)[2]


@contextmanager
def chatting(user: User) -> Iterator[tuple[Took, Callable[[], Took]]]:
    """How long its prompt took to show, and a turn."""

    def turn() -> Took:
        terminal.type(b"change it", b"it")
        come_to_rest(process.pid)  # as while a person types
        return timed(partial(terminal.type, b"\r", b"Changed 1 file", PROMPT))

    ours, theirs = os.openpty()
    termios.tcsetwinsize(theirs, (40, 120))
    terminal, streams = Terminal(ours), dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    started, env = time.monotonic(), user.env | {"TERM": "xterm-256color"}
    with open(ours), open(theirs), running([user.program, "chat"], user.repo, env, **streams) as process:
        terminal.type(b"", PROMPT)
        yield Took(started, time.monotonic() - started, ""), turn


def prompt(user: User) -> Took:
    with chatting(user) as (took, _):
        return took


def checked(user: User, turn: Callable[[], Took]) -> Took:
    with (user.repo / "README.md").open("a") as readme:
        readme.write("One more line.\n")
    before, took = (user.repo / NOTES).read_text(), turn()
    require((user.repo / NOTES).read_text() != before, f"{NOTES} did not change")
    return took


def undo(user: User, turn: Callable[[], Took]) -> Took:
    turn()
    edited, took = (user.repo / NOTES).read_text(), checked(user, partial(user.remit, "undo"))
    (user.repo / NOTES).write_text(edited)  # the script's next edit expects it
    return took


def measure(bench: Bench) -> None:
    pi = bench.user()

    def pi_job() -> object:
        pi.repo = make_repo(bench.folder / f"pi-{time.monotonic_ns()}")
        return play(bench, PEERS["pi"], pi, 1)

    peer, turn = bench.sample("A turn", SMALL, {"pi": pi_job}), {}
    edits = [tool_call("edit", path=NOTES, old=old, new=new) for old, new in (WORDS, WORDS[::-1])]
    for size in (SMALL, LARGE):
        user = bench.user(make_repo(bench.folder / "shop") if size == SMALL else large_repo(bench.shared))
        (user.repo / NOTES).write_text(WORDS[0])
        with scripted([edits[0], None, edits[1]]) as model:
            user.trust(model.env)
            os.sync()
            turn[size] = turns(bench, size, user)
            run = partial(checked, user, partial(user.remit, "run", "change it"))
            starts = bench.sample("A start", size, {"prompt": partial(prompt, user), "run": run})
            bench.compare(
                "Undo", size, {"CLI": partial(undo, user, run)}, {"a bare Python start": user.bare_python}
            )
        first_request = peer.of("pi", "start", "s")
        bench.put("The prompt appears", "CLI", size, starts.of("prompt"), first_request, ratio=1 / 2)
        bench.put("A turn as a whole process", "CLI", size, starts.of("run"), peer.of("pi"))
    more = added(turn[LARGE].of("CLI"), turn[SMALL].of("CLI"))
    bench.put("What the files add to a turn", "CLI", LARGE, more, turn[LARGE].of(STATUS), ratio=2)


def turns(bench: Bench, size: str, user: User) -> Samples:
    def over_http() -> Took:
        come_to_rest(server.process.pid)
        chat["chat"] = (took := server.post("/run", prompt="change it", **chat)).json["chat"]
        return took

    chat = {}
    with chatting(user) as (_, turn), user.http("--confirm") as server:
        vias = {"CLI": partial(checked, user, turn), "HTTP": partial(checked, user, over_http)}
        return bench.compare("A turn", size, vias, {STATUS: partial(user.run, "git", "status")})
