"""Lets `multiprocessing` work without /dev/shm, which all programs share, and without signals."""

import _multiprocessing
import ctypes
import mmap
import os
import sys
from typing import Any

from autograder.grading.run.confine import libc


def do_without_shared_folder() -> None:
    if sys.platform != "linux" or _can_make_semaphore():
        return

    class NamelessSemaphore(_multiprocessing.SemLock):
        """It lives in memory that forked processes share."""

        def __new__(cls, kind: int, value: int, most: int, *_: object) -> Any:
            memory = mmap.mmap(-1, mmap.PAGESIZE)
            address = ctypes.addressof(ctypes.c_char.from_buffer(memory))
            libc.call("sem_init", address, 1, value)
            semaphore: Any = cls._rebuild(address, kind, most, None)
            semaphore.memory = memory
            return semaphore

    vars(_multiprocessing)["SemLock"] = NamelessSemaphore


def do_without_signals() -> None:
    """A pool ends its workers by a signal. Where none is allowed, it could wait for them for ever."""
    if sys.platform != "linux" or _can_signal():
        return
    from multiprocessing.pool import Pool

    def let_workers_finish(self: Pool) -> None:
        self.close()
        self.join()

    Pool.terminate = let_workers_finish  # type: ignore[method-assign]


def _can_signal() -> bool:
    try:
        os.kill(os.getppid(), 0)
    except OSError as error:
        return not isinstance(error, ProcessLookupError)  # The filter's answer for every other process.
    return True


def _can_make_semaphore() -> bool:
    try:
        _multiprocessing.SemLock(1, 1, 1, f"/course-{os.getpid()}", True)
    except OSError:
        return False
    return True
