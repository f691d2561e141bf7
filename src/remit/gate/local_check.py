"""Whether a local model runs where it seems to. Ollama passes a prompt on to its cloud for some."""

import re

from remit.core.errors import Blocked, Failed
from remit.gate.model_link import Answer, Link
from remit.models.failures import Failure
from remit.models.providers import Model, is_ollama_cloud_name

_SECONDS = 60.0
_OLDEST_OLLAMA = (0, 12, 6)  # before it, `truncate` is ignored
_NOT_IMPLEMENTED = 501


class LocalCheck:
    def __init__(self, model: Model, link: Link) -> None:
        self._model, self._link = model, link
        # `local` may point at Ollama too, by its Chat Completions address.
        self._root = link.base_path if model.wire == "ollama" else link.base_path.removesuffix("/v1")
        self._is_ollama: bool | None = None
        self.window: int | None = None
        self.is_blind = False  # some versions of Ollama would drop an image without a word

    def run(self) -> Failure | None:
        """Before each prompt, since an alias can be changed at any time. A failure means: not known yet."""
        if is_ollama_cloud_name(self._model.name):
            raise self._not_local()
        if self._is_ollama is None and (failure := self._identify()):
            return failure
        if not self._is_ollama:
            return None
        shown = self._link.ask(f"{self._root}/api/show", {"model": self._model.name}, seconds=_SECONDS)
        withheld = shown.failure and "remote model" in shown.failure.message  # by one whose cloud is off
        if withheld or shown.payload.get("remote_host") or shown.payload.get("remote_model"):
            raise self._not_local()
        if shown.status == 404:
            if self._model.wire != "ollama":  # it imitates only a part of Ollama, or has no such model
                return None
            hint = f"Run `ollama pull {self._model.name}`, then `remit unblock`."
            raise Blocked("no_local_model", f"Ollama has no model {self._model.name}.", hint)
        if shown.failure and shown.failure.kind not in ("transient", "rate_limit", "key"):
            raise Blocked(
                "no_local_model",
                f"{self._model.base_url} doesn't say where {self._model.name} runs (HTTP {shown.status}).",
                "Check the model's name and address, then run `remit unblock`.",
            )
        if self._model.wire != "ollama" and not shown.failure:
            raise Failed(
                "provider",
                f"{self._model.base_url} is Ollama's, where a long conversation is cut without a word.",
                f"Set OLLAMA_HOST, and name the model ollama/{self._model.name}.",
            )
        self.window, abilities = _window(shown), shown.payload.get("capabilities")
        self.is_blind = isinstance(abilities, list) and "vision" not in abilities
        return shown.failure

    def _identify(self) -> Failure | None:
        answer = self._link.ask(f"{self._root}/api/version", seconds=_SECONDS)
        if (
            answer.failure
            and answer.failure.kind in ("transient", "rate_limit")
            and answer.status != _NOT_IMPLEMENTED
        ):
            return answer.failure
        native = self._model.wire == "ollama"
        found = re.match(r"(\d{1,9})\.(\d{1,9})\.(\d{1,9})", str(answer.payload.get("version")))
        if native and found and (0, 0, 0) < tuple(map(int, found.groups())) < _OLDEST_OLLAMA:
            raise Blocked(
                "no_local_model",
                f"Ollama {found[0]} cuts a long conversation without saying so.",
                f"Update it to {'.'.join(map(str, _OLDEST_OLLAMA))} or later, then run `remit unblock`.",
            )
        self._is_ollama = native or "version" in answer.payload
        return None

    def _not_local(self) -> Blocked:
        return Blocked(
            "no_local_model",
            f"{self._model.label} is hosted in the cloud, so it gets no prompt as a local model.",
            "Choose a model that runs on this machine.",
        )


def _window(shown: Answer) -> int | None:
    facts = shown.payload.get("model_info")
    window = (
        facts.get(f"{facts.get('general.architecture')}.context_length") if isinstance(facts, dict) else None
    )
    return window if isinstance(window, int) and window > 0 else None
