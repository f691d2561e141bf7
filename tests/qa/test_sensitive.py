"""A sensitive step leaves no screenshot and no typed text, and a credential goes to one place."""

import base64
import html
import json
from urllib.parse import quote, quote_plus

import pytest
from msgspec.structs import replace

from remit.core.errors import RemitError
from remit.core.ui import Bounds, Element
from remit.qa.driver import ActionFailed, DeviceLost, Screen
from tests.support.flows import APP, CRASH, DISPLAY

SECRET = "Quartz-" + "zebra41"
BOUND = {"REMIT_QA_LOGIN": SECRET, "REMIT_QA_LOGIN_FOR": APP}
FORM = "- launchApp\n- tapOn: Sign in\n"


def typing(field, text=SECRET):
    return f"{FORM}- tapOn: {{id: {field}}}\n- inputText: {{text: '{text}', sensitive: true}}\n"


def pictured(flow):
    assert all(bool(each.screenshot) == bool(each.tree) != each.withheld for each in flow.steps)
    return "".join("x" if step.screenshot else "-" for step in flow.steps)


def assert_nothing_kept(studio, text=SECRET):
    kept = studio.all_that_is_kept()
    assert "flow.yaml" in kept
    assert [form for form in (text, text[::-1], "key z") if form.lower() in kept.lower()] == []


def test_a_sensitive_step_leaves_no_screenshot_while_its_text_may_be_on_screen(studio):
    flow = studio.run(
        typing("user") + "- hideKeyboard\n- tapOn: Send\n- takeScreenshot: a\n- tapOn: Continue"
    )

    assert (flow.status, studio.typed(), pictured(flow)) == ("passed", [SECRET], "xxx----x")
    assert_nothing_kept(studio)


def test_a_field_that_shows_it_in_another_form_is_withheld_and_so_is_a_later_screen(studio):
    flow = studio.run(typing("card") + "- hideKeyboard\n- tapOn: Cancel\n- tapOn: Help")

    assert pictured(flow) == "xxx--x-"
    assert_nothing_kept(studio)


def test_a_field_that_comes_back_with_it_is_withheld_again(studio):
    flow = studio.run(typing("card") + "- tapOn: Cancel\n- tapOn: Sign in")

    assert pictured(flow) == "xxx-x-"
    assert_nothing_kept(studio)


def test_a_failure_keeps_no_shot_and_no_nearest_element(studio):
    flow = studio.run(typing("user") + f"- assertVisible: '{SECRET}!'")

    assert (flow.status, pictured(flow), flow.steps[-1].nearest) == ("failed", "xxx--", ())
    assert_nothing_kept(studio)


def test_text_that_comes_up_just_as_the_picture_is_taken_is_not_kept(studio):
    def show_it():
        if studio.driver.values:
            studio.driver.screen = "welcome"

    studio.driver.hooks["screenshot"] = show_it

    assert pictured(studio.run(typing("user") + "- tapOn: Cancel")) == "xxx--"
    assert_nothing_kept(studio)


def test_an_earlier_screen_that_showed_it_is_removed(studio):
    studio.driver.values["user"], studio.driver.screen = SECRET, "welcome"

    flow = studio.run("- tapOn: Welcome.*\n" + typing("user"))

    assert pictured(flow) == "-xxx-"
    assert_nothing_kept(studio)


def test_with_no_field_to_watch_it_lasts_until_the_app_starts_anew(studio):
    flow = studio.run("- launchApp\n- inputText: {text: '4821', sensitive: true}\n- tapOn: List\n- launchApp")

    assert pictured(flow) == "x--x"


def test_what_a_sensitive_tap_shows_is_withheld_until_the_screen_moves_on(studio):
    flow = studio.run(
        "- launchApp\n- tapOn: {text: Help, sensitive: true}\n- assertVisible: Ask us\n- scroll\n- launchApp"
    )

    assert (pictured(flow), flow.steps[1].summary) == ("x---x", "tapOn [hidden]")


def test_a_sensitive_block_covers_its_steps(studio):
    block = "- runFlow: {sensitive: true, commands: [tapOn: {id: user}, inputText: '${WORD}']}"

    assert studio.run(FORM + block, env={"WORD": SECRET}).status == "passed"
    assert_nothing_kept(studio)


def test_typing_into_a_password_field_is_sensitive_unasked(studio):
    flow = studio.run(f"{FORM}- tapOn: {{id: password}}\n- inputText: {SECRET}")

    assert pictured(flow) == "xxx-" and studio.driver.made("type") == [(SECRET, True, "")]
    assert_nothing_kept(studio)


@pytest.mark.parametrize("mark", ["true", "false"])
def test_a_label_that_repeats_it_loses_it(studio, mark):
    step = f"- inputText: {{text: '${{WORD}}', label: 'Type ${{WORD}}', sensitive: {mark}}}"

    flow = studio.run(f"{FORM}- tapOn: {{id: password}}\n{step}", env={"WORD": SECRET})

    assert flow.steps[-1].summary == "Type [hidden]"
    assert_nothing_kept(studio)


def test_later_log_lines_and_crashes_lose_it(studio):
    encoded = base64.b64encode(SECRET.encode()).decode()

    def leak():
        if studio.driver.values:
            studio.driver.lines += [f"sent {SECRET.upper()}", f"token {encoded}", "harmless"]
            studio.driver.crashes.append(replace(CRASH, kind="exception", headline=SECRET, text=SECRET))

    studio.driver.hooks["tap"] = leak

    flow = studio.run(typing("user") + "- tapOn: Send\n- tapOn: Continue")

    assert flow.steps[-2].log == () and flow.steps[-1].log[-1] == "harmless"
    assert encoded[:16] not in studio.all_that_is_kept()
    assert_nothing_kept(studio)


@pytest.mark.parametrize("kind", [ActionFailed, DeviceLost, RuntimeError])
def test_a_drivers_error_does_not_quote_it(studio, kind):
    def fail():
        raise kind(f"could not type {SECRET}")

    studio.driver.hooks["type"] = fail

    assert studio.run(typing("user")).status in ("failed", "error")
    assert_nothing_kept(studio)


def test_a_screen_with_a_known_secret_gets_no_picture(studio):
    flow = studio.run(FORM + "- tapOn: {id: user}\n- inputText: ${API_TOKEN}", env={"API_TOKEN": SECRET})

    assert not flow.steps[-1].screenshot and "REDACTED" in (studio.folder / flow.steps[-1].tree).read_text()
    assert SECRET not in studio.all_that_is_kept()


def test_a_credential_is_typed_where_it_belongs_and_is_sensitive(studio):
    flow = studio.run(FORM + "- tapOn: {id: user}\n- inputText: {credential: login}", environment=BOUND)

    assert studio.driver.made("type") == [(SECRET, True, APP)] and pictured(flow) == "xxx-"
    assert_nothing_kept(studio)


@pytest.mark.parametrize("owner", ["com.example.shop.evil", "https://com.example.shop", ""])
def test_a_credential_is_typed_nowhere_else(studio, owner):
    studio.driver.owner = owner

    flow = studio.run(
        FORM + "- tapOn: {id: user}\n- inputText: {credential: login, optional: true}", environment=BOUND
    )

    assert (flow.status, studio.typed()) == ("error", []) and f"is for {APP}" in flow.message


def test_a_credential_needs_a_focused_field(studio):
    flow = studio.run(FORM + "- inputText: {credential: login}", environment=BOUND)

    assert (flow.status, studio.typed()) == ("failed", [])


@pytest.mark.parametrize(
    "copying",
    [
        "- copyTextFrom: {id: card}",
        "- tapOn: {id: user}\n- inputText: {credential: login}\n- tapOn: Send\n- copyTextFrom: Welcome.*",
    ],
)
def test_a_flow_cannot_copy_a_credential_back(studio, copying):
    commands = f"{FORM}- tapOn: {{id: card}}\n- inputText: {{credential: login}}\n{copying}\n- pasteText"

    flow = studio.run(commands, environment=BOUND)

    assert (flow.status, flow.steps[-1].command) == ("error", "copyTextFrom")


@pytest.mark.parametrize(
    ("environment", "message"),
    [({}, "remit qa credential set login"), ({"REMIT_QA_LOGIN": SECRET}, "bound to nothing")],
)
def test_a_missing_or_unbound_credential_stops_the_run_at_its_start(studio, environment, message):
    with pytest.raises(RemitError, match=message):
        studio.run("- launchApp\n- inputText: {credential: login}", environment=environment)
    assert studio.driver.calls == []


def window(bounds, *children, owner=APP):
    return Element(owner=owner, bounds=Bounds(*bounds), children=children)


OK = Element("OK", owner=APP, bounds=Bounds(100, 400, 300, 500))
TITLE = Element("Copy", owner=APP, bounds=Bounds(250, 50, 400, 100))
VEIL = Element(description="Close navigation menu", bounds=Bounds(320, 0, 400, 800))
DRAWER = window((0, 0, 320, 800), replace(TITLE, bounds=Bounds(20, 50, 200, 100)), OK)
OVERLAYS = {
    "drawer": [window(DISPLAY, DRAWER)],
    "drawer with a veil": [window(DISPLAY, VEIL, DRAWER)],
    "dialog": [window((20, 300, 380, 500), OK)],
    "sheet": [window(DISPLAY, OK)],
    "popup": [window((250, 50, 400, 500), TITLE, OK)],
    "scrim": [window(DISPLAY, Element(description="Dismiss menu", bounds=DISPLAY), TITLE, OK)],
    "bars": [window((0, 0, 400, 100), TITLE, owner="com.android.systemui"), window(DISPLAY, OK)],
}


def covering(studio, windows):
    """Back brings them up, and a tap takes them away. The screenshot still has what is beneath."""
    driver, look = studio.driver, studio.driver.look
    overlay = Screen(Element(bounds=DISPLAY, children=tuple(windows)), is_still=True)
    driver.hooks["press"] = lambda: setattr(driver, "look", lambda css: overlay)
    driver.hooks["tap"] = lambda: setattr(driver, "look", look)


@pytest.mark.parametrize("kind", OVERLAYS)
@pytest.mark.parametrize("leading", ["", "- tapOn: Send\n"], ids=["its field", "a label"])
def test_no_screenshot_shows_it_beneath_a_dialog(studio, kind, leading):
    covering(studio, OVERLAYS[kind])
    flow = studio.run(typing("user") + leading + "- back\n- assertVisible: OK\n- assertVisible: Nothing")

    assert (flow.status, pictured(flow)[-3:]) == ("failed", "---")
    assert_nothing_kept(studio)


@pytest.mark.parametrize("moment", ["tap", "screenshot"])
def test_no_screenshot_shows_it_in_a_toast(studio, moment):
    driver = studio.driver
    driver.hooks[moment] = lambda: setattr(driver, "toast", driver.values.get("user", ""))

    last = studio.run(typing("user") + "- tapOn: Cancel").steps[-1]

    assert last.tree and not last.screenshot
    assert_nothing_kept(studio)


def test_a_dialog_over_a_masked_field_is_pictured(studio):
    covering(studio, OVERLAYS["dialog"])

    assert pictured(studio.run(typing("password") + "- back")) == "xxx-x"


def test_an_id_keeps_no_sensitive_text(studio):
    """On a page it may be a title."""
    plain = studio.driver._element
    studio.driver._element = lambda row, label: (
        replace(plain(row, label), id=f"as {SECRET}") if label == "Sign in" else plain(row, label)
    )
    flow = studio.run(typing("user") + "- tapOn: Cancel\n- tapOn: Sign up")

    assert flow.steps[-1].nearest[0].id == "as [hidden]"
    assert_nothing_kept(studio)


@pytest.mark.parametrize("text", ["kö&7 q9", 'p@"s<é', "Quartz & zébra/41"])
def test_a_later_log_or_crash_keeps_no_encoded_form(studio, text):
    forms = [
        quote(text),
        quote_plus(text),
        quote(quote_plus(text)),
        json.dumps(text)[1:-1],
        html.escape(text),
    ]
    forms.append(base64.b64encode(text.encode()).decode().rstrip("="))

    def log_them(_, step):
        if step.summary.endswith('"Cancel"'):
            studio.driver.lines += [f"sent {each}" for each in forms]
            studio.driver.crashes.append(replace(CRASH, headline=" | ".join(forms)))

    flow = studio.run(typing("user", text) + "- tapOn: Cancel\n- back", progress=log_them)

    assert flow.steps[-1].log == ("[hidden]",) * len(forms)
    assert flow.steps[-1].crashes[0].headline == " | ".join(["[hidden]"] * len(forms))


@pytest.mark.parametrize(
    "command",
    [
        "extendedWaitUntil: {visible: %s, timeout: 0}",
        "scrollUntilVisible: {element: %s, timeout: 0}",
        "tapOn: {containsDescendants: [%s]}",
    ],
)
def test_the_mark_counts_within_a_selector_too(studio, command):
    flow = studio.run("- launchApp\n- " + command % f"{{text: {SECRET}, sensitive: true}}")

    assert (flow.status, pictured(flow)) == ("failed", "x-")
    assert_nothing_kept(studio)


def test_the_mark_in_a_header_is_refused(studio):
    with pytest.raises(RemitError, match="goes on a step"):
        studio.run("- launchApp", "sensitive: true")
