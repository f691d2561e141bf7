"""The way out for a job's browser: the services of one sandbox, and nothing on this machine or beyond it."""

import socket  # noqa: TID251
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Protocol

from remit.core.errors import RemitError
from remit.core.origins import origin_of
from remit.effects.proxy import Route
from remit.gate.browsing import BrowserKeeper
from remit.gate.record import Record
from remit.policy import hosts
from remit.policy.hosts import Host


class NotServed(RemitError):
    """What answers at that address, if anything does, is not the job's app."""


class Service(Protocol):
    @property
    def command(self) -> str: ...

    @property
    def port(self) -> int | None: ...


def served_ports(services: Mapping[str, Service]) -> set[int]:
    """Of those that run the project's own code."""
    return {each.port for each in services.values() if each.command and each.port}


def why_unserved(address: str, ports: Collection[int]) -> str:
    origin = origin_of(address.strip())
    host = hosts.from_user(origin) if origin else None
    if host and _is_served(host, ports):
        return ""
    problem = f"The job's own tree doesn't serve {origin or 'its address'}, so its change would go untested."
    if not (host and host.is_loopback):
        return f"{problem} Have the flow open localhost, at the port of a service in .remit/config.json."
    service = f'"services": {{"app": {{"command": "WHAT STARTS YOUR APP", "port": {host.port}}}}}'
    return f"{problem} Add `{service}` to .remit/config.json, and run `remit trust` with no --forward of it."


def _is_served(host: Host, ports: Collection[int]) -> bool:
    return host.is_loopback and host.port in ports


class TreeOrigins(BrowserKeeper):
    """The pages are the job's code, so they get no more network than its commands do."""

    def __init__(
        self, record: Record, ports: Collection[int], connect: Callable[[int], socket.socket]
    ) -> None:
        super().__init__(record)
        self._ports, self._connect = ports, connect
        self._served: set[Host] = set()
        self._connections.allowed = self._served

    def admit(self, addresses: Iterable[str]) -> None:
        for address in addresses:
            if why := why_unserved(address, self._ports):
                raise NotServed(why)

    def take_refused(self) -> list[str]:
        """No consent would let them through, so the report must not advise one."""
        return []

    @property
    def refused(self) -> list[str]:
        return list(self._refused)

    @contextmanager
    def route(self, authority: str, default_port: int) -> Iterator[Route]:
        host = self._connections.host_in(authority, default_port)
        if not _is_served(host, self._ports):
            why = f"A job's browser reaches only its own services, and {host} is none."
            self.turn_away(str(host), why)
            raise self._refused_as(str(host), host, why)
        self._served.add(host)
        with self._connections.route(authority, default_port) as route:
            route.addresses, route.dial = (), partial(self._dial, host)
            yield route

    def _dial(self, host: Host) -> socket.socket:
        try:
            connection = self._connect(host.port)
        except OSError:
            self._troubles[host] = f"The service on port {host.port} no longer answers."
            raise
        self._troubles.pop(host, None)
        return connection
