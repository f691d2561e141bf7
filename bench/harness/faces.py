"""remit's servers, each beside a bare one on the same library that gives the same answer."""

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property

from websockets.sync.client import connect

from bench.harness.clients import Http, Mcp
from bench.harness.process import Took, require, timed
from bench.harness.sampling import Bench
from bench.harness.user import FLOORS, User


class Floors:
    def __init__(self, bench: Bench, stack: ExitStack) -> None:
        self._bench, self._stack, self._user = bench, stack, bench.user()

    @cached_property
    def _http(self) -> Http:
        return self._stack.enter_context(self._user.http(argv=[sys.executable, FLOORS / "http_route.py"]))

    @cached_property
    def _mcp(self) -> Mcp:
        return self._stack.enter_context(self._user.mcp(argv=[sys.executable, FLOORS / "mcp_tool.py"]))

    def http(self, measure: str, size: str, ours: Callable[[], Took], **targets: float) -> None:
        with self._bench.part(f"{measure}, HTTP"):
            self._http.send("PUT", "/", ours().out.encode())
            floor = {"a bare Starlette route": lambda: self._http.get("/")}
            self._bench.compare(measure, size, {"HTTP": ours}, floor, **targets)

    def mcp(self, measure: str, size: str, ours: Callable[[], Took], **targets: float) -> None:
        with self._bench.part(f"{measure}, MCP"):
            self._mcp.call("answer", text=ours().out)
            floor = {"a bare MCP tool": lambda: self._mcp.call("answer")}
            self._bench.compare(measure, size, {"MCP": ours}, floor, **targets)


@contextmanager
def bare_servers(bench: Bench) -> Iterator[Floors]:
    with ExitStack() as stack:
        yield Floors(bench, stack)


def job_by_cli(user: User, task: str, *options: str, **how: object) -> Took:
    return user.remit("submit", task, "--wait", "--json", *options, **how)


def job_by_http(server: Http, task: str) -> Took:
    def submit_and_wait() -> str:
        job_id = server.post("/jobs", task=task).json["id"]
        for frame in events:
            if '"job"' in frame and any(
                f'"state":"{each}"' in frame for each in ("done", "failed", "blocked")
            ):
                break
        return server.get(f"/jobs/{job_id}").out

    address = f"ws://127.0.0.1:{server.port}/events"
    with connect(address, additional_headers=server.headers, proxy=None, max_size=None) as events:
        took = timed(submit_and_wait)
    require(took.json["state"] == "done", f"the job is not done: {took.out[:300]}")
    return took


def job_by_mcp(server: Mcp, task: str) -> Took:
    took = server.call("job_submit", task=task, wait=50)
    require(took.json["state"] == "done", f"the job is not done: {took.out[:300]}")
    return took
