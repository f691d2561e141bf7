import pytest

from tests.dependencies.registry import registry

TIERS = {"namespaces": (), "landlock": ("--no-namespaces",)}


@pytest.fixture(params=TIERS)
def machine(request, make_world):
    world = make_world(*TIERS[request.param])
    world.tier = request.param
    return world


@pytest.fixture
def site():
    with registry() as server:
        yield server
