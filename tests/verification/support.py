from tests.support.model_server import say

DONE = say("Done.")
PYTEST = ("--verify", "python3 -m pytest")


def runs(world, *arguments):
    """Each command that remit verified with: where it ran, and its words."""
    rows = [row for row in world.history(*arguments) if row["action"] == "verify"]
    return [(row["arguments"]["on"], " ".join(row["arguments"]["argv"])) for row in rows]


def shapes(world, *arguments):
    return [f"{on}{', some' if ' -k ' in command else ''}" for on, command in runs(world, *arguments)]


def told(job, request):
    return job.server.requests[request]["messages"][-1]["content"][-1]["text"]


def section(job, title):
    return job.report.partition(f"## {title}\n")[2].partition("\n## ")[0]
