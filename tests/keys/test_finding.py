"""Which key a model gets, and which model a user gets."""

import subprocess
import sys
import time

import pytest

from remit.core.errors import Blocked, RemitError, UsageError
from remit.jobs import consent, keys
from remit.jobs.configuration.settings import Settings
from remit.models.providers import resolve
from remit.secrets import keychain
from tests.support.fake_secrets import token
from tests.support.secret_service import SECRETS

KEY, OTHER = token(seed=1), token(seed=2)
HERE, THERE = "http://127.0.0.1:1/v1", "http://127.0.0.1:2/v1"
CLOUD = resolve("openai/gpt-5.2", {"OPENAI_BASE_URL": HERE})
LOCAL = resolve("local/small", {"REMIT_LOCAL_URL": HERE})


def test_the_environment_comes_before_the_keychain(world, session, enter):
    enter()
    keys.store("openai", KEY, HERE, may_prompt=False)
    (world.home / "key").write_text(f"\ufeff{OTHER}\r\n")
    env = {"OPENAI_BASE_URL": HERE}

    assert keys.find(CLOUD, env, Settings()) == keys.Key(KEY, "the keychain")
    session.lock()
    found = keys.find(CLOUD, env | {"OPENAI_API_KEY": OTHER}, Settings())
    assert found == keys.Key(OTHER, "OPENAI_API_KEY") and OTHER not in f"{found} {found!r}"
    found = keys.find(CLOUD, env | {"OPENAI_API_KEY_FILE": str(world.home / "key")}, Settings())
    assert found == keys.Key(OTHER, "OPENAI_API_KEY_FILE")


@pytest.mark.parametrize("address", [{}, {"OPENAI_BASE_URL": THERE}, {"OPENAI_BASE_URL": "nonsense"}])
def test_a_key_in_the_environment_is_for_that_environments_address(address):
    assert keys.from_environment(CLOUD, {"OPENAI_API_KEY": KEY} | address, Settings()) is None


def test_a_stored_key_is_for_the_address_that_it_was_stored_for(session, enter):
    enter()
    for name in ("openai", "local"):
        keys.store(name, KEY, THERE, may_prompt=False)

    with pytest.raises(Blocked, match=f"is for {THERE}, not {HERE}"):
        keys.from_keychain(CLOUD)
    assert keys.from_keychain(LOCAL) is None


def test_a_locked_keychain_blocks_but_is_not_asked_for_a_local_server_without_a_key(session, enter):
    enter()
    assert keys.from_keychain(CLOUD) is None
    session.lock()

    with pytest.raises(Blocked, match="is locked") as raised:
        keys.from_keychain(CLOUD)
    assert raised.value.reason == "key"
    assert keys.from_keychain(LOCAL) is None


def test_a_keychain_that_has_gone_blocks_only_if_it_had_the_key(session, enter):
    enter()
    keys.store("local", KEY, HERE, may_prompt=False)
    session.stop_keyring()

    assert keys.from_keychain(CLOUD) is None
    with pytest.raises(Blocked, match="no keychain"):
        keys.from_keychain(LOCAL)


def test_no_prompt_is_opened_to_unlock_or_to_create_a_keyring(bus, enter):
    enter()
    called = []

    def locked(method, arguments):
        called.append(method)
        return "v", (("b", True) if arguments[-1] == "Locked" else ("s", "Login"),)

    with bus.serving(SECRETS, locked), pytest.raises(keychain.Unavailable, match="is locked"):
        keychain.read("openai")
    assert set(called) == {"Get"}
    bus.start_keyring(with_default=False)
    with pytest.raises(keychain.Absent, match="no default keyring"):
        keychain.write("openai", KEY)


def test_a_keychain_that_never_answers_is_given_up_on(bus, enter, monkeypatch):
    enter()
    monkeypatch.setattr(keychain, "_SECONDS", 0.3)
    began = time.monotonic()
    with bus.serving(SECRETS, lambda *_: None), pytest.raises(Blocked, match="did not answer"):
        keys.from_keychain(CLOUD)
    assert time.monotonic() - began < 10


@pytest.mark.parametrize("address", [None, "autolaunch:"])
def test_without_a_bus_nothing_heavy_is_imported(world, address):
    code = """if True:
        import os, sys
        from remit.jobs import consent, notify
        from remit.jobs.configuration.settings import Settings
        assert consent.model_if_any(None, Settings()) is None
        notify.notify(None, None, os.environ, private=False)
        assert not {"keyring", "jeepney", "secretstorage", "apprise"} & set(sys.modules)
    """
    env = world.env | ({"DBUS_SESSION_BUS_ADDRESS": address} if address else {})
    subprocess.run([sys.executable, "-c", code], env=env, check=True)


def test_a_provider_whose_key_is_only_in_the_keychain_is_chosen(world, session, enter):
    enter(OPENAI_BASE_URL=HERE)
    assert consent.model_if_any(None, Settings()) is None
    keys.store("openai", KEY, HERE, may_prompt=False)
    assert consent.model_if_any(None, Settings()).provider == "openai"

    enter(REMIT_HOME=str(world.home / "another"))
    assert consent.choose_model(None, Settings()).provider == "openai"
    session.lock()
    enter()
    assert consent.choose_model(None, Settings()).provider == "openai"
    enter(ANTHROPIC_API_KEY=OTHER)
    assert consent.choose_model(None, Settings()).provider == "anthropic"


def test_a_saved_server_yields_to_the_environment_and_names_no_cloud_provider(enter):
    enter()
    assert consent.choose_model(None, Settings(servers={"local": HERE})).base_url == HERE
    with pytest.raises(RemitError, match="no local provider"):
        consent.choose_model("openai", Settings(servers={"openai": HERE}))
    enter(REMIT_LOCAL_URL=THERE)
    assert consent.choose_model(None, Settings(servers={"local": HERE})).base_url == THERE


def test_local_only_passes_over_cloud_models_and_refuses_one_that_is_named(enter):
    enter(REMIT_MODEL="openai/gpt-5.2", OPENAI_API_KEY=KEY)
    for settings in (Settings(model="anthropic"), Settings(model="ollama/gpt-oss:120b-cloud")):
        with pytest.raises(Blocked) as raised:
            consent.choose_model(None, settings, local_only=True)
        assert raised.value.reason == "no_local_model"

    enter(REMIT_MODEL="openai/gpt-5.2", OPENAI_API_KEY=KEY, REMIT_LOCAL_URL=HERE)
    assert consent.choose_model(None, Settings(model="local/small"), local_only=True) == LOCAL
    assert consent.choose_model(None, Settings(model="anthropic"), local_only=True).base_url == HERE
    for named in ("openai/gpt-5.2", "ollama/gpt-oss:120b-cloud"):
        with pytest.raises(UsageError, match="not a local model"):
            consent.choose_model(named, Settings(), local_only=True)
