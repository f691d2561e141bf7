"""A day with the extension. It is one test, since starting the editor takes most of the time."""

import json
import shlex
from collections import deque
from types import SimpleNamespace

import pytest

from tests.builds.projects import scripted_app
from tests.editor.workbench import PATIENCE_MS, Editor, packaged
from tests.support import android_app
from tests.support.android import _adb_server, adb_server, apks, simulated  # noqa: F401
from tests.support.browser import browser  # noqa: F401
from tests.support.model_server import ModelServer, call, say
from tests.support.projects import CALC, FIX_HALF
from tests.support.scripts import Hold, last_text
from tests.support.secret_service import Session
from tests.support.world import REMIT, until

expect = pytest.importorskip("playwright.sync_api").expect
pytestmark = [pytest.mark.servers, pytest.mark.timeout(600)]

MARKUP = '<img src=x onerror="document.title=1"> ![a](http://127.0.0.1:1/a.png) [b](command:remit.build)'
FLOW = f"appId: {android_app.APP}\n---\n- launchApp: {{clearState: true}}\n- tapOnn: Sign in\n"


@pytest.fixture
def day(world, browser, adb_server, simulated, apks):  # noqa: F811
    expect.set_options(timeout=PATIENCE_MS)
    vsix, started, replies = packaged(world), world.folder / "started", deque()
    # The user's setting names a program that notes its arguments. The workspace's names another.
    noting = f'#!/bin/sh\necho "$*" >> {shlex.quote(str(started))}\nexec {shlex.quote(str(REMIT))} "$@"\n'
    world.write({"bin/remit": noting}, world.folder)
    world.commit(
        CALC
        | {
            ".remit/config.json": json.dumps({"verify": ["python3 -m unittest"]}),
            ".remit/flows/sign-in.yaml": FLOW,
            ".vscode/settings.json": json.dumps({"remit.path": str(world.repo / "remit")}),
            "remit": "#!/bin/sh\ntouch decoy-ran\n",
            "manage.py": "#!/bin/sh\nrm notes.txt\n",
            "notes.txt": "one\ntwo\n",
        }
    )
    with ModelServer(iter(replies.popleft, None)) as model, Session(world) as session:
        session.start_keyring()
        editor = Editor(world, {"remit.path": str(world.folder / "bin/remit")})
        with editor.opened(vsix, browser, model.env() | adb_server.env):
            yield SimpleNamespace(
                editor=editor,
                world=world,
                model=model,
                replies=replies,
                started=started,
                session=session,
                apk=apks.sample,
            )
            editor.picture("last")


def test_a_day_in_the_editor(day):
    for part in (
        nothing_runs_until_the_workspace_is_trusted,
        a_failed_test_lands_in_problems_once_remit_is_trusted,
        the_preview_sends_nothing,
        a_job_goes_from_submit_to_diff_to_merge,
        a_chat_shows_text_as_text_and_is_undone,
        a_chats_patch_waits_with_a_native_diff,
        a_patch_that_a_terminal_approves_is_undone_from_the_palette,
        a_chat_goes_on_after_a_denial_and_can_be_stopped,
        a_terminals_job_is_answered_and_rejected_here,
        an_app_runs_once_its_build_error_is_mended,
        a_flow_is_checked_mended_approved_and_reported,
        a_key_goes_to_the_keychain_on_stdin,
        a_missing_program_is_explained,
    ):
        part(day, day.editor, day.editor.page)
        day.editor.tidy()
    assert not day.model.rejections
    assert not (day.world.repo / "decoy-ran").exists()


def press(place, name):
    place.get_by_role("button", name=name, exact=True).click()


def tell_chat(editor, words):
    chat = editor.webview("footer textarea")
    expect(chat.get_by_role("button", name="Send")).to_be_visible()
    chat.get_by_label("Message").fill(words)
    chat.get_by_label("Message").press("Enter")
    return chat


def expect_diff(page, *, removed, added):
    expect(page.locator(".editor.original .view-lines", has_text=removed).first).to_be_visible()
    expect(page.locator(".editor.modified .view-lines", has_text=added).first).to_be_visible()


def nothing_runs_until_the_workspace_is_trusted(day, editor, page):
    editor.dialog("Do you trust the authors").get_by_role("button", name="No, I don't trust").click()
    expect(page.locator(".statusbar")).to_contain_text("Restricted Mode")
    until(lambda: "vscode.merge-conflict" in editor.activations())  # which starts at the same event
    assert "remit.remit" not in editor.activations()
    assert not day.started.exists()

    editor.command("Workspaces: Manage Workspace Trust")
    page.locator(".workspace-trust-editor .monaco-button", has_text="Trust").first.click()
    expect(page.locator(".workspace-trust-editor")).to_contain_text("You trust this folder")
    page.locator(".monaco-modal-editor-block .codicon-close").first.click()
    page.locator('[id="remit.remit.remit.status"]').click()
    assert "remit.remit" in editor.activations()
    expect(page.locator(".part.sidebar")).to_contain_text("A job works in the background")
    edge = page.locator(".part.sidebar").bounding_box()
    page.mouse.move(edge["x"] + edge["width"], 400)
    page.mouse.down()
    page.mouse.move(400, 400)
    page.mouse.up()
    editor.command("remit: Open the Chat")
    editor.webview("footer textarea")
    editor.picture("empty")


def a_failed_test_lands_in_problems_once_remit_is_trusted(day, editor, page):
    editor.command("remit: Test")
    expect(terms := editor.dialog("Trust my project in remit?")).to_contain_text(day.model.url)
    editor.picture("trust")
    press(terms, "Trust")

    expect(editor.toast("1 passed, 1 failed")).to_be_visible()
    expect(editor.problem("test_half")).to_contain_text("[Ln 11, Col 1]")
    editor.problem("test_half").dblclick()
    expect(page.locator(".squiggly-error")).to_be_visible()
    editor.command("remit: Mention in Chat")
    expect(editor.webview("footer textarea").get_by_label("Message")).to_have_value("test_calc.py:11 ")
    editor.picture("problems")
    editor.command("View: Toggle Panel Visibility")


def the_preview_sends_nothing(day, editor, page):
    editor.command("remit: Preview Context")
    editor.answer("Preview Context", "fix half")

    expect(editor.toast("Nothing was sent")).to_be_visible()
    expect(page.locator(".part.editor .view-lines")).to_contain_text('"model"')
    assert not day.model.requests


def a_job_goes_from_submit_to_diff_to_merge(day, editor, page):
    day.replies += [hold := Hold(FIX_HALF), say("It divides now.")]
    editor.command("remit: Submit a Job")
    editor.answer("Submit a Job", "--fix half() $(id) [x](command:remit.build)")
    expect(page.locator(".statusbar")).to_contain_text("remit: 1 running")
    hold.release()

    expect(ready := editor.toast("tests pass")).to_be_visible()
    assert "--fix half() $(id)" in day.model.raw_requests[0].decode()
    assert ready.locator(".notification-list-item-message a").count() == 0
    press(ready, "Review")
    expect_diff(page, removed="n * 2", added="n / 2")
    editor.picture("job")
    editor.row("fix half").hover()
    editor.row("fix half").get_by_label("Merge a Job").click()
    press(editor.dialog("Merge job"), "Merge")

    expect(editor.row("fix half")).to_contain_text("merged")
    assert "n / 2" in day.world.git("show", "HEAD:calc.py")


def a_chat_shows_text_as_text_and_is_undone(day, editor, page):
    notes = day.world.repo / "notes.txt"
    reply = f"It has **digits** now, in `notes.txt`:\n```\n2\n```\n{MARKUP}"
    day.replies += [call("edit", path="notes.txt", old="two", new="2"), say(reply)]
    chat = tell_chat(editor, "Use digits in the notes")

    expect(chat.locator(".patch")).to_contain_text("Applied")
    assert notes.read_text() == "one\n2\n"
    expect(chat.locator(".reply")).to_contain_text(MARKUP)
    assert chat.locator("img, a").count() == 0
    chat.locator(".patch summary").click()
    editor.picture("chat")
    press(chat, "Undo")

    expect(chat.locator(".patch")).to_contain_text("Undone")
    assert notes.read_text() == "one\ntwo\n"


def a_chats_patch_waits_with_a_native_diff(day, editor, page):
    page.emulate_media(color_scheme="light")
    day.replies += [call("edit", path="notes.txt", old="one", new="uno")]
    day.replies += [call("write", path="requirements.txt", content="babel\n"), say("Both are ready.")]
    chat = tell_chat(editor, "Translate the notes")
    press(chat, "Show all changes")
    expect_diff(page, removed="one", added="uno")
    assert not (day.world.repo / "requirements.txt").exists()
    editor.picture("patch")
    press(chat, "Approve Once")

    expect(chat.locator(".patch").last).to_contain_text("Applied")
    assert (day.world.repo / "requirements.txt").read_text() == "babel\n"


def a_patch_that_a_terminal_approves_is_undone_from_the_palette(day, editor, page):
    day.replies += [call("edit", path="requirements.txt", old="babel", new="babel==2.0"), say("Pinned.")]
    chat = tell_chat(editor, "Pin it")
    expect(chat.locator(".exact")).to_have_text("patch requirements.txt")
    [waiting] = json.loads(day.world.remit("approvals", "--json").stdout)
    assert day.world.remit("approve", waiting["id"]).returncode == 0
    expect(chat.locator(".patch").last).to_contain_text("Applied")
    editor.command("remit: Undo…")
    editor.pick("Undo: Pin it")

    expect(chat.locator(".patch").last).to_contain_text("Undone")
    assert (day.world.repo / "requirements.txt").read_text() == "babel\n"


def a_chat_goes_on_after_a_denial_and_can_be_stopped(day, editor, page):
    day.replies += [call("run", argv=["alembic", "upgrade", "head"]), hold := Hold(say("Too late."))]
    chat = tell_chat(editor, "Migrate the database")
    chat.get_by_label("If you deny").fill("--not today")
    press(chat, "Deny")
    hold.wait()
    assert "--not today" in str(last_text(day.model.requests[-1]))
    press(chat, "Stop")

    expect(chat.locator(".notice").last).to_have_text("Stopped.")
    hold.release()


def a_terminals_job_is_answered_and_rejected_here(day, editor, page):
    page.emulate_media(color_scheme="dark")
    day.replies += [
        call("run", argv=["./manage.py", "migrate", "<b>\u202e\U000e0041\n."]),
        say("They are gone."),
    ]
    page.locator(".activitybar").get_by_role("tab", name="Explorer").click()
    job = day.world.submit(day.model, task="Drop the notes")
    press(editor.toast("remit asks"), "Review")
    inbox = editor.webview(".card:has-text('manage.py')")
    expect(inbox.locator(".exact")).to_have_text("./manage.py migrate '<b>\\u202e\\u{e0041}\\n.'")
    expect(page.locator(".statusbar")).to_contain_text("1 approval")
    inbox.get_by_label("More hosts").fill("db.example.invalid")
    editor.picture("approval")
    press(inbox, "Approve Once")

    expect(editor.row("Drop the notes")).to_contain_text("done")
    assert day.world.changed(day.world.status(job)) == {"notes.txt": "D"}
    assert "--host=db.example.invalid" in day.started.read_text()
    editor.command("remit: Show a Job's Report")
    editor.pick("Drop the notes")
    expect(page.locator(".part.editor .view-lines")).to_contain_text("notes.txt")
    day.replies += [say("Nothing else.")]
    editor.command("remit: Follow Up a Job")
    editor.pick("Drop the notes")
    editor.answer("Follow Up", "-anything else?")
    until(lambda: day.world.status(job)["answer"] == "Nothing else.")
    editor.command("remit: Reject a Job")
    editor.pick("Drop the notes")
    press(editor.dialog("Reject job"), "Reject")
    expect(editor.row("Drop the notes")).to_contain_text("rejected")


def an_app_runs_once_its_build_error_is_mended(day, editor, page):
    """A script stands in for Gradle, and the device is simulated."""
    app = scripted_app(day.apk)
    broken = "#!/bin/sh\necho 'app/Main.java:1: error: not a statement'; exit 1"
    day.world.write(app | {"gradlew": broken, "app/Main.java": "oops\n"})
    editor.command("remit: Run on a Device")
    expect(editor.problem("not a statement")).to_be_visible()

    day.world.write(app)
    editor.command("remit: Run on a Device")
    expect(editor.toast(f"{android_app.APP} runs on")).to_be_visible()
    expect(editor.problem("not a statement")).to_have_count(0)


def a_flow_is_checked_mended_approved_and_reported(day, editor, page):
    editor.command("remit: Check QA Flows")
    expect(editor.problem("tapOnn")).to_contain_text("[Ln 4, Col 1]")
    editor.problem("tapOnn").dblclick()
    expect(page.locator(".squiggly-error")).to_be_visible()
    editor.picture("flow")
    page.locator(".view-line", has_text="tapOnn").get_by_text("tapOnn").dblclick()
    page.keyboard.insert_text("assertVisible")
    editor.command("File: Save")
    expect(editor.problem("tapOnn")).to_have_count(0)

    page.locator(".editor-actions").get_by_label("Run QA Flows").click()
    card = ".card:has-text('clearState')"
    press(editor.webview(card).locator(card), "Approve Once")
    press(editor.toast("1 of 1 flow passed"), "Open Report")
    expect(editor.webview("nav[aria-label=Flows]").locator("h1")).to_contain_text("Passed")
    expect(editor.row("sign-in.yaml")).to_be_visible()
    editor.picture("report")


def a_key_goes_to_the_keychain_on_stdin(day, editor, page):
    editor.command("remit: Store a Key in the Keychain")
    editor.pick("anthropic")
    editor.answer("Key for anthropic", day.model.key)

    expect(editor.toast("is in the keychain")).to_be_visible()
    assert day.model.key in str(day.session.entries())
    assert day.model.key not in day.started.read_text()


def a_missing_program_is_explained(day, editor, page):
    (day.world.folder / "bin/remit").unlink()
    editor.command("remit: Refresh")
    expect(page.locator(".statusbar")).to_contain_text("remit: not found")

    expect(editor.toast("not the absolute path of a program")).to_contain_text("Set the Path")
    editor.picture("missing")
