"""What `remit init` proposes."""

import json
import random

import pytest

from remit.jobs import dotenv
from tests.services.support import CONFIG, PSQL, script
from tests.support import fake_secrets
from tests.support.model_script import say

COMPOSE = """services:
  db:
    image: "docker.io/library/postgres:16-alpine"
    environment:
      - POSTGRES_USER=shop
      - POSTGRES_DB=shop_dev
  # cache:
  #   image: redis:7
"""
SETTINGS = 'import os, dotenv\nKEY = os.environ["STRIPE_SECRET_KEY"]\nos.environ["MY_TOKEN"] = "set here"\n'


def proposed(world):
    done = world.remit("init")
    assert done.returncode == 0, done.stderr
    return {key: value for key, value in json.loads((world.repo / CONFIG).read_text()).items() if value}


@pytest.mark.usefixtures("installed_servers")
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_what_it_proposes_for_a_project_with_a_database_works(world, line_end):
    files = {
        "compose.yaml": COMPOSE,
        "settings.py": SETTINGS,
        ".env.example": "DEBUG=1\nDB_HOST=db  # in compose\n",
        "config/app.yml.example": "a: 1\n",
        "nginx.conf.template": "",
        ".gitignore": "app.yml\n",
    }
    world.commit({name: text.replace("\n", line_end) for name, text in files.items()})

    assert proposed(world) == {
        "services": {"postgres": {"user": "shop", "database": "shop_dev"}},
        "env": {"STRIPE_SECRET_KEY": "dummy", "DB_HOST": "127.0.0.1"},
        "stand_ins": {".env": {"copy": ".env.example"}, "config/app.yml": {"copy": "config/app.yml.example"}},
    }
    ask = script(world, '"$1" -Ath "$DB_HOST" shop_dev shop -c "select 1"; cat config/app.yml', PSQL)
    assert world.job([ask, say("Done.")]).results[0].split() == ["1", "a:", "1"]


def test_it_takes_names_from_real_files_and_no_value(world):
    key = fake_secrets.private_key(random.Random(1))
    real = (
        "\ufeffexport ADMIN_PASSWORD=12345\nCUSTOMER='acme corp'\nWORKERS=4\nREDIS_URL=redis://:hunter2@10.1.2.3\n"
        f"SENTRY_DSN=https://abc@corp.invalid/1\nSIGNING={key}\n"
    )
    world.commit(
        {"api/.env.sample": f"TOKEN={fake_secrets.token()}\nAPI_KEY=\nMODE=fast\n", "a.py": "import dotenv"}
    )
    world.write({".env": real, ".env.production": "ONLY_THERE=1\n"})

    assert proposed(world) == {
        "services": {"redis": {}},
        "stand_ins": {
            ".env": "ADMIN_PASSWORD=dummy\nCUSTOMER=dummy\nWORKERS=4\nREDIS_URL=redis://localhost\n"
            "SENTRY_DSN=https://localhost\nSIGNING=dummy\n",
            "api/.env": "TOKEN=dummy\nAPI_KEY=dummy\nMODE=fast\n",
        },
    }
    assert world.remit("trust", "--yes").returncode == 0


def test_it_keeps_all_that_a_config_has(world):
    world.commit({".env.example": "MODE=fast\nPATH=/x\n", "compose.yml": COMPOSE})
    own = {"$schema": "é", "budget": 0.5, "services": {}, "stand_ins": {".env": "A=1"}}
    world.write({CONFIG: json.dumps(own).encode("utf-16")})
    (world.repo / CONFIG).chmod(0o640)

    assert "Proposed:     `env`" in world.remit("init").stdout
    assert json.loads((world.repo / CONFIG).read_text()) == own | {"env": {"MODE": "fast"}}
    assert (world.repo / CONFIG).stat().st_mode & 0o777 == 0o640
    assert world.remit("init").stdout.count("Kept .remit") == 2


@pytest.mark.parametrize("seed", range(20))
def test_settings_are_read_as_they_were_written(seed):
    draw = random.Random(seed)
    values = {f"N{index}": "".join(draw.choices("a1=#:/ é", k=draw.randrange(9))) for index in range(9)}
    lines = [f"{draw.choice(['', 'export '])}{name}={dotenv.quoted(each)}" for name, each in values.items()]

    assert dotenv.settings(draw.choice(["\n", "\r\n", " # note\n"]).join(lines)) == values


@pytest.mark.parametrize(
    ("committed", "own"),
    [
        ({".env.example": "".join(f"APP{n}_DB_NAME=db{n}\n" for n in range(20)) + "X=postgres://db/a\n"}, ""),
        ({".env.example": f"BANNER={'long ' * 2000}end\n"}, ""),
        ({".env.example": f"{'N' * 200}=1\nA=\0\n"}, ""),
        ({".remit/.env.example": "A=1\n"}, ""),
        ({".env.example": "A=1\n", ".env .example": "A=2\n"}, ""),
        ({"README": ""}, "DB_PASSWORD=postgres\nDATABASE_URL=postgres://shop:postgres@db/shop\nKEY=dummy\n"),
        ({".env.example": "SECRET_KEY=change-me-in-production\n"}, "SECRET_KEY=change-me-in-production\n"),
    ],
    ids=["databases", "long value", "odd name", "in .remit", "stray space", "usual password", "copied"],
)
def test_whatever_it_proposes_can_be_accepted(world, committed, own):
    world.commit(committed)
    world.write({".env": own} if own else {})
    for command in (["init"], ["trust", "--yes"]):
        done = world.remit(*command)
        assert done.returncode == 0, done.stderr
