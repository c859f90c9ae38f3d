"""One submission's way through repair, run and judge."""

import gc
import multiprocessing
import os
import posixpath
import signal
import sys
import threading
import traceback
from collections import deque
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from concurrent import futures
from concurrent.futures import ThreadPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace

from nbformat import NotebookNode

from autograder.core.assignment import Assignment, Handouts, Template, load_handouts
from autograder.core.course import Course
from autograder.core.model import Graded, Judged, Note, Presence, Repaired, Run, Submission
from autograder.core.notebook_file import UnreadableNotebook
from autograder.grading.jobs import job_for, solution_job
from autograder.grading.judge import judge
from autograder.grading.judge.checks import Checks
from autograder.grading.judge.tests import NotebookTests, Reference, fitting_variants
from autograder.grading.kept import Kept
from autograder.grading.repair import repair
from autograder.grading.run import Runner


@dataclass(frozen=True)
class Grader:
    assignment: Assignment
    checks: Checks
    runner: Runner
    references: Mapping[tuple[str, str], Reference]  # By notebook and variant.
    handouts: Handouts | None = None
    kept: Kept | None = None  # Without it, every notebook is run and judged.

    @classmethod
    def prepare(
        cls,
        course: Course,
        assignment: Assignment,
        checks: Checks,
        runner: Runner,
        key: str,
        *,
        is_afresh: bool = False,
    ) -> "Grader":
        """Runs the reference solutions, unless their runs are kept. `key` is `Keys.run`."""
        kept = Kept(course.kept(assignment.name), runner, key, is_afresh)

        def reference(notebook: str, variant: str) -> Reference:
            job = solution_job(assignment, checks.by_variant[variant], notebook)
            return kept.reference(job, posixpath.join(variant, notebook))

        pairs = [(each.name, variant) for each in assignment.templates for variant in checks.by_variant]
        with ThreadPoolExecutor(2) as threads:
            named = dict(zip(pairs, threads.map(lambda pair: reference(*pair), pairs), strict=True))
        return cls(assignment, checks, runner, named, load_handouts(course, assignment), kept)

    def __call__(self, submission: Submission) -> Graded:
        student = submission.student_id
        try:
            with self.kept.verdicts(self.checks.memory, student) if self.kept else nullcontext():
                return self._grade(submission)
        except UnreadableNotebook as cause:
            return Graded(submission, failure=Note(str(cause)))
        except Exception as error:
            return Graded.fault(submission, traceback.format_exception_only(error)[-1].strip()[:300])

    def _grade(self, submission: Submission) -> Graded:
        repaired = repair(submission, self.assignment.templates, self.handouts)
        handed_in = {each.name: each.notebook for each in repaired if each.presence is Presence.SUBMITTED}
        variants = self.checks.variant_list
        typed = {name: variants.typed_in(notebook) for name, notebook in handed_in.items()}
        owner = (submission.group or [submission])[0].student_id
        otherwise = (
            next(filter(None, typed.values()), "") or variants.of(owner) or next(iter(self.checks.by_variant))
        )
        notebooks = []
        for each, template in zip(repaired, self.assignment.templates, strict=True):
            checks = self.checks.by_variant[typed.get(each.name) or otherwise]
            if checks.variant and not any(typed.values()):
                note = Note(f"No student id is typed, so it is graded on the variant of {owner}.")
                each = replace(each, notes=(*each.notes, note))
            run = self._run(submission.student_id, each, handed_in, checks)
            notebooks.append(self._judge(each, run, template, checks))
        return Graded(submission, tuple(notebooks))

    def _judge(self, repaired: Repaired, run: Run, template: Template, checks: Checks) -> Judged:
        reference = self.references[template.name, checks.variant]
        variants = [
            (each, self.references[template.name, name]) for name, each in self.checks.by_variant.items()
        ]
        own, was_run = (
            NotebookTests(run, template, checks, reference),
            repaired.presence is Presence.SUBMITTED,
        )
        fitting = (
            fitting_variants(own, variants) if was_run else {}
        )  # First, as judging rewrites the outputs.
        return replace(judge(repaired, run, template, checks, reference), fits_variants=fitting)

    def _run(
        self, student: str, repaired: Repaired, handed_in: Mapping[str, NotebookNode], checks: Checks
    ) -> Run:
        if repaired.name not in handed_in:
            return Run(repaired.notebook)
        files = self.assignment.files_with(repaired.files)
        job = job_for(self.assignment, checks, handed_in, repaired.name, files)
        return self.kept.run(job, student, repaired.name) if self.kept else self.runner.run(job)


# Grading many submissions at once, so that one that kills its worker costs nobody else.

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
