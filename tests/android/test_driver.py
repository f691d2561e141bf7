"""What only a simulated device can be made to do, or can tell."""

import threading
from pathlib import Path

import pytest

from remit.core.errors import Blocked, RemitError, ToolError, UsageError
from remit.core.ui import Point
from remit.effects.android import adb
from remit.gate.asking import Denied
from remit.qa.android import keyboard, log
from remit.qa.android.driver import open_driver
from remit.qa.driver import ActionFailed, DeviceLost, Opening, Unsupported
from remit.qa.dump import BadDump
from remit.qa.format import grammar
from tests.android.people import User, see, sign_in, tap, texts
from tests.support.android import REAL
from tests.support.android_app import APP
from tests.support.android_system import ADB_KEYBOARD, OWN_KEYBOARD, SYSTEM_PID, Exit
from tests.support.world import until

pytestmark = [pytest.mark.servers, pytest.mark.skipif(bool(REAL), reason="for the simulated device")]
plain_only = pytest.mark.parametrize("app", ["adb"], indirect=True)
JAR = "/data/local/tmp/u2.jar"


@pytest.fixture
def emulated(adb_server):
    with adb_server.emulated("Pixel_8") as device:
        yield device


def test_only_an_emulator_gets_the_server_unless_it_is_named(drive, simulated, emulated):
    drive().close()  # the phone now has its file
    until(lambda: not simulated.system.serves)

    assert drive("").look().root.children and not simulated.system.serves
    assert drive("", serial=emulated.serial).look().root.children and emulated.system.serves


@plain_only
def test_a_toast_is_noticed(app, simulated):
    assert not app.has_toast()
    simulated.system.has_toast = True
    assert app.has_toast()


@plain_only
def test_a_phones_permissions_are_put_back(app, simulated):
    for wish in ("allow", "deny", "allow"):
        app.set_permissions(APP, {"all": wish})
    assert simulated.system.packages[APP].granted
    app.close()
    assert not simulated.system.packages[APP].granted


def test_pushing_the_driver_asks_once_and_its_server_ends_with_the_run(drive, simulated, user):
    driver = drive()
    assert simulated.system.serves and simulated.configuration["waitForIdleTimeout"]
    driver.close()
    until(lambda: not simulated.system.serves)

    drive()

    assert user.asked == [("network", f"android push-driver {JAR} {simulated.serial}")]
    assert simulated.system.serves


def test_nothing_is_pushed_without_a_yes(drive, simulated, emulated, make_gate):
    with pytest.raises(Blocked, match="push-driver"):
        drive(gate=make_gate(ask=None, confirm=True))
    with pytest.raises(Denied):
        drive("uiautomator2", make_gate(User(says=False)))

    assert drive("", make_gate(User(says=False)), emulated.serial).look().root.children
    assert [(each.system.files, each.calls) for each in (simulated, emulated)] == [({}, [])] * 2


def test_a_server_of_the_users_own_is_shared_and_left_as_it_was(drive, simulated):
    simulated.system.serves = True

    drive().close()

    assert simulated.system.serves and simulated.configuration == {"waitForIdleTimeout": 0}
    assert "env" not in [words[0] for words in simulated.system.commands]


def test_another_tool_on_the_screen_is_named(drive, emulated):
    emulated.system.other_tool_runs = True

    with pytest.raises(RemitError, match="already registered"):
        drive(serial=emulated.serial)
    with pytest.raises(BadDump, match=r"Killed.*other test tool"):
        drive("", serial=emulated.serial).look()


def test_a_jobs_first_use_of_a_device_asks(drive, simulated, make_gate, user):
    with pytest.raises(Blocked, match=r"(?s)2 actions.*android use.*push-driver"):
        drive(gate=make_gate(ask=None, job="job1", confirm=True))
    assert [words[0] for words in simulated.system.commands] == ["sha256sum"]

    for job in ("job1", "job1", "job2"):
        drive(gate=make_gate(job=job)).close()
    assert [summary.split()[1] for _, summary in user.asked] == ["use", "push-driver", "use"]

    with pytest.raises(Denied):
        drive(gate=make_gate(User(says=False), job="job3"))
    with pytest.raises(ToolError, match="local_only"):
        drive(gate=make_gate(job="job4", local_only=True))


def test_one_run_at_a_time_has_a_device(drive):
    first = drive("adb")
    with pytest.raises(RemitError, match="Another run"):
        drive("adb")
    first.close()
    drive("adb")
    with pytest.raises(UsageError, match="no driver"):
        drive("espresso")


def test_an_ordinary_step_takes_three_round_trips(app, simulated):
    for action in (
        lambda: app.tap(Point(500, 400)),
        lambda: app.type_text("Ada"),
        lambda: app.erase(50),
        lambda: app.press("enter"),
        lambda: app.swipe(Point(500, 900), Point(500, 300), 400),
        lambda: app.launch(APP, {}, restart=True),
    ):
        before = len(simulated.opened)
        app.look(), app.screenshot(), action(), app.log()
        assert len(simulated.opened) - before == 3


def test_a_dump_that_fails_with_status_0_is_noticed(app, simulated):
    simulated.system.failing_dumps = 2
    assert "Sign in" in texts(app)

    simulated.system.failing_dumps = 3
    with pytest.raises(BadDump, match=r"could not get idle state|no window"):
        app.look()


def test_a_secure_window_gives_no_screenshot(app, simulated):
    simulated.system.is_secure = True

    assert app.screenshot() == b""


def test_a_device_lost_in_mid_command_is_an_error_and_nothing_is_repeated(app, simulated):
    heard = []
    simulated.before_command = lambda words: (heard.append(words), simulated.unplug())

    for action in (lambda: app.tap(Point(5, 5)), app.look, app.screenshot, lambda: app.type_text("a")):
        with pytest.raises(DeviceLost):
            action()
    with pytest.raises(DeviceLost):
        until(lambda: app.log() and False, 30)
    assert len(heard) == 1
    app.close()


def test_a_server_that_dies_is_an_error_and_is_not_started_again(drive, simulated):
    driver = drive()
    simulated.system.serves = False

    with pytest.raises(DeviceLost, match="has stopped"):
        driver.tap(Point(5, 5))
    assert [words[0] for words in simulated.system.commands].count("env") == 1


@plain_only
def test_typed_text_is_in_no_argument_error_or_record(app, simulated, gate, monkeypatch):
    started, run = [], adb.run
    monkeypatch.setattr(adb, "run", lambda argv, *rest: started.append(argv) or run(argv, *rest))
    tap(app, "password")
    app.type_text("plum-tree-77", is_secret=True, only_in=APP)

    def refuse(words):
        raise Exit(f"Exception occurred while executing {words}", 255)

    simulated.before_command = refuse
    with pytest.raises(ActionFailed) as failure:
        app.type_text("plum-tree-77", is_secret=True)

    assert simulated.system.app.fields == {"password": "plum-tree-77"}
    recorded = gate.record.ledger.database.rows("SELECT facts FROM events", ())
    assert started and "plum" not in repr((started, simulated.opened, failure.value, recorded))


@plain_only
def test_nothing_is_typed_once_another_app_has_the_focus(app, simulated):
    tap(app, "name")
    simulated.system.focus = "com.example.other"

    for text in ("plain", "größer"):
        with pytest.raises(ActionFailed, match=r"com\.example\.other has the focus"):
            app.type_text(text, is_secret=True, only_in=APP)
    assert simulated.system.app.fields == {}
    assert simulated.system.settings["default_input_method"] == OWN_KEYBOARD


@plain_only
def test_the_keyboard_asks_waits_for_its_field_and_is_put_away(app, simulated, user):
    system, text = simulated.system, "🙂é" * 600
    tap(app, "name")
    user.says = False
    with pytest.raises(Denied):
        app.type_text("é")
    assert list(system.packages) == [APP]

    user.says, system.early_broadcasts = True, 2
    app.type_text(text)

    assert system.app.fields == {"name": text}
    assert system.settings["default_input_method"] == OWN_KEYBOARD and ADB_KEYBOARD not in system.keyboards


@plain_only
def test_hiding_the_keyboard_never_leaves_the_screen(app):
    tap(app, "name")
    app.hide_keyboard()
    app.hide_keyboard()

    see(app, "Sign in")
    with pytest.raises(Unsupported):
        app.press("any key")


@plain_only
def test_every_value_reaches_the_device_as_one_word(app, simulated, tmp_path):
    arguments = {"a b": "x; echo y", "on": True, "n": 3, "big": 2**40, "f": 0.5}
    app.launch(APP, arguments, restart=True)
    (picture := tmp_path / "a b;'c.png").write_bytes(b"picture")
    app.add_media(picture)

    assert [" ".join(each) for each in simulated.system.extras] == [
        *("--es a b x; echo y", "--ez on true", "--ei n 3", f"--el big {2**40}", "--ed f 0.5")
    ]
    assert simulated.system.files["/sdcard/Pictures/remit/a b;'c.png"] == b"picture"
    before = len(simulated.opened)
    for name in ("a.b; pm clear c.d", "--user", "", "a.b\n"):
        for action in (app.clear_state, app.stop, app.begin, lambda name: app.launch(name, {}, restart=True)):
            with pytest.raises(ActionFailed, match="not an application id"):
                action(name)
    with pytest.raises(RemitError, match="NUL"):
        app.open_link("a://b\0c")
    assert len(simulated.opened) == before


@plain_only
def test_an_app_that_left_its_data_behind_is_not_called_absent(app, simulated, apks):
    simulated.system.hidden.add(APP)

    assert app.install(apks.sample) is None


@plain_only
def test_permissions(app, simulated):
    granted = simulated.system.packages[APP].granted

    app.set_permissions(APP, {"all": "allow", "location": "allow", "photos": "deny"})
    assert granted == {"android.permission.CAMERA"}
    app.set_permissions(APP, {"all": "allow", "camera": "deny"})
    assert granted == set()


@plain_only
def test_a_gentle_stop_ends_an_app_that_is_in_front(app, simulated):
    app.stop(APP, gently=True)

    assert not simulated.system.pid


@plain_only
def test_settings_are_put_back(app, simulated):
    settings = simulated.system.settings
    before = dict(settings)
    for change in (
        *(("orientation", "landscape_left"), ("orientation", "landscape_right"), ("dark_mode", "enabled")),
        *(("airplane_mode", "toggle"), ("location", "52.5,-0.25")),
    ):
        app.change(*change)
    changed = {name: value for name, value in settings.items() if before.get(name) != value}
    app.close()

    assert changed == {
        "accelerometer_rotation": "0",
        "user_rotation": "3",
        "night": "yes",
        "airplane": "enabled",
        "mock_location": "allow",
        "location": "52.500000,-0.250000",
    }
    assert settings == before


def test_an_emulator_takes_the_longitude_first(adb_server, gate):
    with adb_server.emulated("Pixel_8") as emulator:
        driver = open_driver(Opening(gate, gate.root, (APP,), driver="adb"))
        driver.change("location", "52.5,13.4")
        driver.close()

    assert emulator.console[-1] == "geo fix 13.400000 52.500000"


@plain_only
def test_the_log_is_the_apps_own_and_a_flood_hides_no_crash(app, simulated):
    system = simulated.system
    sign_in(app, "Ada")
    pid = system.pid
    system.say(77, "I", "Bank", "another app's business")
    system.say(
        77, "E", "AndroidRuntime", "FATAL EXCEPTION: main\nProcess: com.bank, PID: 77\njava.lang.Error"
    )
    quiet = app.log(is_last=True)
    tap(app, "Crash")
    system.say(pid, "D", "Noise", "\n".join(["noise"] * 6000))
    flooded = app.log(is_last=True)

    assert [line.rpartition(": ")[2] for line in quiet.lines] == ["created"] and not quiet.crashes
    assert len(flooded.crashes) == 1 and flooded.lines[0] == "remit: 1000 earlier lines are left out."


@plain_only
def test_an_anr_gets_its_main_thread_and_a_native_crash_its_late_stack(app, simulated):
    system, samples = simulated.system, Path(__file__).with_name("logs")
    pid = system.pid
    system.dropbox = (samples / "dropbox.txt").read_text().replace("4242", str(pid))
    system.say(
        SYSTEM_PID, "E", "ActivityManager", f"ANR in {APP} ({APP}/.Main)\nPID: {pid}\nReason: Input timed out"
    )
    (anr,) = app.log(is_last=True).crashes

    system.say(pid, "F", "libc", f"Fatal signal 6 (SIGABRT), code -1 in tid {pid} (x), pid {pid} (x)")
    tombstone = (
        f"*** *** ***\npid: {pid}, tid: {pid}, name: x  >>> {APP} <<<\n  #00 pc 0a  /lib/libx.so (f+4)"
    )
    later = threading.Timer(0.2, system.say, (90, "F", "DEBUG", tombstone))
    later.start()
    (native,) = app.log(is_last=True).crashes

    assert (anr.kind, anr.headline) == ("anr", "Not responding: Input timed out")
    assert [(each.file, each.line) for each in anr.frames] == [("", 0), ("Thread.java", 450), ("Main.kt", 31)]
    assert (native.kind, [each.function for each in native.frames]) == ("native", ["f"])


def test_a_log_that_is_switched_off_is_said_to_be(drive, simulated, monkeypatch):
    monkeypatch.setattr(log, "_PATIENCE", 0.1)
    simulated.system.say = lambda *_: None

    assert drive("adb").log(is_last=True).lines == (log.SILENT,)


def test_every_key_of_the_flow_format_has_a_code():
    with pytest.raises(ValueError, match="one of") as refusal:
        grammar._KEY("?")

    assert set(str(refusal.value).removeprefix("one of ").split(", ")) == set(keyboard.KEYS)


@pytest.mark.parametrize(("rotation", "size"), [(0, (1080, 2400)), (1, (2400, 1080))])
def test_a_dump_of_only_a_dialog_has_the_displays_size(app, simulated, rotation, size):
    dialog = f'<hierarchy rotation="{rotation}"><node bounds="[100,400][900,800]"/></hierarchy>'
    simulated.system.dump = lambda: dialog

    assert app.look().root.bounds == (0, 0, *size)
