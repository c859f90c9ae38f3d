"""Lets `multiprocessing` work where /dev/shm, which all programs share, is out of bounds."""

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


def _can_make_semaphore() -> bool:
    try:
        _multiprocessing.SemLock(1, 1, 1, f"/course-{os.getpid()}", True)
    except OSError:
        return False
    return True
