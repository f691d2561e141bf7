"""Git repositories, as a clone that is in use has them."""

import os
import shutil
import subprocess
import time
from pathlib import Path

GIT_ENV = {"PATH": "/usr/local/bin:/usr/bin:/bin", "GIT_CONFIG_NOSYSTEM": "1"}


def git(repo: Path, *args: str, stdin: str = "") -> str:
    argv = ["git", "-c", "user.name=bench", "-c", "user.email=bench@example.com", "-c", "gc.auto=0", *args]
    return subprocess.check_output(argv, cwd=repo, env=GIT_ENV, input=stdin, text=True)


def committed(repo: Path, files: dict[str, str]) -> Path:
    stream = "commit refs/heads/main\ncommitter bench <bench@example.com> 1700000000 +0000\ndata 5\nStart\n"
    stream += "".join(
        f"M 644 inline {path}\ndata {len(text.encode())}\n{text}\n" for path, text in files.items()
    )
    repo.mkdir(parents=True)
    git(repo, "init", "--quiet", "--initial-branch=main")
    git(repo, "-c", "fastimport.unpackLimit=0", "fast-import", "--quiet", stdin=stream)
    git(repo, "read-tree", "--reset", "-u", "HEAD")
    return _aged(repo, list(files))


def copied(source: Path, repo: Path) -> Path:
    """A repository of its own, with all committed."""
    shutil.copytree(source, repo, True, shutil.ignore_patterns(".git", ".remit", ".codegraph"))
    git(repo, "init", "--quiet")
    git(repo, "-c", "core.safecrlf=false", "-c", "core.looseCompression=0", "add", "--all")
    git(repo, "commit", "--quiet", "--message", "Copy")
    return _aged(repo, git(repo, "ls-files", "-z").split("\0")[:-1])


def _aged(repo: Path, paths: list[str]) -> Path:
    """Git rereads files that are as new as its index. A checkout in use has few."""
    then = time.time() - 60
    for path in paths:
        os.utime(repo / path, (then, then), follow_symlinks=False)
    git(repo, "update-index", "-q", "--refresh", "--force-write-index")
    return repo
