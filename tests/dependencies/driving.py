"""Run a job to its end, answering its questions."""

import json
from typing import NamedTuple

from tests.support.model_server import ModelServer, call, say
from tests.support.world import until


class Ended(NamedTuple):
    job: dict
    questions: list
    server: ModelServer

    @property
    def verdict(self):
        return self.job["verification"] or self.job["detail"] or self.job["reason"]

    @property
    def categories(self):
        return [each["category"] for each in self.questions]


def run(command):
    return call("run", argv=command.split())


def configure(world, **config):
    world.commit({".remit/config.json": json.dumps(config)})


def remember(world, site):
    assert world.remit("trust", "--yes", "--host", site.host).returncode == 0


def drive(world, site, calls, *arguments, verb="approve", **options):
    with ModelServer([*calls, say("Done.")]) as server:
        job = world.submit(server, "--attempts", "1", *arguments, **options)
        return answer_all(world, site, server, job, verb)


def answer_all(world, site, server, job, verb="approve"):
    questions = []
    while (status := _stopped(world, job))["reason"] == "approval":
        [asked] = json.loads(world.remit("approvals", "--json").stdout)
        questions.append(asked)
        assert len(questions) < 5 and set(asked["hosts"]) <= {site.host}, questions
        host = ("--host", site.host) if verb == "approve" else ()
        done = world.remit(verb, asked["id"], *host, env=server.env())
        assert done.returncode == 0, done.stderr
    assert not (trace := world.remit_home / "jobs" / job / "traceback.txt").exists(), trace.read_text()
    return Ended(status, questions, server)


def _stopped(world, job):
    """An install with a JVM can take longer than `world.stopped` waits."""
    until(lambda: world.status(job)["state"] not in ("queued", "running"), 170)
    return world.status(job)


def setups(world):
    return [row for row in world.history() if row["action"] == "setup" and row["status"] in ("ok", "failed")]


def entries(world):
    return [json.loads(file.read_text()) for file in world.remit_home.glob("cache/dependencies/*/ready.json")]
