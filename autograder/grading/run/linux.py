"""Linux's three ways to take rights from a process: Landlock, namespaces and a filter on system calls."""

import ctypes
import errno
import os
import signal
import socket
import stat
import struct
import subprocess
import tomllib
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

# From the outside in, each path at which it changes whether one may read.
Borders = Sequence[tuple[Path, bool]]

DEVICES = tuple(Path("/dev", name) for name in ("null", "zero", "full", "random", "urandom"))
CAPABILITIES_VERSION, OVERRIDE_FILE_MODES = 0x20080522, 1 << 1
SET_PARENT_DEATH_SIGNAL, SET_SECCOMP, SET_CHILD_SUBREAPER, SET_NO_NEW_PRIVILEGES = 1, 22, 36, 38


def c_call(name: str, *arguments: int | str | bytes | os.PathLike[str] | None) -> int:
    result = getattr(_library(), name)(*map(_as_c, arguments))
    if result < 0:
        number = ctypes.get_errno()
        raise OSError(number, f"{name}: {os.strerror(number)}")
    return result


def prctl(option: int, first: int, second: int | bytes = 0) -> None:
    c_call("prctl", option, first, second, 0, 0)


@cache
def _library() -> ctypes.CDLL:
    return ctypes.CDLL(None, use_errno=True)


def _as_c(value: int | str | bytes | os.PathLike[str] | None) -> ctypes.c_long | bytes | None:
    if isinstance(value, int):
        return ctypes.c_long(value)
    return None if value is None else os.fsencode(value)


def drop_capabilities(keep: int) -> None:
    header, present = struct.pack("Ii", CAPABILITIES_VERSION, 0), (ctypes.c_uint32 * 6)()
    c_call("capget", header, ctypes.addressof(present))
    keep &= present[0]
    c_call("capset", header, struct.pack("6I", keep, keep, 0, 0, 0, 0))


# Landlock: a process gives up its access to all files but those named. It needs no privilege.

CREATE_RULESET, ADD_RULE, RESTRICT_SELF = 444, 445, 446
EXECUTE, WRITE_FILE, READ_FILE, LIST, TRUNCATE, DEVICE_IOCTL = (1 << bit for bit in (0, 1, 2, 3, 14, 15))
READ = EXECUTE | READ_FILE | LIST
EVERYTHING = (1 << 16) - 1
ON_FILES = EXECUTE | WRITE_FILE | READ_FILE | TRUNCATE | DEVICE_IOCTL
RIGHTS_IN_VERSION = {1: 13, 2: 14, 3: 15, 4: 15}  # Later versions know all 16.
ALL_TCP = SIGNALS_AND_ABSTRACT_SOCKETS = 0b11
VERSION_WITH_TCP, VERSION_WITH_SCOPES = 4, 6


def landlock_version() -> int:
    return c_call("syscall", CREATE_RULESET, None, 0, 1)


def landlock_reading(borders: Borders, searched: Collection[Path]) -> dict[Path, int]:
    hidden = {path for path, is_readable in borders if not is_readable}

    def around_hidden(path: Path) -> Iterator[tuple[Path, int]]:
        # A rule cannot be taken back further down, so a folder that holds a secret is granted in pieces.
        if not any(secret.is_relative_to(path) for secret in hidden):
            yield path, READ
        elif path not in hidden:
            if path in searched:
                yield path, LIST
            for inner in path.iterdir():
                if not inner.is_symlink():
                    yield from around_hidden(inner)

    return dict(rule for path, is_readable in borders if is_readable for rule in around_hidden(path))


def apply_landlock(rules: Mapping[Path, int], *, with_scopes: bool) -> None:
    known = (1 << RIGHTS_IN_VERSION.get(landlock_version(), 16)) - 1
    network = ALL_TCP if landlock_version() >= VERSION_WITH_TCP else 0
    handled = struct.pack("QQQ", known, network, SIGNALS_AND_ABSTRACT_SOCKETS if with_scopes else 0)
    ruleset = c_call("syscall", CREATE_RULESET, handled, len(handled), 0)
    for path, rights in rules.items():
        try:
            place = os.open(path, os.O_PATH)
        except (FileNotFoundError, PermissionError):
            continue
        possible = known if stat.S_ISDIR(os.fstat(place).st_mode) else known & ON_FILES
        c_call("syscall", ADD_RULE, ruleset, 1, struct.pack("=Qi", rights & possible, place), 0)
        os.close(place)
    c_call("syscall", RESTRICT_SELF, ruleset, 0)
    os.close(ruleset)


# Namespaces: the notebook sees only its own processes, no network, and a file system made for it.

MOUNTS, IPC, USERS, PROCESSES, NETWORK = 0x20000, 0x8000000, 0x10000000, 0x20000000, 0x40000000
NO_SUID_DEVICES_OR_PROGRAMS, BIND, RECURSIVE, PRIVATE = 0b1110, 0x1000, 0x4000, 0x40000
MOUNT_SETATTR, READ_ONLY, WHOLE_TREE = 442, 1, 0x8000
# Inside, these lead to the scratch folder.
TEMPORARY = (Path("/tmp"), Path("/dev/shm"))
TERMINALS = Path("/dev/pts")
DEVICE_LINKS = {
    "/dev/fd": "/proc/self/fd",
    "/dev/stdin": "fd/0",
    "/dev/stdout": "fd/1",
    "/dev/stderr": "fd/2",
    "/dev/ptmx": "pts/ptmx",
}


def start_process_namespace() -> "subprocess.Popen[bytes]":
    """Later children get process numbers of their own, and all die with the process that is returned."""
    user, group = os.geteuid(), os.getegid()
    c_call("unshare", USERS | PROCESSES)
    for name, text in (("setgroups", "deny"), ("uid_map", f"0 {user} 1"), ("gid_map", f"0 {group} 1")):
        Path("/proc/self", name).write_text(text)
    # `cat` waits until our end of its pipe closes. By ignoring SIGCHLD it also clears away orphans.
    previous = signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    first = subprocess.Popen(["cat"], stdin=subprocess.PIPE, stdout=subprocess.DEVNULL)
    signal.signal(signal.SIGCHLD, previous)
    return first


def enter_namespaces(borders: Borders, links: Mapping[str, str], scratch: Path, temporary: Path) -> None:
    c_call("unshare", MOUNTS | IPC | NETWORK)
    c_call("mount", None, "/", None, RECURSIVE | PRIVATE, None)
    root = str(scratch / "root")
    _mount("tmpfs", root)
    for path in TEMPORARY:
        _bind(temporary, f"{root}{path}")
    for path, is_readable in borders:
        if is_readable:
            _bind(path, f"{root}{path}")
        elif path.is_dir():
            _mount("tmpfs", f"{root}{path}")
        elif path.exists():
            _bind(Path(os.devnull), f"{root}{path}")
    for path in (*DEVICES, scratch):
        _bind(path, f"{root}{path}", BIND)
    _mount("proc", f"{root}/proc", "hidepid=ptraceable", NO_SUID_DEVICES_OR_PROGRAMS)
    _mount("devpts", f"{root}{TERMINALS}", "newinstance,ptmxmode=0666,max=16")
    os.chroot(root)
    os.chdir("/")
    for link, target in {**links, **DEVICE_LINKS}.items():
        if not os.path.lexists(link):
            os.makedirs(os.path.dirname(link), exist_ok=True)
            os.symlink(target, link)
    _change("/", WHOLE_TREE, add=READ_ONLY)
    for path in (*TEMPORARY, scratch):
        _change(str(path), 0, drop=READ_ONLY)


def _mount(kind: str, target: str, options: str = "", flags: int = 0) -> None:
    os.makedirs(target, exist_ok=True)
    c_call("mount", kind, target, kind, flags, options)


def _bind(source: Path, target: str, flags: int = BIND | RECURSIVE) -> None:
    if source.is_dir():
        os.makedirs(target, exist_ok=True)
    elif not os.path.exists(target):
        os.makedirs(os.path.dirname(target), exist_ok=True)
        Path(target).touch()
    c_call("mount", source, target, None, flags, None)


def _change(path: str, flags: int, *, add: int = 0, drop: int = 0) -> None:
    attributes = struct.pack("QQQQ", add, drop, 0, 0)
    c_call("syscall", MOUNT_SETATTR, -1, path, flags, attributes, len(attributes))


# seccomp: a filter on system calls, for what Landlock and namespaces leave open.

NUMBERS = tomllib.loads(Path(__file__).with_name("system_calls.toml").read_text())
ARCHITECTURES = {"x86_64": 0xC000003E, "aarch64": 0xC00000B7}  # As seccomp knows each machine.
NEWEST = 452  # A later call might do anything, so the filter says that it does not exist.

LOAD, AND, IF_EQUAL, IF_GREATER, RETURN = 0x20, 0x54, 0x15, 0x25, 0x06
ALLOW, FAIL_WITH = 0x7FFF0000, 0x50000
NUMBER, ARCHITECTURE, ARGUMENTS = 0, 4, 16
PRETEND = 0  # The call does nothing, and reports success.
SET_OWNER, SET_OWNER_EX, SET_SOCKET_OWNER, SET_SOCKET_GROUP = 8, 15, 0x8901, 0x8902
SET_FILE_FLAGS, SET_FILE_ATTRIBUTES = 0x40086602, 0x401C5820


@dataclass(frozen=True)
class Refuse:
    """Refuses these calls: always, or by whether one argument, under a mask, is among some values."""

    calls: str
    error: int = errno.EPERM
    argument: int = 0
    mask: int = 0xFFFFFFFF
    when: Collection[int] = ()
    unless: Collection[int] = ()

    def instructions(self) -> list[tuple[int, int, int, int]]:
        """Returns the error, or goes on to the next rule with the call's number loaded again."""
        fail = (RETURN, 0, 0, FAIL_WITH | self.error)
        values = list(self.when or self.unless)
        if not values:
            return [fail]
        steps = [(LOAD, 0, 0, ARGUMENTS + 8 * self.argument), (AND, 0, 0, self.mask)]
        if self.when:
            steps += [step for value in values for step in ((IF_EQUAL, 0, 1, value), fail)]
        else:
            steps += [*((IF_EQUAL, len(values) - at, 0, value) for at, value in enumerate(values)), fail]
        return [*steps, (LOAD, 0, 0, NUMBER)]


def _refusals(*, has_namespaces: bool, has_scopes: bool) -> Iterator[Refuse]:
    yield Refuse("socket", errno.EOPNOTSUPP, when=[socket.AF_NETLINK])  # ZeroMQ aborts at any other error.
    yield Refuse("socket socketpair", errno.EACCES, unless=[socket.AF_UNIX])
    yield Refuse("ptrace process_vm_readv process_vm_writev pidfd_getfd perf_event_open bpf userfaultfd")
    yield Refuse("add_key request_key keyctl syslog unshare setns")
    yield Refuse("clone", mask=USERS, when=[USERS])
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
    if not (has_namespaces or has_scopes):
        us = os.getpid()
        ours = [us, 0, -us & 0xFFFFFFFF]
        # "No such process" is the one error that a pool forgives when it closes.
        yield Refuse("kill tgkill rt_sigqueueinfo rt_tgsigqueueinfo", errno.ESRCH, unless=ours)
        yield Refuse("tkill pidfd_send_signal")
        yield Refuse("fcntl", argument=1, when=[SET_OWNER, SET_OWNER_EX])
        yield Refuse("ioctl", argument=1, when=[SET_SOCKET_OWNER, SET_SOCKET_GROUP])


def apply_seccomp(*, has_namespaces: bool, has_scopes: bool) -> None:
    machine, unknown = os.uname().machine, (RETURN, 0, 0, FAIL_WITH | errno.ENOSYS)
    program = [(LOAD, 0, 0, ARCHITECTURE), (IF_EQUAL, 1, 0, ARCHITECTURES[machine]), unknown]
    program += [(LOAD, 0, 0, NUMBER), (IF_GREATER, 0, 1, NEWEST), unknown]
    for refusal in _refusals(has_namespaces=has_namespaces, has_scopes=has_scopes):
        body = refusal.instructions()
        for name in refusal.calls.split():
            if machine in NUMBERS[name]:
                program += [(IF_EQUAL, 0, len(body), NUMBERS[name][machine]), *body]
    program.append((RETURN, 0, 0, ALLOW))
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in program))
    prctl(SET_SECCOMP, 2, struct.pack("HP", len(program), ctypes.addressof(code)))
