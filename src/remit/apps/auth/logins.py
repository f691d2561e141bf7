"""What `remit login` keeps: how each credential is sent, in a file, and its values, in the keychain."""

import hashlib
import os
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from remit.core.errors import RemitError
from remit.core.home import state_dir
from remit.effects.files import write_whole
from remit.effects.locks import FileLock
from remit.secrets import keychain

Location = Literal["header", "query", "cookie"]
Flow = Literal["code", "device", "client"]


class OAuthClient(Struct, frozen=True, omit_defaults=True):
    flow: Flow
    id: str
    token_url: str
    scopes: tuple[str, ...] = ()
    secret_in_body: bool = False  # in place of HTTP Basic
    resource: str = ""  # what the token is for (RFC 8707), which MCP requires


class Login(Struct, frozen=True, omit_defaults=True):
    """It holds no secret."""

    kind: Literal["bearer", "basic", "api-key", "oauth"]
    origin: str  # that the user had named
    location: Location = "header"
    name: str = "Authorization"
    user: str = ""
    variable: str = ""  # that has the token, password, key or client secret
    in_keychain: bool = False
    oauth: OAuthClient | None = None

    @property
    def slot(self) -> tuple[str, str]:
        return self.location, self.name.lower()


class Secrets(Struct, frozen=True, omit_defaults=True):
    secret: str = ""
    access_token: str = ""
    refresh_token: str = ""
    expires: float | None = None

    def __repr__(self) -> str:
        return "Secrets(…)"


class Logins:
    def __init__(self, root: Path, app: str) -> None:
        self._app, self._place = app, hashlib.sha256(os.fsencode(root)).hexdigest()[:12]
        self._file = state_dir() / "logins" / f"{self._place}-{app}.json"

    def all(self) -> list[Login]:
        try:
            return msgspec.json.decode(self._file.read_bytes(), type=list[Login])
        except FileNotFoundError:
            return []
        except msgspec.DecodeError:
            raise RemitError(f"{self._file} is damaged.", "Delete it, and run `remit login` again.") from None

    def add(self, login: Login, secrets: Secrets, *, may_prompt: bool) -> list[str]:
        """In place of any that is sent in the same place, or is for another origin. Returns notes."""
        if login.in_keychain:
            self.keep(login, secrets, may_prompt=may_prompt)
        before = self.all()
        kept = [each for each in before if each.slot != login.slot and each.origin == login.origin]
        self._file.parent.mkdir(exist_ok=True)
        write_whole(self._file, msgspec.json.encode([*kept, login]), durable=True)
        return self._delete([each for each in before if each not in (*kept, login)], may_prompt)

    def forget(self, *, may_prompt: bool) -> list[str]:
        before = self.all()
        self._file.unlink(missing_ok=True)
        return self._delete(before, may_prompt)

    def secrets(self, login: Login, *, may_prompt: bool) -> Secrets:
        if not login.in_keychain:
            return Secrets()
        try:
            return msgspec.json.decode(
                keychain.read(self._entry(login), may_prompt=may_prompt) or "", type=Secrets
            )
        except msgspec.DecodeError:
            hint = f"Run `remit login {self._app}` again."
            raise RemitError(f"The keychain no longer has the credential of {self._app}.", hint) from None

    def keep(self, login: Login, secrets: Secrets, *, may_prompt: bool) -> None:
        keychain.write(self._entry(login), msgspec.json.encode(secrets).decode(), may_prompt=may_prompt)

    def lock(self) -> FileLock:
        """A refresh token may be good for one use only, so processes take turns."""
        return FileLock(self._file.with_suffix(".lock"))

    def _entry(self, login: Login) -> str:
        """Named by all of the login, so that no edit of the file can send its values elsewhere."""
        whole = hashlib.sha256(msgspec.json.encode(login)).hexdigest()[:32]
        return f"login {self._app} {login.origin} {self._place} {whole}"

    def _delete(self, logins: list[Login], may_prompt: bool) -> list[str]:
        notes = []
        for entry in (self._entry(each) for each in logins if each.in_keychain):
            try:
                keychain.delete(entry, may_prompt=may_prompt)
            except keychain.Unavailable as error:
                notes.append(f"{error.message} Its entry `{entry}` is no longer used, and can be deleted.")
        return notes
