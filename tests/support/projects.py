"""Small projects for whole jobs."""

from tests.support.model_server import call

CALC = {
    ".gitignore": "__pycache__/\n.venv/\n.env\nlocal/\n",
    "calc.py": "def double(n):\n    return n + n\n\n\ndef half(n):\n    return n * 2\n",
    "test_calc.py": (
        "import unittest\n\nimport calc\n\n\nclass CalcTest(unittest.TestCase):\n"
        "    def test_double(self):\n        self.assertEqual(calc.double(2), 4)\n\n"
        "    def test_half(self):\n        self.assertEqual(calc.half(4), 2)\n"
    ),
}
UNITTEST = ("--verify", "python3 -m unittest")
FIX_HALF = call("edit", path="calc.py", old="n * 2", new="n / 2")
BREAK_DOUBLE = call("edit", path="calc.py", old="n + n", new="n + n + 1")
MEND_DOUBLE = call("edit", path="calc.py", old="n + n + 1", new="n + n")

NOTES = {"notes.txt": "one\ntwo\nthree\n"}
CHANGE_NOTES = call("edit", path="notes.txt", old="two", new="2")


def python(code, **options):
    return call("run", argv=["python3", "-S", "-c", code], **options)
