"""One submission's way through repair, run and judge."""

import traceback
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from dataclasses import dataclass

from nbformat import NotebookNode

from autograder.core.assignment import Assignment, Template
from autograder.core.course import Course
from autograder.core.handouts import Handouts, load_handouts
from autograder.core.model import Graded, Note, Presence, Repaired, Run, Submission
from autograder.core.notebook_file import UnreadableNotebook
from autograder.grading.jobs import job_for, solution_job
from autograder.grading.judge import judge
from autograder.grading.judge.checks import Checks
from autograder.grading.judge.reference import Reference
from autograder.grading.kept import Kept
from autograder.grading.repair import repair
from autograder.grading.run import Runner


@dataclass(frozen=True)
class Grader:
    assignment: Assignment
    checks: Checks
    runner: Runner
    references: Mapping[str, Reference]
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

        def reference(template: Template) -> Reference:
            return kept.reference(solution_job(assignment, checks, template.name), template.name)

        with ThreadPoolExecutor(2) as threads:
            references = threads.map(reference, assignment.templates)
            named = {
                template.name: each for template, each in zip(assignment.templates, references, strict=True)
            }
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
        notebooks = []
        for each, template in zip(repaired, self.assignment.templates, strict=True):
            run = self._run(submission.student_id, each, handed_in)
            notebooks.append(judge(each, run, template, self.checks, self.references[template.name]))
        return Graded(submission, tuple(notebooks))

    def _run(self, student: str, repaired: Repaired, handed_in: Mapping[str, NotebookNode]) -> Run:
        if repaired.name not in handed_in:
            return Run(repaired.notebook)
        files = self.assignment.files_with(repaired.files)
        job = job_for(self.assignment, self.checks, handed_in, repaired.name, files)
        return self.kept.run(job, student, repaired.name) if self.kept else self.runner.run(job)
