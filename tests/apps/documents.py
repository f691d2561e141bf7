"""Small OpenAPI documents, and a server to fetch them from."""

import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def openapi(paths, schemas=None, **more):
    components = {"schemas": schemas or {}} | more.pop("components", {})
    return {
        "openapi": "3.0.3",
        "info": {"title": "Shop API"},
        "paths": paths,
        "components": components,
    } | more


def swagger(paths, **more):
    return {"swagger": "2.0", "info": {"title": "Shop API"}, "paths": paths} | more


def ref(name):
    return {"$ref": f"#/components/schemas/{name}"}


def taking(schema, name="add", media_type="application/json", **media):
    return {"operationId": name, "requestBody": {"content": {media_type: {"schema": schema, **media}}}}


def shop(**more):
    paths = {
        "/pets": {
            "get": {"operationId": "listPets", "summary": "List pets"},
            "post": taking(ref("Pet"), "addPet"),
        },
        "/pets/{id}": {"put": {"operationId": "putPet"}, "delete": {"operationId": "deletePet"}},
    }
    schemas = {"Pet": {"properties": {"owner": ref("Owner")}}, "Owner": {"properties": {"name": {}}}}
    return openapi(paths, schemas, **more)


@contextmanager
def serving(pages):
    """A page is a document, bytes, or (status, headers). The server has `origin`, and `seen` requests."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.seen.append((self.path, self.headers))
            page = pages.get(self.path, (404, {}))
            status, headers = page if isinstance(page, tuple) else (200, {})
            body = b"" if status != 200 else page if isinstance(page, bytes) else json.dumps(page).encode()
            self.send_response(status)
            for name, value in (headers | {"Content-Length": str(len(body))}).items():
                self.send_header(name, value)
            self.end_headers()
            with suppress(OSError):
                self.wfile.write(body)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.seen, server.origin = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield server
        finally:
            server.shutdown()
