import pytest

from remit.apps.probing import Prober
from remit.gate.calling import AppGate
from remit.policy.effects import Standing
from tests.calling.support import Answer, parameter, shop

PAGE = Answer(b"<html>", headers={"Content-Type": "text/html"})
ACTING = {
    "/logout": {"get": {"operationId": "logout"}},
    "/api.php": {
        "get": {"parameters": [parameter("action", required=True, schema={"enum": ["delete", "query"]})]}
    },
    "/pets/{id}/delete": {"post": {"operationId": "drop"}},
}


def probed(bench, answer):
    bench.server.answer = answer
    findings = list(Prober(bench.caller, AppGate(bench.record, Standing(read_only=True)), "shop").findings())
    assert {each.method for each in bench.server.seen} <= {"GET", "OPTIONS"}
    assert [each for each in bench.server.lines() if "logout" in each or "delete" in each] == []
    verified = {each.name for each in bench.catalog.listings() if each.provenance == "verified"}
    assert verified >= {each.name for each in findings if each.result == "verified"}
    return {each.removeprefix("shop_") for each in verified}


@pytest.mark.parametrize(
    "answer",
    [
        lambda seen: PAGE,
        lambda seen: {"path": seen.target},
        lambda seen: Answer(status=401),
        lambda seen: Answer(status=302, headers={"Location": "/login"}),
        lambda seen: Answer(status=401, headers={"Allow": "GET, POST, PATCH, DELETE"}),
        lambda seen: Answer(headers={"Allow": "GET, POST", "Access-Control-Allow-Methods": "DELETE"}),
        lambda seen: PAGE if seen.target.startswith("/pets") else Answer(status=404),
    ],
)
def test_what_an_app_says_to_everything_verifies_nothing(bench, answer):
    bench.offer(shop(paths=ACTING))

    assert probed(bench, answer) == set()


def test_a_reply_verifies_its_read_and_an_allow_header_a_write(bench):
    bench.offer(shop(paths=ACTING))
    status = 405
    allow = {"/pets": "GET, POST", "/pets/": "GET, PATCH"}

    def answer(seen):
        if not (methods := allow.get(seen.target.rstrip("0123456789"))):
            return PAGE
        return Answer(status=status, headers={"Allow": methods}) if seen.method == "OPTIONS" else []

    assert probed(bench, answer) == {"listPets", "addPet", "getPet", "editPet"}
    allow["/pets"] = "GET"
    assert probed(bench, answer) == {"listPets", "addPet", "getPet", "editPet"}  # a 405 may list only some
    status = 200
    assert probed(bench, answer) == {"listPets", "getPet", "editPet"}
