"""Each notebook's last run and each student's last verdicts, in `kept/` in the work folder.

They are a cache. A file is used only if it is whole, has the right shape and fits its key.
"""

import gzip
import json
import os
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeVar

import nbformat
from pydantic import BaseModel

from autograder.base.files import digest, write_whole
from autograder.core import cells
from autograder.core.model import Job, Note, Run
from autograder.grading.judge.checks import Memory
from autograder.grading.judge.tests import Reference
from autograder.grading.run import Runner
from binclass.checks.judging import FAULT, Observation, Verdict

Shape = TypeVar("Shape", bound=BaseModel)


class _Cell(BaseModel):
    execution_count: int | None
    outputs: list[dict[str, Any]]


class _Run(BaseModel):
    key: str
    cell_seconds: float
    loaded: dict[str, str]
    cells: list[_Cell]
    observations: dict[str, Observation]
    notes: tuple[Note, ...]
    seconds: float


class _Verdicts(BaseModel):
    by_key: dict[str, Verdict]


@dataclass(frozen=True)
class Kept:
    folder: Path
    runner: Runner
    key: str  # Of what every run depends on, whatever its notebook does.
    is_afresh: bool = False  # Students' notebooks run again, kept or not.
    _file_digests: dict[Path, str] = field(default_factory=dict)

    def run(self, job: Job, student_id: str, notebook: str) -> Run:
        path = self.folder / "students" / student_id / f"{notebook}.run.gz"
        return self._run(job, path, is_afresh=self.is_afresh)

    def reference(self, job: Job, name: str) -> Reference:
        """`name` tells this solution's file from the others'."""
        # A failure may not happen again, so only a sound run is kept.
        run = self._run(job, self.folder / "solutions" / f"{name}.run.gz", _is_sound)
        return Reference.from_run(run)

    @contextmanager
    def verdicts(self, memory: Memory, student_id: str) -> Iterator[None]:
        """Meanwhile `memory` knows this student's last verdicts. Those that are asked for replace them."""
        path = self.folder / "students" / student_id / "verdicts.gz"
        kept = None if self.is_afresh else _read(path, _Verdicts)
        earlier = kept.by_key if kept else {}
        with memory.knowing(earlier) as used:
            yield
        if used != earlier:
            _write(path, _Verdicts(by_key=used))

    def _run(
        self, job: Job, path: Path, may_keep: Callable[[Run], bool] = bool, *, is_afresh: bool = False
    ) -> Run:
        key = self._key_of(job)
        kept = None if is_afresh else _read(path, _Run)
        if (
            kept
            and kept.key == key
            and len(kept.cells) == len(_code_cells(job.notebook))
            and self._holds(kept)
        ):
            return _restored(kept, job)
        run = self.runner.run(job)
        has_fault = run.fault or any(each.kind == FAULT for each in run.observations.values())
        if run.loaded and not has_fault and may_keep(run):
            _write(path, _stored(run, key, self.runner.plan.limits.cell_seconds))
        return run

    def _holds(self, kept: _Run) -> bool:
        """More time changes nothing for a run that was never stopped."""
        limit, installed = self.runner.plan.limits.cell_seconds, self.runner.installed
        was_stopped = any(note.attention for note in kept.notes)
        fits_limit = kept.cell_seconds == limit or (kept.cell_seconds < limit and not was_stopped)
        return fits_limit and installed is not None and installed.states(kept.loaded) == kept.loaded

    def _key_of(self, job: Job) -> str:
        """Of the notebook, only what the runner reads: no prose, and no points."""
        code = [
            (cell.source, cells.is_test(cell), cells.grade_id(cell), cell.metadata.get("tags") or [])
            for cell in _code_cells(job.notebook)
        ]
        plan, kernel = self.runner.plan, job.notebook.metadata.get("kernelspec", {})
        limits = vars(replace(plan.limits, cell_seconds=0))
        runner = [limits, plan.without, bool(self.runner.warm_parent), os.environ.get("TZ")]
        notebook = [code, kernel.get("name"), kernel.get("language")]
        files = {name: self._digest_of(file) for name, file in sorted(job.files.items())}
        return digest([self.key, json.dumps([runner, vars(job) | {"notebook": notebook, "files": files}])])

    def _digest_of(self, file: Path | bytes) -> str:
        if isinstance(file, bytes):
            return digest([file])
        if file not in self._file_digests:
            self._file_digests[file] = digest([file.read_bytes(), str(file.stat().st_mode & 0o100)])
        return self._file_digests[file]


def _is_sound(run: Run) -> bool:
    return Reference.from_run(run).is_sound


def _code_cells(notebook: nbformat.NotebookNode) -> list[nbformat.NotebookNode]:
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def _stored(run: Run, key: str, cell_seconds: float) -> _Run:
    return _Run(
        key=key,
        cell_seconds=cell_seconds,
        loaded=dict(run.loaded),
        cells=[_Cell(**cell) for cell in _code_cells(run.notebook)],
        observations=dict(run.observations),
        notes=run.notes,
        seconds=run.seconds,
    )


def _restored(kept: _Run, job: Job) -> Run:
    notebook = nbformat.from_dict(job.notebook)
    for cell, results in zip(_code_cells(notebook), kept.cells, strict=True):
        cell.update(nbformat.from_dict(vars(results)))
    return Run(notebook, kept.observations, kept.notes, "", kept.seconds, kept.loaded, is_kept=True)


def _read(path: Path, shape: type[Shape]) -> Shape | None:
    """JSON, so that nothing in it is ever executed. gzip's checksum finds any damage."""
    try:
        return shape.model_validate(json.loads(gzip.decompress(path.read_bytes())))
    except (OSError, EOFError, zlib.error, ValueError, RecursionError):
        return None


def _write(path: Path, content: BaseModel) -> None:
    with suppress(OSError, RecursionError):
        write_whole(path, gzip.compress(json.dumps(content, default=vars).encode(), compresslevel=1))
