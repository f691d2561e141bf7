"""What a device or a browser must do for a flow.

The runner finds elements, waits, and passes each step through the gate, so a driver's methods just act.
An ordinary step is one `look`, one `screenshot` and one action, and each should be one round trip.
"""

import importlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal, Protocol

from msgspec import Struct

from remit.core.errors import RemitError
from remit.core.ui import Element, Point
from remit.gate.asking import AskingGate
from remit.qa.results import Crash, Platform

Argument = str | bool | int | float
Setting = Literal["location", "orientation", "airplane_mode", "dark_mode"]


class DeviceLost(RemitError):
    """The device or the browser is gone. The run ends with an error, and nothing is retried."""


class Unsupported(RemitError):
    """This driver can't do that. The flow ends with an error."""


class ActionFailed(RemitError):
    """The device answered, but it didn't work: no such app, say. The step fails, and may be retried."""


class Screen(Struct, frozen=True):
    root: Element  # its bounds are the display's, or the viewport's
    # Whether the driver waited until the app was idle. If not, the runner looks until two looks agree.
    is_still: bool = False


class Log(Struct, frozen=True):
    lines: tuple[str, ...] = ()
    crashes: tuple[Crash, ...] = ()
    refused: tuple[str, ...] = ()  # origins that the browser was kept from


class Opening(Struct, frozen=True):
    """What `open_driver` of a platform's module gets."""

    gate: AskingGate  # for consent, as to a device's first use, a pushed keyboard or an origin
    workspace: Path
    apps: tuple[str, ...]  # the application ids, or the addresses, that the run's flows name
    device: str = ""  # the user's choice of one
    driver: str = ""  # the user's choice among the platform's drivers
    headed: bool = False


class Driver(Protocol):
    """One serves all of a run's flows on its platform. `app` is an application id, or an address."""

    @property
    def device(self) -> str:
        """Names it in approvals and reports. An approval holds for this name only."""

    @property
    def starts_empty(self) -> bool:
        """Whether `begin` gives each flow a new profile, which has nothing to clear."""

    def install(self, package: Path) -> str | None:
        """Over what is there. Returns the application id if the app was absent before."""

    def begin(self, app: str) -> None:
        """A flow starts. From here `log` follows this app, and any other that is launched."""

    def look(self, css: Sequence[str] = ()) -> Screen:
        """A browser fills in `matches_css` for these selectors."""

    def screenshot(self) -> bytes:
        """PNG or JPEG, or nothing if the app forbids it."""

    def has_toast(self) -> bool:
        """A screenshot shows one, and no tree does."""

    def log(self, *, is_last: bool = False) -> Log:
        """What came since the last call, with no round trip. A flow's last call waits for what is due."""

    def launch(self, app: str, arguments: Mapping[str, Argument], *, restart: bool) -> None: ...

    def stop(self, app: str, *, gently: bool = False) -> None:
        """`gently` is as the system ends an app in the background, which keeps its saved state."""

    def clear_state(self, app: str) -> None:
        """The runner has spent an approval on it."""

    def set_permissions(self, app: str, permissions: Mapping[str, str]) -> None:
        """Maestro's names, or `all`, to `allow`, `deny` or `unset`."""

    def open_link(self, link: str) -> None: ...

    def tap(self, point: Point, *, long: bool = False, times: int = 1, gap_ms: int = 100) -> None: ...

    def swipe(self, start: Point, end: Point, duration_ms: int) -> None: ...

    def type_text(self, text: str, *, is_secret: bool = False, only_in: str = "") -> None:
        """Into what has the focus. A secret goes in no error, record or clipboard.

        The runner has just seen the focus in `only_in`. A driver that can, checks that again as it types.
        """

    def erase(self, characters: int) -> None: ...

    def press(self, key: str) -> None:
        """One of Maestro's key names in lower case, such as `enter`, `back` or `volume up`."""

    def hide_keyboard(self) -> None:
        """Does nothing if none is shown."""

    def change(self, setting: Setting, value: str) -> None:
        """`LATITUDE,LONGITUDE`; `portrait`, `landscape_left`, `landscape_right` or `upside_down`;
        and for the two modes `enabled`, `disabled` or `toggle`."""

    def add_media(self, file: Path) -> None: ...

    def close(self) -> None:
        """Never raises."""


def open_driver(platform: Platform, opening: Opening) -> Driver:
    driver: Driver = importlib.import_module(f"remit.qa.{platform}.driver").open_driver(opening)
    return driver
