"""How a notebook's process gives up its rights. Each layer is used where the system allows it."""

import ctypes
import os
import struct
import subprocess
import sys
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from autograder.grading.run.confine import landlock, libc, namespaces, seccomp
from autograder.grading.run.confine.places import DEVICES, Places
from autograder.grading.run.limits import Limits
from autograder.grading.run.plan import Plan
from autograder.grading.run.scratch import Scratch

NAMESPACES, LANDLOCK, SCOPES, SECCOMP = LAYERS = ("namespaces", "landlock", "scopes", "seccomp")
ABOUT_ITSELF = [Path("/proc", name) for name in ("self", "cpuinfo", "meminfo", "stat", "loadavg", "uptime")]
CAPABILITIES_VERSION, OVERRIDE_FILE_MODES = 0x20080522, 1 << 1


class Confinement:
    """Worked out once, and then applied to any number of children."""

    def __init__(self, plan: Plan) -> None:
        self.limits, self.layers = plan.limits, plan.layers
        if sys.platform == "linux":
            self.places = Places.of(plan)
            self.reading = landlock.reading_rules(self.places)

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
            libc.prctl(libc.SET_CHILD_SUBREAPER, 1)
        return namespaces.enclose_children() if NAMESPACES in self.layers else None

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
            namespaces.enter(self.places, scratch)
            writable, readable = [*writable, *namespaces.TEMPORARY, namespaces.TERMINALS], [Path("/")]
        libc.prctl(libc.SET_NO_NEW_PRIVILEGES, 1)
        # Root may need this one to reach a Python that belongs to another user.
        _drop_capabilities(keep=OVERRIDE_FILE_MODES if os.geteuid() == 0 and not has_namespaces else 0)
        libc.prctl(libc.SET_PARENT_DEATH_SIGNAL, 9)
        if has_scopes and (LANDLOCK not in self.layers or landlock.version() < landlock.VERSION_WITH_SCOPES):
            raise OSError("This Landlock cannot restrict signals.")
        if LANDLOCK in self.layers:
            rules = ({} if has_namespaces else self.reading) | dict.fromkeys(readable, landlock.READ)
            landlock.restrict(rules | dict.fromkeys(writable, landlock.EVERYTHING), with_scopes=has_scopes)
        if SECCOMP in self.layers:
            seccomp.install(seccomp.rules(has_namespaces=has_namespaces, has_scopes=has_scopes))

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
    libc.call("capget", header, ctypes.addressof(present))
    keep &= present[0]
    libc.call("capset", header, struct.pack("6I", keep, keep, 0, 0, 0, 0))
