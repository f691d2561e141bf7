"""The fleet's Temporal server: reaching it, and starting and ending workflows there."""

import asyncio
import re
from collections.abc import Awaitable, Callable, Mapping, Sequence
from datetime import timedelta

from temporalio.client import Client
from temporalio.common import WorkflowIDConflictPolicy
from temporalio.runtime import Runtime, TelemetryConfig
from temporalio.service import RPCError, RPCStatusCode, TLSConfig

from remit.core import variables
from remit.core.errors import RemitError
from remit.core.fleet import Ticket, machine_name, timeout_seconds
from remit.core.home import TEMPORAL_VARIABLE
from remit.effects.fleet import workflow
from remit.effects.fleet.addresses import is_this_machine

_SECONDS = timedelta(seconds=10)
_LARGEST_PEM_FILE = 4 << 20  # a system's bundle of authorities has over 200 KB
_ADDRESS = re.compile(r"(?:(https?)://)?(?:\[([0-9a-f:]+)\]|([\w.-]+))(?::(\d{1,5}))?/?", re.IGNORECASE)


class Temporal:
    """Making one checks the variables, and reaches nothing."""

    def __init__(self, env: Mapping[str, str], fleet: str) -> None:
        self.fleet, self.timeout_seconds = fleet, timeout_seconds()
        if not (parts := _ADDRESS.fullmatch(env.get(TEMPORAL_VARIABLE, "").strip())):
            raise RemitError(f"{TEMPORAL_VARIABLE} is not set to an address.", "Give it as HOST:PORT.")
        scheme, numeric, name, port = parts.groups()
        self.address = f"{f'[{numeric}]' if numeric else name}:{port or 7233}"
        self._namespace = env.get("REMIT_TEMPORAL_NAMESPACE", "").strip() or "default"
        authority, certificate, key = (
            variables.in_file(f"REMIT_TEMPORAL_{each}_FILE", env, _LARGEST_PEM_FILE).encode() or None
            for each in ("CA", "CERT", "KEY")
        )
        self._api_key = variables.given("REMIT_TEMPORAL_API_KEY", env)
        if bool(certificate) != bool(key):
            raise RemitError("REMIT_TEMPORAL_CERT_FILE and REMIT_TEMPORAL_KEY_FILE go together.")
        needs_tls = bool(authority or certificate or self._api_key)
        is_plain = scheme.lower() == "http" if scheme else is_this_machine(numeric or name) and not needs_tls
        if is_plain and needs_tls:
            raise RemitError(f"{TEMPORAL_VARIABLE} begins with http://, but a certificate or key needs TLS.")
        self.tls = None if is_plain else TLSConfig(authority, None, certificate, key)
        self._runtime: Runtime | None = None

    def __str__(self) -> str:
        return self.address + " (TLS)" * bool(self.tls)

    async def connect(self) -> Client:
        # Its own log would go to stdout, and fill it during an outage.
        self._runtime = self._runtime or Runtime(telemetry=TelemetryConfig(logging=None))
        return await Client.connect(
            self.address,
            namespace=self._namespace,
            api_key=self._api_key or None,
            tls=self.tls or False,
            connect_timeout=_SECONDS,
            identity=machine_name(),
            runtime=self._runtime,
        )

    def start(self, tickets: Sequence[Ticket], *, wake: bool) -> None:
        """A job that has a workflow keeps it. With `wake`, that looks at the job once more before it ends."""

        async def start_all(client: Client) -> None:
            for ticket in tickets:
                await client.start_workflow(
                    workflow.NAME,
                    args=[ticket, self.timeout_seconds],
                    id=self._workflow_id(ticket.job),
                    task_queue=self.fleet,
                    task_timeout=min(_SECONDS, timedelta(seconds=self.timeout_seconds)),
                    id_conflict_policy=WorkflowIDConflictPolicy.USE_EXISTING,
                    start_signal=workflow.WAKE if wake else None,
                    rpc_timeout=_SECONDS,
                )

        self._call(start_all)

    def withdraw(self, job: str) -> None:
        async def terminate(client: Client) -> None:
            try:
                await client.get_workflow_handle(self._workflow_id(job)).terminate(rpc_timeout=_SECONDS)
            except RPCError as error:
                if error.status != RPCStatusCode.NOT_FOUND:  # it has ended already
                    raise

        self._call(terminate)

    def check(self) -> None:
        self._call(lambda client: client.count_workflows(rpc_timeout=_SECONDS))

    def failure(self, error: Exception) -> RemitError:
        # The core's errors are nested structures, in which the cause comes last.
        text = str(error)
        cause = re.findall(r'InvalidCertificate\(\w+|AlertReceived\(\w+|message: "[^"]+', text)
        reason = cause[-1].removeprefix('message: "').replace("(", ": ") if cause else text
        return RemitError(
            f"Temporal at {self} can't be used: {reason[:200].rstrip('.')}.",
            f"Check the server and {TEMPORAL_VARIABLE}.",
        )

    def _workflow_id(self, job: str) -> str:
        return f"{self.fleet}.{job}"

    def _call(self, work: Callable[[Client], Awaitable[object]]) -> None:
        async def connected() -> None:
            await work(await self.connect())

        try:
            asyncio.run(connected())
        except (RuntimeError, RPCError) as error:
            raise self.failure(error) from None
