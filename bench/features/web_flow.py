"""13 steps in Django's admin, and 133."""

import os
import sqlite3
from collections.abc import Callable
from contextlib import closing
from functools import partial

from bench.harness.process import Took, installed, require
from bench.harness.sampling import Bench
from bench.harness.table import LARGE, SMALL
from tests.support.admin import ADMIN_FLOW, django_admin

ONE_MORE_GROUP = """
- tapOn: Add group
- tapOn: {id: id_name}
- inputText: ${GROUP}-%d
- tapOn: Save
- assertVisible: .*was added successfully.*
"""
MORE_GROUPS = {SMALL: 0, LARGE: 24}
PEER = "Playwright"


def measure(bench: Bench) -> None:
    chromium, password, user = installed("chromium"), os.urandom(8).hex(), bench.user()

    def on_empty_site(run: Callable[[], Took]) -> Took:
        with closing(sqlite3.connect(bench.folder / "site.db")) as database, database:
            database.execute("DELETE FROM auth_group")
            database.execute("DELETE FROM django_admin_log")
        return run()

    with django_admin(bench.folder, password) as origin:
        own = {"REMIT_CHROMIUM": chromium, "REMIT_QA_ADMIN": password, "REMIT_QA_ADMIN_FOR": origin}
        user.trust(own, "--origin", origin)
        with user.mcp() as server:
            for size, more in MORE_GROUPS.items():
                url, commands = f"{origin}/admin/", "".join(ONE_MORE_GROUP % n for n in range(more))
                header = f"url: {url}\nenv: {{GROUP: bakers}}\n---"
                (user.repo / "flow.yaml").write_text(header + ADMIN_FLOW + commands)
                runs = {
                    "CLI": partial(user.remit, "qa", "run", "flow.yaml", "--json"),
                    PEER: partial(
                        user.floor, "playwright_flow", chromium, url, password, "bakers", str(more)
                    ),
                }
                if size == SMALL:
                    runs["MCP"] = lambda: server.call("qa_run", flows=["flow.yaml"]).holding("passed")
                sides = {name: partial(on_empty_site, run) for name, run in runs.items()}
                samples = bench.sample("A flow", size, sides, once=size == LARGE)
                if {"CLI", PEER} <= {*samples.results}:
                    ours, theirs = (samples.results[name][0].json for name in ("CLI", PEER))
                    kept = len({step["screenshot"] for step in ours["flows"][0]["steps"]} - {""})
                    require(kept == theirs, f"remit took {kept} screenshots, and Playwright {theirs}")
                for via in ("CLI", "MCP"):
                    bench.put("A flow", via, size, samples.of(via), samples.of(PEER), ratio=1.3)
