"""Jobs whose APK is judged by flows on the simulated device. A script stands in for Gradle."""

import json
from contextlib import closing
from pathlib import Path

import pytest

from remit.effects.android.adb import Adb
from remit.ledger.log import Ledger
from remit.qa.android.attached import attached
from remit.qa.android.device import Device
from tests.builds.projects import need_android_tools, scripted_app
from tests.support import android_app
from tests.support.android_app import APP
from tests.support.model_server import ModelServer, call, say
from tests.support.world import until

pytestmark = pytest.mark.servers
SIGN_IN = "- tapOn: {id: name}\n- inputText: Ada\n- tapOn: Continue\n"
EDIT = [call("write", path="NOTES.md", content="changed\n"), say("Done.")]


@pytest.fixture
def project(world, apks, adb_server):
    need_android_tools()
    files = scripted_app(apks.sample, ("freeDebug", "paidDebug"))
    files["paidDebug.json"] = files["paidDebug.json"].replace("com.example.shop", APP)
    files["gradlew"] = files["gradlew"].replace(
        "\n", "\ntest ! -e broken || cat broken >&2; test ! -e broken\n", 1
    )
    world.commit(files | {android_app.SOURCE_PATH: android_app.SOURCE})
    world.env |= adb_server.env
    return world


def flow(world, steps, app=APP):
    world.write({"flow.yaml": f"appId: {app}\n---\n{steps}"})
    return "--verify", "flow.yaml", "--verify", "true"


def see_through(world, server, job_id, *, deny=""):
    asked = []
    while (job := world.stopped(job_id))["reason"] == "approval":
        approvals = json.loads(world.remit("approvals", "--json").stdout)
        asked.append(sorted(each["summary"].split()[0] for each in approvals))
        for each in approvals:
            answer = "deny" if deny and deny in each["summary"] else "approve"
            world.remit(answer, each["id"], env=server.env())
    return job, asked


def test_a_job_asks_for_the_device_waits_its_turn_and_asks_for_each_clear(project, simulated, monkeypatch):
    monkeypatch.setenv("REMIT_HOME", str(project.remit_home))
    arguments = flow(project, f"- launchApp: {{clearState: true}}\n{SIGN_IN}- assertVisible: Hello, Ada\n")
    adb = Adb(project.repo)
    with ModelServer(EDIT) as server:
        with closing(Device(adb, attached(adb)[0]).reserve()):
            job_id = project.submit(server, *arguments)
            until(lambda: "Waiting for" in notices(project, job_id), 120)
            assert APP not in simulated.system.packages
        job, asked = see_through(project, server, job_id)
    assert (job["state"], job["verification"]) == ("done", "passed"), job["detail"]
    # The base's clear is of an app that was absent.
    assert asked == [["android"], ["clearState"]]
    assert sum("clear" in each for each in map(str, simulated.system.commands)) == 1
    builds = [each for each in project.history("--job", job_id) if "./gradlew" in str(each.get("arguments"))]
    assert len(builds) == 2
    assert "several variants" not in notices(project, job_id)
    assert Path(job["report"]).read_text().count("QA run") == 2


def notices(world, job_id):
    ledger = Ledger(world.remit_home / "remit.db")
    with closing(ledger.database):
        return " ".join(each.facts["text"] for each in ledger.events(job_id, "notice"))


def test_a_failed_build_and_a_crash_go_back_to_the_model(project, simulated):
    arguments = flow(project, f"- launchApp\n{SIGN_IN}- tapOn: Crash\n")
    error = f"{android_app.SOURCE_PATH}:3: error: cannot find symbol\n"
    script = [call("write", path="broken", content=error), say("1"), call("run", argv=["rm", "broken"])]
    with ModelServer([*script, *EDIT, say("I give up.")]) as server:
        job, _ = see_through(project, server, project.submit(server, *arguments))
    assert (job["state"], job["reason"]) == ("failed", "verification"), job["detail"]
    assert "Main.java:3" in json.dumps(server.requests[2]["messages"][-1])
    told = json.dumps(server.requests[5]["messages"][-1])
    assert "IllegalStateException: boom" in told
    assert f"at {android_app.SOURCE_PATH}:{android_app.CRASH_LINE}" in told
    assert (
        "before: not run, since a flow that doesn't start with clearState" in Path(job["report"]).read_text()
    )


def test_a_flow_for_another_app_than_the_job_builds_is_no_pass(project, simulated):
    job = project.job(EDIT, *flow(project, "- launchApp\n", "com.example.other"))
    assert job.outcome == ("failed", "verification")
    assert f"builds {APP}, and flow.yaml is for com.example.other" in job["detail"]
    assert not simulated.system.commands


def test_a_job_waits_for_a_device_and_one_that_is_denied_gets_nothing(project, adb_server):
    with ModelServer(EDIT) as server:
        job_id = project.submit(server, *flow(project, "- launchApp\n"))
        job = project.stopped(job_id)
        assert job["reason"] == "flows" and "No Android device" in job["detail"]
        with adb_server.plugged() as device:
            project.remit("unblock", job_id, env=server.env())
            job, _ = see_through(project, server, job_id, deny=device.serial)
    assert (job["state"], job["verification"]) == ("failed", "failed") and "You denied" in job["detail"]
    assert not device.system.packages and len(server.requests) == 2


def test_a_credential_asks_and_what_the_app_then_shows_is_kept_from_the_model(project, simulated):
    secret = "-".join(["open", "sesame", "4711"])
    project.env |= {"REMIT_QA_SHOP": secret, "REMIT_QA_SHOP_FOR": APP}
    typing = "- tapOn: {id: password}\n- inputText: {credential: shop}\n"
    arguments = flow(project, f"- launchApp\n{typing}{SIGN_IN}- tapOn: Crash\n")
    with ModelServer([*EDIT, say("I give up.")]) as server:
        job_id = project.submit(server, *arguments, "--attempts", "2")
        _, asked = see_through(project, server, job_id)
    assert asked[0] == ["credential"]
    told = json.dumps(server.requests[2]["messages"][-1])
    assert "tapOn at flow.yaml:9" in told and "boom" not in told
    assert secret.encode() not in b"".join(server.raw_requests)
