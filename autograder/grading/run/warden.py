"""The warden of one notebook: it makes the scratch folder, starts the child, and clears both away.

It tells the supervisor the folder, waits for START, and tells it the process numbers. Then END,
or the death of the supervisor or of the command, ends the notebook. No student code runs in it.
"""

import contextlib
import json
import os
import select
import shutil
import signal
import subprocess
import sys
from collections.abc import Callable
from dataclasses import replace
from importlib import metadata
from pathlib import Path

import psutil

from autograder.grading.run.confine import Confinement
from autograder.grading.run.plan import Plan
from autograder.grading.run.scratch import Scratch, descendants

START, END, PING = b"s", b"e", b"p"
PONG = b"true\n"


def guard(
    plan: Plan, confinement: Confinement, start: Callable[[Scratch], int], line: tuple[int, int]
) -> None:
    orders, reports = line
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    scratch, child = Scratch.create(plan.temporary), None
    try:
        os.write(reports, json.dumps(str(scratch.root)).encode() + b"\n")
        if _next_order(orders, plan.lifeline) == START:
            _first = confinement.enclose_children()
            child = start(scratch)
            os.write(reports, json.dumps([os.getpid(), child]).encode() + b"\n")
            while _next_order(orders, plan.lifeline) == PING:
                os.write(reports, PONG)
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        _end_all(child)
        scratch.remove()
    os.write(reports, b"\n")


def main(plan: Plan) -> None:
    """The portable runner's warden, whose child is a new program."""
    confinement = Confinement.strongest(plan)
    children: list[subprocess.Popen[bytes]] = []  # While we hold it, its number goes to no other process.

    def start(scratch: Scratch) -> int:
        if {"matplotlib", "pandas", "seaborn"} & set(plan.libraries):
            _copy_font_list(plan, scratch)
        shell = replace(plan, scratch=str(scratch.root), layers=confinement.layers).command("shells")
        with (scratch.root / "log").open("wb") as log:
            command, nothing = confinement.around(shell, scratch), subprocess.DEVNULL
            children.append(
                subprocess.Popen(command, stdin=nothing, stdout=log, stderr=log, cwd=scratch.home)
            )
        return children[0].pid

    with contextlib.suppress(BrokenPipeError):
        guard(plan, confinement, start, (0, 1))


def _copy_font_list(plan: Plan, scratch: Scratch) -> None:
    """Listing the fonts is slow, and the saved list is out of the child's reach."""
    with contextlib.suppress(ImportError, OSError):
        folder = Path(plan.font_cache, metadata.version("matplotlib"))
        if not any(folder.glob("*.json")):
            command = [sys.executable, "-P", "-c", "import matplotlib.font_manager"]
            subprocess.run(command, env=os.environ | {"MPLCONFIGDIR": str(folder)}, capture_output=True)
        for path in folder.glob("*.json"):
            shutil.copy(path, scratch.temporary)


def signal_group(leader: int, name: str) -> None:
    if os.name == "posix":
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(leader, signal.Signals[name])


def _next_order(orders: int, lifeline: int | None) -> bytes:
    if lifeline is not None and lifeline in select.select([orders, lifeline], [], [])[0]:
        return END
    return os.read(orders, 1)


def _end_all(child: int | None) -> None:
    if child:
        signal_group(child, "SIGKILL")
    while remaining := descendants(os.getpid()):
        for process in remaining:
            with contextlib.suppress(psutil.NoSuchProcess):
                psutil.Process(process).kill()
        if os.name == "posix":
            os.wait()
