"""`remit setup`."""

import os
from contextlib import suppress
from functools import partial

import click
import msgspec
from msgspec.structs import replace

from remit.cli.keys import tell_queued
from remit.cli.options import ask_secret, is_interactive
from remit.core.errors import Blocked, RemitError, UsageError
from remit.core.home import cache_dir
from remit.core.terminal import inert
from remit.gate.probe import check_key
from remit.jobs import consent, key_management, keys
from remit.jobs.configuration.settings import Settings, load_settings
from remit.jobs.setup import Offer, offer_named, offers, save, taking
from remit.ledger.log import Ledger
from remit.models.prices import UserPrice, price_for
from remit.models.providers import PROVIDERS, Model, needs_key

_tell = partial(click.echo, err=True)


@click.command()
@click.option("--model", "choice", metavar="PROVIDER/NAME", help="Set up this model instead of picking one.")
@click.option("--yes", is_flag=True, help="Ask nothing. Without --model, take the first that is ready.")
def setup(choice: str | None, yes: bool) -> None:
    """Find keys and local servers, pick a model, check it, and save it."""
    ledger, settings, asking = Ledger(), load_settings(), is_interactive() and not yes
    overriding = os.environ.get("REMIT_MODEL", "").strip()
    choice = (choice or "").strip() or (overriding or settings.model if yes else None)
    if choice:
        offer = offer_named(ledger, choice, os.environ, settings)
    else:
        offer = _pick(offers(ledger, os.environ, settings), asking=asking, yes=yes)
    model, settings = taking(offer, os.environ, settings)
    _tell(
        inert(f"With {model.label}{'' if model.local else ', remit will'}:\n  - {consent.what_leaves(model)}")
    )
    if not yes and not asking:
        raise Blocked(
            "approval", "This needs your approval.", "Run `remit setup` in a terminal, or add --yes."
        )
    if asking and not click.confirm("Use this model?", default=model.local, err=True):
        raise RemitError("Nothing was changed.")
    settings = _priced(model, settings, asking)
    _make_sure_of_key(ledger, model, settings, asking)
    save(model, settings)
    click.echo(inert(f"{model.label} is your model."))
    if overriding and overriding != model.label:
        _tell("REMIT_MODEL is set here and comes first. Unset it to use this model.")
    _tell('Next, in a repository: `remit trust`, then `remit submit "TASK"`.')
    _tell("To hear when a job ends: `remit keys test-notify`, and `remit keys set notify` for chat or phone.")


def _pick(found: list[Offer], *, asking: bool, yes: bool) -> Offer:
    for number, each in enumerate(found, 1):
        label = f"{each.provider}/{each.name}" if each.name else each.provider
        _tell(inert(f"{number:>3}  {label:<24}  {each.about}"))
    if not asking:
        if yes and found[0].ready:
            return found[0]
        if found[0].ready:
            raise Blocked(
                "approval",
                "This needs your choice.",
                "Run `remit setup` in a terminal, or add --model M --yes.",
            )
        raise Blocked(
            "key",
            "There is no key or local server.",
            "Run `remit setup` in a terminal, or `remit keys set NAME`.",
        )
    offer = found[click.prompt("Which one?", type=click.IntRange(1, len(found)), default=1, err=True) - 1]
    if offer.name:
        return offer
    name = click.prompt("Model", default=PROVIDERS[offer.provider].default_model or None, err=True)
    return replace(offer, name=name.strip().removeprefix(f"{offer.provider}/"))


def _priced(model: Model, settings: Settings, asking: bool) -> Settings:
    try:
        price_for(model, settings.prices, cache_dir())
    except RemitError as error:
        if not asking:
            raise
        _tell(inert(error.message))
        typed = {
            side: click.prompt(f"USD per million {side} tokens", type=click.FloatRange(0, 1e6), err=True)
            for side in ("input", "output")
        }
        try:
            price = msgspec.convert(typed, UserPrice)
        except msgspec.ValidationError:
            raise UsageError("That is not a price.") from None
        return replace(settings, prices=settings.prices | {model.label: price})
    return settings


def _make_sure_of_key(ledger: Ledger, model: Model, settings: Settings, asking: bool) -> None:
    """A pasted key is stored only once the provider has accepted it."""
    name, pasted = model.provider, False
    try:
        found = keys.find(model, os.environ, settings)
    except Blocked as error:
        if not asking:
            raise
        _tell(inert(error.message))
        key_management.open_keychain(name, may_prompt=True)
        found = keys.from_environment(model, os.environ, settings)
        with suppress(Blocked):
            found = found or keys.from_keychain(model)
    if not found and needs_key(model) and not asking:
        hint = f"Pipe it to `remit keys set {name}`, or set {PROVIDERS[name].key_variable}."
        raise Blocked("key", f"There is no key for {name}.", hint)
    key = found.value if found else None
    while (check := check_key(ledger, model, key)).state != "ok":
        problem = f"{name} at {model.base_url}: {check.detail}."
        if check.state == "unreachable":
            raise RemitError(problem, "Nothing was saved. Check that it is running and within reach.")
        if found and found.source != keys.KEYCHAIN:
            raise RemitError(problem, f"Correct or unset {found.source}.")
        if not asking:
            raise RemitError(problem, f"Run `remit keys set {name}`.")
        if key:
            _tell(inert(problem))
        key_management.open_keychain(name, may_prompt=True)
        key, pasted = key_management.cleaned_key(ask_secret(f"Key for {name}"), model, settings), True
    _tell(f"Checked for free: {check.detail}.")
    if pasted and key:
        tell_queued(key_management.store(ledger, name, key, model.base_url, may_prompt=True))
        _tell("The key is in the keychain.")
