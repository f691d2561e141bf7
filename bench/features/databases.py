"""100 tables, and 1,000. A table of 3,000 rows, and of 3 million."""

import json
import sqlite3
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from random import Random

from bench.harness.process import Took, require
from bench.harness.sampling import Bench, holding
from bench.harness.table import LARGE, SMALL
from bench.inputs.words import words
from tests.support.databases import MariaDb, Postgres, running

TABLES, ROWS = {SMALL: 100, LARGE: 1000}, {SMALL: 3000, LARGE: 3_000_000}
PRODUCTS = {"SQLite": None, "PostgreSQL": Postgres, "MariaDB": MariaDb}
TYPES = ["text", "varchar(80) NOT NULL", "decimal(10, 2)", "date", "boolean", "bigint"]
COUNTING = {
    "SQLite": "(WITH RECURSIVE s (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM s LIMIT {0}) SELECT n FROM s)",
    "PostgreSQL": "generate_series(1, {0}) AS n",
    "MariaDB": "(SELECT seq AS n FROM seq_1_to_{0}) AS s",
}
Maker = Callable[[Iterable[str]], str]  # from statements to the address of a new database


def measure(bench: Bench) -> None:
    for product in PRODUCTS:
        with bench.part(product), databases(product, bench.folder) as make:
            for size, count in TABLES.items():
                syncs(bench, product, size, make(tables(bench.rng, count)))
            pages(bench, product, make)


@contextmanager
def databases(product: str, folder: Path) -> Iterator[Maker]:
    def in_file(statements):
        with closing(sqlite3.connect(file := Path(tempfile.mkdtemp(dir=folder), "bench.db"))) as connection:
            connection.executescript(f"BEGIN; {'; '.join(statements)}; COMMIT")
        return f"sqlite:///{file}"

    def on_server(statements):
        with closing(server.connect(name := server.new_database())) as connection:
            for each in statements:
                connection.cursor().execute(each)
        return server.url(name)

    if product == "SQLite":
        yield in_file
    else:
        with running(PRODUCTS[product]) as server:
            yield on_server


def tables(rng: Random, count: int) -> Iterator[str]:
    for number, name in enumerate(names := words(rng, count)):
        columns = "".join(f"{each} {rng.choice(TYPES)}, " for each in words(rng, rng.randint(2, 16)))
        key = f"FOREIGN KEY (parent) REFERENCES {names[rng.randint(0, number)]} (id)"
        yield f"CREATE TABLE {name} (id integer PRIMARY KEY, parent integer, {columns}{key})"


def syncs(bench: Bench, product: str, size: str, url: str) -> None:
    def first_sync() -> Took:
        took = bench.user().remit("sync", "--db", url, "--json")
        require(took.json["tools"] > TABLES[size], "it missed tables")
        return took

    peer = bench.user()
    reflect = {"SQLAlchemy": lambda: peer.floor("sqlalchemy_reflect", url).holding(f"{TABLES[size]} tables")}
    bench.compare(f"{product}: a first sync", size, {"CLI": first_sync}, reflect, ratio=2)


def pages(bench: Bench, product: str, make: Maker) -> None:
    fill = (
        "CREATE TABLE t{0} AS SELECT n AS id, n % 97 AS kind, 'a line of some forty characters' AS line FROM "
    )
    url, user = make((fill + COUNTING[product]).format(rows) for rows in ROWS.values()), bench.user()
    user.remit("sync", "--db", url)
    for size, rows in ROWS.items():
        arguments = json.dumps({"statement": f"SELECT * FROM t{rows}"})
        ours = {"CLI": holding("forty", user.remit, "call", "sql", "--args", arguments, weigh=True)}
        floor = {"its driver": partial(user.floor, "sql_page", url, f"t{rows}")}
        samples = bench.compare(f"{product}: a first page", size, ours, floor)
        bench.put(f"{product}: its memory", "CLI", size, samples.of("CLI", "mb"), growth=1.1)
