"""What a source may use while it is read."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from msgspec import Struct

from remit.apps import auth_headers, url_secrets
from remit.apps.app import App
from remit.apps.auth.credentials import Credentials
from remit.apps.auth.tokens import hide
from remit.core.home import cache_dir
from remit.core.verdict import Category
from remit.gate.acts import acting
from remit.gate.record import Record
from remit.ledger.log import Ledger
from remit.secrets import known
from remit.secrets.redactor import Redactor
from remit.secrets.scanner import Scanner


class Reach(Struct, frozen=True):
    root: Path
    ledger: Ledger
    env: Mapping[str, str]
    may_prompt: bool = False
    typed_password: str = ""  # it goes to the keychain once the reading has succeeded

    def __repr__(self) -> str:
        return "Reach(…)"

    def password(self, app: App) -> str:
        return self.typed_password or url_secrets.resolve(app, self.env, may_prompt=self.may_prompt)

    def credentials(self, app: App) -> Credentials:
        """Loaded, for a source that is read as it is called. Its record belongs to no job."""
        scanner = Scanner(known.from_environment(self.env), cache_dir())
        record = Record(self.ledger, "", Redactor(scanner, os.urandom(16)))
        credentials = Credentials(self.root, app, record, self.may_prompt)
        credentials.load()
        credentials.password = self.typed_password or credentials.password
        hide(record, credentials.password)
        return credentials

    def headers(self, app: App) -> dict[str, str]:
        """The values of its --auth-header options, which are for its origin alone."""
        return {
            each.name.lower(): auth_headers.resolve(each, self.env, may_prompt=self.may_prompt)[0]
            for each in app.auth_headers
            if app.origin_named
        }

    @contextmanager
    def on_record(
        self, action: str, arguments: Mapping[str, object], category: Category = Category.NETWORK
    ) -> Iterator[None]:
        """For whatever a reading sends. `arguments` hold no text that could be a secret."""
        with acting(self.ledger, action, arguments, category=category):
            yield
