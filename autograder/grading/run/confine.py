"""How a notebook's process gives up its rights: on Linux by layers, and on macOS by `sandbox-exec`.

Nothing here is taken on trust. `Runner.require_confinement` tries the result before a student's code runs.
"""

import itertools
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from autograder.grading.run import linux
from autograder.grading.run.plan import PACKAGE, Limits, Plan

NAMESPACES = "namespaces"
LAYERS = (NAMESPACES, "landlock", "scopes", "seccomp")
ABOUT_ITSELF = [Path("/proc", name) for name in ("self", "cpuinfo", "meminfo", "stat", "loadavg", "uptime")]
PREFIX_PARTS = ("bin", "sbin", "lib", "lib32", "lib64", "libexec", "include", "share", "fonts", "pyvenv.cfg")
SETTINGS = (
    *("alternatives", "fonts", "group", "ld.so.cache", "localtime", "matplotlibrc", "mime.types"),
    *("nsswitch.conf", "os-release", "passwd", "R", "ssl/certs", "ssl/openssl.cnf"),
)
HARDWARE = ("/sys/devices/system/cpu", "/sys/fs/cgroup")
ON_MACOS = (
    *("/System/Library", "/System/Cryptexes", "/System/Volumes/Preboot/Cryptexes", "/Library/Apple"),
    *("/Library/Fonts", "/private/var/db/dyld", "/private/var/db/timezone", "/private/var/select"),
    *(f"{brew}/{part}" for brew in ("/opt/homebrew", "/usr/local") for part in ("Cellar", "opt", "lib")),
    *(os.path.join(sys.base_prefix, part) for part in ("Python", "Python3", "Resources")),
)
DEFAULT_EXCHANGE = "/usr/local/share/nbgrader"


class Scratch:
    """The one folder in which a notebook may write."""

    def __init__(self, root: str) -> None:
        self.root = Path(root).resolve()
        self.home, self.temporary = self.root / "home", self.root / "tmp"  # The notebook runs in the first.
        self.connection_file, self.log = self.root / "kernel.json", self.root / "log"
        # On Windows, which has no signal for it, this file tells the kernel to interrupt its cell.
        self.interrupt_file = self.root / "interrupt"

    @classmethod
    def create(cls, parent: str) -> "Scratch":
        scratch = cls(tempfile.mkdtemp(prefix="course-", dir=parent))
        scratch.home.mkdir()
        scratch.temporary.mkdir()
        return scratch

    def move_in(self) -> None:
        os.chdir(self.home)
        os.environ.update(dict.fromkeys(("HOME", "USERPROFILE"), str(self.home)))
        for name in ("TMPDIR", "TEMP", "TMP", "MPLCONFIGDIR", "IPYTHONDIR", "JUPYTER_RUNTIME_DIR"):
            os.environ[name] = str(self.temporary)
        tempfile.tempdir = None

    def remove(self) -> None:
        """Unlike `shutil.rmtree`, this copes with folders that are locked, or nested without end."""
        self.root.chmod(0o700)
        flat = Path(tempfile.mkdtemp(dir=self.root))
        names = (flat / str(number) for number in itertools.count())
        folders = [self.root]
        for folder in folders:
            for entry in list(os.scandir(folder)):
                if not entry.is_dir(follow_symlinks=False):
                    os.unlink(entry)
                elif entry.path != str(flat):
                    os.chmod(entry, 0o700)
                    folders.append(Path(entry).rename(next(names)))
        for folder in [*folders[1:], flat, self.root]:
            folder.rmdir()


class Places:
    """What a notebook may read. Where one place lies inside another, the inner one decides."""

    def __init__(self, plan: Plan) -> None:
        searched = _real(sys.path)
        copies = [folder / PACKAGE.name for folder in searched]
        private = _real([plan.temporary, DEFAULT_EXCHANGE, PACKAGE, *copies])
        # The work folder may not have been made yet.
        private |= {*map(Path, plan.private), *_closed_parts_of_kits(plan, searched)}
        # An editable install puts a whole checkout on the path, solutions and all.
        libraries = [
            folder
            for folder in searched
            if any(folder.glob("*.dist-info"))
            or not ((folder / PACKAGE.name).exists() or any(map(folder.is_relative_to, _real(plan.private))))
        ]
        programs = [sys.executable, *plan.kernel[:1]]
        prefixes = {"/", "/usr", "/usr/local", sys.prefix, sys.base_prefix}
        prefixes |= {str(name.parent.parent) for program in programs for name in _names_of(Path(program))}
        named = [
            *(Path(prefix, part) for prefix in prefixes for part in PREFIX_PARTS),
            *(Path("/etc", name) for name in SETTINGS),
            *map(Path, ON_MACOS if sys.platform == "darwin" else ()),
            *map(Path, filter(None, [*HARDWARE, str(plan.binclass), plan.kernel_folder])),
            *map(Path, filter(None, os.environ.get("LD_LIBRARY_PATH", "").split(":"))),
            *(Path(entry) for entry in sys.path if Path(entry).resolve() in libraries),
        ]
        readable, state = _real(named) - private, {Path("/"): False}
        for path in sorted(readable | private):
            around = next(state[outer] for outer in (path, *path.parents) if outer in state)
            if around != (path in readable):
                state[path] = not around
        self.borders = list(state.items())[1:]
        # Other names for readable places, such as /lib for /usr/lib.
        aliases = (path for path in named if os.path.exists(path) and path != path.resolve())
        self.links = {str(path): str(path.resolve()) for path in aliases}
        self.searched = searched | _real([plan.binclass])  # Python lists these folders to find a module.


def _closed_parts_of_kits(plan: Plan, searched: Iterable[Path]) -> frozenset[Path]:
    """The closed modules with their lists of titles, in the kit and in every other copy of it."""
    names = [f"{name}{suffix}" for name in plan.closed_modules for suffix in ("", ".py", ".questions.json")]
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


# In the language of macOS's sandbox, where the last rule that fits decides.
# It reads no `kern.procargs2`, which holds the environment of any program of the same user.
PROFILE = """\
(version 1)
(deny default)
(allow process-fork process-exec)
(allow signal (target same-sandbox))
(allow process-info* (target same-sandbox))
(allow sysctl-read
  (sysctl-name-prefix "hw.") (sysctl-name-prefix "machdep.cpu.") (sysctl-name-prefix "kern.os")
  (sysctl-name-prefix "kern.proc.pid.") (sysctl-name-prefix "sysctl.") (sysctl-name-prefix "vm.")
  (sysctl-name "kern.argmax" "kern.boottime" "kern.hostname" "kern.maxfilesperproc" "kern.ngroups")
  (sysctl-name "kern.secure_kernel" "kern.usrstack64" "kern.version"))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"))
(allow ipc-posix-sem)
(allow file-read-metadata)
(allow file-read-data (literal "/" "/dev/null" "/dev/zero" "/dev/random" "/dev/urandom") (subpath "/dev/fd"))
(allow file-write-data (literal "/dev/null") (subpath "/dev/fd"))
(allow system-socket (socket-domain AF_UNIX))
"""
READING = "file-read-data file-read-xattr file-map-executable"
# The child imports these once it is confined. No judge is among them.
RUNNERS_CODE = [PACKAGE / name for name in ("__init__.py", "base", "core", "grading")]


def sandbox_command(plan: Plan, scratch: Scratch) -> list[str]:
    """macOS confines a program from its start, so this goes in front of the child's command.

    Each path is passed as a parameter, so that no sign in it is read as part of the profile.
    """
    paths: list[Path] = []

    def named(kind: str, path: Path) -> str:
        paths.append(path)
        return f'({kind} (param "P{len(paths)}"))'

    borders = [*Places(plan).borders, *((path, True) for path in (*RUNNERS_CODE, scratch.root))]
    rules = [
        *(f"({'allow' if may else 'deny'} {READING} {named('subpath', path)})" for path, may in borders),
        *(f"(allow {READING} {named('literal', folder)})" for folder in (PACKAGE.parent, PACKAGE)),
        f"(allow file-write* file-write-data {named('subpath', scratch.root)})",
        # The kernel listens on sockets in its scratch folder.
        f"(allow network-bind network-inbound (local unix-socket {named('subpath', scratch.root)}))",
    ]
    values = (part for number, path in enumerate(paths, 1) for part in ("-D", f"P{number}={path}"))
    return [plan.sandbox_exec, *values, "-p", PROFILE + "\n".join(rules)]


class Confinement:
    """Worked out once, and then applied to any number of children."""

    def __init__(self, plan: Plan) -> None:
        self.plan, self.layers = plan, plan.layers
        if sys.platform == "linux":
            self.places = Places(plan)
            self.reading = linux.landlock_reading(self.places.borders, self.places.searched)

    @classmethod
    def strongest(cls, plan: Plan) -> "Confinement":
        """A layer counts only if it works when tried: containers and security modules refuse in many ways."""
        confinement = cls(replace(plan, layers=[]))
        for layer in LAYERS:
            if sys.platform == "linux" and layer not in plan.without:
                confinement.layers.append(layer)
                if not confinement._works():
                    confinement.layers.pop()
        return confinement

    def enclose_children(self) -> "subprocess.Popen[bytes] | None":
        """Called in the warden, before it starts its child."""
        if sys.platform == "linux":
            linux.prctl(linux.SET_CHILD_SUBREAPER, 1)
        return linux.start_process_namespace() if NAMESPACES in self.layers else None

    def apply(self, scratch: Scratch) -> None:
        """Called in the child, while it has one thread. There is no way back."""
        if os.name == "posix":
            os.setsid()
            _limit_resources(self.plan.limits, has_own_user=NAMESPACES in self.layers)
        if sys.platform == "linux":
            self._apply_layers(scratch)
        scratch.move_in()

    def _apply_layers(self, scratch: Scratch) -> None:
        has_namespaces, has_landlock, has_scopes, has_seccomp = (layer in self.layers for layer in LAYERS)
        writable, readable = [scratch.root, *linux.DEVICES], ABOUT_ITSELF
        if has_namespaces:
            linux.enter_namespaces(self.places.borders, self.places.links, scratch.root, scratch.temporary)
            writable, readable = [*writable, *linux.TEMPORARY, linux.TERMINALS], [Path("/")]
        linux.prctl(linux.SET_NO_NEW_PRIVILEGES, 1)
        # Root may need this one to reach a Python that belongs to another user.
        is_root = os.geteuid() == 0 and not has_namespaces
        linux.drop_capabilities(keep=linux.OVERRIDE_FILE_MODES if is_root else 0)
        linux.prctl(linux.SET_PARENT_DEATH_SIGNAL, 9)
        if has_scopes and (not has_landlock or linux.landlock_version() < linux.VERSION_WITH_SCOPES):
            raise OSError("This Landlock cannot restrict signals.")
        if has_landlock:
            rights = ({} if has_namespaces else self.reading) | dict.fromkeys(readable, linux.READ)
            linux.apply_landlock(rights | dict.fromkeys(writable, linux.EVERYTHING), with_scopes=has_scopes)
        if has_seccomp:
            linux.apply_seccomp(has_namespaces=has_namespaces, has_scopes=has_scopes)

    def _works(self) -> bool:
        scratch = Scratch.create(self.plan.temporary)
        if (process := os.fork()) == 0:
            try:
                _first = self.enclose_children()
                if (child := os.fork()) != 0:
                    os._exit(os.waitpid(child, 0)[1] != 0)
                self.apply(scratch)
                if NAMESPACES in self.layers:  # In one, root loses its right to other users' files.
                    for needed in (os.path.dirname(os.__file__), self.plan.binclass):
                        os.listdir(needed)
                os._exit(0)
            finally:
                os._exit(1)
        try:
            return os.waitpid(process, 0)[1] == 0
        finally:
            scratch.remove()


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
