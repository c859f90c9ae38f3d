"""One request to a kernel, watched until it is answered or has to be stopped."""

import errno
import secrets
import shutil
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, Protocol

from autograder.grading.run.enclosure import Enclosure
from autograder.grading.run.limits import MB
from autograder.grading.run.stops import MachineTooBusy, RunnerFault, Stop
from autograder.grading.run.stopwatch import Stopwatch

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
class Answer:
    reply: dict[str, Any] = field(default_factory=dict)
    stop: Stop | None = None
    is_fatal: bool = False  # The kernel is of no more use.
    seconds: float = 0.0  # Those that count towards the time limit.

    @property
    def error(self) -> tuple[str, str] | None:
        match self.reply.get("error"):
            case [str(name), str(value)]:
                return name, value
        return None


def greet(kernel: Kernel, request: dict[str, Any]) -> dict[str, Any]:
    """The first request. No student code has run, so whatever goes wrong is our fault."""
    said: list[str] = []

    def hear(kind: object, content: object) -> None:
        if isinstance(content, dict):
            said.append(content.get("text", ""))

    answer = ask(kernel, request, START_SECONDS, hear, is_limited=False)
    if answer.stop or answer.error:
        log = kernel.enclosure.scratch.root / "log"
        said.append(log.read_text(errors="replace") if log.exists() else "")
        cause = ": ".join(answer.error or "".join(said).strip().splitlines()[-1:])
        raise RunnerFault(f"The kernel did not start. {cause}".strip())
    kernel.enclosure.take_baseline()
    return answer.reply


def ask(
    kernel: Kernel,
    request: dict[str, Any],
    seconds: float,
    hear: Callable[[object, object], None],
    *,
    is_limited: bool = True,
) -> Answer:
    """Raises MachineTooBusy if the clock runs out before the cell has had its `seconds`."""
    enclosure, token, limits = kernel.enclosure, secrets.token_hex(8), kernel.enclosure.limits
    watch = Stopwatch(enclosure.warden.pid, limits.sleep_factor if is_limited else 1)
    started = time.monotonic()
    next_look = started + LOOK_SECONDS
    stop, reply, end_of_grace = None, None, 0.0
    kernel.send(request | {"token": token})
    while reply is None:
        for kind, content in kernel.receive(LOOK_SECONDS):
            if kind != "reply":
                hear(kind, content)
            elif isinstance(content, dict) and content.get("token") == token:
                reply = content
        if kernel.received > limits.flood_bytes:
            return Answer({}, stop or Stop.FLOOD, True, watch.charged)
        now = time.monotonic()
        if reply is None and now > next_look and enclosure.has_ended():
            for kind, content in kernel.receive(0):
                hear(kind, content)
            return Answer({}, stop or Stop.CRASH, True, watch.charged)
        # Looking once more at the end blames a breach on the cell that caused it.
        if now > (next_look if reply is None else started + BRIEF_SECONDS):
            watch.update()
            if is_limited and (breach := enclosure.breach()):
                return Answer({}, breach, True, watch.charged)
            next_look = now + LOOK_SECONDS
        if reply is not None:
            break
        if stop and watch.computing + watch.asleep > end_of_grace:
            return Answer({}, stop, True, watch.charged)
        if not stop and watch.charged > seconds:
            stop = Stop.TIME
            end_of_grace = watch.computing + watch.asleep + min(GRACE_SECONDS, max(seconds, 1))
            enclosure.interrupt()
        if watch.clock > limits.clock_factor * max(seconds, 1):
            if stop:
                return Answer({}, stop, True, watch.charged)
            raise MachineTooBusy(
                f"The machine was too busy: a cell got only {watch.computing:.0f} s of computing in "
                f"{watch.clock:.0f} s. Grade again when it is less busy, or with a larger `--timeout`."
            )
    return Answer(reply, stop or _limit_behind(Answer(reply).error, enclosure), False, watch.charged)


def _limit_behind(error: tuple[str, str] | None, enclosure: Enclosure) -> Stop | None:
    """Some limits show as an ordinary exception."""
    name, value = error or ("", "")
    if f"[Errno {errno.ENOSPC}]" in value and shutil.disk_usage(enclosure.scratch.root).free < MB:
        raise RunnerFault("The disk is full.")
    if f"[Errno {errno.EFBIG}]" in value:
        return Stop.FILE
    return {"MemoryError": Stop.MEMORY, "SystemExit": Stop.EXIT}.get(name)
