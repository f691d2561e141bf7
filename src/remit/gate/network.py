"""One command's way out: each connection is judged and recorded before it is made."""

import threading
import time
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from ipaddress import ip_address
from typing import Protocol, runtime_checkable

from msgspec.structs import replace

from remit.core.effects import Outcome, Place, RunCommand
from remit.core.interrupts import interruptible
from remit.core.verdict import Category, Decision
from remit.effects import proxy
from remit.effects.proxy import Refused, Route
from remit.gate.record import Record, milliseconds_since
from remit.policy import hosts
from remit.policy.hosts import Host

_MAX_WANTED = 20  # what one question can show
_PROXY_VARIABLES = (
    *("http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY", "YARN_HTTP_PROXY", "YARN_HTTPS_PROXY"),
)
# These undo the sandbox's offline settings. To Go, empty means its default.
ONLINE = {
    "UV_NO_SYNC": "0",
    "UV_OFFLINE": "0",
    "PIP_RETRIES": "2",
    "PIP_DISABLE_PIP_VERSION_CHECK": "1",
    "CARGO_NET_OFFLINE": "false",
    "GOPROXY": "",
    "npm_config_offline": "false",
    "NODE_USE_ENV_PROXY": "1",
}
NOT_KEPT = (
    "[What this installed is for your own commands. remit's test run doesn't get it, "
    "and it is gone if the job is paused.]"
)


@runtime_checkable
class PlaceWithPorts(Place, Protocol):
    def open_port(self) -> proxy.Listener: ...


class Connections:
    """The proxy's keeper."""

    def __init__(
        self,
        record: Record,
        allowed: Collection[Host],
        own: Mapping[str, object],
        resolve: Callable[[str], list[str]] = proxy.resolve,
    ) -> None:
        """`own` is what each row has in common with the command's."""
        self.allowed = allowed
        self.wanted: set[Host] = set()  # refused, though naming them would mend that
        self._record, self._resolve = record, resolve
        self._own = {**own, "category": Category.NETWORK.value, "action": "connect"}
        self._lock = threading.Lock()
        self._open: dict[int, float] = {}  # actions under way, and since when
        self._is_closed = False

    @contextmanager
    def route(self, authority: str, default_port: int) -> Iterator[Route]:
        host = self.host_in(authority, default_port)
        if host not in self.allowed:
            self._want(host)
            self.turn_away(str(host), why := f"{host} was not approved.")
            raise Refused(why)
        # Recorded before the look-up, which already tells a name server something.
        action, route = self._begin(host), Route([], host.port)
        status, why = "ok", ""
        try:
            route.addresses = self._checked_addresses(host)
            yield route
        except Exception as error:
            status, why = "refused" if isinstance(error, Refused) else "error", str(error)
            raise
        finally:
            passed = {"address": route.address, "sent": route.sent, "received": route.received}
            self._finish(action, status, {"arguments": _arguments(host) | passed, "why": why})

    def host_in(self, authority: str, default_port: int) -> Host:
        try:
            return hosts.parse(authority, default_port)
        except ValueError:
            self.turn_away("", why := "The request named no valid host.")
            raise Refused(why) from None

    def turn_away(self, authority: str, why: str) -> None:
        arguments: dict[str, object] = {}
        with suppress(ValueError):
            arguments = _arguments(hosts.parse(authority))
        own = self._own | {"decision": Decision.DENY.value, "status": "refused"}
        with self._lock:
            if not self._is_closed:
                self._record.add("action", {"arguments": arguments, "why": why}, own=own)

    def close(self) -> None:
        """After this no thread of the proxy writes to the record."""
        with self._lock:
            self._is_closed = True
            unfinished = list(self._open)
        for action in unfinished:
            self._finish(action, "interrupted", {})

    def _checked_addresses(self, host: Host) -> list[str]:
        found = host.addresses or list(dict.fromkeys(map(ip_address, self._resolve(host.name))))
        usable = [each for each in found if hosts.may_connect(each, host.port, self.allowed)]
        if found and not usable:
            self._want(behind := hosts.at(found[0], host.port))
            raise Refused(f"{host} is at {hosts.described([behind])}, which was not approved.")
        return [hosts.at(each, host.port).name for each in usable]

    def _want(self, host: Host) -> None:
        with self._lock:
            if not self._is_closed and len(self.wanted) < _MAX_WANTED:
                self.wanted.add(host)

    def _begin(self, host: Host) -> int:
        with self._lock:
            if self._is_closed:
                raise Refused("The command has ended.")
            own = self._own | {"decision": Decision.ALLOW.value}
            action = self._record.add("action", {"arguments": _arguments(host)}, own=own)
            self._open[action] = time.perf_counter()
        return action

    def _finish(self, action: int, status: str, facts: Mapping[str, object]) -> None:
        with self._lock:
            if (started := self._open.pop(action, None)) is not None:
                own = {"status": status, "duration_ms": milliseconds_since(started)}
                self._record.add("outcome", facts, own=own, ref=action)


def run_online(command: RunCommand, place: Place, connections: Connections) -> Outcome:
    """With a proxy that ends when the command's own process does."""
    assert isinstance(place, PlaceWithPorts)
    with online(place, connections) as env, interruptible():
        return place.perform(replace(command, env=(*command.env, *env.items())))


@contextmanager
def online(place: PlaceWithPorts, connections: Connections) -> Iterator[dict[str, str]]:
    """The variables that lead a program to the proxy."""
    with closing(connections), closing(proxy.Proxy(place.open_port(), connections, proxy.Limits())) as server:
        # Loopback stays the sandbox's own, unless the user has named a port of this machine.
        direct = "" if any(each.is_loopback for each in connections.allowed) else "localhost,127.0.0.1,::1"
        yield ONLINE | dict.fromkeys(_PROXY_VARIABLES, server.url) | {"no_proxy": direct, "NO_PROXY": direct}


def with_notes(outcome: Outcome, refused: Collection[Host], *, installs: bool) -> Outcome:
    """What the model should know beyond the command's own output."""
    notes = []
    if refused:
        notes.append(f"[remit refused to connect to {hosts.described(refused)}: not approved by the user]")
    if installs and outcome.exit_code == 0:
        notes.append(NOT_KEPT)
    return replace(outcome, text="\n".join(filter(None, [outcome.text.removesuffix("\n"), *notes])))


def _arguments(host: Host) -> dict[str, object]:
    return {"host": host.name, "port": host.port}
