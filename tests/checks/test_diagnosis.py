import json
import random
import re
from contextlib import ExitStack, closing

import pytest

from remit.effects.sandbox.plan import Limits
from remit.jobs.configuration.config import load_config
from remit.jobs.site import Site
from remit.workspace.carry import Carried
from remit.workspace.checks.diagnosis import diagnose
from remit.workspace.layouts import Sources
from remit.workspace.needs import Needs, Service
from remit.workspace.repository import Repository
from remit.workspace.snapshot import Snapshot
from remit.workspace.tree import Tree

PASSWORD = random.Random(5).randbytes(12).hex()
POSTGRES, REDIS = '"services": {"postgres": {}}', '"services": {"redis": {}}'
# The first ones are what these libraries printed with no network. From Prisma on, they are from their docs.
CASES = [
    (
        'psycopg.OperationalError: connection failed: connection to server at "127.0.0.1", port 5432 failed: '
        "Connection refused",
        ("service", "postgres", POSTGRES),
    ),
    (
        'django.db.utils.OperationalError: connection is bad: connection to server on socket "/var/run/'
        'postgresql/.s.PGSQL.5432" failed: No such file or directory',
        ("service", "postgres", POSTGRES),
    ),
    (
        'sqlalchemy.exc.OperationalError: connection to server at "localhost" (::1), port 5433 failed: '
        "Connection refused",
        ("service", "postgres", '{"postgres": {"port": 5433}}'),
    ),
    ("[Errno 111] Connect call failed ('127.0.0.1', 5432)", ("service", "postgres", POSTGRES)),
    ("Error: connect ECONNREFUSED ::1:5432", ("service", "postgres", POSTGRES)),
    ("dial tcp [::1]:5432: connect: connection refused", ("service", "postgres", POSTGRES)),
    ("PSQLException: Connection to localhost:5432 refused. Check", ("service", "postgres", POSTGRES)),
    ("Error 111 connecting to localhost:6379. Connection refused.", ("service", "redis", REDIS)),
    ("Error -3 connecting to cache:6379. Temporary failure", ("service", "redis", REDIS)),
    ("[ioredis] Unhandled error event: Error: connect EACCES 127.0.0.1:6379", ("service", "redis", REDIS)),
    ("(2003, \"Can't connect to MySQL server on 'localhost' ([Errno 111]", ("service", "mysql", "3306")),
    ("TimeoutError: localhost:27017: [Errno 111] Connection refused", ("service", "mongodb", "27017")),
    ("HTTPConnectionPool(host='localhost', port=8025): Max retries", ("file", "tests/tls.pem", "tests`")),
    ("failed to resolve host 'db': [Errno -3]", ("service", "postgres", '"DB_HOST": "localhost"')),
    ('could not translate host name "db" to address', ("service", "postgres", POSTGRES)),
    ("dial tcp: lookup db on 127.0.0.1:53: dial udp", ("service", "postgres", POSTGRES)),
    ("Caused by: java.net.UnknownHostException: db", ("service", "postgres", POSTGRES)),
    ("Error: getaddrinfo EAI_AGAIN api.example.com", ("host", "api.example.com", '"verify"')),
    ("Error: getaddrinfo ENOTFOUND redis.io", ("host", "redis.io", '"verify"')),
    ("DockerException: Error while fetching server API version: (", ("service", "docker", '"verify"')),
    ("KeyError: 'DB_PASSWORD'", ("variable", "DB_PASSWORD", '{".env": {"copy": ".env.example"}}')),
    ("ImproperlyConfigured: Set the MODE environment variable", ("variable", "MODE", '"env": {"MODE"')),
    ("UndefinedValueError: MODE not found. Declare it as envvar", ("variable", "MODE", '"env"')),
    ('EnvNotSetError: Environment variable "MODE" not set', ("variable", "MODE", '"env"')),
    ("E   1 validation error for Settings\nE   mode\nE     Field required [type=", ("variable", "MODE", "")),
    ("in .env.example but are not present in the environment:\n  MODE\nMake", ("variable", "MODE", "")),
    (" \x1b[33mMissing\x1b[0m environment variables:\n    MODE: undefined", ("variable", "MODE", "")),
    ("bash: line 1: MODE: unbound variable", ("variable", "MODE", "")),
    ("ENOENT: no such file or directory, open 'ROOT/.env'", ("file", ".env", '"copy": ".env.example"')),
    ("sh: 1: .: cannot open ./.env: No such file", ("file", ".env", '"stand_ins"')),
    ("node: .env: not found", ("file", ".env", '"stand_ins"')),
    ("[Errno 2] No such file or directory: 'tls.pem'", ("file", "tests/tls.pem", "--expose tests/tls.pem")),
    (
        "open data/rows.csv: no such file or directory",
        ("file", "data/rows.csv", '"carry": ["data/rows.csv"]'),
    ),
    ("sh: 1: no-such-runner: not found", ("program", "no-such-runner", "npm ci")),
    ("make: no-such-tool: No such file or directory", ("program", "no-such-tool", "Install")),
    ("ModuleNotFoundError: No module named 'django'", ("dependency", "django", "uv sync --frozen")),
    ("Error: Cannot find module '@scope/left/pad'", ("dependency", "@scope/left", "npm ci")),
    ("a.go:3:8: module lookup disabled by GOPROXY=off", ("dependency", "Go", "go mod download")),
    ("P1001: Can't reach database server at `localhost:5432`", ("service", "postgres", POSTGRES)),
    ("error: Environment variable not found: MODE.", ("variable", "MODE", '"env"')),
    ("Could not resolve placeholder 'MODE' in value", ("variable", "MODE", '"env"')),
]
ORDINARY_FAILURES = [
    "AssertionError: assert 1 == 2",
    "KeyError: 'USD'",
    "KeyError: 'NOT_FOUND'",
    "ReferenceError: MAX_SIZE is not defined",
    "Error: connect ECONNREFUSED 127.0.0.1:41873",
    "Error: connect ECONNREFUSED 127.0.0.1:1",
    "FileNotFoundError: [Errno 2] No such file or directory: 'nowhere.pem'",
    "FileNotFoundError: [Errno 2] No such file or directory: 'shop/cart.py'",
    "FileNotFoundError: [Errno 2] No such file or directory: '/etc/passwd'",
    "FileNotFoundError: [Errno 2] No such file or directory: 'out/../../outside.pem'",
    "FileNotFoundError: [Errno 2] No such file or directory: 'link.pem'",
    "ModuleNotFoundError: No module named 'shop'",
    "ModuleNotFoundError: No module named 'django.nothing'",
    "Error: Cannot find module './helper'",
    "1 validation error for Order\nprice\n  Field required [type=missing",
    "test_reads_the_MODE environment variable ... ok",
]


@pytest.fixture
def explain(world, monkeypatch):
    monkeypatch.setenv("REMIT_HOME", str(world.remit_home))
    world.commit(
        {
            ".env.example": "DB_HOST=db\nDB_PASSWORD=\n",
            "tests/tls.pem": "a fixture\n",
            "shop/cart.py": "",
            "uv.lock": "",
            "package-lock.json": "{}",
            "package.json": '{"devDependencies": {"no-such-runner": "1"}}',
            "compose.yml": "services:\n  db:\n    restart: always\n    image: postgres:17\n",
        }
    )
    world.write({"outside.pem": ""}, world.home)
    world.write({"link.pem": world.home / "outside.pem", "data/rows.csv": ""})
    world.write({".env": f"\ufeffDB_HOST=db\r\nexport DB_PASSWORD={PASSWORD}\r\n"})
    site = Site(Repository(world.repo).commit("HEAD"), (), world.env, {})
    site.scanner.spans(b"Its rules load in a thread, which must not outlive the folder.")
    with ExitStack() as stack:
        snapshot = stack.enter_context(closing(Snapshot(site.base)))
        carried = Carried(site.survey, site.scanner, world.folder / "carried")
        sources = Sources(snapshot, carried, site.host, Limits(processes=64, memory_bytes=1, output_bytes=1))
        tree = Tree(world.folder / "tree", sources, "landlock")

        def explain(output, exit_code=1, argv=("pytest",), **needs):
            tree.sources = sources._replace(needs=Needs(**needs))
            return diagnose(argv, output.replace("ROOT", str(world.repo)), exit_code, tree)

        yield explain


def test_it_names_what_is_missing_and_a_line_that_the_config_accepts(explain, world):
    for output, (kind, name, mend) in CASES:
        found = explain(f"collecting\n{output}\n")
        assert [(each.kind, each.name) for each in found] == [(kind, name)], output
        assert mend in found[0].mend, output
        if line := re.search(r"Add `(.*)` to", found[0].mend):
            world.write({".remit/config.json": "{" + line[1] + "}"})
            load_config(world.repo)


def test_an_ordinary_failure_is_no_obstacle(explain):
    for output in ORDINARY_FAILURES:
        assert explain(output) == [], output
    assert explain(CASES[0][0], exit_code=0) == []


def test_what_the_config_already_gives_is_not_proposed_again(explain):
    assert explain("KeyError: 'DB_PASSWORD'", env={"DB_PASSWORD": "x"}) == []
    assert explain("node: .env: not found", stand_ins={".env": ""}) == []
    (obstacle,) = explain("connect ECONNREFUSED 127.0.0.1:8025", exposed={"tests/tls.pem": ""})
    assert (obstacle.kind, obstacle.name) == ("service", "port 8025")
    (obstacle,) = explain(CASES[1][0], services={"postgres": Service()})
    assert "services" not in obstacle.mend


def test_a_program_that_did_not_start_is_named(explain):
    (obstacle,) = explain("no-such-tool: No such file or directory.", 127, ("no-such-tool", "-q"))
    assert (obstacle.kind, obstacle.name) == ("program", "no-such-tool")


def test_a_guess_at_a_password_is_not_confirmed(explain):
    right, wrong = (
        explain(f"Error -3 connecting to {guess}:6379.")[0] for guess in (PASSWORD, PASSWORD[::-1])
    )
    assert right.mend == wrong.mend


def test_no_output_brings_markup_a_control_character_or_a_value_into_an_obstacle(explain):
    rng, seen = random.Random(1), 0
    for _ in range(600):
        output = list(rng.choice(CASES)[0])
        for _ in range(rng.randint(1, 3)):
            output.insert(
                rng.randrange(len(output)), rng.choice(["`", "<b>", "\x1b[2J", "\u202e", "\0", "]("])
            )
        for each in explain("".join(output)):
            text = f"{each.name} {each.problem} {each.mend}"
            assert text.isprintable() and text.count("`") % 2 == 0, json.dumps(text)
            assert not re.search(rf"<b>|\]\(|{PASSWORD}", text)
            seen += 1
    assert seen > 100


def test_a_flood_gives_a_short_list(explain):
    assert len(explain("".join(f"getaddrinfo ENOTFOUND h{n}.example\n" for n in range(100_000)))) == 10
