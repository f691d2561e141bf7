"""The same small machine anywhere, since stored data names its workspace's path and its model's port.

`python -m tests.stored.neutral FOLDER COMMAND...`, in new namespaces, runs COMMAND with FOLDER at /srv.
"""

import fcntl
import json
import os
import socket
import struct
import subprocess
import sys
from pathlib import Path

from tests.support.model_server import ModelServer

FOLDER = Path("/srv")
HOME = FOLDER / "user"
STATE, PROJECT = HOME / "remit", HOME / "project"
RELEASES = Path(__file__).with_name("releases")
_WITH_ITS_PROCESSES = ("--pid", "--fork", "--kill-child", "--mount-proc")  # so that no worker is left behind
UNSHARE = ("unshare", "--map-root-user", "--mount", "--net", "--uts", *_WITH_ITS_PROCESSES)
PATH = "/usr/bin:/bin"
TOKEN_BODY = "a" * 43
_SET_INTERFACE_FLAGS, _UP = 0x8914, 1
_ENV = {"HOME": str(HOME), "REMIT_HOME": str(STATE), "PATH": PATH, "LANG": "C.UTF-8"}
_MODEL = {"key": "test-" + "0" * 32, "port": 8100}


def on_neutral_machine(folder, *python_arguments, **options):
    command = [*UNSHARE, sys.executable, "-m", __name__, folder, sys.executable, *python_arguments]
    return subprocess.run(command, cwd=Path(__file__).parents[2], **options)


def model(*script):
    return ModelServer(script, **_MODEL)


def start(*arguments, python=("-m", "remit"), **options):
    server = model()
    server.url = f"http://127.0.0.1:{_MODEL['port']}"
    command, env = [sys.executable, *python, *arguments], _ENV | server.env()
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(command, cwd=PROJECT, env=env, text=True, **pipes, **options)


def remit(*arguments, status=0, **options):
    with start(*arguments, **options) as process:
        output, errors = process.communicate()
    assert process.returncode == status, (arguments, output, errors)
    return output


def remit_json(*arguments, **options):
    return json.loads(remit(*arguments, "--json", **options))


def git(*arguments):
    return subprocess.check_output(["git", *arguments], cwd=PROJECT, env=_ENV, text=True)


if __name__ == "__main__":
    subprocess.run(["mount", "--bind", sys.argv[1], FOLDER], check=True)
    socket.sethostname("machine")
    with socket.socket() as any_socket:
        fcntl.ioctl(any_socket, _SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", _UP))
    os.execv(sys.argv[2], sys.argv[2:])
