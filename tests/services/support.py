import glob
import json
import shutil
import zlib

from tests.sandbox.probes import run

CONFIG = ".remit/config.json"
PSQL = shutil.which("psql") or next(iter(glob.glob("/usr/lib/postgresql/*/bin/psql")), None)


def configure(world, **values):
    world.write({CONFIG: json.dumps(values, indent=1)})


def script(world, text, *arguments, **options):
    """A call that runs it as a committed file, since the model gets no shell."""
    name = f".scripts/{zlib.crc32(text.encode())}"
    if not (world.repo / name).exists():
        world.commit({name: f"#!/bin/sh\n{text}\n"})
    return run(name, *arguments, **options)


def actions(world, name):
    return [each for each in world.history() if each["action"] == name]
