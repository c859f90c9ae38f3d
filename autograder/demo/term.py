"""The demo's class: its download, and a term with the odd cases, connected to a simulated LMS."""

import time
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path
from random import Random

from nbformat import NotebookNode
from nbgrader.api import Grade

from autograder.base.files import write_whole
from autograder.base.names import listing
from autograder.core import cells
from autograder.core.assignment import Assignment
from autograder.core.course import Course
from autograder.core.variants import NO_VARIANTS, VariantList
from autograder.demo.students import SimulatedStudent, Simulation, as_file
from autograder.grading import pipeline
from autograder.grading.decide import decide, reassign
from autograder.grading.export import export
from autograder.grading.record.database import open_gradebook
from autograder.grading.report.uploads import TERM, outgoing_grades
from autograder.grading.run import Limits, Runner, open_runner
from autograder.grading.sending import Sending
from autograder.grading.watch import Watch
from autograder.lms import connection
from autograder.lms.decisions import Action
from autograder.lms.sheets import BOM, csv_line
from autograder.lms.simulated import COURSE, SimulatedLms, SimulatedUser
from autograder.term.similarity import write_similar
from autograder.term.totals import write_term

FIRST_USER, HOUR = 21, 3600


def simulated_class(simulation: Simulation, variants: VariantList = NO_VARIANTS) -> list[SimulatedStudent]:
    return [
        SimulatedStudent(
            f"sim{number:02}",
            f"Simulated {role.label}",
            simulation.approaches(*role.habits),
            role.codes,
            role.writes,
            simulation.written,
            role.typed_id,
            variants.of(role.copies or role.typed_id or f"sim{number:02}"),
        )
        for number, role in enumerate(simulation.cast, 1)
    ]


def simulated_lms(
    assignment: Assignment, simulation: Simulation, variants: VariantList = NO_VARIANTS
) -> SimulatedLms:
    """The class has handed in the assignment, which is due in an hour."""
    people = simulated_class(simulation, variants)
    site = SimulatedLms([_user(number, each) for number, each in enumerate(people, FIRST_USER)])
    activity = site.add(assignment.name, grade=assignment.max_points, duedate=int(time.time()) + HOUR)
    for index, (role, student, user) in enumerate(
        zip(simulation.cast, people, site.users.values(), strict=True)
    ):
        notebooks, files = student.notebooks(assignment), {}
        for name, notebook in zip(
            notebooks if role.file_names is None else role.file_names, notebooks.values(), strict=False
        ):
            for harm in role.harms:
                harm(notebook, Random(index))
            files[name] = b"%PDF-1.7\n" if role.is_pdf else as_file(notebook)
        if files:
            activity.hand_in(user, files, time.time() - HOUR)
    return site


def write_download(site: SimulatedLms, folder: Path) -> None:
    """Writes download.zip, roster.csv and worksheet.csv."""
    site.write_files(site.activities[1], folder)
    rows = [
        ("student_id", "name", "email"),
        *((each.id_number, each.name, each.email) for each in site.users.values()),
    ]
    write_whole(folder / "roster.csv", BOM + "".join(map(csv_line, rows)))


def _user(number: int, student: SimulatedStudent) -> SimulatedUser:
    return SimulatedUser(number, student.name, f"{student.student_id}@example.edu", student.student_id)


# The class goes on to a second assignment, and meets the odd cases of a term.

BY = "Simulated instructor"
LATE_POLICY = 'timezone = "Asia/Taipei"\npercent_per_day = 10\n'
WEIGHTS = '[first]\nassignments = ["{}"]\nweight = 60\n\n[second]\nassignments = ["{}"]\nweight = 40\n'
COPIED = (
    "My aunt runs a bakery beside the harbour, and she decides each dawn whether to bake extra bread. Her "
    "forecast behaves like this curve: gloomy clouds lower it gently, a festival lifts it sharply, and yet "
    "nothing ever makes her entirely certain. Unsold loaves cost her flour, while empty shelves lose loyal "
    "customers, so she would never treat both errors alike. I reasoned about this question in her way, "
    "weighing each wrong guess by the damage that it does."
)
Notebooks = Mapping[str, NotebookNode]


def play_term(
    course: Course, simulation: Simulation, site: SimulatedLms, by_mail: Path, jobs: int
) -> Iterator[str]:
    """Starts from the graded first assignment. Yields what happened, and the command that dealt with it."""
    first, second = (
        Assignment.load(course, name) for name in (simulation.assignment, simulation.followed_by)
    )
    roles = dict(zip(simulation.cast, simulated_class(simulation), strict=True))
    usual = [each for role, each in roles.items() if role.codes and role.writes and role.file_names is None]
    unreadable, absent, partial, leaver = (
        next(each for role, each in roles.items() if fits(role))
        for fits in (
            lambda role: role.is_pdf,
            lambda role: role.file_names == (),
            lambda role: len(role.file_names or ()) == 1,
            lambda role: not role.codes,
        )
    )
    one, two, three, four, five, *_ = usual

    def runner_for(assignment: Assignment) -> AbstractContextManager[Runner]:
        """The code is our own, so it may run where it cannot be confined."""
        return open_runner(
            course.kit_root, assignment.name, Limits(), private=[course.workdir], unconfined=True
        )

    def grade(assignment: Assignment, path: Path | None = None) -> None:
        with runner_for(assignment) as runner:
            pipeline.grade(course, assignment.name, path, runner, jobs=jobs, timeout=Limits().cell_seconds)

    now, users = int(time.time()), {each.id_number: each for each in site.users.values()}
    later = site.add(second.name, grade=second.max_points, duedate=now - 48 * HOUR)
    site.add(TERM, grade=100)
    service = connection.signed_in(*connection.recognise(site.url)[:2], site.token, COURSE)
    connection.save_connection(course, service, {each.title: each for each in service.activities()})
    yield f"The instructor connected to a simulated {service.NAME}: course connect URL"
    with runner_for(first) as runner:
        pages = sum(
            "got a page" in each for each in Watch(course, first.name, runner, jobs).answer_new_uploads()
        )
    yield f"Before {first.name} was due, {pages} students got early feedback: course watch {first.name}"

    for each in (two, five):
        for name, notebook in _with_copied_passage(each.notebooks(first)).items():
            write_whole(by_mail / each.student_id / name, as_file(notebook))
    grade(first, by_mail)
    _mark_at_random(course, first.name)
    yield f"{first.name} was marked by a simulated marker: course mark {first.name}"
    cases: list[tuple[str, SimulatedStudent, Action, float | None]] = [
        ("sent a PDF, which was marked on paper", unreadable, "grade", 0.7 * first.max_points),
        ("was ill", absent, "excuse", None),
        ("sent one notebook on purpose", partial, "dismiss", None),
        ("found a misprint", one, "adjust", 2.0),
    ]
    for event, student, action, points in cases:
        decide(course, first.name, student.student_id, action, points=points, by=BY, reason=event)
        option = f"--{action}" if points is None else f"--{action} {points:g}"
        yield f"{student.student_id} {event}: course decide {first.name} {student.student_id} {option}"

    staying = [each for each in roles.values() if each is not leaver]
    groups = {two.student_id: "Team 1", three.student_id: "Team 1"}
    rows = [(each.student_id, each.name, groups.get(each.student_id, "")) for each in staying]
    write_whole(
        course.workdir / "roster.csv", "".join(map(csv_line, [("id", "name", f"{second.name} group"), *rows]))
    )
    write_whole(course.workdir / "deadlines.toml", LATE_POLICY)
    write_whole(course.workdir / "term.toml", WEIGHTS.format(first.name, second.name))
    yield f"{leaver.student_id} left the course: a new roster sets their work aside"
    guest = SimulatedStudent("guest", "Simulated guest", codes=False)
    site.users[1] = users[guest.student_id] = _user(1, guest)
    users[leaver.student_id].is_active = False
    for owner, author in [*((each, each) for each in (one, two, four, guest)), (unreadable, five)]:
        files = {
            name: as_file(each) for name, each in replace(author, approaches=()).notebooks(second).items()
        }
        later.hand_in(users[owner.student_id], files, now - (15 if owner is four else 50) * HOUR)
    grade(second)
    yield f"{' and '.join(groups)} handed in {second.name} together: the roster names the group"
    yield f"{four.student_id} was late by the LMS's own times: deadlines.toml gives the penalty"
    stranger = next(each for each in export(course, second.name).results.students if each.name == guest.name)
    decide(course, second.name, stranger.student_id, "withdraw", by=BY, reason="A trial upload")
    users[guest.student_id].is_active = False
    yield f"A guest made a trial upload: course withdraw {second.name} {stranger.student_id}"
    reassign(course, second.name, unreadable.student_id, five.student_id, by=BY)
    grade(second, course.workdir / "submitted")
    moved = f"{unreadable.student_id} {five.student_id}"
    yield f"The work of {five.student_id} came from another's account: course reassign {second.name} {moved}"
    _mark_at_random(course, second.name)
    for name in (first.name, second.name):
        pipeline.take_in_new_work(course, name)
        sending = Sending(course, name, *connection.open_target(course, name))
        writes = sending.preview(outgoing_grades(export(course, name).results, course)).writes
        arrived = sum(not sending.send(each) for each in writes)
        yield f"{arrived} grades were sent with their pages, and read back: course export {name} --send"
    pairs = write_similar(course, first, export(course, first.name).results)[0].pairs
    named = listing(
        [f"{each.first.student.student_id} and {each.second.student.student_id}" for each in pairs]
    )
    yield f"{named or 'No two students'} share an unusual passage: course similar {first.name}"
    write_term(course)
    yield "Everyone has a total, by the weights in term.toml: course term"


def _with_copied_passage(notebooks: Notebooks) -> Notebooks:
    written = (cell for each in notebooks.values() for cell in each.cells if cell.cell_type == "markdown")
    next(filter(cells.is_answer, written)).source += f"\n\n{COPIED}"
    return notebooks


def _mark_at_random(course: Course, name: str) -> None:
    with open_gradebook(course, f"marking {name}") as gradebook:
        for grade in gradebook.db.query(Grade).filter_by(needs_manual_grade=True):
            share = Random(f"{grade.student.id} {grade.name}").choice([0.5, 1, 1])
            grade.manual_score, grade.needs_manual_grade = share * grade.max_score, False
        gradebook.db.commit()
