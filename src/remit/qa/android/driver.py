"""The driver that runs flows on an Android device."""

import re
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, closing, suppress
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import quote

from remit.core.devices import OnDevice
from remit.core.errors import RemitError, ToolError, UsageError
from remit.core.ui import Point
from remit.effects.android.adb import Adb
from remit.gate import devices
from remit.gate.asking import AskingGate, Denied
from remit.qa.android import resident
from remit.qa.android.apk import application_id
from remit.qa.android.apps import Apps
from remit.qa.android.device import Device, chosen_device
from remit.qa.android.keyboard import Keyboard, key_code
from remit.qa.android.log import AppLog
from remit.qa.android.plain import PlainScreen
from remit.qa.android.settings import Settings
from remit.qa.driver import Argument, Driver, Log, Opening, Screen, Setting

RESIDENT, PLAIN = "uiautomator2", "adb"
_WHY_PLAIN = (
    "Flows run over plain adb. `--driver uiautomator2` is faster, "
    "but lets anyone on the device's network control it meanwhile."
)
_MEDIA = "/sdcard/Pictures/remit"
_SCAN = ("am", "broadcast", "-a", "android.intent.action.MEDIA_SCANNER_SCAN_FILE", "-d")


def open_driver(opening: Opening) -> Driver:
    if opening.driver not in ("", RESIDENT, PLAIN):
        raise UsageError(f"Android has no driver `{opening.driver}`.", f"Give {RESIDENT} or {PLAIN}.")
    gate = opening.gate
    device = chosen_device(gate, Adb(opening.workspace), opening.device)
    with ExitStack() as opened:
        opened.enter_context(closing(device.reserve(gate.record.notice if gate.record.job else None)))
        screen = opened.enter_context(closing(_screen(gate, device, opening.driver)))
        log = opened.enter_context(closing(AppLog(device)))
        return AndroidDriver(gate, device, screen, log, opened.pop_all())


def _screen(gate: AskingGate, device: Device, wanted: str) -> PlainScreen:
    """With no wish, the fast one if it is installed here, safe, allowed, and starts."""
    if wanted == PLAIN or not (wanted or find_spec(RESIDENT)):
        devices.admit_job(gate, device.serial)
        return PlainScreen(device)
    # Its server runs shell commands for anyone who reaches it, and only an emulator is out of reach.
    if not (wanted or device.listed.is_emulator):
        devices.admit_job(gate, device.serial)
        if not gate.record.job:
            gate.record.notice(_WHY_PLAIN)
        return PlainScreen(device)
    pushing = resident.pushing(device)
    devices.admit_job(gate, device.serial, *filter(None, [pushing]))
    try:
        if pushing:
            devices.act(gate, pushing, lambda: resident.push(device))
        running = OnDevice("run-driver", RESIDENT, device.serial)
        return devices.act(gate, running, lambda: resident.ResidentScreen(device))
    except (Denied, ToolError, resident.NotStarted) as obstacle:
        if wanted:
            raise
        gate.record.notice(f"{obstacle.message} Flows run over plain adb, which is slower.")
        return PlainScreen(device)


class AndroidDriver:
    starts_empty = False

    def __init__(
        self, gate: AskingGate, device: Device, screen: PlainScreen, log: AppLog, opened: ExitStack
    ) -> None:
        self.device = device.serial
        self._device, self._screen, self._log, self._opened = device, screen, log, opened
        self._apps, self._settings = Apps(device), Settings(device)
        self._keyboard = Keyboard(gate, device, self._apps)

    def install(self, package: Path) -> str | None:
        was_there = self._apps.may_have_data(application_id(package))
        app = self._apps.install(package)
        return None if was_there else app

    def begin(self, app: str) -> None:
        self._log.follow(app, alone=True)

    def look(self, css: Sequence[str] = ()) -> Screen:
        return Screen(self._screen.look(), is_still=True)

    def screenshot(self) -> bytes:
        return self._screen.screenshot()

    def has_toast(self) -> bool:
        """Each has a window of that title. If none is listed at all, there is no telling."""
        windows = self._device.ask(["dumpsys", "window", "windows"])
        return "Window{" not in windows or bool(re.search(r"Window\{\S+ \S+ Toast\b", windows))

    def log(self, *, is_last: bool = False) -> Log:
        return self._log.take(is_last=is_last)

    def launch(self, app: str, arguments: Mapping[str, Argument], *, restart: bool) -> None:
        self._log.follow(app)
        self._apps.start(app, arguments, restart=restart)

    def stop(self, app: str, *, gently: bool = False) -> None:
        self._apps.stop(app, gently=gently)

    def clear_state(self, app: str) -> None:
        self._apps.clear(app)

    def set_permissions(self, app: str, permissions: Mapping[str, str]) -> None:
        self._settings.permit(app, permissions)

    def open_link(self, link: str) -> None:
        self._apps.open_link(link)

    def tap(self, point: Point, *, long: bool = False, times: int = 1, gap_ms: int = 100) -> None:
        if long:
            for _ in range(times):
                self._screen.hold(point)
        else:
            self._screen.tap(point, times, gap_ms)

    def swipe(self, start: Point, end: Point, duration_ms: int) -> None:
        self._screen.swipe(start, end, duration_ms)

    def type_text(self, text: str, *, is_secret: bool = False, only_in: str = "") -> None:
        """Every text is handled as a secret is."""
        self._keyboard.type(text, only_in=only_in)

    def erase(self, characters: int) -> None:
        self._keyboard.erase(characters)

    def press(self, key: str) -> None:
        self._screen.press(key_code(key))

    def hide_keyboard(self) -> None:
        if self._keyboard.is_shown():  # or else Back would leave the screen
            self.press("back")

    def change(self, setting: Setting, value: str) -> None:
        self._settings.change(setting, value)

    def add_media(self, file: Path) -> None:
        self._device.push(file, destination := f"{_MEDIA}/{file.name}")
        self._device.do([*_SCAN, f"file://{quote(destination)}"])

    def close(self) -> None:
        with suppress(RemitError, OSError), self._opened:
            self._settings.put_back()
