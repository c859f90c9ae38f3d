"""The warm parent: it imports the libraries once, and forks a warden for each notebook.

All it is ever sent is four file descriptors and the names of some libraries, so a child can inherit
no hidden check, no reference answer and no other student's work.
"""

import contextlib
import gc
import json
import os
import select
import signal
import socket
import traceback
from collections.abc import Callable
from functools import partial

from autograder.grading.run import libraries
from autograder.grading.run.confine import Confinement
from autograder.grading.run.plan import Plan
from autograder.grading.run.scratch import Scratch
from autograder.grading.run.warden import guard

CHANNEL = 3


def main(plan: Plan) -> None:
    assert plan.requests is not None and plan.lifeline is not None
    gc.disable()  # Imports make little garbage, and looking for it takes a tenth of their time.
    signal.signal(signal.SIGTERM, _leave)
    try:
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])  # Until our temporary folders are gone.
        confinement = Confinement.strongest(plan)
        from autograder.grading.run.inside.shell import WarmShell

        shell = WarmShell(plan)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGTERM])
        for name in plan.libraries:
            libraries.load(name)
        shell.warm_up()
        requests = socket.socket(fileno=plan.requests)
        while plan.lifeline not in select.select([plan.requests, plan.lifeline], [], [])[0]:
            wanted, descriptors, *_ = socket.recv_fds(requests, 4096, 4)
            for name in json.loads(wanted):
                libraries.load(name)
            gc.freeze()  # A child's collector would otherwise touch, and so copy, every page.
            _fork(partial(_be_warden, plan, confinement, shell.serve, descriptors))
            for descriptor in descriptors:
                os.close(descriptor)
            with contextlib.suppress(ChildProcessError):
                while os.waitpid(-1, os.WNOHANG)[0]:
                    pass
    except Exception:
        traceback.print_exc()
    _leave()


def _leave(*_: object) -> None:
    """The wardens see the lifeline close, as we do. Wait until they have cleared up."""
    with contextlib.suppress(ChildProcessError):
        while True:
            os.wait()
    os._exit(0)


def _be_warden(plan: Plan, confinement: Confinement, serve: Callable[[int], None], fds: list[int]) -> None:
    line, channel, stdout, stderr = fds

    def be_child(scratch: Scratch) -> None:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        for source, target in ((stdout, 1), (stderr, 2), (channel, CHANNEL)):
            os.dup2(source, target, inheritable=target != CHANNEL)
        files = _close_descriptors()
        confinement.apply(scratch)
        _reopen(files)
        gc.set_threshold(10_000)
        gc.enable()
        serve(CHANNEL)

    with contextlib.suppress(ConnectionError, KeyboardInterrupt):
        guard(plan, confinement, lambda scratch: _fork(lambda: be_child(scratch)), (line, line))


def _close_descriptors() -> list[tuple[int, str, int]]:
    """Closes every pipe and socket. Returns the files that a library had open, such as fonts."""
    files = []
    for descriptor in map(int, os.listdir("/proc/self/fd")):
        if descriptor > CHANNEL:
            if os.path.isfile(link := f"/proc/self/fd/{descriptor}"):
                files.append((descriptor, os.readlink(link), os.lseek(descriptor, 0, os.SEEK_CUR)))
            os.dup2(0, descriptor, inheritable=False)  # Some object may still use its number.
    return files


def _reopen(files: list[tuple[int, str, int]]) -> None:
    """An inherited file would share its position with every other child."""
    for descriptor, path, position in files:
        with contextlib.suppress(OSError), open(path, "rb", buffering=0) as file:
            file.seek(position)
            os.dup2(file.fileno(), descriptor, inheritable=False)


def _fork(body: Callable[[], None]) -> int:
    if process := os.fork():
        return process
    try:
        body()
    except BaseException:
        os.write(2, traceback.format_exc().encode(errors="replace"))
    finally:
        os._exit(0)
