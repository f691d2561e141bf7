"""An app's runtime permissions, by the names that Maestro's flows use."""

import re
from collections.abc import Mapping

from remit.effects.android.adb import Words
from remit.qa.android.apps import checked
from remit.qa.android.device import Device
from remit.qa.driver import ActionFailed

_GROUPS = {
    "bluetooth": "BLUETOOTH_CONNECT BLUETOOTH_SCAN",
    "calendar": "READ_CALENDAR WRITE_CALENDAR",
    "camera": "CAMERA",
    "contacts": "READ_CONTACTS WRITE_CONTACTS",
    "location": "ACCESS_COARSE_LOCATION ACCESS_FINE_LOCATION",
    "medialibrary": "READ_EXTERNAL_STORAGE WRITE_EXTERNAL_STORAGE "
    "READ_MEDIA_AUDIO READ_MEDIA_IMAGES READ_MEDIA_VIDEO",
    "microphone": "RECORD_AUDIO",
    "notifications": "POST_NOTIFICATIONS",
    "phone": "ANSWER_PHONE_CALLS CALL_PHONE",
    "sms": "READ_SMS RECEIVE_SMS SEND_SMS",
    "storage": "READ_EXTERNAL_STORAGE WRITE_EXTERNAL_STORAGE",
}
_SECTION = re.compile(r"^( +)(requested|install|runtime) permissions:\n((?:\1 +\S.*(?:\n|$))*)", re.M)


def set_permissions(
    device: Device, app: str, wanted: Mapping[str, str], undoing: dict[str, list[Words]]
) -> None:
    """One that the app doesn't request is passed over, so that a flow can name those of iOS too.

    `undoing` gains the command that takes back each one's first change.
    """
    granted = read_granted(device.ask(["dumpsys", "package", checked(app)]))
    named = {full: value == "allow" for name, value in wanted.items() for full in _full_names(name)}
    every = dict.fromkeys(granted, wanted["all"] == "allow") if "all" in wanted else {}
    changes = {name: on for name, on in (every | named).items() if granted.get(name, on) != on}
    commands = {name: _command(app, name, on) for name, on in changes.items()}
    for name, on in changes.items():
        undoing.setdefault(f"{app} {name}", [_command(app, name, not on)])
    if lenient := [command for name, command in commands.items() if name not in named]:
        device.ask(*lenient)  # `all` takes in some that no shell may grant
    if strict := [command for name, command in commands.items() if name in named]:
        try:
            device.do(*strict)
        except ActionFailed as failure:
            # A group has members that only newer versions of Android know.
            if "Unknown permission" not in failure.message:
                raise
            device.ask(*strict)


def read_granted(dump: str) -> dict[str, bool]:
    """Of those that the app requests and that are not settled at its install."""
    sections: dict[str, dict[str, bool]] = {}
    for _, title, rows in _SECTION.findall(dump):
        found = {re.split("[:,]", row.strip())[0]: "granted=true" in row for row in rows.splitlines()}
        sections.setdefault(title, found)  # later ones are of other users
    settled, runtime = sections.get("install", {}), sections.get("runtime", {})
    return {name: runtime.get(name, False) for name in sections.get("requested", ()) if name not in settled}


def _command(app: str, name: str, is_granted: bool) -> Words:
    return ["pm", "grant" if is_granted else "revoke", app, name]


def _full_names(name: str) -> list[str]:
    return [f"android.permission.{each}" for each in _GROUPS[name].split()] if name in _GROUPS else [name]
