import pytest

from tests.dependencies.registry import registry
from tests.support.programs import need

TIERS = {"namespaces": (), "landlock": ("--no-namespaces",)}


@pytest.fixture(params=TIERS)
def machine(request, make_world):
    world = make_world(*TIERS[request.param])
    world.tier = request.param
    return world


@pytest.fixture
def site():
    """A package registry, for the real installers."""
    need("pip")
    with registry() as server:
        yield server
