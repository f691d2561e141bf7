"""Find the models that the user could work with, and save the one that they pick."""

import json
from collections.abc import Iterator, Mapping
from contextlib import suppress

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from remit.core.errors import RemitError
from remit.effects.files import write_whole
from remit.gate.probe import list_models
from remit.jobs import key_management, keys
from remit.jobs.configuration.json_file import JsonFile
from remit.jobs.configuration.settings import Settings, settings_path
from remit.ledger.log import Ledger
from remit.models import providers
from remit.models.providers import PROVIDERS, Model


class Offer(Struct, frozen=True):
    provider: str
    name: str = ""  # of a model, if a server listed it
    server: str = ""  # a local server's address
    about: str = ""
    ready: bool = True  # False if it lacks a key


def offers(ledger: Ledger, env: Mapping[str, str], settings: Settings) -> list[Offer]:
    """The local servers' models, the providers with a key, then the rest. Nothing leaves the machine."""
    local = [each for name in PROVIDERS for each in local_offers(ledger, name, env, settings)]
    cloud = [
        Offer(each.provider, about=f"key from {each.key.source}")
        if each.key
        else Offer(each.provider, about=each.problem or "needs a key", ready=False)
        for each in key_management.holdings(env, settings, key_management.keychain_trouble())
        if not PROVIDERS[each.provider].local
    ]
    variable = PROVIDERS["local"].url_variable
    if env.get(variable, "").strip() and not any(each.provider == "local" for each in local):
        local.append(Offer("local", about=f"{variable} lists no model; it may need a key", ready=False))
    return sorted(local + cloud, key=lambda offer: not offer.ready)


def local_offers(ledger: Ledger, provider: str, env: Mapping[str, str], settings: Settings) -> list[Offer]:
    found = []
    for server in dict.fromkeys(_servers(provider, env, settings)):
        key = None
        with suppress(RemitError):  # it is reported if this server is picked
            key = keys.find(replace(server, name="any"), env, settings)
        names = list_models(ledger, server, key.value if key else None)
        found += [
            Offer(provider, name, server.base_url, f"local and free, at {server.base_url}") for name in names
        ]
    return found


def offer_named(ledger: Ledger, choice: str, env: Mapping[str, str], settings: Settings) -> Offer:
    """`choice` is PROVIDER/NAME or PROVIDER. Only a local provider's servers are looked for."""
    provider, _, name = (part.strip() for part in choice.partition("/"))
    provider = provider.lower()
    if provider not in PROVIDERS or not PROVIDERS[provider].local or providers.is_ollama_cloud_name(name):
        return Offer(provider, name)
    found = local_offers(ledger, provider, env, settings)
    if listed := next((each for each in found if not name or each.name in (name, f"{name}:latest")), None):
        return listed
    if found and provider == "ollama":
        raise RemitError(f"Ollama has no model named {name}.", "`ollama list` shows those that it has.")
    # Many servers answer to any name, and some list nothing until they have their key.
    return replace(found[0], name=name) if found else Offer(provider, name)


def taking(offer: Offer, env: Mapping[str, str], settings: Settings) -> tuple[Model, Settings]:
    """The offer's model, and the settings that name it, with its server's address if it is local."""
    if offer.server:
        settings = replace(settings, servers=settings.servers | {offer.provider: offer.server})
    env = keys.with_servers(env, settings)
    model = providers.resolve(f"{offer.provider}/{offer.name}", env, settings.local_hosts)
    if PROVIDERS[model.provider].local:
        settings = replace(settings, servers=settings.servers | {model.provider: model.base_url})
    return model, replace(settings, model=model.label)


def save(model: Model, settings: Settings) -> None:
    """Only what concerns `model` changes in the file, which may be a link into the user's dotfiles."""
    file = settings_path().resolve()
    saved = JsonFile(file).content
    saved["model"] = model.label
    if model.provider in settings.servers:
        saved.setdefault("servers", {})[model.provider] = settings.servers[model.provider]
    if price := settings.prices.get(model.label):
        given = {name: value for name, value in msgspec.to_builtins(price).items() if value is not None}
        saved.setdefault("prices", {}).setdefault(model.label, given)
    write_whole(file, (json.dumps(saved, indent=2, ensure_ascii=False) + "\n").encode())


def _servers(provider: str, env: Mapping[str, str], settings: Settings) -> Iterator[Model]:
    """An address in the environment would override any that was saved, so no other is tried."""
    if not PROVIDERS[provider].local:
        return
    in_environment = env.get(PROVIDERS[provider].url_variable, "").strip()
    if in_environment or provider in settings.servers:
        with suppress(RemitError):
            if (server := key_management.model_of(provider, env, settings)).local:
                yield replace(server, name="")
    if not in_environment:
        yield from (each for each in providers.USUAL_LOCAL_SERVERS.values() if each.provider == provider)
