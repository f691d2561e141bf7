"""Find tools by a request in plain language: BM25 over their words, and what the request's verb asks for."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from functools import cache, lru_cache

from remit.apps.names import words
from remit.apps.tool import Listing
from remit.apps.vocabulary import FILLERS, INTENT_OF, PHRASES, QUESTIONS, RELATED

_SATURATION = 1.2
_RELATED_WEIGHT = 0.6
_INTENT_WEIGHT = 0.6
_FOCUS_WEIGHT = 1.0
_THING_WEIGHT = 0.5
_MOST_WORDS = 40
_METHOD_INTENT = {"GET": "read", "HEAD": "read", "DELETE": "delete", "PATCH": "update", "PUT": "update"}
_PLACEHOLDER = re.compile(r"\{[^{}]*\}")
_ENDS_IN_ID = re.compile(r"\}(?:\.\w+)?/?$")
_PLACE = re.compile(r"\b(?:in|on|from) ([\w-]+)")  # which may name an app
_LINK = re.compile(r" (?:of|to|in|on|at|for|from|with|by|into|as) ")


def search(tools: Sequence[Listing], request: str, limit: int = 10) -> list[Listing]:
    """The best first. A tool that shares no word with the request is left out."""
    asked = _Request(request)
    terms = asked.terms
    entries = list(map(_entry, tools))
    found = Counter(term for entry in entries for term in terms.keys() & entry.weights.keys())
    rarity = {term: math.log(1 + (len(tools) - n + 0.5) / (n + 0.5)) for term, n in found.items()}
    # A tool is no better for having a rare synonym in place of the common word that was asked for.
    rarity |= {
        other: min(rarity[other], rarity[word])
        for other, word in asked.synonyms.items()
        if other in rarity and word in rarity
    }
    places = {place.lower() for place in _PLACE.findall(request)}
    named = {app for app in {tool.app for tool in tools} if places & {app.lower(), words(app)[0]}}
    scored = []
    for entry in entries:
        if score := entry.score(asked, rarity):
            tool = entry.tool
            scored.append((tool.name != request.strip(), tool.app not in named, -score, tool.name, tool))
    return [each[-1] for each in sorted(scored, key=lambda each: each[:-1])[:limit]]


class _Request:
    def __init__(self, text: str) -> None:
        plain = " ".join(words(text)[:_MOST_WORDS])
        for pattern, meaning in PHRASES.items():
            plain = re.sub(pattern, meaning, plain)
        asked = plain.split()
        intents = (INTENT_OF[word] for word in asked if word in INTENT_OF)
        self.intent = "read" if QUESTIONS.intersection(asked[:1]) else next(intents, "")
        meant = [word for word in asked if word not in FILLERS] or asked
        own = {_stem(word): 0.4 if word in INTENT_OF else 1.0 for word in meant}
        related = ((_stem(other), word) for word in own for other in _RELATED.get(word, ()))
        self.synonyms = {other: word for other, word in related if other not in own}
        self.terms = {other: _RELATED_WEIGHT * own[word] for other, word in self.synonyms.items()} | own
        # What is acted on comes before the first preposition: the devices, in `list devices at a site`.
        things = [
            word for word in _LINK.split(plain, 1)[0].split() if word in meant and word not in INTENT_OF
        ]
        self.things = {_stem(other) for word in things for other in (word, *_RELATED.get(_stem(word), ()))}
        self.is_plural = any(word.endswith("s") and not word.endswith(("ss", "us")) for word in things[-1:])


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
        segments = [each for each in map(_stems, _PLACEHOLDER.sub("", path).split("/")) if each - _VERBS]
        self._thing = segments[-1] - _VERBS if segments else frozenset[str]()
        self._is_of_one = _ENDS_IN_ID.search(path) is not None
        told = (INTENT_OF[word] for word in words(tool.summary)[:1] + words(tool.name) if word in INTENT_OF)
        self._intent = _METHOD_INTENT.get(method) if method != "PUT" else None
        self._intent = self._intent or next(told, "update" if self._is_of_one else "create")

    def score(self, asked: _Request, rarity: dict[str, float]) -> float:
        terms = asked.terms
        score = sum(
            terms[term] * rarity[term] * weight / (weight + _SATURATION)
            for term in rarity
            if (weight := self.weights.get(term))
        )
        if not score:
            return 0.0
        # Of `/issues` and `/issues/comments/reactions`, a request that names only issues means the first.
        focus = max((len(each & terms.keys()) / len(each) for each in self._subjects if each), default=0)
        score *= (1 + _FOCUS_WEIGHT * focus) * (1 + _INTENT_WEIGHT * (asked.intent == self._intent))
        if self._thing:
            score *= 1 + _THING_WEIGHT * len(self._thing & asked.things) / len(self._thing)
        if asked.intent == "read" and asked.is_plural != self._is_of_one:
            score *= 1.2
        return score * (0.8 if self.tool.deprecated else 1)


_entry = lru_cache(20_000)(_Entry)  # for a server, and for an agent that searches again


@cache
def _stem(word: str) -> str:
    """Crude, but the same for a word's forms: `create`, `creates`, `created` and `creating` are `creat`."""
    if len(word) > 2 and not word.endswith(("ss", "us")):
        word = word.removesuffix("s")
    if (short := re.sub(r"(?:ing|ed|(?<=[ts])ion)$", "", word)) != word and len(short) > 2:
        word = short
    if len(word) > 3:
        word = re.sub(r"(?:ie|y)$", "i", word).removesuffix("e")
    return word[:-1] if len(word) > 3 and word[-1] == word[-2] else word


@cache
def _stems(text: str) -> frozenset[str]:
    return frozenset(_stem(word) for word in words(text) if word not in FILLERS and not word.isdigit())


_VERBS = frozenset(map(_stem, INTENT_OF))
_RELATED = {_stem(word): group for group in RELATED for word in group}
