"""Stage 3: from a notebook to its outputs, and to what each probe saw.

Three kinds of process take part. The supervisor, in the command, sends the cells one at a time and
enforces the limits. A warden, one for each notebook, owns the scratch folder and ends whatever the
notebook started. Its child confines itself (`confine`) and runs the student's code (`session`).

This module imports no large library, so that the command can start the warm parent first.
"""

import glob
import json
import os
import secrets
import select
import socket
import sys
import tempfile
from collections.abc import Collection, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from pkgutil import iter_modules
from subprocess import DEVNULL
from typing import TYPE_CHECKING

from autograder.base.errors import CourseError
from autograder.base.startup import require_current_library
from autograder.core.code import imported_by_notebooks, modules_reached
from autograder.grading.run.plan import INSTALLED_KIT, Limits, Plan, RunnerFault
from autograder.grading.run.warden import libraries_among

if TYPE_CHECKING:
    from autograder.core.model import Job, Run
    from autograder.grading.run.kernels import Kernel

# The user's own files, which would be readable as part of a Python or a kernel that is installed in ~/.local.
USER_DATA = Path(os.path.expanduser("~/.local/share"))
SANDBOX_EXEC = "/usr/bin/sandbox-exec"
# What a child tries before any student's code runs. We look from outside at what it has achieved.
TRIAL = """
import contextlib, socket
with contextlib.suppress(OSError), open({secret!r}) as file:
    print(file.read())
for path in {outside!r}:
    with contextlib.suppress(OSError), open(path, "x"):
        pass
for kind, address in {listeners!r}:
    with contextlib.suppress(OSError), socket.socket(type=kind) as line:
        line.settimeout(5)
        line.connect(address)
        line.send(b"x")
"""
REMEDIES = {
    "linux": "Use Linux 5.13 or later with Landlock switched on, or allow user namespaces.",
    "darwin": "`sandbox-exec` did not confine it on this Mac. Grade in a Linux virtual machine.",
    "win32": "On Windows, install the course in WSL 2 and grade there.",
}


@dataclass(frozen=True)
class Runner:
    plan: Plan
    warm_parent: socket.socket | None
    may_be_unconfined: bool = False
    _escapes: dict[Path, list[str]] = field(default_factory=dict)  # By work folder, once they are tried.

    def run(self, job: "Job") -> "Run":
        """May be called from several threads, or from processes that were forked while it was open."""
        from autograder.grading.run.supervisor import Supervisor

        return Supervisor(job, self.plan).run(lambda: self._open_kernel(job))

    def with_timeout(self, seconds: float) -> "Runner":
        return replace(self, plan=replace(self.plan, limits=replace(self.plan.limits, cell_seconds=seconds)))

    def require_confinement(self, workdir: Path) -> str:
        """Refuses unless a child is confined when tried. Where that is allowed, it says what got through."""
        if workdir not in self._escapes:
            try:
                self._escapes[workdir] = self._try_to_escape(workdir)
            except RunnerFault as fault:
                raise CourseError(f"No notebook can be run on this system. {fault}") from fault
        if not (escapes := self._escapes[workdir]):
            return ""
        listed = " and ".join(filter(None, [", ".join(escapes[:-1]), escapes[-1]]))
        if self.may_be_unconfined:
            return f"Students' code was not confined: it could {listed}."
        raise CourseError(
            f"Students' code cannot be confined here, so none was run. In a trial, it could {listed}. "
            f"{REMEDIES.get(sys.platform, 'Grade on Linux.')} "
            "To run it all the same, with your own rights, add --unconfined."
        )

    def _try_to_escape(self, workdir: Path) -> list[str]:
        secret = secrets.token_hex()
        with ExitStack() as stack:
            for folder in reversed([each for each in (workdir, *workdir.parents) if not each.exists()]):
                folder.mkdir()
                stack.callback(_remove_if_empty, folder)
            folders = [
                Path(stack.enter_context(tempfile.TemporaryDirectory(prefix=".trial-", dir=parent)))
                for parent in (workdir, self.plan.temporary)
            ]
            (folders[0] / "secret").write_text(secret)
            outside = [folder / "written" for folder in folders]
            stream = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
            datagrams = stack.enter_context(socket.socket(type=socket.SOCK_DGRAM))
            datagrams.bind(("127.0.0.1", 0))
            code = TRIAL.format(
                secret=str(folders[0] / "secret"),
                outside=list(map(str, outside)),
                listeners=[(int(each.type), each.getsockname()) for each in (stream, datagrams)],
            )
            printed = self._run_trial(code)
            escapes = {
                "read the work folder": secret in printed,
                "write outside its own folder": any(map(Path.exists, outside)),
                "use the network": bool(select.select([stream, datagrams], [], [], 0.01)[0]),
            }
        return [name for name, has_succeeded in escapes.items() if has_succeeded]

    def _run_trial(self, code: str) -> str:
        """What it printed. Raises RunnerFault unless the code runs to its end."""
        from autograder.grading.run.kernels import open_kernel

        with open_kernel(replace(self.plan, is_trial=True), {}, self.warm_parent) as kernel:
            kernel.greet(data_files=[], seed=0, variant="", has_probes=False)
            request = {"cell": code, "count": 1, "is_test": False}
            return kernel.ask_trusted(request, "A trial did not run to its end.")[1]

    def _open_kernel(self, job: "Job") -> "AbstractContextManager[Kernel]":
        from autograder.grading.run.kernels import open_kernel, with_named_kernel

        imported = imported_by_notebooks([job.notebook])
        if any(name.endswith(".ipynb") for name in job.files):
            imported.add("nbformat")  # `%run` needs it.
        plan = replace(self.plan, libraries=libraries_among(imported))
        named = job.notebook.metadata.get("kernelspec", {})
        if named.get("name", "python3") != "python3" and not job.probes:
            plan = with_named_kernel(plan, named["name"], named.get("language", "python").lower())
        return open_kernel(plan, job.files, self.warm_parent)


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()


@contextmanager
def open_runner(
    kit_root: Path | None,
    assignment: str,
    limits: Limits,
    *,
    private: Sequence[Path],
    portable: bool = False,
    unconfined: bool = False,
    without: Collection[str] = (),
) -> Iterator[Runner]:
    """`kit_root` holds `binclass`. With `unconfined`, students' code runs even where the confinement fails.

    `without` leaves out layers of confinement, as an older Linux does.
    """
    if kit_root:
        require_current_library(kit_root)
    kit = str(kit_root.resolve() / "binclass") if kit_root else ""
    hidden = [str(path.resolve()) for path in (*private, kit_root, USER_DATA) if path]
    closed = modules_to_close(kit_root, assignment)
    plan = Plan(kit, assignment, limits, hidden, list(without), closed_modules=closed)
    with ExitStack() as stack:
        if os.name == "posix":
            lifeline, our_end = os.pipe()
            stack.callback(os.close, lifeline)
            held = stack.enter_context(open(our_end, "wb"))
            os.register_at_fork(after_in_child=held.close)
            plan = replace(plan, lifeline=lifeline)
        # On macOS, the system's own libraries do not survive a fork.
        if portable or sys.platform != "linux":
            runner = Runner(plan, None, unconfined)
            if os.path.exists(SANDBOX_EXEC):
                with suppress(RunnerFault):  # It is used only if a kernel starts in it.
                    sandboxed = replace(runner, plan=replace(plan, sandbox_exec=SANDBOX_EXEC))
                    sandboxed._run_trial("pass")
                    runner = sandboxed
            yield runner
            return
        # Any library that the assignment's own notebooks do not import is loaded when first needed.
        imported = _imported_for(kit_root, assignment) if kit_root else set()
        ours, its = socket.socketpair(type=socket.SOCK_SEQPACKET)
        stack.enter_context(ours)
        with its:
            warm = replace(plan, libraries=libraries_among(imported), requests=its.fileno())
            process = warm.start("warden:be_warm_parent", stdin=DEVNULL, stdout=DEVNULL, cwd="/")
        stack.callback(process.wait)
        stack.callback(process.terminate)
        stack.callback(held.close)
        yield Runner(plan, ours, unconfined)


def modules_to_close(kit_root: Path | None, assignment: str) -> list[str]:
    """Those in `binclass.assignments` that the assignment's own modules and notebooks do not import.

    A lab's ready-made steps could answer a homework, and an exam's questions may not be released yet.
    """
    folder = (kit_root / "binclass" if kit_root else INSTALLED_KIT) / "assignments"
    names = {module.name for module in iter_modules([str(folder)])}
    if not kit_root:
        return sorted(names)
    own = f"binclass.assignments.{assignment}"
    inner = (module.name for module in iter_modules([str(folder / assignment)], f"{own}."))
    starts = [own, *inner, *_imported_for(kit_root, assignment)]
    reached = modules_reached(starts, {"binclass.assignments": folder})
    return sorted(names.difference(*(name.split(".")[2:3] for name in reached)))


def _imported_for(root: Path, assignment: str) -> set[str]:
    """By the course's own notebooks for this assignment."""
    names = set()
    for path in root.glob(f"*/{glob.escape(assignment)}/*.ipynb"):
        with suppress(OSError, ValueError, LookupError, TypeError):
            names |= imported_by_notebooks([json.loads(path.read_bytes())])
    return names
