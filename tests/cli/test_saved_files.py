"""Each kind of file that people write gives what a clean one gives, or a message that names the cause."""

import io
import json
import re
import sys

import pytest

from remit.apps.mcp.command import settled
from remit.apps.openapi.parsing import parse
from remit.cli.call import _arguments
from remit.cli.options import ask_secret
from remit.cli.submit import read_task
from remit.core import variables
from remit.core.errors import RemitError
from remit.jobs.attachments import files, quoting
from remit.jobs.attachments.tokens import token_for
from remit.jobs.configuration.config import load_config
from remit.jobs.configuration.settings import load_settings
from remit.jobs.request import split_command
from remit.models import providers
from remit.qa.format.suite import read_suite
from remit.secrets import known

WORD = "größe"  # Windows-1252 has it
SECRET = "-".join([WORD, "x7Kq2", "mP9vL4tZ"])
OPENAPI = {"openapi": "3.0.3", "info": {"title": WORD}, "paths": {"/a": {"get": {"operationId": "a"}}}}
OPENAPI_YAML = f'openapi: 3.0.3\ninfo:\n  title: "{WORD}"\npaths:\n  /a:\n    get:\n      operationId: a\n'
FLOW = f'appId: a.b\nenv:\n  A: b\n---\n- launchApp\n- tapOn: "{WORD}"\n- tapOn:\n    id: x\n'


class Desk:
    """A method for each kind of file. It has remit read the bytes, and returns what remit made of them."""

    def __init__(self, folder, monkeypatch):
        self.folder, self.monkeypatch = folder, monkeypatch

    def save(self, name, data):
        (path := self.folder / name).parent.mkdir(exist_ok=True)
        path.write_bytes(data)
        return str(path)

    def pipe(self, data):
        self.monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))

    def config(self, data):
        self.save(".remit/config.json", data)
        return load_config(self.folder)

    def settings(self, data):
        self.monkeypatch.setenv("REMIT_HOME", str(self.folder))
        self.save("settings.json", data)
        return load_settings()

    def flow(self, data):
        suite = read_suite(self.folder, [self.save("flow.yaml", data)])
        if suite.problems:
            raise RemitError(str(suite.problems[0]))
        return [(each.app, each.env, [step.options for step in each.steps]) for each in suite.flows]

    def openapi(self, data):
        return parse(data, "api")

    def dotenv(self, data):
        """The redactor looks for a value as it is spelled in the file."""
        found = known.from_file(".env", data)
        return [re.sub("[\udc80-\udcff]", lambda byte: chr(ord(byte[0]) - 0xDC00), each) for each in found]

    def task(self, data):
        self.pipe(data)
        return read_task("-")

    def arguments(self, data):
        self.pipe(data)
        return _arguments("-")

    def piped_secret(self, data):
        self.pipe(data)
        return ask_secret("password").strip()

    def named_file(self, data):
        """As for an app, a flow's credential, the server, notifications and the fleet."""
        env = {"SHOP_PASSWORD_FILE": self.save("password", data)}
        value = variables.given("SHOP_PASSWORD", env)
        assert list(known.from_environment(env)) == [value]
        return value

    def provider_key(self, data):
        env = {"OPENAI_API_KEY_FILE": self.save("key", data)}
        return providers.key_for(providers.resolve("openai", env), env)

    def forge_token(self, data):
        return token_for("https://github.com", {"GH_TOKEN_FILE": self.save("token", data)})

    def attachment(self, data):
        return quoting.text_of(files.read(self.save("notes.txt", data), self.folder)).strip()


def each_line(pattern, replacement):
    return lambda text: re.sub(pattern, replacement, text, flags=re.MULTILINE).encode()


# A way of saving, and the words of the message that may stand in for the result.
WAYS = {
    "bom": (lambda text: text.encode("utf-8-sig"), None),
    "crlf": (each_line("\n", "\r\n"), None),
    "powershell": (lambda text: text.replace("\n", "\r\n").encode("utf-16"), None),
    "no final newline": (lambda text: text.rstrip().encode(), None),
    "blank lines around": (lambda text: f"\n \n{text}\n\n".encode(), None),
    "trailing spaces": (each_line("$", " \t"), None),
    "leading spaces": (each_line("^(?!---)", "  "), None),
    "trailing no-break spaces": (each_line("$", "\xa0"), None),
    "indented with no-break spaces": (each_line("^ +", lambda found: "\xa0" * len(found[0])), "odd space"),
    "no-break space after a name": (each_line(r"(?<=[:=]) ", "\xa0"), "odd space"),
    "curly quotes": (each_line('"(.*?)"', r"“\1”"), "urly quote"),
    "windows-1252": (lambda text: text.encode("cp1252"), "not UTF-8"),
    "utf-16 with no mark": (lambda text: text.encode("utf-16-le"), "not UTF-8"),
}
KINDS = [
    ("config", json.dumps({"verify": [f"check {WORD}"], "budget": 2}, indent=2, ensure_ascii=False)),
    ("settings", json.dumps({"exclude": {"*": [WORD]}, "budget": 2}, indent=2, ensure_ascii=False)),
    ("flow", FLOW),
    ("openapi", OPENAPI_YAML),
    ("openapi", json.dumps(OPENAPI, indent=2, ensure_ascii=False)),
    ("dotenv", f'PORT=1\n  DB_PASSWORD = "{SECRET}"\n'),
    ("task", f"mach {WORD}\n"),
    ("arguments", json.dumps({"body": {"name": WORD}}, indent=2, ensure_ascii=False)),
    ("piped_secret", f"{SECRET}\n"),
    ("named_file", f"{SECRET}\n"),
    ("provider_key", "a-key\n"),
    ("forge_token", "a-token\n"),
    ("attachment", f"{WORD}\n"),
]
# An attachment's stray bytes are spelled out, and what has a NUL is binary.
APART = {"attachment": ("windows-1252", "utf-16 with no mark"), "dotenv": ("utf-16 with no mark",)}


@pytest.fixture
def desk(tmp_path, monkeypatch):
    return Desk(tmp_path.resolve(), monkeypatch)


@pytest.mark.parametrize(("kind", "clean"), KINDS, ids=[kind for kind, _ in KINDS])
def test_however_it_was_saved(desk, kind, clean):
    read, faults = getattr(desk, kind), {}
    expected = read(clean.encode())
    assert expected
    for way, (save, cause) in WAYS.items():
        if way not in APART.get(kind, ()):
            try:
                if (result := read(save(clean))) != expected:
                    faults[way] = result
            except RemitError as error:
                if not cause or cause not in str(error):
                    faults[way] = error

    assert faults == {}


@pytest.mark.parametrize(
    ("kind", "clean"), [each for each in KINDS if WORD in each[1] and each[0] != "dotenv"]
)
def test_other_scripts_arrive_whole(desk, kind, clean):
    other = "размер規模حجم"
    for encoding in ("utf-8", "utf-16"):
        assert other in repr(getattr(desk, kind)(clean.replace(WORD, other).encode(encoding)))


@pytest.mark.parametrize(("pasted", "cause"), [("pytest\xa0-q", "U+00A0"), ("pytest -k “a b”", "U+201C")])
def test_a_pasted_command_names_its_lookalike(pasted, cause):
    for read in (split_command, settled):
        with pytest.raises(RemitError, match=re.escape(cause)):
            read(pasted)
    assert split_command(f"echo '{pasted}'") == ("echo", pasted)
