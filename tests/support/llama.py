"""A real llama-server on loopback, with the model in the file that REMIT_TEST_GGUF names."""

import contextlib
import http.client
import os
import signal
import socket
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

from tests.support.programs import need


@contextlib.contextmanager
def llama_server(context=4096):
    """Yields the environment that points remit at it."""
    program, model = need("llama-server"), os.environ.get("REMIT_TEST_GGUF")
    if not model:
        pytest.skip("needs a model file in REMIT_TEST_GGUF")
    port = free_port()
    argv = [program, "--model", model, "--host", "127.0.0.1", "--port", str(port), "--jinja", "--offline"]
    argv += ["--ctx-size", str(context), "--parallel", "1", "--threads", "1", "--temp", "0"]
    argv += ["--chat-template-file", str(Path(__file__).with_name("tool_template.jinja"))]
    with tempfile.TemporaryDirectory() as home, running(argv, {"HOME": home}, port, "/health"):
        yield {"REMIT_LOCAL_URL": f"http://127.0.0.1:{port}/v1", "REMIT_MODEL": "local/smollm2"}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextlib.contextmanager
def running(argv, env, port, ready_path):
    with open(f"{env['HOME']}/log", "wb") as log:
        server = subprocess.Popen(
            argv, env=env, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True
        )
        try:
            deadline = time.monotonic() + 60
            while not _is_ready(port, ready_path):
                assert server.poll() is None and time.monotonic() < deadline, Path(log.name).read_text()
                time.sleep(0.05)
            yield
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(server.pid, signal.SIGKILL)  # with the runner that it started
            server.wait()


def _is_ready(port, path):
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, timeout=5)) as connection:
        try:
            connection.request("GET", path)
            return connection.getresponse().status == 200
        except OSError:
            return False
