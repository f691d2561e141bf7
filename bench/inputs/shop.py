"""A small shop's repository, and the commands that every agent is told to run in it."""

import random
import subprocess
import tempfile
import uuid
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from bench.inputs.repository import committed

TASK = "Raise the batch size where it is too low."
FILES, MANY_FILES = 41, 50_000
NOUNS = "account address basket carrier coupon customer invoice ledger order parcel".split()  # noqa: SIM905
VERBS = "load merge check format price split count export".split()  # noqa: SIM905
FIELDS = "amount created currency owner quantity region status weight".split()  # noqa: SIM905
LAYERS = ["api", "model", "report", "store"]
MODULES = [f"src/{layer}/{noun}.py" for layer in LAYERS for noun in NOUNS]
BEFORE, AFTER = "BATCH_SIZE = 50", "BATCH_SIZE = 200"


@dataclass(frozen=True)
class Step:
    argv: list[str]
    output: str


def module(path: str) -> str:
    rng = random.Random(path)
    text = f'"""Rules for {path}."""\n\nimport logging\n\nlog = logging.getLogger(__name__)\n{BEFORE}\n'
    for verb in rng.sample(VERBS, rng.randint(3, 7)):
        noun, (key, value) = rng.choice(NOUNS), rng.sample(FIELDS, 2)
        text += f'''

def {verb}_{noun}(rows, limit={rng.randint(2, 900)}):
    """Group each {noun}'s {value} by {key}."""
    groups = {{}}
    for row in rows[:BATCH_SIZE]:
        if row.{value} <= limit:
            groups.setdefault(row.{key}, []).append(row.{value})
    return groups
'''
    return text


def make_repo(repo: Path, files: int = FILES) -> Path:
    """Its tree is unique, so no cache knows it."""
    filler = [f"lib/p{n // 1000}/q{n // 25 % 40}/m{n}.py" for n in range(files - FILES)]
    contents = {path: module(path) for path in MODULES + filler}
    contents["README.md"] = f"# shop\n\nOrders and invoices. Copy {uuid.uuid4()}.\n"
    return committed(repo, contents)


def large_repo(shared: Path) -> Path:
    """Made once for all features. The files that it adds are read by no command."""
    return repo if (repo := shared / "large-shop").exists() else make_repo(repo, MANY_FILES)


def commands(count: int) -> list[list[str]]:
    """In each twenty: ten `cat`, nine `grep` and one `sed -i`. No two are the same."""
    rng = random.Random(0)
    paths = rng.sample(MODULES, len(MODULES))
    cats = (["cat", *option, path] for option in ([], ["-n"], ["-b"]) for path in paths)
    edits = iter(
        ["sed", "-i", f"s/{BEFORE}/{AFTER}/", path] for path in paths[6::10] + paths[3::10] + paths[9::10]
    )
    source = "".join(map(module, MODULES))
    names = [f"{verb}_{noun}" for verb in VERBS for noun in NOUNS if f"{verb}_{noun}" in source]
    names = rng.sample(names, len(names))
    greps = (["grep", option, name, "src"] for option in ("-rn", "-rnw") for name in names)
    return [next(edits if n % 20 == 13 else greps if n % 2 else cats) for n in range(count)]


@cache
def steps(count: int) -> list[Step]:
    """The commands, each with what it prints when run directly."""
    with tempfile.TemporaryDirectory() as folder:
        repo = make_repo(Path(folder, "shop"))
        return [Step(argv, subprocess.check_output(argv, cwd=repo, text=True)) for argv in commands(count)]
