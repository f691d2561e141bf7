"""A Flask app of 200 routes, and of 2,000."""

from functools import partial
from pathlib import Path

from bench.harness.process import Took, require
from bench.harness.sampling import Bench
from bench.harness.table import LARGE, SMALL
from bench.inputs.code import flask_app
from bench.inputs.repository import committed

ROUTES = {SMALL: 200, LARGE: 2000}


def measure(bench: Bench) -> None:
    for size, given in bench.given(bench.options.source).items():
        app = given or committed(bench.folder / size, flask_app(bench.rng, ROUTES[size]))
        ours = {"CLI": partial(first_sync, bench, app, 1 if given else ROUTES[size])}
        floor = {"parsing its Python": partial(bench.user(app).floor, "parse_files", "py")}
        bench.compare("A first sync", size, ours, floor)


def first_sync(bench: Bench, app: Path, routes: int) -> Took:
    took = bench.user().remit("sync", "--source", app, "--base-url", "http://localhost:5000", "--json")
    require(took.json["tools"] >= routes, "it missed routes")
    return took
