"""The packaged extension in a real code-server, and the ways in which a person works it."""

import json
import os
import re
import shutil
import signal
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import quote

from tests.support.programs import need
from tests.support.world import until

SOURCE = Path(__file__).parents[2] / "editors/vscode"
SCREENSHOTS = os.environ.get("REMIT_TEST_SCREENSHOTS")
PATIENCE_MS = 60_000
_QUIET = {
    "telemetry.telemetryLevel": "off",
    "extensions.autoCheckUpdates": False,
    "workbench.enableExperiments": False,
    "workbench.startupEditor": "none",
    "workbench.secondarySideBar.defaultVisibility": "hidden",
    "chat.disableAIFeatures": True,
    "json.schemaDownload.enable": False,
    "workbench.quickOpen.closeOnFocusLost": False,
    "git.enabled": False,
    "remote.autoForwardPorts": False,
    "security.workspace.trust.startupPrompt": "always",
    "window.autoDetectColorScheme": True,
    "files.autoSave": "off",
}


def _run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr


def packaged(world):
    """Type-checked and built in a copy, with the tools that lie beside `vsce`."""
    need("vsce", "code-server")
    copy, tools = world.folder / "extension", Path(shutil.which("vsce")).parents[1]
    shutil.copytree(SOURCE, copy, ignore=shutil.ignore_patterns("node_modules", "out", "*.vsix"))
    pins = json.loads((copy / "package.json").read_text())["devDependencies"]
    assert {name: json.loads((tools / name / "package.json").read_text())["version"] for name in pins} == pins
    (copy / "node_modules").symlink_to(tools)
    for script in ("check", "package"):
        _run("npm", "run", "--no-update-notifier", script, cwd=copy, env=world.env)
    return copy / "remit.vsix"


class Editor:
    def __init__(self, world, settings):
        self._world, self._data = world, world.folder / "editor"
        world.write({"User/settings.json": json.dumps(_QUIET | settings)}, self._data)

    @contextmanager
    def opened(self, vsix, browser, env):
        own_node = Path(shutil.which("code-server")).parent  # an older one starts no extension
        path = f"{own_node}:{self._world.env['PATH']}"
        env = self._world.env | env | {"EXTENSIONS_GALLERY": "{}", "PATH": path}
        command = ["code-server", "--user-data-dir", self._data, "--extensions-dir", self._data / "added"]
        _run(*command, "--install-extension", vsix, env=env)
        command += ["--bind-addr=127.0.0.1:0", "--auth=none", "--disable-proxy"]
        command += ["--disable-telemetry", "--disable-update-check"]
        log = self._data / "server.log"
        with log.open("w") as output:
            server = subprocess.Popen(command, env=env, stdout=output, stderr=output, start_new_session=True)
        try:
            address = until(lambda: re.search(r"listening on (http://\S+)", log.read_text()))[1]
            with browser.new_context(viewport={"width": 1360, "height": 900}, color_scheme="dark") as context:
                context.set_default_timeout(PATIENCE_MS)
                self.page = context.new_page()
                self.page.goto(f"{address}?folder={quote(str(self._world.repo))}")
                yield self
        finally:
            with suppress(ProcessLookupError):
                os.killpg(server.pid, signal.SIGKILL)
            server.wait()

    def activations(self):
        self.page.wait_for_timeout(100)
        return "".join(each.read_text() for each in self._data.glob("logs/*/exthost*/remoteexthost.log"))

    def command(self, title):
        self.page.locator(".command-center-center").click()
        self.page.locator(".quick-input-box input").fill(f">{title}")
        self.pick(title)

    def pick(self, words):
        self.page.locator(".quick-input-list .monaco-list-row", has_text=words).first.click()

    def answer(self, title, text):
        box = self.page.locator(".quick-input-widget", has_text=title).locator(".quick-input-box input")
        box.fill(text)
        box.press("Enter")

    def dialog(self, words):
        return self.page.locator(".monaco-dialog-box", has_text=words)

    def toast(self, words):
        return self.page.locator(".notification-toast", has_text=words).last

    def row(self, words):
        return self.page.locator(".part.sidebar .monaco-list-row", has_text=words)

    def problem(self, words):
        return self.page.locator(".markers-panel .monaco-list-row", has_text=words)

    def webview(self, selector):
        """The frame in which `selector` has come to match."""
        from playwright.sync_api import Error

        def found():
            self.page.wait_for_timeout(50)
            for frame in self.page.frames[1:]:
                with suppress(Error):  # a frame may go while it is asked
                    if frame.locator(selector).count():
                        return frame
            return None

        return until(found)

    def tidy(self):
        self.command("Notifications: Clear All Notifications")
        self.command("View: Close All Editors")

    def picture(self, name):
        if SCREENSHOTS:
            self.page.wait_for_timeout(800)
            self.page.screenshot(path=Path(SCREENSHOTS, f"{name}.png"))
