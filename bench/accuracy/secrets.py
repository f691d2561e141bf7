"""How many planted secrets the scanner finds, and what it finds in a real tree, beside Kingfisher alone.

Exits 1 below 98%, or above 5 findings, which is the target for Django's source.
"""

import argparse
import random
import sys
import tempfile
from collections import Counter
from pathlib import Path

from bench.harness.scanners import scanners, text_files
from tests.support import fake_secrets

PLANTS_PER_SHAPE = 100


def misses(find, backgrounds, seed):
    """Plant secrets between lines of real text. One counts as found only if all of it is covered."""
    rng = random.Random(seed)
    missed = Counter()
    for shape in fake_secrets.SHAPES * PLANTS_PER_SHAPE:
        planted = fake_secrets.plant(rng, shape)
        lines = rng.choice(backgrounds)[:4000].splitlines()
        lines.insert(rng.randint(0, len(lines)), planted.text.encode())
        data = b"\n".join(lines)
        start = data.index(planted.value.encode())
        if not any(first <= start and start + len(planted.value) <= last for first, last in find(data)):
            missed[shape] += 1
    return missed


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tree", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--places", action="store_true", help="list each finding")
    options = parser.parse_args()
    if not (files := text_files(options.tree)):
        parser.error(f"{options.tree} holds no text files")
    with tempfile.TemporaryDirectory() as cache:
        finders = scanners(Path(cache))
    total, is_met = len(fake_secrets.SHAPES) * PLANTS_PER_SHAPE, {}
    for name, find in finders.items():
        places = [
            f"{path}:{data.count(10, 0, start) + 1}"
            for path, data in files.items()
            for start, _ in find(data)
        ]
        recall = 1 - (missed := misses(find, list(files.values()), options.seed)).total() / total
        print(
            f"{name}: {recall:.2%} of {total} planted secrets, {len(places)} findings in {len(files)} files"
        )
        print(f"missed {dict(missed)}", *places if options.places else (), sep="\n  ")
        is_met[name] = recall >= 0.98 and len(places) <= 5
    sys.exit(not is_met["remit"])


if __name__ == "__main__":
    main()
