"""Which model to talk to, at what address, with which key."""

import re
from collections.abc import Mapping, Sequence
from typing import Literal
from urllib.parse import urlsplit

from msgspec import Struct

from remit.core.errors import Blocked, RemitError, UsageError
from remit.core.variables import in_file
from remit.models import addresses, service_account

WireName = Literal["anthropic", "chat", "responses", "gemini", "openrouter", "ollama"]


class Model(Struct, frozen=True):
    """Safe to store and show: it holds no credential. With a key, it is all that a call needs."""

    provider: str
    name: str
    base_url: str  # with the API's version, and Vertex's project and location
    wire: WireName
    local: bool

    @property
    def label(self) -> str:
        return f"{self.provider}/{self.name}"


class Provider(Struct, frozen=True):
    wire: WireName
    key_variable: str
    url_variable: str
    default_url: str
    default_model: str
    local: bool = False
    other_key_variables: tuple[str, ...] = ()  # tried in turn after `key_variable`
    other_variables: tuple[str, ...] = ()


_USE_VERTEX = ("GOOGLE_GENAI_USE_VERTEXAI", "GOOGLE_GENAI_USE_ENTERPRISE")
_AZURE_DEPLOYMENT = ("AZURE_OPENAI_DEPLOYMENT", "AZURE_OPENAI_DEPLOYMENT_NAME")
_EXAMPLE_URLS = {"local": "http://127.0.0.1:8080/v1", "azure": "https://NAME.openai.azure.com"}
_OPENAI_HOST = re.compile(r"([a-z]+\.)?api\.openai\.com")  # a region's too
_OLLAMA_CLOUD_TAG = re.compile(r":\s*([^:/]*-)?cloud\s*$", re.I)

# In the order in which one is picked when the user has chosen none.
PROVIDERS = {
    "local": Provider("chat", "REMIT_LOCAL_KEY", "REMIT_LOCAL_URL", "", "default", local=True),
    "anthropic": Provider(
        "anthropic",
        "ANTHROPIC_API_KEY",
        "ANTHROPIC_BASE_URL",
        "https://api.anthropic.com",
        "claude-sonnet-5-6",
    ),
    "openai": Provider("chat", "OPENAI_API_KEY", "OPENAI_BASE_URL", "https://api.openai.com/v1", "gpt-6-sol"),
    "vertex": Provider(
        "gemini",
        "GOOGLE_CLOUD_API_KEY",
        "GOOGLE_VERTEX_BASE_URL",
        "https://aiplatform.googleapis.com",
        "gemini-3.8-flash",
        other_key_variables=(service_account.VARIABLE, "GOOGLE_API_KEY"),
        # The service account's file names the project when no variable does.
        other_variables=("GOOGLE_CLOUD_PROJECT", "GOOGLE_CLOUD_LOCATION", service_account.VARIABLE),
    ),
    "gemini": Provider(
        "gemini",
        "GEMINI_API_KEY",
        "GOOGLE_GEMINI_BASE_URL",
        "https://generativelanguage.googleapis.com",
        "gemini-3.8-flash",
        other_key_variables=("GOOGLE_API_KEY",),
    ),
    "azure": Provider("responses", "AZURE_OPENAI_API_KEY", "AZURE_OPENAI_ENDPOINT", "", ""),
    "openrouter": Provider(
        "openrouter",
        "OPENROUTER_API_KEY",
        "OPENROUTER_BASE_URL",
        "https://openrouter.ai/api/v1",
        "anthropic/claude-sonnet-5.6",
    ),
    "ollama": Provider("ollama", "OLLAMA_API_KEY", "OLLAMA_HOST", "http://127.0.0.1:11434", "", local=True),
}
KEY_VARIABLES = tuple(
    dict.fromkeys(name for row in PROVIDERS.values() for name in (row.key_variable, *row.other_key_variables))
)
# By the program that listens there unless told otherwise. Each lacks only a model's name.
USUAL_LOCAL_SERVERS = {
    "Ollama": Model("ollama", "", PROVIDERS["ollama"].default_url, "ollama", local=True),
    "llama-server": Model("local", "", "http://127.0.0.1:8080/v1", "chat", local=True),
    "LM Studio": Model("local", "", "http://127.0.0.1:1234/v1", "chat", local=True),
}


def resolve(choice: str | None, env: Mapping[str, str], local_hosts: Sequence[str] = ()) -> Model:
    """`choice` is PROVIDER/NAME, or PROVIDER for its default model, or None for the first one set up."""
    choice = (choice or "").strip() or _first_set_up(env)
    if choice is None:
        raise RemitError(
            "There is no model to use.",
            "Run `remit setup`, or set a key such as ANTHROPIC_API_KEY, OPENAI_API_KEY or GEMINI_API_KEY.",
        )
    provider_name, _, name = choice.partition("/")
    provider_name = provider_name.strip().lower()
    provider = PROVIDERS.get(provider_name)
    if provider is None:
        raise UsageError(
            f"Unknown model provider {provider_name!r}.",
            f"Name a model as PROVIDER/NAME, where PROVIDER is one of: {', '.join(PROVIDERS)}.",
        )
    base_url = base_url_of(provider_name, env)
    local = provider.local and not (provider_name == "ollama" and base_url == addresses.OLLAMA_CLOUD)
    if local and not addresses.is_local(base_url, local_hosts):
        raise RemitError(
            f"{provider.url_variable} points at {urlsplit(base_url).hostname}, which is not this machine.",
            'If that host is yours, add it to "local_hosts" in settings.json.',
        )
    name = name.strip() or provider.default_model
    if provider_name == "azure":
        name = name or _first_value(_AZURE_DEPLOYMENT, env)
    if not name:
        what = "your deployment" if provider_name == "azure" else "one that `ollama list` shows"
        raise UsageError(f"{provider_name} has no default model.", f"Name {what}: {provider_name}/NAME.")
    local = local and not (provider_name == "ollama" and is_ollama_cloud_name(name))
    at_openai = provider_name == "openai" and _OPENAI_HOST.fullmatch(urlsplit(base_url).hostname or "")
    return Model(provider_name, name, base_url, "responses" if at_openai else provider.wire, local)


def base_url_of(provider_name: str, env: Mapping[str, str]) -> str:
    provider = PROVIDERS[provider_name]
    url = env.get(provider.url_variable, "").strip() or provider.default_url
    if provider_name == "ollama":
        url = addresses.ollama(url)
    elif provider_name == "azure":
        url = re.sub(r"\?api-version=[\w-]*$", "", url)
    url = addresses.checked(url, provider.url_variable, provider.default_url or _EXAMPLE_URLS[provider_name])
    match provider_name:
        case "azure":
            return addresses.azure(url)
        case "gemini":
            return f"{url.removesuffix('/v1beta')}/v1beta"
        case "vertex":
            own = not _first_value(("GOOGLE_CLOUD_PROJECT",), env)
            own = own and key_source("vertex", env) == service_account.VARIABLE
            return addresses.vertex(url, env, _service_account(env).project_id if own else "")
    return url


def variables(provider_name: str) -> tuple[str, ...]:
    """All that choose the provider's address."""
    provider = PROVIDERS[provider_name]
    return (provider.url_variable, *provider.other_variables)


def is_set_up(env: Mapping[str, str]) -> bool:
    """Whether `resolve` finds a provider when none is named."""
    return _first_set_up(env) is not None


def is_ollama_cloud_name(name: str) -> bool:
    return bool(_OLLAMA_CLOUD_TAG.search(name))


def needs_key(model: Model) -> bool:
    """Ollama's own server signs in for its cloud-hosted models."""
    return not PROVIDERS[model.provider].local or model.base_url == addresses.OLLAMA_CLOUD


def key_source(provider_name: str, env: Mapping[str, str]) -> str | None:
    """The variable that `key_for` reads."""
    provider = PROVIDERS[provider_name]
    names = (provider.key_variable, *provider.other_key_variables)
    tried = (name + suffix for name in names for suffix in ("", "_FILE"))
    return next(
        (name for name in tried if name != f"{service_account.VARIABLE}_FILE" and _is_set(name, env)), None
    )


def key_for(model: Model, env: Mapping[str, str], local_hosts: Sequence[str] = ()) -> str | None:
    variable = key_source(model.provider, env)
    if variable == service_account.VARIABLE:
        key = _service_account(env).as_key()
    elif variable:
        key = _read(variable, env) if variable.endswith("_FILE") else env[variable].strip()
    if not variable or not key:
        return None
    if not (key.isascii() and key.isprintable()) or " " in key:
        raise Blocked(
            "key", f"The key in {variable} has a space, line break or non-ASCII character.", "Copy it again."
        )
    if model.base_url.startswith("http://") and not (
        model.local or addresses.is_local(model.base_url, local_hosts)
    ):
        raise RemitError(
            f"{PROVIDERS[model.provider].url_variable} is plain http, which would expose your key.",
            'Use https, or if that host is yours, add it to "local_hosts" in settings.json.',
        )
    return key


def key_headers(model: Model, key: str | None) -> dict[str, str]:
    version = {"anthropic-version": "2023-06-01"} if model.wire == "anthropic" else {}
    if not key:
        return version
    if model.provider == "vertex" and key.startswith(service_account.PREFIX):
        return {"authorization": f"Bearer {service_account.token(key)}"}
    own = {
        "anthropic": "x-api-key",
        "azure": "api-key",
        "gemini": "x-goog-api-key",
        "vertex": "x-goog-api-key",
    }
    return version | (
        {own[model.provider]: key} if model.provider in own else {"authorization": f"Bearer {key}"}
    )


def _first_set_up(env: Mapping[str, str]) -> str | None:
    for name in PROVIDERS:
        source = key_source(name, env)
        if name == "local":
            found = _is_set("REMIT_LOCAL_URL", env)
        elif name == "vertex":  # Google's general credentials are mostly there for something else
            wanted = _first_value(_USE_VERTEX, env).lower() in ("1", "true")
            found = wanted or (source or "").startswith(PROVIDERS[name].key_variable)
        else:  # no variable names a model of Ollama's
            found = name != "ollama" and source is not None
        if found:
            return name
    return None


def _is_set(variable: str, env: Mapping[str, str]) -> bool:
    return bool(env.get(variable, "").strip())


def _first_value(names: Sequence[str], env: Mapping[str, str]) -> str:
    return next((env[name].strip() for name in names if _is_set(name, env)), "")


def _service_account(env: Mapping[str, str]) -> service_account.Account:
    return service_account.parse(_read(service_account.VARIABLE, env))


def _read(variable: str, env: Mapping[str, str]) -> str:
    try:
        return in_file(variable, env)
    except RemitError as error:
        raise Blocked("key", error.message, error.hint) from None


def no_model() -> Model:
    """For work that is set up as a job is, and asks no model."""
    return resolve("local/none", {"REMIT_LOCAL_URL": "http://127.0.0.1/v1"})
