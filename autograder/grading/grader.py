"""One submission's way through repair, run and judge."""

import traceback
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from autograder.core.assignment import Assignment, Template
from autograder.core.course import Course
from autograder.core.model import Graded, Job, Note, Presence, Repaired, Run, Submission
from autograder.core.notebook_file import UnreadableNotebook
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

    @classmethod
    def prepare(
        cls, course: Course, assignment: Assignment, checks: Checks, runner: Runner, key: str
    ) -> "Grader":
        """Runs the reference solutions, unless the work folder has what the probes saw in them."""

        def reference(template: Template) -> Reference:
            job = Job(assignment.name, template.source, checks.probes_in(template.source), assignment.files)
            return reference_of(course, assignment, template, key, lambda: runner.run(job))

        with ThreadPoolExecutor(2) as threads:
            references = threads.map(reference, assignment.templates)
            named = {
                template.name: each for template, each in zip(assignment.templates, references, strict=True)
            }
        return cls(assignment, checks, runner, named)

    def __call__(self, submission: Submission) -> Graded:
        templates = self.assignment.templates
        try:
            notebooks = tuple(
                judge(repaired, self._run(repaired), template, self.checks, self.references[template.name])
                for repaired, template in zip(repair(submission, templates), templates, strict=True)
            )
        except UnreadableNotebook as cause:
            return Graded(submission, failure=Note(str(cause)))
        except Exception as error:
            return Graded.fault(submission, traceback.format_exception_only(error)[-1].strip()[:300])
        return Graded(submission, notebooks)

    def _run(self, repaired: Repaired) -> Run:
        if repaired.presence is not Presence.SUBMITTED:
            return Run(repaired.notebook)
        probes, files = self.checks.probes_in(repaired.notebook), self.assignment.files_with(repaired.files)
        return self.runner.run(Job(self.assignment.name, repaired.notebook, probes, files))
