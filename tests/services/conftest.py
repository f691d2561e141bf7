import pytest

from tests.sandbox.conftest import machine

__all__ = ["machine"]


@pytest.fixture(params=[(), ("--no-namespaces",)], ids=["overlay", "copy"])
def either_layout(request, make_world):
    return make_world(*request.param)
