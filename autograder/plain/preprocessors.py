"""Two steps of nbgrader's Autograde, extended to run the probes and the judges."""

import json
import tempfile
from functools import cache
from operator import itemgetter
from pathlib import Path
from typing import Any

import nbformat
from nbformat import NotebookNode
from nbgrader import preprocessors

from autograder.base.files import write_whole
from autograder.core import cells
from autograder.core.assignment import Assignment
from autograder.core.course import Course
from autograder.core.model import Job, Run
from autograder.core.variants import stamp
from autograder.grading.grader import KeptRuns, solution_job
from autograder.grading.judge.checks import Checks
from autograder.grading.judge.notebook import NotebookTests, remove_reports
from autograder.grading.keys import Keys
from autograder.grading.run import modules_to_close
from autograder.plain import OBSERVATION
from binclass.checks.judging import FAULT, MISTAKE, Observation, Outcome

KERNEL = "__import__('importlib').import_module('autograder.plain')"
UNSCORED = "could_not_be_checked"


class ExecuteAndJudge(preprocessors.Execute):
    """Runs each probe in place of its test cell, and leaves the judge's points as that cell's value."""

    def preprocess(self, nb: NotebookNode, resources: Any = None, km: Any = None) -> tuple[NotebookNode, Any]:
        course = Course.load(Path(self.config.CourseDirectory.root))
        name, notebook, student = itemgetter("assignment", "notebook", "student")(resources["nbgrader"])
        key = Keys.of(course, name).score
        assignment, checks = _assignment(course.root, name, key), Checks.load(course.root, name)
        checks = checks.by_variant[checks.variant_list.typed_in(nb) or checks.variant_list.of(student)]
        stamp(nb, checks.variant)
        template = next(each for each in assignment.templates if each.name == notebook)

        def run_solution(job: Job) -> Run:
            # Not in the student's folder, where their files could change the right answers for everyone.
            with tempfile.TemporaryDirectory(prefix="course-") as folder:
                for file, given in job.files.items():
                    write_whole(Path(folder, file), given.read_bytes() if isinstance(given, Path) else given)
                elsewhere = {**resources, "metadata": {"path": folder}}
                return self._run(nbformat.from_dict(job.notebook), elsewhere, course, checks)

        # nbgrader's settings decide how it runs, and only the score's key has those.
        runs = KeptRuns(course.kept(name) / "nbgrader", run_solution, key)
        reference = runs.reference(solution_job(assignment, checks, template.name), template.name)
        tests = NotebookTests(self._run(nb, resources, course, checks), template, checks, reference)
        resources[UNSCORED] = []
        for cell in filter(cells.is_test, nb.cells):
            if tests.needs_a_judge(cell) and (verdict := tests.settle(cell)).outcome == Outcome.FAULT:
                self.log.warning("%s is left unscored. %s", cells.grade_id(cell), verdict.message)
                resources[UNSCORED].append(cells.grade_id(cell))
        remove_reports(nb)
        return nb, resources

    def _run(self, notebook: NotebookNode, resources: Any, course: Course, checks: Checks) -> Run:
        assignment, probes = checks.assignment, checks.probes_in(notebook)
        tests = {name: cell for cell in notebook.cells if (name := cells.grade_id(cell)) in probes}
        sources = {name: cell.source for name, cell in tests.items()}
        for name, cell in tests.items():
            inputs = json.dumps(probes[name])
            cell.source = f"{KERNEL}.show_probe(globals(), {assignment!r}, {name!r}, {inputs!r})"
        given = str(course.root), modules_to_close(course.kit_root, assignment), checks.variant
        notebook.cells.insert(0, nbformat.v4.new_code_cell(f"{KERNEL}.set_up_kernel{given!r}"))
        super().preprocess(notebook, resources)
        del notebook.cells[0]
        for name, cell in tests.items():
            cell.source = sources[name]
        return Run(notebook, {name: _observation(cell) for name, cell in tests.items()})


class SaveScores(preprocessors.SaveAutoGrades):
    """A question that could not be checked waits for a marker, where nbgrader would give it 0."""

    def preprocess_cell(self, cell: NotebookNode, resources: Any, index: int) -> tuple[NotebookNode, Any]:
        super().preprocess_cell(cell, resources, index)
        if (name := cells.grade_id(cell)) in resources[UNSCORED]:
            grade = self.gradebook.find_grade(name, self.notebook_id, self.assignment_id, self.student_id)
            grade.auto_score, grade.needs_manual_grade = None, True
            self.gradebook.db.commit()
        return cell, resources


@cache
def _assignment(root: Path, name: str, key: str) -> Assignment:
    """`key` is only for the cache, so that a server that runs for days sees an edited source."""
    return Assignment.load(Course.load(root), name)


def _observation(cell: NotebookNode) -> Observation:
    for output in cell.outputs:
        if OBSERVATION in output.get("data", {}):
            return Observation.from_json(output.data[OBSERVATION])
        if output.get("ename") in ("KeyboardInterrupt", "CellTimeoutError"):
            hint = "Your code did not finish. Does a loop never end?"
            return Observation(MISTAKE, name="time limit", message=hint)
    return Observation(FAULT, message="The probe did not run.")
