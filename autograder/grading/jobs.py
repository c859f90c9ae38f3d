"""What the runner is given, and the cache of what it gave back, in `kept/` in the work folder.

The solution, the handout and a submission all get the same surroundings.
"""

import gzip
import json
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import nbformat
from nbformat import NotebookNode
from pydantic import BaseModel

from autograder.base.files import digest, write_whole
from autograder.core import cells
from autograder.core.assignment import Assignment, Template
from autograder.core.model import Job, Note, Run
from autograder.grading.judge.checks import Checks
from autograder.grading.judge.tests import Reference, public_name
from binclass.checks.judging import FAULT, Observation

SCRIPTS = (".py", ".ipy", ".ipynb")


def job_for(
    assignment: Assignment,
    checks: Checks,
    notebooks: Mapping[str, NotebookNode],
    name: str,
    files: Mapping[str, Path],
) -> Job:
    """Runs the notebook of this name. If it may open or `%run` a notebook, the person's lie beside it."""
    job = Job(
        assignment.name, notebooks[name], checks.probes_in(notebooks[name]), files, variant=checks.variant
    )
    templates = [each for each in assignment.templates if each.name in notebooks]
    words = ["ipynb", *(each.name for each in templates if each.name != name)]
    # Without them, its run need not be repeated when their text changes.
    if not any(word in code for code in _code_of(job.notebook, files) for word in words):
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
    written = []
    for place, cell in enumerate(notebook.cells):
        metadata = {
            key: each for key, each in cell.metadata.items() if key not in (cells.RAN, cells.SAVED_OUTPUTS)
        }
        written.append(
            {**cell, "metadata": metadata} | ({"id": f"cell-{place}"} if notebook.nbformat_minor >= 5 else {})
        )
    return json.dumps({**notebook, "cells": written}).encode()


def _code_of(notebook: NotebookNode, files: Mapping[str, Path]) -> Iterator[str]:
    yield from (cell.source for cell in _code_cells(notebook))
    yield from (
        path.read_bytes().decode(errors="replace") for name, path in files.items() if name.endswith(SCRIPTS)
    )


def _code_cells(notebook: NotebookNode) -> list[NotebookNode]:
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def hiding_tests(run: Run, job: Job, template: Template, run_again: Callable[[Job], Run]) -> Run:
    """Once a hidden test has run, the student's code can print it. So the notebook may run again without it.

    The later outputs then come from that run. The tests' results stay those of the first.
    """
    public = as_released(job.notebook, template)
    hidden = [
        place
        for place, (cell, released) in enumerate(zip(job.notebook.cells, public.cells, strict=True))
        if cell.cell_type == "code"
        and cell.source != released.source
        and cells.grade_id(cell) not in job.probes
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
            cell.outputs = [
                *(each for each in cell.outputs if each.output_type != "error"),
                public_error or bare,
            ]
        if cells.is_test(cell) and error and not public_error:
            cell.metadata.pop(cells.RAN, None)  # What raised is not what the student ran.
    notes = dict.fromkeys([*shown.notes, *(note for note in run.notes if note.attention)])
    return replace(
        shown,
        notebook=run.notebook,
        notes=tuple(notes),
        seconds=run.seconds + shown.seconds,
        is_kept=run.is_kept,
    )


def _is_read(cell: NotebookNode, is_hidden: bool) -> bool:
    """Whether anything but a test's points is taken from its outputs."""
    if not cells.is_test(cell):
        return bool(cell.get("outputs"))
    error = cells.error_in(cell)
    return bool(
        error and (not is_hidden or (cell.metadata.get(cells.RAN) and error.ename != "AssertionError"))
    )


class _StoredCell(BaseModel):
    execution_count: int | None
    outputs: list[dict[str, Any]]


class _StoredRun(BaseModel):
    key: str
    cell_seconds: float
    cells: list[_StoredCell]
    observations: dict[str, Observation]
    notes: tuple[Note, ...]
    seconds: float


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

    def run(
        self, job: Job, name: str, may_keep: Callable[[Run], bool] = bool, *, is_afresh: bool = False
    ) -> Run:
        path, key = self.folder / f"{name}.run.gz", self._key_of(job)
        stored = None if is_afresh else _read(path)
        if stored and stored.key == key and self._fits_limit(stored):
            notebook = nbformat.from_dict(job.notebook)
            for cell, results in zip(_code_cells(notebook), stored.cells, strict=True):
                cell.update(nbformat.from_dict(vars(results)))
            return Run(notebook, stored.observations, stored.notes, "", stored.seconds, is_kept=True)
        run = self.run_anew(job)
        has_fault = run.fault or any(each.kind == FAULT for each in run.observations.values())
        # The key knows nothing of another kernel's libraries.
        is_ours = job.notebook.metadata.get("kernelspec", {}).get("name", "python3") == "python3"
        if is_ours and not has_fault and may_keep(run):
            self._write(path, key, run)
        return run

    def _fits_limit(self, stored: _StoredRun) -> bool:
        """More time changes nothing for a run that was never stopped."""
        was_stopped = any(note.attention for note in stored.notes)
        return stored.cell_seconds == self.cell_seconds or (
            stored.cell_seconds < self.cell_seconds and not was_stopped
        )

    def _key_of(self, job: Job) -> str:
        """Of the notebook, only what the runner reads: no prose, and no points."""
        code = [
            (
                cell.source,
                cells.is_test(cell),
                cells.grade_id(cell),
                cell.metadata.get("tags") or [],
                cells.input_lines(cell),
            )
            for cell in _code_cells(job.notebook)
        ]
        kernel = job.notebook.metadata.get("kernelspec", {}).get("name")
        files = {name: self._digest_of(file) for name, file in sorted(job.files.items())}
        return digest([self.key, json.dumps(vars(job) | {"notebook": [code, kernel], "files": files})])

    def _digest_of(self, file: Path | bytes) -> str:
        if isinstance(file, bytes):
            return digest([file])
        if file not in self._file_digests:
            self._file_digests[file] = digest([file.read_bytes(), str(file.stat().st_mode & 0o100)])
        return self._file_digests[file]

    def _write(self, path: Path, key: str, run: Run) -> None:
        stored = _StoredRun(
            key=key,
            cell_seconds=self.cell_seconds,
            cells=[_StoredCell(**cell) for cell in _code_cells(run.notebook)],
            observations=dict(run.observations),
            notes=run.notes,
            seconds=run.seconds,
        )
        with suppress(OSError, RecursionError):
            write_whole(path, gzip.compress(json.dumps(stored, default=vars).encode(), compresslevel=1))


def _read(path: Path) -> _StoredRun | None:
    """JSON, so that nothing in it is ever executed. gzip's checksum finds any damage."""
    try:
        return _StoredRun.model_validate(json.loads(gzip.decompress(path.read_bytes())))
    except (OSError, EOFError, zlib.error, ValueError, RecursionError):
        return None
