import base64
import json
import secrets
from types import SimpleNamespace
from urllib.parse import parse_qsl

import pytest

from remit.apps.auth import flows
from remit.apps.auth.logins import OAuthClient
from remit.apps.auth.tokens import TokenServer
from tests.calling.support import Answer, call_tool, parameter, serving, shop, stored, sync
from tests.chat.support import run
from tests.support.model_server import call, say
from tests.support.secret_service import Session


@pytest.fixture
def keychain(world):
    with Session(world) as session:
        session.start_keyring()
        yield session


def login(world, *options, status=0, **how):
    done = world.remit("login", *options, **how)
    assert done.returncode == status and "Unexpected" not in done.stderr, done.stderr
    return done


def with_oauth(origin="", **more):
    flow = {"tokenUrl": f"{origin}/token", "deviceAuthorizationUrl": f"{origin}/device", "scopes": {}}
    flows = {"clientCredentials": flow, "deviceAuthorization": flow}
    return shop(components={"securitySchemes": {"oauth": {"type": "oauth2", "flows": flows}}}, **more)


class Provider:
    """A stand-in for an OAuth server whose refresh tokens are good once, and for the app that trusts it."""

    def __init__(self, seconds=3600):
        self.issued, self.forms, self.seconds, self.pending, self.is_revoked = [], [], seconds, 1, False

    def __call__(self, seen):
        if seen.target == "/device":
            return {"device_code": "d", "user_code": "WDJB", "verification_uri": "/activate", "interval": 1}
        if seen.target != "/token":
            is_good = self.issued and seen.headers["authorization"] == f"Bearer {self.issued[-1]}"
            return {"echo": self.issued} if is_good and not self.is_revoked else Answer(status=401)
        self.forms.append(form := dict(parse_qsl(seen.body.decode())))
        if "device_code" in form and self.pending:
            self.pending -= 1
            return Answer({"error": "authorization_pending"}, 400)
        if form["grant_type"] == "refresh_token" and form["refresh_token"] != self.issued[-2]:
            return Answer({"error": "invalid_grant"}, 400)
        self.issued += [secrets.token_hex(8), secrets.token_hex(8)]
        self.is_revoked = False
        return {"refresh_token": self.issued[-2], "access_token": self.issued[-1], "expires_in": self.seconds}


def test_each_kind_of_credential_goes_in_its_place_and_is_hidden(world, app):
    values = {name: "v" + secrets.token_hex(6) for name in "ABCD"}
    needs_key = {
        "get": {
            "operationId": "me",
            "parameters": [parameter("key", required=True), parameter("c", "cookie")],
        }
    }
    schemes = {"theKey": {"type": "apiKey", "in": "query", "name": "key"}}
    sync(world, app, shop(paths={"/me": needs_key}, components={"securitySchemes": schemes}))
    app.answer = lambda seen: [seen.target, *seen.headers.values()]
    login(world, "--bearer", "--secret", "env:A")
    login(world, "--api-key", "theKey", "--secret", "env:B")
    login(world, "--api-key", "sid", "--in", "cookie", "--secret", "env:C")
    login(world, "--api-key", "X-Key", "--secret", "env:D")
    shown = call_tool(world, "me", {"c": "1"}, env=values).stdout
    login(world, "--basic", "ada", "--secret", "env:A")
    shown += call_tool(world, "me", env=values).stdout

    first, second = app.seen
    pair = base64.b64encode(f"ada:{values['A']}".encode()).decode()
    assert (first.target, first.headers["cookie"]) == (f"/me?key={values['B']}", f"c=1; sid={values['C']}")
    assert (first.headers["authorization"], first.headers["x-key"]) == (f"Bearer {values['A']}", values["D"])
    assert second.headers.get_all("authorization") == [f"Basic {pair}"]
    assert [
        each for each in (*values.values(), pair) if each.encode() in shown.encode() + stored(world)
    ] == []


def test_a_typed_secret_lives_in_the_keychain_until_the_app_is_removed(world, app, keychain):
    sync(world, app)
    login(world, "shop", "--bearer", feed=f"\ufeff{(token := secrets.token_hex(16))}\r\n")
    call_tool(world, "listPets")

    assert app.seen[0].headers["authorization"] == f"Bearer {token}" and token.encode() not in stored(world)
    assert token in str(keychain.entries())
    world.remit("sync", "--remove", "shop")
    assert token not in str(keychain.entries())


def test_a_model_never_reads_a_keychains_value_from_a_file(world, app, keychain):
    world.commit({"notes.txt": f"Mine is {(token := 'plain' + secrets.token_hex(4))}.\n"})
    sync(world, app)
    login(world, "--bearer", feed=token)

    ran = run(world, [call("read", path="notes.txt"), say("Done.")])

    assert "Mine is [REDACTED" in ran.results[0] and token not in ran.sent


def test_a_new_value_is_read_after_a_401(bench, monkeypatch):
    monkeypatch.setenv("SHOP_FILE", str(file := bench.folder / "value"))
    bench.offer(auth_headers=["X-Key: env:SHOP"])
    bench.server.answer = lambda seen: Answer(status=200 if seen.headers["x-key"] == "the new" else 401)
    codes = []
    for value in ("the old", "the new"):
        file.write_text(value)
        codes.append(bench.call("listPets").code)

    assert codes == [401, 200]


def test_a_secret_is_kept_nowhere_else_and_never_echoed(world, app):
    sync(world, app)
    token = secrets.token_hex(16)

    done = [
        login(world, "--bearer", feed=token, status=1),
        login(world, "--bearer", "--secret", token, status=2),
        login(world, "--bearer", token, status=2),
        login(world, "shop", "--bearer", token, status=2),
    ]

    assert token.encode() not in "".join(each.stderr for each in done).encode() + stored(world)


def test_a_credential_is_bound_to_the_origin_that_the_user_named(world, app):
    env = {"A": secrets.token_hex(16)}
    with serving() as other:
        world.write({"api.json": json.dumps(shop(servers=[{"url": other.origin}]))})
        world.remit("sync", "--openapi", "api.json", "--name", "shop")
        assert "--base-url" in login(world, "--bearer", "--secret", "env:A", status=2).stderr
        world.remit("sync", "--name", "shop", "--base-url", app.origin)
        login(world, "--bearer", "--secret", "env:A")
        assert call_tool(world, "listPets", env=env).returncode == 0
        world.remit("sync", "--name", "shop", "--base-url", other.origin)

        assert f"is for {app.origin}" in call_tool(world, "listPets", env=env).stderr
    assert (len(app.seen), other.seen) == (1, [])


def test_a_documents_token_url_elsewhere_needs_the_users_word(world, app):
    env = {"A": (secret := secrets.token_hex(8))}
    options = ("--oauth", "client", "--client-id", "my app", "--secret", "env:A", "--scope", "pets")
    app.answer = provider = Provider()
    with serving(provider) as other:
        sync(world, app, with_oauth(other.origin))
        assert other.origin in login(world, *options, env=env, status=2).stderr and other.seen == []
        login(world, *options, "--token-url", f"{other.origin}/token", env=env)
        assert call_tool(world, "listPets", {}, "--dry-run", env=env).returncode == 0 and len(other.seen) == 1
        done = call_tool(world, "listPets", env=env)

    assert (
        other.seen[1].headers["authorization"]
        == "Basic " + base64.b64encode(f"my+app:{secret}".encode()).decode()
    )
    assert provider.forms[1] == {"grant_type": "client_credentials", "scope": "pets"}
    assert done.returncode == 0 and provider.issued[-1] not in done.stdout


def test_a_token_request_follows_no_redirect(world, app):
    with serving() as other:
        app.answer = lambda seen: Answer(status=307, headers={"Location": f"{other.origin}/token"})
        sync(world, app, with_oauth())
        login(
            world, "--oauth", "client", "--client-id", "a", "--secret", "env:A", env={"A": "b" * 9}, status=1
        )

    assert (app.lines(), other.seen) == (["POST /token"], [])


def test_the_device_flow_and_what_follows_a_refused_token(world, app, keychain):
    app.answer = provider = Provider()
    sync(world, app, with_oauth())

    assert "enter WDJB" in login(world, "--oauth", "device", "--client-id", "a").stderr
    app.seen.clear()
    provider.is_revoked = True
    assert call_tool(world, "listPets").returncode == 0
    provider.is_revoked = True
    assert [call_tool(world, "addPet", {}, "--confirm").returncode for _ in range(2)] == [1, 0]
    assert app.lines() == ["GET /pets", "POST /token", "GET /pets", "POST /pets", "POST /token", "POST /pets"]
    assert [each for each in provider.issued if each.encode() in stored(world)] == []


def test_the_device_flow_outlasts_a_rate_limit_and_a_passing_fault(bench, monkeypatch):
    waits, provider = [], Provider()
    faults = [Answer({"error": "slow_down"}, 429), Answer(status=503)]
    bench.server.answer = lambda seen: faults.pop() if seen.target == "/token" and faults else provider(seen)
    monkeypatch.setattr(flows, "time", SimpleNamespace(sleep=waits.append, monotonic=lambda: sum(waits)))
    origin = bench.server.origin
    client = OAuthClient("device", "a", f"{origin}/token", resource=f"{origin}/mcp")

    tokens = flows.by_device(TokenServer(client, "", bench.record, "user"), f"{origin}/device", print)
    assert (tokens.access_token, waits) == (provider.issued[-1], [1, 6, 11, 11])
    assert provider.forms[-1]["resource"] == f"{origin}/mcp"


def test_processes_take_turns_to_refresh(world, app, keychain):
    app.answer = provider = Provider(seconds=1)
    sync(world, app, with_oauth())
    login(world, "--oauth", "device", "--client-id", "a")
    provider.seconds = 3600

    processes = [world.start("call", "listPets") for _ in range(3)]

    assert [each.communicate()[1] for each in processes] == ["HTTP 200 OK\n"] * 3
    assert [each["grant_type"] for each in provider.forms].count("refresh_token") == 1
