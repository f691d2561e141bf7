"""The services and forwarded ports of one sandbox. They come up beside the agent's first steps."""

import fcntl
import os
import shlex
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, nullcontext

from remit.core.effects import Effect, Outcome, ReadOutput, RunCheck, RunCommand, SearchFiles
from remit.core.errors import Failed, RemitError, ToolError
from remit.effects import files, forwarder
from remit.effects.sandbox.client import Sandbox, StartService
from remit.effects.sandbox.plan import Plan
from remit.workspace.layouts import Sources
from remit.workspace.needs import Service
from remit.workspace.services import postgres, programs

_POLL_SECONDS = 0.02
_APART = (("PATH", os.defpath), ("LC_ALL", "C"))
_HOW_TO_ASK = {"postgres": (postgres.GREETING, postgres.REPLY), "redis": (b"PING\r\n", "+"), None: (b"", "")}


class _NoAnswer(Exception):
    def __init__(self, what: str, log: str = "") -> None:
        self.what, self.log = what, log


class Services:
    def __init__(self, sources: Sources, plan: Plan) -> None:
        assert sources.gate
        self._gate, self._host, self._forwarded = sources.gate, sources.host, sources.forwarded
        self._tier, self._temp = plan["tier"], plan["env"].get("TMPDIR", "/tmp")
        # Here a port is the host's, and nothing can stand in for it.
        self._takes_host_ports = self._tier in ("seatbelt", "none")
        # The built-in ones first: nothing of the project's may run while a template is made.
        self._wanted = dict(sorted(sources.needs.services.items(), key=lambda each: not each[1].kind))
        self._ports = {
            name: forwarder.free_port() if each.kind and self._takes_host_ports else each.port or 0
            for name, each in self._wanted.items()
        }
        self._failure: Exception | None = None
        self._is_final = False  # no change to the project would mend the failure
        self._model_knows = False
        self._pids: dict[str, int] = {}
        self._stack = ExitStack()
        self.plan = self._extended(plan)

    def start(self, sandbox: Sandbox) -> None:
        self._sandbox = sandbox
        if self._forwarded and self._tier in ("namespaces", "bubblewrap"):
            for port in self._forwarded.ports:
                self._stack.enter_context(closing(forwarder.Forwarder(sandbox.open_port(port), port)))
        self._settled = threading.Event()
        self._lacks_template = any(
            not postgres.template(programs.find("postgres", self._host), each).exists()
            for each in self._wanted.values()
            if each.kind == "postgres"
        )
        threading.Thread(target=self._start_all, daemon=True).start()
        self._stack.callback(self._settled.wait)

    def close(self) -> None:
        """Once the sandbox is closed."""
        self._stack.close()

    @contextmanager
    def ready_for(self, effect: Effect) -> Iterator[None]:
        if isinstance(effect, RunCommand):
            self._require_answers(effect)
            with self._forwarded.turn if self._forwarded else nullcontext():
                yield
            return
        # A search starts git, which a job can configure, and other jobs will use the template.
        if isinstance(effect, SearchFiles) and self._lacks_template:
            self._settled.wait()
        yield

    def require_up(self) -> None:
        self._settled.wait()
        if self._failure:
            raise self._failure

    def logs(self) -> dict[str, str]:
        """What those that run the project's own code have printed, redacted."""
        return {
            name: self._gate.redact_output(self._sandbox.perform(ReadOutput(pid)).text)
            for name, pid in self._pids.items()
            if self._wanted[name].command
        }

    def _require_answers(self, command: RunCommand) -> None:
        self._settled.wait()
        if isinstance(self._failure, ToolError) and not isinstance(command, RunCheck):
            if self._is_final:
                raise Failed("service", self._failure.message)
            if not self._model_knows:  # it may need commands to mend the service
                self._model_knows = True
                raise ToolError(self._failure.message, "Your command was not run. Later ones run without it.")
        elif self._failure:
            raise self._failure

    def _extended(self, plan: Plan) -> Plan:
        found: dict[str, str] = {}
        for name, service in self._wanted.items():  # the first of a kind gets the variables
            found = variables(service, self._ports[name]) | found
        own, forwarded = [*self._ports.values()], self._forwarded.ports if self._forwarded else ()
        return plan | {
            "env": found | plan["env"],
            "ports": [*plan["ports"], *forwarded, *own],
            "private_ports": own,
            "has_postgres": any(each.kind == "postgres" for each in self._wanted.values()),
        }

    def _start_all(self) -> None:
        try:
            for name, service in self._wanted.items():  # one may need those before it
                try:
                    self._start(name, service)
                except (_NoAnswer, ToolError) as error:
                    self._is_final = bool(service.kind)
                    self._failure = self._explained(name, error)
                    return
        except Exception as error:
            self._failure = error
        finally:
            self._settled.set()

    def _explained(self, name: str, error: _NoAnswer | RemitError) -> ToolError:
        what, log = (error.what, error.log) if isinstance(error, _NoAnswer) else (f"can't start: {error}", "")
        text = f"The service {name} {what}" + (f" Its log:\n{log.strip()}\n" if log.strip() else "")
        self._gate.record.notice(text := self._gate.record.redact(text))
        return ToolError(text)

    def _start(self, name: str, service: Service) -> None:
        port, folder = self._ports[name], self._new_folder()
        if self._takes_host_ports and forwarder.is_taken(port):
            raise _NoAnswer(f"can't have port {port}, which another program on this machine uses.")
        if service.kind == "postgres":
            program = programs.find("postgres", self._host)
            cluster = self._cluster(name, service, program)
            start = _as_postgres(name, postgres.run_command(program, folder, port), folder, cluster)
        elif service.kind == "redis":
            options = ["--port", str(port), "--dir", folder, "--save", "", "--appendonly", "no"]
            options += ["--bind", "127.0.0.1"] if self._takes_host_ports else []
            argv = (programs.find("redis", self._host), *options)
            start = StartService(argv, env=_APART, name=name, folder=folder, is_apart=True)
        else:
            argv = tuple(each.replace("{data}", folder) for each in shlex.split(service.command))
            start = StartService(argv, name=name, folder=folder)
        for state in self._watch(start, service.timeout, f"did not answer on port {port}"):
            if self._sandbox.answers(port, *_HOW_TO_ASK[service.kind]):
                return
            if state.exit_code:  # with 0, it may have put itself in the background
                raise _NoAnswer(f"ended with status {state.exit_code} before it answered.", state.text)

    def _cluster(self, name: str, service: Service, program: str) -> bytes:
        template = postgres.template(program, service)
        template.parent.mkdir(parents=True, exist_ok=True)
        # Not a FileLock, which a git that another thread starts meanwhile would inherit.
        with template.with_suffix(".lock").open("w") as making:
            fcntl.flock(making, fcntl.LOCK_EX)
            if not template.exists():
                files.write_whole(template, self._new_cluster(name, service, program), durable=True)
            return template.read_bytes()

    def _new_cluster(self, name: str, service: Service, program: str) -> bytes:
        folder = self._new_folder()
        make = _as_postgres(
            name, postgres.make_command(program, folder), folder, postgres.statements(service)
        )
        states = self._watch(make, service.timeout, "did not get its files from initdb")
        state = next(each for each in states if each.exit_code is not None)
        if state.exit_code or not (cluster := self._sandbox.fetch(f"{folder}/{postgres.ARCHIVE}")):
            raise _NoAnswer("did not get its files from initdb.", state.text)
        return cluster

    def _watch(self, start: StartService, seconds: int, late: str) -> Iterator[Outcome]:
        pid, deadline = self._gate.perform(start, self._sandbox, "remit").pid, time.monotonic() + seconds
        self._pids[start.name] = pid
        while True:
            time.sleep(_POLL_SECONDS)
            yield (state := self._sandbox.perform(ReadOutput(pid)))
            if time.monotonic() > deadline:
                raise _NoAnswer(f"{late} within {seconds} s.", state.text)

    def _new_folder(self) -> str:
        return f"{self._temp}/.service-{os.urandom(4).hex()}"


def variables(service: Service, port: int) -> dict[str, str]:
    """By which clients usually find it."""
    if service.kind == "postgres":
        return postgres.variables(service, port)
    if service.kind == "redis":
        return {
            "REDIS_URL": f"redis://127.0.0.1:{port}/0",
            "REDIS_HOST": "127.0.0.1",
            "REDIS_PORT": str(port),
        }
    return {}


def _as_postgres(name: str, argv: tuple[str, ...], folder: str, feed: bytes) -> StartService:
    return StartService(
        argv, env=_APART, name=name, folder=folder, feed=feed, is_apart=True, refuses_root=True
    )
