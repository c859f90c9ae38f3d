"""The limits on a notebook, and the plan that the runner's own processes are started with."""

import json
import os
import site
import subprocess
import sys
import tempfile
from dataclasses import asdict, dataclass, field
from enum import Enum
from pathlib import Path
from typing import Any

MB = 2**20


@dataclass(frozen=True)
class Limits:
    """What one notebook may use. docs/reference/isolation.md says what happens at each limit."""

    cell_seconds: float = 60  # Of CPU time, in all its processes.
    notebook_seconds: float | None = None  # By default ten cells' worth, and at least ten minutes.
    memory_bytes: int = 2048 * MB  # In all its processes, on top of what the kernel starts with.
    processes: int = 64
    file_bytes: int = 256 * MB
    scratch_bytes: int = 512 * MB  # On top of the files that it is given.
    scratch_files: int = 10_000
    text_characters: int = 100_000  # Printed text that is kept, for each cell.
    output_bytes: int = 20 * MB  # All output that is kept, for the notebook.
    flood_bytes: int = 100 * MB  # A cell that sends more than this is stopped.
    reruns: int = 5
    sleep_factor: float = 5  # A cell may sleep for this many times its limit.
    clock_factor: float = 30  # Past this many times its limit on the clock, the machine is too busy.

    @property
    def total_seconds(self) -> float:
        return self.notebook_seconds or max(600, 10 * self.cell_seconds)


class RunnerFault(Exception):
    """The runner failed, and the student is not to blame."""


class Stop(Enum):
    """Why a cell was stopped: the name of its error, the name of the mistake, and a hint."""

    TIME = "CellTimeoutError", "time limit", "Is there a loop that never ends?"
    MEMORY = (
        "MemoryError",
        "memory limit",
        "Does a list grow without end, or is an array far larger than you meant?",
    )
    PROCESSES = "ProcessLimitError", "process limit", "Does a loop start a new process on each turn?"
    FILE = "OSError", "disk limit", "Does a loop write without end?"
    DISK = "DiskLimitError", "disk limit", "Does a loop write without end?"
    FLOOD = "OutputLimitError", "output limit", "Does a loop print without end?"
    EXIT = "SystemExit", "exit called", "A notebook does not need it."
    CRASH = "DeadKernelError", "Python crashed", "Does it run to its end after a restart of the kernel?"
    NO_TIME_LEFT = "CellNotRun", "not run", "Which earlier cells are slow?"
    NO_RERUNS_LEFT = "CellNotRun", "not run", "Mend the earlier cells first."

    def __init__(self, error: str, mistake: str, hint: str) -> None:
        self.error, self.mistake, self.hint = error, mistake, hint

    def explain(self, subject: str, limits: Limits) -> str:
        events = {
            Stop.TIME: f"was stopped at the time limit of {limits.cell_seconds:g} s of computing, "
            f"or {limits.sleep_factor * limits.cell_seconds:g} s of waiting",
            Stop.MEMORY: f"was stopped at the memory limit of {limits.memory_bytes / MB:,.0f} MB",
            Stop.PROCESSES: f"was stopped at the limit of {limits.processes} processes",
            Stop.FILE: f"was stopped at the limit of {limits.file_bytes / MB:,.0f} MB for one file",
            Stop.DISK: f"was stopped at the limit of {limits.scratch_bytes / MB:,.0f} MB "
            f"or {limits.scratch_files:,} files on disk",
            Stop.FLOOD: f"was stopped at the limit of {limits.flood_bytes / MB:,.0f} MB of output",
            Stop.EXIT: "called `exit()`",
            Stop.CRASH: "crashed or ended the kernel",
            Stop.NO_TIME_LEFT: "and those after it were not run to their end, "
            f"because the notebook had used its {limits.total_seconds:g} s",
            Stop.NO_RERUNS_LEFT: "and those after it were not run, "
            "because the kernel had been lost too often",
        }
        return f"{subject} {events[self]}. {self.hint}"


PACKAGE = Path(__file__).resolve().parents[2]
INSTALLED_KIT = PACKAGE.parent / "binclass"
# What Python needs to find its libraries, and Windows to start a program. Nothing else is passed on.
SEARCH_PATHS = ("PYTHONPATH", "LD_LIBRARY_PATH")
INHERITED = ("TZ", "SYSTEMROOT", "COMSPEC", "PATHEXT")
ONE_THREAD = ("OMP", "OPENBLAS", "MKL", "BLIS", "NUMEXPR", "NUMBA")
UNDER_THE_GRADER = {"NBGRADER_EXECUTION": "autograde", "COURSE_GRADER": "1"}  # Judges will see this run.
BOOTSTRAP = (
    "import pkgutil, sys; sys.path.insert(0, sys.argv[1]); import autograder; del sys.path[0]; "
    "from autograder.grading.run.plan import Plan; pkgutil.resolve_name(sys.argv[2])(Plan.read(sys.argv[3]))"
)


@dataclass(frozen=True)
class Plan:
    """It holds no job."""

    kit: str  # The folder `binclass`, or "" in a course that has none.
    assignment: str
    limits: Limits
    private: list[str]
    without: list[str]  # Layers of confinement to leave out.
    temporary: str = field(default_factory=tempfile.gettempdir)
    font_cache: str = os.path.expanduser("~/.cache/course-runner")
    libraries: list[str] = field(default_factory=list)
    lifeline: int | None = None  # A pipe that closes when the command ends, however it ends.
    requests: int | None = None  # The socket on which the warm parent is asked for a child.
    kernel: list[str] = field(default_factory=list)  # The command of a kernel other than our own.
    kernel_folder: str = ""
    kernel_environment: dict[str, str] = field(default_factory=dict)
    scratch: str = ""
    layers: list[str] = field(default_factory=list)  # Those that were tried, and work here.
    closed_modules: list[str] = field(default_factory=list)  # In `binclass.assignments`.
    sandbox_exec: str = ""  # The program that confines a child on macOS.
    has_signals: bool = os.name == "posix"
    is_trial: bool = False  # Of the confinement. Its child needs no library.

    @property
    def binclass(self) -> Path:
        """The copy that a notebook imports: the course's kit, or else the one installed with the grader."""
        return Path(self.kit) if self.kit else INSTALLED_KIT

    @classmethod
    def read(cls, text: str) -> "Plan":
        fields = json.loads(text)
        return cls(**fields | {"limits": Limits(**fields["limits"])})

    def command(self, function: str) -> list[str]:
        """Calls `module:function` with this plan in a new interpreter, which holds nothing of ours."""
        arguments = [str(PACKAGE.parent), f"{__package__}.{function}", json.dumps(asdict(self))]
        return [sys.executable, "-P", "-c", BOOTSTRAP, *arguments]

    def start(self, function: str, **options: Any) -> "subprocess.Popen[bytes]":
        """Apart from the command's session, so that Ctrl-C does not keep it from clearing up."""
        return subprocess.Popen(
            self.command(function),
            env=self.environment(),
            pass_fds=[each for each in (self.lifeline, self.requests) if each is not None],
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
            **options,
        )

    def environment(self) -> dict[str, str]:
        programs = os.environ["PATH"] if os.name == "nt" else "/usr/local/bin:/usr/bin:/bin"
        return {
            **{name: os.environ[name] for name in INHERITED if name in os.environ},
            **{name: _absolute_only(os.environ[name]) for name in SEARCH_PATHS if name in os.environ},
            **{f"{library}_NUM_THREADS": "1" for library in ONE_THREAD},
            "VECLIB_MAXIMUM_THREADS": "1",
            # The cores are already shared out among notebooks, so `n_jobs=-1` means one.
            "JOBLIB_MULTIPROCESSING": "0",
            "PATH": os.pathsep.join([os.path.dirname(sys.executable), programs]),
            "LANG": "C.UTF-8",
            "USER": "student",
            **UNDER_THE_GRADER,
            "PYTHONHASHSEED": "0",
            "PYTHONBREAKPOINT": "0",
            "PYTHONUTF8": "1",
            "PYTHONUSERBASE": site.getuserbase(),
            "MPLBACKEND": "module://matplotlib_inline.backend_inline",
            "MPLCONFIGDIR": self.font_cache,
            "PIP_NO_INDEX": "1",
        }


def _absolute_only(search_path: str) -> str:
    """An empty or relative entry would name another folder in the child, and make it readable."""
    return os.pathsep.join(filter(os.path.isabs, search_path.split(os.pathsep)))
