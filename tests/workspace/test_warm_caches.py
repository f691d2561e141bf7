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
