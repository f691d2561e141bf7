"""The Seatbelt profile for macOS. Unverified: it has not run on a Mac yet.

The last rule that matches wins. Paths travel as parameters, so none can change the profile's text.
"""

import os

from remit.effects.sandbox.plan import Plan

PROGRAM = "/usr/bin/sandbox-exec"

# Not all of `kern`: kern.procargs2 gives the environment of the user's other processes.
_SYSCTL_PREFIXES = (
    "hw.",
    "machdep.cpu.",
    "kern.os",
    "kern.max",
    "kern.proc.pid.",
    "net.routetable.",
    "sysctl.",
)
_SYSCTLS = (
    *("kern.argmax", "kern.boottime", "kern.hostname", "kern.ngroups", "kern.secure_kernel"),
    *("kern.usrstack64", "kern.version", "vm.loadavg"),
)
_DEVICES = ("/dev/null", "/dev/zero", "/dev/random", "/dev/urandom", "/dev/dtracehelper", "/dev/ptmx")

_BASE = """\
(version 1)
(deny default)
(allow process-fork process-exec)
(allow signal (target same-sandbox))
(deny process-info*)
(allow process-info* (target same-sandbox))
(allow process-info-listpids)
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"))
(allow ipc-posix-sem)
(allow ipc-posix-shm* (ipc-posix-name-prefix "/psm_"))
(allow system-socket (socket-domain AF_UNIX))
(allow pseudo-tty)
(allow file-read* file-write* file-ioctl
  (require-all (regex #"^/dev/ttys[0-9]+$") (extension "com.apple.sandbox.pty")))
(allow file-read* file-write-data (subpath "/dev/fd"))
(allow file-read-metadata)
(allow file-read* (literal "/"))
(deny file-link)
"""


def command(plan: Plan, python_files: list[str], package: str) -> list[str]:
    parameters: dict[str, str] = {}

    def paths(kind: str, places: list[str]) -> list[str]:
        names = [parameters.setdefault(place, f"PATH_{len(parameters)}") for place in places]
        return [f'({kind} (param "{name}"))' for name in names]

    own = paths("subpath", [plan["root"], plan["scratch"]])
    sysctls = [*_quoted("sysctl-name", _SYSCTLS), *_quoted("sysctl-name-prefix", _SYSCTL_PREFIXES)]
    ports = [f'tcp "localhost:{port:d}"' for port in plan["ports"]]
    reserved = [f'tcp "localhost:{plan["reserved_port"]:d}"']
    rules = {
        "allow sysctl-read": sysctls,
        "allow file-read* file-write-data file-ioctl": _quoted("literal", _DEVICES),
        "allow file-read* file-map-executable": paths("subpath", [*plan["readable"], *python_files]),
        "deny file-read*": paths("subpath", plan["hidden"]),
        # Python lists the folder that a package lies in.
        "allow file-read*": [*paths("subpath", [package]), *paths("literal", [os.path.dirname(package)])],
        "allow file-read* file-write* file-link file-map-executable": own,
        "allow network-bind network-inbound": [
            *(f"(local unix-socket {each})" for each in own),
            *(f"(local {each})" for each in ports),
        ],
        "allow network-outbound": [
            *(f"(remote unix-socket {each})" for each in own),
            *(f"(remote {each})" for each in (*ports, *reserved)),
        ],
    }
    # A rule with no filter would match everything.
    profile = _BASE + "".join(f"({rule} {' '.join(each)})\n" for rule, each in rules.items() if each)
    profile += "(allow ipc-sysv-shm ipc-sysv-sem)\n" if plan.get("has_postgres") else ""
    return [PROGRAM, "-p", profile, *(f"-D{name}={place}" for place, name in parameters.items()), "--"]


def _quoted(kind: str, constants: tuple[str, ...]) -> list[str]:
    return [f'({kind} "{each}")' for each in constants]
