import json
import random
import subprocess
import sys
from pathlib import Path

import pytest

from remit.core.errors import RemitError
from remit.policy.exclusions import Exclusions
from tests.support.model_server import ModelServer, call, calls, say
from tests.support.scripts import Hold
from tests.support.world import until

PRICING = """import decimal
def margin(order):
    raise ValueError("zebra discount applies to Müller")
ZEBRA_RATE = "zebra\\t0.37"
# zebra: a long line, which goes on for many more words than one phrase has, and ends in zebra
"""
FILES = {
    "private/pricing.py": PRICING,
    "private/short.txt": "zebra\n",
    "app.py": "import decimal\nprint('hello')\n",
    "link.py": Path("private/pricing.py"),
    "door": Path("private"),
}


def run(*argv):
    return call("run", argv=list(argv))


def python(code):
    return run("python3", "-S", "-c", code)


@pytest.fixture
def private(world):
    world.commit(FILES)
    world.settings(exclude={"anthropic": ["private/"]})
    return world


def test_an_excluded_file_is_not_read_searched_or_listed(private):
    private.commit({"AGENTS.md": Path("private/short.txt")})
    paths = [
        "private/short.txt",
        "./app.py/../private/short.txt",
        "private",
        "link.py",
        "door/short.txt",
        "door",
    ]
    refused = [call("read", path=path) for path in [*paths, "hard.txt", "copy.txt"]]
    refused += [
        call("edit", path=path, old="zebr ", new="x") for path in (paths[0], "door/short.txt", "hard.txt")
    ]
    copies = run("ln", "private/short.txt", "hard.txt") + run("cp", "private/short.txt", "copy.txt")
    looks = call("search", pattern="z.bra|decimal", path="private") + call("read", path=".")

    job = private.job([call("search", pattern="z.bra|decimal"), copies, calls(*refused), looks, say("Done.")])

    assert "zebra" not in job.sent and "private" not in job.server.raw_requests[0].decode()
    assert job.results[0] == "app.py:1:import decimal"
    assert [each for each in job.results[3:-2] if "has excluded" not in each] == []
    assert job.results[-2].startswith("No matches") and "private" not in job.results[-1]
    assert any(each["decision"] == "deny" for each in private.history())


def test_excluded_lines_are_withheld_from_command_output(private):
    text = "open('private/pricing.py').read()"
    roads = [
        run("cat", "private/pricing.py"),
        run("grep", "-rn", "--color=always", "-e", "discount", "-e", "RATE", "--include=*.py", "."),
        python("from private.pricing import margin; margin(1)"),
        python(f"import json; print(json.dumps({text}))"),
        python(f"open('copy.py', 'w').write('# mine\\n' + {text}); print({text})"),
        call("read", path="copy.py"),
        call("search", pattern="discount|RATE"),
        call("edit", path="copy.py", old="def margin(orders):", new="x"),
        run("git", "diff"),
    ]

    job = private.job([calls(*roads), say("Done.")])

    # A part of a line, here the exception's message, is beyond what is promised.
    assert "zebra" not in job.sent.replace("ValueError: zebra discount", "")
    assert [each for each in job.results if "[withheld: excluded]" not in each] == []
    assert job.results[0].startswith("import decimal\n") and "./private/pricing.py:3:" in job.results[1]


def test_git_leaves_out_excluded_files_under_every_name(world):
    world.commit({"old.py": PRICING + "zebra\n", "private/gone.txt": "zebra\n", "app.py": "kept = 1\n"})
    world.git("mv", "old.py", "private/pricing.py")
    world.git("rm", "-q", "private/gone.txt")
    world.commit({"private/pricing.py": PRICING, "notes.csv": "zebra\n"}, "Move")
    world.commit({"notes.csv": "zebra2\n"}, "Change")
    world.settings(exclude={"*": ["private/", "*.csv"]})
    queries = [
        *(
            "log -p",
            "log --stat",
            "log -p -Szebr",
            "show HEAD",
            "show HEAD~",
            "diff HEAD~2",
            "diff HEAD~2..HEAD",
        ),
        *("show HEAD:", "show HEAD~2:", "log -p -- old.py private", "diff", "status"),
    ]
    refused = ["show HEAD:notes.csv", "show HEAD~2:old.py", "show HEAD~2:private/gone.txt"]
    script = [python("open('notes.csv', 'a').write('x'); open('new.csv', 'w').write('x')")]

    job = world.job(
        [*script, calls(*(run("git", *each.split()) for each in queries + refused)), say("Done.")]
    )

    answers = "\n".join(job.results[1:-3])
    assert [word for word in ("zebra", "private", ".csv", "old.py", "[exit") if word in answers] == []
    assert "+kept = 1" in answers and all("has excluded" in each for each in job.results[-3:])


def test_tests_use_excluded_files_and_their_feedback_is_withheld(private):
    private.commit({"check": "#!/bin/sh\ncat private/pricing.py\n! test -e new\n"})
    script = [run("touch", "new"), say("Done."), run("mv", "new", "other"), say("Mended.")]

    job = private.job(script, "--verify", "./check")

    assert job["verification"] == "passed"
    assert "Verification failed" in job.sent and "[withheld" in job.sent and "zebra" not in job.sent


def test_a_follow_up_keeps_to_the_exclusions(private):
    with ModelServer([say("Done."), call("read", path="link.py"), say("Again.")]) as server:
        job_id = private.submit(server, "--read-only")
        private.stopped(job_id)
        private.remit("follow", job_id, f"Why this?\n{PRICING}", env=server.env())
        assert private.stopped(job_id)["answer"] == "Again."

    assert b"Why this?" in server.raw_requests[-1] and b"zebra" not in server.raw_requests[-1]


def test_a_job_cannot_overwrite_an_excluded_file(private):
    writes = [
        call("write", path=path, content="x") for path in ("private/short.txt", "link.py", "private/new")
    ]
    writes.append(call("write", path="app.py", content="[withheld: excluded]"))
    blind = python("import os; open('private/short.txt', 'w'); os.rename('private/pricing.py', 'moved.py')")

    job = private.job([calls(*writes), blind, say("Done.")])

    assert all("excluded" in each for each in job.results[:4])
    assert private.changed(job) == {"moved.py": "A"}
    assert "Left out (excluded): private/pricing.py, private/short.txt" in job.report


def test_a_committed_copy_an_untracked_file_and_a_line_with_a_secret_are_withheld(private):
    secret = "pw" + random.randbytes(12).hex()
    private.commit({"twin.py": PRICING, "private/db": f"\ufeffzebra host PASSWORD={secret} internal\n"})
    private.commit({".remit/config.json": json.dumps({"carry": ["private/local"]})})
    private.write({"private/local/data.txt": "zebra stays on this machine\n".encode("utf-32")})
    script = [call("read", path="twin.py"), run("cat", "private/db"), run("cat", "private/local/data.txt")]

    job = private.job([calls(*script), say("Done.")])

    assert "zebra" not in job.sent
    assert [each for each in job.results if "[withheld" not in each] == []


def test_exclusions_bind_their_provider_and_a_repository_only_adds_to_them(private):
    config = {"exclude": {"*": ["!private/", "!private/**", "app.py"]}}
    private.commit({".remit/config.json": json.dumps(config)})
    script = [call("read", path="private/short.txt") + call("read", path="app.py"), say("Done.")]

    bound, other = private.job(script), private.job(script, provider="openai")
    with ModelServer() as server:
        told = private.remit("trust", "--yes", env=server.env()).stderr

    assert ["has excluded" in each for each in bound.results + other.results] == [True, True, False, True]
    assert "Excluded for anthropic by settings.json: private/" in told and "app.py" in told


def test_a_mistyped_provider_or_pattern_is_an_error(private):
    private.settings(exclude={"antropic": ["private/"]})

    done = private.remit("trust", "--yes")

    assert done.returncode == 1 and "anthropic" in done.stderr
    with pytest.raises(RemitError, match="no gitignore pattern"):
        Exclusions([["data\\"]])
    assert Exclusions([[" ./private/ "]])("private/a")


def test_a_job_without_exclusions_loads_none_of_their_code():
    code = "import sys, remit.jobs.run, remit.jobs.preview; sys.exit('pathspec' in sys.modules)"

    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_patterns_mean_what_they_mean_to_git(world):
    rng, names = random.Random(18), ["a", "b", "ab.c"]
    paths = sorted(
        {"/".join([*rng.choices(names, k=rng.randrange(4)), rng.choice(["x", "b.c"])]) for _ in range(200)}
    )
    world.write(dict.fromkeys(paths, ""))

    def pattern():
        middle = "/".join(rng.choices([*names, "x", "*", "**", "*.c", "?", "[ab]"], k=rng.randint(1, 3)))
        return rng.choice(["", "", "!"]) + rng.choice(["", "", "/"]) + middle + rng.choice(["", "", "/"])

    for _ in range(400):
        lines = [pattern() for _ in range(rng.randint(1, 4))]
        (world.repo / ".git/info/exclude").write_text("\n".join(lines))
        ignored = world.git("ls-files", "--others", "--ignored", "--exclude-standard").split()
        assert sorted(filter(Exclusions([lines]), paths)) == sorted(ignored), lines


def test_a_copy_on_the_branch_makes_nothing_public_for_a_follow_up(private):
    copies = [
        run("sort", "-o", "sorted.py", "private/pricing.py"),
        run("cp", "private/short.txt", "copy.txt"),
    ]
    looks = [run("cat", "private/pricing.py", "sorted.py"), call("read", path="copy.txt")]
    with ModelServer([*copies, say("Done."), *looks, say("Seen.")]) as server:
        job = private.stopped(private.submit(server))
        assert "Holds lines of an excluded file" in Path(job["report"]).read_text()
        private.remit("follow", job["id"], "look", "--wait", env=server.env())

    assert len(server.requests) == 6 and b"zebra" not in b"".join(server.raw_requests).lower()


def test_a_running_job_that_is_followed_up_takes_new_exclusions(world):
    world.commit(FILES)
    hold = Hold(call("read", path="private/pricing.py"))
    with ModelServer([hold, say("Done.")]) as server:
        job = world.submit(server, "--read-only")
        hold.wait()
        world.settings(exclude={"*": ["private/"]})
        world.remit("follow", job, "leave that out", env=server.env())
        hold.release()
        until(lambda: world.status(job)["state"] == "done")

    assert b"leave that out" in server.raw_requests[1] and b"zebra" not in server.raw_requests[1]


def test_a_repository_that_turns_local_only_stops_its_older_cloud_jobs(world):
    world.commit(FILES)
    with ModelServer([say("Hello.")]) as server:
        job = world.stopped(world.submit(server, "--read-only"))["id"]
        world.write({".remit/config.json": '{"privacy": "local_only"}'})
        world.remit("follow", job, "more", env=server.env())

        assert (world.stopped(job)["reason"], len(server.requests)) == ("no_local_model", 1)
