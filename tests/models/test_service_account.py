import json
import sys

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from google.auth import jwt

from remit.core.errors import Blocked
from remit.models.providers import key_for, resolve
from tests.support.model_client import Client
from tests.support.model_server import ModelServer, say

PEM = serialization.Encoding.PEM


@pytest.fixture(scope="module")
def signer():
    return rsa.generate_private_key(65537, 2048)


@pytest.fixture
def account(signer, tmp_path):
    def write(**changes):
        pem = signer.private_bytes(PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
        fields = {"type": "service_account", "project_id": "own", "client_email": "me@own.test"}
        fields |= {"private_key_id": "one", "private_key": pem.decode()} | changes
        (tmp_path / "key.json").write_text(json.dumps(fields, indent=2), "utf-8-sig", newline="\r\n")
        return {"GOOGLE_APPLICATION_CREDENTIALS": str(tmp_path / "key.json"), "GOOGLE_CLOUD_API_KEY": ""}

    return write


def test_it_signs_a_token_that_googles_library_verifies(account, signer):
    with ModelServer([say("Hi")]) as server, Client(server.env("vertex") | account()) as client:
        with pytest.raises(Blocked):
            client.step()
        server.key = server.headers[0]["authorization"].removeprefix("Bearer ")
        assert client.step().text == "Hi"
    public = signer.public_key().public_bytes(PEM, serialization.PublicFormat.SubjectPublicKeyInfo)
    claims = jwt.decode(server.key, {"one": public})
    assert claims["iss"] == claims["sub"] == "me@own.test"
    assert (claims["exp"] - claims["iat"], claims["scope"].rpartition("/")[2]) == (3600, "cloud-platform")
    assert "/projects/own/locations/global/" in client.model.base_url


def test_it_travels_as_any_other_key(account):
    model = resolve("vertex", account())
    key = key_for(model, account() | {"GOOGLE_API_KEY": "for something else"})
    assert key_for(model, {"GOOGLE_CLOUD_API_KEY": key}) == key


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"type": "authorized_user"}, "borrows no login"),
        ({"type": "external_account"}, "borrows no login"),
        ({"private_key": "hunter2"}, "damaged"),
        ({"private_key": ["hunter2"]}, "not a Google key file"),
    ],
)
def test_any_other_file_blocks(account, changes, said):
    with (
        ModelServer() as server,
        pytest.raises(Blocked, match=said) as raised,
        Client(server.env("vertex") | account(**changes)) as client,
    ):
        client.step()
    assert (raised.value.reason, server.connections) == ("key", 0)
    assert "hunter2" not in str(raised.value)


def test_a_missing_extra_gives_its_install_line(account, monkeypatch):
    with ModelServer() as server, Client(server.env("vertex") | account()) as client:
        monkeypatch.setitem(sys.modules, "cryptography", None)
        with pytest.raises(Blocked, match=r"pip install '\.\[vertex\]'"):
            client.step()
    assert client.attempts == []
