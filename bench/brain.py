"""Time `remit brain` beside codegraph on a copy of a repository, in processor time of whole processes."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

from bench.isolation import isolate
from bench.play import environment
from bench.report import Report, absolute, options
from bench.workload import GIT_ENV

QUIET = dict.fromkeys(("DO_NOT_TRACK", "CODEGRAPH_NO_UPDATE_CHECK", "CODEGRAPH_NO_DAEMON"), "1") | {
    "CODEGRAPH_TELEMETRY": "0"
}
GROWTH = 10
# The most that remit may take, as a share of codegraph's figure.
TARGETS = {
    "cold s": 1 / 3,
    "no change s": 1 / 4,
    "one file s": 1 / 10,
    "query s": 1 / 2,
    "cold RSS MB": 1 / 4,
}
SMALL_TARGETS = TARGETS | {"one file s": 1 / 3, "cold RSS MB": None}


class Tool(NamedTuple):
    program: list[str | Path]
    folder: str
    cold: list[str]
    update: list[str]


def codegraph(peers: Path) -> Tool:
    """Without npm's launcher, which would start a second Node."""
    [program] = peers.glob("node_modules/@colbymchenry/codegraph-*/bin/codegraph")
    return Tool([program], ".codegraph", ["init", "--yes"], ["sync"])


def run(tool: Tool, arguments: list[str], repo: Path, user: Path) -> tuple[float, float, str]:
    """Processor seconds, with those of its children; the largest process's megabytes; its output."""
    with tempfile.TemporaryFile("w+") as output:
        streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
        process = subprocess.Popen(
            [*tool.program, *arguments], cwd=repo, env=environment(user) | QUIET, **streams
        )
        _, process.returncode, usage = os.wait4(process.pid, 0)
        output.seek(0)
        if process.returncode:
            raise SystemExit(f"{tool.program[0]} {arguments} failed:\n{output.read()[-2000:]}")
        return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, output.read()


def copy(source: Path, destination: Path, times: int = 1) -> Path:
    """A repository of its own, with all committed."""
    skipped = shutil.ignore_patterns(".git", ".remit", ".codegraph")
    for number in range(times):
        shutil.copytree(source, destination / (f"copy{number}" if times > 1 else ""), True, skipped)
    git = ["git", "-c", "gc.auto=0", "-c", "user.name=bench", "-c", "user.email=bench@example.invalid"]
    for arguments in (["init"], ["add", "-A"], ["commit", "-m", "Copy"]):
        subprocess.run([*git, *arguments], cwd=destination, env=GIT_ENV, check=True, capture_output=True)
    return destination


def play(tool: Tool, repo: Path, user: Path, edited: str, addition: str, name: str) -> dict[str, float]:
    shutil.rmtree(repo / tool.folder, ignore_errors=True)
    cold, memory, _ = run(tool, tool.cold, repo, user)
    figures = {"cold s": cold, "cold RSS MB": memory, "no change s": run(tool, tool.update, repo, user)[0]}
    figures["query s"], _, answer = run(tool, ["callers", name], repo, user)
    if answer.count("\n") < 2:
        raise SystemExit(f"{tool.program[0]} found no callers of {name}:\n{answer}")
    original = (repo / edited).read_text()
    (repo / edited).write_text(f"{original}\n{addition}\n")
    figures["one file s"] = run(tool, tool.update, repo, user)[0]
    if (
        edited
        not in run(tool, ["callers", name, *["--limit=9999"] * (tool.folder != ".remit")], repo, user)[2]
    ):
        raise SystemExit(f"{tool.program[0]} did not see the call that was added to {edited}.")
    (repo / edited).write_text(original)
    return figures


def main() -> None:
    parser = options(__doc__, rounds=5)
    parser.add_argument("repository", type=absolute)
    parser.add_argument("--peers", type=absolute, required=True, metavar="DIR")
    parser.add_argument("--name", required=True, help="whose callers are asked for")
    parser.add_argument("--edit", required=True, metavar="PATH", help="a file that doesn't call it yet")
    parser.add_argument("--add", required=True, metavar="CODE", help="appended to that file; it calls NAME")
    parser.add_argument("--small", action="store_true", help="judge by the targets for a small repository")
    parser.add_argument("--growth", action="store_true", help=f"also index {GROWTH} copies in one repository")
    args = parser.parse_args()
    isolate()
    tools = {
        "remit": Tool([args.remit, "brain"], ".remit", ["index"], ["index"]),
        "codegraph": codegraph(args.peers),
    }
    report = Report()
    with tempfile.TemporaryDirectory(prefix="bench-") as folder:
        scratch = Path(folder)
        repos = {name: copy(args.repository, scratch / name) for name in tools}
        for number in range(args.rounds + 1):
            for name, tool in tools.items():
                figures = play(tool, repos[name], scratch, args.edit, args.add, args.name)
                if number:  # the first round is a warm-up, for bytecode
                    report.add(name, figures)
        if args.growth:
            cold, memory, _ = run(
                tools["remit"], ["index"], copy(args.repository, scratch / "large", GROWTH), scratch
            )
            report.add(f"remit, {GROWTH} times the files", {"cold s": cold, "cold RSS MB": memory})
            report.compare(f"{GROWTH} times the files / once", cold / report.median("remit", "cold s"), 12)
    for measure, limit in (SMALL_TARGETS if args.small else TARGETS).items():
        ratio = report.median("remit", measure) / report.median("codegraph", measure)
        report.compare(f"{measure}: remit / codegraph", ratio, limit)
    report.show(args.json)


if __name__ == "__main__":
    main()
