"""A job that changed 20 of 300 files, and 200 of 3,000."""

from functools import partial

from bench.harness.faces import job_by_cli
from bench.harness.model import scripted, tool_call
from bench.harness.process import Took
from bench.harness.sampling import Bench
from bench.harness.table import LARGE, SMALL
from bench.harness.user import User
from bench.inputs import code
from bench.inputs.repository import committed, git

FILES = {SMALL: (20, 300), LARGE: (200, 3000)}
TASK = "Rename the kept rows."


def measure(bench: Bench) -> None:
    for size, (changed, count) in FILES.items():
        files = code.project(bench.rng, count)
        user = bench.user(committed(bench.folder / size, files))
        edit = ["sed", "-i", "s/kept/chosen/", *bench.rng.sample([*files][1:], changed)]
        with scripted([tool_call("run", argv=edit)]) as model:
            user.trust(model.env)
            review(bench, size, user)


def review(bench: Bench, size: str, user: User) -> None:
    job, base = job_by_cli(user, TASK).json, git(user.repo, "rev-parse", "HEAD").strip()

    def merged(*argv: str) -> Took:
        took = user.run(*argv)
        user.run("git", "diff", base).holding("chosen")
        git(user.repo, "reset", "--quiet", "--hard", base)
        return took

    with user.http() as http, user.mcp() as mcp:
        diffs = {
            "CLI": lambda: user.remit("diff", job["id"]).holding("chosen"),
            "HTTP": lambda: http.get(f"/jobs/{job['id']}/diff").holding("chosen"),
            "MCP, first page": lambda: mcp.call("job_diff", id=job["id"]).holding("chosen"),
        }
        bench.compare(
            "The diff", size, diffs, {"git diff": partial(user.run, "git", "diff", base, job["branch"])}
        )
        previews = {
            "CLI": lambda: user.remit("preview", TASK).holding(TASK),
            "HTTP": lambda: http.post("/preview", task=TASK).holding(TASK),
        }
        bench.compare(
            "A preview of the first request", size, previews, {"a bare Python start": user.bare_python}
        )
    ours = {"CLI": lambda: merged(user.program, "merge", job_by_cli(user, TASK).json["id"])}
    bench.compare(
        "The merge", size, ours, {"git cherry-pick": partial(merged, "git", "cherry-pick", job["branch"])}
    )
