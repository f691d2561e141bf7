"""This machine's loopback ports: find a free one, or lead a sandbox's connections to one."""

import selectors
import socket
import threading
from contextlib import suppress

_CHUNK = 1 << 16
_MAX_CONNECTIONS = 256
_CONNECT_SECONDS = 10


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as trial:
        return int(trial.getsockname()[1])


def is_taken(port: int) -> bool:
    with suppress(OSError), socket.create_server(("127.0.0.1", port)):
        return False
    return True


class Forwarder:
    def __init__(self, listener: socket.socket, port: int) -> None:
        """It serves until `close`, and owns the listener."""
        self._listener, self._port = listener, port
        self._lock = threading.Lock()
        self._open: set[socket.socket] = set()
        self._is_closed = False
        self._wake, self._woken = socket.socketpair()
        self._acceptor = threading.Thread(target=self._accept, daemon=True)
        self._acceptor.start()

    def close(self) -> None:
        """No byte passes after this."""
        with self._lock:
            self._is_closed = True
            _hang_up(*self._open)
        self._wake.close()
        self._acceptor.join()

    def _accept(self) -> None:
        self._listener.setblocking(False)
        room = threading.Semaphore(_MAX_CONNECTIONS)
        with self._listener, self._woken, selectors.DefaultSelector() as selector:
            selector.register(self._listener, selectors.EVENT_READ)
            selector.register(self._woken, selectors.EVENT_READ)
            while selector.select() and not self._is_closed:
                with suppress(OSError):
                    client, _ = self._listener.accept()
                    if room.acquire(blocking=False):
                        threading.Thread(target=self._serve, args=(client, room), daemon=True).start()
                    else:
                        client.close()

    def _serve(self, client: socket.socket, room: threading.Semaphore) -> None:
        with suppress(OSError), client, self._connect() as server:
            for end in (client, server):
                end.settimeout(None)
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            with self._lock:
                if self._is_closed:
                    raise ConnectionAbortedError
                self._open |= {client, server}
            (back := threading.Thread(target=_copy, args=(server, client), daemon=True)).start()
            _copy(client, server)
            back.join()
            with self._lock:
                self._open -= {client, server}
        room.release()

    def _connect(self) -> socket.socket:
        try:
            return socket.create_connection(("127.0.0.1", self._port), _CONNECT_SECONDS)
        except ConnectionRefusedError:
            return socket.create_connection(("::1", self._port), _CONNECT_SECONDS)


def _copy(source: socket.socket, sink: socket.socket) -> None:
    try:
        while data := source.recv(_CHUNK):
            sink.sendall(data)
        sink.shutdown(socket.SHUT_WR)
    except OSError:
        _hang_up(source, sink)


def _hang_up(*connections: socket.socket) -> None:
    for connection in connections:
        with suppress(OSError):
            connection.shutdown(socket.SHUT_RDWR)
