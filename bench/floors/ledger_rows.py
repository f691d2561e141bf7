"""Read every event of a ledger, and hash it or print it: FILE hash|print."""

import hashlib
import sqlite3
import sys

rows = sqlite3.connect(sys.argv[1]).execute("SELECT seq, time, kind, job, facts FROM events ORDER BY seq")
digest = b""
for row in rows:
    line = "{} {} {} {} {}\n".format(*row)
    if sys.argv[2] == "hash":
        digest = hashlib.sha256(digest + line.encode()).digest()
    else:
        sys.stdout.write(line)
