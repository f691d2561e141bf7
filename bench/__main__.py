"""Time each feature through each interface, on a small and a large input, beside its peer or floor."""

import argparse
import importlib
import multiprocessing
import shutil
import signal
import sys
import tempfile
import time
from pathlib import Path

import msgspec

from bench.harness import table
from bench.harness.isolation import adopt_orphans, end_orphans, isolate
from bench.harness.options import absolute, add_remit, positive
from bench.harness.sampling import Bench, OutOfTime
from bench.harness.user import warm_caches

FEATURES = (
    *("job", "large_repo", "suite", "ledger", "review", "chat", "scan", "brain"),
    *("openapi", "source", "databases", "tools"),
    *("flows", "web_flow", "android", "watching", "gateway", "fleet"),
)


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    option = parser.add_argument
    option("--peers", type=absolute, metavar="DIR", help="from bench/install_peers")
    option("--only", nargs="+", choices=FEATURES, default=FEATURES, metavar="NAME", help=", ".join(FEATURES))
    option("--rounds", type=positive, default=3, metavar="N", help="samples, or seconds, for each figure")
    option("--seed", type=int, default=0, help="for the generated inputs")
    option("--patience", type=positive, default=300, metavar="SECONDS", help="for one feature")
    option("--json", type=absolute, metavar="FILE", help="also write every sample there")
    add_remit(parser)
    real = parser.add_argument_group("real inputs, in place of generated ones").add_argument
    pair = {"nargs": 2, "type": absolute, "metavar": ("SMALL", "LARGE")}
    real("--code", **pair, help="repositories for brain and scan")
    real("--names", nargs=2, metavar=("SMALL", "LARGE"), help="a function of each, for brain to look up")
    real("--openapi", **pair, help="OpenAPI documents")
    real("--source", **pair, help="web apps")
    options = parser.parse_args()
    if options.code and not options.names and "brain" in options.only:
        parser.error("--code needs --names")
    return options


def measure(name: str, bench: Bench, result: Path) -> None:
    def give_up(*_: object) -> None:
        raise OutOfTime

    adopt_orphans()
    signal.signal(signal.SIGALRM, give_up)
    signal.alarm(bench.options.patience)
    try:
        with bench.part("The rest"):
            feature = importlib.import_module(f"bench.features.{name}")
            bench.section.inputs = feature.__doc__.splitlines()[0]
            feature.measure(bench)
    except OutOfTime:
        bench.section.problems.append(f"The rest: stopped after {bench.options.patience} s.")
    result.write_bytes(msgspec.json.encode(bench.section))


def measured_apart(name: str, options: argparse.Namespace, scratch: Path) -> table.Section:
    """In a process of its own, so that whatever befalls it, the other features are still timed."""
    print(name, end=" ", file=sys.stderr, flush=True)
    began, result = time.monotonic(), scratch / f"{name}.json"
    bench = Bench(name, options, scratch)
    process = multiprocessing.get_context("fork").Process(target=measure, args=(name, bench, result))
    process.start()
    process.join(options.patience + 60)
    process.kill()
    process.join()
    end_orphans()
    shutil.rmtree(bench.folder, ignore_errors=True)
    print(f"took {time.monotonic() - began:.0f} s", file=sys.stderr)
    if not result.exists():
        return table.Section(name, problems=[f"Its process ended with {process.exitcode}."])
    return msgspec.json.decode(result.read_bytes(), type=table.Section)


def main() -> None:
    options, sections = parse(), []
    isolate()
    with tempfile.TemporaryDirectory(prefix="bench-", ignore_cleanup_errors=True) as folder:
        scratch = Path(folder).resolve()
        warm_caches(options.remit, scratch)
        try:
            for name in options.only:
                sections.append(measured_apart(name, options, scratch))
        finally:
            end_orphans()
            print(table.markdown(sections), flush=True)
            if options.json:
                options.json.write_bytes(msgspec.json.format(msgspec.json.encode(sections)))
    sys.exit(any(section.problems for section in sections))


if __name__ == "__main__":
    main()
