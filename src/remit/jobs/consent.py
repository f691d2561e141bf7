"""What the user must agree to before a job can run in a workspace."""

import os
from collections.abc import Mapping
from pathlib import Path

from remit.core.errors import Blocked, RemitError, UsageError
from remit.gate import trust
from remit.jobs import exclusions, keys
from remit.jobs.configuration import repo_config
from remit.jobs.configuration.config import load_config
from remit.jobs.configuration.settings import ALL_PROVIDERS, Settings, load_settings
from remit.models import providers
from remit.models.providers import Model


def choose_model(choice: str | None, settings: Settings, *, local_only: bool = False) -> Model:
    env = keys.with_servers(os.environ, settings)
    if local_only:
        return _local_model(choice, env, settings)
    return providers.resolve(_wanted(choice, env, settings), env, settings.local_hosts)


def model_if_any(choice: str | None, settings: Settings) -> Model | None:
    """None if the user has set nothing up. A mistake in what they did set up is still an error."""
    env = keys.with_servers(os.environ, settings)
    wanted = _wanted(choice, env, settings)
    return (
        providers.resolve(wanted, env, settings.local_hosts) if wanted or providers.is_set_up(env) else None
    )


def terms(workspace: Path, model: Model | None) -> Mapping[str, str]:
    """Each subject that can be granted here, with what it means."""
    from remit.jobs import stand_ins
    from remit.workspace.builds.android_files import services_terms
    from remit.workspace.plain_folder import repository_or_folder

    offered = {
        trust.WORKSPACE: f"Run the tests and build logic of {workspace}, and commands that a model picks, "
        "in a sandbox that reaches no host unless you approve it."
    }
    stand_ins.require_fit_to_show(workspace, config := load_config(workspace))
    if model and not model.local and config.privacy != "local_only":
        offered[trust.provider_subject(model)] = what_leaves(model)
    return (
        offered | repo_config.terms(config) | services_terms(repository_or_folder(workspace).commit("HEAD"))
    )


def exclusions_in_words(workspace: Path, model: Model | None) -> list[str]:
    provider = model.provider if model else ALL_PROVIDERS
    return [
        f"Excluded for {model.provider if model else 'every provider'} by {origin}: {', '.join(patterns)}"
        for origin, patterns in exclusions.patterns_by_origin(provider, load_settings(), workspace).items()
    ]


def what_leaves(model: Model) -> str:
    if model.local:
        return f"Your task and code go only to your own server at {model.base_url}."
    onward = "" if providers.needs_key(model) else ", which passes it on to its cloud"
    return (
        f"Send to {model.provider} ({model.base_url}){onward}: your task, file names, AGENTS.md, and the "
        "code, history and command output that the model asks for; of an app that you synced, its address, "
        "tools and replies; of one that it tests, the text on its screens. "
        "Secret files stay here, and secrets are redacted."
    )


def _wanted(choice: str | None, env: Mapping[str, str], settings: Settings) -> str | None:
    """None leaves the choice to the environment."""
    named = next(filter(None, map(_stripped, (choice, env.get("REMIT_MODEL"), settings.model))), None)
    return named or (None if providers.is_set_up(env) else keys.first_in_keychain())


def _local_model(choice: str | None, env: Mapping[str, str], settings: Settings) -> Model:
    local = [name for name, provider in providers.PROVIDERS.items() if provider.local]
    with_address = [name for name in local if _stripped(env.get(providers.PROVIDERS[name].url_variable))]
    given = _stripped(choice)
    hint = "Run `remit setup` with a local server running, or set REMIT_LOCAL_URL."
    for wanted in [given] if given else [env.get("REMIT_MODEL") or "", settings.model or "", *with_address]:
        provider = wanted.partition("/")[0].strip().lower()
        if not provider or (provider in providers.PROVIDERS and provider not in local):
            continue
        try:
            model = providers.resolve(wanted, env, settings.local_hosts)
        except UsageError:
            if given or provider not in local:
                raise
            continue  # a server, but no model's name
        except RemitError as error:
            raise Blocked("no_local_model", error.message, error.hint) from None
        if model.local:
            return model
    if given:
        raise UsageError(f"{given} is not a local model, which local_only needs.", hint)
    raise Blocked("no_local_model", "There is no local model.", hint)


def _stripped(text: str | None) -> str:
    return (text or "").strip()
