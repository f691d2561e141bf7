"""A small app in memory, a driver for it, and a workspace that runs flows on it."""

import json
from textwrap import dedent

from remit.core.ui import Bounds, Element
from remit.gate import trust
from remit.gate.record import Record
from remit.ledger.log import Ledger
from remit.policy.effects import Standing
from remit.qa.driver import ActionFailed, DeviceLost, Log, Screen
from remit.qa.format.suite import read_suite
from remit.qa.gate import FlowGate
from remit.qa.results import Crash, Frame
from remit.qa.run import Wishes, run_flows
from remit.secrets.redactor import Redactor
from remit.secrets.scanner import Scanner

APP = "com.example.shop"
DISPLAY = Bounds(0, 0, 400, 800)
ROW = 100
FIELDS = ("user", "card", "password")
CRASH = Crash(
    "crash",
    APP,
    "java.lang.IllegalStateException: boom",
    frames=(
        Frame("com.example.shop.Cart.pay", "Cart.kt", 7),
        Frame("android.view.View.click", "View.java", 9),
    ),
)


class MemoryDriver:
    """Each screen is a column of rows. A screenshot spells out all that is drawn, so tests can read it."""

    device, starts_empty = "memory-1", False

    def __init__(self):
        self.calls, self.hooks = [], {}
        self.owner, self.installed, self.is_still, self.is_lost = APP, True, True, False
        self.screen, self.focus, self.values, self.scrolled, self.count = "launcher", "", {}, 0, 0
        self.lines, self.crashes, self.toast = [], [], ""

    def rows(self):
        card = self.values.get("card", "")
        return {
            "launcher": ["Home screen"],
            "start": ["Sign in", "List", "Add", f"Count: {self.count}", "Crash", "Help"],
            "form": [*FIELDS, "Send", "Cancel"],
            "welcome": [f"Welcome, {self.values.get('user', '')}!", "Continue"],
            "list": [f"Item {number}" for number in range(30)],
            "help": ["Ask us", *card],
        }[self.screen]

    def shown(self, field):
        value = self.values.get(field, "")
        return {"password": "•" * len(value), "card": value[::-1]}.get(field, value)

    def _element(self, row, label):
        top = row * ROW - self.scrolled
        common = {"owner": self.owner, "bounds": Bounds(0, top, 400, top + ROW), "clickable": True}
        if label not in FIELDS:
            return Element(text=label, kind="Button", **common)
        is_password = label == "password"
        return Element(
            self.shown(label),
            label,
            kind="Field",
            focused=self.focus == label,
            password=is_password,
            **common,
        )

    def _did(self, *call):
        if self.is_lost:
            raise DeviceLost(f"{self.device} is gone.")
        self.calls.append(call)
        self.hooks.get(call[0], lambda: None)()

    def made(self, name):
        return [call[1:] for call in self.calls if call[0] == name]

    def look(self, css=()):
        self._did("look", *css)
        rows = tuple(self._element(*each) for each in enumerate(self.rows()))
        return Screen(Element(bounds=DISPLAY, children=rows), self.is_still)

    def screenshot(self):
        self._did("screenshot")
        drawn = [self.values.get(each, "") if each in FIELDS else each for each in self.rows()]
        return b"\x89PNG" + "".join([*drawn, self.toast]).encode()

    def has_toast(self):
        return bool(self.toast)

    def log(self, *, is_last=False):
        self.hooks.get("last log" if is_last else "log", lambda: None)()
        log, self.lines, self.crashes = Log(tuple(self.lines), tuple(self.crashes)), [], []
        return log

    def install(self, package):
        self._did("install", package)
        was_there, self.installed = self.installed, True
        return None if was_there else APP

    def launch(self, app, arguments, *, restart):
        self._did("launch", app, dict(arguments), restart)
        if app == "com.example.absent":
            raise ActionFailed(f"{app} is not installed.")
        self.screen, self.focus, self.scrolled, self.values = "start", "", 0, {}
        self.lines.append("started")

    def tap(self, point, *, long=False, times=1, gap_ms=100):
        self._did("tap", tuple(point), long, times)
        label = dict(enumerate(self.rows())).get((point.y + self.scrolled) // ROW)
        self.focus = label if label in FIELDS else ""
        self.count += times * (label == "Add")
        self.crashes += [CRASH] * (label == "Crash")
        leads = {"Sign in": "form", "List": "list", "Send": "welcome", "Help": "help"}
        self.screen = (leads | {"Continue": "start", "Cancel": "start"}).get(label, self.screen)

    def swipe(self, start, end, duration_ms):
        self._did("swipe", tuple(start), tuple(end), duration_ms)
        if self.screen == "list":
            self.scrolled = max(0, min(self.scrolled + start.y - end.y, 30 * ROW - DISPLAY.bottom))

    def type_text(self, text, *, is_secret=False, only_in=""):
        self._did("type", text, is_secret, only_in)
        self.values[self.focus] = self.values.get(self.focus, "") + text
        self.lines += [f"key {each}" for each in text]

    def stop(self, app, *, gently=False):
        self._did("stop", app, gently)
        self.screen = "launcher"

    def begin(self, app):
        pass

    def close(self):
        self.calls.append(("close",))

    def __getattr__(self, name):
        """The rest of the protocol changes nothing on the screen."""
        return lambda *arguments: self._did(name, *arguments)


class Studio:
    """A trusted workspace. Questions get `answer`, or with None, there is no terminal."""

    def __init__(self, folder, rules_cache):
        self.root, self._rules = folder / "project", rules_cache
        self.root.mkdir()
        self.ledger, self.driver = Ledger(folder / "home/remit.db"), MemoryDriver()
        self.asked, self.answer, self.standing, self.job = [], True, Standing(), ""
        trust.grant(self.ledger, str(self.root), [trust.WORKSPACE])

    def write(self, name, text):
        (path := self.root / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(dedent(text).lstrip("\n"))
        return str(path)

    def flow(self, commands, header="", name="flow.yaml", app=f"appId: {APP}"):
        return self.write(
            name, "\n".join(filter(None, [app, dedent(header).strip(), "---", dedent(commands).strip()]))
        )

    def _ask(self, approvals):
        self.asked.append([(each.category, each.summary) for each in approvals])
        return self.answer

    def run_files(self, *files, **wishes):
        def opened(platform, opening):
            self.platform, self.opening = platform, opening
            return self.driver

        record = Record(self.ledger, self.job, Redactor(Scanner({}, self._rules), b"salt"))
        ask = None if self.answer is None else self._ask
        gate = FlowGate(record, self.standing, self.root, ask, "remit qa run")
        wishes = Wishes(**{"wait_seconds": 0, "open_driver": opened, **wishes})
        self.result, self.folder = run_flows(read_suite(self.root, files), gate, wishes)
        return self.result

    def run(self, commands, header="", **wishes):
        return self.run_files(self.flow(commands, header), **wishes).flows[0]

    def typed(self):
        return [text for text, *_ in self.driver.made("type")]

    def on_record(self):
        rows = self.ledger.database.rows("SELECT kind, facts FROM events ORDER BY seq")
        return [(kind, json.loads(facts)) for kind, facts in rows]

    def all_that_is_kept(self):
        files = [each for each in (self.root / ".remit").rglob("*") if each.is_file()]
        kept = [*(f"{each}\n{each.read_text(errors='replace')}" for each in files), str(self.on_record())]
        return "\n".join(kept)
