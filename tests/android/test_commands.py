"""`remit devices`, `remit launch` and `remit qa run`, the whole way."""

import json
import os
import pty
import secrets
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from remit.core.errors import RemitError
from remit.gate.asking import Denied
from remit.jobs import devices
from remit.qa.android import avds
from remit.qa.android.assets import asset
from tests.builds.projects import scripted_app
from tests.support.android_app import APP, CRASH_LINE, SOURCE, SOURCE_PATH
from tests.support.world import until

pytestmark = pytest.mark.servers

FLOW = f"""appId: {APP}
---
- launchApp:
    clearState: true
- tapOn:
    id: name
- inputText: "a b; echo x"
- hideKeyboard
- tapOn: Continue
- assertVisible: "Hello, a b; echo x"
- tapOn: Open settings
- tapOn: Done
- tapOn: Rows
- scrollUntilVisible:
    element: Row 40
- launchApp
- tapOn: Crash
- assertVisible: Hello.*
"""


@pytest.fixture
def remit(world, adb_server):
    def remit(*arguments, status=0):
        done = world.remit(*arguments, env=adb_server.env)
        assert done.returncode == status, done.stdout + done.stderr
        return done

    return remit


def approve_all(remit):
    waiting = json.loads(remit("approvals", "--json").stdout)
    remit("approve", *(each["id"] for each in waiting))
    return [(each["category"], each["summary"]) for each in waiting]


@pytest.fixture
def sdk(adb_server, tmp_path, monkeypatch):
    """Stand-ins for the two programs, with a file for each AVD."""
    scripts = {
        "emulator/emulator": 'if [ "$1" = -list-avds ]; then echo "INFO    | Storing crashdata"; ls avds\n'
        'elif [ "$2" = Broken ]; then echo "ERROR   | no system image"; echo bye; exit 1\n'
        'else echo "$@" > started; env >> started; until [ -e closed ]; do sleep 0.05; done; fi',
        "cmdline-tools/latest/bin/avdmanager": '[ "$1 $2 $3" = "delete avd --name" ] && rm "avds/$4"',
        **dict.fromkeys(("avds/Pixel_8", "avds/Broken"), ""),
    }
    folder = tmp_path / "sdk"
    for name, text in scripts.items():
        (file := folder / name).parent.mkdir(parents=True, exist_ok=True)
        file.write_text(f"#!/bin/sh\ncd {folder}\n{text}\n")
        file.chmod(0o755)
    monkeypatch.setenv("ANDROID_HOME", str(folder))
    yield folder
    (folder / "closed").touch()


def test_several_devices_and_those_that_cant_be_used(remit, adb_server, apks):
    remit("trust", "--yes")
    with (
        adb_server.plugged("Pixel_7") as ready,
        adb_server.plugged(state="unauthorized") as locked,
        adb_server.plugged(state="offline") as offline,
        adb_server.plugged() as other,
    ):
        listed = {each["serial"]: each["state"] for each in json.loads(remit("devices", "--json").stdout)}
        assert [listed[each.serial] for each in (ready, locked, offline)] == [
            "device",
            "unauthorized",
            "offline",
        ]
        assert "Pixel 7" in remit("devices").stdout

        launch = ("launch", "--apk", apks.sample)
        assert "--device" in remit(*launch, status=2).stderr
        assert "accept the prompt" in remit(*launch, "--device", locked.serial, status=1).stderr
        assert remit(*launch, "--device", ready.serial).stdout == f"{APP} runs on {ready.serial}.\n"
        assert ready.system.front and not other.opened


def test_an_avd_is_started_without_the_users_keys(gate, sdk, adb_server, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "for-nobody-else")
    monkeypatch.setenv("ANDROID_KEYSTORE_PASSWORD", "for-nobody-else")
    monkeypatch.setattr(avds, "_BOOT_SECONDS", 30)
    with pytest.raises(RemitError, match=r"has ended\. ERROR \| no system image"):
        devices.start_avd(gate, "Broken", headless=False)
    with pytest.raises(RemitError, match="There are: Broken, Pixel_8"):
        devices.start_avd(gate, "-wipe-data", headless=False)

    with ThreadPoolExecutor() as pool:
        starting = pool.submit(devices.start_avd, gate, "Pixel_8", headless=True)
        until((sdk / "started").exists)
        with adb_server.emulated("Pixel_8") as emulator:
            assert starting.result(60) == emulator.serial
            assert [(each.serial, each.avd) for each in devices.list_devices(gate)] == [
                *((emulator.serial, "Pixel_8"), (None, "Broken"))
            ]
            with pytest.raises(RemitError, match="is running"):
                devices.delete_avd(gate, "Pixel_8")

    said = (sdk / "started").read_text()
    assert said.startswith("-avd Pixel_8 -no-window\n") and "HOME=" in said and "for-nobody-else" not in said


def test_deleting_an_avd_asks_every_time(make_gate, sdk, user):
    gate, avd = make_gate(confirm=True), sdk / "avds/Pixel_8"
    devices.delete_avd(gate, "Pixel_8")
    assert not avd.exists()

    avd.touch()
    user.says = False
    with pytest.raises(Denied):
        devices.delete_avd(gate, "Pixel_8")
    assert avd.exists() and user.asked == [("destructive", "android delete-avd Pixel_8")] * 2


def test_a_repository_cant_supply_adb(gate, adb_server, monkeypatch):
    (gate.root / ".git").mkdir()
    (planted := gate.root / "platform-tools/adb").parent.mkdir()
    planted.write_text(f"#!/bin/sh\ntouch {gate.root}/ran\n")
    planted.chmod(0o755)
    monkeypatch.setenv("ANDROID_HOME", str(gate.root))
    monkeypatch.setenv("PATH", str(planted.parent), prepend=":")

    assert devices.list_devices(gate) == [] and not (gate.root / "ran").exists()


def test_launch_builds_installs_and_never_uninstalls_unasked(remit, world, simulated, apks):
    world.commit(scripted_app(apks.sample))
    system = simulated.system
    assert "not trusted" in remit("launch", status=3).stderr and not simulated.opened
    remit("trust", "--yes")
    assert "build logic" in remit("launch").stderr
    system.packages[APP].saved["name"] = "Ada"
    remit("launch")
    assert system.front.screen == "home"

    other = ("launch", "--apk", apks.with_other_key)
    assert "signed with another key" in remit(*other, status=3).stderr
    assert system.packages[APP].saved
    assert approve_all(remit) == [("destructive", f"android uninstall {APP} {simulated.serial}")]
    remit(*other)
    assert system.front.screen == "login"
    remit("launch", "--apk", apks.sample, status=3)  # that approval is spent

    history = map(json.loads, remit("history", "--json").stdout.splitlines())
    assert {
        (each["arguments"]["act"], each["category"]) for each in history if each["action"] == "android"
    } == {
        *(
            ("list", "read-only"),
            ("install", "build-test"),
            ("start", "build-test"),
            ("uninstall", "destructive"),
        )
    }


def test_launch_shows_a_crash_with_its_source_and_a_redacted_log(remit, world, simulated, adb_server, apks):
    world.commit({SOURCE_PATH: SOURCE, ".gitignore": ".env\n"})
    world.write({".env": "SHOP_API_KEY=" + (key := secrets.token_hex(16))})
    remit("trust", "--yes")
    simulated.system.crashes_at_start = True
    crashed = remit("launch", "--apk", apks.sample, status=1).stdout
    assert f"IllegalStateException: boom\n  {SOURCE_PATH}:{CRASH_LINE}  {APP}.Main.crash" in crashed

    simulated.system.crashes_at_start = False
    with world.start("launch", "--apk", apks.sample, "--logs", env=adb_server.env) as following:
        try:
            assert "runs on" in following.stdout.readline() and "created" in following.stdout.readline()
            simulated.system.say(simulated.system.pid, "D", "Net", f"sent {key} \x1b[2J")
            line = following.stdout.readline()
        finally:
            following.send_signal(signal.SIGINT)
    assert "sent" in line and key not in line and "\x1b" not in line and following.returncode == 0


@pytest.mark.parametrize("driver", ["uiautomator2", "adb"])
def test_a_flow_runs_to_a_crash_that_is_tied_to_its_line(remit, world, simulated, apks, driver):
    world.commit({SOURCE_PATH: SOURCE, "flow.yaml": FLOW})
    remit("trust", "--yes")
    run = ("qa", "run", "flow.yaml", "--apk", apks.sample, "--driver", driver, "--json")
    if driver == "uiautomator2":
        remit(*run, status=3)
        assert [category for category, _ in approve_all(remit)] == ["network"]

    (flow,) = json.loads(remit(*run, status=1).stdout)["flows"]  # a new app has nothing to clear

    *passed, last = [step for step in flow["steps"] if step["status"] != "skipped"]
    assert len(passed) >= 11 and {step["status"] for step in passed} == {"passed"}
    assert last["status"] == "failed" and all(step["screenshot"] for step in passed)
    frame = last["crashes"][0]["frames"][0]
    assert (frame["path"], frame["line"]) == (SOURCE_PATH, CRASH_LINE)
    assert "clearState" in remit(*run, status=3).stderr and simulated.system.packages[APP].saved


def test_the_server_leaves_the_device_when_remit_is_killed(remit, world, simulated, adb_server):
    world.commit({"flow.yaml": f"appId: {APP}\n---\n- assertVisible: never\n"})
    remit("trust", "--yes")
    simulated.system.files["/data/local/tmp/u2.jar"] = asset("u2.jar").read_bytes()

    with world.start("qa", "run", "flow.yaml", "--driver", "uiautomator2", env=adb_server.env) as running:
        until(lambda: "dumpWindowHierarchy" in simulated.calls)
        running.kill()

    until(lambda: not simulated.system.serves and not world.processes())


def test_a_terminal_is_asked_and_a_no_keeps_the_avd(world, sdk, adb_server):
    ours, theirs = pty.openpty()
    env = adb_server.env | {"ANDROID_HOME": str(sdk)}
    os.write(ours, b"n\n")
    with world.start("devices", "delete", "Pixel_8", env=env, stdin=theirs, stderr=theirs) as deleting:
        assert deleting.wait(120) == 1
    shown = os.read(ours, 4096).decode()
    os.close(ours), os.close(theirs)

    assert "destructive: android delete-avd Pixel_8" in shown and (sdk / "avds/Pixel_8").exists()
