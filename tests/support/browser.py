"""A real Chromium. It reaches loopback and nothing else."""

import shutil
from contextlib import contextmanager

import pytest

from tests.support.programs import need

_OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
]


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        running = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=_OFFLINE)
        try:
            yield running
        finally:
            running.close()


@pytest.fixture(scope="module")
def browser():
    """Not kept for later files: while Playwright runs, its thread can start no other event loop."""
    pytest.importorskip("playwright")
    need("chromium")
    with chromium() as running:
        yield running
