"""A browser's way out: the origins that the user agreed to, and each connection on record."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from remit.core.effects import Effect
from remit.core.errors import UsageError
from remit.core.origins import origin_of
from remit.core.verdict import Decision, Verdict
from remit.effects.proxy import Refused, Route
from remit.gate.asking import AskingGate
from remit.gate.browsing import BrowserKeeper
from remit.policy import hosts
from remit.policy.hosts import Host
from remit.policy.origins import verdict

_GRANT = "origin "


class Browse(Effect, frozen=True):
    action, _shown = "browse", ("origin",)
    origin: str


def checked_origin(address: str) -> str:
    if not (origin := origin_of(address.strip())):
        raise UsageError(
            f"{address.rpartition('@')[2][:100]!r} is not an http or https address.",
            "Give one such as http://localhost:3000, with no wildcard, user name or password.",
        )
    return _origin(hosts.from_user(origin), origin.partition(":")[0])


def terms(addresses: Iterable[str]) -> dict[str, str]:
    """The subject that remembers each origin, with what it means."""
    return {
        _GRANT + origin: f"Let flows' browser reach {origin}, unasked. They can send it anything."
        for origin in map(checked_origin, addresses)
    }


class AgreedOrigins(BrowserKeeper):
    """The keeper of the browser's proxy. It sees only a tunnel's host and port, so those are what counts."""

    def __init__(self, gate: AskingGate) -> None:
        super().__init__(gate.record)
        self._gate = gate
        granted = gate.record.ledger.grants(str(gate.root))
        self._remembered = {each.removeprefix(_GRANT) for each in granted if each.startswith(_GRANT)}
        self._origins = {each for each in self._remembered if self._verdict(each).decision is Decision.ALLOW}
        self._open_hosts()

    def admit(self, addresses: Iterable[str]) -> None:
        named = dict.fromkeys(map(checked_origin, addresses))
        for origin in named.keys() & self._remembered:
            self._gate.withdraw(Browse(origin))
        wanted = [(Browse(each), self._verdict(each)) for each in named if each not in self._origins]
        self._gate.agree(wanted)
        for effect, ruling in wanted:
            self._gate.act(effect, ruling, lambda: None)
            self._origins.add(effect.origin)
        self._open_hosts()

    def take_refused(self) -> list[str]:
        taken, self._refused = self._refused, {}
        return list(taken)

    @contextmanager
    def route(self, authority: str, default_port: int) -> Iterator[Route]:
        host = self._connections.host_in(authority, default_port)
        is_tunnel = default_port == 443  # which also carries a WebSocket of an http origin
        origin = _origin(host, "https" if is_tunnel and host.port != 80 else "http")
        if not (host in self._hosts if is_tunnel else origin in self._origins):
            self.turn_away(str(host), f"{origin} was not agreed to.")
            raise self._refusal(host, origin, f"The browser may not reach {origin}.")
        route = None
        try:
            with self._connections.route(authority, default_port) as route:
                self._troubles.pop(host, None)
                yield route
        except Refused as refusal:  # the name leads into a private network
            behind = [each for each in list(self._connections.wanted) if f" at {each}" in str(refusal)]
            wanted = _origin(behind[0], origin.partition(":")[0]) if behind else origin
            raise self._refusal(host, wanted, str(refusal)) from None
        except OSError as error:
            if not (route and route.address):
                self._troubles[host] = f"Nothing answers at {origin}: {error.strerror or error}."
            raise

    def _refusal(self, host: Host, origin: str, why: str) -> Refused:
        ruling = self._verdict(origin)
        advice = f"To allow it, run `remit trust --origin {origin}`."
        remedy = ruling.why if ruling.decision is Decision.DENY else advice
        return self._refused_as(origin, host, f"{why} {remedy}")

    def _verdict(self, origin: str) -> Verdict:
        gate, is_remembered = self._gate, origin in self._remembered
        return verdict(origin, gate.standing, is_job=bool(gate.record.job), is_remembered=is_remembered)

    def _open_hosts(self) -> None:
        self._hosts = set(map(hosts.from_user, self._origins))
        local = {Host("localhost", each.port) for each in self._hosts if each.name.endswith(".localhost")}
        self._connections.allowed = self._hosts | local


def _origin(host: Host, scheme: str) -> str:
    return origin_of(f"{scheme}://{host}")
