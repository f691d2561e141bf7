"""Small sites on loopback, and one Chromium that web flows share."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from remit.gate.origins import AgreedOrigins
from tests.support.programs import need


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0))).decode()
        self.server.requests.append(f"{self.command} {self.path} {body}".rstrip())
        path = self.path.partition("?")[0]
        page = self.server.pages.get(path, (404, {}, ""))
        page = page(self) if callable(page) else page
        if page is None:
            return
        status, headers, text = (200, {}, page) if isinstance(page, str) else page
        self.send_response(status)
        kind = "text/javascript" if path.endswith(".js") else "text/html; charset=utf-8"
        for name, value in {"Content-Type": kind, **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(text.encode())

    do_POST = do_GET

    def log_message(self, *_):
        pass


class Site(ThreadingHTTPServer):
    """`pages` has, for each path, a text, or (status, headers, text), or a function of the handler."""

    def __init__(self, name="127.0.0.1"):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.pages, self.requests, self.connections = {}, [], 0
        self.origin = f"http://{name}:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def verify_request(self, *_):
        self.connections += 1
        return True

    def handle_error(self, *_):
        pass

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class SharedBrowser:
    """Each run gets the real driver and a real way out of its own. Only the program is kept running."""

    def __init__(self, folder):
        from remit.effects.browser.chromium import Chromium

        self.chromium = Chromium(folder, self)

    def route(self, *arguments):
        return self.way_out.route(*arguments)

    def turn_away(self, *arguments):
        self.way_out.turn_away(*arguments)

    def open_driver(self, _, opening):
        from remit.qa.web.driver import WebDriver

        self.way_out = way_out = AgreedOrigins(opening.gate)
        way_out.admit(opening.apps)
        self.driver = driver = WebDriver(self.chromium, way_out)
        driver.close = lambda: (driver.begin(""), way_out.close())
        return driver


@pytest.fixture(scope="session")
def shared_browser(tmp_path_factory):
    pytest.importorskip("playwright")
    need("chromium")
    shared = SharedBrowser(tmp_path_factory.mktemp("browser"))
    yield shared
    shared.chromium.close()
