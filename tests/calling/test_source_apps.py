"""Calls of tools that were read from source code, which declares less than a document does."""

import pytest

from remit.apps.catalog import UnknownTool
from remit.core.errors import ToolError
from tests.calling.support import Answer

APP = """
from flask import Flask
app = Flask(__name__)
@app.get("/notes")
def note_list(): ...
@app.get("/notes/<pk>")
def note_retrieve(pk): ...
@app.post("/notes")
def note_add(): ...
"""


@pytest.fixture
def notes(bench):
    (bench.folder / "app.py").write_text(APP)
    bench.sync_from(str(bench.folder), option="--source", base_url=bench.server.origin, name="notes")
    return bench


def test_a_number_fits_a_parameter_that_takes_text(notes):
    assert notes.sent("note_retrieve", {"pk": 3}).target == "/notes/3"
    with pytest.raises(ToolError, match="pk"):
        notes.call("note_retrieve", {"pk": True})


def test_a_wrong_name_leads_to_the_right_one(notes):
    with pytest.raises(ToolError, match="`other_query` takes any"):
        notes.call("note_list", {"q": "tea"})
    with pytest.raises(UnknownTool) as unknown:
        notes.call("list_notes")
    assert unknown.value.hint.startswith("The nearest are: notes_note_list")


def test_the_next_page_may_be_in_an_undeclared_parameter(notes):
    notes.server.answer = lambda seen: {"next": "/notes?q=tea&page=2"}
    following = notes.call("note_list", {"other_query": {"q": "tea"}}).next_page

    assert notes.sent("note_list", following).target == "/notes?q=tea&page=2"


def test_a_page_is_given_as_its_text_and_links(notes):
    page = b"<head><style>p {}</style></head><p>Buy <a href='/notes/3'>tea</a>"
    notes.server.answer = lambda seen: Answer(page, headers={"Content-Type": "text/html"})

    assert notes.call("note_list").text == "Buy tea </notes/3>"


def test_a_redirect_to_the_login_page_is_explained(notes):
    notes.server.answer = lambda seen: Answer(b"", 302, {"Location": "/login?next=/notes"})

    assert "wants a valid credential" in notes.call("note_list").notes[-1]


@pytest.mark.parametrize(
    ("code", "place", "status"),
    [
        (302, "/notes/login-tips", "ok"),
        (302, "/accounts/login/?next=/", "failed"),
        (303, "/sign_in", "failed"),
    ],
)
def test_a_form_that_redirects_was_handled_unless_it_asks_for_a_login(notes, code, place, status):
    notes.server.answer = lambda seen: Answer(b"", code, {"Location": place})

    assert notes.call("note_add").status == status
