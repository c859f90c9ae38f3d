"""The six stages in a row: intake → repair → run → judge → record → report."""

import glob
import shutil
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import datetime
from itertools import zip_longest
from pathlib import Path
from statistics import mode

from nbgrader.api import Gradebook

from autograder.base.errors import CourseError
from autograder.base.names import listing
from autograder.core.assignment import Assignment
from autograder.core.course import Course
from autograder.core.model import Graded, Submission
from autograder.core.record import Attempt
from autograder.core.results import ClassResults, StudentResult
from autograder.grading.export import (
    LAST_TOTALS,
    TotalChange,
    open_intake,
    remove_uploads,
    save_intake,
    write_outputs,
)
from autograder.grading.grader import Grader, grade_all
from autograder.grading.intake import Intake
from autograder.grading.intake.works import AllWork, Work
from autograder.grading.judge.checks import Checks
from autograder.grading.keys import Keys
from autograder.grading.record.backups import OLD_INDEXES, back_up
from autograder.grading.record.database import (
    load_assignments,
    locked,
    open_gradebook,
    read_gradebook,
    require_sound,
)
from autograder.grading.record.internals import copy_database
from autograder.grading.record.results import Freshness, SubmissionRows, read_results
from autograder.grading.record.scores import Recorder, items_of, record_questions
from autograder.grading.run import Runner
from autograder.lms.deadlines import Deadline, load_deadline, write_example
from autograder.lms.roster import install_roster, roster_remarks

Progress = Callable[[Iterable[Graded], int], Iterable[Graded]]
DRY_RUN = ".dry-run"  # In the work folder, where no student's code can read it.


@dataclass(frozen=True)
class Grading:
    before: ClassResults
    after: ClassResults
    graded: int
    skipped: int
    remarks: tuple[str, ...]
    reused: int  # Notebooks whose kept run was used.
    changes: Mapping[str, tuple[TotalChange, ...]]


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
    roster: Path | None = None,
) -> Grading:
    """`timeout` is the runner's. Unless the user gave it, a larger one of an earlier run is used."""
    assignment, keys = Assignment.load(course, name), Keys.of(course, name)
    checks = Checks.load(course.root, name)
    with open_gradebook(course, f"grade {name}") as gradebook:
        intake = open_intake(gradebook, course, name, roster)
        before = read_results(gradebook, Freshness(course, intake.all_work(), keys.score), {})
        with intake.receiving() as receiver:
            # In memory, so that a refusal changes nothing.
            receiver.take_work(assignment, path)
            receiver.take_sheets(sheets, roster)
            chosen = _chosen_work(intake, student)
            unconfined = runner.require_confinement(course.real_workdir)
            if (limit := _cell_limit(intake, timeout, is_given=is_timeout_given)) != timeout:
                runner = runner.with_timeout(limit)

            _record_assignment(gradebook, intake, assignment, checks, roster)
            save_intake(gradebook, receiver)
            recorder = Recorder(gradebook, course, Freshness(course, intake.all_work(), keys.score))
            recorder.arrange()

            due, reused = _due(gradebook, recorder.freshness, limit, chosen), 0
            if due:
                intake.remarks += remove_uploads(course, name)
                grader = Grader.prepare(course, assignment, checks, runner, keys.run, is_afresh=bool(student))
                with closing(_grade_in_rounds(grader, intake, recorder.all_work, due, jobs)) as results:
                    for graded in progress(results, len(due)):
                        recorder.save(graded, *due[graded.submission.attempt], assignment, limit, unconfined)
                        reused += sum(each.is_kept for each in graded.notebooks)

            written = write_outputs(gradebook, receiver, key=keys.score)
    works = {work for work, _ in due.values()}
    skipped = len(recorder.freshness.counted) - len(works)
    return Grading(before, written.results, len(works), skipped, written.remarks, reused, written.changes)


def _cell_limit(intake: Intake, timeout: float, *, is_given: bool) -> float:
    intake.assignment.timeout = largest = max(intake.assignment.timeout, timeout)
    if is_given or largest == timeout:
        return timeout
    intake.remarks.append(f"The limit for each cell is {largest:g} s, as in an earlier run.")
    return largest


def _record_assignment(
    gradebook: Gradebook, intake: Intake, assignment: Assignment, checks: Checks, roster: Path | None
) -> None:
    """The first step that writes. Its backup lets even the first grading be taken back."""
    course, record = intake.course, intake.assignment
    write_example(course)
    back_up(course, f"before grade {assignment.name}", even_if_empty=True)
    if roster:
        install_roster(course, roster)
    record.items = items_of(assignment, checks.titles, checks.variant_list)
    record.variants = checks.variant_list
    intake.remarks += [*roster_remarks(course), *record_questions(gradebook, course, assignment)]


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


def _due(
    gradebook: Gradebook, freshness: Freshness, timeout: float, chosen: str
) -> dict[str, tuple[Work, Attempt]]:
    rows = SubmissionRows(gradebook, freshness.all_work)
    return {
        attempt.key: (work, attempt)
        for work in freshness.all_work.works
        if chosen in ("", work.student_id)
        for attempt in (freshness.needed(work) if chosen else freshness.to_grade(work, rows, timeout))
    }


def _grade_in_rounds(
    grader: Grader, intake: Intake, all_work: AllWork, due: Mapping[str, tuple[Work, Attempt]], jobs: int
) -> Generator[Graded, None, None]:
    """One student's attempts share their kept runs, so they are never graded at the same moment."""
    by_work: dict[Work, list[Submission]] = {}
    for work, attempt in due.values():
        by_work.setdefault(work, []).append(intake.submission(all_work, work, attempt))
    for submissions in zip_longest(*by_work.values()):
        yield from grade_all(grader, [each for each in submissions if each], jobs)


@dataclass(frozen=True)
class LatestUpload:
    submission: Submission
    answers: str  # Equal for two uploads that differ in no answer.
    secret: str  # By which its sender fetches feedback from the exchange.
    students: tuple[StudentResult, ...]
    time: datetime | None


def take_in_new_work(course: Course, name: str) -> None:
    """From the LMS and the exchange. It grades nothing, and holds each grade that is outdated now."""
    if name not in course.assignments():
        return  # Imported marks.
    assignment = Assignment.load(course, name)
    # It only adds, and a backup for each upload would push the older ones out.
    with open_gradebook(course, backs_up=False) as gradebook:
        intake = open_intake(gradebook, course, name)
        with intake.receiving() as receiver:
            receiver.take_work(assignment, None)
            if receiver.arrived_anew and intake.assignment.items:
                write_outputs(gradebook, receiver)
            else:
                save_intake(gradebook, receiver)


def latest_uploads(course: Course, name: str) -> list[LatestUpload]:
    """Takes in what is new, drafts too. Work whose owner is in doubt is left out."""
    take_in_new_work(course, name)
    with read_gradebook(course) as gradebook:
        intake = open_intake(gradebook, course, name)
        all_work = intake.all_work()
        students = read_results(gradebook, Freshness(course, all_work, ""), {}).students
    results = {each.key: each for each in students}
    latest = {
        work: upload
        for work in all_work.works
        if not work.is_held and (upload := all_work.latest_trusted(work))
    }
    return [
        LatestUpload(
            intake.submission(all_work, work, upload),
            upload.answers,
            upload.secret * (all_work.student(upload.sender).key in work.keys),
            tuple(results[each.key] for each in work.members),
            all_work.time_of(upload),
        )
        for work, upload in latest.items()
    ]


def class_deadline(course: Course, name: str) -> Deadline:
    """With the due time that most students have in the LMS, if deadlines.toml gives none."""
    deadline = load_deadline(course, name)
    with read_gradebook(course) as gradebook:
        pulled = [each for each in load_assignments(gradebook) if each.name == name and each.is_pulled]
    dues = [deadline.in_zone(due) for each in pulled for due in each.dues.values()]
    return deadline if deadline.due or not dues else deadline.model_copy(update={"due": mode(dues)})


@contextmanager
def copy_for_dry_run(course: Course, assignment: str) -> Iterator[Course]:
    """The course, with a copy of all that a grading of this assignment reads."""
    copy = course.in_copy(course.workdir / DRY_RUN)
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
    return text.replace(f"/{DRY_RUN}", "").replace(f"\\{DRY_RUN}", "")


def _fill(copy: Course, course: Course, assignment: str) -> None:
    copy.workdir.mkdir()
    if course.database.exists():
        copy_database(course.database, copy.database)
    folders = (
        f"{each}/{assignment}" for each in ("intake", "handouts", "release", "submitted/*", "autograded/*")
    )
    for pattern in ("roster.*", "*.toml", *OLD_INDEXES, f"out/{assignment}/{LAST_TOTALS}", *folders):
        for path in course.workdir.glob(pattern):
            target = copy.workdir / path.relative_to(course.workdir)
            target.parent.mkdir(parents=True, exist_ok=True)
            if path.is_dir():
                shutil.copytree(path, target, symlinks=True, dirs_exist_ok=True)
            else:
                shutil.copy2(path, target)
