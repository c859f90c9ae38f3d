"""What the runner's own processes are told, and how they are started. A plan holds no job."""

import json
import os
import site
import sys
import tempfile
from dataclasses import asdict, dataclass, field
from pathlib import Path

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


PACKAGE = Path(__file__).resolve().parents[2]
INSTALLED_KIT = PACKAGE.parent / "binclass"
# What Python needs to find its libraries, and Windows to start a program. Nothing else is passed on.
SEARCH_PATHS = ("PYTHONPATH", "LD_LIBRARY_PATH")
INHERITED = ("TZ", "SYSTEMROOT", "COMSPEC", "PATHEXT")
ONE_THREAD = ("OMP", "OPENBLAS", "MKL", "BLIS", "NUMEXPR", "NUMBA")
BOOTSTRAP = (
    "import sys; sys.path.insert(0, sys.argv[1]); import autograder; del sys.path[0]; "
    "from autograder.grading.run.plan import Plan; "
    "from autograder.grading.run.{} import main; main(Plan.read(sys.argv[2]))"
)


@dataclass(frozen=True)
class Plan:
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

    def command(self, module: str) -> list[str]:
        """Runs `main(plan)` of this module in a new interpreter, which holds nothing of ours."""
        script = BOOTSTRAP.format(module)
        return [sys.executable, "-P", "-c", script, str(PACKAGE.parent), json.dumps(asdict(self))]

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
            "NBGRADER_EXECUTION": "autograde",
            "COURSE_GRADER": "1",  # Tells the kit that judges will see this run.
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
