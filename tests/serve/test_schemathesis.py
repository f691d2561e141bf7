"""Generated requests, valid and not, get no 500 and only the answers that the document describes."""

import subprocess

import pytest

from tests.support.model_server import ModelServer, call
from tests.support.programs import need
from tests.support.projects import NOTES
from tests.support.served import Scripts, serving

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"


@pytest.mark.servers
@pytest.mark.timeout(900)
def test_schemathesis_finds_no_fault(world):
    program = need("schemathesis")
    world.commit(NOTES)
    world.settings(desktop_notifications=False)
    scripts = Scripts()
    with ModelServer(scripts) as model, serving(world, env=model.env()) as server:
        world.remit("trust", "--yes", env=model.env())
        job = server.post("/jobs", 201, task=scripts.prompt(call("write", path="a.txt", content="a")))["id"]
        server.stopped(job)
        # Every request is then checked in full, but none starts the work of a model.
        world.remit("trust", "--revoke")
        config = f'[[operations]]\ninclude-path-regex = "^/jobs/"\nparameters = {{ "path.id" = "{job}" }}\n'
        world.write({"schemathesis.toml": config}, world.folder)
        options = ["--checks", CHECKS, "--phases", "coverage,fuzzing", "--max-examples", "5", "--seed", "11"]
        options += ["-H", f"Authorization: Bearer {server.token}", "--suppress-health-check", "all"]

        done = subprocess.run(
            [program, "run", f"{server.url}/schema", *options],
            cwd=world.folder,
            env=world.env,
            capture_output=True,
            text=True,
        )

    assert done.returncode == 0, done.stdout + done.stderr
