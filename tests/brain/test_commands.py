import json
import random
import re
import shutil
import string
import subprocess
from pathlib import Path

import pytest

from tests.support import hostile
from tests.support.programs import need
from tests.support.world import REMIT

FILES = {
    "shop/__init__.py": "",
    "shop/tax.py": "RATE = 2\n\n\ndef tax(net):\n    return net * RATE\n\n\ndef unused():\n    return 0\n",
    "shop/cart.py": "from shop.tax import tax\n\n\nclass Cart:\n    def total(self):\n        return tax()\n",
    "tests/test_cart.py": "from shop.cart import Cart\n\n\ndef test_total():\n    assert Cart().total()\n",
}


def ask(world, *arguments, **options):
    done = world.remit("brain", *arguments, "--json", **options)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def places(world, *arguments, **options):
    return [f"{each['name']} {each['path']}:{each['line']}" for each in ask(world, *arguments, **options)]


def test_the_questions(world):
    world.commit(FILES)
    assert places(world, "find", "cart.Cart.total") == ["total shop/cart.py:5"]
    assert places(world, "find", "UNUS") == ["unused shop/tax.py:8"]
    assert places(world, "callers", "RATE") == ["tax shop/tax.py:5"]
    assert places(world, "callees", "total") == ["tax shop/tax.py:4"]
    assert [each["kind"] for each in ask(world, "outline", "cart.py", cwd=world.repo / "shop")] == [
        "class",
        "method",
    ]
    assert world.remit("brain", "callers", "tax").stdout == "shop/cart.py:6  method Cart.total  calls tax\n"
    assert not world.git("status", "--porcelain", "-uall")

    unknown = world.remit("brain", "callers", "tota", "--json")
    assert (json.loads(unknown.stdout), "Similar names: total" in unknown.stderr) == ([], True)
    assert world.remit("brain", "outline", "gone.py").returncode == 1
    assert world.remit("brain", "outline", "..").returncode == 2


def test_impact_of_the_working_diff(world):
    world.commit(FILES)
    world.write({"shop/cart.py": FILES["shop/cart.py"].replace("\n", "\r\n")})
    assert ask(world, "impact") == []
    world.write({"shop/tax.py": FILES["shop/tax.py"].replace("= 2", "= 3")})
    reached = ["tax shop/tax.py:5", "total shop/cart.py:6", "test_total tests/test_cart.py:5"]
    assert (
        places(world, "impact")
        == places(world, "impact", "shop/tax.py:1")
        == ["RATE shop/tax.py:1", *reached]
    )
    assert places(world, "impact", "shop/tax.py:1", "README.md")[1:] == reached
    assert world.remit("brain", "impact", "README.md").returncode == 1
    assert places(world, "impact", "--depth", "1")[1:] == reached[:1]
    assert "Raise --limit" in world.remit("brain", "impact", "--limit", "1").stderr
    world.git("commit", "-qam", "Raise the rate")
    assert places(world, "impact", "--base", "HEAD~")[1:] == reached
    assert world.remit("brain", "impact", "--base", "HEAD~", "shop").returncode == 2


def test_impact_finds_the_callers_of_what_is_gone(world):
    world.commit(FILES)
    world.write({"shop/tax.py": FILES["shop/tax.py"].replace("def tax", "def duty")})
    found = {(each["name"], each["relation"]) for each in ask(world, "impact")}
    assert found == {("duty", "changed"), ("tax", "removed"), ("total", "calls"), ("test_total", "calls")}
    (world.repo / "shop/tax.py").unlink()
    assert "test_total tests/test_cart.py:5" in places(world, "impact")


def test_a_map_keeps_its_limit_and_follows_its_focus(world):
    others = {f"m{n}.py": f"from shop.tax import tax\ndef step{n}(): tax()" for n in range(40)}
    world.commit(FILES | others | {'a"]x/mail.py': "import shop\ndef send_invoice(): ..."})
    plain, focused = (
        ask(world, "map", "--tokens", "40", *more)["map"] for more in ([], ["--focus", "Invoices fail"])
    )
    assert plain.startswith("shop/tax.py\n") and "invoice" not in plain
    assert "2 function send_invoice()" in focused
    assert max(len(plain), len(focused)) <= 120
    assert '["a#34;#93;x"]' in world.remit("brain", "map", "--mermaid").stdout


@pytest.mark.parametrize("is_repository", [True, False])
def test_a_query_sees_files_come_go_and_be_ignored(world, is_repository):
    if not is_repository:
        shutil.rmtree(world.repo / ".git")
    (world.repo / "empty/inner").mkdir(parents=True)
    world.write({".gitignore": "built/\n*.log\n", "logs/a.log": "", "a.py": "def f(): ..."})
    world.write(dict.fromkeys(["built/b.py", "node_modules/c/c.js"], "def f(): ..."))
    assert ask(world, "index")["left_out"] == {"ignored": 3}
    expected = {"a.py"}
    for path in ("empty/inner/d.py", "logs/e.py"):
        world.write({path: "def f(): ..."})
        assert {each["path"] for each in ask(world, "find", "f")} == (expected := expected | {path})
    world.write({".gitignore": "logs/\nempty/\n"})
    (world.repo / "a.py").unlink()
    assert places(world, "find", "f") == ["f built/b.py:1"]


def test_new_files_are_found_in_any_folder(world):
    world.commit({"tool": "#!/bin/sh\n"})
    (world.repo / "tool").unlink()
    world.write(dict.fromkeys(paths := [":(odd*/a.py", "tool/b.py"], "def f(): ..."))
    assert [each["path"] for each in ask(world, "find", "f")] == paths


def test_a_folder_that_became_a_link_is_not_followed(world):
    world.commit(FILES)
    assert ask(world, "find", "tax")
    (world.repo / "shop").rename(world.home / "shop")
    (world.repo / "shop").symlink_to(world.home / "shop")
    assert ask(world, "find", "tax") == []


@pytest.mark.parametrize("path", [".remit", ".remit/brain", ".remit/brain/graph.db"])
def test_a_link_in_the_graphs_place_is_refused(world, path):
    (world.home / "elsewhere").mkdir()
    world.commit(FILES | {path: world.home / "elsewhere"})
    done = world.remit("brain", "index")
    assert (done.returncode, "is a link" in done.stderr) == (1, True)
    assert not list((world.home / "elsewhere").iterdir())


def test_a_graph_that_is_in_git_is_refused(world):
    world.commit(FILES)
    assert ask(world, "find", "tax")
    world.git("add", "--force", ".remit/brain")
    done = world.remit("brain", "find", "tax")
    assert (done.returncode, done.stdout, "git rm -r .remit/brain" in done.stderr) == (1, "", True)


def test_no_secret_and_no_escape_is_printed(world):
    token = "ghp_" + "a1B2c3D4e5F6g7H8i9J0" + "k1L2m3N4o5P6q7R8"
    test = f"it('takes {token} {hostile.NOISE}', () => {{}})\nfunction f(key = '{token}') {{}}"
    world.commit({f"a{hostile.NOISE}\n.test.js": test})
    for arguments in (
        ["outline", "."],
        ["find", "takes"],
        ["find", "takes", "--json"],
        ["map", "--focus=takes"],
    ):
        output = world.remit("brain", *arguments, env={"GITHUB_TOKEN": token}).stdout
        assert "takes" in output
        assert not any(each in output for each in (token, *hostile.ESCAPES))


def test_a_known_password_is_in_no_answer_or_suggestion(world):
    files = {".env": "violet harbor maple", "local/deep/.env": "copper_falcon", "sub/.env": "Tr0ub4dor&x"}
    env = {"DB_PASSWORD": "purplemonkeydish", "DATABASE_URL": "postgres://app:winter_rocket@db/app"}
    secrets = [*files.values(), "purplemonkeydish", "winter_rocket"]
    tests = "".join(f"it('takes {each}', () => f())\n" for each in secrets)
    world.commit({"a.test.js": f"function f() {{}}\n{tests}", ".gitignore": ".env\nlocal", ".gitmodules": ""})
    world.git("update-index", "--add", "--cacheinfo", f"160000,{world.git('rev-parse', 'HEAD')},sub")
    world.write({path: f"DB_PASSWORD={each}\n" for path, each in files.items()})
    for arguments in (["callers", "f"], ["callees", "take"], ["impact", "a.test.js", "--json"]):
        done = world.remit("brain", *arguments, env=env)
        assert "takes [REDACTED" in done.stdout + done.stderr
        assert [each for each in secrets if each in done.stdout + done.stderr] == []


def test_a_key_of_letters_alone_is_not_printed_as_a_name(world):
    key = "hf_" + "".join(random.Random(3).choices(string.ascii_letters, k=34))
    world.commit({"a.js": f"const users = {{ {key}: () => 1 }}"})
    assert "users.[REDACTED" in world.remit("brain", "find", "hf_").stdout


def test_reading_a_hostile_repository_starts_only_gits_plumbing(world):
    need("strace")
    trace = world.folder / "trace"
    strace = ["strace", "-f", "-qq", "-A", "-s", "200", "-e", "trace=execve,execveat", "-o", trace]
    with hostile.Decoys(world.home) as decoys:
        hostile.build(world, decoys)
        world.write({"app.py": "def answer():\n    return 2\n", "links/diary.py": decoys.readable[2]})
        decoys.disturbed()
        for arguments in (["index"], ["callers", "attack"], ["map"], ["impact"]):
            options = {"cwd": world.repo, "env": world.env, "text": True}
            output = subprocess.check_output([*strace, REMIT, "brain", *arguments], **options)
        assert decoys.disturbed() == set()
    assert "test_answer" in output
    started = re.findall(r'execve\w*\("([^"]+)", \[(.*?)\]', trace.read_text())
    assert [program for program, _ in started if Path(program).name != "git"] == [str(REMIT)] * 4
    commands = {re.sub(r'"git", ("-c", "[^"]*", )*', "", argv).split('"')[1] for _, argv in started}
    plumbing = {"ls-files", "rev-parse", "ls-tree", "cat-file", "check-ignore", "diff-index"}
    assert {"ls-files"} < commands - {str(REMIT)} <= plumbing
    assert all('"--cached"' in argv for _, argv in started if "diff-index" in argv)  # or else it runs filters
