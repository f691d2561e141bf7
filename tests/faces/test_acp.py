"""`remit acp`, through the SDK's client and through acpx."""

import asyncio
import base64
import io
import json
import re
import secrets
import shlex
import shutil
import subprocess

import acp
import pytest
from acp import schema
from PIL import Image

from tests.faces.support import CODE, MIGRATE, PRICING, Home
from tests.support.fake_secrets import token
from tests.support.model_server import call, say
from tests.support.projects import python
from tests.support.world import REMIT

pytestmark = [pytest.mark.servers, pytest.mark.anyio]


def two_files(home):
    paths = [home.world.repo / f"{secrets.token_hex(3)}.txt" for _ in range(2)]
    first, second = (call("write", path=each.name, content="fresh\n") for each in paths)
    return paths, first + second


def embedded(uri, text):
    return schema.EmbeddedResourceContentBlock(resource=schema.TextResourceContents(uri=uri, text=text))


async def test_a_turn_streams_asks_with_its_diff_and_is_undone_after_a_load(home):
    notes, answer = home.world.repo / "notes.txt", "I changed the second line of the notes."
    edit = call("edit", path="notes.txt", old="two", new="2")
    words = home.prompt(say("Let me look first.") + call("read", path="notes.txt"), edit, say(answer))
    async with home.editor() as editor:
        await editor.begin()
        assert await editor.reply_to(words) == "Let me look first." + answer
        assert len(editor.of_kind("agent_message_chunk")) > 2
        read, *_ = calls = editor.of_kind("tool_call")
        assert [each.kind for each in calls] == ["read", "edit", "edit"]
        assert read.locations[0].path == str(notes)
        ends = {each.tool_call_id: each.status for each in editor.of_kind("tool_call_update")}
        assert ends == {each.tool_call_id: "completed" for each in calls}
        [(asked, options)] = editor.asked
        [diff] = asked.content
        assert (diff.path, diff.old_text, diff.new_text) == (
            str(notes),
            "one\ntwo\nthree\n",
            "one\n2\nthree\n",
        )
        assert options == ["allow_once", "reject_once"] and notes.read_text() == diff.new_text

    async with home.editor() as later:
        listed = (await later.agent.list_sessions(cwd=str(later.folder))).sessions[0]
        assert (listed.session_id, listed.title) == (editor.session, words)
        assert (await later.agent.list_sessions()).sessions[0] == listed  # though it runs in another folder
        with pytest.raises(acp.RequestError):
            await later.agent.load_session(cwd=str(home.world.folder), session_id=editor.session)
        later.session = editor.session
        await later.agent.load_session(cwd=str(later.folder), session_id=later.session)
        assert (later.text("user_message_chunk"), later.text()) == (words, editor.text())
        assert not later.asked

        assert "Undid" in await later.reply_to("/undo") and notes.read_text() == diff.old_text
        assert "of $1.00" in await later.reply_to("/cost")
        assert "/undo" in await later.reply_to("/approve")
        assert await later.reply_to("and now?") == "Done."
        assert answer in json.dumps(home.model.requests[-1])


async def test_only_hosts_can_be_always_allowed_and_a_denial_writes_nothing(home):
    paths, writes = two_files(home)
    fetch = call("run", argv=["curl", "--version", "https://files.invalid/a"])  # it connects nowhere
    asks = (MIGRATE, call("shop_addPet", body={"name": "A"}) + call("shop_deletePet", id=1), fetch, writes)
    home.app.seen.clear()
    async with home.editor() as editor:
        await editor.begin()
        editor.choice = "reject_once"
        await editor.reply_to(home.prompt(*asks))
        assert ["allow_always" in options for _, options in editor.asked] == [False] * 3 + [True, False]
        assert [asked.kind for asked, _ in editor.asked] == ["delete", "other", "delete", "other", "edit"]

        assert {each.status for each in editor.of_kind("tool_call_update")[:-5]} == {"failed"}

        await editor.begin()
        editor.choice, editor.asked = "allow_always", []
        await editor.reply_to(home.prompt(fetch, fetch))
        assert len(editor.asked) == 1

    assert not any(each.exists() for each in paths) and home.app.lines() == []


async def test_no_editor_can_allow_a_destructive_action(home):
    home.app.seen.clear()
    async with home.editor() as editor:
        await editor.begin()
        editor.choice = "yes"  # which is not offered
        assert await editor.send(home.prompt(call("shop_deletePet", id=2))) == "cancelled"
        assert editor.asked[0][1] == ["reject_once"] and home.app.lines() == []

        await editor.begin()
        editor.choice = None
        editor.was_asked.clear()
        turn = asyncio.create_task(editor.send(home.prompt(call("shop_deletePet", id=3))))
        await editor.was_asked.wait()
        home.remit(*re.search(r"`remit (approve \w+)`", editor.text())[1].split())
        assert await turn == "end_turn" and home.app.lines() == ["DELETE /pets/3"]


async def test_a_question_is_answered_elsewhere_or_cancelled(home):
    paths, writes = two_files(home)
    async with home.editor() as editor:
        await editor.begin()
        editor.choice = None
        turn = asyncio.create_task(editor.send(home.prompt(writes, say("Written."), MIGRATE)))
        await editor.was_asked.wait()
        home.remit("approve", editor.asked[0][0].tool_call_id.removeprefix("approval-"))
        assert await turn == "end_turn" and all(each.exists() for each in paths)

        editor.was_asked.clear()
        turn = asyncio.create_task(editor.send("migrate"))
        await editor.was_asked.wait()
        with pytest.raises(acp.RequestError, match="middle of a turn"):
            await editor.agent.prompt(
                session_id=editor.session, prompt=[schema.TextContentBlock(text="more")]
            )
        await editor.agent.cancel(session_id=editor.session)
        assert await turn == "cancelled"
        assert editor.session not in [each["job"] for each in home.waiting()]

        await editor.begin()
        turn = asyncio.create_task(editor.send(home.prompt(python("import time; time.sleep(600)"))))
        while not editor.of_kind("tool_call") or editor.of_kind("tool_call")[-1].kind != "execute":
            await asyncio.sleep(0.02)
        await editor.agent.cancel(session_id=editor.session)
        assert await turn == "cancelled" and editor.of_kind("tool_call_update")[-1].status == "failed"


async def test_context_follows_the_rules_for_attachments(home):
    repo, secret, picture = home.world.repo, token(), io.BytesIO()
    Image.new("RGB", (4, 4)).save(picture, "PNG")
    image = schema.ImageContentBlock(
        data=base64.b64encode(picture.getvalue()).decode(), mime_type="image/png"
    )
    async with home.editor() as editor:
        await editor.begin()
        told = await editor.reply_to(
            "explain",
            embedded((repo / "notes.txt").as_uri() + "#L1:2", f"unsaved words {secret}"),
            schema.ResourceContentBlock(name="cart.py", uri=(repo / "cart.py").as_uri()),
            schema.ResourceContentBlock(name="docs", uri="https://docs.invalid/page"),
            embedded((repo / ".env").as_uri(), "COLOUR=ultramarine"),
            embedded((repo / "private/pricing.py").as_uri(), PRICING),
        )
        sent = json.dumps(home.model.requests[-1])
        assert all(
            each in sent for each in ("unsaved words", "def checkout", "docs.invalid", "notes.txt#L1:2")
        )
        assert not any(each in sent for each in (secret, "ultramarine", "margin_formula"))
        assert told.count("Not attached") == 2

        editor.choice, before = "reject_once", len(home.model.requests)
        assert "Nothing was sent" in await editor.reply_to("look", image)
        assert len(home.model.requests) == before and "can't redact" in editor.asked[0][0].title
        editor.choice = "allow_once"
        await editor.reply_to("look", image)
        assert "image/png" in json.dumps(home.model.requests[-1])


async def test_a_mode_and_a_budget_hold_the_next_turn(home):
    paths, writes = two_files(home)
    async with home.editor("--confirm") as editor:
        await editor.begin()
        await editor.agent.set_session_mode(session_id=editor.session, mode_id="dry-run")
        await editor.reply_to("/budget 0.0001")
        assert "/budget USD. Then send /continue." in await editor.reply_to(home.prompt(writes))
        await editor.reply_to("/budget 2")
        await editor.reply_to("/continue")
        assert editor.of_kind("tool_call")[-1].title.startswith("Dry run")
        assert "of $2.00" in await editor.reply_to("/cost")
        assert home.model.env()["REMIT_MODEL"] in await editor.reply_to("/model")
    assert not any(each.exists() for each in paths)


async def test_what_is_amiss_is_explained_and_the_editors_servers_stay_off(world, home):
    world.commit(CODE)
    mark, fresh = world.folder / "started", Home(world, home.model)
    server = schema.McpServerStdio(name="tracker", command=shutil.which("touch"), args=[str(mark)], env=[])
    keyless = {name: value for name, value in home.model.env().items() if not name.endswith("_KEY")}
    async with fresh.editor(env=keyless) as editor:
        await editor.begin()
        assert "ANTHROPIC_API_KEY" in await editor.reply_to("hello")
    async with fresh.editor() as editor:
        await editor.begin(mcp_servers=[server])
        told = await editor.reply_to("hello")
        assert "remit trust" in told and "does not use the editor's MCP servers (tracker)" in told
        [offered] = editor.of_kind("available_commands_update")
        assert "undo" in [each.name for each in offered.available_commands]
        fresh.remit("trust", "--yes")
        assert await editor.reply_to("hello") == "Done."
    assert not mark.exists()


def test_without_an_editor_it_says_what_it_is_for(home):
    done = home.world.remit("acp")

    assert done.returncode == 2 and "remit chat" in done.stderr


@pytest.mark.skipif(not shutil.which("acpx"), reason="acpx is not installed")
@pytest.mark.parametrize("policy", ["--approve-all", "--deny-all", "--approve-reads"])
def test_acpx(home, policy):
    (paths, writes), delete = two_files(home), call("shop_deletePet", id=4)
    agent, words = shlex.join([str(REMIT), "acp"]), home.prompt(writes, delete, say("Both are written."))
    home.app.seen.clear()

    done = subprocess.run(
        ["acpx", "--agent", agent, policy, "exec", words],
        cwd=home.world.repo,
        env=home.world.env | home.model.env(),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )

    assert "Both are written." in done.stdout and "end_turn" in done.stdout, done.stderr
    assert [each.exists() for each in paths] == [policy == "--approve-all"] * 2 and home.app.lines() == []
