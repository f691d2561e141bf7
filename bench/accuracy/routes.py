"""Set the routes that remit reads from a checkout against the framework's own listing of them.

    python -m bench.accuracy.routes CHECKOUT LISTING [--not-own PATTERN]... [--verbose]

LISTING is the output of `rails routes` or `flask routes`, an OpenAPI document, lines of `METHOD PATH` (with
`|` between methods), or Django's patterns, one a line. Nothing is fetched, and the app is not run.

A listed route is found if remit has a tool of its method at its path, whatever the parameters are called. One
with optional parts needs one of its forms. HEAD, OPTIONS and DRF's `.json` twins are not counted. --not-own
takes routes that a library declares out of those to be found; a tool at one of them still exists.
"""

import argparse
import json
import re
import time
from pathlib import Path

from remit.apps.frameworks.source import survey

METHODS = {"GET", "POST", "PUT", "PATCH", "DELETE"}
ANY = "*"
_VERBS = r"(?:GET|POST|PUT|PATCH|DELETE|HEAD|OPTIONS|TRACE|CONNECT|ALL)"
_ROW = re.compile(rf"(?:^|\s)({_VERBS}(?:(?:\||, ){_VERBS})*)\s+(\S+)")
_GROUP = r"(?:[^()\[\\]|\\.|\[[^\]]*\]|\((?:[^()]|\([^()]*\))*\))*"


def forms(path):
    """Written apart from remit's own reading of patterns, so that one mistake can't hide on both sides."""
    path = path.replace("(.:format)", "")
    path = re.sub(rf"(\(\?P<\w+>{_GROUP}\))\?", r"(\1)", path)
    path = re.sub(r"(?<=[a-z])\?(?=\$)", "", path)
    path = re.sub(rf"\(\?P<\w+>{_GROUP}\)|<[^<>]*>|(?<=\w)\(\\d\+\)", "{}", path)
    path = re.sub(r"(/?)(?:\{[^{}]*\?\}|:\w+\?)", r"(\1{})", path)
    path = re.sub(r"\{[^{}]*\}|(?<!\?):\w+(?:\{\})?|\*\w*", "{}", path.replace(".*", ""))
    path = re.sub(r"/\?|[\^$\\]|\?:", "", path).replace(")?", ")")
    pending, found = [path], set()
    while pending:
        path = pending.pop()
        if group := re.search(r"\(([^()]*)\)", path):
            pending += [
                path[: group.start()] + each + path[group.end() :] for each in ("", *group[1].split("|"))
            ]
        else:
            found.add(path.strip("/").lower())
    return frozenset(found)


def listed(text):
    if text.lstrip().startswith("{"):
        rows = [(method.upper(), path) for path, item in json.loads(text)["paths"].items() for method in item]
    elif len(matches := [*filter(None, map(_ROW.search, text.splitlines()))]) > text.count("\n") / 2:
        rows = [(method, each[2]) for each in matches for method in re.findall(r"\w+", each[1])]
    else:
        rows = [(ANY, line.strip()) for line in text.splitlines()]
    rows = [(ANY if method == "ALL" else method, path) for method, path in rows]
    return [
        (m, path)
        for m, path in dict.fromkeys(rows)
        if m in {*METHODS, ANY} and not re.search(r"P<format>|drf_format_suffix", path)
    ]


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("checkout", type=Path)
    parser.add_argument("listing", type=Path)
    parser.add_argument("--not-own", action="append", default=[], metavar="PATTERN")
    parser.add_argument("--verbose", action="store_true")
    options = parser.parse_args()
    began = time.process_time()
    found = survey(options.checkout)
    seconds = time.process_time() - began
    ours = {(each.method, *forms(each.path)): each for each in found.routes if each.method in METHODS}
    have = {*ours, *((ANY, path) for _, path in ours)}
    theirs = listed(options.listing.read_text())
    real = {(method, form) for method, path in theirs for form in forms(path)}
    own = [row for row in theirs if not any(re.search(each, row[1]) for each in options.not_own)]
    if not own:
        parser.error(f"{options.listing} lists no routes.")
    missed = [
        (method, path) for method, path in own if not any((method, each) in have for each in forms(path))
    ]
    invented = [each for (method, path), each in ours.items() if not {(method, path), (ANY, path)} & real]
    print(
        f"{options.checkout.name} ({found.framework}): found {len(own) - len(missed)} of {len(own)} "
        f"({1 - len(missed) / len(own):.1%}); {len(ours) - len(invented)} of {len(ours)} exist "
        f"({1 - len(invented) / max(len(ours), 1):.1%}); {len(found.unresolved)} unresolved; "
        f"{len(found.files)} files parsed in {seconds:.2f} CPU seconds"
    )
    if options.verbose:
        print(*(f"  missed {method} {path}" for method, path in missed), sep="\n")
        print(*(f"  invented {each.method} {each.path} ({each.place})" for each in invented), sep="\n")
        print(*(f"  unresolved {each}" for each in found.unresolved), sep="\n")


if __name__ == "__main__":
    main()
