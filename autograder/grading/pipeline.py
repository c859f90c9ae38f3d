"""The six stages in a row: intake → repair → run → judge → record → report."""

import glob
import shutil
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from itertools import zip_longest
from operator import itemgetter
from pathlib import Path

from autograder.base.errors import CourseError
from autograder.base.names import listing
from autograder.core.assignment import Assignment
from autograder.core.course import Course
from autograder.core.model import Graded, grouped
from autograder.core.record import Attempt
from autograder.core.results import ClassResults
from autograder.grading.export import LAST_TOTALS, Changes, Exporter, changing, open_intake, remove_uploads
from autograder.grading.grader import Grader, grade_all
from autograder.grading.intake import Intake
from autograder.grading.intake.owners import Work
from autograder.grading.intake.works import AllWork
from autograder.grading.judge.checks import Checks
from autograder.grading.keys import Keys
from autograder.grading.record import database
from autograder.grading.record.internals import copy_database
from autograder.grading.record.results import Submissions, needed_attempts
from autograder.grading.record.scores import Recorder, items_of, record_questions
from autograder.grading.run import Runner
from autograder.lms.deadlines import write_example
from autograder.lms.roster import install_roster, roster_remarks

Due = Mapping[str, tuple[Work, Attempt]]  # What is to be graded, by the attempt's key.
DRY_RUN = ".dry-run"  # In the work folder, where no student's code can read it.


@dataclass(frozen=True)
class Grading:
    after: ClassResults
    remarks: Sequence[str]
    changes: Changes
    graded: int
    skipped: int  # As they had not changed.
    reused: int  # Notebooks whose kept run was used.


def grade(
    course: Course,
    name: str,
    path: Path | None,
    runner: Runner,
    *,
    jobs: int,
    timeout: float,
    student: str | None = None,
    progress: Callable[[Iterable[Graded], int], Iterable[Graded]] = lambda results, total: results,
    is_timeout_given: bool = True,
    sheets: Sequence[Path] = (),
    roster: Path | None = None,
) -> Grading:
    """`timeout` is the runner's. Unless the user gave it, a larger one of an earlier run is used."""
    assignment, keys = Assignment.load(course, name), Keys.of(course, name)
    checks, reused = Checks.load(course.root, name), 0
    with database.open_gradebook(course, f"grade {name}") as gradebook:
        intake = open_intake(gradebook, course, name, roster)
        exporter = Exporter(gradebook, intake)
        exporter.source, exporter.key = assignment, keys.score  # An edit from now on is left out.
        exporter.submissions()  # Whoever nbgrader has graded is known before new work is matched to students.
        with intake.receiving() as receiver:
            # Take in what is new. It stays in memory, so that a refusal changes nothing.
            receiver.take_work(assignment, path)
            receiver.take_sheets(sheets, roster)
            chosen = _chosen_work(intake, student)
            unconfined = runner.require_confinement(course.real_workdir)
            if (limit := _cell_limit(intake, timeout, is_given=is_timeout_given)) != timeout:
                runner = runner.with_timeout(limit)

            # Record the questions and the attempts.
            _record_source(exporter, assignment, checks, roster)
            exporter.save_intake(receiver)
            recorder = Recorder(exporter.submissions(), assignment)

            # Repair, run and judge each attempt that needs it, and record its scores.
            submissions = exporter.submissions()
            if due := _due(submissions, limit, chosen):
                intake.remarks += remove_uploads(course, name)
                grader = Grader(course, assignment, checks, runner, keys.run)
                if chosen:
                    grader.forget_runs(chosen)
                with closing(_grade_in_rounds(grader, intake, submissions.all_work, due, jobs)) as results:
                    for graded in progress(results, len(due)):
                        recorder.save(graded, *due[graded.submission.attempt], limit, unconfined)
                        reused += sum(each.is_kept for each in graded.notebooks)

            # Report.
            written = exporter.write_all(receiver)
    count = len({work for work, _ in due.values()})
    skipped = 0 if student else sum(bool(work.counted) for work in submissions.all_work.works) - count
    return Grading(written.results, written.remarks, written.changes, count, skipped, reused)


def _chosen_work(intake: Intake, student: str | None) -> str:
    """The id of the work that `--student` names. It also refuses a class with nothing to grade."""
    all_work, name = intake.all_work(), intake.name
    if not intake.assignment.attempts:
        place = "the LMS" if intake.assignment.is_pulled else "the exchange"
        raise CourseError(f"Nobody has submitted {name} to {place}. To grade a download, give its path.")
    if not student:
        return ""
    found = intake.people.find(student)
    if not (work := found and all_work.work_of.get(all_work.student(found.key).key)):
        known = listing([each.student_id for each in all_work.works]).replace(";", ",")
        raise CourseError(f"No submission of {name} has the student id {student}. The ids are: {known}")
    return work.student_id


def _cell_limit(intake: Intake, timeout: float, *, is_given: bool) -> float:
    intake.assignment.timeout = largest = max(intake.assignment.timeout, timeout)
    if is_given or largest == timeout:
        return timeout
    intake.remarks.append(f"The limit for each cell is {largest:g} s, as in an earlier run.")
    return largest


def _record_source(exporter: Exporter, source: Assignment, checks: Checks, roster: Path | None) -> None:
    """The first step that writes. Its backup lets even the first grading be taken back."""
    course, record, remarks = exporter.course, exporter.record, exporter.intake.remarks
    write_example(course)
    database.back_up(course, f"before grade {source.name}", even_if_empty=True)
    if roster:
        install_roster(course, roster)
    record.variants = checks.variant_list
    record.items = tuple(items_of(source, checks.titles, has_variants=bool(record.variants.names)))
    remarks += [*roster_remarks(course), *record_questions(exporter.gradebook, course, source)]


def _due(submissions: Submissions, timeout: float, chosen: str) -> Due:
    return {
        attempt.key: (work, attempt)
        for work in submissions.all_work.works
        for attempt in needed_attempts(work)
        if (work.student_id == chosen if chosen else submissions.needs_grading(work, attempt, timeout))
    }


def _grade_in_rounds(
    grader: Grader, intake: Intake, all_work: AllWork, due: Due, jobs: int
) -> Generator[Graded, None, None]:
    """One student's attempts share their kept runs, so they are never graded at the same moment."""
    for attempts in zip_longest(*grouped(due.values(), itemgetter(0)).values()):
        yield from grade_all(grader, [intake.submission(all_work, *each) for each in attempts if each], jobs)


@contextmanager
def copy_for_dry_run(course: Course, assignment: str) -> Iterator[Course]:
    """The course, with a copy of all that a grading of this assignment reads."""
    copy, name = course.in_copy(course.workdir / DRY_RUN), glob.escape(assignment)
    files = ("roster.*", "*.toml", *database.OLD_INDEXES, f"out/{name}/{LAST_TOTALS}")
    folders = (f"{each}/{name}" for each in ("intake", "handouts", "release", "submitted/*", "autograded/*"))
    with database.locked(course):
        database.require_sound(course)
        shutil.rmtree(copy.workdir, ignore_errors=True)
        try:
            copy.workdir.mkdir()
            if course.database.exists():
                copy_database(course.database, copy.database)
            database.copy_files(course.workdir, copy.workdir, *files, *folders)
            yield copy
        except CourseError as error:
            raise CourseError(as_if_real(str(error))) from error
        finally:
            shutil.rmtree(copy.workdir, ignore_errors=True)


def as_if_real(text: str) -> str:
    """With the paths of the work folder in place of the copy's."""
    return text.replace(f"/{DRY_RUN}", "").replace(f"\\{DRY_RUN}", "")


# The first stage alone, before grades are sent and for early feedback.


def take_in_new_work(course: Course, name: str) -> None:
    """From the LMS and the exchange. It grades nothing, and holds each grade that is outdated now."""
    if name not in course.assignments():
        return  # Imported marks.
    assignment = Assignment.load(course, name)
    # It only adds, and a backup for each upload would push the older ones out.
    with changing(course, name, backs_up=False) as (receiver, exporter):
        receiver.take_work(assignment, None)
        if receiver.arrived_anew and exporter.record.items:
            exporter.write_all(receiver)
        else:
            exporter.save_intake(receiver)
