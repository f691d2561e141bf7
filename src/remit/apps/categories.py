"""An HTTP operation's category, from its method and from what its path, id and summary plainly say."""

import re

from remit.apps.names import words
from remit.core.verdict import Category

SAFE_METHODS = ("GET", "HEAD", "OPTIONS")


def _set(text: str) -> frozenset[str]:
    return frozenset(text.split())


_DESTROYS = _set(
    "delete del destroy remove purge wipe erase truncate prune expunge uninstall terminate kill revoke"
)
# These are also nouns or harmless, as in `drop-off`, `clear-text` and `reset-password`.
_MAY_DESTROY = _set("drop clear flush reset")
_ACTS = _set(
    "logout logoff signout unsubscribe restart reboot shutdown deactivate activate disable enable approve "
    "reject regenerate rotate create add send exec execute toggle unlock unpublish unblock connect"
)
_MAY_ACT = _set(
    "login signin start stop cancel close run trigger update set merge publish subscribe confirm accept "
    "lock pause resume retry refresh reload sync upload import install move rename restore attach save"
)
_READS = _set(
    "get list read retrieve fetch show find search check view return query describe download inspect preview"
)
_COPIED_FROM_A_SIBLING = _set("create add")  # as the summary of a list at the same path
_FILLERS = _set("bulk batch mass force hard soft permanently do post put patch admin api")
_HARMLESS_TO_RESET = _set("password passwords off")
_TWO_WORDS = re.compile(r"\b(log|sign|shut) (in|out|off|down)\b")
_PLACEHOLDER = re.compile(r"\{[^{}]*\}")


def http_category(method: str, path: str, operation_id: str = "", summary: str = "") -> Category:
    """Words can only make a category stricter than its method's."""
    if method == "DELETE":
        return Category.DESTRUCTIVE
    segments = [found for each in _PLACEHOLDER.sub("", path).split("/") if (found := _words(_stem(each)))]
    last = segments[-1] if segments else []
    named, told = _words(operation_id), _words(summary)
    leading = {_verb(named), _verb(told)}
    ends = {_verb(last), *last[-1:]}
    is_read = method in SAFE_METHODS
    says_read = bool(leading & _READS) or (is_read and not _READS.isdisjoint(named))
    # A read of `/delete-requests` only lists them, but `/delete` deletes whatever its summary says.
    if is_read and says_read:
        if "preview" in leading:
            return Category.READ_ONLY
        plain = set(last if len(last) == 1 else ()) | (leading - _COPIED_FROM_A_SIBLING)
    else:
        plain = {each[0] for each in segments if len(each) == 1} | ends | leading
        plain |= set(() if says_read else named)
    doubtful = leading | (set() if says_read else ends)
    if plain & _DESTROYS or (doubtful & _MAY_DESTROY and _HARMLESS_TO_RESET.isdisjoint(last + named + told)):
        return Category.DESTRUCTIVE
    if not is_read or plain & _ACTS:
        return Category.NETWORK
    if not says_read and len(last) == 1 and last[0] in _MAY_ACT | _MAY_DESTROY and not path.endswith("}"):
        return Category.NETWORK
    return Category.READ_ONLY


def _stem(segment: str) -> str:
    return re.sub(r"\.(?:json|xml|php|aspx?|do|html?)$", "", segment)


def _words(text: str) -> list[str]:
    return _TWO_WORDS.sub(r"\1\2", " ".join(words(text))).split()


def _verb(phrase: list[str]) -> str:
    """The first word that counts, with `deletes` as `delete`."""
    first = next((word for word in phrase if word not in _FILLERS), "")
    return first[:-1] if first.endswith("s") and first[:-1] in _THIRD_PERSON else first


_THIRD_PERSON = _DESTROYS | _READS | _ACTS
