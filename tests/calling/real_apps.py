"""Real apps on loopback: Gitea and Kinto."""

import base64
import json
import os
import re
import secrets
import shutil
import socket
import subprocess
import tempfile
import urllib.error
import urllib.request
from contextlib import contextmanager, suppress
from pathlib import Path

from tests.support.launch_as import NOBODY
from tests.support.programs import need
from tests.support.world import until

GITEA_INI = """RUN_MODE = prod
WORK_PATH = {folder}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
OFFLINE_MODE = true
DISABLE_SSH = true
[database]
DB_TYPE = sqlite3
PATH = {folder}/gitea.db
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2_v1
[oauth2]
ACCESS_TOKEN_EXPIRATION_TIME = 29
[indexer]
ISSUE_INDEXER_TYPE = db
[cron.update_checker]
ENABLED = false
[log]
LEVEL = Error
"""
KINTO_INI = """[app:main]
use = egg:kinto
kinto.storage_backend = kinto.core.storage.memory
kinto.cache_backend = kinto.core.cache.memory
kinto.permission_backend = kinto.core.permission.memory
kinto.userid_hmac_secret = {secret}
multiauth.policies = basicauth
[server:main]
use = egg:waitress#main
host = 127.0.0.1
port = {port}
[loggers]
keys = root
[handlers]
keys =
[formatters]
keys =
[logger_root]
handlers =
"""


class RealApp:
    def __init__(self):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.url, self.user, self.password = f"http://127.0.0.1:{self.port}", "ada", secrets.token_hex(12)

    def api(self, method, path, body=None):
        """The reply's JSON, or the status of an error."""
        pair = base64.b64encode(f"{self.user}:{self.password}".encode()).decode()
        headers = {"Authorization": f"Basic {pair}", "Content-Type": "application/json"}
        data = None if body is None else json.dumps(body).encode()
        request = urllib.request.Request(self.url + path, data, headers, method=method)
        try:
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as reply:
                return json.loads(reply.read() or "null")
        except urllib.error.HTTPError as error:
            return error.code

    def is_up(self):
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.port)):
            return True


@contextmanager
def _folder_and_program(name):
    program = need(name)
    with tempfile.TemporaryDirectory(prefix=f"remit-{name}-") as folder:
        yield Path(folder), program


@contextmanager
def _serving(app, argv, **options):
    with subprocess.Popen(argv, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, **options) as process:
        try:
            until(lambda: process.poll() is not None or app.is_up(), 120)
            assert process.poll() is None, "the app did not start"
            yield
        finally:
            process.kill()


@contextmanager
def gitea():
    app = RealApp()
    with _folder_and_program("gitea") as (folder, program):
        (folder / "app.ini").write_text(GITEA_INI.format(folder=folder, port=app.port))
        options = {"cwd": folder, "env": {"HOME": str(folder), "USER": "gitea", "PATH": os.defpath}}
        if os.geteuid() == 0:  # it refuses root, and another user may not reach where it is installed
            program = shutil.copy(program, folder)
            subprocess.run(["chown", "-R", f"{NOBODY}:{NOBODY}", folder], check=True)
            options |= {"user": NOBODY, "group": NOBODY, "extra_groups": []}
        command = [program, "--config", folder / "app.ini"]
        user = ["--username", app.user, "--password", app.password, "--email", "ada@example.invalid"]
        subprocess.run([*command, "migrate"], check=True, capture_output=True, **options)
        create = [*command, "admin", "user", "create", *user, "--admin", "--access-token"]
        app.token = re.search(r"\b[0-9a-f]{40}\b", subprocess.check_output(create, text=True, **options))[0]
        with _serving(app, [*command, "web"], **options):
            yield app


@contextmanager
def kinto():
    app = RealApp()
    with _folder_and_program("kinto") as (folder, program):
        (folder / "kinto.ini").write_text(KINTO_INI.format(port=app.port, secret=secrets.token_hex(16)))
        argv = [program, "start", "--ini", folder / "kinto.ini", "--port", str(app.port)]
        with _serving(app, argv, cwd=folder, env={"HOME": str(folder), "PATH": os.defpath}):
            yield app
