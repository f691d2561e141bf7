"""Settings that a flow changes. It may be the user's own phone, so they are put back afterwards."""

import re
from collections.abc import Mapping

from remit.effects.android.adb import Words
from remit.qa.android.device import Device
from remit.qa.android.permissions import set_permissions
from remit.qa.driver import ActionFailed, Setting, Unsupported

_ROTATIONS = ("portrait", "landscape_left", "upside_down", "landscape_right")
_OVER_NETWORK = re.compile(r"(?!127\.|localhost:).+(:\d+|\._tcp\.?)")
_AIRPLANE = ("cmd", "connectivity", "airplane-mode")
_NIGHT = ("cmd", "uimode", "night")
_PROVIDERS = ("cmd", "location", "providers")
_MOCKING = ("com.android.shell", "android:mock_location")
_TEST_PROVIDERS_SINCE = 31


class Settings:
    def __init__(self, device: Device) -> None:
        self._device = device
        self._undoing: dict[str, list[Words]] = {}

    def change(self, setting: Setting, value: str) -> None:
        {
            "orientation": self._rotate,
            "airplane_mode": self._set_airplane_mode,
            "dark_mode": self._set_dark_mode,
            "location": self._locate,
        }[setting](value)

    def permit(self, app: str, permissions: Mapping[str, str]) -> None:
        """Taking one back ends the app. An emulator has no camera roll or contacts to be worth that."""
        set_permissions(
            self._device, app, permissions, {} if self._device.listed.is_emulator else self._undoing
        )

    def put_back(self) -> None:
        if commands := [command for each in self._undoing.values() for command in each]:
            self._undoing.clear()
            self._device.ask(*commands)

    def _rotate(self, value: str) -> None:
        wanted = {"accelerometer_rotation": "0", "user_rotation": str(_ROTATIONS.index(value))}
        if "orientation" not in self._undoing:
            before = self._device.do(*(["settings", "get", "system", name] for name in wanted)).split()
            self._undoing["orientation"] = [
                ["settings", "put", "system", name, "0" if old == "null" else old]
                for name, old in zip(wanted, before, strict=False)
            ]
        self._device.do(*(["settings", "put", "system", *each] for each in wanted.items()))

    def _set_airplane_mode(self, value: str) -> None:
        if _OVER_NETWORK.fullmatch(self._device.serial):
            raise Unsupported("Airplane mode would cut off a device that is attached over Wi-Fi.")
        if (before := self._device.ask(_AIRPLANE)) not in ("enabled", "disabled"):
            raise Unsupported(f"{self._device.serial} has no command for airplane mode.")
        self._undoing.setdefault("airplane_mode", [[*_AIRPLANE, before.removesuffix("d")]])
        self._device.do([*_AIRPLANE, "enable" if _is_on(value, before == "enabled") else "disable"])

    def _set_dark_mode(self, value: str) -> None:
        if not (before := re.fullmatch(r"Night mode: (\w+)", self._device.ask(_NIGHT))):
            raise Unsupported(f"{self._device.serial} has no command for dark mode.")
        self._undoing.setdefault("dark_mode", [[*_NIGHT, before[1]]])
        self._device.do([*_NIGHT, "yes" if _is_on(value, before[1] == "yes") else "no"])

    def _locate(self, value: str) -> None:
        latitude, longitude = (f"{float(each):f}" for each in value.split(","))
        device = self._device
        if device.listed.is_emulator:
            if (answer := device.run("emu", "geo", "fix", longitude, latitude)).status or "KO" in answer.text:
                raise ActionFailed(f"{device.serial} refused the location: {answer.text}")
            return
        if device.api_level < _TEST_PROVIDERS_SINCE:
            raise Unsupported("A location can be set only on an emulator, or from Android 12 on.")
        if "location" not in self._undoing:
            mode = re.search(r"MOCK_LOCATION: (\w+)", device.ask(["appops", "get", *_MOCKING]))
            self._undoing["location"] = [
                [*_PROVIDERS, "remove-test-provider", "gps"],
                ["appops", "set", *_MOCKING, mode[1] if mode else "default"],
            ]
            device.do(
                ["appops", "set", *_MOCKING, "allow"],
                [*_PROVIDERS, "add-test-provider", "gps"],
                [*_PROVIDERS, "set-test-provider-enabled", "gps", "true"],
            )
        device.do([*_PROVIDERS, "set-test-provider-location", "gps", "--location", f"{latitude},{longitude}"])


def _is_on(value: str, was_on: bool) -> bool:
    return not was_on if value == "toggle" else value == "enabled"
