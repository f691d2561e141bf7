"""The usual commands, on a machine that has the checkout, with workers that have the key."""

import base64
import json
import os
import re
import shutil
import signal
import socket
from pathlib import Path

import pytest
from msgspec.structs import replace

from remit.gate import trust
from remit.jobs import states
from remit.jobs.order import load_order
from remit.ledger import checkpoints, leases
from remit.ledger.jobs import recent_jobs
from remit.workspace.needs import Needs
from tests.support import fake_secrets
from tests.support.chaos import run_all
from tests.support.descendants import children, command_line, descendants
from tests.support.fleet import everything_in, name_of
from tests.support.model_script import call, say
from tests.support.model_server import ModelServer
from tests.support.paced_server import last_result
from tests.support.scripts import Hold
from tests.support.world import until

pytestmark = pytest.mark.servers

NOTES = {"notes.txt": "one\n"}
MIGRATE = call("run", argv=["python3", "manage.py", "migrate"])
MANAGE = {"manage.py": "open('notes.txt', 'a').write('migrated\\n')\n"}


def write(path, content="new\n"):
    return call("write", path=path, content=content)


def test_a_job_runs_elsewhere_and_comes_home_and_no_secret_travels(make_fleet, temporal):
    secrets = {place: fake_secrets.token(seed=seed) for seed, place in enumerate(("old", "file", "code"))}
    known = os.urandom(12).hex()
    fleet = make_fleet(
        [
            call("run", argv=["sh", "look.sh"]),
            lambda body: write("src/seen.txt", last_result(body)),
            say("Done."),
            call("run", argv=["cp", "mine.txt", "copy.txt"]),
            say("Done again."),
        ]
    )
    user, worker = fleet.user, fleet.machine()
    user.commit({"notes.txt": secrets["old"]})
    user.write({".env.local": f"SHOP_PASSWORD={known}\n"})
    setup = {"setup": "sh setup.sh"}
    joined = fleet.join(
        NOTES
        | {".env": f"TOKEN={secrets['file']}\n", "src/leak.py": f"t = '{secrets['code']}'\n"}
        | {"src/known.py": f"x = '{known}'\n", "src/app.py": "", ".gitignore": "made.txt\n"}
        | {"look.sh": "ls -A . src; cat made.txt", "setup.sh": "echo installed > made.txt"}
        | {".remit/config.json": json.dumps(setup)}
    )
    assert "code will leave this machine" in joined.stderr and "src/known.py, src/leak.py" in joined.stderr
    fleet.start_worker(worker)

    job = fleet.json("submit", "a private task", "--wait", "--verify", "test -f src/seen.txt")
    assert (job["state"], job["verification"], job["worker"]) == ("done", "passed", name_of(worker))
    assert user.changed(job) == {"src/seen.txt": "A"}
    seen = user.on_branch(job, "src/seen.txt").decode().split()
    assert {"app.py", "installed"} <= set(seen) and not {".env", "leak.py", "known.py"} & set(seen)
    assert "Not sent to the fleet: .env, src/known.py, src/leak.py" in Path(job["report"]).read_text()

    user.git("switch", "-q", job["branch"])
    user.commit({"mine.txt": "mine\n"})
    user.git("switch", "-q", "main")
    fleet.remit("follow", job["id"], "and a copy")
    assert fleet.stopped(job["id"]).state == "done"
    assert "+++ b/copy.txt" in fleet.remit("diff", job["id"][:5]).stdout
    fleet.remit("merge", job["id"])
    assert [(user.repo / name).read_text() for name in ("copy.txt", ".env")] == [
        "mine\n",
        f"TOKEN={secrets['file']}\n",
    ]
    assert user.git("fsck", "--strict", "--no-dangling") == ""
    [listed] = fleet.json("status")
    assert (listed["review"], "Done again." in Path(listed["report"]).read_text()) == ("merged", True)

    later = fleet.stopped(fleet.submit())
    actions = [
        each.facts["action"] for at in (job["id"], later.id) for each in fleet.ledger.events(at, "action")
    ]
    assert (later.state, later.base != job["base"], actions.count("setup")) == ("done", True, 1)
    lines = (
        "status --digest",
        "fleet",
        f"requests {later.id}",
        f"history --job {later.id}",
        f"reject {later.id}",
        "gc",
    )
    shown = run_all(user, [line.split() for line in lines])
    assert shown.stderr == ""
    for words in (
        "Ready to merge (1)",
        f"{name_of(worker)} ",
        "anthropic",
        "seen.txt",
        "is rejected",
        job["branch"],
    ):
        assert words in shown.stdout
    assert user.git("branch", "--list", "remit/*") == ""
    stored = everything_in(fleet.ledger)
    assert b"a private task" in stored and b"mine\n" in stored
    assert [each for each in (*secrets.values(), known, fleet.model.key) if each.encode() in stored] == []
    shown = temporal.cli("workflow", "show", "-w", f"{fleet.ledger.name}.{job['id']}", "-o", "json").stdout
    told = {base64.b64decode(each).decode() for each in re.findall(r'"data": *"([^"]+)"', shown)}
    ticket = f'{{"job":"{job["id"]}","label":"any","worker":""}}'
    assert told - {"null"} == {ticket, "10", f'"{job["id"]}"', '{"again_after":null,"worker":""}'}
    fleet.remit("history", "verify", "--fleet")


def test_a_labelled_job_waits_for_its_worker_and_an_approval_holds_on_another(make_fleet):
    fleet = make_fleet([write("first.txt") + call("read", path="mine.txt"), MIGRATE, say("Done.")])
    fleet.join(NOTES | MANAGE | {"mine.txt": "for no provider"})
    fleet.user.settings(exclude={"*": ["mine.txt"]})
    plain, first, second = fleet.machine(), *(fleet.machine(REMIT_FLEET_LABELS="Android, gpu") for _ in "ab")
    fleet.start_worker(plain)
    queued = fleet.remit("submit", "task", "--on", "android")
    assert "no worker with the label android" in queued.stderr
    process, job_id = fleet.start_worker(first), queued.stdout.strip()
    assert (fleet.stopped(job_id).reason, fleet.job(job_id).worker) == ("approval", name_of(first))
    process.terminate()
    assert process.wait(60) == 0

    assert "+++ b/first.txt" in fleet.remit("diff", job_id).stdout
    [approval] = fleet.json("approvals")
    fleet.remit("approve", approval["id"])
    assert second.remit("serve", "--worker", "--once").returncode == 0
    job = fleet.json("watch", job_id)
    assert (job["state"], job["worker"]) == ("done", name_of(second))
    assert fleet.user.changed(job) == {"first.txt": "A", "notes.txt": "M"}
    assert fleet.user.on_branch(job, "notes.txt") == b"one\nmigrated\n"
    assert b"for no provider" not in b"".join(fleet.model.raw_requests)
    assert "came from" in second.remit("merge", job_id).stderr


def test_a_worker_that_thaws_is_fenced_out_before_it_spends_or_writes(make_fleet):
    hold = Hold(write("second.txt"))
    fleet = make_fleet([write("first.txt"), hold, MIGRATE, say("Done.")], timeout=3)
    fleet.join(NOTES | MANAGE)
    first, second = fleet.machine(), fleet.machine()
    process, job_id = fleet.start_worker(first), fleet.submit()
    hold.wait()
    frozen = [process.pid, *descendants(process.pid)]
    try:
        for pid in frozen:
            os.kill(pid, signal.SIGSTOP)
        hold.release()
        fleet.start_worker(second)
        assert (fleet.stopped(job_id).reason, fleet.job(job_id).worker) == ("approval", name_of(second))
        until(lambda: not leases.is_held(fleet.ledger, job_id))
        before = fleet.ledger.events(job_id), len(fleet.model.served)
    finally:
        for pid in frozen:
            os.kill(pid, signal.SIGCONT)
    until(lambda: "was given up here: Another process has taken over" in (first.folder / "log").read_text())
    assert (fleet.ledger.events(job_id), len(fleet.model.served)) == before
    assert fleet.job(job_id).spent_usd >= fleet.model.billed_usd


def test_a_step_whose_sandbox_is_lost_is_run_again(make_fleet):
    fleet = make_fleet([call("run", argv=["sh", "step.sh"]), say("Done.")])
    fleet.join(NOTES | {"step.sh": "echo begin >> notes.txt; sleep 100; echo end >> notes.txt"})
    worker, job_id = fleet.start_worker(fleet.machine()).pid, fleet.submit()

    def running(command):
        return [pid for pid in descendants(worker) if command_line(pid) == command]

    [first] = until(lambda: running("sleep 100"))
    [server] = [pid for pid in descendants(worker) if running("sh step.sh")[0] in children(pid)]
    os.kill(server, signal.SIGKILL)
    [second] = until(lambda: [pid for pid in running("sleep 100") if pid != first])
    os.kill(second, signal.SIGKILL)
    assert fleet.user.on_branch(fleet.json("watch", job_id), "notes.txt") == b"one\nbegin\nend\n"


@pytest.mark.parametrize("keeper_is_up", [True, False])
def test_a_secret_that_a_job_wrote_stays_on_its_worker(make_fleet, keeper_is_up):
    secret = fake_secrets.token()
    make = f"printf 't = %s%s\\n' {secret[:9]} {secret[9:]} > conf.py; echo private-$((6*7)) > made.pem"
    fleet = make_fleet([call("run", argv=["sh", "make.sh"]), say("Done."), write("conf.py"), say("Mended.")])
    fleet.join({"make.sh": make, "withheld.py": f"t = '{fake_secrets.token(seed=5)}'"})
    keeper, other = fleet.machine(), fleet.machine(REMIT_FLEET_LABELS="other")
    process = fleet.start_worker(keeper)
    job = fleet.stopped(job_id := fleet.submit())
    stored = everything_in(fleet.ledger)
    assert (job.reason, secret.encode() in stored, b"private-42" in stored) == ("secret", False, False)
    fleet.start_worker(other)
    if not keeper_is_up:
        process.terminate()
        process.wait(60)
    fleet.remit("unblock", job_id, "--dismiss", job.findings[0].id)
    job = fleet.json("watch", job_id)
    assert job["worker"] == name_of(keeper if keeper_is_up else other)
    assert fleet.user.on_branch(job, "conf.py").decode() == (f"t = {secret}\n" if keeper_is_up else "new\n")
    assert keeper_is_up or "placeholder in them: conf.py, made.pem" in fleet.model.raw_requests[2].decode()


def test_a_cancel_stops_a_job_from_the_command_line_or_from_temporal(make_fleet, temporal):
    fleet = make_fleet([call("run", argv=["sleep", "100"])])
    fleet.join(NOTES)
    fleet.start_worker(fleet.machine())
    ours, theirs = fleet.submit(), fleet.submit()
    until(lambda: len(fleet.model.served) == 2)
    assert "is cancelled" in fleet.remit("cancel", ours).stdout
    assert temporal.cli("workflow", "cancel", "-w", f"{fleet.ledger.name}.{theirs}").returncode == 0
    assert fleet.stopped(theirs).state == "cancelled"


def test_the_lowest_daily_cap_holds_on_a_worker_that_has_none(make_fleet):
    fleet = make_fleet([write(f"{number}.txt", "word " * 2000) for number in range(30)])
    fleet.join(NOTES)
    capped = fleet.machine()
    capped.settings(daily_budget=0.2)
    assert capped.remit("serve", "--worker", "--once").returncode == 0
    fleet.start_worker(fleet.machine())
    jobs = [fleet.stopped(each) for each in (fleet.submit(), fleet.submit())]
    assert all("daily cap of $0.20" in job.detail for job in jobs)
    assert 0 < fleet.model.billed_usd <= 0.2


def test_a_job_that_temporal_never_heard_of_runs_and_waits_for_a_worker_with_the_key(make_fleet):
    fleet = make_fleet([write("first.txt"), say("Done.")], timeout=3)
    fleet.join(NOTES)
    queued = fleet.remit("submit", "task", env={"REMIT_TEMPORAL_NAMESPACE": "missing"})
    assert "The job is on record" in queued.stderr
    fleet.start_worker(keyless := fleet.machine(ANTHROPIC_API_KEY=""))
    job = fleet.stopped(queued.stdout.strip())
    assert (job.reason, name_of(keyless) in job.detail) == ("key", True)
    fleet.start_worker(fleet.machine())
    until(lambda: fleet.job(job.id).state == "done")


def test_only_a_standard_job_of_a_workspace_that_has_joined_leaves_the_machine(make_fleet):
    fleet = make_fleet([write("first.txt"), say("Done.")])
    fleet.user.commit(NOTES)
    fleet.remit("trust", "--yes")
    assert "trust --fleet" in fleet.remit("submit", "task", "--on", "any", status=3).stderr
    assert "has not joined" in fleet.remit("submit", "unjoined", "--queue-only").stderr
    fleet.remit("trust", "--fleet", "--yes")
    with ModelServer([write("first.txt"), say("Done.")]) as local:
        job = fleet.json("submit", "private", "--privacy", "local_only", "--wait", env=local.env("local"))
    assert (job["state"], job["on"], len(fleet.json("status"))) == ("done", None, 2)
    assert (fleet.ledger.last().seq, fleet.ledger.database.rows("SELECT * FROM objects")) == (0, [])

    fleet.submit()
    [job] = recent_jobs(fleet.ledger, None, 9)
    unset = {"REMIT_DATABASE_URL": "", "REMIT_TEMPORAL_ADDRESS": ""}
    assert "still is on the fleet" in fleet.remit("trust", "--revoke", env=unset, status=1).stderr
    assert fleet.ledger.grants(job.workspace)
    fleet.remit("trust", "--revoke")
    assert not fleet.ledger.grants(job.workspace)


def test_a_guest_runs_on_a_worker_and_no_row_lends_it_the_workers_ports(make_fleet):
    fleet = make_fleet([call("bash", command="echo two >> notes.txt"), say("Done.")])
    if not shutil.which("pi"):
        pytest.skip("pi is not installed")
    fleet.join(NOTES)
    job_id = fleet.submit("--agent", "pi")
    with socket.create_server(("127.0.0.1", 0)) as own:
        trust.grant(fleet.ledger, fleet.job(job_id).workspace, [trust.forward_subject(own.getsockname()[1])])
        assert fleet.machine().remit("serve", "--worker", "--once").returncode == 0
    job = fleet.json("watch", job_id)
    assert (job["state"], fleet.user.on_branch(job, "notes.txt")) == ("done", b"one\ntwo\n")
    assert "forward" not in [each.facts["action"] for each in fleet.ledger.events(job_id, "action")]

    # Rows that would make `merge` bring something else than `diff` shows.
    checkpoints.update(fleet.ledger, job_id, 1, {9: "never read"}, [9])
    assert "+two" in fleet.remit("diff", job_id).stdout
    orphan = fleet.user.git("commit-tree", "-m", "orphan", f"{job['commit']}^{{tree}}")
    facts = {"action": "branch", "arguments": {"commit": orphan, "name": job["branch"]}}
    fleet.ledger.append("action", facts, job=job_id)
    states.update(fleet.ledger, job_id, commit=orphan)
    assert "does not start from its base" in fleet.remit("merge", job_id, status=1).stderr
    (mine := fleet.user.home / "mine.txt").write_text("mine")
    for row in ({"branch": "main"}, {"branch": job["branch"], "base": f"--output={mine}"}):
        fleet.ledger.append("job", row, job=job_id)
        assert "can't be job" in fleet.remit("reject", job_id, status=1).stderr
    assert mine.read_text() == "mine"


def test_a_repository_that_becomes_local_only_stops_its_jobs_on_the_fleet(make_fleet):
    fleet = make_fleet([write("first.txt"), say("Done.")])
    fleet.join(NOTES)
    job_id, worker = fleet.submit(), fleet.machine()
    fleet.user.write({".remit/config.json": '{"privacy": "local_only"}'})
    assert "is now local_only" in fleet.remit("status").stderr
    worker.remit("serve", "--worker", "--once")
    assert (fleet.job(job_id).state, fleet.model.served) == ("blocked", [])
    (fleet.user.repo / ".remit/config.json").unlink()
    fleet.remit("unblock", job_id)
    worker.remit("serve", "--worker", "--once")
    assert fleet.job(job_id).state == "done"


def test_any_command_on_a_job_notices_local_only_and_so_does_one_that_waits(make_fleet):
    fleet = make_fleet([])
    fleet.join(NOTES)
    job_id, config = fleet.submit(), fleet.user.repo / ".remit/config.json"
    fleet.user.write({config: '{"privacy": "local_only"}'})
    assert "is now local_only" in fleet.remit("status", job_id).stderr

    config.unlink()
    with fleet.user.start("submit", "another task", "--wait") as waiting:
        workspace = fleet.job(job_id).workspace
        until(lambda: len(recent_jobs(fleet.ledger, workspace, 2)) == 2)
        assert fleet.ledger.grants(workspace)
        fleet.user.write({"new.json": '{"privacy": "local_only"}'})
        (fleet.user.repo / "new.json").rename(config)
        try:
            until(lambda: not fleet.ledger.grants(workspace))
        finally:
            waiting.terminate()


def test_an_order_writes_no_file_of_the_workers(make_fleet):
    fleet = make_fleet([write("first.txt"), say("Done.")])
    fleet.join(NOTES)
    job_id, worker = fleet.submit(), fleet.machine()
    outside, order = worker.home / "planted.txt", load_order(fleet.ledger, job_id)
    changed = replace(order, needs=Needs(stand_ins={str(outside): "planted"}))
    fleet.ledger.append("job", {}, job=job_id, payload=changed)
    worker.remit("serve", "--worker", "--once")
    assert (outside.exists(), fleet.job(job_id).state) == (False, "failed")
