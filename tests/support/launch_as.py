"""Run a command as on another kind of machine: `launch_as.py [OPTION...] COMMAND...`.

--nobody            as a user other than root
--no-namespaces     as in Docker, whose seccomp filter also refuses pidfd_getfd
--userns-limit=0    as where the kernel itself denies namespaces; needs root, and --nobody after it
--no-mounts         as on Ubuntu 24.04, where a namespace can be made but not used
--only-bubblewrap   as on Ubuntu with bwrap's AppArmor profile
--no-borrowing      as where no process may take another's descriptors
--portable          with the process handling of macOS; COMMAND must be a Python script
--no-landlock       as on a kernel without it
--state-on=KIND     with remit's jobs on a `ramfs` or an `overlay`; needs root
--landlock-abi=N    as on an older kernel; COMMAND must be a Python script
"""

import errno
import os
import runpy
import struct
import sys
from pathlib import Path

import remit
from remit.effects.sandbox.inside import calls, kernel

NOBODY = 65534
NEW_MOUNTS, NEW_USER, NEW_NETWORK = 0x20000, 0x10000000, 0x40000000


def own_mounts():
    recursive, private = 0x4000, 0x40000
    kernel.call("unshare", NEW_MOUNTS)
    kernel.call("mount", None, "/", None, recursive | private, None)


def become_nobody():
    open_way_to_python()
    os.setgroups([])
    os.setgid(NOBODY)
    os.setuid(NOBODY)


def forbid_user_namespaces():
    """The limit is set in a user namespace of our own, so the machine's stays as it is."""
    open_way_to_python()
    entered, announce = os.pipe()
    if not (mapper := os.fork()):
        os.read(entered, 1)
        for name in ("uid_map", "gid_map"):
            Path(f"/proc/{os.getppid()}/{name}").write_text("0 0 65536")
        os._exit(0)
    kernel.call("unshare", NEW_USER)
    os.write(announce, b".")
    os.waitpid(mapper, 0)
    Path("/proc/sys/user/max_user_namespaces").write_text("0")


def open_way_to_python():
    """Python may lie in a folder that only root can enter. A private mount namespace opens a way to it."""
    bind = 0x1000
    own_mounts()
    needed = {
        Path(each).resolve() for each in (sys.base_prefix, sys.prefix, Path(remit.__file__).parent.parent)
    }
    opened = {path: os.open(path, os.O_PATH) for path in needed}
    closed = {parent for path in needed for parent in path.parents if not parent.stat().st_mode & 0o001}
    for folder in sorted(closed):
        if folder.exists():
            kernel.call("mount", "tmpfs", str(folder), "tmpfs", 0, "mode=755")
    for path, fd in opened.items():
        if not path.exists():
            path.mkdir(parents=True)
            kernel.call("mount", f"/proc/self/fd/{fd}", str(path), None, bind, None)


def refuse(system_call, code, flags=None):
    """With a seccomp filter, which is also how Docker denies namespaces."""
    if_flagged = [(0x20, 0, 0, 16), (0x45, 0, 1, flags)] if flags else []
    program = [
        (0x20, 0, 0, 0),
        (0x15, 0, 1 + len(if_flagged), calls.number(system_call)),
        *if_flagged,
        (6, 0, 0, 0x50000 | code),
        (6, 0, 0, 0x7FFF0000),
    ]
    kernel.prctl(kernel.PR_SET_NO_NEW_PRIVS, 1)
    kernel.install_filter(b"".join(struct.pack("HBBI", *each) for each in program))


def put_jobs_on(kind):
    own_mounts()
    home = Path(os.environ["REMIT_HOME"])
    for name in ("jobs", "lower", "upper", "work"):
        (home / name).mkdir(exist_ok=True)
    layers = f"lowerdir={home}/lower,upperdir={home}/upper,workdir={home}/work,index=off"
    kernel.call("mount", kind, str(home / "jobs"), kind, 0, layers if kind == "overlay" else None)


def prepare_server(statements):
    """By changing the server's start-up line in this process, so that remit itself has no such switch."""
    from remit.effects.sandbox import hosts

    assert hosts.BOOT.endswith("; main()")
    imports = "from remit.effects.sandbox.inside import landlock, processes"
    hosts.BOOT = hosts.BOOT.removesuffix("main()") + "; ".join([imports, *statements, "main()"])


if __name__ == "__main__":
    arguments, changes = sys.argv[1:], []
    while arguments[0].startswith("--"):
        match arguments.pop(0).split("="):
            case ["--nobody"]:
                become_nobody()
            case ["--no-namespaces"]:
                refuse("unshare", errno.EPERM)
                refuse("clone", errno.EPERM, NEW_MOUNTS | NEW_USER)
                refuse("pidfd_getfd", errno.EPERM)
            case ["--userns-limit", "0"]:
                forbid_user_namespaces()
            case ["--only-bubblewrap"]:
                refuse("unshare", errno.EPERM, NEW_NETWORK)  # bwrap gets its own from clone
            case ["--no-borrowing"]:
                refuse("pidfd_getfd", errno.EPERM)
            case ["--portable"]:
                changes.append("processes.CAN_ADOPT = False")
            case ["--no-mounts"]:
                refuse("mount", errno.EACCES)
            case ["--no-landlock"]:
                refuse("landlock_create_ruleset", errno.ENOSYS)
            case ["--state-on", kind]:
                put_jobs_on(kind)
            case ["--landlock-abi", version]:
                changes.append(f"version = min(landlock.abi(), {version}); landlock.abi = lambda: version")
            case unknown:
                sys.exit(f"Unknown option {unknown}")
    if not changes:
        os.execvp(arguments[0], arguments)
    if os.getuid() == NOBODY:
        kernel.prctl(kernel.PR_SET_DUMPABLE, 1)  # as an exec would have left it
    prepare_server(changes)
    sys.argv = arguments
    runpy.run_path(arguments[0], run_name="__main__")
