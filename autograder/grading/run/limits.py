from dataclasses import dataclass

MB = 2**20


@dataclass(frozen=True)
class Limits:
    """What one notebook may use. docs/isolation.md says what happens at each limit."""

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
