"""What the keepers of a browser's proxy share: its connections on record, and why one was not made."""

from remit.core.origins import origin_of
from remit.effects.proxy import Refused
from remit.gate.network import Connections
from remit.gate.record import Record
from remit.policy import hosts
from remit.policy.hosts import Host

_MAX_REFUSED = 50  # named in one flow


class BrowserKeeper:
    def __init__(self, record: Record) -> None:
        self._connections = Connections(record, (), {"initiator": "browser"})
        self._troubles: dict[Host, str] = {}
        self._refused: dict[str, None] = {}

    def trouble_with(self, address: str) -> str:
        return self._troubles.get(hosts.from_user(origin), "") if (origin := origin_of(address)) else ""

    def turn_away(self, authority: str, why: str) -> None:
        self._connections.turn_away(authority, why)

    def close(self) -> None:
        self._connections.close()

    def _refused_as(self, name: str, host: Host, why: str) -> Refused:
        self._troubles[host] = why
        if len(self._refused) < _MAX_REFUSED:
            self._refused[name] = None
        return Refused(why)
