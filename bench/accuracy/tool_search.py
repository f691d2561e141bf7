"""How often `remit tools --search` has the right tool in its first five.

    python -m bench.accuracy.tool_search DOCUMENTS [--misses] [REQUESTS.tsv...]

DOCUMENTS is a folder with the OpenAPI documents that the requests name. Each is searched on its own.
Exits 1 if a set of requests is below the target.
"""

import argparse
import os
import sys
import tempfile
from functools import cache
from pathlib import Path

from remit.apps.catalog import Catalog
from remit.apps.planning import Request
from remit.apps.search import search
from remit.apps.sync import sync
from remit.ledger.log import Ledger

TARGET = 0.9


def measure(requests, tools_of, show_misses):
    rows = [line.split("\t") for line in requests.read_text().splitlines() if not line.startswith("#")]
    first = five = 0
    for document, request, answer in rows:
        tools, right = tools_of(document), set(answer.split(" | "))
        if unknown := right - {tool.route for tool in tools}:
            sys.exit(f"{document} has no {unknown.pop()}")
        found = [tool.route for tool in search(tools, request, 5)]
        first += not right.isdisjoint(found[:1])
        five += not right.isdisjoint(found)
        if show_misses and right.isdisjoint(found):
            print(f"  {request}: wanted {answer}", *found, sep="\n      ")
    met = five >= TARGET * len(rows)
    verdict = "met" if met else "MISSED"
    print(f"{requests.name}: of {len(rows)}, {five} in the first five ({verdict}), {first} first")
    return met


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("documents", type=Path)
    parser.add_argument("requests", type=Path, nargs="*")
    parser.add_argument("--misses", action="store_true")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.environ["REMIT_HOME"] = f"{folder}/home"
        catalog, ledger = Catalog(Path(folder)), Ledger()

        @cache
        def tools_of(document):
            synced = sync(catalog, ledger, Request([str(options.documents / document)]))
            return catalog.listings(synced.reading.app.name)

        sets = options.requests or sorted(Path(__file__).parent.glob("tool_requests*.tsv"))
        results = [measure(each, tools_of, options.misses) for each in sets]
    sys.exit(0 if all(results) else 1)


if __name__ == "__main__":
    main()
