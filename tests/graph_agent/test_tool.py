import json
import os
import signal
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import pytest

from remit.effects.locks import FileLock
from tests.chat.support import edit, meanwhile, run, shell, write
from tests.graph_agent.shop import SHOP, graph, user_of_tax
from tests.support.model_server import ModelServer, call, say
from tests.support.world import until

DONE = say("Done.")


def helpers(world):
    def is_helper(pid):
        try:
            return b"remit.brain.serving" in Path(f"/proc/{pid}/cmdline").read_bytes()
        except OSError:
            return False

    return list(filter(is_helper, world.processes()))


def database(world):
    (found,) = world.remit_home.glob("cache/graphs/*/graph.db")
    return found


def test_each_question_is_answered_briefly_and_on_record(world):
    world.commit(SHOP)
    before = world.fingerprint()
    asked = [("find", "total"), ("callers", "tax"), ("callees", "pay"), ("outline", "./shop/cart.py")]
    asked += [("outline", "Cart"), ("impact", "tax"), ("impact", "shop/rates.py:5"), ("map", "tax")]

    job = world.job([*(graph(*each) for each in asked), DONE], "--read-only")

    find, callers, callees, outline, of_class, impact, of_line, picture = job.results
    assert find == "shop/cart.py\n 5-6 method Cart.total(self)"
    assert callers == "shop/cart.py\n 6 Cart.total\ntests/check_rates.py\n 5 test_tax"
    assert callees == "shop/cart.py\n 4-6 class Cart\n 5-6 method Cart.total(self)"
    assert outline == of_class == "shop/cart.py\n 4-6 class Cart\n  5-6 method total(self)"
    assert impact == of_line and "5 pay calls Cart.total" in impact and "check_rates.py: test_tax" in impact
    assert picture.startswith("shop/rates.py\n")
    rows = [row for row in world.history() if row["action"] == "graph"]
    assert [(row["arguments"]["ask"], row["category"], row["status"]) for row in rows] == [
        (ask, "read-only", "ok") for ask, _ in asked
    ]
    assert world.fingerprint() == before and not helpers(world)


def test_a_name_is_understood_as_a_model_may_write_it(world):
    world.commit(SHOP)
    script = [graph("callers", "def tax(amount)"), graph("callers", "shop.tax"), graph("find", "cart total")]

    declared, imported, in_words = world.job([*script, DONE], "--read-only").results

    assert "Cart.total" in declared and imported.endswith(f"This is for any tax.]\n{declared}")
    assert in_words == "shop/cart.py\n 5-6 method Cart.total(self)"


def test_a_member_called_key_is_not_taken_for_a_secret_file(world):
    world.commit({"a.py": "class Entry:\n    def key(self): pass\n\n\nEntry().key()\n"})

    (result,) = world.job([graph("impact", "Entry.key"), DONE], "--read-only").results

    assert "5 top level calls Entry.key" in result


def test_a_wrong_question_says_what_would_do(world):
    world.commit(SHOP)
    script = [graph("callers", "tota"), graph("callers"), graph("where", "x"), graph("outline", "../x.py")]

    results = world.job([*script, graph("impact"), DONE], "--read-only").results

    assert "Similar names: total" in results[0] and "needs a name" in results[1]
    assert "Wrong arguments" in results[2] and "outside the workspace" in results[3]
    assert results[4].startswith("No code has changed")


@pytest.mark.parametrize("launch", [(), ("--no-namespaces",)])
def test_it_sees_edits_and_what_commands_did(make_world, launch):
    world = make_world(*launch)
    world.commit({**SHOP, ".gitignore": "out/\n"})
    (outside := world.home / "outside.py").write_text(user_of_tax("outsider"))
    commands = "mv shop/new.py shop/moved.py; rm -r tests; mkdir out; cp shop/moved.py out/built.py"
    script = [write("shop/new.py", user_of_tax("refund")), graph("callers", "tax")]
    script += [shell(f"{commands}; ln -s {outside} shop/link.py"), graph("callers", "tax")]
    script += [shell("sed -i s/tax/levy/ shop/rates.py"), graph("impact")]

    results = world.job([*script, DONE]).results

    assert "shop/new.py\n 5 refund" in results[1]
    assert results[3] == "shop/cart.py\n 6 Cart.total\nshop/moved.py\n 5 refund"
    assert "tax (removed)" in results[5] and "Cart.total calls tax" in results[5]
    later = world.job([graph("callers", "tax"), DONE], "--read-only")
    assert later.results == ["shop/cart.py\n 6 Cart.total\ntests/check_rates.py\n 5 test_tax"]


def test_a_chat_sees_uncommitted_files_in_its_tool_and_its_map(world):
    world.commit(SHOP)
    world.write({"shop/draft.py": user_of_tax("refund_voucher")})
    (world.repo / "shop/cart.py").unlink()

    ran = run(world, [graph("callers", "tax"), DONE], prompt="explain refund_voucher")

    assert ran.results == ["shop/draft.py\n 5 refund_voucher\ntests/check_rates.py\n 5 test_tax"]
    assert b"shop/draft.py\\n 4-5 function refund_voucher" in ran.server.raw_requests[0]


def test_what_one_provider_may_not_see_never_shows_though_the_graph_holds_it(world):
    hidden = {"private/pricing.py": user_of_tax("margin_plan"), ".env.py": user_of_tax("margin_secret")}
    world.commit(SHOP | hidden)
    world.settings(exclude={"anthropic": ["private/"]})
    allowed = world.job([graph("callers", "tax"), DONE], "--read-only", provider="openai")
    assert "margin_plan" in allowed.results[0] and "margin_secret" not in allowed.sent
    script = [shell("cp p*/*.py shop/copy.py; for f in p*/*.py; do echo x=1 >> $f; done")]
    script += [graph(ask, "margin") for ask in ("find", "callers", "map")]
    script += [
        graph("callers", "tax"),
        graph("outline"),
        edit("shop/rates.py", "* R", "+ R"),
        graph("impact"),
    ]

    job = world.job([*script, DONE], task="change the margin of tax() in pricing")

    for word in ("margin_", "private", "pricing.py", ".env.py"):
        assert word not in job.sent
    assert "Cart.total" in job.results[4] and "pricing.py:" not in job.report
    refusals = world.job([graph("outline", f"private/{name}.py") for name in ("pricing", "none")] + [DONE])
    assert all("has excluded" in each for each in refusals.results)


def test_a_project_without_code_has_no_tool_and_still_a_syntax_check(world):
    world.commit({"README.md": "Words.\n", "package.json": "{}", "private/a.py": ""})
    world.settings(exclude={"*": ["private/"]})

    job = world.job([write("a.py", "def f(:\n"), edit("a.py", "(:", "():\n  pass"), DONE])

    assert "graph" not in [tool["name"] for tool in job.server.requests[0]["tools"]]
    assert job.results[0].startswith("Created.\n[This added a syntax error: ")
    assert job.results[1] == "Edited line 1."


def test_the_map_is_the_same_in_a_preview_and_with_a_cold_or_a_warm_cache(world):
    world.commit(SHOP | {f"shop/other{n}.py": f"def other{n}(): pass\n" for n in range(9)})
    task = "Round the result of Cart.total"
    with ModelServer() as server:
        shown = world.remit("preview", task, env=server.env()).stdout

    jobs = [world.job([graph("find", "tax"), DONE], task=task) for _ in range(2)]

    assert [job.server.raw_requests[0].decode() for job in jobs] == [shown, shown]
    assert "\\n 5-6 method Cart.total" in shown and "function other" not in shown


def test_the_graph_is_carried_to_the_next_commit_kept_from_commands_and_swept(world):
    def numbers():
        with closing(sqlite3.connect(database(world))) as connection:
            return set(connection.execute("SELECT path, id, digest FROM files"))

    world.commit(SHOP)
    world.job([graph("find", "tax"), DONE], "--read-only")
    first = numbers()
    world.commit({"shop/cart.py": user_of_tax("basket")})

    job = world.job([call("run", argv=["touch", f"{database(world)}.x"]), graph("callers", "tax"), DONE])

    assert "[exit 1]" in job.results[0] and "basket" in job.results[1]
    assert [path for path, *_ in numbers() - first] == ["shop/cart.py"]
    with closing(FileLock(database(world).parent.with_suffix(".lock"))) as lock:
        lock.acquire(shared=True)
        world.remit("gc")
        assert database(world).exists()
    assert "code graph" in world.remit("gc").stdout and not list(world.remit_home.glob("cache/graphs/*/"))


def test_a_crash_or_a_huge_file_costs_one_answer_at_most(world):
    world.commit(SHOP | {"huge.py": "x = 1\n" * 200_000, "deep.py": "x = " + "[" * 50_000})

    def crash():
        (pid,) = helpers(world)
        os.kill(pid, signal.SIGSEGV)

    script = [graph("outline", "huge.py"), meanwhile(crash, graph("find", "tax")), graph("find", "tax")]

    job = world.job([*script, DONE], "--read-only")

    assert "huge" in job.results[0] and "crashed" in job.results[1] and "function tax" in job.results[2]
    assert job.outcome == ("done", None)


@pytest.mark.parametrize("how", ["cancel", "kill"])
def test_the_first_request_waits_for_no_index_and_none_outlives_its_job(world, how):
    world.commit(SHOP | {f"m/m{n}.py": "" for n in range(310)})
    world.job([graph("find", "tax"), DONE], "--read-only")
    database(world).with_name("complete").unlink()
    database(world).unlink()
    with (
        closing(
            FileLock(database_lock := next(world.remit_home.glob("cache/graphs/*/graph.db.lock")))
        ) as lock,
        ModelServer([meanwhile(lambda: until(lambda: helpers(world)), graph("find", "tax"))]) as server,
    ):
        assert world.remit("trust", "--yes", env=server.env()).returncode == 0
        lock.acquire()  # as another job that is indexing
        with world.start("submit", "do it", "--wait", env=server.env()) as process:
            until(lambda: [row["action"] for row in world.history()].count("graph") == 2)
            started = time.monotonic()
            process.send_signal(signal.SIGINT if how == "cancel" else signal.SIGKILL)
            until(lambda: not helpers(world))
    assert time.monotonic() - started < 10 and not database_lock.with_name("graph.db").exists()


def test_the_report_names_callers_with_the_untouched_first(world):
    world.commit(SHOP | {"shop/basket.py": user_of_tax("basket")})
    script = [edit("shop/rates.py", "* RATE", "+ RATE"), edit("shop/basket.py", "tax\n", "tax  # \n")]

    report = world.job([*script, DONE]).report

    assert (
        "## Callers of what changed\n\n- shop/cart.py:6: Cart.total calls tax\n"
        "- shop/basket.py:5: basket calls tax (in a changed file)\n- Tests: tests/check_rates.py.\n"
    ) in report
    renamed = world.job([edit("shop/rates.py", "def tax", "def levy"), DONE]).report
    assert "shop/cart.py:6: Cart.total calls tax, which is gone" in renamed


def test_a_report_does_not_wait_long_for_an_index(world):
    world.commit(SHOP)
    world.job([graph("find", "tax"), DONE], "--read-only")
    world.commit({"shop/basket.py": user_of_tax("basket")})
    with closing(FileLock(database(world).with_name("graph.db.lock"))) as lock:
        lock.acquire()

        job = world.job([edit("shop/rates.py", "* RATE", "* (RATE"), DONE])

    assert "was never closed" in job.results[0] and job["branch"]
    assert "- Not looked up. The code graph is still being built (another job is at it)." in job.report


def test_a_report_does_not_wait_for_a_first_index_that_is_far_from_done(world):
    world.write({f"many/m{number}.py": "" for number in range(5001)})
    world.git("add", "many")
    world.commit(SHOP)
    world.job([graph("find", "tax"), DONE], "--read-only")
    database(world).with_name("complete").unlink()

    job = world.job([edit("shop/rates.py", "* RATE", "* RATE * 1"), DONE])

    assert "- Not looked up. The code graph is still being built." in job.report


def test_the_model_is_told_of_services_and_variables(world):
    service = {"command": "python3 -m http.server 8123", "port": 8123}
    config = {"services": {"web": service}, "env": {"SHOP_MODE": "quiet"}}
    world.commit({".remit/config.json": json.dumps(config)})

    job = world.job([DONE], "--read-only")

    assert "Running for your commands: web on localhost:8123. Variables set: SHOP_MODE." in job.sent
