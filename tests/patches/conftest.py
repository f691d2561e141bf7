import os

import pytest

from remit.secrets.scanner import Scanner
from tests.patches.desk import Desk


@pytest.fixture(scope="session")
def scanner(rules_cache):
    return Scanner({"a known value 4711": "known"}, rules_cache)


@pytest.fixture
def make_desk(tmp_path, monkeypatch, scanner):
    for name in ("XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("REMIT_HOME", str(tmp_path / "state"))

    def make(name="work"):
        (tmp_path / name).mkdir()
        return Desk(tmp_path / name, scanner)

    umask = os.umask(0o022)
    yield make
    os.umask(umask)


@pytest.fixture
def desk(make_desk):
    """In no git repository."""
    return make_desk()


@pytest.fixture
def repo_desk(world, desk, monkeypatch):
    monkeypatch.setenv("HOME", str(world.home))
    monkeypatch.setenv("REMIT_HOME", str(world.remit_home))
    return Desk(world.repo, desk.scanner)
