"""`remit launch`: build the app, install it over the user's own, and start it."""

import time
from collections.abc import Callable, Generator
from contextlib import closing, suppress
from pathlib import Path

from msgspec import Struct

from remit.core.devices import OnDevice
from remit.core.errors import RemitError
from remit.effects.android.adb import Adb
from remit.gate import trust
from remit.gate.asking import AskingGate
from remit.gate.devices import act
from remit.qa.android.apk import application_id
from remit.qa.android.apps import Apps, InTheWay
from remit.qa.android.device import chosen_device
from remit.qa.android.log import AppLog
from remit.qa.driver import Log

Announce = Callable[[str], None]


class Launched(Struct, frozen=True):
    app: str
    device: str
    apk: str
    log: Log  # up to its first screen


def launch(
    gate: AskingGate, wanted: str, get_apk: Callable[[], Path], announce: Announce
) -> Generator[Launched, None, None]:
    """First the start, and from then on, for as long as it is asked, what the app logs. All is redacted."""
    trust.require(gate.record.ledger.grants(str(gate.root)), str(gate.root), None)
    adb = Adb(gate.root)
    serial = chosen_device(gate, adb, wanted).serial  # before the long wait
    apk = get_apk()
    app, device = application_id(apk), chosen_device(gate, adb, serial)
    with closing(AppLog(device)) as log:
        with closing(device.reserve()):
            announce(f"Installing {app} on {serial}.")
            _install(gate, apps := Apps(device), apk, app, serial, announce)
            log.follow(app, alone=True)
            act(gate, OnDevice("start", app, serial), lambda: apps.start(app, {}, restart=True))
        heard = log.take(is_last=True)
        while True:
            yield Launched(app, serial, str(apk), gate.record.scrub(_tied(heard, gate.root)))
            while not (heard := log.take()).lines and not heard.crashes:
                time.sleep(0.1)


def _tied(log: Log, root: Path) -> Log:
    if not any(crash.frames for crash in log.crashes):
        return log
    from remit.brain.checkout import open_graph
    from remit.qa.sources import Sources

    with suppress(RemitError, OSError), open_graph(root) as graph:
        return Log(log.lines, tuple(map(Sources(graph).tied, log.crashes)))
    return log


def _install(gate: AskingGate, apps: Apps, apk: Path, app: str, serial: str, announce: Announce) -> None:
    installing = OnDevice("install", str(apk), serial)
    try:
        act(gate, installing, lambda: apps.install(apk))
    except InTheWay as obstacle:
        announce(f"{obstacle.message}\nTo keep both, give this build an applicationIdSuffix. Or else:")
        act(gate, OnDevice("uninstall", app, serial), lambda: apps.uninstall(app))
        act(gate, installing, lambda: apps.install(apk))
