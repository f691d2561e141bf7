"""The simulated device's programs. Each `run_` method is one, and answers as Android 14 does."""

import base64
import hashlib
import itertools
import re
import subprocess
import tempfile
import threading
import time
from dataclasses import dataclass, field
from functools import cache

from tests.support import android_screen
from tests.support.android_app import APP, CRASH_LINE, LINK
from tests.support.android_screen import Crashed, SampleApp

OWN_KEYBOARD = "com.android.inputmethod.latin/.LatinIME"
ADB_KEYBOARD = "com.github.uiautomator/.AdbKeyboard"
SYSTEM_PID = 600
_INSTALL_TIME = ("android.permission.INTERNET",)
_CRASH = f"""FATAL EXCEPTION: main
Process: {APP}, PID: {{pid}}
java.lang.IllegalStateException: Could not execute method for android:onClick
\tat android.view.View$DeclaredOnClickListener.onClick(View.java:6532)
\tat android.view.View.performClick(View.java:7659)
Caused by: java.lang.IllegalStateException: boom
\tat {APP}.Main.crash(Main.java:{CRASH_LINE})
\t... 12 more"""


class Exit(Exception):
    def __init__(self, message, status=1):
        self.message, self.status = message, status


@dataclass
class Package:
    signer: str
    activity: str
    requested: tuple
    granted: set = field(default_factory=set)
    saved: dict = field(default_factory=dict)


@cache
def _inspect(apk):
    """With the SDK's own tools, so that only a real, signed APK gets in."""
    with tempfile.NamedTemporaryFile(suffix=".apk") as file:
        file.write(apk)
        file.flush()
        badging, signed = (
            subprocess.run([*argv, file.name], capture_output=True, text=True).stdout
            for argv in (("aapt", "dump", "badging"), ("apksigner", "verify", "--print-certs"))
        )
    if not (name := re.search(r"package: name='(.+?)'", badging)):
        raise Exit("Failure [INSTALL_PARSE_FAILED_NOT_APK: Failed to parse base.apk]")
    if not (signer := re.search(r"SHA-256 digest: (\w+)", signed)):
        raise Exit("Failure [INSTALL_PARSE_FAILED_NO_CERTIFICATES: Failed to collect certificates]")
    activity = "".join(re.findall(r"launchable-activity: name='(.+?)'", badging)[:1])
    return name[1], signer[1], activity, tuple(re.findall(r"uses-permission: name='(.+?)'", badging))


class System:
    def __init__(self):
        self.packages, self.files, self.commands = {}, {}, []
        self.has_toast = False
        self.settings = {
            "default_input_method": OWN_KEYBOARD,
            "accelerometer_rotation": "1",
            "user_rotation": "0",
        }
        self.settings |= {"airplane": "disabled", "night": "auto", "mock_location": "default"}
        self.keyboards = {OWN_KEYBOARD}  # those that are enabled
        self.app, self.pid, self.is_in_front, self.extras = None, 0, False, []
        self.log, self.logged = [], threading.Condition()
        self.serves = False  # whether uiautomator2's server runs
        # For a test to set.
        self.failing_dumps, self.dropbox, self.crashes_at_start = 0, "", False
        self.other_tool_runs, self.focus, self.is_secure, self.early_broadcasts = False, "", False, 0
        self.hidden = set()  # packages that `pm uninstall -k` has removed
        self._pids = itertools.count(4000)

    @property
    def front(self):
        return self.app if self.is_in_front else None

    def say(self, pid, level, tag, text):
        stamp = time.strftime("%m-%d %H:%M:%S.000")
        with self.logged:
            self.log += [f"{stamp} {pid:5} {pid:5} {level} {tag:8}: {line}\n" for line in text.split("\n")]
            self.logged.notify_all()

    def tap(self, y):
        try:
            if self.front:
                self.app.tap(y)
        except Crashed:
            self._crash()

    def dump(self):
        if self.failing_dumps:
            self.failing_dumps -= 1
            return ""
        return android_screen.dump(self.front)

    def picture(self, kind):
        return b"" if self.is_secure else android_screen.picture(self.app.rows() if self.front else (), kind)

    def _crash(self):
        self.say(self.pid, "E", "AndroidRuntime", _CRASH.format(pid=self.pid))
        self._stop(APP)

    def _stop(self, name):
        if name == APP:
            self.app, self.pid, self.is_in_front = None, 0, False

    def _package(self, name, failure):
        if name not in self.packages:
            raise Exit(failure)
        return self.packages[name]

    def install(self, apk, *, replaces):
        name, signer, activity, requested = _inspect(apk)
        if (old := self.packages.get(name)) and old.signer != signer:
            why = f"Existing package {name} signatures do not match newer version; ignoring!"
            raise Exit(f"Failure [INSTALL_FAILED_UPDATE_INCOMPATIBLE: {why}]")
        if old and not replaces:
            raise Exit("Failure [INSTALL_FAILED_ALREADY_EXISTS]")
        self._stop(name)
        self.packages[name] = old or Package(signer, activity, requested)
        return "Success\n"

    def run_getprop(self, name):
        return {"ro.build.version.sdk": "34", "sys.boot_completed": "1"}.get(name, "") + "\n"

    def run_wm(self, _command):
        return f"Physical size: 1440x3200\nOverride size: {android_screen.WIDTH}x{android_screen.HEIGHT}\n"

    def run_sha256sum(self, path):
        if path not in self.files:
            raise Exit(f"sha256sum: {path}: No such file or directory")
        return f"{hashlib.sha256(self.files[path]).hexdigest()}  {path}\n"

    def run_sleep(self, seconds):
        time.sleep(float(seconds))

    def run_log(self, _option, tag, text):
        self.say(next(self._pids), "I", tag, text)

    def run_pidof(self, name):
        if name != APP or not self.pid:
            raise Exit("")
        return f"{self.pid}\n"

    def run_screencap(self, _option):
        return self.picture("PNG")

    def run_uiautomator(self, _command, path):
        if self.serves or self.other_tool_runs:
            raise Exit("Killed", 137)
        if xml := self.dump():
            return f"{xml}UI hierchary dumped to: {path}\n"
        return "ERROR: could not get idle state.\n"

    def run_input(self, command, *values):
        match command, values:
            case "tap", (_, y):
                self.tap(int(y))
            case "swipe", (_, start, _, end, _):
                self.front and self.app.drag(int(start) - int(end))
            case "text", (text,) if text.isascii():
                self.front and self.app.type(text.replace("%s", " "))
            case "text", (_,):
                raise Exit("Exception occurred while executing 'text':\njava.lang.NullPointerException", 255)
            case "keyevent", _:
                for key in values:
                    self._press(key)
            case _:
                raise Exit(f"Error: Invalid arguments for command: {command}")

    def _press(self, key):
        if self.front and key == "67":
            self.app.erase()
        elif self.front and key == "4" and self.app.shows_keyboard:
            self.app.shows_keyboard = False
        elif key in ("3", "4", "KEYCODE_HOME"):
            self.is_in_front = False

    def run_pm(self, *words):
        match words:
            case "list", "packages", *_, part:
                return "".join(
                    f"package:{name}\n" for name in self.packages.keys() - self.hidden if part in name
                )
            case "clear", name:
                package = self._package(name, "Failed")
                package.saved.clear()
                package.granted.clear()
            case "uninstall", name:
                self._package(name, "Failure [DELETE_FAILED_INTERNAL_ERROR]")
                del self.packages[name]
            case (("grant" | "revoke") as verb, name, permission):
                package = self._package(name, "Failure [package not found]")
                if permission in _INSTALL_TIME or permission not in package.requested:
                    raise Exit(
                        f"java.lang.SecurityException: {permission} is not a changeable permission type", 255
                    )
                (package.granted.add if verb == "grant" else package.granted.discard)(permission)
                return ""
            case _:
                raise Exit(f"Unknown command: {words[0]}", 255)
        self._stop(name)
        return "Success\n"

    def run_cmd(self, *words):
        match words:
            case "package", "query-activities", *_, name:
                if not ((package := self.packages.get(name)) and package.activity):
                    return "No activities found\n"
                activity = package.activity.removeprefix(name)
                return f"1 activities found:\n  Activity #0:\n    priority=0\n    {name}/{activity}\n"
            case "package", *rest:
                return self.run_pm(*rest)
            case "connectivity", "airplane-mode", *wanted:
                self.settings["airplane"] = f"{wanted[0]}d" if wanted else self.settings["airplane"]
                return "" if wanted else self.settings["airplane"] + "\n"
            case "uimode", "night", *wanted:
                self.settings["night"] = wanted[0] if wanted else self.settings["night"]
                return f"Night mode: {self.settings['night']}\n"
            case "location", "providers", verb, "gps", *rest if self.settings["mock_location"] == "allow":
                self.settings["location"] = rest[-1] if rest else ""
                if verb == "remove-test-provider":
                    del self.settings["location"]
                return ""
        raise Exit("No shell command implementation.", 255)

    def run_appops(self, verb, _package, _operation, mode=""):
        self.settings["mock_location"] = mode or self.settings["mock_location"]
        return f"MOCK_LOCATION: {self.settings['mock_location']}\n" * (verb == "get")

    def run_settings(self, verb, _table, name, value=""):
        if verb == "get":
            return self.settings.get(name, "null") + "\n"
        self.settings[name] = value
        return ""

    def run_ime(self, verb, name, *_):
        known = {OWN_KEYBOARD, *[ADB_KEYBOARD] * ("com.github.uiautomator" in self.packages)}
        if verb == "list":
            return "".join(f"{each}\n" for each in known)
        if name not in (self.keyboards if verb == "set" else known):
            raise Exit(f"Unknown input method {name} cannot be selected for user #0", 255)
        if verb == "set":
            self.settings["default_input_method"] = name
        else:
            (self.keyboards.add if verb == "enable" else self.keyboards.discard)(name)
        return f"Input method {name}: done\n"

    def run_am(self, verb, *words):
        options = dict(itertools.pairwise(words))
        if verb == "start":
            return self._start(words, options)
        if verb == "broadcast":
            return f"Broadcasting: Intent {{ }}\nBroadcast completed: {self._hear(options)}\n"
        if verb == "force-stop" or not self.is_in_front:
            self._stop(words[0])
        return ""

    def _start(self, words, options):
        link = options.get("-d", "")
        if APP not in self.packages or not (link.startswith(LINK) or options.get("-n") == f"{APP}/.Main"):
            return "Starting: Intent { }\nError: Activity not started, unable to resolve Intent { }\n"
        if not self.pid:
            self.pid = next(self._pids)
            self.say(
                SYSTEM_PID, "I", "ActivityManager", f"Start proc {self.pid}:{APP}/u0a190 for top-activity"
            )
        if link or not self.app:
            self.app = SampleApp(self.packages[APP].saved, link)
            self.extras = [words[at : at + 3] for at, word in enumerate(words) if re.fullmatch("--e.", word)]
            self.say(self.pid, "I", "Sample", "created")
        self.is_in_front = True
        if self.crashes_at_start:
            self._crash()
        return "Starting: Intent { }\nStatus: ok\nComplete\n"

    def _hear(self, options):
        if (
            options["-a"] != "ADB_KEYBOARD_INPUT_TEXT"
            or self.settings["default_input_method"] != ADB_KEYBOARD
        ):
            return "result=0"
        if self.early_broadcasts:
            self.early_broadcasts -= 1
            return f'result=-1, data="{options["-a"]}"'
        self.front and self.app.type(base64.b64decode(options["text"]).decode())
        return "result=-1"

    def run_dumpsys(self, service, *words):
        if service == "input_method":
            return f"  mInputShown={str(bool(self.front and self.app.shows_keyboard)).lower()}\n"
        if service == "window":
            owner = self.focus or (APP if self.front else android_screen.LAUNCHER)
            toast = "  Window #3 Window{2ad38c3 u0 Toast}:\n" * self.has_toast
            return f"{toast}  mCurrentFocus=Window{{5f1a2b u0 {owner}/{owner}.Main}}\n"
        if service == "dropbox":
            return self.dropbox
        if not (package := self.packages.get(words[0])):
            return f"Unable to find package: {words[0]}\n"
        runtime = [each for each in package.requested if each not in _INSTALL_TIME]
        lines = [
            f"Packages:\n  Package [{words[0]}] (1a2b3c):",
            *("    requested permissions:", *(f"      {each}" for each in package.requested)),
            *("    install permissions:", *(f"      {each}: granted=true" for each in _INSTALL_TIME)),
            *("    User 0: installed=true", "      runtime permissions:"),
            *(
                f"        {each}: granted={str(each in package.granted).lower()}, flags=[ ]"
                for each in runtime
            ),
        ]
        return "\n".join(lines) + "\n"
