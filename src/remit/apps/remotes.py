"""What "this repository" means at an app that hosts it."""

import re
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

from remit.effects.git import Git, GitError

_REMOTE = re.compile(r"^remote\.\S+ (?:\w+://)?(?:[^/\s]*@)?([\w.-]+)(?::\d+/|[:/])([\w./~-]{1,100})$", re.M)


def hosted_at(root: Path, origins: list[str]) -> dict[str, str]:
    """For each origin on the host of one of the workspace's git remotes, that remote's path."""
    paths: dict[str, str] = {}
    if (root / ".git").exists():
        with suppress(GitError):
            listed = Git.of_user(root).run(
                "config", "--local", "--get-regexp", r"^remote\..*\.url$", ok=(0, 1)
            )
            lines = sorted(listed.decode(errors="replace").splitlines(), key=lambda x: ".origin." in x)
            paths = {host.lower(): path for host, path in _REMOTE.findall("\n".join(lines))}
    hosts = {each: (urlsplit(each).hostname or "").removeprefix("api.") for each in origins}
    return {
        each: paths[host].strip("/").removesuffix(".git") for each, host in hosts.items() if host in paths
    }
