"""Why a cell was stopped, in words for the student and the instructor."""

from dataclasses import dataclass
from enum import Enum

from autograder.grading.run.limits import MB, Limits


class RunnerFault(Exception):
    """The runner failed, and the student is not to blame."""


class MachineTooBusy(RunnerFault):
    """A cell was within its limits, but the machine gave it too little time to finish."""


@dataclass(frozen=True)
class Wording:
    error: str
    mistake: str
    event: str
    hint: str


class Stop(Enum):
    TIME = Wording(
        "CellTimeoutError",
        "time limit",
        "was stopped at the time limit of {limits.cell_seconds:g} s of computing, or {sleep:g} s of waiting",
        "Is there a loop that never ends?",
    )
    MEMORY = Wording(
        "MemoryError",
        "memory limit",
        "was stopped at the memory limit of {memory} MB",
        "Does a list grow without end, or is an array far larger than you meant?",
    )
    PROCESSES = Wording(
        "ProcessLimitError",
        "process limit",
        "was stopped at the limit of {limits.processes} processes",
        "Does a loop start a new process on each turn?",
    )
    FILE = Wording(
        "OSError",
        "disk limit",
        "was stopped at the limit of {file} MB for one file",
        "Does a loop write without end?",
    )
    DISK = Wording(
        "DiskLimitError",
        "disk limit",
        "was stopped at the limit of {scratch} MB or {limits.scratch_files:,} files on disk",
        "Does a loop write without end?",
    )
    FLOOD = Wording(
        "OutputLimitError",
        "output limit",
        "was stopped at the limit of {flood} MB of output",
        "Does a loop print without end?",
    )
    EXIT = Wording("SystemExit", "exit called", "called `exit()`", "A notebook does not need it.")
    CRASH = Wording(
        "DeadKernelError",
        "Python crashed",
        "crashed or ended the kernel",
        "Does it run to its end after a restart of the kernel?",
    )
    NO_TIME_LEFT = Wording(
        "CellNotRun",
        "not run",
        "and those after it were not run to their end, because the notebook had used its "
        "{limits.total_seconds:g} s",
        "Which earlier cells are slow?",
    )
    NO_RERUNS_LEFT = Wording(
        "CellNotRun",
        "not run",
        "and those after it were not run, because the kernel had been lost too often",
        "Mend the earlier cells first.",
    )

    def explain(self, subject: str, limits: Limits) -> str:
        sizes = {
            name: f"{getattr(limits, f'{name}_bytes') / MB:,.0f}"
            for name in ("memory", "file", "scratch", "flood")
        }
        event = self.value.event.format(
            limits=limits, sleep=limits.sleep_factor * limits.cell_seconds, **sizes
        )
        return f"{subject} {event}. {self.value.hint}"

    def note(self, subject: str, limits: Limits) -> str:
        """The explanation, and what the instructor can do about it."""
        is_about_time = self in (Stop.TIME, Stop.NO_TIME_LEFT)
        remedy = " An instructor can allow more time with `--timeout`." if is_about_time else ""
        return self.explain(subject, limits) + remedy
