import random
import re
import shlex
from pathlib import Path

import pytest

from remit.core.verdict import Category, Decision
from remit.policy.command_rules import RULES
from remit.policy.commands import classify

ORDER = list(Category)
WRAPPERS = [
    "env A=1",
    "/usr/bin/env -i -u B --",
    "timeout -s KILL 5",
    "nice -n 5",
    "nohup",
    "setsid -w",
    "xargs -0 -I {}",
    "busybox",
    "uv run --with rich --no-sync",
    "poetry run",
    "npx --yes",
    "stdbuf -oL",
]


def cases(field):
    return [
        pytest.param(rule, shlex.split(line), id=line.strip())
        for rule in RULES
        for line in re.split("[;\n]", getattr(rule, field))
        if line.strip()
    ]


@pytest.mark.parametrize(("rule", "argv"), cases("examples"))
def test_example_gets_its_rule(rule, argv):
    verdict = classify(argv)
    asks = rule.category in (Category.NETWORK, Category.DESTRUCTIVE)
    assert (verdict.category, verdict.why) == (rule.category, rule.why)
    assert verdict.decision is (Decision.ASK if asks else Decision.ALLOW)


@pytest.mark.parametrize(("rule", "argv"), cases("counter_examples"))
def test_counter_example_is_milder(rule, argv):
    verdict = classify(argv)
    assert verdict.decision is not Decision.DENY
    assert ORDER.index(verdict.category) < ORDER.index(rule.category)


@pytest.mark.parametrize(
    ("argv", "hint"),
    [
        ([], "no program"),
        (["cat", "a\0"], "NUL"),
        (["pytest -q tests/a.py"], '["pytest", "-q", "tests/a.py"]'),
        (["npm test", "--", "a"], '["npm", "test", "--", "a"]'),
        (["./gradlew test"], '["./gradlew", "test"]'),
        (["/usr/bin/python tests/a.py"], '["/usr/bin/python", "tests/a.py"]'),
        (["A=1 make"], '["env", "A=1", "make"]'),
        (["ls|wc"], "one call"),
        (["A=1", "make"], '["env", "A=1", "make"]'),
        (["cd", "web", "&&", "make"], "`cwd`"),
        (["export", "A=1"], "env"),
        (["source", ".venv/bin/activate"], "by path"),
        (["sh", "-c", "ls -l"], '["ls", "-l"]'),
        (["/bin/bash", "-lc", "a && b"], "script"),
        (["bash", "-euo", "pipefail", "-c", "ls"], '["ls"]'),
        (["fish", "--command=ls"], "shell string"),
        (["pwsh", "-Command", "ls"], "shell string"),
        (["npx", "-c", "jest"], "shell string"),
        (["npm", "exec", "--call=jest"], "shell string"),
        (["flock", "lock", "-c", "ls"], "shell string"),
        (["env", "-S", "sh -c ls"], "shell string"),
        (["env", "--split-string=sh -c ls"], "shell string"),
        (["env", "-iSsh -c ls"], "shell string"),
        (["find", ".", "-exec", "cat", "{}", ";", "-exec", "sh", "-c", "ls", ";"], "shell string"),
        (["adb", "shell", "ls;id"], "shell string"),
        (["adb", "shell", "pm clear a.b"], '["pm", "clear", "a.b"]'),
        (["pytest", "-q", "|", "head"], "`|`"),
        (["timeout", "5", "pytest", "|", "head"], "`|`"),
        (["uv", "run", "--help", "|", "head"], "`|`"),
        (["grep", "a", "b", "|", "head"], "`|`"),
        (["grep", "-e", "a", "|", "head"], "`|`"),
        (["find", ".", "|", "wc"], "`|`"),
        (["git", "log", "|", "head"], "`|`"),
        (["make", "&&", "make", "test"], "one call"),
        (["echo", "a", ">", "b"], "`write`"),
        (["pytest", "2>&1"], "both streams"),
        (["ls", "2>/dev/null"], "both streams"),
        (["node", "server.js", "&"], "`background`"),
        (["sudo", "ls"], "without it"),
        (["git", "commit", "-m", "status"], "remit commits"),
        (["git", "-C", "log", "push"], "only diff"),
        (["git", "mv", "a", "b"], "`mv`"),
        (["git"], "only diff"),
        (["timeout", "5", "git", "diff"], "directly"),
        (["/usr/bin/git", "status"], "directly"),
        (["env"] * 100 + ["ls"], "wrapped"),
    ],
)
def test_refusal_says_what_to_do(argv, hint):
    verdict = classify(argv)
    assert verdict.decision is Decision.DENY
    assert hint in verdict.why


@pytest.mark.parametrize(
    "line",
    [
        "grep '|' a.md",
        "grep -rn -F '&&' src",
        "grep -A 3 '>' a",
        "grep -e a -e '2>&1' run.sh",
        "grep -- '|' a",
        "rg '2>&1'",
        "cut -d '|' -f 1 a",
        "awk -F ';' '{print $1}' a",
        "tr '|' ';'",
        "expr 2 '>' 1",
        "echo '|'",
        "python a.py --sep '|' b",
        "python calc.py 3 '>' 2",
        "find . -name '*.py' -exec grep -l a {} ';' -print",
        "find . -exec grep '|' {} +",
        "git log -S '&&' src",
        "git log --grep '|' HEAD",
        "bash run.sh -c a",
        "bash -n run.sh",
        "bash --norc run.sh",
        "python -c 'import a; print(a.b | 1)'",
        "python -c pass -m pip install a",
        "python a.py -m pip install a",
        "npx jest -c jest.config.js",
        "npm exec -- jest -c a.js",
        "'/home/a b/my project/.venv/bin/python' -m pytest",
        "'./my tools/run.sh'",
        "grep -r sudo .",
        "pytest -k 'git and push'",
        "pip install --help",
        "npm publish -h",
        "uv run pip list",
        "curl -s --max-time 2.5 -w '%{http_code}' -o /dev/null http://localhost:8000/a@b.c",
        "git --no-pager diff",
    ],
)
def test_look_alike_is_allowed(line):
    assert classify(shlex.split(line)).decision is Decision.ALLOW


def test_unknown_command_is_build_test():
    assert classify(["./unheard-of", "install"]).category is Category.BUILD_TEST


@pytest.mark.parametrize("seed", range(5))
def test_wrappers_never_soften_a_verdict(seed):
    rng = random.Random(seed)
    commands = [case.values[1] for case in cases("examples")] + [["sh", "-c", "ls"], ["git", "push"]]
    for argv in commands:
        wrapped = [word for _ in range(rng.randint(1, 3)) for word in rng.choice(WRAPPERS).split()] + argv
        plain, verdict = classify(argv), classify(wrapped)
        assert verdict.decision is plain.decision, wrapped
        assert ORDER.index(verdict.category) >= ORDER.index(plain.category), wrapped


def test_any_words_get_a_verdict_with_a_reason():
    rng = random.Random(0)
    words = " ".join(
        [*WRAPPERS, "find -exec ; + -S -m -c python sh git adb shell yarn workspace pip install"]
    )
    pool = [*words.split(), "", " ", "'", "-", "|", "tool", "npm", "exec", "flock", "curl", "é"]
    for _ in range(5000):
        verdict = classify(rng.choices(pool, k=rng.randint(1, 6)))
        assert bool(verdict.why) == (verdict.decision is not Decision.ALLOW)


def test_manual_agrees_with_the_rules():
    manual = (Path(__file__).parents[2] / "docs/safety/agent-rules.md").read_text()
    rows = re.findall(r"(?m)^\| `(\w+)` \| (`.*`) \| (`.*`) \|$", manual)
    assert rows
    for category, asks, runs in rows:
        for line in re.findall("`(.*?)`", asks):
            assert classify(line.split()).category == category, line
        for line in re.findall("`(.*?)`", runs):
            assert classify(line.split()).decision is Decision.ALLOW, line
