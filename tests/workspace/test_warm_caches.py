import re

from tests.support.model_script import call, say

# A tree whose tests take under a second is not kept.
CHECK = """\
import glob, time
print("compiled:", len(glob.glob("shop/__pycache__/*.pyc")))
import shop.price, shop.tax
print("price:", shop.price.PRICE)
time.sleep(1.1)
"""
FILES = {"check.py": CHECK, "shop/price.py": "PRICE = 1\n", "shop/tax.py": ""}
RUN = call("run", argv=["python", "check.py"])


def job(world, *steps):
    note = call("write", path="note.txt", content="x\n")
    return world.job([*steps, note, say("Done.")], "--verify", "python check.py")


def test_a_later_job_starts_with_the_bases_bytecode_and_still_runs_its_own_edit(make_world):
    world = make_world()
    world.commit(FILES)
    job(world)
    second = job(world, call("edit", path="shop/price.py", old="1", new="2"), RUN)
    assert "compiled: 2" in second.results[1] and "price: 2" in second.results[1]
    assert "price: 1" in job(world, RUN).results[0]
    assert world.changed(second) == {"note.txt": "A", "shop/price.py": "M"}


def test_another_commit_starts_without_it(make_world):
    world = make_world()
    world.commit(FILES)
    job(world)
    world.commit({"shop/price.py": "PRICE = 3\n"})
    printed = job(world, RUN).results[0]
    assert "compiled: 0" in printed and "price: 3" in printed
    assert len(list(world.remit_home.glob("cache/snapshots/*/*/warm-*"))) == 1


def test_go_keeps_the_bases_compiled_code_but_none_of_its_test_results(make_world):
    world = make_world()
    script = "cd ~/.cache/go-build; cat built testexpire.txt; date +%s%N > built; sleep 1.1\n"
    world.commit({"go.mod": "module a\n", "check.sh": script})
    for _ in range(2):
        steps = [call("run", argv=["sh", "check.sh"]), call("write", path="a.txt", content="x"), say("Done.")]
        printed = world.job(steps, "--verify", "sh check.sh").results[0]
    built, expired = map(int, re.findall(r"\d{19}", printed))
    assert built < expired
