"""10 steps on the simulated device, and 100. The times include adb and that device."""

import time
from functools import partial
from typing import NamedTuple

from bench.harness.process import installed
from bench.harness.sampling import Bench, Samples, added, figure
from bench.harness.table import LARGE, SMALL, Figure
from tests.support import android_app
from tests.support.android import private_adb_server

DRIVERS, LAPS = ("uiautomator2", "adb"), {SMALL: 2, LARGE: 20}
# Each acts, since an assertion reuses the last look and costs no round trip.
LAP = """- tapOn: {id: name}
- inputText: Ada
- eraseText: 3
- tapOn: {id: password}
- pressKey: enter
"""


class Run(NamedTuple):
    s: float
    start: float  # until the app is started
    round_trips: int


def measure(bench: Bench) -> None:
    installed("adb")
    user = bench.user()

    def run(driver: str, laps: int) -> Run:
        starts, trips = [], len(device.opened)
        device.before_command = lambda words: words[:2] == ["am", "start"] and starts.append(time.monotonic())
        took = user.remit("qa", "run", "--driver", driver, f"{laps}.yaml")
        return Run(took.s, starts[0] - took.started, len(device.opened) - trips)

    with private_adb_server() as server, server.plugged() as device:
        server.adb("-s", device.serial, "install", android_app.built(bench.folder).sample)
        for laps in (0, *LAPS.values()):
            (user.repo / f"{laps}.yaml").write_text(
                f"appId: {android_app.APP}\n---\n- launchApp\n{LAP * laps}"
            )
        user.trust(server.env)
        user.remit("qa", "run", "--driver", "uiautomator2", "0.yaml", exits=(3,))  # asks about the push
        user.remit("approve", *(each["id"] for each in user.remit("approvals", "--json").json))
        empty = bench.sample("A start", SMALL, {driver: partial(run, driver, 0) for driver in DRIVERS})
        for size, laps in LAPS.items():
            samples = bench.sample(
                "A flow", size, {driver: partial(run, driver, laps) for driver in empty.results}
            )
            for driver in samples.results:
                bench.put("The start", f"CLI, {driver}", size, samples.of(driver, "start", "s"), most=1)
                via = f"CLI, {driver}"
                step, trips = (each_step(samples, empty, driver, key, laps) for key in ("s", "round_trips"))
                bench.put("A step", via, size, step, most=0.05)
                bench.put("Its round trips", via, size, trips, most=3)


def each_step(samples: Samples, empty: Samples, driver: str, key: str, laps: int) -> Figure:
    more = added(samples.of(driver, key), empty.of(driver, key))
    return figure(more.unit, *(each / laps / LAP.count("\n") for each in more.samples))
