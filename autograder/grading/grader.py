"""One submission's way through repair, run and judge."""

import traceback
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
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
from autograder.grading.judge.reference import Reference, reference_of
from autograder.grading.repair import repair
from autograder.grading.run import Runner


@dataclass(frozen=True)
class Grader:
    assignment: Assignment
    checks: Checks
    runner: Runner
    references: Mapping[str, Reference]
    handouts: Handouts | None = None

    @classmethod
    def prepare(
        cls, course: Course, assignment: Assignment, checks: Checks, runner: Runner, key: str
    ) -> "Grader":
        """Runs the reference solutions, unless the work folder has what the probes saw in them."""

        def reference(template: Template) -> Reference:
            job = solution_job(assignment, checks, template.name)
            return reference_of(course, assignment, template, key, lambda: runner.run(job))

        with ThreadPoolExecutor(2) as threads:
            references = threads.map(reference, assignment.templates)
            named = {
                template.name: each for template, each in zip(assignment.templates, references, strict=True)
            }
        return cls(assignment, checks, runner, named, load_handouts(course, assignment))

    def __call__(self, submission: Submission) -> Graded:
        try:
            repaired = repair(submission, self.assignment.templates, self.handouts)
            handed_in = {each.name: each.notebook for each in repaired if each.presence is Presence.SUBMITTED}
            notebooks = tuple(
                judge(each, self._run(each, handed_in), template, self.checks, self.references[template.name])
                for each, template in zip(repaired, self.assignment.templates, strict=True)
            )
        except UnreadableNotebook as cause:
            return Graded(submission, failure=Note(str(cause)))
        except Exception as error:
            return Graded.fault(submission, traceback.format_exception_only(error)[-1].strip()[:300])
        return Graded(submission, notebooks)

    def _run(self, repaired: Repaired, handed_in: Mapping[str, NotebookNode]) -> Run:
        if repaired.name not in handed_in:
            return Run(repaired.notebook)
        files = self.assignment.files_with(repaired.files)
        return self.runner.run(job_for(self.assignment, self.checks, handed_in, repaired.name, files))
