import pytest

from tests.sandbox.conftest import machine
from tests.services.support import PSQL
from tests.support.programs import need

__all__ = ["machine"]


@pytest.fixture(params=[(), ("--no-namespaces",)], ids=["overlay", "copy"])
def either_layout(request, make_world):
    return make_world(*request.param)


@pytest.fixture
def installed_servers():
    need(PSQL or "psql", "redis-server")
