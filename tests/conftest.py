import gc
import os
import signal
import sys
import tempfile
from contextlib import nullcontext
from pathlib import Path

import pytest

from remit.effects import files
from remit.models.prices import price_for
from remit.models.providers import resolve
from remit.secrets.scanner import Scanner
from tests.support import preloaded, programs
from tests.support.databases import mariadb, postgres, postgres_url  # noqa: F401
from tests.support.model_server import MODELS, ModelServer
from tests.support.world import World

# A shell starts a background command with Ctrl-C ignored, which the programs under test would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="as scripts/test does with no arguments")


def pytest_configure(config):
    programs.is_quick = config.getoption("--quick")


def pytest_collection_finish():
    gc.freeze()  # or each full collection would walk all that the tests import


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    if programs.is_quick and (item.get_closest_marker("servers") or item.get_closest_marker("chaos")):
        pytest.skip(programs.LEFT_OUT)


@pytest.fixture(scope="session", autouse=True)
def _preloaded_remit(rules_cache):
    may_fork = programs.is_quick and sys.platform == "linux"
    with preloaded.in_use(rules_cache) if may_fork else nullcontext():
        yield


@pytest.fixture(scope="session")
def rules_cache(pytestconfig):
    """remit's cache as a first job leaves it. Filling it takes seconds, so it is kept between runs."""
    folder = pytestconfig.cache.mkdir("remit")
    Scanner({}, folder).spans(b"")
    with ModelServer([]) as server:
        for env in map(server.env, MODELS):
            price_for(resolve(env["REMIT_MODEL"], env), {}, folder)
    return folder


@pytest.fixture
def make_world(rules_cache):
    """Not under pytest's own temporary folder, which no other user may enter."""
    worlds = []

    def make(*launch):
        if programs.is_quick and launch:
            pytest.skip(programs.LEFT_OUT)
        if os.geteuid() != 0:
            launch = tuple(each for each in launch if each != "--nobody")
        worlds.append(World(Path(tempfile.mkdtemp(prefix="remit-test-")).resolve(), rules_cache, launch))
        return worlds[-1]

    yield make
    for world in worlds:
        world.stop_workers()
        files.remove(world.folder)


@pytest.fixture
def world(make_world):
    return make_world()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    report = yield
    if report.skipped and os.environ.get("REMIT_TEST_NO_SKIPS"):
        report.outcome, report.longrepr = (
            "failed",
            f"Skipped, though nothing may be here: {report.longrepr[2]}",
        )
    return report
