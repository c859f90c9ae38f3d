"""Opens the runner, and picks the kernel for each notebook."""

import os
import socket
import subprocess
import sys
from collections.abc import Collection, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from autograder.grading.run.installed import Installed
from autograder.grading.run.libraries import libraries_in
from autograder.grading.run.limits import Limits
from autograder.grading.run.other_assignments import notebook_code
from autograder.grading.run.plan import Plan

if TYPE_CHECKING:
    from autograder.core.model import Job, Run
    from autograder.grading.run.conversation import Kernel

# The user's own files, which would be readable as part of a Python or a kernel that is installed in ~/.local.
USER_DATA = Path(os.path.expanduser("~/.local/share"))


@dataclass(frozen=True)
class Runner:
    plan: Plan
    warm_parent: socket.socket | None
    installed: Installed | None = None  # As it was before any of it was loaded.

    def run(self, job: "Job") -> "Run":
        """May be called from several threads, or from processes that were forked while it was open."""
        from autograder.grading.run.supervisor import Supervisor

        supervisor = Supervisor(job, self.plan)
        run = supervisor.run(lambda: self._open_kernel(job))
        return (
            replace(run, loaded=self.installed.states(supervisor.loaded.modules)) if self.installed else run
        )

    @cached_property
    def unprotected(self) -> str:
        """One line on what is not protected on this system, or "" if all is."""
        trial = self.plan.command("confine")
        return subprocess.check_output(trial, env=self.plan.environment(), text=True).strip()

    def _open_kernel(self, job: "Job") -> "AbstractContextManager[Kernel]":
        code = "\n".join(cell.source for cell in job.notebook.cells if cell.cell_type == "code")
        plan = replace(self.plan, libraries=libraries_in(code))
        named = job.notebook.metadata.get("kernelspec", {})
        if named.get("name", "python3") != "python3" and not job.probes:
            from autograder.grading.run.portable import with_named_kernel

            plan = with_named_kernel(plan, named["name"], named.get("language", "python").lower())
        if self.warm_parent and not plan.kernel:
            from autograder.grading.run.fast import fast_kernel

            return fast_kernel(job, plan, self.warm_parent)
        from autograder.grading.run.portable import portable_kernel

        return portable_kernel(job, plan)


@contextmanager
def open_runner(
    kit_root: Path | None,
    assignment: str,
    limits: Limits,
    *,
    private: Sequence[Path],
    portable: bool = False,
    without: Collection[str] = (),
) -> Iterator[Runner]:
    """`kit_root` holds `binclass`. `without` leaves out layers of confinement, as an older system does."""
    kit = str(kit_root.resolve() / "binclass") if kit_root else ""
    hidden = [str(path.resolve()) for path in (*private, kit_root, USER_DATA) if path]
    installed = Installed(kit_root, assignment)
    plan = Plan(kit, assignment, limits, hidden, list(without), closed_modules=installed.closed_modules)
    with ExitStack() as stack:
        if os.name == "posix":
            lifeline, our_end = os.pipe()
            stack.callback(os.close, lifeline)
            held = stack.enter_context(open(our_end, "wb"))
            os.register_at_fork(after_in_child=held.close)
            plan = replace(plan, lifeline=lifeline)
        # On macOS, the system's own libraries do not survive a fork.
        if portable or sys.platform != "linux":
            yield Runner(plan, None, installed)
            return
        # Any library that the assignment's own notebooks do not import is loaded when first needed.
        libraries = libraries_in(notebook_code(kit_root, assignment)) if kit_root else []
        warm_parent = stack.enter_context(_warm_parent(replace(plan, libraries=libraries)))
        stack.callback(held.close)
        yield Runner(plan, warm_parent, installed)


@contextmanager
def _warm_parent(plan: Plan) -> Iterator[socket.socket]:
    ours, its = socket.socketpair(type=socket.SOCK_SEQPACKET)
    with ours:
        with its:
            process = subprocess.Popen(
                replace(plan, requests=its.fileno()).command("warm"),
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                env=plan.environment(),
                cwd="/",
                pass_fds=[fd for fd in (its.fileno(), plan.lifeline) if fd is not None],
                start_new_session=True,
            )
        try:
            yield ours
        finally:
            process.terminate()
            process.wait()
