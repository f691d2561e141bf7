"""The short chaos run. `python -m bench.chaos workers` is the long one."""

import pytest

from tests.support.chaos import chaos

pytestmark = pytest.mark.chaos


def test_jobs_end_as_if_nothing_had_been_killed(make_world):
    figures, problems = chaos(make_world, seed=1, jobs=16, workers=4, kills=10)
    assert problems == []
    assert figures["jobs done"] == 16
    assert figures["resumes"] >= 5
