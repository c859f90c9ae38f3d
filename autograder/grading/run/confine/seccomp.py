"""A filter on system calls, for what Landlock and namespaces leave open."""

import ctypes
import errno
import os
import socket
import struct
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from autograder.grading.run.confine import libc
from autograder.grading.run.confine.syscalls import ARCHITECTURES, NEWEST, NUMBERS

LOAD, AND, IF_EQUAL, IF_GREATER, RETURN = 0x20, 0x54, 0x15, 0x25, 0x06
ALLOW, FAIL_WITH = 0x7FFF0000, 0x50000
NUMBER, ARCHITECTURE, ARGUMENTS = 0, 4, 16
PRETEND = 0  # The call does nothing, and reports success.
NEW_USER_NAMESPACE, SET_OWNER, SET_OWNER_EX = 0x10000000, 8, 15
SET_FILE_FLAGS, SET_FILE_ATTRIBUTES, SET_SOCKET_OWNER, SET_SOCKET_GROUP = (
    0x40086602,
    0x401C5820,
    0x8901,
    0x8902,
)

Instruction = tuple[int, int, int, int]


@dataclass(frozen=True)
class Refuse:
    """Refuses these calls: always, or by whether one argument, under a mask, is among some values."""

    calls: str
    error: int = errno.EPERM
    argument: int = 0
    mask: int = 0xFFFFFFFF
    when: Collection[int] = ()
    unless: Collection[int] = ()


def rules(*, has_namespaces: bool, has_scopes: bool) -> Iterator[Refuse]:
    yield Refuse("socket", errno.EOPNOTSUPP, when=[socket.AF_NETLINK])  # ZeroMQ aborts at any other error.
    yield Refuse("socket socketpair", errno.EACCES, unless=[socket.AF_UNIX])
    yield Refuse("ptrace process_vm_readv process_vm_writev pidfd_getfd perf_event_open bpf userfaultfd")
    yield Refuse("add_key request_key keyctl syslog unshare setns")
    yield Refuse("clone", mask=NEW_USER_NAMESPACE, when=[NEW_USER_NAMESPACE])
    # These would get round this filter or the limits. Libraries do without them, as on an older Linux.
    yield Refuse("io_uring_setup clone3 openat2 memfd_create memfd_secret", errno.ENOSYS)
    yield Refuse("shmget shmat shmctl msgget msgsnd msgrcv msgctl mq_open mq_unlink", errno.ENOSYS)
    yield Refuse("semget semop semtimedop semctl", errno.ENOSYS)
    yield Refuse("fallocate", errno.EOPNOTSUPP)
    # Landlock does not guard a file's mode, owner or times, and /proc/self/exe leads past read-only mounts.
    # Copying a file sets them, and should not fail.
    yield Refuse("chmod fchmod fchmodat fchmodat2 chown fchown lchown fchownat", PRETEND)
    yield Refuse("utime utimes futimesat utimensat", PRETEND)
    yield Refuse("setxattr lsetxattr fsetxattr removexattr lremovexattr fremovexattr", errno.EOPNOTSUPP)
    yield Refuse("ioctl", argument=1, when=[SET_FILE_FLAGS, SET_FILE_ATTRIBUTES])
    if not has_namespaces:
        yield from _in_place_of_namespaces()
    if not (has_namespaces or has_scopes):
        us = os.getpid()
        ours = [us, 0, -us & 0xFFFFFFFF]
        # "No such process" is the one error that a pool forgives when it closes.
        yield Refuse("kill tgkill rt_sigqueueinfo rt_tgsigqueueinfo", errno.ESRCH, unless=ours)
        yield Refuse("tkill pidfd_send_signal")
        yield Refuse("fcntl", argument=1, when=[SET_OWNER, SET_OWNER_EX])
        yield Refuse("ioctl", argument=1, when=[SET_SOCKET_OWNER, SET_SOCKET_GROUP])


def _in_place_of_namespaces() -> Iterator[Refuse]:
    # A kernel may listen on a socket in its scratch folder, but nothing may call out.
    yield Refuse("connect", errno.EACCES)
    streams = [socket.SOCK_STREAM, socket.SOCK_SEQPACKET]
    yield Refuse("socket socketpair", errno.EACCES, argument=1, mask=0xF, unless=streams)
    # Every descendant stays in one process group, which one signal ends.
    yield Refuse("setsid setpgid", PRETEND)
    yield Refuse("prlimit64", unless=[0])
    yield Refuse("sched_setaffinity sched_setscheduler sched_setparam sched_setattr", PRETEND, unless=[0])
    yield Refuse("setpriority ioprio_set", PRETEND)
    # Before Linux 6.2, Landlock does not guard against emptying a file.
    yield Refuse("truncate")
    yield Refuse("open", argument=1, mask=os.O_ACCMODE | os.O_TRUNC, when=[os.O_TRUNC, os.O_TRUNC | 3])
    yield Refuse("openat", argument=2, mask=os.O_ACCMODE | os.O_TRUNC, when=[os.O_TRUNC, os.O_TRUNC | 3])


def install(refusals: Iterator[Refuse]) -> None:
    column, architecture = ARCHITECTURES[os.uname().machine]
    unknown = (RETURN, 0, 0, FAIL_WITH | errno.ENOSYS)
    program = [(LOAD, 0, 0, ARCHITECTURE), (IF_EQUAL, 1, 0, architecture), unknown]
    program += [(LOAD, 0, 0, NUMBER), (IF_GREATER, 0, 1, NEWEST), unknown]
    for refusal in refusals:
        body = _decide(refusal)
        for number in (NUMBERS[name][column] for name in refusal.calls.split()):
            if number is not None:
                program += [(IF_EQUAL, 0, len(body), number), *body]
    program.append((RETURN, 0, 0, ALLOW))
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in program))
    libc.prctl(libc.SET_SECCOMP, 2, struct.pack("HP", len(program), ctypes.addressof(code)))


def _decide(refusal: Refuse) -> list[Instruction]:
    """Returns the error, or goes on to the next rule with the call's number loaded again."""
    fail = (RETURN, 0, 0, FAIL_WITH | refusal.error)
    values = list(refusal.when or refusal.unless)
    if not values:
        return [fail]
    steps = [(LOAD, 0, 0, ARGUMENTS + 8 * refusal.argument), (AND, 0, 0, refusal.mask)]
    if refusal.when:
        steps += [step for value in values for step in ((IF_EQUAL, 0, 1, value), fail)]
    else:
        steps += [*((IF_EQUAL, len(values) - at, 0, value) for at, value in enumerate(values)), fail]
    return [*steps, (LOAD, 0, 0, NUMBER)]
