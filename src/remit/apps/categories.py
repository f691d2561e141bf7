"""An HTTP operation's category, from its method and from what its path, id and summary plainly say."""

import re

from remit.apps.names import word_set, words
from remit.core.verdict import Category

SAFE_METHODS = ("GET", "HEAD", "OPTIONS")
_ORDER = (Category.READ_ONLY, Category.NETWORK, Category.DESTRUCTIVE)

_DESTROYS = word_set(
    "delete del destroy remove purge wipe erase truncate prune expunge uninstall terminate kill revoke"
)
# These are also nouns or harmless, as in `drop-off`, `clear-text` and `reset-password`.
_MAY_DESTROY = word_set("drop clear flush reset discard evict eviction redact")
_ACTS = word_set(
    "logout logoff signout unsubscribe restart reboot shutdown deactivate activate disable enable approve "
    "reject regenerate rotate create add send exec execute toggle unlock unpublish unblock connect"
)
_MAY_ACT = word_set(
    "login signin start stop cancel close run trigger update set merge publish subscribe confirm accept "
    "lock pause resume retry refresh reload sync upload import install move rename restore attach save"
)
# As a segment these are often a filter or a noun, so they count only as the verb of a summary.
_TOLD_ACTS = word_set("open push share invite submit assign mark change edit modify join leave archive")
_READS = word_set(
    "get list read retrieve fetch show find search check view return query describe download inspect preview"
)
# These also start the id of a read (`ExecInspect`), or a summary copied from the write at the same path.
_MISLEADING = word_set("create add exec")
_FOREIGN = word_set("del")  # inside an id, it is more often Spanish or Italian
_ARTICLES = word_set("a an the all this")
_FILLERS = word_set("bulk batch mass force hard soft permanently do post put patch admin api")
_HARMLESS_WITH = {"reset": word_set("password passwords"), "drop": word_set("off")}
_VERBS = _DESTROYS | _MAY_DESTROY | _ACTS | _MAY_ACT | _TOLD_ACTS | _READS
_TWO_WORDS = re.compile(r"\b(log|sign|shut) (in|out|off|down)\b")
_PLACEHOLDER = re.compile(r"\{[^{}]*\}")


def strictest(*categories: Category) -> Category:
    return max(categories, key=_ORDER.index)


def http_category(method: str, path: str, operation_id: str = "", summary: str = "") -> Category:
    """Words can only make a category stricter than its method's."""
    if method == "DELETE":
        return Category.DESTRUCTIVE
    wording = _Wording(path, operation_id, summary)
    if method in SAFE_METHODS:
        return wording.of_a_read()
    return Category.DESTRUCTIVE if wording.destroys_as_a_write() else Category.NETWORK


def by_name_too(said: Category, name: str) -> Category:
    """For a tool of another program. Its name can only make what is said of it stricter."""
    if said is Category.DESTRUCTIVE:
        return said
    return http_category("GET" if said is Category.READ_ONLY else "POST", "", name)


def asks_to_destroy(field: str, *, plainly: bool) -> bool:
    """As `remove`, `_destroy` and `form-0-DELETE` do, and unless `plainly`, `remove_asset` too."""
    found = words(field[:200])
    return not _DESTROYS.isdisjoint(found[-1:] if plainly else {_first(found), *found[-1:]} - _FOREIGN)


def says_it_reads(operation_id: str, summary: str) -> bool:
    return _Wording("", operation_id, summary).surely_reads()


class _Wording:
    def __init__(self, path: str, operation_id: str, summary: str) -> None:
        segments = [found for each in _PLACEHOLDER.sub("", path).split("/") if (found := _words(_stem(each)))]
        self._last = segments[-1] if segments else []
        self._ends = {_first(self._last), *self._last[-1:]}
        self._whole_segments = {each[0] for each in segments if len(each) == 1}
        # Generators append the method, as in `cancelUsingGET`, which says nothing.
        self._named = _words(re.sub(r"(?:UsingGET(?:_\d+)?|_get)$", "", operation_id))
        self._told = _words(summary)
        self._leading = {_first(self._named), _verb(self._told)}

    def destroys_as_a_write(self) -> bool:
        plain = self._whole_segments | self._ends | self._leading
        if self._leading & _READS:
            return self._destroys(plain, self._leading)
        return self._destroys(plain | set(self._named) - _FOREIGN, self._leading | self._ends)

    def surely_reads(self) -> bool:
        """An id that only says `get` may have been made from the method."""
        return _verb(self._told) in _READS or not (_READS - {"get"}).isdisjoint(self._named)

    def of_a_read(self) -> Category:
        if "preview" in self._leading:
            return Category.READ_ONLY
        surely_reads = self.surely_reads()
        alone = set(self._last if len(self._last) == 1 else ())
        # `/delete-requests` may only list them, but `/delete` deletes whatever its summary says.
        plain = alone | (self._leading - _MISLEADING if surely_reads else self._leading | self._ends)
        doubtful = set(() if surely_reads else alone)
        if not surely_reads and "get" not in self._named:
            plain |= self._whole_segments | set(self._named) - _FOREIGN
        if len(self._told) > 1 and self._told[1] in _ARTICLES:  # `Cancel an order`, but not `Import errors`
            doubtful |= {_verb(self._told)}
        if self._destroys(plain, doubtful):
            return Category.DESTRUCTIVE
        acts = plain & _ACTS or doubtful & (_MAY_ACT | _MAY_DESTROY) or (doubtful - alone) & _TOLD_ACTS
        return Category.NETWORK if acts else Category.READ_ONLY

    def _destroys(self, plain: set[str], doubtful: set[str]) -> bool:
        every = {*self._last, *self._named, *self._told}
        harmless = {verb for verb, nouns in _HARMLESS_WITH.items() if nouns & every}
        return bool(plain & _DESTROYS or (doubtful - harmless) & _MAY_DESTROY)


def _stem(segment: str) -> str:
    return re.sub(r"\.(?:json|xml|php|aspx?|do|html?)$", "", segment)


def _words(text: str) -> list[str]:
    return _TWO_WORDS.sub(r"\1\2", " ".join(words(text))).split()


def _first(phrase: list[str]) -> str:
    return next((word for word in phrase if word not in _FILLERS), "")


def _verb(sentence: list[str]) -> str:
    """With `Deletes` as `delete`."""
    first = _first(sentence)
    return first[:-1] if first.endswith("s") and first[:-1] in _VERBS else first
