"""A guest's request of 100 KB, and of 1 MB."""

import json
import sys
from pathlib import Path

from bench.harness.faces import job_by_cli
from bench.harness.model import scripted
from bench.harness.sampling import Bench, added
from bench.harness.table import LARGE, SMALL, Figure
from bench.harness.user import FLOORS
from bench.inputs.repository import committed, git

BYTES = {SMALL: 100_000, LARGE: 1_000_000}
KINDS = {"growing": "with one new message", "new": "that is all new"}


def measure(bench: Bench) -> None:
    user = bench.user(committed(bench.folder / "repo", {"guest.py": (FLOORS / "guest.py").read_text()}))
    python = sys._base_executable  # the sandbox doesn't show this virtual environment
    user.env |= {"PATH": f"{user.env['PATH']}:{Path(python).parent}", "TOKEN": ""}
    for kind, wording in KINDS.items():
        for size, length in BYTES.items():
            with scripted([]) as model:
                user.run(python, "guest.py", model.url, str(length), kind)
                direct = Figure("no gateway", "s", json.loads((user.repo / "times.json").read_text()))
                argv = [python, "guest.py", "${base_url}", str(length), kind]
                user.settings(agents={"client": {"argv": argv, "env": {"TOKEN": "${token}"}}})
                user.trust(model.env)
                branch = job_by_cli(user, "Time it.", "--agent", "client").json["branch"]
            gated = Figure("remit", "s", json.loads(git(user.repo, "show", f"{branch}:times.json")))
            bench.put(f"A request {wording}", "HTTP", size, gated, direct)
            most = 0.005 if size == SMALL else None
            bench.put(f"What it adds to a request {wording}", "HTTP", size, added(gated, direct), most=most)
