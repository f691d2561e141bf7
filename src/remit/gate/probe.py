"""Free, read-only questions to a provider. Its words may echo the key, so none is shown or kept."""

from contextlib import AbstractContextManager, closing
from typing import Literal

from msgspec import Struct

from remit.core.errors import RemitError
from remit.core.verdict import Category
from remit.gate.acts import acting
from remit.gate.model_link import Answer, Link
from remit.ledger.log import Ledger
from remit.models import providers
from remit.models.providers import Model
from remit.models.wire import gemini_path

SECONDS = 10.0
_LONGEST_NAME = 200


class KeyCheck(Struct, frozen=True):
    state: Literal["ok", "refused", "unreachable"]
    detail: str


def check_key(ledger: Ledger, model: Model, key: str | None) -> KeyCheck:
    """Most providers tell of spent credit only when a model is called."""
    if not key and providers.needs_key(model):
        return KeyCheck("refused", "there is no key")
    with _on_record(ledger, model, "check_key") as outcome:
        try:
            answer = _ask_with(model, key)
            check = _judge(answer)
        except RemitError as error:  # our own words, on the credential or the proxy
            answer, is_key = Answer(None), getattr(error, "reason", "") == "key"
            check = KeyCheck("refused" if is_key else "unreachable", str(error))
        # A server of someone else's may list its models to anyone.
        may_be_open = key and check.state == "ok" and model.wire in ("chat", "ollama")
        if may_be_open and not _ask_with(model, None).failure:
            check = KeyCheck("ok", "the server answers, but without a key too")
        outcome.update(status=check.state, http_status=answer.status)
    return check


def list_models(ledger: Ledger, model: Model, key: str | None) -> list[str]:
    """The models that run on a local server itself. Empty if none answers. `model.name` is not used."""
    with _on_record(ledger, model, "list_models") as outcome, closing(Link(model, key)) as link:
        answer = link.ask(link.base_path + _listing(model), seconds=SECONDS)
        outcome.update(status=_judge(answer).state, http_status=answer.status)
    field, name_field = ("models", "name") if model.wire == "ollama" else ("data", "id")
    entries = answer.payload.get(field)
    names = [
        entry.get(name_field)
        for entry in (entries if isinstance(entries, list) else [])
        if isinstance(entry, dict) and not (entry.get("remote_host") or entry.get("remote_model"))
        if not (isinstance(able := entry.get("capabilities"), list) and "embedding" in able)
    ]
    return [
        name
        for name in names
        if isinstance(name, str) and 0 < len(name) <= _LONGEST_NAME and name.isprintable()
        if not providers.is_ollama_cloud_name(name)
    ]


def _listing(model: Model) -> str:
    paths = {"anthropic": "/v1/models?limit=1", "gemini": "/models?pageSize=1", "ollama": "/api/tags"}
    return paths.get(model.wire, "/models")


def _ask_with(model: Model, key: str | None) -> Answer:
    with closing(Link(model, key)) as link:
        base = link.base_path
        if model.provider == "vertex":  # express mode has no list of models
            question = {"contents": [{"role": "user", "parts": [{"text": "Hi"}]}]}
            return link.ask(f"{base}{gemini_path(model.name)}:countTokens", question, seconds=SECONDS)
        # OpenRouter and llama-server list their models to anyone.
        answer = link.ask(base + ("/key" if model.wire == "openrouter" else _listing(model)), seconds=SECONDS)
        if answer.server == "llama.cpp":
            return link.ask(f"{base.removesuffix('/v1')}/props", seconds=SECONDS)
        return answer


def _judge(answer: Answer) -> KeyCheck:
    failure = answer.failure
    if failure is None:
        about = answer.payload.get("data")
        left = about.get("limit_remaining") if isinstance(about, dict) else None
        if isinstance(left, int | float) and left <= 0:
            return KeyCheck("refused", "the key's credit limit is used up")
        return KeyCheck("ok", "accepted")
    if failure.kind == "key":
        if "api.model.read" in failure.message:  # a restricted key of OpenAI's
            return KeyCheck("ok", "accepted, though it may not list models")
        return KeyCheck("refused", f"wrong, revoked or out of credit (HTTP {answer.status})")
    if failure.kind == "rate_limit":
        return KeyCheck("unreachable", "rate limited; try again later")
    if answer.status is None:
        return KeyCheck("unreachable", "no answer" if failure.reached else "no connection")
    return KeyCheck("unreachable", f"not the answer expected (HTTP {answer.status})")


def _on_record(ledger: Ledger, model: Model, action: str) -> AbstractContextManager[dict[str, object]]:
    category = Category.READ_ONLY if model.local else Category.NETWORK
    return acting(ledger, action, {"address": model.base_url}, None, category, provider=model.provider)
