"""How the supervisor measures, interrupts and ends one notebook's processes and scratch folder."""

import contextlib
import errno
import itertools
import json
import secrets
import shutil
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from enum import Enum
from pathlib import Path
from typing import IO, Any, Protocol

import psutil

from autograder.grading.run import scratch
from autograder.grading.run.plan import MB, Limits, Plan
from autograder.grading.run.scratch import Scratch
from autograder.grading.run.warden import END, PING, PONG, START, signal_group

Files = Mapping[str, Path | bytes]  # To put beside the notebook, by name.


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
    """Why a cell was stopped, in words for the student and the instructor."""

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


# If we did not look for longer than this, the command itself was paused.
LONGEST_GAP_SECONDS = 1.0
# Processes that used less of a core than this, and are not waiting for one, are asleep.
LEAST_CORE_SHARE = 0.02


class Stopwatch:
    """Times every process below `ancestor`. Time spent waiting for a core counts only on the clock."""

    def __init__(self, ancestor: int, sleep_factor: float = 1) -> None:
        self.ancestor, self.sleep_factor = ancestor, sleep_factor
        self.clock = self.computing = self.asleep = 0.0
        self._last = time.monotonic(), scratch.cpu_seconds(scratch.descendants(ancestor))

    @property
    def charged(self) -> float:
        """The seconds that count towards a time limit."""
        return max(self.computing, self.asleep / self.sleep_factor)

    def update(self) -> None:
        processes = scratch.descendants(self.ancestor)
        now, cpu = time.monotonic(), scratch.cpu_seconds(processes)
        passed = min(now - self._last[0], LONGEST_GAP_SECONDS)
        computed = max(0, cpu - self._last[1])  # The total falls when a process with no parent ends.
        self._last = now, cpu
        self.clock += passed
        self.computing += computed
        if computed < LEAST_CORE_SHARE * passed and not scratch.wants_to_run(processes):
            self.asleep += passed


class Enclosure:
    def __init__(self, orders: IO[bytes], reports: IO[bytes], plan: Plan) -> None:
        self.orders, self.reports, self.plan, self.limits = orders, reports, plan, plan.limits
        self.scratch = Scratch(Path(self._report()))
        self.memory_at_start = self.bytes_at_start = self.files_at_start = 0

    def start(self, files: Files) -> None:
        for name, source in files.items():
            target = (self.scratch.home / name).resolve()
            if not target.is_relative_to(self.scratch.home):
                raise RunnerFault(f"The file name {name!r} points outside the notebook's folder.")
            target.parent.mkdir(parents=True, exist_ok=True)
            if isinstance(source, bytes):
                target.write_bytes(source)
            else:
                shutil.copyfile(source, target)
                target.chmod(source.stat().st_mode & 0o700 | 0o600)
        self.orders.write(START)
        self.warden, self.child = map(psutil.Process, self._report())

    def take_baseline(self) -> None:
        """The limits count from here: the kernel is up, and no student code has run."""
        self.memory_at_start = sum(scratch.resident_sizes(scratch.descendants(self.warden.pid)))
        sizes = list(scratch.file_sizes(self.scratch.root, []))
        self.bytes_at_start, self.files_at_start = sum(sizes), len(sizes)

    def has_ended(self) -> bool:
        if _is_alive(self.child) and _is_alive(self.warden):
            return False
        # A warden that has ended the child itself no longer answers.
        with contextlib.suppress(OSError):
            self.orders.write(PING)
            if self.reports.readline() == PONG:
                return True
        raise RunnerFault("The notebook's processes were ended from outside.")

    def breach(self) -> Stop | None:
        """The limit on processes, memory or disk that the notebook is over, if any."""
        limits, processes = self.limits, scratch.descendants(self.warden.pid)
        if len(processes) > limits.processes:
            return Stop.PROCESSES
        allowed, each = self.memory_at_start + limits.memory_bytes, scratch.resident_sizes(processes)
        if max(each) > allowed or (sum(each) > allowed and scratch.memory_in_all(processes) > allowed):
            return Stop.MEMORY
        most = self.files_at_start + limits.scratch_files
        try:
            sizes = list(itertools.islice(scratch.file_sizes(self.scratch.root, processes), most + 1))
        except OSError:
            return Stop.DISK
        is_full = len(sizes) > most or sum(sizes) > self.bytes_at_start + limits.scratch_bytes
        return Stop.DISK if is_full else None

    def interrupt(self) -> None:
        """Ctrl-C, as from JupyterLab's stop button."""
        if self.plan.has_signals:
            signal_group(self.child.pid, "SIGINT")
        else:
            self.scratch.interrupt_file.touch()

    def close(self) -> None:
        """Returns once every process has ended and the folder is gone."""
        with contextlib.suppress(OSError):
            self.orders.write(END)
            self.reports.readline()
        if self.scratch.root.exists():  # The warden was killed before it could clear up.
            if hasattr(self, "child"):
                signal_group(self.child.pid, "SIGKILL")
            with contextlib.suppress(OSError):
                self.scratch.remove()

    def _report(self) -> Any:
        if not (line := self.reports.readline()):
            raise RunnerFault("The notebook's process could not be started.")
        return json.loads(line)


def _is_alive(process: psutil.Process) -> bool:
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


# One request to a kernel, watched until it is answered or has to be stopped.

LOOK_SECONDS = 0.1
BRIEF_SECONDS = 0.01  # A cell that is over so soon has had no time to pass a limit.
GRACE_SECONDS = 2.0  # For an interrupted cell to end, before its kernel is killed.
START_SECONDS = 120.0

Message = tuple[object, object]


class Kernel(Protocol):
    """Takes the requests of `inside.session`. Gives Jupyter's messages, and at last one of kind "reply"."""

    enclosure: Enclosure
    received: int  # Bytes, since the last request.

    def send(self, request: dict[str, Any]) -> None: ...

    def receive(self, seconds: float) -> Iterator[Message]: ...


@dataclass(frozen=True)
class Reply:
    content: dict[str, Any] = field(default_factory=dict)
    stop: Stop | None = None
    is_fatal: bool = False  # The kernel is of no more use.
    seconds: float = 0.0  # Those that count towards the time limit.

    @property
    def error(self) -> tuple[str, str] | None:
        match self.content.get("error"):
            case [str(name), str(value)]:
                return name, value
        return None


def greet(kernel: Kernel, request: dict[str, Any]) -> dict[str, Any]:
    """The first request. No student code has run, so whatever goes wrong is our fault."""
    said: list[str] = []

    def hear(kind: object, content: object) -> None:
        if isinstance(content, dict):
            said.append(content.get("text", ""))

    reply = ask(kernel, request, START_SECONDS, hear, is_limited=False)
    if reply.stop or reply.error:
        log = kernel.enclosure.scratch.root / "log"
        said.append(log.read_text(errors="replace") if log.exists() else "")
        cause = ": ".join(reply.error or "".join(said).strip().splitlines()[-1:])
        raise RunnerFault(f"The kernel did not start. {cause}".strip())
    kernel.enclosure.take_baseline()
    return reply.content


def ask(
    kernel: Kernel,
    request: dict[str, Any],
    seconds: float,
    hear: Callable[[object, object], None],
    *,
    is_limited: bool = True,
) -> Reply:
    """Raises MachineTooBusy if the clock runs out before the cell has had its `seconds`."""
    enclosure, token, limits = kernel.enclosure, secrets.token_hex(8), kernel.enclosure.limits
    watch = Stopwatch(enclosure.warden.pid, limits.sleep_factor if is_limited else 1)
    started = time.monotonic()
    next_look = started + LOOK_SECONDS
    stop, reply, end_of_grace = None, None, 0.0
    kernel.send(request | {"token": token})
    while reply is None:
        for kind, message in kernel.receive(LOOK_SECONDS):
            if kind != "reply":
                hear(kind, message)
            elif isinstance(message, dict) and message.get("token") == token:
                reply = message
        if kernel.received > limits.flood_bytes:
            return Reply({}, stop or Stop.FLOOD, True, watch.charged)
        now = time.monotonic()
        if reply is None and now > next_look and enclosure.has_ended():
            for kind, message in kernel.receive(0):
                hear(kind, message)
            return Reply({}, stop or Stop.CRASH, True, watch.charged)
        # Looking once more at the end blames a breach on the cell that caused it.
        if now > (next_look if reply is None else started + BRIEF_SECONDS):
            watch.update()
            if is_limited and (breach := enclosure.breach()):
                return Reply({}, breach, True, watch.charged)
            next_look = now + LOOK_SECONDS
        if reply is not None:
            break
        if stop and watch.computing + watch.asleep > end_of_grace:
            return Reply({}, stop, True, watch.charged)
        if not stop and watch.charged > seconds:
            stop = Stop.TIME
            end_of_grace = watch.computing + watch.asleep + min(GRACE_SECONDS, max(seconds, 1))
            enclosure.interrupt()
        if watch.clock > limits.clock_factor * max(seconds, 1):
            if stop:
                return Reply({}, stop, True, watch.charged)
            raise MachineTooBusy(
                f"The machine was too busy: a cell got only {watch.computing:.0f} s of computing in "
                f"{watch.clock:.0f} s. Grade again when it is less busy, or with a larger `--timeout`."
            )
    return Reply(reply, stop or _limit_behind(Reply(reply).error, enclosure), False, watch.charged)


def _limit_behind(error: tuple[str, str] | None, enclosure: Enclosure) -> Stop | None:
    """Some limits show as an ordinary exception."""
    name, value = error or ("", "")
    if f"[Errno {errno.ENOSPC}]" in value and shutil.disk_usage(enclosure.scratch.root).free < MB:
        raise RunnerFault("The disk is full.")
    if f"[Errno {errno.EFBIG}]" in value:
        return Stop.FILE
    return {"MemoryError": Stop.MEMORY, "SystemExit": Stop.EXIT}.get(name)
