"""Grading many submissions at once, so that one that kills its worker costs nobody else."""

import gc
import multiprocessing
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent import futures
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager

from autograder.core.model import Graded, Submission

CAN_FORK = sys.platform == "linux"

Grade = Callable[[Submission], Graded]
_grade: Grade


def grade_all(grade: Grade, submissions: Sequence[Submission], jobs: int) -> Generator[Graded, None, None]:
    """Yields each result as it comes."""
    waiting = deque(submissions)
    while waiting:
        suspects = yield from _until_a_worker_dies(grade, waiting, min(jobs, len(waiting)))
        for suspect in suspects:
            if (yield from _until_a_worker_dies(grade, deque([suspect]), 1)):
                yield Graded.fault(suspect, "its process died.")


def _until_a_worker_dies(
    grade: Grade, waiting: deque[Submission], jobs: int
) -> Generator[Graded, None, list[Submission]]:
    """Returns the submissions that were under way when it died."""
    running: dict[futures.Future[Graded], Submission] = {}
    with _pool(grade, jobs) as pool:
        try:
            while waiting or running:
                # One spare for each worker keeps it busy while results are saved, and memory flat.
                while waiting and len(running) < 2 * jobs:
                    running[pool.submit(_work, waiting[0])] = waiting[0]
                    waiting.popleft()
                for future in futures.wait(running, return_when=futures.FIRST_COMPLETED).done:
                    yield future.result()
                    del running[future]
        except BrokenProcessPool:
            pass
    return list(running.values())


@contextmanager
def _pool(grade: Grade, jobs: int) -> Iterator[futures.Executor]:
    """Forked workers inherit the loaded judges. Where forking is unsafe, threads take their place."""
    global _grade
    _grade = grade
    pool: futures.Executor
    if CAN_FORK:
        pool = futures.ProcessPoolExecutor(jobs, multiprocessing.get_context("fork"), _follow_parent)
    else:
        pool = futures.ThreadPoolExecutor(jobs)
    others = multiprocessing.active_children()
    try:
        yield pool
    finally:
        for worker in set(multiprocessing.active_children()).difference(others):
            worker.kill()
        pool.shutdown(wait=CAN_FORK, cancel_futures=True)


def _work(submission: Submission) -> Graded:
    return _grade(submission)


def _follow_parent() -> None:
    """Leave Ctrl-C to the parent, and end when it ends, however it does."""

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    gc.freeze()  # The collector would otherwise touch, and so copy, every page of the parent's.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
