"""Sync real documents, and check the schemas of every tool.

    python -m bench.accuracy.openapi_documents FILE...

A `.tsv` file lists documents beside it, with the columns `file` and `operations`. Exits 1 on any fault.
"""

import csv
import os
import sys
import tempfile
from pathlib import Path

from remit.apps.catalog import Catalog
from remit.apps.planning import Request
from remit.apps.sync import sync
from remit.core.errors import RemitError
from remit.ledger.log import Ledger
from tests.apps.oracles import check_tool


def documents(paths):
    for path in paths:
        if path.suffix != ".tsv":
            yield path, None
            continue
        for row in csv.DictReader(path.read_text().splitlines(), delimiter="\t"):
            yield path.parent / row["file"], int(row["operations"])


def check(catalog, document, expected):
    try:
        reading = sync(catalog, Ledger(), Request([str(document)], "app")).reading
    except RemitError as error:
        print(error)
        return False
    faults = [f"skipped {each}" for each in reading.skipped]
    tools = catalog.listings()
    if expected not in (None, len(tools)):
        faults.append(f"{expected} tools were expected")
    for tool in tools:
        try:
            check_tool(catalog, tool.name)
        except Exception as error:
            faults.append(f"{tool.name}: {type(error).__name__} {str(error)[:200]}")
    print(f"{document}: {len(tools)} tools, {len(reading.notes)} notes", *faults[:10], sep="\n  ")
    return not faults


def main():
    with tempfile.TemporaryDirectory() as folder:
        os.environ["REMIT_HOME"] = f"{folder}/home"
        catalog = Catalog(Path(folder))
        results = [check(catalog, *each) for each in documents(map(Path, sys.argv[1:]))]
    sys.exit(0 if results and all(results) else 1)


if __name__ == "__main__":
    main()
