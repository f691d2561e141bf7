import os
import random
from pathlib import Path

import pytest

from remit.qa.format.suite import read_suite

PUBLIC = Path(__file__).parents[3] / "shared/data/maestro"
HEADER = "appId: a.b\n---\n"
SAMPLE = f"""name: Süß
tags: [smoke]
env: {{A: 1}}
{HEADER}- launchApp:
    clearState: true
- tapOn: {{text: "Ö", below: {{id: x}}, index: 1}}
- repeat:
    times: ${{A}}
    commands:
      - &keys {{inputText: no}}
      - *keys
"""


def read(folder, content, name="flow.yaml"):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_suite(folder, [str(folder / name)])


@pytest.mark.skipif(not PUBLIC.is_dir(), reason="the public flows are absent")
def test_every_public_flow_parses():
    suite = read_suite(PUBLIC, [str(PUBLIC)])

    assert len(suite.flows) == len(list(PUBLIC.glob("*.y*ml"))) >= 42
    assert all(flow.steps for flow in suite.flows)
    # They were collected without their subflows.
    assert [str(each) for each in suite.problems if each.kind != "missing"] == []


def test_a_flow_may_stand_between_document_marks(tmp_path):
    def essence(suite):
        (flow,) = suite.flows
        return (
            suite.problems,
            flow.name,
            flow.steps[1].options,
            [each.options for each in flow.steps[2].body.steps],
        )

    expected = [], "Süß", {"text": "Ö", "below": {"id": "x"}, "index": 1}, [{"text": "no"}] * 2
    assert essence(read(tmp_path, f"---\n{SAMPLE}---\n")) == essence(read(tmp_path, SAMPLE)) == expected


@pytest.mark.parametrize(
    ("commands", "line", "message"),
    [
        ("- back\n- tapon: x", 4, "`tapon` is no command. Did you mean `tapOn`?"),
        ("- repeat:\n    times: 2\n    commands:\n      - travel: {}", 6, "`travel` is not supported"),
        ("- tapOn:\n    text: x\n    indx: 1", 5, "no option `indx`. Did you mean `index`?"),
        ("- tapOn:\n  id: x", 4, "Indent it"),
        ("- tapOn:", 3, "needs a selector"),
        ("- tapOn: {optional: true}", 3, "needs a selector"),
        ("- tapOn: {point: '120%,5%'}", 3, "takes a point"),
        ("- tapOn: {text: x, enabled: maybe}", 3, "true or false"),
        ("- tapOn: [a, b]", 3, "takes one value"),
        ("- pressKey: Any", 3, "one of enter"),
        ("- swipe: {start: '1,1'}", 3, "needs `direction`, or `start` and `end`"),
        ("- runFlow: {file: a.yaml, commands: [back]}", 3, "not both"),
        ("- repeat: {commands: [back]}", 3, "`times`"),
        ("- back\n- runFlow: gone.yaml", 4, "gone.yaml does not exist"),
        ("- runFlow: flow.yaml", 3, "runs itself"),
        ("- evalScript: ${http.get('x')}", 3, "no network"),
        ("- back\n- tapOn: a: b", 4, "not YAML"),
        ("- back\n- tapOn: \x01", 4, "not YAML"),
        ("- tapOn:\n\tid: x", 4, "indented with a tab"),
        ("- tapOn:\n\xa0\xa0\xa0\xa0id: x", 4, "no-break"),
        ("- assertTrue: ${a ? 1 : 0}", 3, "whole value in quotes"),
        ("- tapOn: {text: ${A}}", 3, "within { }"),
        ("- assertVisible: A\n  assertVisible: B", 4, "stands twice"),
        ("- tapOn: {<<: x}", 3, "anchor of a mapping"),
        ("- assertTrue: output.n == 1", 3, "always holds"),
        ("- assertTrue: ${A} == ${B}", 3, "always holds"),
        ("- assertTrue: ${PRICE == '$5'}", 3, "always holds"),
        ("- runFlow: {when: {true: A == 1}, commands: [back]}", 3, "always holds"),
        ("- evalScript: output.n = 1", 3, "nothing runs"),
        ("- tapOn: *Save", 3, "in quotes"),
        ("- back\n---\n- back", 5, "one `---`"),
        ("", 1, "no commands"),
        ("- " * 5000 + "x", 3, "nested over"),
        ("- &a0 [x, x]\n" + "".join(f"- &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40)), 19, "values"),
        ("#" * (3 << 20), 1, "over 2 MB"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_problem_is_named_with_its_line(tmp_path, commands, line, message):
    (problem,) = read(tmp_path, HEADER + commands).problems

    assert (problem.file, problem.line) == ("flow.yaml", line) and message in problem.message


def test_one_pass_finds_each_problem_in_its_own_file(tmp_path):
    (tmp_path / "sub.yaml").write_text("- back\n- nope")
    (tmp_path / "s.js").write_text("// http.get(x)\nhttp.post(y)")

    suite = read(
        tmp_path, HEADER + "- nix\n- runFlow: sub.yaml\n- runScript: s.js\n- inputText: {id: a, text: b}"
    )

    assert [(each.file, each.line) for each in suite.obstacles] == [
        ("flow.yaml", 3),
        ("sub.yaml", 2),
        ("s.js", 2),
    ]
    assert suite.problems[-1].kind == "ignored"


def test_a_flow_needs_a_header_and_utf8(tmp_path):
    assert "needs a header" in read(tmp_path, "- back").problems[0].message
    assert str(read(tmp_path, (HEADER + "- tapOn: Süß").encode("latin-1")).problems[0]).endswith(
        ":3: This is not UTF-8 text."
    )


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("runScript: .env", "secret file"),
        ("runScript: ../outside.png", "outside"),
        ("addMedia: [link.png]", "outside"),
        ("addMedia: [flow.yaml]", "is not one of"),
        ("runFlow: pipe", "is no file"),
    ],
)
def test_a_flow_names_only_its_repositorys_ordinary_files(tmp_path, command, message):
    repo = tmp_path / "repo"
    (repo / ".git").mkdir(parents=True)
    (tmp_path / "outside.png").touch()
    (repo / ".env").touch()
    (repo / "link.png").symlink_to(tmp_path / "outside.png")
    os.mkfifo(repo / "pipe")

    assert message in read(repo, f"{HEADER}- {command}").problems[0].message


def test_a_folder_its_config_and_tags_choose_the_flows(tmp_path):
    folder = tmp_path / ".remit/flows"
    for name, tags in {
        "a": "[smoke]",
        "b": "[smoke, slow]",
        "c": "[]",
        "x/d": "smoke",
        "x/y/e": "smoke",
    }.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / f"{name}.yml").write_text(f"tags: {tags}\n{HEADER}- back")

    def chosen(*arguments):
        return "".join(flow.name for flow in read_suite(tmp_path, *arguments).flows)

    assert (chosen([]), chosen(["c"]), chosen([], ["smoke"], ["slow"])) == ("abc", "c", "a")
    (folder / "config.yaml").write_text("flows: ['**', '!x/*']\nexcludeTags: slow\nplatform: {}")
    assert chosen([]) == "ace"


def test_no_damage_to_a_flow_does_more_than_give_problems(tmp_path):
    chance, rejected = random.Random(10), 0
    for _ in range(400):
        text = list(SAMPLE)
        for _ in range(chance.randint(1, 4)):
            text[chance.randrange(len(text))] = chance.choice([*":-[]{}&*!|'\"\n\t#?%", "", "  ", "null"])
        suite = read(tmp_path, content := "".join(text))
        rejected += bool(suite.problems)

        assert suite.flows or suite.problems
        assert all(1 <= each.line <= content.count("\n") + 2 for each in suite.problems)
    assert 100 < rejected < 400


def test_a_merge_key_gives_what_a_mapping_lacks(tmp_path):
    suite = read(tmp_path, HEADER + "- tapOn: &row {id: row, index: 0}\n- tapOn: {index: 1, <<: *row}")

    assert (suite.problems, suite.flows[0].steps[1].options) == ([], {"id": "row", "index": 1})
