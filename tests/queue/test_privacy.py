"""local_only fails closed."""

import json
import re
from pathlib import Path

import pytest

from remit.core.conversation import Prompt
from remit.core.errors import Blocked
from remit.gate import trust
from remit.gate.model_line import ModelLine, Terms
from remit.gate.record import Record
from remit.gate.transcript import Transcript
from remit.ledger.log import Ledger
from remit.models.prices import Price
from remit.models.providers import resolve
from remit.secrets.redactor import Redactor
from remit.secrets.scanner import Scanner
from tests.support.model_server import ModelServer, call, say
from tests.support.projects import CHANGE_NOTES, NOTES
from tests.support.scripts import Hold, append

PRIVATE = ("--privacy", "local_only")


def memory_of(pid):
    """Of a process that this test started."""
    regions = re.findall(r"^(\w+)-(\w+) rw-p", Path(f"/proc/{pid}/maps").read_text(), re.M)
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        for start, end in ((int(each, 16) for each in region) for region in regions):
            memory.seek(start)
            yield memory.read(end - start)


def test_the_job_has_no_cloud_key_and_reaches_only_its_local_model(world):
    world.commit(NOTES)
    hold = Hold(CHANGE_NOTES)
    script = [call("run", argv=["npm", "ci"]), hold, say("Done."), append("x"), say("Done.")]
    with ModelServer() as cloud, ModelServer(script) as local:
        proxies = dict.fromkeys(("HTTP_PROXY", "http_proxy", "ALL_PROXY"), cloud.url)
        env = local.env("local") | cloud.env() | proxies
        worker = world.worker(env=cloud.env())
        job = world.submit(cloud, *PRIVATE, env=env)
        hold.wait()
        [process] = Path(f"/proc/{worker.pid}/task/{worker.pid}/children").read_text().split()
        held = {
            key for region in memory_of(process) for key in (cloud.key, local.key) if key.encode() in region
        }
        hold.release()
        assert held == {local.key}
        assert world.stopped(job)["state"] == "done"

        followed = json.loads(world.remit("follow", job, "more", "--wait", "--json", env=env).stdout)

    assert (followed["state"], followed["privacy"], cloud.connections) == ("done", "local_only", 0)
    assert local.headers[-1]["authorization"] == f"Bearer {local.key}"
    assert "local_only" in local.tool_results()[0]


def test_with_no_local_model_it_stops_and_goes_on_once_there_is_one(world):
    world.commit(NOTES)
    with ModelServer() as cloud, ModelServer([CHANGE_NOTES, say("Done.")]) as local:
        world.remit("trust", "--yes", env=cloud.env())
        named = world.remit("submit", "x", *PRIVATE, "--model", "anthropic", env=cloud.env())
        stopped = world.remit("submit", "x", *PRIVATE, "--wait", "--json", env=cloud.env())
        job = json.loads(stopped.stdout)
        assert (named.returncode, stopped.returncode, job["reason"]) == (2, 3, "no_local_model")

        world.remit("unblock", job["id"], env=cloud.env())
        assert world.stopped(job["id"])["reason"] == "no_local_model"
        world.remit("unblock", job["id"], env=cloud.env() | local.env("local"))
        done = world.stopped(job["id"])

    assert (done["state"], done["model"], cloud.connections) == ("done", "local/scripted", 0)


@pytest.mark.parametrize(("local_only", "why"), [(True, "local_only"), (False, "not agreed")])
def test_the_gate_refuses_a_cloud_model_whatever_chose_it(tmp_path, rules_cache, local_only, why):
    ledger = Ledger(tmp_path / "remit.db")
    record = Record(ledger, "job", Redactor(Scanner({}, rules_cache), b"salt"))
    with ModelServer([say("Hi.")]) as cloud:
        model = resolve("anthropic", cloud.env())
        consent = [trust.provider_subject(model)] if local_only else []
        trust.grant(ledger, "here", [trust.WORKSPACE, *consent])
        terms = Terms(model, cloud.key, Price(), "here", local_only, None)
        line = ModelLine(Transcript(record, 1), terms, 1, 0)
        with pytest.raises(Blocked, match=why):
            line.call(Prompt("", (), ()))

    assert cloud.connections == 0
