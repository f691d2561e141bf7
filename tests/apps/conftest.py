import json

import pytest

from remit.apps.catalog import Catalog
from remit.apps.planning import Request
from remit.apps.sync import sync
from remit.ledger.log import Ledger


class Desk:
    """A folder that is no repository, synced in this process."""

    def __init__(self, folder):
        self.folder, self.catalog, self.ledger = folder, Catalog(folder), Ledger()

    def sync(self, document, file="api.json", **options):
        """The document is JSON data, or a file's text or bytes."""
        content = document if isinstance(document, str | bytes) else json.dumps(document)
        (self.folder / file).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / file).write_bytes(content.encode() if isinstance(content, str) else content)
        return self.sync_from(str(self.folder / file), **options)

    def sync_from(self, *sources, **options):
        return sync(self.catalog, self.ledger, Request(sources, **options))

    def schema(self, name):
        return self.catalog.input_schema(self.catalog.tool(name))

    def binding(self, name):
        return self.catalog.tool(name).binding

    def names(self):
        return [tool.name for tool in self.catalog.listings()]


@pytest.fixture
def workspace(tmp_path, monkeypatch, rules_cache):
    """An empty folder, for a remit in this process that has no keychain and has compiled its rules."""
    monkeypatch.setenv("REMIT_HOME", str(tmp_path / "state"))
    monkeypatch.delenv("DBUS_SESSION_BUS_ADDRESS", raising=False)
    (tmp_path / "state/cache").mkdir(parents=True)
    (tmp_path / "state/cache/secret-rules").symlink_to(rules_cache / "secret-rules")
    (tmp_path / "desk").mkdir()
    return tmp_path.resolve() / "desk"


@pytest.fixture
def desk(workspace):
    return Desk(workspace)
