"""How a notebook's process gives up its rights. Each layer is used where the system allows it."""

import ctypes
import errno
import os
import signal
import socket
import stat
import struct
import subprocess
import sys
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path

from autograder.grading.run.plan import PACKAGE, Limits, Plan
from autograder.grading.run.scratch import Scratch

# Linux system calls that Python has no function for.

SET_PARENT_DEATH_SIGNAL, SET_SECCOMP, SET_CHILD_SUBREAPER, SET_NO_NEW_PRIVILEGES = 1, 22, 36, 38


def call(name: str, *arguments: int | str | bytes | os.PathLike[str] | None) -> int:
    result = getattr(_library(), name)(*map(_as_c, arguments))
    if result < 0:
        number = ctypes.get_errno()
        raise OSError(number, f"{name}: {os.strerror(number)}")
    return result


def prctl(option: int, first: int, second: int | bytes = 0) -> None:
    call("prctl", option, first, second, 0, 0)


@cache
def _library() -> ctypes.CDLL:
    return ctypes.CDLL(None, use_errno=True)


def _as_c(value: int | str | bytes | os.PathLike[str] | None) -> ctypes.c_long | bytes | None:
    if isinstance(value, int):
        return ctypes.c_long(value)
    return None if value is None else os.fsencode(value)


# The numbers of the system calls that the filter names, from Linux's headers.

# For each machine: its column in NUMBERS, and the name that seccomp knows it by.
ARCHITECTURES = {"x86_64": (0, 0xC000003E), "aarch64": (1, 0xC00000B7)}
NEWEST = 452  # A later call might do anything, so the filter says that it does not exist.
NUMBERS: dict[str, tuple[int, int | None]] = {
    "add_key": (248, 217),
    "bpf": (321, 280),
    "chmod": (90, None),
    "chown": (92, None),
    "clone": (56, 220),
    "clone3": (435, 435),
    "connect": (42, 203),
    "fallocate": (285, 47),
    "fchmod": (91, 52),
    "fchmodat": (268, 53),
    "fchmodat2": (452, 452),
    "fchown": (93, 55),
    "fchownat": (260, 54),
    "fcntl": (72, 25),
    "fremovexattr": (199, 16),
    "fsetxattr": (190, 7),
    "futimesat": (261, None),
    "io_uring_setup": (425, 425),
    "ioctl": (16, 29),
    "ioprio_set": (251, 30),
    "keyctl": (250, 219),
    "kill": (62, 129),
    "lchown": (94, None),
    "lremovexattr": (198, 15),
    "lsetxattr": (189, 6),
    "memfd_create": (319, 279),
    "memfd_secret": (447, 447),
    "mq_open": (240, 180),
    "mq_unlink": (241, 181),
    "msgctl": (71, 187),
    "msgget": (68, 186),
    "msgrcv": (70, 188),
    "msgsnd": (69, 189),
    "open": (2, None),
    "openat": (257, 56),
    "openat2": (437, 437),
    "perf_event_open": (298, 241),
    "pidfd_getfd": (438, 438),
    "pidfd_send_signal": (424, 424),
    "prlimit64": (302, 261),
    "process_vm_readv": (310, 270),
    "process_vm_writev": (311, 271),
    "ptrace": (101, 117),
    "removexattr": (197, 14),
    "request_key": (249, 218),
    "rt_sigqueueinfo": (129, 138),
    "rt_tgsigqueueinfo": (297, 240),
    "sched_setaffinity": (203, 122),
    "sched_setattr": (314, 274),
    "sched_setparam": (142, 118),
    "sched_setscheduler": (144, 119),
    "semctl": (66, 191),
    "semget": (64, 190),
    "semop": (65, 193),
    "semtimedop": (220, 192),
    "setns": (308, 268),
    "setpgid": (109, 154),
    "setpriority": (141, 140),
    "setsid": (112, 157),
    "setxattr": (188, 5),
    "shmat": (30, 196),
    "shmctl": (31, 195),
    "shmget": (29, 194),
    "socket": (41, 198),
    "socketpair": (53, 199),
    "syslog": (103, 116),
    "tgkill": (234, 131),
    "tkill": (200, 130),
    "truncate": (76, 45),
    "unshare": (272, 97),
    "userfaultfd": (323, 282),
    "utime": (132, None),
    "utimensat": (280, 88),
    "utimes": (235, None),
}


# Which files a notebook may read: Python, the libraries, the system's programs and the kit.

PREFIX_PARTS = ("bin", "sbin", "lib", "lib32", "lib64", "libexec", "include", "share", "fonts", "pyvenv.cfg")
SETTINGS = (
    *("alternatives", "fonts", "group", "ld.so.cache", "localtime", "matplotlibrc", "mime.types"),
    *("nsswitch.conf", "os-release", "passwd", "R", "ssl/certs", "ssl/openssl.cnf"),
)
HARDWARE = ("/sys/devices/system/cpu", "/sys/fs/cgroup")
DEVICES = tuple(Path("/dev", name) for name in ("null", "zero", "full", "random", "urandom"))
DEFAULT_EXCHANGE = "/usr/local/share/nbgrader"


@dataclass(frozen=True)
class Places:
    """Where a readable and a private place lie one inside the other, the inner one decides."""

    readable: frozenset[Path]
    private: frozenset[Path]
    links: dict[Path, Path]  # Other names for readable places, such as /lib for /usr/lib.
    searched: frozenset[Path]  # Python lists these folders to find a module.

    @classmethod
    def of(cls, plan: Plan) -> "Places":
        searched = _real(sys.path)
        copies = [folder / PACKAGE.name for folder in searched]
        private = _real([*plan.private, plan.temporary, DEFAULT_EXCHANGE, PACKAGE, *copies])
        private |= _closed_parts_of_kits(plan, searched)
        # An editable install puts a whole checkout on the path, solutions and all.
        libraries = [
            folder
            for folder in searched
            if any(folder.glob("*.dist-info"))
            or not ((folder / PACKAGE.name).exists() or _is_within(folder, _real(plan.private)))
        ]
        programs = [sys.executable, *plan.kernel[:1]]
        prefixes = {"/", "/usr", "/usr/local", sys.prefix, sys.base_prefix}
        prefixes |= {str(name.parent.parent) for program in programs for name in _names_of(Path(program))}
        named = [
            *(Path(prefix, part) for prefix in prefixes for part in PREFIX_PARTS),
            *(Path("/etc", name) for name in SETTINGS),
            *map(Path, filter(None, [*HARDWARE, str(plan.binclass), plan.kernel_folder])),
            *map(Path, filter(None, os.environ.get("LD_LIBRARY_PATH", "").split(":"))),
            *(Path(entry) for entry in sys.path if Path(entry).resolve() in libraries),
        ]
        links = {path: path.resolve() for path in named if os.path.exists(path) and path != path.resolve()}
        return cls(_real(named) - private, private, links, searched | _real([plan.binclass]))

    @cached_property
    def layers(self) -> list[tuple[Path, bool]]:
        """From the outside in, each place at which it changes whether one may read."""
        state = {Path("/"): False}
        for path in sorted(self.readable | self.private):
            around = next(state[outer] for outer in (path, *path.parents) if outer in state)
            if around != (path in self.readable):
                state[path] = not around
        return list(state.items())[1:]


def _closed_parts_of_kits(plan: Plan, searched: Iterable[Path]) -> frozenset[Path]:
    """The closed modules, as source or compiled, in the kit and in every other copy of it."""
    names = [f"{name}{suffix}" for name in plan.closed_modules for suffix in ("", ".py")]
    own = [plan.binclass / "assignments" / name for name in (*names, "__pycache__") if names]
    others = _real(folder / "binclass" for folder in searched) - _real([plan.binclass])
    return _real([*own, *(kit / "assignments" for kit in others)])


def _names_of(program: Path) -> Iterator[Path]:
    """A virtual environment's Python is a chain of links, and each of them must be followed."""
    yield program
    if program.is_symlink():
        yield from _names_of(Path(os.path.normpath(program.parent / program.readlink())))


def _real(paths: Iterable[str | Path]) -> frozenset[Path]:
    return frozenset(Path(path).resolve() for path in paths if os.path.exists(path))


def _is_within(path: Path, folders: Iterable[Path]) -> bool:
    return any(path.is_relative_to(folder) for folder in folders)


# Landlock: a process gives up its access to all files but those named. It needs no privilege.

CREATE_RULESET, ADD_RULE, RESTRICT_SELF = 444, 445, 446
EXECUTE, WRITE_FILE, READ_FILE, LIST, TRUNCATE, DEVICE_IOCTL = (1 << bit for bit in (0, 1, 2, 3, 14, 15))
READ = EXECUTE | READ_FILE | LIST
EVERYTHING = (1 << 16) - 1
ON_FILES = EXECUTE | WRITE_FILE | READ_FILE | TRUNCATE | DEVICE_IOCTL
RIGHTS_IN_VERSION = {1: 13, 2: 14, 3: 15, 4: 15}  # Later versions know all 16.
ALL_TCP = SIGNALS_AND_ABSTRACT_SOCKETS = 0b11
VERSION_WITH_TCP, VERSION_WITH_SCOPES = 4, 6


def version() -> int:
    return call("syscall", CREATE_RULESET, None, 0, 1)


def reading_rules(places: Places) -> dict[Path, int]:
    layers = places.layers
    hidden = {path for path, is_readable in layers if not is_readable}

    def around_hidden(path: Path) -> Iterator[tuple[Path, int]]:
        # A rule cannot be taken back further down, so a folder that holds a secret is granted in pieces.
        if not any(secret.is_relative_to(path) for secret in hidden):
            yield path, READ
        elif path not in hidden:
            if path in places.searched:
                yield path, LIST
            for inner in path.iterdir():
                if not inner.is_symlink():
                    yield from around_hidden(inner)

    return dict(rule for path, is_readable in layers if is_readable for rule in around_hidden(path))


def restrict(rules: Mapping[Path, int], *, with_scopes: bool) -> None:
    known = (1 << RIGHTS_IN_VERSION.get(version(), 16)) - 1
    network = ALL_TCP if version() >= VERSION_WITH_TCP else 0
    handled = struct.pack("QQQ", known, network, SIGNALS_AND_ABSTRACT_SOCKETS if with_scopes else 0)
    ruleset = call("syscall", CREATE_RULESET, handled, len(handled), 0)
    for path, rights in rules.items():
        try:
            place = os.open(path, os.O_PATH)
        except (FileNotFoundError, PermissionError):
            continue
        possible = known if stat.S_ISDIR(os.fstat(place).st_mode) else known & ON_FILES
        call("syscall", ADD_RULE, ruleset, 1, struct.pack("=Qi", rights & possible, place), 0)
        os.close(place)
    call("syscall", RESTRICT_SELF, ruleset, 0)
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


def enclose_children() -> "subprocess.Popen[bytes]":
    """Later children get process numbers of their own, and all die with the process that is returned."""
    user, group = os.geteuid(), os.getegid()
    call("unshare", USERS | PROCESSES)
    for name, text in (("setgroups", "deny"), ("uid_map", f"0 {user} 1"), ("gid_map", f"0 {group} 1")):
        Path("/proc/self", name).write_text(text)
    # `cat` waits until our end of its pipe closes. By ignoring SIGCHLD it also clears away orphans.
    previous = signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    first = subprocess.Popen(["cat"], stdin=subprocess.PIPE, stdout=subprocess.DEVNULL)
    signal.signal(signal.SIGCHLD, previous)
    return first


def enter(places: Places, scratch: Scratch) -> None:
    call("unshare", MOUNTS | IPC | NETWORK)
    call("mount", None, "/", None, RECURSIVE | PRIVATE, None)
    root = str(scratch.root / "root")
    _mount("tmpfs", root)
    for path in TEMPORARY:
        _bind(scratch.temporary, f"{root}{path}")
    for path, is_readable in places.layers:
        if is_readable:
            _bind(path, f"{root}{path}")
        elif path.is_dir():
            _mount("tmpfs", f"{root}{path}")
        else:
            _bind(Path(os.devnull), f"{root}{path}")
    for path in (*DEVICES, scratch.root):
        _bind(path, f"{root}{path}", BIND)
    _mount("proc", f"{root}/proc", "hidepid=ptraceable", NO_SUID_DEVICES_OR_PROGRAMS)
    _mount("devpts", f"{root}{TERMINALS}", "newinstance,ptmxmode=0666,max=16")
    os.chroot(root)
    os.chdir("/")
    links = {str(link): str(target) for link, target in places.links.items()}
    for link, target in (links | DEVICE_LINKS).items():
        if not os.path.lexists(link):
            os.makedirs(os.path.dirname(link), exist_ok=True)
            os.symlink(target, link)
    _change("/", WHOLE_TREE, add=READ_ONLY)
    for path in (*TEMPORARY, scratch.root):
        _change(str(path), 0, drop=READ_ONLY)


def _mount(kind: str, target: str, options: str = "", flags: int = 0) -> None:
    os.makedirs(target, exist_ok=True)
    call("mount", kind, target, kind, flags, options)


def _bind(source: Path, target: str, flags: int = BIND | RECURSIVE) -> None:
    if source.is_dir():
        os.makedirs(target, exist_ok=True)
    elif not os.path.exists(target):
        os.makedirs(os.path.dirname(target), exist_ok=True)
        Path(target).touch()
    call("mount", source, target, None, flags, None)


def _change(path: str, flags: int, *, add: int = 0, drop: int = 0) -> None:
    attributes = struct.pack("QQQQ", add, drop, 0, 0)
    call("syscall", MOUNT_SETATTR, -1, path, flags, attributes, len(attributes))


# A filter on system calls, for what Landlock and namespaces leave open.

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
    prctl(SET_SECCOMP, 2, struct.pack("HP", len(program), ctypes.addressof(code)))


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


NAMESPACES, LANDLOCK, SCOPES, SECCOMP = LAYERS = ("namespaces", "landlock", "scopes", "seccomp")
ABOUT_ITSELF = [Path("/proc", name) for name in ("self", "cpuinfo", "meminfo", "stat", "loadavg", "uptime")]
CAPABILITIES_VERSION, OVERRIDE_FILE_MODES = 0x20080522, 1 << 1


class Confinement:
    """Worked out once, and then applied to any number of children."""

    def __init__(self, plan: Plan) -> None:
        self.limits, self.layers = plan.limits, plan.layers
        if sys.platform == "linux":
            self.places = Places.of(plan)
            self.reading = reading_rules(self.places)

    @classmethod
    def strongest(cls, plan: Plan) -> "Confinement":
        """A layer counts only if it works when tried: containers and security modules refuse in many ways."""
        confinement = cls(replace(plan, layers=[]))
        if sys.platform == "linux":
            for layer in LAYERS:
                if layer not in plan.without:
                    confinement.layers.append(layer)
                    if not confinement._works(plan):
                        confinement.layers.pop()
        return confinement

    def enclose_children(self) -> "subprocess.Popen[bytes] | None":
        """Called in the warden, before it starts its child."""
        if sys.platform == "linux":
            prctl(SET_CHILD_SUBREAPER, 1)
        return enclose_children() if NAMESPACES in self.layers else None

    def apply(self, scratch: Scratch) -> None:
        """Called in the child, while it has one thread. There is no way back."""
        if os.name == "posix":
            os.setsid()
            _limit_resources(self.limits, has_own_user=NAMESPACES in self.layers)
        if sys.platform == "linux":
            self._apply_layers(scratch)
        scratch.move_in()

    def _apply_layers(self, scratch: Scratch) -> None:
        has_namespaces, has_scopes = NAMESPACES in self.layers, SCOPES in self.layers
        writable, readable = [scratch.root, *DEVICES], ABOUT_ITSELF
        if has_namespaces:
            enter(self.places, scratch)
            writable, readable = [*writable, *TEMPORARY, TERMINALS], [Path("/")]
        prctl(SET_NO_NEW_PRIVILEGES, 1)
        # Root may need this one to reach a Python that belongs to another user.
        _drop_capabilities(keep=OVERRIDE_FILE_MODES if os.geteuid() == 0 and not has_namespaces else 0)
        prctl(SET_PARENT_DEATH_SIGNAL, 9)
        if has_scopes and (LANDLOCK not in self.layers or version() < VERSION_WITH_SCOPES):
            raise OSError("This Landlock cannot restrict signals.")
        if LANDLOCK in self.layers:
            rights = ({} if has_namespaces else self.reading) | dict.fromkeys(readable, READ)
            restrict(rights | dict.fromkeys(writable, EVERYTHING), with_scopes=has_scopes)
        if SECCOMP in self.layers:
            install(rules(has_namespaces=has_namespaces, has_scopes=has_scopes))

    def _works(self, plan: Plan) -> bool:
        scratch = Scratch.create(plan.temporary)
        if (process := os.fork()) == 0:
            try:
                _first = self.enclose_children()
                if (child := os.fork()) != 0:
                    os._exit(os.waitpid(child, 0)[1] != 0)
                self.apply(scratch)
                if NAMESPACES in self.layers:  # In one, root loses its right to other users' files.
                    for needed in (os.path.dirname(os.__file__), plan.binclass):
                        os.listdir(needed)
                os._exit(0)
            finally:
                os._exit(1)
        try:
            return os.waitpid(process, 0)[1] == 0
        finally:
            scratch.remove()


def unprotected(layers: Collection[str]) -> str:
    """One line on what a notebook can still do with only these layers."""
    guards = {
        "read and change your files, the solutions and the gradebook among them": (NAMESPACES, LANDLOCK),
        "use the network": (NAMESPACES, SECCOMP),
        "interfere with your other programs": (NAMESPACES, SECCOMP),
    }
    gaps = [gap for gap, enough in guards.items() if not any(layer in layers for layer in enough)]
    return f"Not protected on this system: a student's code can {'; '.join(gaps)}." if gaps else ""


def main(plan: Plan) -> None:
    print(unprotected(Confinement.strongest(plan).layers))


def _limit_resources(limits: Limits, *, has_own_user: bool) -> None:
    """The supervisor enforces the limits on memory and processes. These hold in between its looks."""
    import resource

    ceilings = {resource.RLIMIT_CORE: 0, resource.RLIMIT_FSIZE: limits.file_bytes}
    if sys.platform == "linux":
        data_pages = int(Path("/proc/self/statm").read_text().split()[5])
        # Address space is reserved well ahead of its use, by every thread and library.
        ceilings[resource.RLIMIT_DATA] = data_pages * resource.getpagesize() + 2 * limits.memory_bytes + 2**30
    if has_own_user:
        ceilings[resource.RLIMIT_NPROC] = 4 * limits.processes + 64  # Threads count too.
    for kind, ceiling in ceilings.items():
        present = resource.getrlimit(kind)[1]
        lower = ceiling if present == resource.RLIM_INFINITY else min(ceiling, present)
        resource.setrlimit(kind, (lower, lower))


def _drop_capabilities(keep: int) -> None:
    header, present = struct.pack("Ii", CAPABILITIES_VERSION, 0), (ctypes.c_uint32 * 6)()
    call("capget", header, ctypes.addressof(present))
    keep &= present[0]
    call("capset", header, struct.pack("6I", keep, keep, 0, 0, 0, 0))
