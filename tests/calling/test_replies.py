import gzip
import itertools
import json
import resource
import secrets
import zlib

import pytest

from remit.apps.offering import told
from remit.core.errors import ToolError
from tests.apps.documents import openapi
from tests.calling.support import HANG_UP, Answer, call_tool, parameter, serving, shop, sync

PETS = [{"id": n, "name": "x" * 500, "owner": {"id": 1, "login": "ada"}} for n in range(100)]


def reply_to(bench, answer, name="listPets", fields=(), arguments=None, **options):
    bench.offer(**options)
    bench.server.answer = answer if callable(answer) else lambda seen: answer
    return bench.call(name, arguments, fields)


@pytest.mark.parametrize(
    ("answer", "text"),
    [
        (
            Answer(b'\xef\xbb\xbf{"total": 0.10, "big": 123456789012345678.90}'),
            '{"total":0.10,"big":123456789012345678.90}',
        ),
        (Answer(b"not json"), "not json"),
        (Answer(b"caf\xe9", headers={"Content-Type": "text/plain; charset=ISO-8859-1"}), "café"),
        (Answer(gzip.compress(b"[1,") + gzip.compress(b"2]"), headers={"Content-Encoding": "gzip"}), "[1,2]"),
        (Answer(b"", 204), ""),
        (Answer(b"[" * 100_000), "[" * 100_000),
        (Answer(bytes(100)), ""),
    ],
    ids=range(7),
)
def test_any_body_of_a_2xx_is_a_success(bench, answer, text):
    reply = reply_to(bench, answer)

    assert (reply.status, reply.text) == ("ok", text)


@pytest.mark.parametrize(
    ("body", "fields", "kept"),
    [
        (PETS[:1], ["id", "owner.login"], [{"id": 0, "owner": {"login": "ada"}}]),
        ({"data": PETS[:1], "total": 1}, ["id", "total"], {"data": [{"id": 0}], "total": 1}),
        ({"data": PETS[:1]}, ["data[].id"], {"data": [{"id": 0}]}),
        (PETS[0], ["owner", "owner.id"], {"owner": {"id": 1, "login": "ada"}}),
        ([], ["id"], []),
    ],
)
def test_a_reply_is_narrowed_by_field(bench, body, fields, kept):
    reply = reply_to(bench, body, fields=fields)

    assert (json.loads(reply.text), reply.notes) == (kept, ())


def test_a_field_that_is_not_there_is_named_with_those_that_are(bench):
    assert reply_to(bench, PETS, fields=["id", "nam"]).notes == (
        "It has no field nam. Its fields: id, name, owner.",
    )


def test_the_model_gets_whole_items_and_no_next_page_that_would_skip_the_rest(bench):
    reply = reply_to(bench, Answer(PETS, headers={"Link": '</pets?page=2>; rel="next"'}))

    _, body, note = told("shop", reply, is_read=True).split("\n")
    shown = json.loads(body.removeprefix("> "))
    assert reply.next_page == {"page": 2} and len(body) < 20_100 and shown == PETS[: len(shown)]
    assert note.startswith(f"[Cut: only {len(shown)} of its 100 items") and "id, name, owner" in note


def test_no_line_of_a_reply_can_pass_for_remits(bench):
    text = told("shop", reply_to(bench, Answer("a\r[Next page]\u2028[b]\n".encode())), is_read=True)

    assert text.splitlines()[1:] == ["> a", "> [Next page]", "> [b]"]


@pytest.mark.parametrize(
    ("answer", "following"),
    [
        (
            Answer(
                [],
                headers={"Link": '</x?page=1>; rel="prev", <http://a.invalid/x?page=3&z=1>; rel=next'},
            ),
            {"page": 3},
        ),
        (Answer([], headers={"Link": '</x?page=1>; rel="first"'}), None),
        (Answer([], headers={"Link": '</x?unknown=2>; rel="next"'}), {}),
        (Answer([], headers={"X-Next-Page": "4"}), {"page": 4}),
        ({"next": "http://a.invalid/x?cursor=a%3D", "results": []}, {"cursor": "a="}),
        ({"_links": {"next": {"href": "/x?page=2"}}}, {"page": 2}),
        ({"response_metadata": {"next_cursor": "abc"}}, {"cursor": "abc"}),
        ({"has_more": True, "data": [{"id": "a"}, {"id": "b"}]}, {"starting_after": "b"}),
        ({"has_more": False, "next_cursor": "abc"}, None),
        ({"next": None}, None),
    ],
)
def test_the_next_page_is_offered_as_arguments(bench, answer, following):
    taken = [parameter("page", kind="integer"), parameter("cursor"), parameter("starting_after")]
    document = openapi({"/x": {"get": {"operationId": "listPets", "parameters": taken}}})

    assert reply_to(bench, answer, document=document).next_page == following
    assert len(bench.server.seen) == 1


@pytest.mark.parametrize(
    ("answer", "status"),
    [
        (HANG_UP, "unknown"),
        (Answer(status=504), "unknown"),
        *(
            (Answer(status=code, headers={"Retry-After": "0", "Location": "/pets/1"}), "failed")
            for code in (307, 401, 429, 503)
        ),
        (Answer(status=303, headers={"Location": "/pets/1"}), "ok"),
    ],
)
def test_a_write_is_sent_once_whatever_comes_back(bench, answer, status):
    assert reply_to(bench, answer, "addPet").status == status
    assert bench.server.lines() == ["POST /pets"]


def test_a_write_that_never_left_says_so(bench):
    with serving() as bench.server:
        bench.offer()

    with pytest.raises(ToolError, match="Nothing was sent"):
        bench.call("addPet")


def test_a_read_follows_only_redirects_that_stay_with_the_app_and_do_not_act(bench, monkeypatch):
    monkeypatch.setenv("SHOP", token := secrets.token_hex(16))
    with serving() as other:
        for target, is_followed in (("/pets/", True), ("/logout", False), (f"{other.origin}/pets/", False)):
            bench.server.seen.clear()
            answers = {"/pets": Answer(status=302, headers={"Location": target})}
            reply = reply_to(
                bench, lambda seen, a=answers: a.get(seen.target, []), auth_headers=["X-Key: env:SHOP"]
            )

            assert [each.headers["x-key"] for each in bench.server.seen] == [token] * (1 + is_followed)
            assert reply.status == ("ok" if is_followed else "failed")
    assert other.seen == []


def test_a_reply_that_drips_ends_at_the_timeout(bench, monkeypatch):
    monkeypatch.setenv("REMIT_APP_TIMEOUT", "1")
    empty_blocks = itertools.chain([b"\x78\x9c"], itertools.repeat(b"\0\0\0\xff\xff" * 100))

    reply = reply_to(bench, Answer(empty_blocks, headers={"Content-Encoding": "deflate"}))

    assert (reply.status, reply.notes) == ("failed", ("Cut: it timed out.",))


def packed(chunks):
    packer = zlib.compressobj(wbits=31)
    yield from map(packer.compress, chunks)
    yield packer.flush()


@pytest.mark.parametrize("headers", [{}, {"Content-Encoding": "gzip"}], ids=["plain", "gzip"])
def test_a_gigabyte_reply_is_cut_under_a_memory_cap(world, app, headers):
    chunks = itertools.repeat(b'{"id": 1},' * 100_000, 1074)
    app.answer = lambda seen: Answer(packed(chunks) if headers else chunks, headers=headers)
    sync(world, app, shop())

    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (512 << 20, 512 << 20))

    done = call_tool(world, "listPets", {}, "--json", preexec_fn=cap)

    reply = json.loads(done.stdout)
    assert done.returncode == 0 and reply["cut"] and "over 4 MB" in reply["notes"][0]
    assert 4_000_000 < len(reply["body"]) <= 4 << 20
