import os

import pytest


class Luck:
    """What chance has in store for a test, run after run, in any tree: a pipe in a folder on the PATH."""

    def __init__(self, world):
        (folder := world.folder / "bin").mkdir()
        os.mkfifo(pipe := folder / "luck")
        world.env["PATH"] += f":{folder}"
        self.fd = os.open(pipe, os.O_RDWR | os.O_NONBLOCK)
        self.draw = f"__import__('os').read(__import__('os').open({str(pipe)!r}, 0), 1).decode()"

    def deal(self, outcomes):
        os.write(self.fd, outcomes.encode() + b"P" * 50)


@pytest.fixture
def luck(world):
    made = Luck(world)
    yield made
    os.close(made.fd)


@pytest.fixture(params=[(), ("--no-namespaces",)], ids=["overlay", "copy"])
def either_layout(request, make_world):
    return make_world(*request.param)
