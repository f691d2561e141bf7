"""The system calls that Python's `os` lacks."""

import ctypes
import errno
import os
import struct
from contextlib import suppress

from remit.effects.sandbox.inside import calls

PR_SET_PDEATHSIG = 1
PR_SET_DUMPABLE = 4
PR_SET_CHILD_SUBREAPER = 36
PR_SET_NO_NEW_PRIVS = 38
_PR_CAPBSET_DROP = 24
_CAP_KILL, _CAP_SETUID = 5, 7

_libc = ctypes.CDLL(None, use_errno=True)

Argument = int | str | bytes | None


def call(function: str, *arguments: Argument, about: str = "") -> int:
    result: int = getattr(_libc, function)(*map(_to_c, arguments))
    if result == -1:
        code = ctypes.get_errno()
        raise OSError(code, f"{about or function}: {os.strerror(code)}")
    return result


def _to_c(argument: Argument) -> object:
    if isinstance(argument, int):
        return ctypes.c_long(argument)
    return os.fsencode(argument) if isinstance(argument, str) else argument


def system_call(name: str, *arguments: Argument, about: str = "") -> int:
    """For those that the C library may lack."""
    return call("syscall", calls.number(name), *arguments, about=about or name)


def prctl(option: int, value: int) -> None:
    call("prctl", option, value, 0, 0, 0)


def drop_privileges(*, keep_other_user: bool = False) -> None:
    """Give up every capability. With no_new_privs, not even root regains one on exec.

    With `keep_other_user`, root can still start and end a process of another user. No program inherits that.
    """
    prctl(PR_SET_NO_NEW_PRIVS, 1)
    if keep_other_user and os.geteuid() == 0:
        with suppress(PermissionError):
            for capability in (_CAP_KILL, _CAP_SETUID):
                prctl(_PR_CAPBSET_DROP, capability)
            return _set_capabilities(1 << _CAP_KILL | 1 << _CAP_SETUID)
    return _set_capabilities(0)


def _set_capabilities(bits: int) -> None:
    version_3 = 0x20080522
    call("capset", struct.pack("Ii", version_3, 0), struct.pack("2I16x", bits, bits))  # effective, permitted


def install_filter(program: bytes, *, listen: bool = False) -> int:
    set_mode_filter, new_listener, wait_killable = 1, 1 << 3, 1 << 5
    buffer = ctypes.create_string_buffer(program)
    described = struct.pack("HP", len(program) // 8, ctypes.addressof(buffer))
    try:
        return system_call(
            "seccomp", set_mode_filter, new_listener | wait_killable if listen else 0, described
        )
    except OSError as error:
        if not listen or error.errno != errno.EINVAL:
            raise
        return system_call("seccomp", set_mode_filter, new_listener, described)  # before Linux 5.19
