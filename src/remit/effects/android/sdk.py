"""Where the Android SDK and its programs are. Nothing in a repository can choose them."""

import os
import shutil
from pathlib import Path

from remit.core.errors import RemitError
from remit.effects.search_path import android_sdks, outside_repository, trusted_path

# The last row is for an emulator's window and sound.
_INHERITED = (
    *("HOME", "USER", "TMPDIR", "LANG", "LC_", "JAVA_HOME", "ADB_"),
    *(
        "ANDROID_HOME",
        "ANDROID_SDK_",
        "ANDROID_ADB_",
        "ANDROID_AVD_",
        "ANDROID_EMULATOR_",
        "ANDROID_USER_HOME",
    ),
    *("DISPLAY", "WAYLAND_DISPLAY", "XAUTHORITY", "XDG_", "QT_", "PULSE_"),
)
_FOLDERS = {"adb": "platform-tools", "emulator": "emulator", "avdmanager": "cmdline-tools/latest/bin"}


class NotInstalled(RemitError):
    pass


def program(name: str, root: Path) -> str:
    """The SDK's own comes first: an adb of another version would restart Android Studio's server."""
    in_sdk = f"{sdks[0]}/{_FOLDERS[name]}:" if (sdks := android_sdks(os.environ)) else ""
    if found := shutil.which(name, path=outside_repository(in_sdk + os.environ.get("PATH", ""), root)):
        return found
    package = _FOLDERS[name].partition("/")[0]
    raise NotInstalled(
        f"{name} is neither in the Android SDK nor on PATH.",
        f"Install the SDK's {package}, or set ANDROID_HOME.",
    )


def environment(root: Path) -> dict[str, str]:
    """adb's server and an emulator outlive remit, so they get no key."""
    inherited = {name: value for name, value in os.environ.items() if name.startswith(_INHERITED)}
    return inherited | {"PATH": trusted_path(root)}
