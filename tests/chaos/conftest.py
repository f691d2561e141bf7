import pytest


@pytest.fixture(params=["overlay", "copy"])
def either_layout(request, make_world):
    """A world on each layout."""
    return make_world(*["--no-namespaces"] * (request.param == "copy"))
