"""One row for each agent: how it is set up, started, and told to run a command."""

import json
import shlex
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from bench.harness.faces import job_by_cli, job_by_http, job_by_mcp
from bench.harness.process import Took
from bench.harness.sampling import Bench
from bench.harness.user import User
from bench.inputs.repository import git
from bench.inputs.shop import TASK

PI_MODELS = """{"providers": {"mock": {
  "baseUrl": "$URL", "apiKey": "none", "api": "openai-completions", "models": [{"id": "mock"}]}}}
"""

CODEX_CONFIG = """\
model = "mock"
model_provider = "mock"
check_for_update_on_startup = false
web_search = "disabled"
analytics.enabled = false
feedback.enabled = false

[features]
apps = false
daemon_updates = false
in_app_updates = false
plugins = false
remote_plugin = false

[model_providers.mock]
name = "mock"
base_url = "$URL"
wire_api = "responses"
"""


@dataclass(frozen=True)
class Agent:
    ready: Callable[[Bench, User], AbstractContextManager[Callable[..., Took]]]  # gives what is timed
    tool: str = "run"
    arguments: Callable[[list[str]], dict] = lambda argv: {"argv": argv}
    env: dict[str, str] = field(default_factory=dict)
    home_files: dict[str, str] = field(default_factory=dict)  # $URL stands for the server
    closing_command: list[str] | None = None  # for an agent that a plain reply doesn't end
    unwrap: Callable[[str], str] = str  # a tool result to the command's output
    delivered: Callable[[Path, str, Took], str] = lambda repo, path, took: (repo / path).read_text()


@contextmanager
def _remit(via: str, _: Bench, user: User) -> Iterator[Callable[..., Took]]:
    user.trust({})
    if via == "HTTP":
        with user.http() as server:
            yield partial(job_by_http, server, TASK)
    elif via == "MCP":
        with user.mcp() as server:
            yield partial(job_by_mcp, server, TASK)
    else:
        with nullcontext() if via == "CLI" else user.worker():
            yield partial(job_by_cli, user, TASK)


def _on_branch(repo: Path, path: str, took: Took) -> str:
    return git(repo, "show", f"{took.json['branch']}:{path}")


def _peer(program: str, *arguments: str) -> Agent:
    return Agent(
        lambda bench, user: nullcontext(partial(user.run, bench.peer(program), *arguments, TASK)),
        "bash",
        lambda argv: {"command": shlex.join(argv)},
    )


WORKER, LOOP = "CLI, with a worker", "a bare loop"
REMIT = {via: Agent(partial(_remit, via), delivered=_on_branch) for via in ("CLI", WORKER, "HTTP", "MCP")}
FLOOR = {LOOP: Agent(lambda _, user: nullcontext(partial(user.floor, "agent_loop", TASK)))}
PEERS = {
    "pi": replace(
        _peer("node_modules/.bin/pi", "--provider", "mock", "--model", "mock", "-p"),
        env={"PI_OFFLINE": "1", "PI_TELEMETRY": "0", "PI_SKIP_VERSION_CHECK": "1"},
        home_files={".pi/agent/models.json": PI_MODELS},
    ),
    # The program itself: npm's launcher would add a Node process to Codex's time and memory.
    "Codex": replace(
        _peer("node_modules/@openai/codex-*/vendor/*/bin/codex", "exec", "-s", "workspace-write"),
        tool="exec_command",
        arguments=lambda argv: {"cmd": shlex.join(argv)},
        home_files={".codex/config.toml": CODEX_CONFIG},
    ),
    "mini-swe-agent": replace(
        _peer("venv/bin/mini", "-m", "openai/mock", "-y", "--exit-immediately", "-t"),
        env={
            "MSWEA_CONFIGURED": "true",
            "MSWEA_COST_TRACKING": "ignore_errors",  # the mock has no price
            "LITELLM_LOCAL_MODEL_COST_MAP": "True",
        },
        closing_command=["echo", "COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT"],
        unwrap=lambda result: json.loads(result)["output"],
    ),
}
