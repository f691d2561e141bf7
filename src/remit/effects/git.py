"""Run git outside the sandbox without running anything of the repository's, and without a network."""

import os
import subprocess
import threading
from collections.abc import Iterable, Mapping
from pathlib import Path

from remit.core.errors import RemitError
from remit.effects import files, locks
from remit.effects.search_path import trusted_path
from remit.secrets.files import SECRET_GLOBS

SECRET_PATHSPECS = tuple(f":(top,exclude,glob,icase)**/{glob}" for glob in (*SECRET_GLOBS, ".env*/**"))

_INERT = (
    *("-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=", "-c", "protocol.allow=never"),
    # Hooks can also be defined in the config. These are the two events that plumbing raises.
    *("-c", "hook.reference-transaction.enabled=false", "-c", "hook.post-index-change.enabled=false"),
)
_QUIET = {
    "LC_ALL": "C",
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_NO_LAZY_FETCH": "1",
    "GIT_ALLOW_PROTOCOL": "",
    "GIT_NO_REPLACE_OBJECTS": "1",
    "GIT_TERMINAL_PROMPT": "0",
}
_USERS_OWN = ("HOME", "XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL", "GIT_CEILING_DIRECTORIES", "SUDO_UID")
PRIVATE_ENVIRONMENT = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_ATTR_NOSYSTEM": "1",
    "GIT_AUTHOR_NAME": "remit",
    "GIT_AUTHOR_EMAIL": "remit@localhost",
    "GIT_COMMITTER_NAME": "remit",
    "GIT_COMMITTER_EMAIL": "remit@localhost",
}


class GitError(RemitError):
    pass


class Git:
    def __init__(self, cwd: Path, env: Mapping[str, str], path: str = "") -> None:
        self._cwd = cwd
        self._env = {**env, **_QUIET}
        self.path = self._env["PATH"] = path or trusted_path(cwd)

    @classmethod
    def of_user(cls, folder: Path) -> "Git":
        """In the user's repository, with their config. Only for plumbing that runs no filter."""
        return cls(folder, {name: os.environ[name] for name in _USERS_OWN if name in os.environ})

    @classmethod
    def private(cls, git_dir: Path, borrowed_objects: Path, object_format: str, path: str) -> "Git":
        """In a git directory of remit's own, made if need be. No other config is read."""
        if not all((git_dir / name).exists() for name in ("config", "HEAD")):
            for folder in ("objects/pack", "refs/heads", "info"):
                (git_dir / folder).mkdir(parents=True, exist_ok=True)
            config = "[core]\ncheckStat = minimal\ntrustctime = false\nquotePath = false\n"
            if object_format != "sha1":
                config += f"repositoryFormatVersion = 1\n[extensions]\nobjectFormat = {object_format}\n"
            files.write_whole(git_dir / "config", config.encode())
            files.write_whole(git_dir / "HEAD", b"ref: refs/heads/main\n")
        # Quoted, since a colon would otherwise split the path.
        quoted = '"' + str(borrowed_objects).replace("\\", "\\\\").replace('"', '\\"') + '"'
        places = {"GIT_DIR": str(git_dir), "GIT_ALTERNATE_OBJECT_DIRECTORIES": quoted}
        return cls(git_dir, PRIVATE_ENVIRONMENT | places, path)

    def using(self, *, index: Path | None = None, work_tree: Path | None = None, **env: str) -> "Git":
        places = {"GIT_INDEX_FILE": index, "GIT_WORK_TREE": work_tree}
        env |= {name: str(path) for name, path in places.items() if path}
        return Git(work_tree or self._cwd, self._env | env, self.path)

    def run(self, *arguments: str, feed: bytes = b"", ok: tuple[int, ...] = (0,)) -> bytes:
        with self._start(arguments, subprocess.PIPE) as process:
            output, errors = process.communicate(feed)
        if process.returncode not in ok:
            lines = errors.decode(errors="replace").strip().splitlines() or [f"status {process.returncode}"]
            problem = next((line for line in lines if line.startswith(("error", "fatal"))), lines[0])
            # For a repository of another owner, git ends with the command that allows it.
            is_unowned = "safe.directory" in lines[-1]
            raise GitError(f"git: {problem}", f"If you trust it, run `{lines[-1].strip()}`." * is_unowned)
        return output

    def line(self, *arguments: str, feed: bytes = b"", ok: tuple[int, ...] = (0,)) -> str:
        return os.fsdecode(self.run(*arguments, feed=feed, ok=ok)).removesuffix("\n")

    def fields(self, *arguments: str, feed: bytes = b"", ok: tuple[int, ...] = (0,)) -> list[str]:
        """The output of a command that was given `-z`."""
        return os.fsdecode(self.run(*arguments, feed=feed, ok=ok)).split("\0")[:-1]

    def head(self, *arguments: str, max_bytes: int, seconds: float) -> tuple[int, bytes]:
        """The exit status and the start of the output, errors included, of a query that may be huge."""
        with self._start(arguments, subprocess.STDOUT) as process:
            assert process.stdout
            timer = threading.Timer(seconds, process.kill)
            timer.start()
            output = process.stdout.read(max_bytes)
            if is_cut := len(output) == max_bytes:
                process.kill()
            status = process.wait()
            timer.cancel()
        if is_cut:
            return 0, output.rpartition(b"\n")[0] + b"\n[the rest was dropped]\n"
        return (1, output + b"\n[stopped: it took too long]\n") if status < 0 else (status, output)

    def _start(self, arguments: tuple[str, ...], stderr: int) -> "subprocess.Popen[bytes]":
        try:
            with locks.held() as descriptors:
                return subprocess.Popen(
                    ["git", *_INERT, *arguments],
                    cwd=self._cwd,
                    env=self._env,
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=stderr,
                    start_new_session=True,
                    pass_fds=descriptors,
                )
        except FileNotFoundError as error:
            if error.filename == "git":
                raise RemitError("git is not installed.", "Install git 2.32 or newer.") from None
            raise GitError(f"{self._cwd} does not exist.") from None


def nul_separated(items: Iterable[str]) -> bytes:
    return os.fsencode("".join(f"{item}\0" for item in items))


def users_excludes(root: Path, git_dir: Path, configured: str) -> bytes:
    """The ignore rules that no .gitignore holds. `configured` is core.excludesFile, if that is set."""
    default = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "git/ignore")
    sources = (root / os.path.expanduser(configured or default), git_dir / "info/exclude")
    return b"\n".join(each.read_bytes() for each in sources if each.is_file())


def ignored(git: Git, paths: list[str], *options: str) -> list[str]:
    """Those of the paths that the ignore rules match. They need not exist."""
    if not paths:
        return []
    # With "./" in front, a name that starts with a colon isn't read as pathspec magic.
    feed = nul_separated(f"./{path}" for path in paths)
    found = git.fields(*options, "check-ignore", "--no-index", "-z", "--stdin", feed=feed, ok=(0, 1))
    return [path.removeprefix("./") for path in found]
