import json
from contextlib import contextmanager

from tests.support.model_server import ModelServer, call
from tests.support.terminal import Terminal

TEN_LINES = "".join(f"line {number}\n" for number in range(1, 11))


def edit(path, old, new):
    return call("edit", path=path, old=old, new=new)


def write(path, content="new\n"):
    return call("write", path=path, content=content)


def shell(script):
    return call("run", argv=["python3", "-S", "-c", f"import os; os.system({script!r})"])


def meanwhile(act, reply):
    """The user acts while the model thinks."""

    def answer(request):
        act()
        return reply

    return answer


class Ran:
    def __init__(self, process, server):
        self.status, self.out, self.err, self.server = (
            process.returncode,
            process.stdout,
            process.stderr,
            server,
        )

    def events(self, kind=None):
        return [each for each in map(json.loads, self.out.splitlines()) if kind in (None, each["type"])]

    @property
    def results(self):
        return self.server.tool_results()

    @property
    def sent(self):
        return b"".join(self.server.raw_requests).decode()


def run(world, script, *arguments, prompt="do it", command="run", provider="anthropic", env=None, **options):
    with ModelServer(script) as server:
        env = server.env(provider) | (env or {})
        trusted = world.remit("trust", "--yes", env=env, cwd=options.get("cwd"))
        assert trusted.returncode == 0, trusted.stderr
        process = world.remit(command, *[prompt] * bool(prompt), *arguments, env=env, **options)
    assert not server.rejections
    assert "Unexpected" not in process.stderr + process.stdout, process.stderr
    return Ran(process, server)


@contextmanager
def chatting(world, script, *arguments, server=None, provider="anthropic", env=None, **options):
    with server or ModelServer(script) as server:
        env = server.env(provider) | (env or {})
        assert world.remit("trust", "--yes", env=env).returncode == 0
        with Terminal(world, "--debug", "chat", *arguments, env=env, **options) as terminal:
            terminal.server = server
            yield terminal
    assert not server.rejections
