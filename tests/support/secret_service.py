"""A desktop session in small: a D-Bus of its own, GNOME Keyring on it, and a notification listener."""

import subprocess
import threading
import time
from contextlib import ExitStack, contextmanager, suppress

import secretstorage
from jeepney import HeaderFields, MessageType, new_method_return
from jeepney.bus_messages import message_bus
from jeepney.io.blocking import open_dbus_connection

from tests.support.programs import need

SECRETS, NOTIFICATIONS = "org.freedesktop.secrets", "org.freedesktop.Notifications"
# It names no service folder, so the bus starts nothing by itself.
_CONFIG = """<busconfig><type>session</type><listen>{address}</listen><policy context="default">
<allow send_destination="*"/><allow receive_sender="*"/><allow own="*"/></policy></busconfig>"""


class Session:
    """`with Session(world) as session:` puts the bus in the world's environment. All else is optional."""

    def __init__(self, world):
        self._world, self._stack = world, ExitStack()
        self._run = world.folder / "run"
        self.address = f"unix:path={self._run}/bus"

    def __enter__(self):
        need("dbus-daemon", "gnome-keyring-daemon")
        self._run.mkdir(mode=0o700)
        config = self._run / "bus.conf"
        config.write_text(_CONFIG.format(address=self.address))
        bus = self._start("dbus-daemon", "--nofork", "--print-address", f"--config-file={config}")
        assert bus.stdout.readline()
        self._connection = self._stack.enter_context(open_dbus_connection(self.address))
        self._world.env["DBUS_SESSION_BUS_ADDRESS"] = self.address
        return self

    def __exit__(self, *exception):
        self._stack.close()

    def start_keyring(self, *, with_default=True):
        """Unlocked. Without a password it has no keyring but the one in memory."""
        self.keyring = self._start(
            "gnome-keyring-daemon", "--foreground", "--components=secrets", *["--unlock"] * with_default
        )
        self.keyring.stdin.write(b"login password" * with_default)
        self.keyring.stdin.close()
        self._wait_until_owned(SECRETS, True)

    def stop_keyring(self):
        self.keyring.kill()
        self._wait_until_owned(SECRETS, False)

    def lock(self):
        secretstorage.Collection(self._connection).lock()

    def entries(self):
        """remit's entries, read without remit."""
        items = secretstorage.Collection(self._connection).search_items({"service": "remit"})
        return {item.get_attributes()["username"]: item.get_secret().decode() for item in items}

    @contextmanager
    def serving(self, name, answer):
        """Own `name`, and reply to each call with `answer(method, arguments)`: a signature and a body."""
        ended = threading.Event()

        def serve(connection):
            while not ended.is_set():
                with suppress(TimeoutError):
                    call = connection.receive(timeout=0.02)
                    if call.header.message_type is MessageType.method_call and (
                        reply := answer(call.header.fields[HeaderFields.member], call.body)
                    ):
                        connection.send(new_method_return(call, *reply))

        with open_dbus_connection(self.address) as connection:
            connection.send_and_get_reply(message_bus.RequestName(name))
            thread = threading.Thread(target=serve, args=(connection,))
            thread.start()
            try:
                yield
            finally:
                ended.set()
                thread.join()

    def listen(self, capabilities=("body", "body-markup")):
        """The list that each notification's title and body are added to."""
        shown = []

        def answer(method, arguments):
            if method == "GetCapabilities":
                return "as", (list(capabilities),)
            shown.append(arguments[3:5])
            return "u", (len(shown),)

        self._stack.enter_context(self.serving(NOTIFICATIONS, answer))
        return shown

    def _start(self, *command):
        env = self._world.env | {"XDG_RUNTIME_DIR": str(self._run)}
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        process = self._stack.enter_context(subprocess.Popen(command, env=env, **pipes))
        self._stack.callback(process.kill)
        return process

    def _wait_until_owned(self, name, owned):
        deadline = time.monotonic() + 20
        while self._connection.send_and_get_reply(message_bus.NameHasOwner(name)).body[0] != owned:
            assert time.monotonic() < deadline, f"waited in vain for {name}"
            time.sleep(0.01)
