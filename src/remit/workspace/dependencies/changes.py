"""How a job's work changes what the project depends on."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from remit.core import saved
from remit.ledger.log import digest
from remit.workspace.dependencies.ecosystems import ECOSYSTEMS, PYTHON, Ecosystem
from remit.workspace.store import Store

# Their manifests describe other projects.
_SAMPLES = frozenset(
    {
        "fixtures",
        "__fixtures__",
        "testdata",
        "example",
        "examples",
        "templates",
        "docs",
        "vendor",
        "node_modules",
    }
)
_MAX_SHOWN, _MAX_SHOWN_CHARS = 20, 200


class Changed(NamedTuple):
    """One file."""

    ecosystem: Ecosystem
    path: str
    added: list[str]
    removed: list[str]
    is_new_lock: bool  # a mere build writes one, in a project that commits none

    def __str__(self) -> str:
        if self.ecosystem.is_lock(self.path):
            return f"{self.path}: {len(self.added)} new and {len(self.removed)} removed entries"
        marked = [*(f"+{each}" for each in self.added), *(f"-{each}" for each in self.removed)]
        more = [f"{len(marked) - _MAX_SHOWN} more"] if len(marked) > _MAX_SHOWN else []
        return f"{self.path}: {', '.join([each[:_MAX_SHOWN_CHARS] for each in marked[:_MAX_SHOWN]] + more)}"


def changes_in(store: Store, tree: str, named: Collection[str]) -> list[Changed]:
    """`named` are the paths that a setup command names, which count wherever they lie."""
    manifests = [
        (ecosystem, reader, change)
        for change in store.changes(tree)
        if change.path in named or _SAMPLES.isdisjoint(change.path.split("/"))
        for ecosystem in ECOSYSTEMS
        if (reader := ecosystem.reader_of(change.path) or _as_named(ecosystem, change.path, named))
    ]
    blobs = store.blobs([change for *_, change in manifests]) if manifests else {}
    found = []
    for ecosystem, reader, change in manifests:
        old, new = (
            entries(reader, saved.loose_text(blobs[oid])) if oid else set()
            for oid in (change.old, change.new)
        )
        if old != new:
            is_new_lock = not change.old and ecosystem.is_lock(change.path)
            found.append(Changed(ecosystem, change.path, sorted(new - old), sorted(old - new), is_new_lock))
    return found


def entries(reader: str, text: str) -> set[str]:
    from remit.workspace.dependencies import declared  # its parsers are slow to import

    try:
        found: set[str] = getattr(declared, reader)(text)
    except declared.UNREADABLE:
        return {f"(unreadable, {digest(text.encode())[:8]})"}
    return found


def mark(ecosystem: Ecosystem, changes: Iterable[Changed]) -> str:
    """Equal for two trees that declare the same in this ecosystem."""
    own = [each[1:] for each in changes if each.ecosystem is ecosystem]
    return f"{ecosystem.name} {digest(ascii(own).encode())}"


def described(changes: Iterable[Changed]) -> str:
    return "; ".join(map(str, sorted(changes, key=lambda each: each.ecosystem.is_lock(each.path))))


def ids_in(store: Store, tree: str, paths: Iterable[str]) -> dict[str, str]:
    return {
        path: store.git.line("rev-parse", "--quiet", "--verify", f"{tree}:{path}", ok=(0, 1))
        for path in paths
    }


def _as_named(ecosystem: Ecosystem, path: str, named: Collection[str]) -> str | None:
    """pip takes a file of any name."""
    return "lines" if ecosystem is PYTHON and path in named and path.endswith((".txt", ".in")) else None
