"""A change of what may be sent reaches a job that is under way."""

from tests.support.model_server import ModelServer, call
from tests.support.scripts import Hold
from tests.support.world import until


def test_new_exclusions_and_local_only_hold_from_the_next_request(world):
    world.commit({"private/pricing.py": "the_zebra_discount = 0.35 * list_price\n", "open.py": "pass\n"})
    holds = [Hold(call("read", path=path)) for path in ("private/pricing.py", ".", "open.py")]
    edits = [
        lambda: world.settings(exclude={"*": ["private/"]}),
        lambda: world.write({".remit/config.json": '{"privacy": "loc'}),
        lambda: world.write({".remit/config.json": '{"privacy": "local_only"}'}),
    ]
    with ModelServer(holds) as server:
        job = world.submit(server, "--read-only")
        for hold, edit in zip(holds, edits, strict=True):
            hold.wait()
            edit()
            hold.release()
        until(lambda: world.status(job)["reason"] == "no_local_model")

    assert len(server.requests) == 3 and b"zebra" not in b"".join(server.raw_requests)
