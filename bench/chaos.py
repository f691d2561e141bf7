"""Kill workers and jobs at seeded random moments, and check that nothing is lost, repeated or overspent."""

import argparse
import sys
import tempfile
from pathlib import Path

from bench.harness.isolation import isolate
from bench.harness.options import positive
from bench.harness.table import grid, number
from remit.effects import files
from remit.secrets.scanner import Scanner
from tests.support.chaos import chaos
from tests.support.fleet_chaos import fleet_chaos
from tests.support.world import World

RUNS = {
    "workers": (chaos, "on one machine", {"jobs": 200, "workers": 4, "kills": 100}),
    "fleet": (
        fleet_chaos,
        "also freeze workers, and crash both servers",
        {"jobs": 100, "blows": 18, "timeout": 4},
    ),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    kinds = parser.add_subparsers(required=True)
    for kind, (run, summary, defaults) in RUNS.items():
        (own := kinds.add_parser(kind, help=summary)).set_defaults(run=run)
        for name, default in ({"seed": 1} | defaults).items():
            own.add_argument(f"--{name}", type=positive, default=default, metavar="N")
    options = vars(parser.parse_args())
    isolate()
    scratch = Path(tempfile.mkdtemp(prefix="bench-")).resolve()
    Scanner({}, scratch).spans(b"")
    figures, problems = options.pop("run")(
        lambda: World(Path(tempfile.mkdtemp(dir=scratch)), scratch), **options
    )
    print(
        grid([[f"seed {options['seed']}", ""], *([name, number(figures[name])] for name in sorted(figures))])
    )
    if problems:
        sys.exit("\n".join(["", *problems, f"Its folders are kept in {scratch}."]))
    files.remove(scratch)
    print("\nEvery check held.")


if __name__ == "__main__":
    main()
