"""Which files a notebook may read: Python, the libraries, the system's programs and the kit."""

import os
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from autograder.grading.run.plan import PACKAGE, Plan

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
