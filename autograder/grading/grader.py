"""Each submission's way through repair, run and judge, and the cache of runs in `kept/`."""

import gc
import gzip
import json
import multiprocessing
import os
import shutil
import signal
import sys
import threading
import traceback
import zlib
from collections import deque
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from concurrent import futures
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import nbformat
from nbformat import NotebookNode
from pydantic import BaseModel

from autograder.base.files import digest, write_whole
from autograder.base.names import safe_id
from autograder.core import cells
from autograder.core.assignment import Assignment, Template, load_handouts
from autograder.core.course import Course
from autograder.core.model import Graded, Job, Note, Presence, Repaired, Run, Submission
from autograder.core.notebook_file import UnreadableNotebook
from autograder.grading.judge.checks import Checks
from autograder.grading.judge.notebook import NotebookTests, Reference, judge, public_name
from autograder.grading.repair import repair
from autograder.grading.run import Runner
from binclass.checks.judging import FAULT, Observation

Judging = Callable[[], Graded]  # What is left to do once a submission's code has run.
Notebooks = Mapping[str, NotebookNode]  # One person's, by name.
STUDENTS = "students"  # The folder of their runs in the cache.


class Grader:
    """It starts by running the reference solutions, unless their runs are kept. `key` is `Keys.run`."""

    def __init__(self, course: Course, source: Assignment, checks: Checks, runner: Runner, key: str) -> None:
        self.assignment, self.checks, self.handouts = source, checks, load_handouts(course, source)
        limits, escapes = runner.plan.limits, runner.require_confinement(course.real_workdir)
        settings = [replace(limits, cell_seconds=0), escapes, bool(runner.warm_parent), os.environ.get("TZ")]
        key = digest([key, repr(settings)])
        self.runs = KeptRuns(course.kept(source.name), runner.run, key, limits.cell_seconds)

        def reference(notebook: str, variant: str) -> Reference:
            job = solution_job(source, checks.by_variant[variant], notebook)
            return self.runs.reference(job, notebook)

        pairs = [(each.name, variant) for each in source.templates for variant in checks.by_variant]
        with futures.ThreadPoolExecutor(2) as threads:
            self.references = dict(zip(pairs, threads.map(lambda pair: reference(*pair), pairs), strict=True))

    def forget_runs(self, student_id: str) -> None:
        shutil.rmtree(self.runs.folder / STUDENTS / safe_id(student_id), ignore_errors=True)

    def run(self, submission: Submission) -> Judging:
        try:
            return partial(self._judge, submission, list(self._run_notebooks(submission)))
        except Exception as error:
            return partial(_failure, submission, error)

    def _run_notebooks(self, submission: Submission) -> Iterator[tuple[Repaired, NotebookTests]]:
        assignment, variants, owner = self.assignment, self.checks.variant_list, submission.student_id
        repaired = repair(submission, assignment.templates, self.handouts)
        handed_in = {each.name: each.notebook for each in repaired if each.presence is Presence.SUBMITTED}
        typed = {name: variants.typed_in(notebook) for name, notebook in handed_in.items()}
        folder = f"{STUDENTS}/{safe_id(owner)}"
        otherwise = next(filter(None, [*typed.values(), variants.of(owner), *self.checks.by_variant]), "")
        for each, template in zip(repaired, assignment.templates, strict=True):
            checks, run = self.checks.by_variant[typed.get(each.name) or otherwise], Run(each.notebook)
            if checks.variant and not any(typed.values()):
                note = Note(f"No student id is typed, so it is graded on the variant of {owner}.")
                each = replace(each, notes=(*each.notes, note))
            if each.name in handed_in:
                job = job_for(assignment, checks, handed_in, each.name, assignment.files_with(each.files))
                run_again = partial(self.runs.run, name=f"{folder}/released/{each.name}")
                run = hiding_tests(self.runs.run(job, f"{folder}/{each.name}"), job, template, run_again)
            yield each, NotebookTests(run, template, checks, self.references[template.name, checks.variant])

    def _judge(self, submission: Submission, notebooks: Sequence[tuple[Repaired, NotebookTests]]) -> Graded:
        def variants(notebook: str) -> list[tuple[Checks, Reference]]:
            return [(each, self.references[notebook, name]) for name, each in self.checks.by_variant.items()]

        try:
            judged = tuple(judge(each, tests, variants(each.name)) for each, tests in notebooks)
        except Exception as error:
            return _failure(submission, error)
        return Graded(submission, judged)


def _failure(submission: Submission, error: Exception) -> Graded:
    if isinstance(error, UnreadableNotebook):
        return Graded(submission, failure=Note(str(error)))
    return Graded.fault(submission, traceback.format_exception_only(error)[-1].strip()[:300])


# What the runner is given. The solution, the handout and a submission all get the same surroundings.


def job_for(
    assignment: Assignment, checks: Checks, notebooks: Notebooks, name: str, files: Mapping[str, Path]
) -> Job:
    """Runs the notebook of this name. If it may open or `%run` a notebook, the person's lie beside it."""
    notebook, templates = notebooks[name], [each for each in assignment.templates if each.name in notebooks]
    job = Job(assignment.name, notebook, checks.probes_in(notebook), files, variant=checks.variant)
    scripts = (path.read_bytes() for file, path in files.items() if file.endswith((".py", ".ipy", ".ipynb")))
    code = [cell.source for cell in _code_cells(notebook)]
    code += (each.decode(errors="replace") for each in scripts)
    words = ["ipynb", *(each.name for each in templates if each.name != name)]
    # Without them, its run need not be repeated when their text changes.
    if not any(word in text for text in code for word in words):
        return job
    beside = {f"{each.name}.ipynb": _as_file(as_released(notebooks[each.name], each)) for each in templates}
    return replace(job, files={**files, **beside})


def solution_job(assignment: Assignment, checks: Checks, name: str) -> Job:
    notebooks = {template.name: template.source for template in assignment.templates}
    return job_for(assignment, checks, notebooks, name, assignment.files)


def as_released(notebook: NotebookNode, template: Template) -> NotebookNode:
    """With the instructor's cells as students have them: no hidden test, and no mark scheme."""
    released = {cells.grade_id(cell): cell for cell in template.released.cells if cells.is_protected(cell)}
    return NotebookNode(notebook, cells=[released.get(cells.grade_id(cell), cell) for cell in notebook.cells])


def _as_file(notebook: NotebookNode) -> bytes:
    written, ours = [], (cells.RAN, cells.SAVED_OUTPUTS)
    for place, cell in enumerate(notebook.cells):
        own_id = {"id": f"cell-{place}"} if notebook.nbformat_minor >= 5 else {}
        metadata = {key: each for key, each in cell.metadata.items() if key not in ours}
        written.append({**cell, "metadata": metadata, **own_id})
    return json.dumps({**notebook, "cells": written}).encode()


def _code_cells(notebook: NotebookNode) -> list[NotebookNode]:
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def hiding_tests(run: Run, job: Job, template: Template, run_again: Callable[[Job], Run]) -> Run:
    """Once a hidden test has run, the student's code can print it. So the notebook may run again without it.

    The later outputs then come from that run. The tests' results stay those of the first.
    """
    public = as_released(job.notebook, template)
    hidden = [
        at
        for at, cell in enumerate(job.notebook.cells)
        if cell.cell_type == "code" and cell.source != public.cells[at].source
        if cells.grade_id(cell) not in job.probes
    ]
    if not hidden or run.fault:
        return run
    later = range(hidden[0], len(public.cells))
    if not (run.notes or job.probes or any(_is_read(run.notebook.cells[at], at in hidden) for at in later)):
        return run
    shown = run_again(replace(job, notebook=public))
    for place in later:
        cell, other = run.notebook.cells[place], shown.notebook.cells[place]
        error, public_error = cells.error_in(cell), cells.error_in(other)
        if cell.cell_type == "code" and not cells.is_test(cell):
            cell.outputs = other.outputs
        elif error and place not in hidden:
            bare = NotebookNode(error, ename=public_name(error.ename), evalue="", traceback=[])
            others = [each for each in cell.outputs if each.output_type != "error"]
            cell.outputs = [*others, public_error or bare]
        if cells.is_test(cell) and error and not public_error:
            cell.metadata.pop(cells.RAN, None)  # What raised is not what the student ran.
    notes = tuple(dict.fromkeys([*shown.notes, *(note for note in run.notes if note.attention)]))
    seconds = run.seconds + shown.seconds
    return replace(shown, notebook=run.notebook, notes=notes, seconds=seconds, is_kept=run.is_kept)


def _is_read(cell: NotebookNode, is_hidden: bool) -> bool:
    """Whether anything but a test's points is taken from its outputs."""
    if not cells.is_test(cell):
        return bool(cell.get("outputs"))
    if (error := cells.error_in(cell)) is None:
        return False
    return not is_hidden or (bool(cell.metadata.get(cells.RAN)) and error.ename != "AssertionError")


# The cache holds JSON, so that nothing in it is ever executed. gzip's checksum finds any damage.


class _StoredRun(BaseModel):
    key: str
    cell_seconds: float
    cells: list[tuple[int | None, list[dict[str, Any]]]]  # Each code cell's execution count and outputs.
    observations: dict[str, Observation]
    notes: tuple[Note, ...]
    seconds: float

    def holds_with(self, cell_seconds: float) -> bool:
        """More time changes nothing for a run that was never stopped."""
        was_stopped = any(note.attention for note in self.notes)
        return cell_seconds == self.cell_seconds or (cell_seconds > self.cell_seconds and not was_stopped)


@dataclass(frozen=True)
class KeptRuns:
    """Each notebook's last run. A file is used only if it is whole, has the right shape and fits its key."""

    folder: Path
    run_anew: Callable[[Job], Run]
    key: str  # Of all that a run depends on, apart from its job and its time limit.
    cell_seconds: float = 0
    _file_digests: dict[Path, str] = field(default_factory=dict)

    def reference(self, job: Job, name: str) -> Reference:
        """A failure of the solution may not happen again, so only a sound run is kept."""
        name = f"solutions/{job.variant}/{name}"
        return Reference.from_run(self.run(job, name, lambda run: Reference.from_run(run).is_sound))

    def run(self, job: Job, name: str, may_keep: Callable[[Run], bool] = bool) -> Run:
        path, key = self.folder / f"{name}.run.gz", self._key_of(job)
        with suppress(OSError, EOFError, zlib.error, ValueError, RecursionError):
            stored = _StoredRun.model_validate(json.loads(gzip.decompress(path.read_bytes())))
            if stored.key == key and stored.holds_with(self.cell_seconds):
                notebook = nbformat.from_dict(job.notebook)
                for cell, (count, outputs) in zip(_code_cells(notebook), stored.cells, strict=True):
                    cell.execution_count, cell.outputs = count, nbformat.from_dict(outputs)
                return Run(notebook, stored.observations, stored.notes, "", stored.seconds, is_kept=True)
        run = self.run_anew(job)
        has_fault = run.fault or any(each.kind == FAULT for each in run.observations.values())
        # The key knows nothing of another kernel's libraries.
        is_ours = job.notebook.metadata.get("kernelspec", {}).get("name", "python3") == "python3"
        if is_ours and not has_fault and may_keep(run):
            results = [(cell.execution_count, cell.outputs) for cell in _code_cells(run.notebook)]
            stored = _StoredRun(key=key, cell_seconds=self.cell_seconds, cells=results, **vars(run))
            with suppress(OSError, RecursionError):
                write_whole(path, gzip.compress(json.dumps(stored, default=vars).encode(), compresslevel=1))
        return run

    def _key_of(self, job: Job) -> str:
        """Of the notebook, only what the runner reads: no prose, and no points."""
        code = []
        for cell in _code_cells(job.notebook):
            tags, typed = cell.metadata.get("tags") or [], cells.input_lines(cell)
            code.append((cell.source, cells.is_test(cell), cells.grade_id(cell), tags, typed))
        kernel = job.notebook.metadata.get("kernelspec", {}).get("name")
        files = {name: self._digest_of(file) for name, file in sorted(job.files.items())}
        return digest([self.key, json.dumps(vars(job) | {"notebook": [code, kernel], "files": files})])

    def _digest_of(self, file: Path | bytes) -> str:
        if isinstance(file, bytes):
            return digest([file])
        if file not in self._file_digests:
            self._file_digests[file] = digest([file.read_bytes(), str(file.stat().st_mode & 0o100)])
        return self._file_digests[file]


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
    with _pool(grader, jobs) as pool, suppress(futures.BrokenExecutor):
        while waiting or running:
            # One spare for each worker keeps it busy while results are saved, and memory flat.
            while waiting and len(running) < 2 * jobs:
                running[pool.submit(_work, waiting[0])] = waiting[0]
                waiting.popleft()
            for future in futures.wait(running, return_when=futures.FIRST_COMPLETED).done:
                result = future.result()
                yield result if isinstance(result, Graded) else result()
                del running[future]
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
    judging = _grader.run(submission)
    return judging() if CAN_FORK else judging


def _follow_parent() -> None:
    """Leave Ctrl-C to the parent, and end when it ends, however it does."""

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    gc.freeze()  # The collector would otherwise touch, and so copy, every page of the parent's.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
