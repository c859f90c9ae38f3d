"""The demo's class: its download, and a term with the odd cases, connected to a simulated LMS."""

import time
from collections.abc import Iterator
from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path
from random import Random

from nbgrader.api import Grade

from autograder import lms
from autograder.base.errors import CourseError
from autograder.base.files import write_whole
from autograder.base.names import listing
from autograder.core import cells
from autograder.core.assignment import Assignment
from autograder.core.course import Course
from autograder.demo.students import SimulatedStudent, Simulation, as_file
from autograder.grading import pipeline
from autograder.grading.decide import decide, reassign
from autograder.grading.export import export
from autograder.grading.judge.checks import Checks
from autograder.grading.record.database import open_gradebook
from autograder.grading.report.uploads import TERM, outgoing_grades
from autograder.grading.run import Limits, Runner, open_runner
from autograder.grading.sending import Sending
from autograder.grading.watch import Watch
from autograder.lms import connection
from autograder.lms.decisions import Action
from autograder.lms.sheets import write_csv
from autograder.lms.simulated import COURSE, NAME, SimulatedLms, SimulatedUser
from autograder.term.similarity import write_similar
from autograder.term.totals import write_term

FIRST_USER, HOUR = 21, 3600


def hand_in(course: Course, simulation: Simulation, folder: Path) -> SimulatedLms:
    """The class hands in work that is due in an hour. Writes download.zip, roster.csv and worksheet.csv."""
    assignment = Assignment.load(course, simulation.assignment)
    variants = Checks.load(course.root, assignment.name).variant_list
    users = [_user(number, each) for number, each in enumerate(simulation.cast, FIRST_USER)]
    site = SimulatedLms(users)
    activity = site.add(assignment.name, grade=assignment.max_points, duedate=int(time.time()) + HOUR)
    try:
        for index, each in enumerate(simulation.cast):
            variant = variants.of(each.copies or each.typed_id or each.student_id)
            if files := replace(each, variant=variant).files(assignment, seed=index):
                activity.hand_in(users[index], files, time.time() - HOUR)
    except LookupError as error:
        text = f"The simulated students no longer fit solutions/{assignment.name}: {error}"
        raise CourseError(text) from error
    site.write_files(activity, folder)
    rows = [("student_id", "name", "email"), *((each.id_number, each.name, each.email) for each in users)]
    write_csv(folder / "roster.csv", rows)
    return site


def _user(number: int, student: SimulatedStudent) -> SimulatedUser:
    return SimulatedUser(number, student.name, f"{student.student_id}@example.edu", student.student_id)


# The class goes on to a second assignment, and meets the odd cases of a term.

BY = "Simulated instructor"
LATE_POLICY = 'timezone = "Asia/Taipei"\npercent_per_day = 10\n'
WEIGHTS = '[homework]\nassignments = ["{}"]\nweight = 90\n\n[labs]\nassignments = ["{}"]\nweight = 10\n'
COPIED = (
    "My aunt runs a bakery beside the harbour, and she decides each dawn whether to bake extra bread. Her "
    "forecast behaves like this curve: gloomy clouds lower it gently, a festival lifts it sharply, and yet "
    "nothing ever makes her entirely certain. Unsold loaves cost her flour, while empty shelves lose loyal "
    "customers, so she would never treat both errors alike. I reasoned about this question in her way, "
    "weighing each wrong guess by the damage that it does."
)


def play_term(
    course: Course, simulation: Simulation, site: SimulatedLms, by_mail: Path, jobs: int
) -> Iterator[str]:
    """Starts from the graded first assignment. Yields what happened, and the command that dealt with it."""
    first, second, cast = simulation.assignment, simulation.followed_by, simulation.cast
    homework, lab = Assignment.load(course, first), Assignment.load(course, second)
    one, two, three, four, five, *_ = (each for each in cast if each.writes and each.file_names is None)
    unreadable = next(each for each in cast if each.is_pdf)
    absent = next(each for each in cast if each.file_names == ())
    partial = next(each for each in cast if len(each.file_names or ()) == 1)
    leaver = next(each for each in cast if not each.codes)

    def runner_for(name: str) -> AbstractContextManager[Runner]:
        """The code is our own, so it may run where it cannot be confined."""
        return open_runner(course.kit_root, name, Limits(), private=[course.workdir], unconfined=True)

    def grade(name: str, path: Path | None = None) -> None:
        with runner_for(name) as runner:
            pipeline.grade(course, name, path, runner, jobs=jobs, timeout=Limits().cell_seconds)

    now, users = int(time.time()), {each.id_number: each for each in site.users.values()}
    later = site.add(second, grade=lab.max_points, duedate=now - 48 * HOUR)
    site.add(TERM, grade=100)
    service = lms.SERVICES[NAME](site.url, site.token, COURSE)
    connection.save_connection(course, service, {each.title: each for each in service.activities()})
    yield f"The instructor connected to a simulated {service.NAME}: course connect URL"
    with runner_for(first) as runner:
        pages = sum("got a page" in each for each in Watch(course, first, runner, jobs).answer_new_uploads())
    yield f"Before {first} was due, {pages} students got early feedback: course watch {first}"

    for student in (two, five):
        notebooks = student.notebooks(homework)
        written = (cell for each in notebooks.values() for cell in each.cells if cell.cell_type == "markdown")
        next(filter(cells.is_answer, written)).source += f"\n\n{COPIED}"
        for name, notebook in notebooks.items():
            write_whole(by_mail / student.student_id / name, as_file(notebook))
    grade(first, by_mail)
    _mark_at_random(course, first)
    yield f"{first} was marked by a simulated marker: course mark {first}"
    cases: list[tuple[str, SimulatedStudent, Action, float | None]] = [
        ("sent a PDF, which was marked on paper", unreadable, "grade", 0.7 * homework.max_points),
        ("was ill", absent, "excuse", None),
        ("sent one notebook on purpose", partial, "dismiss", None),
        ("found a misprint", one, "adjust", 2.0),
    ]
    for event, student, action, points in cases:
        decide(course, first, student.student_id, action, points=points, by=BY, reason=event)
        option = f"--{action}" if points is None else f"--{action} {points:g}"
        yield f"{student.student_id} {event}: course decide {first} {student.student_id} {option}"

    groups = {two.student_id: "Team 1", three.student_id: "Team 1"}
    rows = [(each.student_id, each.name, groups.get(each.student_id, "")) for each in cast if each != leaver]
    write_csv(course.workdir / "roster.csv", [("id", "name", f"{second} group"), *rows])
    write_whole(course.workdir / "deadlines.toml", LATE_POLICY)
    write_whole(course.workdir / "term.toml", WEIGHTS.format(first, second))
    yield f"{leaver.student_id} left the course: a new roster sets their work aside"
    guest = SimulatedStudent("guest", "Simulated guest", codes=False)
    site.users[1] = users[guest.student_id] = _user(1, guest)
    users[leaver.student_id].is_active = False
    for owner, author in [*((each, each) for each in (one, two, four, guest)), (unreadable, five)]:
        files = replace(author, approaches=(), harms=()).files(lab)
        later.hand_in(users[owner.student_id], files, now - (15 if owner is four else 50) * HOUR)
    grade(second)
    yield f"{' and '.join(groups)} handed in {second} together: the roster names the group"
    yield f"{four.student_id} was late by the LMS's own times: deadlines.toml gives the penalty"
    stranger = next(each for each in export(course, second).results.students if each.name == guest.name)
    decide(course, second, stranger.student_id, "withdraw", by=BY, reason="A trial upload")
    users[guest.student_id].is_active = False
    yield f"A guest made a trial upload: course withdraw {second} {stranger.student_id}"
    reassign(course, second, unreadable.student_id, five.student_id, by=BY)
    grade(second, course.workdir / "submitted")
    moved = f"{unreadable.student_id} {five.student_id}"
    yield f"The work of {five.student_id} came from another's account: course reassign {second} {moved}"
    _mark_at_random(course, second)
    for name in (first, second):
        pipeline.take_in_new_work(course, name)
        sending = Sending(course, name)
        writes, _ = sending.preview(outgoing_grades(export(course, name).results, course))
        arrived = sum(not sending.send(each) for each in writes)
        yield f"{arrived} grades were sent with their pages, and read back: course export {name} --send"
    pairs = write_similar(course, homework, export(course, first).results)[0].pairs
    named = [f"{each.first.student.student_id} and {each.second.student.student_id}" for each in pairs]
    yield f"{listing(named) or 'No two students'} share an unusual passage: course similar {first}"
    write_term(course)
    yield "Everyone has a total, by the weights in term.toml: course term"


def _mark_at_random(course: Course, name: str) -> None:
    with open_gradebook(course, f"marking {name}") as gradebook:
        for grade in gradebook.db.query(Grade).filter_by(needs_manual_grade=True):
            share = Random(f"{grade.student.id} {grade.name}").choice([0.5, 1, 1])
            grade.manual_score, grade.needs_manual_grade = share * grade.max_score, False
        gradebook.db.commit()
