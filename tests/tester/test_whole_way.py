"""One job through every part: the code graph, a web app, a flow, an approval and the console."""

import json

import pytest

from remit.effects.forwarder import free_port
from tests.support.browser import chromium
from tests.support.model_server import ModelServer, call, say
from tests.support.served import serving
from tests.tester import shop

pytestmark = [pytest.mark.servers, shop.needs_browser]

APP = """\
import sys
from wsgiref.simple_server import make_server

from pricing import total


def cart(request, respond):
    prices = [9] * int(request["QUERY_STRING"].removeprefix("books=") or 0)
    page = f'<!doctype html><a href="?books={len(prices) + 1}">Add a book</a><p>Total: {total(prices)}</p>'
    respond("200 OK", [("Content-Type", "text/html")])
    return [page.encode()]


make_server("127.0.0.1", int(sys.argv[1]), cart).serve_forever()
"""
BROKEN, CRASHING, MENDED = "sum(set(prices))", "prices[0] * len(prices)", "sum(prices)"


def project(port):
    adding = (shop.sees("Total: 0"), *["tapOn: Add a book"] * 2, shop.sees("Total: 18"))
    return {
        "app.py": APP,
        "pricing.py": f"def total(prices):\n    return {BROKEN}\n",
        "manage.py": "print('Migrated.')\n",
        ".remit/config.json": json.dumps(
            {"services": {"shop": {"command": f"python3 app.py {port}", "port": port}}}
        ),
        ".remit/flows/cart.yaml": shop.flow(port, *adding),
    }


def test_a_job_finds_mends_asks_verifies_and_shows_its_evidence_in_the_console(world):
    from playwright.sync_api import expect

    expect.set_options(timeout=120_000)
    world.commit(project(free_port()))
    before = world.fingerprint()
    script = [
        call("graph", ask="callees", about="cart"),
        call("edit", path="pricing.py", old=BROKEN, new=CRASHING),
        call("run", argv=["python3", "manage.py", "migrate"]),
        say("Done."),
        call("edit", path="pricing.py", old=CRASHING, new=MENDED),
        say("A second copy counts now."),
    ]
    with ModelServer(script) as model, serving(world, env=model.env()) as server, chromium() as browser:
        job_id = world.submit(model, "--verify", "cart", task="The cart ignores a second copy")
        page = browser.new_page()
        page.set_default_timeout(120_000)
        page.goto(f"{server.url}/login#{server.token}")
        page.get_by_role("link", name="The cart ignores a second copy").click()

        expect(page.get_by_role("article")).to_contain_text("python3 manage.py migrate")
        assert (world.status(job_id)["reason"], len(model.requests)) == ("approval", 3)
        page.get_by_role("button", name="Approve once").click()
        expect(page.get_by_role("button", name="Merge", exact=True)).to_be_visible()

        page.get_by_role("tab", name="Changes").click()
        expect(page.get_by_role("tabpanel")).to_contain_text(MENDED)
        page.get_by_role("tab", name="Steps").click()
        expect(page.get_by_role("tabpanel")).to_contain_text("graph callees cart")
        expect(page.get_by_role("tabpanel")).not_to_contain_text("connect localhost")
        for runs, outcome in (("Flows before the job", "1 failed"), ("Flows with its change", "1 passed")):
            page.get_by_role("tab", name="Tests").click()
            page.get_by_role("link", name=runs).click()
            expect(page.get_by_role("link", name="Open the report")).to_be_visible()
            expect(page.get_by_text(outcome, exact=True)).to_be_visible()
            report = page.get_by_role("link", name="Open the report").get_attribute("href")
            page.get_by_role("link", name=f"Job {job_id}").click()
        page.goto(server.url + report)
        expect(page.get_by_role("heading", level=1)).to_contain_text("Passed")
        assert "data:image/" in page.content()

    job = world.status(job_id)
    assert (job["state"], job["verification"], world.changed(job)) == ("done", "passed", {"pricing.py": "M"})
    found, _, migrated, _ = model.tool_results()
    assert "pricing.py\n 1-2 function total" in found and "Migrated." in migrated
    told = json.dumps(model.requests[4]["messages"][-1])
    assert "/ 500" in told and "IndexError" in told and "line 2, in total" in told
    assert world.fingerprint() == before
    watched = world.remit("watch", job_id).stderr
    assert "(failed)" in watched and "exit None" not in watched and "connect localhost" not in watched
