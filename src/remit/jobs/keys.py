"""Where a provider's key comes from: the environment, then the keychain. A key goes to one address only."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from remit.core.errors import Blocked, RemitError
from remit.core.home import state_dir
from remit.jobs.configuration.settings import Settings
from remit.models import providers
from remit.models.providers import PROVIDERS, Model
from remit.secrets import keychain

KEYCHAIN = "the keychain"
NOTIFY, NOTIFY_VARIABLE = "notify", "REMIT_NOTIFY"
DATABASE, PASSWORD_VARIABLE = "database", "REMIT_DATABASE_PASSWORD"  # a fleet's


class Key(Struct, frozen=True):
    value: str
    source: str  # in words: a variable's name, or KEYCHAIN

    def __repr__(self) -> str:
        return f"Key(from {self.source})"

    def __rich_repr__(self) -> list[tuple[str, str]]:
        return [("source", self.source)]


class _Entry(Struct, frozen=True):
    """The address lies in the keychain with the key, so that no file can point the key elsewhere."""

    value: str
    address: str = ""


def find(model: Model, env: Mapping[str, str], settings: Settings) -> Key | None:
    return from_environment(model, env, settings) or from_keychain(model)


def from_environment(model: Model, env: Mapping[str, str], settings: Settings) -> Key | None:
    """None too if `env` has the provider at another address: its key is meant for that one."""
    try:
        here = providers.resolve(model.label, with_servers(env, settings), settings.local_hosts)
    except RemitError:
        return None
    source = providers.key_source(model.provider, env)
    value = here.base_url == model.base_url and providers.key_for(model, env, settings.local_hosts)
    return Key(value, source) if value and source else None


def from_keychain(model: Model) -> Key | None:
    """None if no key is stored. Blocked if one may be but is out of reach, or is for another address."""
    provider = PROVIDERS[model.provider]
    marked = is_stored(model.provider)
    if not marked and not providers.needs_key(model):
        return None
    try:
        entry = _read(model.provider)
    except keychain.Unavailable as error:
        if isinstance(error, keychain.Absent) and not marked:
            return None
        raise Blocked("key", error.message, out_of_reach_hint(error, model.provider)) from None
    if entry is None or (entry.address != model.base_url and not providers.needs_key(model)):
        return None
    if entry.address != model.base_url:
        raise Blocked(
            "key",
            f"The keychain's {model.provider} key is for {entry.address}, not {model.base_url}.",
            f"Check {provider.url_variable}, or run `remit keys set {model.provider}` for this address.",
        )
    return Key(entry.value, KEYCHAIN)


def first_in_keychain() -> str | None:
    """A cloud provider that has a stored key. A marked one is known even while the keychain is locked."""
    cloud = [name for name, provider in PROVIDERS.items() if not provider.local]
    if marked := next(filter(is_stored, cloud), None):
        return marked
    with suppress(keychain.Unavailable):
        return next(filter(_read, cloud), None)
    return None


def stored_addresses() -> str:
    """What `remit keys set notify` was given. The keychain is touched only if there is something."""
    entry = _read(NOTIFY) if is_stored(NOTIFY) else None
    return entry.value if entry else ""


def stored_for(name: str, address: str) -> str:
    """Empty unless the keychain has it for that very address."""
    entry = _read(name)
    return entry.value if entry and entry.address == address else ""


def store(name: str, value: str, address: str = "", *, may_prompt: bool) -> None:
    keychain.write(name, msgspec.json.encode(_Entry(value, address)).decode(), may_prompt=may_prompt)
    _marker(name).touch(0o600)


def delete(name: str, *, may_prompt: bool) -> bool:
    """Whether there was anything to delete."""
    found = keychain.delete(name, may_prompt=may_prompt)
    _marker(name).unlink(missing_ok=True)
    return found


def is_stored(name: str) -> bool:
    return _marker(name).exists()


def with_servers(env: Mapping[str, str], settings: Settings) -> Mapping[str, str]:
    """`env`, with the addresses of the settings' local servers where it has none."""
    merged = dict(env)
    for name, address in settings.servers.items():
        if name not in PROVIDERS or not PROVIDERS[name].local:
            raise RemitError(
                f'"servers" in settings.json names {name!r}, which is no local provider.',
                "Remove that entry.",
            )
        if not env.get(PROVIDERS[name].url_variable, "").strip():
            merged[PROVIDERS[name].url_variable] = address
    return merged


def out_of_reach_hint(error: keychain.Unavailable, name: str) -> str:
    variable = {NOTIFY: NOTIFY_VARIABLE, DATABASE: PASSWORD_VARIABLE}.get(name) or PROVIDERS[
        name
    ].key_variable
    mend = "Set" if isinstance(error, keychain.Absent) else "Unlock it, or set"
    return f"{mend} {variable}, or name a file of your own in {variable}_FILE."


def _read(name: str) -> _Entry | None:
    text = keychain.read(name)
    try:
        return None if text is None else msgspec.json.decode(text, type=_Entry)
    except msgspec.DecodeError:
        raise Blocked(
            "key", f"The keychain's entry for {name} is not one of remit's.", f"Run `remit keys set {name}`."
        ) from None


def _marker(name: str) -> Path:
    """An empty file that says that the keychain has an entry, since asking it is slow and may fail."""
    return state_dir() / f"{name}.in-keychain"


def require(model: Model, found: Key | None) -> None:
    if not found and providers.needs_key(model):
        variable = providers.PROVIDERS[model.provider].key_variable
        raise RemitError(f"There is no key for {model.provider}.", f"Set {variable}, or run `remit setup`.")
