"""A change of what may be sent reaches a job that is under way."""

from tests.support.model_server import ModelServer, call
from tests.support.scripts import Hold
from tests.support.world import until


def test_new_exclusions_and_local_only_hold_from_the_next_request(world):
    world.commit({"private/pricing.py": "the_zebra_discount = 0.35 * list_price\n", "open.py": "pass\n"})
    holds = [Hold(call("read", path=path)) for path in ("private/pricing.py", ".")]
    edits = [
        lambda: world.settings(exclude={"*": ["private/"]}),
        lambda: world.write({".remit/config.json": '{"privacy": "loc'}),
    ]
    with ModelServer(holds) as server:
        job = world.submit(server, "--read-only")
        for hold, edit in zip(holds, edits, strict=True):
            hold.wait()
            edit()
            hold.release()
        until(lambda: "Mend the file" in world.status(job)["detail"])
        world.write({".remit/config.json": '{"privacy": "local_only"}'})
        world.remit("unblock", job, env=server.env())
        until(lambda: world.status(job)["reason"] == "no_local_model")

    assert len(server.requests) == 2 and b"zebra" not in b"".join(server.raw_requests)
