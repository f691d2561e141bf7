"""The demo's repository."""

import os
import tempfile
from pathlib import Path

from remit.effects.git import PRIVATE_ENVIRONMENT, Git

TASK = "make the date parser accept ISO weeks, such as 2027-W01-1"

FILES = {
    ".gitignore": "__pycache__/\n.env\n",
    "README.md": "# dates\n\nReads dates as people type them. Run the tests with `python3 -m unittest`.\n",
    "dates.py": '''\
from datetime import datetime

FORMATS = ("%Y-%m-%d", "%d.%m.%Y")


def parse(text):
    """The date that `text` names."""
    for pattern in FORMATS:
        try:
            return datetime.strptime(text.strip(), pattern).date()
        except ValueError:
            pass
    raise ValueError(f"not a date: {text!r}")
''',
    "test_dates.py": """\
import unittest
from datetime import date

from dates import parse


class ParseTest(unittest.TestCase):
    def test_iso_date(self):
        self.assertEqual(parse("2027-03-14"), date(2027, 3, 14))

    def test_day_first(self):
        self.assertEqual(parse(" 14.03.2027 "), date(2027, 3, 14))

    def test_nonsense(self):
        self.assertRaises(ValueError, parse, "soon")
""",
}


def create() -> Path:
    folder = Path(tempfile.mkdtemp(prefix="remit-demo-")).resolve()
    for name, content in FILES.items():
        (folder / name).write_text(content)
    (folder / ".env").write_text(f"CALENDAR_API_TOKEN={os.urandom(16).hex()}\n")
    git = Git(folder, PRIVATE_ENVIRONMENT)
    git.run("init", "--initial-branch=main")
    git.run("add", ".")
    git.run("commit", "-m", "Add a date parser")
    return folder
