"""Find tools by a request in plain language: BM25 over their words, and what the request's verb asks for."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from functools import cache

from remit.apps.names import words
from remit.apps.tool import Listing
from remit.apps.vocabulary import FILLERS, INTENT_OF, QUESTIONS, RELATED

_SATURATION = 1.2
_RELATED_WEIGHT = 0.6
_INTENT_WEIGHT = 0.6
_FOCUS_WEIGHT = 1.0
_MOST_WORDS = 40
_METHOD_INTENT = {"GET": "read", "HEAD": "read", "DELETE": "delete", "PATCH": "update", "PUT": "update"}
_PLACEHOLDER = re.compile(r"\{[^{}]*\}")


def search(tools: Sequence[Listing], request: str, limit: int = 10) -> list[Listing]:
    """The best first. A tool that shares no word with the request is left out."""
    asked = words(request)[:_MOST_WORDS]
    intent = _intent(asked)
    terms = _terms(asked)
    entries = [_Entry(tool) for tool in tools]
    found = Counter(term for entry in entries for term in terms.keys() & entry.weights.keys())
    rarity = {term: math.log(1 + (len(tools) - n + 0.5) / (n + 0.5)) for term, n in found.items()}
    scored = []
    for entry in entries:
        if score := entry.score(terms, rarity, intent):
            scored.append((entry.tool.name != request.strip(), -score, entry.tool.name, entry.tool))
    return [each[-1] for each in sorted(scored, key=lambda each: each[:-1])[:limit]]


class _Entry:
    def __init__(self, tool: Listing) -> None:
        self.tool = tool
        method, _, path = tool.route.partition(" ")
        name = _stems(tool.name.removeprefix(f"{tool.app}_"))
        summary, place = _stems(tool.summary), _stems(_PLACEHOLDER.sub("", path))
        self.weights: dict[str, float] = {}
        fields = (name, 1.0), (summary, 1.0), (place, 1.0), (_stems(" ".join((tool.app, *tool.tags))), 0.3)
        for stems, weight in (*fields, (_stems(tool.description), 0.3)):
            for each in stems:
                self.weights[each] = self.weights.get(each, 0) + weight
        self._subjects = [each - _VERBS for each in (name, summary, place)]
        told = (INTENT_OF[word] for word in words(tool.summary)[:1] + words(tool.name) if word in INTENT_OF)
        self._intent = _METHOD_INTENT.get(method) if method != "PUT" else None
        self._intent = self._intent or next(told, "update" if path.endswith("}") else "create")

    def score(self, terms: dict[str, float], rarity: dict[str, float], intent: str) -> float:
        score = sum(
            terms[term] * rarity[term] * weight / (weight + _SATURATION)
            for term in rarity
            if (weight := self.weights.get(term))
        )
        if not score:
            return 0.0
        # Of `/issues` and `/issues/comments/reactions`, a request that names only issues means the first.
        focus = max((len(each & terms.keys()) / len(each) for each in self._subjects if each), default=0)
        score *= (1 + _FOCUS_WEIGHT * focus) * (1 + _INTENT_WEIGHT * (intent == self._intent))
        return score * (0.8 if self.tool.deprecated else 1)


def _intent(asked: list[str]) -> str:
    if asked and asked[0] in QUESTIONS:
        return "read"
    return next((INTENT_OF[word] for word in asked if word in INTENT_OF), "")


def _terms(asked: list[str]) -> dict[str, float]:
    meant = [word for word in asked if word not in FILLERS] or asked
    terms = {_stem(other): _RELATED_WEIGHT for word in meant for other in _RELATED.get(_stem(word), ())}
    return terms | {_stem(word): 0.4 if word in INTENT_OF else 1.0 for word in meant}


@cache
def _stem(word: str) -> str:
    """Crude, but the same for a word's forms: `create`, `creates`, `created` and `creating` are `creat`."""
    if len(word) > 2 and not word.endswith(("ss", "us")):
        word = word.removesuffix("s")
    if (short := re.sub(r"(?:ing|ed)$", "", word)) != word and len(short) > 2:
        word = short
    if len(word) > 3:
        word = re.sub(r"(?:ie|y)$", "i", word).removesuffix("e")
    return word[:-1] if len(word) > 3 and word[-1] == word[-2] else word


@cache
def _stems(text: str) -> frozenset[str]:
    return frozenset(_stem(word) for word in words(text) if word not in FILLERS and not word.isdigit())


_VERBS = frozenset(map(_stem, INTENT_OF))
_RELATED = {_stem(word): group for group in RELATED for word in group}
