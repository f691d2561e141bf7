"""Output that is shown while a build runs."""

import base64
import random
from itertools import pairwise

from remit.core.home import cache_dir
from remit.jobs.builds.output import LiveOutput
from remit.secrets.redactor import Redactor
from remit.secrets.scanner import Scanner

KNOWN = "b7c1" * 3 + "9f2e40d6a85b"


def shown(batches):
    written = []
    live = LiveOutput(Redactor(Scanner({KNOWN: "token"}, cache_dir()), b"salt").redact, written.append)
    for batch in batches:
        live.add(batch)
    live.end()
    return "".join(written)


def test_every_line_shows_once_and_no_secret_wherever_the_batches_end():
    for seed in range(30):
        chance = random.Random(seed)
        body = [base64.b64encode(chance.randbytes(48)).decode() for _ in range(6)]
        key = ["-----BEGIN " + "PRIVATE KEY-----", *body, "-----END " + "PRIVATE KEY-----"]
        coloured = f"{KNOWN[:9]}\x1b[1m{KNOWN[9:]}"
        data = "\n".join(["début", *key, f"is {KNOWN}", coloured, "no newline"]).encode()
        cuts = [0, *sorted(chance.choices(range(len(data)), k=20)), len(data)]

        lines = shown(data[start:end] for start, end in pairwise(cuts)).splitlines()

        assert (lines[0], lines[-1], len(lines)) == ("début", "no newline", 12)
        assert all("[REDACTED:" in line for line in (*lines[2:8], *lines[9:11])), seed


def test_a_flood_is_cut_off():
    lines = shown([b"first\n", b"", b"y\n" * (17 << 20), b"last\n"]).splitlines()
    assert lines[0] == "first" and "is not shown" in lines[1] and len(lines) == 2
