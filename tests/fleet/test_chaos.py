"""The short chaos run. `python -m bench.chaos fleet` is the long one."""

import pytest

from tests.support.fleet_chaos import fleet_chaos


@pytest.mark.servers
@pytest.mark.timeout(400)
def test_jobs_end_once_while_workers_and_servers_fail(make_world):
    figures, problems = fleet_chaos(make_world, seed=1, jobs=12, blows=3, timeout=4)
    assert problems == []
    assert figures["jobs done"] == 12
    assert figures["restarts of PostgreSQL"] == figures["restarts of Temporal"] == 1
    assert figures["jobs that ended on another worker"] >= 1
