"""A seccomp filter that closes the ways around namespaces and Landlock."""

import errno
import struct
from collections.abc import Iterable
from contextlib import suppress
from socket import (
    AF_INET,
    AF_INET6,
    AF_NETLINK,
    AF_UNIX,
    IPPROTO_IP,
    IPPROTO_IPV6,
    IPPROTO_TCP,
    IPPROTO_UDP,
    SOCK_DGRAM,
    SOCK_SEQPACKET,
    SOCK_STREAM,
)

from remit.effects.sandbox.inside import calls, landlock, metadata, unix_sockets
from remit.effects.sandbox.inside.kernel import install_filter

_REFUSED = (
    *("mount", "umount2", "pivot_root", "open_tree", "move_mount", "fsopen", "fspick", "mount_setattr"),
    *("unshare", "setns", "ptrace", "process_vm_readv", "process_vm_writev", "pidfd_getfd", "userfaultfd"),
    *("add_key", "request_key", "keyctl", "syslog", "perf_event_open", "bpf", "open_by_handle_at"),
)
# A filter can't see their arguments. Callers that get ENOSYS use the older calls.
_ABSENT = ("io_uring_setup", "clone3")
# Without an IPC namespace, these would reach the host's segments and queues.
_HOST_IPC = (
    *("shmget", "shmat", "shmctl", "semget", "semop", "semctl", "semtimedop"),
    *("msgget", "msgsnd", "msgrcv", "msgctl", "mq_open", "mq_unlink"),
)
_SIGNALS = ("kill", "tkill", "tgkill", "rt_sigqueueinfo", "rt_tgsigqueueinfo")
_SCHEDULING = ("sched_setparam", "sched_setscheduler", "sched_setaffinity", "sched_setattr")
_ANY_NEW_NAMESPACE = 0x7E020000
_X32_CALLS = 0x40000000
_FCHMODAT2 = 452  # it and the later calls, such as setxattrat, are more ways to change metadata
# FS_IOC_SETFLAGS, FS_IOC_FSSETXATTR, both SETVERSIONs, ENABLE_VERITY and SET_ENCRYPTION_POLICY.
_CHANGE_INODE = (0x40086602, 0x401C5820, 0x40087602, 0x40086604, 0x40806685, 0x800C6613)
_NETLINK_ROUTE, _SOL_SOCKET, _SO_REUSEPORT, _TCP_FASTOPEN_CONNECT, _MSG_FASTOPEN = 0, 1, 15, 30, 0x20000000
_IPV6_V6ONLY = 26
# The options that join a multicast or anycast group, of which the kernel would tell the network.
_JOIN_4, _JOIN_6 = (35, 39, 42, 46), (20, 27, 42, 46)
_PRIO_PROCESS, _IOPRIO_WHO_PROCESS = 0, 1
_F_SETOWN, _F_SETOWN_EX, _FIOSETOWN, _SIOCSPGRP, _TIOCGPTPEER = 8, 15, 0x8901, 0x8902, 0x5441

_LOAD, _AND, _IF_EQUAL, _IF_AT_LEAST, _IF_ANY_BIT, _RETURN = 0x20, 0x54, 0x15, 0x35, 0x45, 0x06
_NUMBER, _ARCHITECTURE, _ARGUMENTS = 0, 4, 16

Code = list[tuple[int, int, int, int]]  # operation, skip if true, skip if false, constant
_ALLOW: Code = [(_RETURN, 0, 0, 0x7FFF0000)]
_ASK_WARDEN: Code = [(_RETURN, 0, 0, 0x7FC00000)]


def restrict_in_namespaces(landlock_abi: int) -> int | None:
    """Returns the descriptor on which the warden hears the calls that it must decide, if there are any."""

    def sockets(unix: Code) -> Code:
        others = _when((AF_INET, AF_INET6, AF_NETLINK), _ALLOW)
        return _argument(0) + _when([AF_UNIX], unix) + others + _fail(errno.EACCES)

    if landlock_abi >= landlock.ABI_UNIX_SOCKETS:
        install_filter(_program({"socket": sockets(_ALLOW)}))
        return None
    # A read-only mount doesn't close the sockets that lie in it.
    connected = _of_kind(SOCK_STREAM, SOCK_SEQPACKET)
    if unix_sockets.can_borrow_sockets():
        cases = {"socket": sockets(connected), "socketpair": connected, "connect": _ASK_WARDEN}
        with suppress(OSError):  # a process can have one warden, and a container may have taken that place
            return install_filter(_program(cases), listen=True)
    install_filter(_program({"socket": sockets(_fail(errno.EACCES)), "socketpair": connected}))
    return None


def restrict_on_host(landlock_abi: int, *, segments: bool = False) -> int:
    """Returns the descriptor on which the warden hears the calls that it must decide."""
    refuse = _fail(errno.EPERM)
    cases = dict.fromkeys(_HOST_IPC, refuse)
    if segments:
        cases |= dict.fromkeys(("shmget", "shmat", "shmctl"), _ASK_WARDEN)
    cases |= dict.fromkeys(_SCHEDULING, _unless_on_itself(0))
    for name, one_process in (("setpriority", _PRIO_PROCESS), ("ioprio_set", _IOPRIO_WHO_PROCESS)):
        cases[name] = _argument(0) + _when([one_process], _unless_on_itself(1)) + refuse
    only_reads = _argument(2) + _when([0], _argument(2, upper_half=True) + _when([0], _ALLOW))
    cases["prlimit64"] = only_reads + _unless_on_itself(0)
    requests = _argument(1) + _when([_TIOCGPTPEER], _ASK_WARDEN)
    if landlock_abi < landlock.ABI_SCOPES:
        cases |= dict.fromkeys(_SIGNALS, _ASK_WARDEN)
        cases["pidfd_send_signal"] = _fail(errno.ENOSYS)
        # The owner of a descriptor gets its SIGIO.
        cases["fcntl"] = (
            _argument(1) + _when([_F_SETOWN], _ASK_WARDEN) + _when([_F_SETOWN_EX], refuse) + _ALLOW
        )
        requests += _when([_FIOSETOWN, _SIOCSPGRP], refuse)
    cases["ioctl"] = requests + _when(_CHANGE_INODE, refuse) + _ALLOW
    cases |= dict.fromkeys(filter(calls.exists, metadata.CALLS), _ASK_WARDEN)
    cases |= _network_on_host(landlock_abi)
    return install_filter(_program(cases, first_absent=_FCHMODAT2), listen=True)


def _network_on_host(landlock_abi: int) -> dict[str, Code]:
    cases = dict.fromkeys(("bind", "listen", "connect"), _ASK_WARDEN)
    unix = _ALLOW
    if landlock_abi < landlock.ABI_UNIX_SOCKETS:
        unix, cases["socketpair"] = _of_kind(SOCK_STREAM), _of_kind(SOCK_STREAM, SOCK_SEQPACKET)
    plain: dict[int, Code] = {
        kind: _argument(2) + _when([0, protocol], _ASK_WARDEN) + _fail(errno.EPROTONOSUPPORT)
        for kind, protocol in ((SOCK_STREAM, IPPROTO_TCP), (SOCK_DGRAM, IPPROTO_UDP))
    }
    ip = _by_kind(plain)
    # Binding to a link-local address moves a socket off loopback, unless Landlock refuses every bind.
    ip6 = ip if landlock_abi >= landlock.ABI_TCP else _fail(errno.EAFNOSUPPORT)
    interfaces = _argument(2) + _when([_NETLINK_ROUTE], _ALLOW) + _fail(errno.EACCES)
    families: dict[int, Code] = {AF_UNIX: unix, AF_INET: ip, AF_INET6: ip6, AF_NETLINK: interfaces}
    cases["socket"] = _argument(0) + _switch(families) + _fail(errno.EACCES)
    # Fast Open connects as it sends. SO_REUSEPORT, which is ignored, would share a port of the host.
    for name, flags in (("sendto", 3), ("sendmsg", 2), ("sendmmsg", 3)):
        cases[name] = [
            *_argument(flags),
            (_IF_ANY_BIT, 0, 1, _MSG_FASTOPEN),
            *_fail(errno.EOPNOTSUPP),
            *_ALLOW,
        ]
    no_group = _fail(errno.ENODEV)
    levels = {
        IPPROTO_IP: _argument(2) + _when(_JOIN_4, no_group) + _ALLOW,
        IPPROTO_IPV6: _argument(2) + _when(_JOIN_6, no_group) + _when([_IPV6_V6ONLY], _ASK_WARDEN) + _ALLOW,
        _SOL_SOCKET: _argument(2) + _when([_SO_REUSEPORT], _fail(0)) + _ALLOW,
        IPPROTO_TCP: _argument(2) + _when([_TCP_FASTOPEN_CONNECT], _fail(errno.ENOPROTOOPT)) + _ALLOW,
    }
    cases["setsockopt"] = _argument(1) + _switch(levels) + _ALLOW
    return cases


def _of_kind(*kinds: int) -> Code:
    """A datagram socket is never among them, since it can send to any address without connecting."""
    return _by_kind(dict.fromkeys(kinds, _ALLOW))


def _by_kind(bodies: dict[int, Code]) -> Code:
    return [*_argument(1), (_AND, 0, 0, 0xF), *_switch(bodies), *_fail(errno.EACCES)]


def _switch(bodies: dict[int, Code]) -> Code:
    return [step for value, body in bodies.items() for step in _when([value], body)]


def _program(cases: dict[str, Code], first_absent: int = _X32_CALLS) -> bytes:
    cases = cases | dict.fromkeys(_REFUSED, _fail(errno.EPERM)) | dict.fromkeys(_ABSENT, _fail(errno.ENOSYS))
    cases["clone"] = [*_argument(0), (_IF_ANY_BIT, 0, 1, _ANY_NEW_NAMESPACE), *_fail(errno.EPERM), *_ALLOW]
    architecture = calls.AUDIT_ARCHITECTURES[calls.column()]
    code = [(_LOAD, 0, 0, _ARCHITECTURE), (_IF_EQUAL, 1, 0, architecture), *_fail(errno.ENOSYS)]
    code += [(_LOAD, 0, 0, _NUMBER), (_IF_AT_LEAST, 0, 1, first_absent), *_fail(errno.ENOSYS)]
    for name, body in cases.items():
        code += _when([calls.number(name)], body)
    return b"".join(struct.pack("HBBI", *instruction) for instruction in code + _ALLOW)


def _argument(index: int, *, upper_half: bool = False) -> Code:
    return [(_LOAD, 0, 0, _ARGUMENTS + 8 * index + 4 * upper_half)]


def _when(values: Iterable[int], body: Code) -> Code:
    return [step for value in values for step in ((_IF_EQUAL, 0, len(body), value), *body)]


def _unless_on_itself(pid_argument: int) -> Code:
    return _argument(pid_argument) + _when([0], _ALLOW) + _ASK_WARDEN


def _fail(code: int) -> Code:
    return [(_RETURN, 0, 0, 0x00050000 | code)]
