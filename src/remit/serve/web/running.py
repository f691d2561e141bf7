"""Start the server, and stop it in good order."""

import asyncio
import gc
import resource
import signal
from collections.abc import Callable
from contextlib import closing, suppress
from typing import Any

import uvicorn

from remit.core.errors import RemitError, UsageError
from remit.effects.listener import Port, listen
from remit.ledger.log import Ledger
from remit.serve import limits
from remit.serve.bridge import Bridge
from remit.serve.own_worker import own_worker
from remit.serve.setup import Setup
from remit.serve.tokens import Tokens
from remit.serve.web.address import Address
from remit.serve.web.app import App
from remit.serve.web.connections import Connection, Stalls
from remit.serve.web.logins import STRONG_LENGTH, Logins

_LEAST_LENGTH = 8
_OPEN_FILES = 4096


class _Server(uvicorn.Server):
    def __init__(self, bridge: Bridge, logins: Logins, address: Address) -> None:
        self._bridge, self._logins, self._stalls = bridge, logins, Stalls()
        config = uvicorn.Config(
            App(bridge, logins, address),
            http=Connection,
            ws="websockets-sansio",
            ws_max_size=limits.BODY_BYTES,
            ws_per_message_deflate=False,  # it would compress each event once for each client
            h11_max_incomplete_event_size=limits.HEAD_BYTES,
            lifespan="off",
            proxy_headers=False,
            server_header=False,
            log_level="critical",  # a log of uvicorn's has not passed the redactor
            access_log=False,
            timeout_graceful_shutdown=5,
        )
        super().__init__(config)

    async def on_tick(self, counter: int) -> bool:
        self._stalls.sweep(self.server_state.connections)
        with suppress(RemitError):
            self._bridge.rooms.sweep(self._logins.still_has)
        return await super().on_tick(counter)

    async def shutdown(self, sockets: list[Any] | None = None) -> None:
        await asyncio.to_thread(self._bridge.rooms.close)  # first, so that their clients hear of it
        await super().shutdown(sockets)


def serve(
    setup: Setup,
    place: tuple[str, int],
    public_url: str | None,
    secret: str | None,
    slots: int | None,
    announce: Callable[[str, str], None],
    say: Callable[[str], None],
) -> None:
    """`announce` gets a line for the user, and the address to open."""
    with closing(listen(*place)) as port:
        bound, number = port.getsockname()[:2]
        address, logins = Address(bound, number, public_url), Logins(secret, number)
        _require_fit(secret, address)
        with own_worker(slots, say, port.close):
            Ledger().database.close()  # one that can't be used ends the server at once
            server = _Server(Bridge(setup, say), logins, address)
            has_link = secret is None and not address.is_exposed
            url = f"{address.url}/login#{logins.new_link_code()}" if has_link else address.url
            note = f"Serving {', '.join(setup.roots)} on {bound}, port {number}."
            _run(server, port, lambda: announce(note + " This link logs in once:" * has_link, url))


def _require_fit(secret: str | None, address: Address) -> None:
    if secret is None and address.is_exposed and not Tokens().by_hash():
        hint = "Set REMIT_TOKEN, or make one with `remit tokens create`."
        raise UsageError("Beyond loopback the server needs a token of your own.", hint)
    least = STRONG_LENGTH if address.is_exposed else _LEAST_LENGTH
    if secret is not None and (len(secret) < least or not secret.isascii() or not secret.isprintable()):
        hint = "`openssl rand -hex 32` makes a good one."
        raise UsageError(f"The token must have {least} characters or more here, all printable ASCII.", hint)


def _run(server: _Server, port: Port, announce: Callable[[], None]) -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, _OPEN_FILES), hard))
    # uvicorn hands the signal on once it has stopped, and the worker must be waited for then.
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: setattr(server, "should_exit", True))
    gc.freeze()  # or each full collection would walk all that was imported, while events wait
    announce()
    server.run([port])
