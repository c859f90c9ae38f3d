"""How the supervisor measures, interrupts and ends one notebook's processes and scratch folder."""

import contextlib
import itertools
import json
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import IO, Any

import psutil

from autograder.grading.run import usage
from autograder.grading.run.limits import Limits
from autograder.grading.run.scratch import Scratch
from autograder.grading.run.stops import RunnerFault, Stop
from autograder.grading.run.warden import END, PING, PONG, START, signal_group


class Enclosure:
    def __init__(self, orders: IO[bytes], reports: IO[bytes], limits: Limits) -> None:
        self.orders, self.reports, self.limits = orders, reports, limits
        self.scratch = Scratch(Path(self._report()))
        self.memory_at_start = self.bytes_at_start = self.files_at_start = 0

    def start(self, files: Mapping[str, Path | bytes]) -> None:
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
        self.memory_at_start = sum(usage.resident_sizes(usage.descendants(self.warden.pid)))
        sizes = list(usage.file_sizes(self.scratch.root, []))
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
        limits, processes = self.limits, usage.descendants(self.warden.pid)
        if len(processes) > limits.processes:
            return Stop.PROCESSES
        allowed, each = self.memory_at_start + limits.memory_bytes, usage.resident_sizes(processes)
        if max(each) > allowed or (sum(each) > allowed and usage.memory_in_all(processes) > allowed):
            return Stop.MEMORY
        most = self.files_at_start + limits.scratch_files
        try:
            sizes = list(itertools.islice(usage.file_sizes(self.scratch.root, processes), most + 1))
        except OSError:
            return Stop.DISK
        is_full = len(sizes) > most or sum(sizes) > self.bytes_at_start + limits.scratch_bytes
        return Stop.DISK if is_full else None

    def interrupt(self) -> None:
        """Ctrl-C, as from JupyterLab's stop button. Windows has no such signal."""
        signal_group(self.child.pid, "SIGINT")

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
