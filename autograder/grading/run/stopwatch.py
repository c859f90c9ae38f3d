"""Times a cell so that other programs on the machine cost it nothing."""

import time

from autograder.grading.run import usage

# If we did not look for longer than this, the command itself was paused.
LONGEST_GAP_SECONDS = 1.0
# Processes that used less of a core than this, and are not waiting for one, are asleep.
LEAST_CORE_SHARE = 0.02


class Stopwatch:
    """Covers every process below `ancestor`. Time spent waiting for a core counts only on the clock."""

    def __init__(self, ancestor: int, sleep_factor: float = 1) -> None:
        self.ancestor, self.sleep_factor = ancestor, sleep_factor
        self.clock = self.computing = self.asleep = 0.0
        self._last = time.monotonic(), usage.cpu_seconds(usage.descendants(ancestor))

    @property
    def charged(self) -> float:
        """The seconds that count towards a time limit."""
        return max(self.computing, self.asleep / self.sleep_factor)

    def update(self) -> None:
        processes = usage.descendants(self.ancestor)
        now, cpu = time.monotonic(), usage.cpu_seconds(processes)
        passed = min(now - self._last[0], LONGEST_GAP_SECONDS)
        computed = max(0, cpu - self._last[1])  # The total falls when a process with no parent ends.
        self._last = now, cpu
        self.clock += passed
        self.computing += computed
        if computed < LEAST_CORE_SHARE * passed and not usage.wants_to_run(processes):
            self.asleep += passed
