"""`python -m tests.stored.write` uses the installed remit for a while, and keeps what that stored."""

import json
import sqlite3
import sys
import tarfile
import tempfile
import threading
from contextlib import closing
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

from remit import __version__
from tests.stored import neutral
from tests.stored.neutral import HOME, PROJECT, STATE, git, model, remit
from tests.support.model_server import call, calls, say, think

SITE = "http://localhost:8200"
PETS = {
    "openapi": "3.0.3",
    "info": {"title": "Pets", "version": "1"},
    "paths": {
        "/pets.json": {"get": {"operationId": "listPets", "responses": {"200": {"description": "OK"}}}}
    },
}
FILES = {
    ".gitignore": "shop.db\n",
    "prices.py": "def total(prices):\n    return max(prices)\n\n\ndef bill():\n    return total([1, 2])\n",
    "test_prices.py": "import unittest\n\nfrom prices import bill\n\n\nclass Bill(unittest.TestCase):\n"
    "    def test_sum(self):\n        self.assertEqual(bill(), 3)\n",
    "manage.py": "open('migrated.txt', 'a').write('once\\n')\n",
    "notes.txt": "Grüße\n",
    "openapi.json": json.dumps(PETS),
    "pets.json": '["Rex"]',
    "index.html": "<h1>Welcome</h1>",
    ".remit/config.json": '{"verify": ["python3 -m unittest"]}\n',
    ".remit/flows/home.yaml": f"url: {SITE}\n---\n- launchApp\n- assertVisible: Welcome\n",
}
NOT_KEPT = ("user/remit/cache", "user/remit/self-test", "user/remit/workers", "user/.cache", "user/.config")


def make_project():
    for name, text in FILES.items():
        (PROJECT / name).parent.mkdir(parents=True, exist_ok=True)
        (PROJECT / name).write_text(text)
    (HOME / ".gitconfig").write_text("[user]\nname = Test\nemail = test@example.invalid\n")
    git("init", "-q", "--template=", "--initial-branch=main")
    git("add", ".")
    git("commit", "-q", "-m", "Begin")
    # Nothing that is kept may look like a secret.
    STATE.mkdir(mode=0o700)
    (STATE / "salt").write_bytes(bytes(16))
    remit("trust", "--yes", "--origin", SITE)
    remit("trust", "--yes")


def run_jobs():
    with model(think("Hm.") + call("edit", path="prices.py", old="max(", new="sum("), say("It adds up now.")):
        remit("submit", "fix the total", "--wait")
    before = calls(
        call("write", path="docs/plan.txt", content="migrate\n"), call("run", argv=["rm", "index.html"])
    )
    with model(before, call("run", argv=["python3", "manage.py", "migrate"])):
        remit("submit", "migrate the data", "--wait", status=3)


def chat():
    with model(call("edit", path="notes.txt", old="Grüße", new="Hello"), say("Translated.")):
        remit("run", "translate the notes")
    both = calls(call("write", path="a.txt", content="a\n"), call("write", path="b.txt", content="b\n"))
    with model(both, say("Added.")):
        remit("run", "add two files", status=3)


def use_apps():
    remit("sync", "--openapi", "openapi.json", "--base-url", SITE, "--name", "pets")
    with closing(sqlite3.connect(PROJECT / "shop.db")) as shop:
        shop.executescript(
            "CREATE TABLE items (id INTEGER PRIMARY KEY, name TEXT); INSERT INTO items VALUES (1, 'tea')"
        )
    remit("sync", "--db", "sqlite:///shop.db", "--name", "shop")
    remit("call", "shop_update_items", "--args", '{"id": 1, "body": {"name": "coffee"}}', "--confirm")


def create_token():
    not_random = f"import runpy, secrets; secrets.token_urlsafe = lambda _: {neutral.TOKEN_BODY!r}"
    python = ("-c", f"{not_random}; runpy.run_module('remit', run_name='__main__')")
    remit("tokens", "create", "reviewer", "--role", "approver", python=python)


def run_flow():
    site = ThreadingHTTPServer(("127.0.0.1", 8200), partial(SimpleHTTPRequestHandler, directory=PROJECT))
    threading.Thread(target=site.serve_forever, daemon=True).start()
    remit("qa", "run", ".remit/flows/home.yaml")


def keep():
    def unless_rebuilt(member):
        if not member.name.startswith(NOT_KEPT):
            return member.replace(mtime=0, uid=0, gid=0, uname="", gname="", deep=False)
        return None

    with tarfile.open(neutral.RELEASES / f"{__version__}.tar.xz", "x:xz") as archive:
        archive.add(HOME, HOME.name, filter=unless_rebuilt)


if __name__ == "__main__":
    if sys.argv[1:] != ["inside"]:
        with tempfile.TemporaryDirectory() as folder:
            sys.exit(neutral.on_neutral_machine(folder, "-m", "tests.stored.write", "inside").returncode)
    make_project()
    run_jobs()
    chat()
    use_apps()
    create_token()
    remit("brain", "index")
    run_flow()
    keep()
