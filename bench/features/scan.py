"""300 source files, and 3,000."""

import base64
from collections.abc import Callable
from functools import partial
from pathlib import Path
from random import Random

from bench.harness.process import Took, timed
from bench.harness.sampling import Bench, figure
from bench.harness.scanners import PEER_RULES, scanners, text_files
from bench.harness.table import LARGE, SMALL
from bench.inputs import code
from bench.inputs.repository import committed
from bench.inputs.words import sentence, word
from remit.secrets.redactor import Redactor
from remit.secrets.scanner import Scanner
from tests.support import fake_secrets

FILES, MEGABYTES = {SMALL: 300, LARGE: 3000}, {SMALL: 0.3, LARGE: 3}
MANIFEST = "apiVersion: v1\nkind: Secret\nmetadata:\n  name: {}\ndata:\n  password: {}\n---\n"
# Each gives the next stretch of a text. Most never repeat, since the scanner remembers its verdicts.
TEXTS: dict[str, Callable[[Random], str]] = {
    "one line of words": lambda rng: sentence(rng, 50) + " ",
    "one line of base64": lambda rng: base64.b64encode(rng.randbytes(3000)).decode(),
    "nothing but `password=`": lambda rng: "password=" * 100,
    'a test log full of "token"': lambda rng: f"tests/test_token.py::test_{word(rng)} PASSED [ 3%]\n",
    "Kubernetes Secrets": lambda rng: MANIFEST.format(
        word(rng), base64.b64encode(rng.randbytes(12)).decode()
    ),
}


def measure(bench: Bench) -> None:
    cache = bench.user().ledger.with_name("cache")
    finders = scanners(cache)
    for size, given in bench.given(bench.options.code).items():
        user = bench.user(given or committed(bench.folder / size, code.project(bench.rng, FILES[size])))
        ours = {"CLI": partial(user.remit, "scan", "--json", exits=(0, 1))}
        bench.compare(
            "A folder", size, ours, {"Kingfisher": partial(user.floor, "kingfisher_scan", cache / PEER_RULES)}
        )
        sweep(bench, size, finders, user.repo)
    for name, stretch in TEXTS.items():
        for size, megabytes in MEGABYTES.items():
            took = redaction(Scanner({}, cache), partial(stretch, bench.rng), megabytes)
            bench.put(
                f"Redacting 0.3 and 3 MB of {name}, CPU", "library", size, figure("s", took.cpu), growth=15
            )


def sweep(bench: Bench, size: str, finders: dict[str, Callable], tree: Path) -> None:
    files = text_files(tree).values()
    megabytes = sum(map(len, files)) / 1e6
    sides = {name: partial(timed, lambda find=find: [*map(find, files)]) for name, find in finders.items()}
    samples = bench.sample("Scanning", size, sides)
    figures = (samples.of(name, lambda took: took.cpu / megabytes, "s") for name in sides)
    bench.put("A megabyte, CPU", "library", size, *figures, most=1 / 100)


def redaction(scanner: Scanner, stretch: Callable[[], str], megabytes: float) -> Took:
    # A first finding adds a pass for remembered values, so both sizes get one, not just the luckier.
    parts, length = [f"{fake_secrets.token()} "], 0
    scanner.spans(parts[0].encode())
    while length < megabytes * 1e6:
        parts.append(stretch())
        length += len(parts[-1])
    return timed(partial(Redactor(scanner, b"salt").redact, "".join(parts)))
