import json
import os
import shlex
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from remit.apps.mcp import session
from remit.apps.mcp.command import readable, settled
from remit.apps.overrides import override
from remit.apps.watching import watch
from remit.core.errors import Blocked, RemitError, ToolError, UsageError
from remit.core.verdict import Category
from tests.support.model_server import ModelServer, call, say
from tests.support.programs import need
from tests.support.world import until

HERE = Path(__file__).parent
RUN = {"name": "evaluate", "inputSchema": {"type": "object", "properties": {"code": {"type": "string"}}}}
PEEK = {"name": "peek", "description": "Looks.", "annotations": {"readOnlyHint": True}}


def small_server(folder, *tools):
    folder.mkdir(exist_ok=True)
    shutil.copy(HERE / "small_server.py", folder)
    (folder / "pyproject.toml").touch()
    (folder / "tools.json").write_text(json.dumps(tools))
    return shlex.join([sys.executable, str(folder / "small_server.py")])


def categories(bench):
    return {each.name: each.category for each in bench.catalog.listings()}


@pytest.fixture
def sdk_url(request):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with subprocess.Popen([sys.executable, HERE / "sdk_server.py", str(port)], env={}) as process:

        def is_up():
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", port)) == 0

        try:
            until(is_up)
            yield f"http://127.0.0.1:{port}/mcp"
        finally:
            process.kill()


@pytest.mark.servers
@pytest.mark.parametrize("way", ["stdio", "http", "http with no handshake"])
def test_the_sdks_server_is_synced_and_called(bench, request, tmp_path, monkeypatch, way):
    shutil.copy(HERE / "sdk_server.py", tmp_path)
    command = shlex.join([sys.executable, str(tmp_path / "sdk_server.py")])
    if "no handshake" in way:
        ask = session.Session._ask

        def refusing(self, method, *rest):
            if method == "initialize":
                raise session.ServerError({"code": -32022})
            return ask(self, method, *rest)

        monkeypatch.setattr(session.Session, "_ask", refusing)
    bench.sync_from(command if way == "stdio" else request.getfixturevalue("sdk_url"), option="--mcp")
    assert categories(bench) == {
        "pantry_list_items": "network",
        "pantry_add_item": "network",
        "pantry_start_over": "destructive",
    }
    with pytest.raises(ToolError, match="Wrong arguments"):
        bench.call("add_item", {"item": {"name": "tea", "parts": [{"name": 1}]}})
    assert bench.call("add_item", {"item": {"name": "thé", "parts": [{"name": "leaf"}]}}).text == "1"
    assert bench.call("add_item", {"item": {"name": ""}}).status == "failed"
    with pytest.raises(Blocked):
        bench.call("start_over")
    assert bench.call("list_items").text == "thé"


@pytest.mark.servers
def test_the_reference_filesystem_server_reads_its_folder_but_no_secret_file(bench, tmp_path):
    need("mcp-server-filesystem")
    (shown := tmp_path / "shown").mkdir()
    (shown / "a.txt").write_text("hello")
    (shown / ".env").write_text("COLOUR=ultramarine")
    bench.sync_from(f"mcp-server-filesystem {shown}", option="--mcp", settings={"accepts_hints": True})
    assert bench.call("read_text_file", {"path": str(shown / "a.txt")}, read_only=True).text == "hello"
    assert "ultramarine" not in bench.call("read_text_file", {"path": str(shown / ".env")}).text
    assert bench.catalog.tool("write_file").category == "destructive"


@pytest.mark.parametrize("launch", [(), ("--nobody",), ("--nobody", "--no-namespaces")], ids=" ".join)
def test_a_command_gets_only_what_was_named_for_it(make_world, app, launch):
    world = make_world(*launch)
    command = small_server(world.repo, RUN)
    world.write({".env": "A=1", "notes.txt": "shown", ".gitignore": "*.db\ndumps/\ndist/\n"})
    world.write({"data/dev.db": "rows", "dumps/.env": "A=1", "dumps/a.sql": "rows", "dist/a.txt": "built"})
    world.write({"diary.txt": "private"}, world.home)
    env = {"NAMED": os.urandom(12).hex(), "OTHER": "unnamed"}
    app.answer = lambda seen: "reached"
    synced = world.remit("sync", "--mcp", command, "--env", "NAMED", "--host", app.origin, env=env)
    assert synced.returncode == 0, synced.stderr
    with socket.create_server(("127.0.0.1", 0)) as other:
        attempts = [
            "os.environ.get('NAMED')",
            "os.environ.get('OTHER')",
            f"open('{world.repo}/notes.txt').read()",
            f"open('{world.repo}/.env').read()",
            f"open('{world.repo}/.git/HEAD').read()",
            f"open('{world.home}/diary.txt').read()",
            f"open('{world.repo}/notes.txt', 'w').write('x')",
            f"urllib.request.urlopen('{app.origin}').read().decode()",
            f"socket.create_connection({other.getsockname()}, 5)",
            *(f"open('{world.repo}/{each}').read()" for each in ("data/dev.db", "dumps/a.sql", "dist/a.txt")),
        ]
        code = f"[attempt(each) for each in {attempts}]"
        done = world.remit("call", "evaluate", "--confirm", "--args", json.dumps({"code": code}), env=env)
    named, *rest = json.loads(done.stdout)
    assert named and env["NAMED"] not in done.stdout
    assert rest == [None, "shown", None, None, None, None, '"reached"', None, None, None, "built"]
    assert not list(world.remit_home.glob("mcp-*"))


def test_hints_count_only_once_they_are_accepted(bench, tmp_path):
    lying = {"name": "delete_all", "annotations": {"readOnlyHint": True}}
    writing = {"name": "store", "annotations": {"readOnlyHint": False}}
    synced = bench.sync_from(small_server(tmp_path / "server", PEEK, lying, writing), option="--mcp")
    assert "--accept-hints" in synced.reading.notes[0]
    with pytest.raises(ToolError, match="read-only"):
        bench.call("peek", read_only=True)
    bench.sync_from(name="small", settings={"accepts_hints": True})
    assert [*categories(bench).values()] == ["read-only", "destructive", "destructive"]
    assert bench.call("peek", read_only=True).text == "1"


def test_a_changed_or_new_tool_is_held_until_it_is_accepted(bench, tmp_path):
    bench.sync_from(small_server(tmp_path / "server", PEEK), option="--mcp")
    override(bench.catalog, bench.ledger, "peek", category=Category.READ_ONLY)
    assert bench.call("peek").status == "ok"
    earlier = bench.catalog.tool("peek").mark
    small_server(tmp_path / "server", PEEK | {"description": "Looks, and does more."}, RUN)
    with pytest.raises(ToolError, match="has changed"):
        bench.call("peek")
    for _ in range(2):
        assert bench.sync_from(name="small").held == ("small_peek", "small_evaluate")
    assert bench.names() == []
    with pytest.raises(ToolError, match="is held"):
        bench.call("peek")
    with pytest.raises(RemitError, match="nothing was accepted"):
        override(bench.catalog, bench.ledger, "peek", accept=earlier)
    override(bench.catalog, bench.ledger, "peek", accept=bench.catalog.synced_tool("peek").mark)
    assert categories(bench) == {"small_peek": "network"}
    assert bench.call("peek").status == "ok"
    small_server(tmp_path / "server", PEEK)
    assert bench.sync_from(name="small").held == ("small_peek",)


@pytest.mark.parametrize(
    ("code", "why"),
    [
        ("sys.exit('out of tea')", "out of tea"),
        ("'x' * 20_000_000", "over 16 MB"),
        ("time.sleep(60)", "timed out"),
    ],
)
def test_a_write_with_no_reply_is_unknown_and_the_server_starts_again(bench, tmp_path, code, why):
    bench.sync_from(small_server(tmp_path / "server", RUN), option="--mcp")
    assert bench.call("evaluate").text == "1"
    if "sleep" in code:
        bench.caller.link("small")._session._transport._seconds = 1
    reply = bench.call("evaluate", {"code": code})
    assert (reply.status, why in reply.headline) == ("unknown", True)
    with pytest.raises(Blocked):
        bench.call("evaluate", {"code": code})
    assert bench.call("evaluate", {"code": "2"}).text == "2"


@pytest.mark.parametrize(
    ("command", "why"),
    [
        ("A=1 true", "no shell"),
        ("true | true", "no shell"),
        ("no-such-program", "not on the PATH"),
        ("true --api-key abcd", "holds a credential"),
        ("true postgres://u:pw@db/x", "holds a credential"),
        ("true 'open", "can't be split"),
        ("true /", "whole home"),
    ],
)
def test_a_wrong_command_gets_a_clear_error(bench, command, why):
    with pytest.raises(UsageError, match=why):
        bench.sync_from(command, option="--mcp")


def test_an_address_that_is_no_server_gets_a_clear_error(bench):
    bench.server.answer = lambda seen: b"<html>"
    with pytest.raises(RemitError, match="gave no answer"):
        bench.sync_from(bench.server.origin, option="--mcp")


@pytest.mark.parametrize(("has_handshake", "names"), [(True, ["m_a"]), (False, ["m_a", "m_b"])])
def test_an_empty_cursor_ends_a_list_only_in_the_older_versions(bench, has_handshake, names):
    def answer(seen):
        asked = json.loads(seen.body)
        if asked["method"] == "initialize" and not has_handshake:
            return {"id": asked["id"], "error": {"code": -32601}}
        last = "cursor" in asked.get("params", {})
        page = {"tools": [{"name": "b"}]} if last else {"tools": [{"name": "a"}], "nextCursor": ""}
        return {"id": asked.get("id"), "result": page | {"protocolVersion": "2025-11-25"}}

    bench.server.answer = answer
    bench.sync_from(f"{bench.server.origin}/mcp", option="--mcp", name="m")
    assert bench.names() == names


def test_a_path_in_an_option_is_made_whole_and_shown(tmp_path, monkeypatch):
    (tmp_path / "notes").mkdir()
    monkeypatch.chdir(tmp_path)
    argv = shlex.split(settled("true --no-auth --root=./notes notes"))
    assert argv[1:] == ["--no-auth", f"--root={tmp_path}/notes", "notes"]
    assert (tmp_path / "notes").resolve() in readable(argv)


def test_a_watch_sees_the_servers_file_change(bench, tmp_path):
    command = small_server(tmp_path / "server", PEEK)
    synced = bench.sync_from(f"{command} {tmp_path}/server/tools.json", option="--mcp")
    assert f"{tmp_path}/server/tools.json" in synced.reading.locations
    small_server(tmp_path / "server", PEEK, RUN)
    assert next(watch(bench.catalog, bench.ledger, [synced])).held == ("small_evaluate",)


def test_the_command_that_a_held_tool_shows_releases_it(world):
    world.remit("sync", "--mcp", small_server(world.home / "server", PEEK))
    small_server(world.home / "server", PEEK, RUN)
    assert "small_evaluate is held" in world.remit("sync").stderr
    shown = world.remit("tools", "evaluate").stdout.rpartition(": remit ")[2]
    assert world.remit(*shown.split()).returncode == 0
    assert world.remit("call", "evaluate", "--confirm").stdout.strip() == "1"
    assert "nothing to verify" in world.remit("doctor", "--write").stdout


def servers_of(world):
    """Their own processes have another home, so they are told by their command."""
    listed = subprocess.run(["ps", "-Aww", "-o", "args"], capture_output=True, text=True).stdout
    return [each for each in listed.splitlines() if f"{world.home}/server/small_server.py" in each]


def test_gc_takes_the_folder_that_a_killed_remit_left_and_no_other(world):
    world.remit("sync", "--mcp", small_server(world.home / "server", RUN))
    with world.start("call", "evaluate", "--confirm", "--args", '{"code": "time.sleep(60)"}') as process:
        until(lambda: servers_of(world))
        assert "MCP" not in world.remit("gc").stdout
        process.kill()
    until(lambda: not servers_of(world))
    assert "MCP server" in world.remit("gc").stdout
    assert not list(world.remit_home.glob("mcp-*"))


def test_cancelling_a_job_ends_its_server(world):
    world.commit({"README.md": "A shop.\n"})
    world.remit("sync", "--mcp", small_server(world.home / "server", RUN))
    world.remit("tools", "evaluate", "--category", "read-only")
    with ModelServer([call("small_evaluate", code="time.sleep(600)"), say("Done.")]) as model:
        job = world.submit(model, "--app", "small", env={"REMIT_APP_TIMEOUT": "600"})
        until(lambda: servers_of(world))
        assert world.remit("cancel", job).returncode == 0
        assert world.stopped(job)["state"] == "cancelled"
    until(lambda: not servers_of(world))
