"""The six stages in a row: intake → repair → run → judge → record → report."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from autograder.base.errors import CourseError
from autograder.core.assignment import Assignment
from autograder.core.course import Course
from autograder.core.model import Graded, Submission
from autograder.core.results import ClassResults
from autograder.grading.export import write_outputs
from autograder.grading.grader import Grader
from autograder.grading.intake import collect
from autograder.grading.judge.checks import Checks
from autograder.grading.judge.reference import grading_key
from autograder.grading.record.database import open_gradebook
from autograder.grading.record.freshness import fingerprint, stale
from autograder.grading.record.identity import record_identities
from autograder.grading.record.questions import record_questions, save_overview
from autograder.grading.record.reading import read_results
from autograder.grading.record.scores import Recorder
from autograder.grading.run import Runner
from autograder.grading.workers import grade_all
from autograder.lms.deadlines import load_deadline, write_example
from autograder.lms.roster import load_roster

Progress = Callable[[Iterable[Graded], int], Iterable[Graded]]


@dataclass(frozen=True)
class Grading:
    before: ClassResults
    after: ClassResults
    graded: int
    skipped: int
    remarks: tuple[str, ...]


def grade(
    course: Course,
    name: str,
    path: Path | None,
    runner: Runner,
    *,
    jobs: int,
    timeout: float,
    student: str | None = None,
    progress: Progress = lambda results, total: results,
) -> Grading:
    assignment = Assignment.load(course, name)
    roster, deadline = load_roster(course), load_deadline(course, name)
    checks = Checks.load(course.root, name)
    with open_gradebook(course) as gradebook:
        write_example(course)
        before = read_results(gradebook, name, roster)
        intake = collect(course, assignment, path, roster)
        _require_work(intake.submissions, name, path, student)
        remarks = [*intake.remarks, *record_questions(gradebook, course, assignment)]
        save_overview(gradebook, assignment, checks.titles, intake.strays)
        record_identities(gradebook, course, name, intake.submissions)

        key = grading_key(course, name)
        fingerprints = {each.student_id: fingerprint(each, key) for each in intake.submissions}
        outdated = stale(gradebook, course, name, fingerprints, timeout)
        wanted = {student} if student else outdated
        recorder = Recorder(gradebook, course, assignment)
        recorder.mark_outdated(outdated | wanted)
        if due := [each for each in intake.submissions if each.student_id in wanted]:
            grader = Grader.prepare(course, assignment, checks, runner, key)
            with closing(grade_all(grader, due, jobs)) as results:
                for graded in progress(results, len(due)):
                    recorder.save(graded, fingerprints[graded.submission.student_id], timeout)

        after, later_remarks = write_outputs(gradebook, course, assignment, roster, deadline)
    return Grading(before, after, len(due), len(fingerprints) - len(due), (*remarks, *later_remarks))


def _require_work(
    submissions: Sequence[Submission], name: str, path: Path | None, student: str | None
) -> None:
    ids = [each.student_id for each in submissions]
    if not ids and path is None:
        raise CourseError(f"Nobody has submitted {name} to the exchange. To grade a download, give its path.")
    if student and student not in ids:
        known = ", ".join(sorted(ids)[:8]) + (", …" if len(ids) > 8 else "")
        raise CourseError(f"No submission of {name} has the student id {student}. The ids are: {known}")
