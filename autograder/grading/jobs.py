"""What the runner is given. The solution, the handout and a submission all get the same surroundings."""

import json
from collections.abc import Mapping
from pathlib import Path

from nbformat import NotebookNode

from autograder.core import cells
from autograder.core.assignment import Assignment, Template
from autograder.core.model import Job
from autograder.grading.judge.checks import Checks


def job_for(
    assignment: Assignment,
    checks: Checks,
    notebooks: Mapping[str, NotebookNode],
    name: str,
    files: Mapping[str, Path],
) -> Job:
    """Runs the notebook of this name. The same person's other notebooks lie beside it, for `%run`."""
    beside = {
        f"{template.name}.ipynb": _file_with_released_tests(notebooks[template.name], template)
        for template in assignment.templates
        if template.name in notebooks and template.name != name
    }
    return Job(assignment.name, notebooks[name], checks.probes_in(notebooks[name]), {**files, **beside})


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
