"""What the runner is given. The solution, the handout and a submission all get the same surroundings."""

import json
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from nbformat import NotebookNode

from autograder.core import cells
from autograder.core.assignment import Assignment, Template
from autograder.core.model import Job
from autograder.grading.judge.checks import Checks
from autograder.grading.run.installed import code_of


def job_for(
    assignment: Assignment,
    checks: Checks,
    notebooks: Mapping[str, NotebookNode],
    name: str,
    files: Mapping[str, Path],
) -> Job:
    """Runs the notebook of this name. If it may `%run` the same person's others, they lie beside it."""
    job = Job(
        assignment.name, notebooks[name], checks.probes_in(notebooks[name]), files, variant=checks.variant
    )
    others = [each for each in assignment.templates if each.name in notebooks and each.name != name]
    # Without them, its run need not be repeated when one of them changes.
    if not any(word in code for code in code_of(job) for word in ("ipynb", *(each.name for each in others))):
        return job
    beside = {f"{each.name}.ipynb": _file_with_released_tests(notebooks[each.name], each) for each in others}
    return replace(job, files={**files, **beside})


def solution_job(assignment: Assignment, checks: Checks, name: str) -> Job:
    notebooks = {template.name: template.source for template in assignment.templates}
    return job_for(assignment, checks, notebooks, name, assignment.files)


def _file_with_released_tests(notebook: NotebookNode, template: Template) -> bytes:
    """A student's code can read this file, so it holds no hidden test and no mark scheme."""
    released = {cells.grade_id(cell): cell for cell in template.released.cells if cells.is_protected(cell)}
    shown = [released.get(cells.grade_id(cell), cell) for cell in notebook.cells]
    if notebook.nbformat_minor >= 5:
        shown = [{**cell, "id": f"cell-{place}"} for place, cell in enumerate(shown)]
    return json.dumps({**notebook, "cells": shown}).encode()
