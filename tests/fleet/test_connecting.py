"""Addresses, passwords and TLS."""

import asyncio
import os
import ssl
import subprocess
import sys
import threading
from contextlib import closing, contextmanager, suppress

import pytest

from remit.core.errors import RemitError
from remit.effects.fleet import postgres
from remit.effects.fleet.postgres import Address
from remit.effects.fleet.temporal import Temporal
from remit.gate import trust
from remit.jobs.doctor.fleet import fleet
from remit.jobs.doctor.setup import checked
from remit.jobs.fleet import connecting, dispatcher, joining
from remit.jobs.fleet.submitting import placement
from remit.jobs.request import Request
from remit.ledger.log import Ledger
from remit.secrets import keychain
from tests.support.fleet import OwnPostgres, free_port, started


@pytest.mark.parametrize(
    ("url", "mode"),
    [
        ("postgresql://u@db.invalid/remit", "verify-full"),
        ("postgresql://u@localhost,db.invalid/remit", "verify-full"),
        ("postgresql://u@db.invalid/remit?sslmode=disable", "disable"),
        ("postgres://u@127.0.0.1:5/remit", None),
        ("postgresql:///remit?host=/run/postgresql", None),
    ],
)
def test_a_database_elsewhere_must_prove_who_it_is(url, mode):
    assert Address(url).options.get("sslmode") == mode


@pytest.mark.parametrize(
    "url",
    [f"postgresql://u:{each}@h/d" for each in ("hun@ter2", "hun/ter2", "hun%zzter2")]
    + ["mysql://u:hunter2@h/d"],
)
def test_a_garbled_url_is_refused_and_not_shown(url):
    with pytest.raises(RemitError, match="not a PostgreSQL URL") as raised:
        Address(url)
    assert "ter2" not in str(raised.value)


@pytest.mark.parametrize(
    ("address", "has_tls"),
    [
        (" temporal.invalid ", True),
        ("http://temporal.invalid:7233", False),
        ("localhost:7233", False),
        ("[::1]:7233", False),
        ("https://127.0.0.1:7233/", True),
    ],
)
def test_temporal_elsewhere_needs_tls_unless_the_address_says_otherwise(address, has_tls):
    assert bool(Temporal({"REMIT_TEMPORAL_ADDRESS": address}, "f").tls) == has_tls


@pytest.mark.servers
@pytest.mark.parametrize("source", ["url", "variable", "file", "keychain"])
def test_the_password_is_known_to_the_redactor_and_in_no_file_or_message(
    world, postgres, monkeypatch, source
):
    password, name = os.urandom(12).hex(), postgres.new_database()
    postgres.run(
        name, f"CREATE ROLE {name} LOGIN PASSWORD '{password}'; ALTER DATABASE {name} OWNER TO {name}"
    )
    monkeypatch.setenv("REMIT_HOME", str(world.remit_home))
    monkeypatch.setattr(keychain, "read", (stored := {}).get)
    monkeypatch.setattr(keychain, "write", lambda name, value, may_prompt: stored.update({name: value}))

    def give(value):
        monkeypatch.setenv(
            "REMIT_DATABASE_URL", postgres.url(name, f"{name}:{value}" if source == "url" else name)
        )
        if source == "variable":
            monkeypatch.setenv("REMIT_DATABASE_PASSWORD", value)
        elif source == "file":
            (world.home / "mine").write_text(f"\ufeff{value}\r\n")
            monkeypatch.setenv("REMIT_DATABASE_PASSWORD_FILE", str(world.home / "mine"))
        elif source == "keychain":
            connecting.keys.store("database", value, str(connecting.database_address()), may_prompt=False)
            connecting._in_keychain.cache_clear()

    give(f"{password}0")
    with pytest.raises(RemitError, match="password authentication failed") as raised:
        connecting.open_ledger()
    give(password)
    with closing(connecting.open_ledger().database):
        assert password in connecting.known_secrets() and password not in str(raised.value)
    assert not any(
        password.encode() in each.read_bytes() for each in world.remit_home.glob("*") if each.is_file()
    )
    assert source != "keychain" or not connecting.password_for(Address("postgresql://other.invalid/d"))


@contextmanager
def behind_tls(port, certificate, key):
    """A proxy that wants the same certificate of its clients. The development server has no TLS itself."""
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=certificate)
    context.load_cert_chain(certificate, key)
    context.verify_mode = ssl.CERT_REQUIRED
    context.set_alpn_protocols(["h2"])

    async def copy(reader, writer):
        with closing(writer), suppress(OSError):
            while data := await reader.read(1 << 16):
                writer.write(data)

    async def pass_on(reader, writer):
        inner_reader, inner_writer = await asyncio.open_connection("127.0.0.1", port)
        await asyncio.gather(copy(reader, inner_writer), copy(inner_reader, writer))

    async def serve():
        async with await asyncio.start_server(pass_on, "127.0.0.1", outer, ssl=context):
            listens.set()
            await asyncio.to_thread(done.wait)

    outer, listens, done = free_port(), threading.Event(), threading.Event()
    (thread := threading.Thread(target=asyncio.run, args=(serve(),))).start()
    try:
        assert listens.wait(60)
        yield outer
    finally:
        done.set()
        thread.join()


def self_signed(folder):
    certificate, key = str(folder / "certificate"), str(folder / "key")
    make = ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"]
    facts = [
        "-subj",
        "/CN=test",
        "-addext",
        "subjectAltName=IP:127.0.0.1",
        "-addext",
        "basicConstraints=CA:FALSE",
    ]
    subprocess.run([*make, *facts, "-out", certificate, "-keyout", key], check=True, capture_output=True)
    return certificate, key


@pytest.mark.servers
def test_postgresql_is_reached_over_tls_only_if_its_certificate_holds(monkeypatch):
    with started(OwnPostgres) as server:
        server.crash()
        certificate, key = self_signed(server.folder)
        os.chown(key, server.how.get("user", -1), -1)
        server.argv += ["-cssl=on", f"-cssl_cert_file={certificate}", f"-cssl_key_file={key}"]
        server.start()
        monkeypatch.setattr(postgres, "is_this_machine", lambda host: False)
        url = server.url("postgres")
        with closing(postgres.Connection(Address(f"{url}?sslrootcert={certificate}"))) as link:
            assert link.run([("SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()", ())]) == [(True,)]
        with pytest.raises(ConnectionError, match="certificate"):
            postgres.Connection(Address(url))


@pytest.mark.servers
def test_doctor_asks_both_servers(make_fleet, monkeypatch, tmp_path):
    for name, value in (make_fleet([]).env | {"REMIT_HOME": str(tmp_path / "home")}).items():
        monkeypatch.setenv(name, value)
    assert (checked(fleet).state, "No worker is up" in checked(fleet).detail) == ("warning", True)
    monkeypatch.setenv("REMIT_TEMPORAL_NAMESPACE", "missing")
    assert checked(fleet).state == "failed"


@pytest.mark.servers
def test_temporal_is_reached_over_tls_only_if_both_certificates_hold(temporal, tmp_path):
    certificate, key = self_signed(tmp_path)
    ours = {"REMIT_TEMPORAL_CERT_FILE": certificate, "REMIT_TEMPORAL_KEY_FILE": key}
    theirs = {"REMIT_TEMPORAL_CA_FILE": certificate}
    with behind_tls(temporal.port, certificate, key) as port:
        address = {"REMIT_TEMPORAL_ADDRESS": f"127.0.0.1:{port}"}
        Temporal(address | ours | theirs, "f").check()
        with pytest.raises(RemitError, match="InvalidCertificate"):
            Temporal(address | ours, "f").check()
        with pytest.raises(RemitError, match=r"\(TLS\) can't be used"):
            Temporal(address | theirs, "f").check()


def test_without_the_variables_nothing_of_the_fleet_is_imported(world):
    program = """if True:
        import contextlib, sys
        import remit.jobs.queue.worker
        from remit.cli.main import remit
        for line in ("status", "status --digest", "approvals", "history", "diff a", "submit t --queue-only"):
            with contextlib.suppress(SystemExit, Exception):
                remit(line.split())
        print(*sys.modules, file=sys.stderr)
    """
    done = subprocess.run(
        [sys.executable, "-c", program], env=world.env, cwd=world.repo, capture_output=True, text=True
    )
    modules = done.stderr.split()
    assert "remit.jobs.submit" in modules
    assert [
        name
        for name in modules
        if any(map(name.__contains__, ("fleet", "psycopg", "temporal", "ledger.post")))
    ] == []


def test_a_fleet_that_is_out_of_reach_hides_nothing_of_this_machine(world):
    env = {"REMIT_DATABASE_URL": f"postgresql://u@127.0.0.1:{free_port()}/d"}
    done = world.remit("status", "--json", env=env)
    assert (done.returncode, done.stdout, "can't be reached" in done.stderr) == (1, "[]\n", True)


@pytest.mark.servers
def test_a_worker_whose_database_restarts_as_it_starts_waits_for_it(world, postgres_url, monkeypatch):
    monkeypatch.setenv("REMIT_HOME", str(world.remit_home))
    monkeypatch.setenv("REMIT_TEMPORAL_ADDRESS", f"127.0.0.1:{free_port()}")
    monkeypatch.setenv("REMIT_DATABASE_URL", f"postgresql://u@127.0.0.1:{free_port()}/d")
    monkeypatch.setattr(dispatcher, "_stay_with", lambda worker: None)
    monkeypatch.setattr(dispatcher, "_RECONNECT_SECONDS", 0)
    said = []

    def come_back(words):
        said.append(words)
        monkeypatch.setenv("REMIT_DATABASE_URL", postgres_url)

    dispatcher.Dispatcher(world.folder / "socket", ("any",), 1, come_back, once=False)
    assert ["can't be reached" in each for each in said] == [True]


@pytest.mark.parametrize(
    "asked",
    [{"privacy": "local_only"}, {"apps": ("shop",)}, {"no_sandbox": True}, {"verify": ("flow.yaml",)}],
)
def test_a_job_that_needs_this_machine_stays_though_its_workspace_has_joined(world, monkeypatch, asked):
    monkeypatch.setenv("REMIT_DATABASE_URL", "postgresql://db.invalid/d")
    world.write({"flow.yaml": ""})
    with closing((own := Ledger(world.remit_home / "remit.db")).database):
        trust.grant(own, str(world.repo), joining.terms())
        usual = {"id": "a", "task": "t", "folder": str(world.repo)}
        assert placement(own, Request(**usual), None) == ("any", "")
        assert placement(own, Request(**usual, **asked), None)[0] is None
        with pytest.raises(RemitError, match="can't go to the fleet"):
            placement(own, Request(**usual, **asked), "android")


def test_the_authorities_may_be_a_whole_bundle(tmp_path):
    (bundle := tmp_path / "bundle.pem").write_bytes(content := b"A" * 300_000)
    env = {"REMIT_TEMPORAL_ADDRESS": "127.0.0.1:7233", "REMIT_TEMPORAL_CA_FILE": str(bundle)}
    assert Temporal(env, "f").tls.server_root_ca_cert == content
