"""Flows in Chromium. Each gets a fresh profile, whose connections all go through one proxy."""

from collections import deque
from collections.abc import Coroutine, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Protocol, TypeVar

from remit.core.extras import require
from remit.core.origins import origin_of
from remit.core.ui import Point
from remit.effects.proxy import Keeper
from remit.gate.origins import AgreedOrigins, checked_origin
from remit.qa.driver import ActionFailed, Argument, DeviceLost, Log, Opening, Screen, Setting, Unsupported
from remit.qa.playing.keyboard import WrongPlace
from remit.qa.results import Crash
from remit.qa.web.log import frames_of, plain_addresses

require("web", "playwright")

from remit.effects.browser.chromium import UPRIGHT, VIEWPORT, BrowserGone, Chromium, PageTrouble  # noqa: E402
from remit.effects.browser.focus import FocusElsewhere  # noqa: E402
from remit.effects.browser.profile import Profile  # noqa: E402
from remit.effects.browser.window import Window  # noqa: E402

Result = TypeVar("Result")
_KEYS = {
    **{name.lower(): name for name in ("Enter", "Backspace", "Back", "Escape", "Tab")},
    **{f"remote dpad {side.lower()}": f"Arrow{side}" for side in ("Up", "Down", "Left", "Right")},
    "remote dpad center": "Enter",
}
_PERMISSIONS = {
    "location": "geolocation",
    "notifications": "notifications",
    "camera": "camera",
    "microphone": "microphone",
}


class WayOut(Keeper, Protocol):
    """It decides where each of the browser's connections goes."""

    def admit(self, addresses: Iterable[str]) -> None:
        """A flow names these. Raises if they may not be reached."""

    def trouble_with(self, address: str) -> str:
        """Why the latest connection to its host was not made. Empty if it was."""

    def take_refused(self) -> list[str]:
        """The origins that were refused since the last call."""

    def close(self) -> None: ...


def open_driver(opening: Opening, way_out: WayOut | None = None) -> "WebDriver":
    way_out = way_out or AgreedOrigins(opening.gate)
    way_out.admit(opening.apps)
    return WebDriver(Chromium(opening.workspace, way_out, headed=opening.headed), way_out)


class WebDriver:
    device, starts_empty = "chromium", True

    def __init__(self, chromium: Chromium, way_out: WayOut) -> None:
        self._chromium, self._way_out = chromium, way_out
        self._opened: Window | None = None
        self._granted: dict[str, set[str]] = {}
        self._named: set[str] = set()  # refused origins that this flow's log has
        self._is_offline = False

    @property
    def _window(self) -> Window:
        if not self._opened:
            self._opened = Window(self._run(self._new_profile()))
        return self._opened

    async def _new_profile(self) -> Profile:
        return Profile(await self._chromium.new_context())

    def _run(self, work: Coroutine[Any, Any, Result]) -> Result:
        try:
            return self._chromium.run(work)
        except BrowserGone:
            raise DeviceLost("The browser has ended, or no longer answers.") from None
        except PageTrouble as trouble:
            raise ActionFailed(str(trouble)) from None

    def install(self, package: Path) -> str | None:
        raise Unsupported("A browser installs no app.")

    def begin(self, app: str) -> None:
        if self._opened:
            self._run(self._opened.profile.context.close())
        self._opened, self._granted, self._named, self._is_offline = None, {}, set(), False
        self._way_out.take_refused()

    def look(self, css: Sequence[str] = ()) -> Screen:
        return Screen(*self._run(self._window.look(css)))

    def screenshot(self) -> bytes:
        return self._run(self._window.picture())

    def has_toast(self) -> bool:
        return False

    def log(self, *, is_last: bool = False) -> Log:
        profile = self._window.profile
        if is_last:
            self._run(profile.settle())
        refused = tuple(each for each in self._way_out.take_refused() if each not in self._named)
        self._named.update(refused)
        lines = [plain_addresses(each).replace("\n", "\n    ") for each in _drained(profile.lines)]
        crashes = (
            Crash(
                kind,
                origin_of(address) or "The page",
                plain_addresses(headline),
                plain_addresses(stack),
                frames_of(stack),
            )
            for kind, address, headline, stack in _drained(profile.faults)
        )
        return Log((*lines, *(f"refused: {each}" for each in refused)), tuple(crashes), refused)

    def launch(self, app: str, arguments: Mapping[str, Argument], *, restart: bool) -> None:
        profile = self._window.profile
        if not restart and profile.tab and origin_of(profile.tab.page.url) == checked_origin(app):
            return
        self._way_out.admit([app])
        self.stop(app)
        texts = {key: str(v).lower() if isinstance(v, bool) else str(v) for key, v in arguments.items()}
        self._visit(app, texts)

    def stop(self, app: str, *, gently: bool = False) -> None:
        self._run(self._window.profile.restart())

    def clear_state(self, app: str) -> None:
        tab = self._run(self._window.profile.restart())  # a tab has storage of its own
        self._run(tab.send("Storage.clearDataForOrigin", origin=checked_origin(app), storageTypes="all"))

    def set_permissions(self, app: str, permissions: Mapping[str, str]) -> None:
        """What a browser doesn't have is passed over, so that a subflow can be shared with Android."""
        granted, context = self._granted.setdefault(checked_origin(app), set()), self._window.profile.context
        for name, own in _PERMISSIONS.items():
            if wish := permissions.get(name, permissions.get("all")):
                (granted.add if wish == "allow" else granted.discard)(own)
        self._run(context.clear_permissions())
        for origin, names in self._granted.items():
            self._run(context.grant_permissions(sorted(names), origin=origin))

    def open_link(self, link: str) -> None:
        link = link.strip() if "://" in link else f"https://{link.strip()}"  # as in Maestro
        self._way_out.admit([link])
        self._visit(link, {})

    def _visit(self, address: str, variables: Mapping[str, str]) -> None:
        profile = self._window.profile
        try:
            reached = self._run(profile.visit(address, variables))
        except ActionFailed as failure:
            trouble = self._way_out.trouble_with(profile.tab.heading_for if profile.tab else address)
            raise ActionFailed(trouble or f"The page didn't open: {failure}") from None
        if trouble := self._way_out.trouble_with(reached):
            raise ActionFailed(trouble)

    def tap(self, point: Point, *, long: bool = False, times: int = 1, gap_ms: int = 100) -> None:
        self._run(self._window.tap(point, long=long, times=times, gap_ms=gap_ms))

    def swipe(self, start: Point, end: Point, duration_ms: int) -> None:
        self._run(self._window.scroll(start, start.x - end.x, start.y - end.y))

    def type_text(self, text: str, *, is_secret: bool = False, only_in: str = "") -> None:
        try:
            self._run(self._window.type_only_in(only_in, text) if only_in else self._window.type(text))
        except FocusElsewhere as where:
            problem = (
                f"The credential is for {only_in}, and the focus moved to {str(where) or 'another place'}."
            )
            raise WrongPlace(problem, "It was not typed.") from None
        except ActionFailed:
            if is_secret:  # the page has a say in the reason
                raise ActionFailed("The page didn't take all of the text.") from None
            raise

    def erase(self, characters: int) -> None:
        self._run(self._window.erase(characters))

    def press(self, key: str) -> None:
        if key not in _KEYS:
            raise Unsupported(f"A browser has no key `{key}`.")
        self._run(self._window.press(_KEYS[key]))

    def hide_keyboard(self) -> None:
        pass

    def change(self, setting: Setting, value: str) -> None:
        profile = self._window.profile
        if setting == "location":
            latitude, longitude = map(float, value.split(","))
            self._run(profile.context.set_geolocation({"latitude": latitude, "longitude": longitude}))
        elif setting == "airplane_mode":
            self._is_offline = _switched(self._is_offline, value)
            self._run(profile.context.set_offline(self._is_offline))
        elif setting == "dark_mode":
            profile.is_dark = _switched(profile.is_dark, value)
            self._run(profile.dress())
        else:
            profile.viewport = VIEWPORT if value.startswith("landscape") else UPRIGHT
            self._run(profile.dress())

    def add_media(self, file: Path) -> None:
        raise Unsupported("A browser has no gallery to add media to.")

    def close(self) -> None:
        self._chromium.close()
        with suppress(Exception):
            self._way_out.close()


def _switched(is_on: bool, wish: str) -> bool:
    return not is_on if wish == "toggle" else wish == "enabled"


def _drained(queue: deque[Result]) -> list[Result]:
    return [queue.popleft() for _ in range(len(queue))]
