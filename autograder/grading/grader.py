"""Each submission's way through repair, run and judge."""

import gc
import multiprocessing
import os
import signal
import sys
import threading
import traceback
from collections import deque
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from concurrent import futures
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial

from nbformat import NotebookNode

from autograder.base.files import digest
from autograder.base.names import safe_id
from autograder.core.assignment import Assignment, Handouts, Template, load_handouts
from autograder.core.course import Course
from autograder.core.model import Graded, Job, Note, Presence, Repaired, Run, Submission
from autograder.core.notebook_file import UnreadableNotebook
from autograder.grading.jobs import KeptRuns, hiding_tests, job_for, solution_job
from autograder.grading.judge.checks import Checks
from autograder.grading.judge.notebook import judge
from autograder.grading.judge.tests import NotebookTests, Reference
from autograder.grading.repair import repair
from autograder.grading.run import Runner

# What is left to do once a submission's code has run.
Judging = Callable[[], Graded]


@dataclass(frozen=True)
class Grader:
    assignment: Assignment
    checks: Checks
    runs: KeptRuns
    references: Mapping[tuple[str, str], Reference]  # By notebook and variant.
    handouts: Handouts
    is_afresh: bool = False  # Students' notebooks run again, kept or not.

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
        limits, escapes = runner.plan.limits, runner.require_confinement(course.real_workdir)
        settings = [replace(limits, cell_seconds=0), escapes, bool(runner.warm_parent), os.environ.get("TZ")]
        runs = KeptRuns(
            course.kept(assignment.name), runner.run, digest([key, repr(settings)]), limits.cell_seconds
        )

        def reference(notebook: str, variant: str) -> Reference:
            return runs.reference(solution_job(assignment, checks.by_variant[variant], notebook), notebook)

        pairs = [(each.name, variant) for each in assignment.templates for variant in checks.by_variant]
        with futures.ThreadPoolExecutor(2) as threads:
            named = dict(zip(pairs, threads.map(lambda pair: reference(*pair), pairs), strict=True))
        return cls(assignment, checks, runs, named, load_handouts(course, assignment), is_afresh)

    def __call__(self, submission: Submission) -> Graded:
        return self.run(submission)()

    def run(self, submission: Submission) -> Judging:
        try:
            notebooks = list(self._run_notebooks(submission))
        except Exception as error:
            return partial(_failure, submission, error)
        return partial(self._judge, submission, notebooks)

    def _run_notebooks(self, submission: Submission) -> Iterator[tuple[Repaired, NotebookTests]]:
        repaired = repair(submission, self.assignment.templates, self.handouts)
        handed_in = {each.name: each.notebook for each in repaired if each.presence is Presence.SUBMITTED}
        variants = self.checks.variant_list
        typed = {name: variants.typed_in(notebook) for name, notebook in handed_in.items()}
        owner = (submission.group or [submission])[0].student_id
        otherwise = (
            next(filter(None, typed.values()), "") or variants.of(owner) or next(iter(self.checks.by_variant))
        )
        for each, template in zip(repaired, self.assignment.templates, strict=True):
            checks = self.checks.by_variant[typed.get(each.name) or otherwise]
            if checks.variant and not any(typed.values()):
                note = Note(f"No student id is typed, so it is graded on the variant of {owner}.")
                each = replace(each, notes=(*each.notes, note))
            run = self._run_one(safe_id(submission.student_id), each, template, handed_in, checks)
            yield each, NotebookTests(run, template, checks, self.references[template.name, checks.variant])

    def _run_one(
        self,
        student: str,
        repaired: Repaired,
        template: Template,
        handed_in: Mapping[str, NotebookNode],
        checks: Checks,
    ) -> Run:
        if repaired.name not in handed_in:
            return Run(repaired.notebook)

        def run(job: Job, folder: str = "") -> Run:
            return self.runs.run(
                job, f"students/{student}/{folder}/{repaired.name}", is_afresh=self.is_afresh
            )

        job = job_for(
            self.assignment, checks, handed_in, repaired.name, self.assignment.files_with(repaired.files)
        )
        return hiding_tests(run(job), job, template, partial(run, folder="released"))

    def _judge(self, submission: Submission, notebooks: Sequence[tuple[Repaired, NotebookTests]]) -> Graded:
        def variants(notebook: str) -> list[tuple[Checks, Reference]]:
            return [(each, self.references[notebook, name]) for name, each in self.checks.by_variant.items()]

        try:
            return Graded(
                submission, tuple(judge(each, tests, variants(each.name)) for each, tests in notebooks)
            )
        except Exception as error:
            return _failure(submission, error)


def _failure(submission: Submission, error: Exception) -> Graded:
    if isinstance(error, UnreadableNotebook):
        return Graded(submission, failure=Note(str(error)))
    return Graded.fault(submission, traceback.format_exception_only(error)[-1].strip()[:300])


# Grading many submissions at once, so that one that kills its worker costs nobody else.

CAN_FORK = sys.platform == "linux"

_grader: Grader


def grade_all(grader: Grader, submissions: Sequence[Submission], jobs: int) -> Generator[Graded, None, None]:
    """Yields each result as it comes."""
    waiting = deque(submissions)
    while waiting:
        suspects = yield from _until_a_worker_dies(grader, waiting, min(jobs, len(waiting)))
        for suspect in suspects:
            if (yield from _until_a_worker_dies(grader, deque([suspect]), 1)):
                yield Graded.fault(suspect, "its process died.")


def _until_a_worker_dies(
    grader: Grader, waiting: deque[Submission], jobs: int
) -> Generator[Graded, None, list[Submission]]:
    """Returns the submissions that were under way when it died."""
    running: dict[futures.Future[Graded | Judging], Submission] = {}
    with _pool(grader, jobs) as pool:
        try:
            while waiting or running:
                # One spare for each worker keeps it busy while results are saved, and memory flat.
                while waiting and len(running) < 2 * jobs:
                    running[pool.submit(_work, waiting[0])] = waiting[0]
                    waiting.popleft()
                for future in futures.wait(running, return_when=futures.FIRST_COMPLETED).done:
                    result = future.result()
                    yield result if isinstance(result, Graded) else result()
                    del running[future]
        except BrokenProcessPool:
            pass
    return list(running.values())


@contextmanager
def _pool(grader: Grader, jobs: int) -> Iterator[futures.Executor]:
    """Forked workers inherit the loaded judges. Where forking is unsafe, threads take their place."""
    global _grader
    _grader = grader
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


def _work(submission: Submission) -> Graded | Judging:
    """A thread leaves the judging to the main thread, where a judge can be stopped at its time limit."""
    return _grader(submission) if CAN_FORK else _grader.run(submission)


def _follow_parent() -> None:
    """Leave Ctrl-C to the parent, and end when it ends, however it does."""

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    gc.freeze()  # The collector would otherwise touch, and so copy, every page of the parent's.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
