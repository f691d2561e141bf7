"""Test credentials. Each lives in the keychain with the one origin or application id that may get it."""

import re
from collections.abc import Mapping

import msgspec
from msgspec import Struct

from remit.core.errors import RemitError, UsageError
from remit.core.origins import origin_of
from remit.core.variables import given
from remit.qa.format.values import CREDENTIAL_NAME
from remit.secrets import keychain

_APPLICATION_ID = re.compile(r"[A-Za-z]\w*(\.[A-Za-z]\w*)+", re.ASCII)


class Credential(Struct, frozen=True):
    owner: str
    value: str

    def __repr__(self) -> str:
        return f"Credential(for {self.owner})"


def owner_of(app: str) -> str:
    """An application id as it is, or an address's origin as a browser writes it."""
    if owner := app if _APPLICATION_ID.fullmatch(app) else origin_of(app):
        return owner
    raise UsageError(
        "A credential is for one application id or one origin.",
        "Give one such as com.example.shop or https://staging.example.com.",
    )


def load(name: str, env: Mapping[str, str], *, may_prompt: bool = False) -> Credential:
    variable = f"REMIT_QA_{name.upper().replace('-', '_')}"
    if value := given(variable, env):
        if not (owner := env.get(f"{variable}_FOR", "").strip()):
            raise RemitError(
                f"{variable} is bound to nothing.", f"Set {variable}_FOR to its origin or app id."
            )
        return Credential(owner_of(owner), value)
    advice = f"Run `remit qa credential set {name} --for APP`, or set {variable} and {variable}_FOR."
    try:
        if stored := keychain.read(_entry(name), may_prompt=may_prompt):
            return msgspec.json.decode(stored, type=Credential)
    except keychain.Unavailable as error:
        raise RemitError(f"The credential `{name}` can't be read. {error.message}", advice) from None
    except msgspec.DecodeError:
        pass
    raise RemitError(f"The keychain has no credential `{name}`.", advice)


def store(name: str, credential: Credential, *, may_prompt: bool) -> None:
    keychain.write(_entry(name), msgspec.json.encode(credential).decode(), may_prompt=may_prompt)


def delete(name: str, *, may_prompt: bool) -> bool:
    return keychain.delete(_entry(name), may_prompt=may_prompt)


def checked_name(name: str) -> str:
    if not CREDENTIAL_NAME.fullmatch(name):
        raise UsageError("A credential's name is a letter, then letters, digits, - and _.")
    return name


def _entry(name: str) -> str:
    return f"qa/{name.lower()}"
