"""A job's part of the ledger. All that is written here has passed the redactor."""

import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, TypeVar

import msgspec

from remit.core.event import Kind
from remit.core.terminal import valid_unicode
from remit.ledger.log import Ledger
from remit.secrets.redactor import Redactor
from remit.secrets.spans import to_bytes
from remit.secrets.values import is_distinctive

Value = TypeVar("Value")


class Record:
    def __init__(self, ledger: Ledger, job: str, redactor: Redactor, workspace: str = "") -> None:
        """`job` is empty for actions that belong to none. `workspace` then says where they happened."""
        self.ledger = ledger
        self.job = job
        self.redactor = redactor
        self._place = {"workspace": workspace} if workspace else {}
        # A second writer of the same job would repeat a number, which the ledger refuses.
        self._job_seq = ledger.last_job_seq(job)
        self._lock = threading.RLock()

    def add(
        self,
        kind: Kind,
        facts: Mapping[str, object],
        *,
        own: Mapping[str, object] | None = None,
        ref: int | None = None,
        usd: float = 0.0,
        payload: object = None,
        durable: bool = False,
    ) -> int:
        """`facts` are redacted here. `own` and the payload are remit's words, or redacted already."""
        scrubbed = zip(facts, self.scrub([*facts.values()]), strict=True)  # their names are remit's
        facts = {**dict(scrubbed), **self._place, **(own or {})}
        with self._lock:
            seq = self.ledger.append(
                kind,
                facts,
                job=self.job or None,
                job_seq=self._job_seq + 1 if self.job else None,
                ref=ref,
                usd=usd,
                payload=payload,
                durable=durable,
            )
            self._job_seq += 1
        return seq

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Durable. What is read and added inside it is one step."""
        with self._lock:
            before = self._job_seq
            try:
                with self.ledger.database.transaction():
                    yield
            except BaseException:
                self._job_seq = before
                raise

    def notice(self, text: str) -> None:
        self.add("notice", {"text": text})

    def redact(self, text: str) -> str:
        """Without secrets, and valid Unicode."""
        return valid_unicode(self.redactor.redact(text)) if text else text

    def scrub(self, value: Value) -> Value:
        """Redact every string in JSON-like data, keys too. One pass over them all clears the usual case."""
        joined = "\n".join(filter(None, _strings(value)))
        return value if self.redact(joined) == joined else self._scrub_each(value)

    def _scrub_each(self, value: Value) -> Value:
        scrubbed: Any = value
        if isinstance(value, str):
            scrubbed = self.redact(value)
        elif isinstance(value, dict):
            scrubbed = {self._scrub_key(key): self._scrub_each(item) for key, item in value.items()}
        elif isinstance(value, list | tuple):
            scrubbed = type(value)(map(self._scrub_each, value))
        elif isinstance(value, msgspec.Struct):
            fields = {name: self._scrub_each(item) for name, item in msgspec.structs.asdict(value).items()}
            scrubbed = msgspec.structs.replace(value, **fields)
        return scrubbed  # type: ignore[no-any-return]

    def _scrub_key(self, key: object) -> object:
        """An app whose password is `password` keeps the fields of that name."""
        if not isinstance(key, str):
            return key
        data = to_bytes(key)
        found = (data[start:end].decode(errors="replace") for start, end, _ in self.redactor.spans(data))
        return self.redact(key) if any(map(is_distinctive, found)) else valid_unicode(key)


def milliseconds_since(started: float) -> float:
    """From `time.perf_counter`, for an outcome's `duration_ms`."""
    return round((time.perf_counter() - started) * 1000, 1)


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, msgspec.Struct):
        yield from _strings(msgspec.structs.astuple(value))
    elif isinstance(value, dict | list | tuple):
        for item in (*value.values(), *value) if isinstance(value, dict) else value:
            yield from _strings(item)
