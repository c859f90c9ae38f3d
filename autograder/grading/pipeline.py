"""The six stages in a row: intake → repair → run → judge → record → report."""

import glob
import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from autograder.base.errors import CourseError
from autograder.base.names import listing
from autograder.core.assignment import Assignment
from autograder.core.course import Course
from autograder.core.model import Graded, Submission
from autograder.core.results import ClassResults
from autograder.grading.export import current_results, remove_uploads, write_outputs
from autograder.grading.grader import Grader, grade_all
from autograder.grading.intake import collect
from autograder.grading.judge.checks import Checks
from autograder.grading.keys import Keys
from autograder.grading.record.backups import INDEXES
from autograder.grading.record.database import locked, open_gradebook, require_sound
from autograder.grading.record.internals import copy_database
from autograder.grading.record.reading import fingerprint, for_each_person, read_results, stale, withdrawn
from autograder.grading.record.records import overview_of, student_records, update_overview
from autograder.grading.record.scores import Recorder, record_identities, record_questions, save_overview
from autograder.grading.run import Runner
from autograder.lms.deadlines import load_deadline, write_example
from autograder.lms.decisions import load_decisions, owners
from autograder.lms.roster import load_roster

Progress = Callable[[Iterable[Graded], int], Iterable[Graded]]


@dataclass(frozen=True)
class Grading:
    before: ClassResults
    after: ClassResults
    graded: int
    skipped: int
    remarks: tuple[str, ...]
    reused: int = 0  # Notebooks whose kept run was used.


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
    is_timeout_given: bool = True,
    sheets: Sequence[Path] = (),
) -> Grading:
    """`timeout` is the runner's. Unless the user gave it, a larger one of an earlier run is used."""
    assignment = Assignment.load(course, name)
    roster, deadline = load_roster(course), load_deadline(course, name)
    unconfined = runner.require_confinement(course.real_workdir)
    keys = Keys.of(course, name)
    checks = Checks.load(course.root, name)
    decisions = load_decisions(course, name)
    with open_gradebook(course, f"grade {name}") as gradebook:
        write_example(course)
        records = student_records(gradebook, name)
        before = for_each_person(read_results(gradebook, name, roster), records, decisions, roster)
        largest = max(
            timeout, overview_of(gradebook, name).timeout, *(each.timeout for each in records.values())
        )
        intake = collect(course, assignment, path, roster, owners(decisions), sheets)
        _require_work(intake.submissions, name, path)
        remarks = [
            *filter(None, [unconfined]),
            *intake.remarks,
            *record_questions(gradebook, course, assignment),
        ]
        save_overview(gradebook, assignment, checks.titles, intake.strays, checks.variant_list)
        update_overview(gradebook, name, timeout=largest)
        record_identities(gradebook, course, name, intake.submissions)
        if largest > timeout and not is_timeout_given:
            timeout, runner = largest, runner.with_timeout(largest)
            remarks.append(f"The limit for each cell is {timeout:g} s, as in an earlier run.")

        key, aside = keys.score, withdrawn(decisions, student_records(gradebook, name))
        fingerprints = {
            each.student_id: fingerprint(each, key)
            for each in intake.submissions
            if each.student_id not in aside and not each.is_off_roster
        }
        wanted = stale(gradebook, course, name, fingerprints, timeout)
        if student:
            wanted = _work_of(student, intake.submissions)
        recorder, reused = Recorder(gradebook, course, assignment), 0
        if due := [each for each in intake.submissions if each.student_id in wanted]:
            remarks += remove_uploads(course, name)
            recorder.mark_outdated(wanted)
            grader = Grader.prepare(course, assignment, checks, runner, keys.run, is_afresh=bool(student))
            with closing(grade_all(grader, due, jobs)) as results:
                for graded in progress(results, len(due)):
                    work = graded.submission
                    reused += sum(each.is_kept for each in graded.notebooks)
                    recorder.save(
                        graded, fingerprints.get(work.student_id) or fingerprint(work, key), timeout
                    )

        if course.copied_from:  # Nobody would read its outputs.
            after, later_remarks = current_results(gradebook, course, name), list[str]()
        else:
            after, later_remarks = write_outputs(gradebook, course, assignment, roster, deadline)
    if student and not due:
        known = listing(sorted(each.student_id for each in intake.submissions))
        raise CourseError(
            f"No submission of {name} has the student id {student}. The ids are: {known.replace(';', ',')}"
        )
    skipped = len(fingerprints.keys() - wanted)
    return Grading(before, after, len(due), skipped, (*remarks, *later_remarks), reused)


def _require_work(submissions: Sequence[Submission], name: str, path: Path | None) -> None:
    if not submissions and path is None:
        raise CourseError(f"Nobody has submitted {name} to the exchange. To grade a download, give its path.")


def _work_of(student: str, submissions: Sequence[Submission]) -> set[str]:
    """Their own, or their group's."""
    return {
        each.student_id
        for each in submissions
        if student in (each.student_id, *(member.student_id for member in each.group))
    }


# A dry run grades in a copy of the work folder, and then deletes the copy.

FOLDER = ".dry-run"  # In the work folder, where no student's code can read it.


@contextmanager
def copy_for_dry_run(course: Course, assignment: str) -> Iterator[Course]:
    """The course, with a copy of all that a grading of this assignment reads."""
    copy = course.in_copy(course.workdir / FOLDER)
    with locked(course):
        require_sound(course)
        shutil.rmtree(copy.workdir, ignore_errors=True)
        try:
            _fill(copy, course, glob.escape(assignment))
            yield copy
        except CourseError as error:
            raise CourseError(as_if_real(str(error))) from error
        finally:
            shutil.rmtree(copy.workdir, ignore_errors=True)


def as_if_real(text: str) -> str:
    """With the paths of the work folder in place of the copy's."""
    return text.replace(f"/{FOLDER}", "").replace(f"\\{FOLDER}", "")


def _fill(copy: Course, course: Course, assignment: str) -> None:
    copy.workdir.mkdir()
    if course.database.exists():
        copy_database(course.database, copy.database)
    folders = ("intake", "handouts", "release", "submitted/*", "autograded/*")
    for pattern in ("roster.*", "*.toml", *INDEXES, *(f"{each}/{assignment}" for each in folders)):
        for path in course.workdir.glob(pattern):
            target = copy.workdir / path.relative_to(course.workdir)
            target.parent.mkdir(parents=True, exist_ok=True)
            if path.is_dir():
                shutil.copytree(path, target, symlinks=True, dirs_exist_ok=True)
            else:
                shutil.copy2(path, target)
