"""Linux system calls that Python has no function for."""

import ctypes
import os
from functools import cache

SET_PARENT_DEATH_SIGNAL, SET_SECCOMP, SET_CHILD_SUBREAPER, SET_NO_NEW_PRIVILEGES = 1, 22, 36, 38


def call(name: str, *arguments: int | str | bytes | os.PathLike[str] | None) -> int:
    result = getattr(_library(), name)(*map(_as_c, arguments))
    if result < 0:
        number = ctypes.get_errno()
        raise OSError(number, f"{name}: {os.strerror(number)}")
    return result


def prctl(option: int, first: int, second: int | bytes = 0) -> None:
    call("prctl", option, first, second, 0, 0)


@cache
def _library() -> ctypes.CDLL:
    return ctypes.CDLL(None, use_errno=True)


def _as_c(value: int | str | bytes | os.PathLike[str] | None) -> ctypes.c_long | bytes | None:
    if isinstance(value, int):
        return ctypes.c_long(value)
    return None if value is None else os.fsencode(value)
