"""English as people ask for things and as APIs name them."""


def _split(text: str) -> list[str]:
    return text.split()


QUESTIONS = frozenset(_split("what which who whose when where how is are does did was were"))
FILLERS = QUESTIONS | frozenset(
    _split(
        "a an the this that these those of to in on at for from with by as into and or it its s be am do "
        "have has i we our you your her his their them please can could would some any all every one there "
        "up out api v id json"
    )
)
# Each pattern, over lower-case words, and the words that an API would use for it.
PHRASES = {
    r"\b(?:get rid of|throw away|clean up|tear down)\b": "delete",
    r"\b(?:set up|spin up|sign up|^open an?|^file an?|^\w+ an? new)\b": "create",
    r"\b(?:turn|switch) on\b": "enable",
    r"\b(?:turn|switch) off\b": "disable",
    r"\bwho ?am ?i\b.*": "get my user",
    r"\b(?:am|do|have) i\b": "my",
    r"\bprs?\b": "pull request",
    r"\bhow many\b": "list count",
    r"\bhow much\b": "get usage",
}
_INTENTS = {
    "read": "get list show read find fetch retrieve view see look search display check inspect details",
    "create": "create add new make register post submit write",
    "update": "update edit change modify set rename patch",
    "delete": "delete remove destroy drop erase",
}
INTENT_OF = {word: intent for intent, text in _INTENTS.items() for word in _split(text)}
RELATED = [
    _split(text)
    for text in (
        *_INTENTS.values(),
        "repo repository",
        "org organization organisation",
        "config configuration settings",
        "info information",
        "stats statistics",
        "auth authentication",
        "hook webhook",
        "my me current authenticated",
        "env environment",
        "db database",
        "doc document",
        "app application",
    )
]
