"""What the user does with keys: list and check them, store one, delete one."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Literal

from msgspec import Struct

from remit.core import saved
from remit.core.errors import Blocked, RemitError, UsageError
from remit.effects.notify import service_at
from remit.gate.acts import acting
from remit.gate.probe import check_key
from remit.jobs import consent, keys
from remit.jobs.configuration.settings import Settings
from remit.jobs.notify import split_addresses
from remit.ledger.log import Ledger
from remit.models import providers
from remit.models.providers import PROVIDERS, Model
from remit.secrets import keychain

MAX_BYTES = 16 * 1024
_WRAPPED = re.compile(r"""["'`].*|[A-Z][A-Z_]*_[A-Z]+=.*""", re.DOTALL)


class Holding(Struct, frozen=True):
    """What the user has for one provider."""

    provider: str
    model: Model | None = None  # None if it is not set up, or has a problem
    key: keys.Key | None = None
    problem: str = ""


class Status(Struct, frozen=True):
    provider: str
    source: str | None
    address: str | None
    state: Literal["ok", "refused", "unreachable", "unusable", "none"]
    detail: str


def name_of(text: str) -> str:
    """What remit keeps, by its name or its variable's. A wrong one may be a key, so is not shown."""
    names = {keys.NOTIFY: keys.NOTIFY, keys.NOTIFY_VARIABLE.lower(): keys.NOTIFY, "google_api_key": "gemini"}
    names |= dict.fromkeys((keys.DATABASE, keys.PASSWORD_VARIABLE.lower()), keys.DATABASE)
    for name, provider in PROVIDERS.items():
        names |= {name: name, provider.key_variable.lower(): name}
    if found := names.get(text.strip().lower()):
        return found
    raise UsageError(
        "remit keeps no key of that name.", f"Give one of: {', '.join(PROVIDERS)}, notify, database."
    )


def model_of(provider: str, env: Mapping[str, str], settings: Settings) -> Model:
    """For questions about the provider itself, where the model's name may not matter."""
    label = f"{provider}/{PROVIDERS[provider].default_model or 'any'}"
    return providers.resolve(label, keys.with_servers(env, settings), settings.local_hosts)


def keychain_trouble() -> keychain.Unavailable | None:
    try:
        keychain.read(keys.NOTIFY)
    except keychain.Unavailable as error:
        return error
    return None


def holdings(
    env: Mapping[str, str], settings: Settings, trouble: keychain.Unavailable | None
) -> Iterator[Holding]:
    """Asks no server. With `trouble`, it doesn't ask the keychain again either."""
    env, chosen = keys.with_servers(env, settings), None
    with suppress(RemitError):
        chosen = consent.model_if_any(None, settings)
    for name, provider in PROVIDERS.items():
        source = providers.key_source(name, env)
        in_use = chosen is not None and chosen.provider == name
        if name == "vertex" and not in_use and not (source or "").startswith(provider.key_variable):
            source = None  # Google's general credentials are mostly there for something else
        has_server = provider.local and (in_use or bool(env.get(provider.url_variable, "").strip()))
        expected = bool(source) or has_server or keys.is_stored(name)
        try:
            model = model_of(name, env, settings)
            key = keys.from_environment(model, env, settings) if source else None
            if not key and trouble and keys.is_stored(name):
                raise RemitError(trouble.message, keys.out_of_reach_hint(trouble, name))
            key = key or (None if trouble else keys.from_keychain(model))
        except RemitError as error:
            yield Holding(name, problem=str(error) if expected else "")
        else:
            yield Holding(name, model if key or has_server else None, key)


def status_of(ledger: Ledger, holding: Holding) -> Status:
    if holding.model is None:
        return Status(
            holding.provider, None, None, "unusable" if holding.problem else "none", holding.problem
        )
    key = holding.key
    check = check_key(ledger, holding.model, key.value if key else None)
    source = key.source if key else None
    return Status(holding.provider, source, holding.model.base_url, check.state, check.detail)


def open_keychain(name: str, *, may_prompt: bool) -> None:
    """So that nobody is asked for a key that can't be kept."""
    with _explained(name):
        keychain.read(name, may_prompt=may_prompt)


def cleaned_key(text: str, model: Model, settings: Settings) -> str:
    key = _trimmed(text)
    if _WRAPPED.fullmatch(key):
        raise UsageError("That has quotes or a variable's name around the key.", "Give the key alone.")
    try:
        providers.key_for(model, {PROVIDERS[model.provider].key_variable: key}, settings.local_hosts)
    except Blocked:
        raise UsageError(
            "That key has a space, line break or non-ASCII character.", "Copy it again."
        ) from None
    return key


def cleaned_password(text: str) -> str:
    return _trimmed(text)


def cleaned_addresses(text: str) -> str:
    addresses = split_addresses(_trimmed(text))
    for number, address in enumerate(addresses, 1):
        try:
            service_at(address)
        except RemitError as error:
            raise RemitError(f"Address {number}: {error.message}", error.hint) from None
    if not addresses:
        raise UsageError("That holds no address.")
    return "\n".join(addresses)


def store(ledger: Ledger, name: str, value: str, address: str, *, may_prompt: bool) -> int:
    """The number of jobs that waited for this key and are queued again."""
    from remit.jobs.control import key_was_mended

    with acting(ledger, "set_key", {"name": name}), _explained(name):
        keys.store(name, value, address, may_prompt=may_prompt)
    return key_was_mended(ledger, name) if name in PROVIDERS else 0


def delete(ledger: Ledger, name: str, *, may_prompt: bool) -> bool:
    with acting(ledger, "delete_key", {"name": name}):
        try:
            return keys.delete(name, may_prompt=may_prompt)
        except keychain.Unavailable as error:
            raise RemitError(error.message, "Run this where the keychain is unlocked.") from None


def _trimmed(text: str) -> str:
    if len(text) > MAX_BYTES:
        raise UsageError(f"That is longer than {MAX_BYTES >> 10} KB, which no key is.")
    if trimmed := saved.trimmed(text):
        return trimmed
    raise UsageError("Nothing was given.", "Type it at the prompt, or pipe it in.")


@contextmanager
def _explained(name: str) -> Iterator[None]:
    try:
        yield
    except keychain.Unavailable as error:
        raise RemitError(error.message, keys.out_of_reach_hint(error, name)) from None
