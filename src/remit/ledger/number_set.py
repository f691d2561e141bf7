"""A set of 64-bit numbers that spills to an unnamed temporary file, so that its memory is bounded."""

import sqlite3
from collections.abc import Iterable

import msgspec


class NumberSet:
    def __init__(self, batches: Iterable[list[int]]) -> None:
        self._database = sqlite3.connect("", check_same_thread=False)
        self._database.executescript("PRAGMA cache_size = -16000; CREATE TABLE numbers (number INTEGER)")
        self.add(batches)
        self._database.execute("CREATE INDEX by_number ON numbers (number)")  # one sort beats many inserts
        self._database.commit()

    def add(self, batches: Iterable[list[int]]) -> None:
        for batch in batches:
            self._database.execute("INSERT INTO numbers SELECT value FROM json_each(?)", (_json(batch),))

    def among(self, numbers: list[int]) -> set[int]:
        sql = "SELECT value FROM json_each(?) WHERE EXISTS (SELECT 1 FROM numbers WHERE number = value)"
        return {number for (number,) in self._database.execute(sql, (_json(numbers),))}

    def close(self) -> None:
        self._database.close()


def _json(numbers: list[int]) -> str:
    return msgspec.json.encode(numbers).decode()
