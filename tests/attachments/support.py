"""Images made at test time, and a stand-in for a forge's API."""

import base64
import io
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from PIL import Image

from tests.support.model_rules import IMAGE


def picture(form="PNG", size=(64, 48), colour="red", mode="RGB", **options):
    Image.new(mode, size, colour).save(file := io.BytesIO(), form, **options)
    return file.getvalue()


def opened(encoded):
    return Image.open(io.BytesIO(base64.b64decode(encoded)))


def images_sent(server, request=-1):
    return [opened(each) for each in IMAGE.findall(server.raw_requests[request].decode())]


def stored(world):
    return b"".join(file.read_bytes() for file in world.remit_home.glob("remit.db*"))


class Forge:
    """`routes` maps a path, with or without its query, to JSON, (status, headers, JSON) or a function."""

    def __init__(self, routes):
        self.routes, self.asked, self.tokens = routes, [], []

    def __enter__(self):
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._http.forge = self
        self.host = f"127.0.0.1:{self._http.server_port}"
        self.url = f"http://{self.host}"
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self._http.shutdown()
        self._http.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        forge = self.server.forge
        forge.asked.append(self.path)
        forge.tokens.append(self.headers["authorization"])
        found = forge.routes.get(self.path, forge.routes.get(self.path.partition("?")[0], (404, {}, {})))
        found = found() if callable(found) else found
        status, headers, body = found if isinstance(found, tuple) else (200, {}, found)
        self.send_response(status)
        data = json.dumps(body).encode()
        for name, value in (headers | {"content-length": len(data)}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass
