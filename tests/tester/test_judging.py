"""Which entries are flows, what is refused at the submission, and the verdict."""

from pathlib import Path
from unittest.mock import MagicMock, Mock

import pytest

from remit.core.errors import RemitError
from remit.gate.tree_origins import why_unserved
from remit.jobs.configuration.verify_entries import sort_out
from remit.jobs.order import Order
from remit.jobs.request import Request
from remit.jobs.verification import flow_judge
from remit.jobs.verification.flow_judge import judged
from remit.jobs.verification.flow_runs import Fared, _fared
from remit.jobs.verification.pinned_flows import pin, pinned
from remit.qa.results import Crash, FlowResult, StepResult
from remit.secrets.redactor import Redactor
from remit.secrets.scanner import Scanner
from remit.workspace.needs import Needs, Service
from tests.tester.shop import flow

PASSED, AT_2, AT_5, ERROR = (
    Fared("passed"),
    Fared("failed", "x", 2),
    Fared("failed", "x", 5),
    Fared("error", "x"),
)


def test_a_flow_is_told_from_a_command(studio):
    for name in (
        ".remit/flows/cart.yml",
        ".remit/flows/env.yaml",
        "my flows/a b.yaml",
        "true/a.yaml",
        "app/x.yaml",
    ):
        studio.write(name, "")
    flows = {
        " cart ": ".remit/flows/cart.yml",
        "my flows/a b.yaml": "my flows/a b.yaml",
        "'my flows'": "my flows",
        "./true": "true",
        "x.yaml": "app/x.yaml",
        "missing.yaml": "app/missing.yaml",
    }
    commands = ["env", "true", "yamllint app/x.yaml", "./check.sh"]
    found = sort_out([*flows, *commands], studio.root, studio.root / "app")
    assert found.flows == tuple(flows.values())
    assert found.commands == tuple(tuple(each.split()) for each in commands)


def pinning(studio, *names, **request):
    services = {"shop": Service(command="serve", port=3000), "redis": Service("redis", port=6379)}
    order = Order(
        model=None, checks=(), flows=names, needs=Needs(services=services), attempts=1, candidates=1,
        read_only=False, carry=(), env={}, salt=b"",
    )  # fmt: skip
    pin(
        Request(id="job", task="", folder="", **request),
        studio.root,
        order,
        Redactor(Scanner({}, studio._rules), b""),
    )
    return order


def test_the_copies_that_judge_keep_subflows_scripts_and_tags_whatever_becomes_of_the_originals(studio):
    studio.write("e2e/config.yaml", "excludeTags: [slow]")
    studio.write("e2e/a.yaml", flow(3000, "runFlow: ../shared/in.yaml", "runScript: a.js"))
    studio.write("e2e/slow.yaml", "tags: [slow]\n" + flow(9999))
    studio.write("e2e/a.js", "output.a = 1")
    studio.write("shared/in.yaml", flow(3000, "tapOn: Old"))
    order = pinning(studio, "e2e")
    studio.write("shared/in.yaml", flow(3000, "tapOn: New"))
    [only] = pinned("job", studio.root, order).entries["e2e"]
    _, inner, script = only.flow.steps
    assert (only.flow.file, inner.body.steps[1].options["text"]) == ("e2e/a.yaml", "Old")
    assert script.options["script"].source == "output.a = 1"


@pytest.mark.parametrize(
    ("text", "options", "why"),
    [
        (flow(5173), {}, "doesn't serve http://localhost:5173"),
        (flow(6379), {}, "doesn't serve"),
        (flow(3000).replace("localhost", "staging.example.com"), {}, "doesn't serve"),
        (flow(3000, "inputText: {credential: shop}"), {}, "none may enter a job's sandbox"),
        (flow(3000, "tapon: x"), {}, "a.yaml:4"),
        ("appId: a.b\n---\n- back", {"privacy": "local_only"}, "local_only"),
    ],
)
def test_what_no_change_could_mend_is_refused_at_the_submission(studio, text, options, why):
    studio.write("a.yaml", text)
    with pytest.raises(RemitError, match=why):
        pinning(studio, "a.yaml", **options)


def test_only_the_user_names_a_flow_outside_the_workspace(studio):
    outside = studio.write("../mine.yaml", flow(3000))
    assert pinned("job", studio.root, pinning(studio, outside)).entries[outside]
    with pytest.raises(RemitError, match="outside the workspace"):
        pinning(studio, outside, initiator="token:ci")


@pytest.mark.parametrize(("again", "verdict"), [(PASSED, "passed"), (AT_2, "failed")])
def test_a_web_flow_that_passed_on_the_base_gets_a_second_run(studio, monkeypatch, again, verdict):
    studio.write("a.yaml", flow(3000))
    order, results = pinning(studio, "a.yaml"), {"base": PASSED, "branch": AT_2, "branch again": again}
    monkeypatch.setattr(flow_judge.FlowRunner, "run", lambda _, stage, on, flows: {"a.yaml": results[on]})
    monkeypatch.setattr(flow_judge, "find_job", lambda *_: Mock(workspace=studio.root))
    stages = MagicMock(**{"gate.record.job": "job"})
    [check] = flow_judge.FlowJudge(stages, MagicMock(), order).checks("tree", None)
    assert (check.judgement.verification, bool(check.flaky)) == (verdict, again is PASSED)


def test_a_flow_that_breaks_only_after_another_is_not_taken_for_flaky(studio, monkeypatch):
    for name in "abc":
        studio.write(f"e2e/{name}.yaml", flow(3000))
    order, runs = pinning(studio, "e2e"), []

    def run(_, stage, on, flows):
        runs.append(files := [each.flow.file for each in flows])
        is_broken = on != "base" and "e2e/a.yaml" in files
        return {file: AT_2 if is_broken and file == "e2e/b.yaml" else PASSED for file in files}

    monkeypatch.setattr(flow_judge.FlowRunner, "run", run)
    monkeypatch.setattr(flow_judge, "find_job", lambda *_: Mock(workspace=studio.root))
    stages = MagicMock(**{"gate.record.job": "job"})
    [check] = flow_judge.FlowJudge(stages, MagicMock(), order).checks("tree", None)
    assert (check.judgement.new_failures, runs[-1]) == (("e2e/b.yaml",), ["e2e/a.yaml", "e2e/b.yaml"])


@pytest.mark.parametrize(
    ("steps", "runs_on_base"),
    [
        ("- launchApp: {clearState: true}", True),
        ("- stopApp\n- clearState\n- launchApp", True),
        ("- runFlow: {commands: [clearState]}\n- launchApp", True),
        ("- launchApp\n- assertVisible: Saved\n- clearState", False),
        ("- clearState: other.app\n- launchApp", False),
        ("- runFlow: {when: {visible: Out}, commands: [clearState]}\n- launchApp", False),
    ],
)
def test_the_base_runs_only_a_flow_that_its_data_cant_help_on_the_branch(studio, steps, runs_on_base):
    studio.write("a.yaml", f"appId: a.b\n---\n{steps}")
    [only] = pinned("job", studio.root, pinning(studio, "a.yaml")).entries["a.yaml"]
    assert only.starts_anew is runs_on_base


def test_a_retry_is_no_progress_and_a_crash_is_noted():
    def step(number, line, status, **more):
        return StepResult(number=number, command="c", summary="", file="a", line=line, status=status, **more)

    tries = [step(1, 3, "passed"), step(2, 4, "failed"), step(3, 3, "passed")]
    last = step(4, 4, "failed", crashes=(Crash("crash", "a.b", "boom"),))
    result = FlowResult(name="", file="a", platform="web", app="", status="failed", steps=[*tries, last])
    fared = _fared(result, Path(), (), quotes_app=True)
    assert (fared.steps_passed, fared.has_crashed) == (1, True)


def test_each_spelling_of_loopback_is_served():
    hosts = ("localhost", "127.0.0.1", "[::1]", "shop.localhost", "LOCALHOST")
    assert not any(why_unserved(f"http://{each}:3000/cart", {3000}) for each in hosts)


@pytest.mark.parametrize(
    ("before", "after", "verdict"),
    [
        ([AT_2], [PASSED], "passed"),
        ([AT_2], [AT_2], "failed"),
        ([PASSED, AT_2], [PASSED, AT_2], "no_new_failures"),
        ([PASSED, AT_2], [PASSED, AT_5], "no_new_failures"),
        ([PASSED, AT_5], [PASSED, AT_2], "failed"),
        ([PASSED, PASSED], [PASSED, AT_2], "failed"),
        ([PASSED, ERROR], [PASSED, ERROR], "failed"),
        ([PASSED, ERROR], [PASSED, AT_2], "failed"),
        ([PASSED], [PASSED, AT_2], "failed"),
        ([PASSED, AT_2], [PASSED, Fared("failed", "x", 2, has_crashed=True)], "failed"),
    ],
)
def test_before_and_after(before, after, verdict):
    before, after = (dict(zip("ab", each, strict=False)) for each in (before, after))
    assert judged("e2e", list(after), before, after, {}).judgement.verification == verdict
