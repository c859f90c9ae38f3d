"""The demo's class: its download from Moodle, and a term with the odd cases."""

import csv
import zipfile
from collections.abc import Iterator, Mapping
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
from autograder.demo import students
from autograder.demo.students import SimulatedStudent, Simulation, as_file
from autograder.grading import pipeline
from autograder.grading.decide import decide, reassign
from autograder.grading.export import export
from autograder.grading.record.database import open_gradebook
from autograder.grading.run import Limits, open_runner
from autograder.lms.decisions import Action
from autograder.lms.sheets import csv_line
from autograder.term.similarity import write_similar
from autograder.term.totals import write_term

# What Moodle would give the instructor of a small simulated class: the zip, a roster and the worksheet.

FIRST_PARTICIPANT = 4701
WORKSHEET_COLUMNS = (
    *("Identifier", "Full name", "Email address", "Status", "Grade", "Maximum Grade", "Grade can be changed"),
    *("Last modified (submission)", "Last modified (grade)", "Feedback comments"),
)


def simulated_class(simulation: Simulation, variants: VariantList = NO_VARIANTS) -> list[SimulatedStudent]:
    return [
        SimulatedStudent(
            f"sim{number:02}",
            f"Simulated {role.label}",
            simulation.variants(*role.habits),
            role.codes,
            role.writes,
            simulation.written,
            role.typed_id,
            variants.of(role.copies or role.typed_id or f"sim{number:02}"),
        )
        for number, role in enumerate(simulation.cast, 1)
    ]


def write_download(
    assignment: Assignment,
    folder: Path,
    simulation: Simulation | None = None,
    variants: VariantList = NO_VARIANTS,
) -> None:
    """Writes download.zip, roster.csv and worksheet.csv."""
    simulation = simulation or Simulation.load(assignment=assignment.name)
    folder.mkdir(parents=True)
    roster: list[tuple[str, ...]] = [("student_id", "name", "email")]
    worksheet: list[tuple[str, ...]] = [WORKSHEET_COLUMNS]
    maximum = f"{assignment.max_points:.2f}"
    with zipfile.ZipFile(folder / "download.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for index, (role, student) in enumerate(
            zip(simulation.cast, simulated_class(simulation, variants), strict=True)
        ):
            student_id, name, participant = student.student_id, student.name, FIRST_PARTICIPANT + index
            email = f"{student_id}@example.edu"
            notebooks = student.notebooks(assignment)
            file_names = list(notebooks) if role.file_names is None else role.file_names
            for file_name, notebook in zip(file_names, notebooks.values(), strict=False):
                for harm in role.harms:
                    harm(notebook, Random(index))
                content = b"%PDF-1.7\n" if role.is_pdf else students.as_file(notebook)
                archive.writestr(f"{name}_{participant}_assignsubmission_file/{file_name}", content)
            status = "Submitted for grading" if file_names else "No submission"
            roster.append((student_id, name, email))
            worksheet.append(
                (f"Participant {participant}", name, email, status, "", maximum, "Yes", "-", "-", "")
            )
    for file_name, rows in {"roster.csv": roster, "worksheet.csv": worksheet}.items():
        with (folder / file_name).open("w", encoding="utf-8-sig", newline="") as sheet:
            csv.writer(sheet).writerows(rows)


# The demo's class goes on to a second assignment, and meets the odd cases of a term.

BY = "Simulated instructor"
DEADLINE = 'timezone = "Asia/Taipei"\npercent_per_day = 10\n\n["{}"]\ndue = "2020-12-01 23:59"\n'
ON_TIME, LATE = "Tuesday, 1 December 2020, 9:05 PM", "Thursday, 3 December 2020, 8:30 AM"
WEIGHTS = '[first]\nassignments = ["{}"]\nweight = 60\n\n[second]\nassignments = ["{}"]\nweight = 40\n'
COPIED = (
    "My aunt runs a bakery beside the harbour, and she decides each dawn whether to bake extra bread. Her "
    "forecast behaves like this curve: gloomy clouds lower it gently, a festival lifts it sharply, and yet "
    "nothing ever makes her entirely certain. Unsold loaves cost her flour, while empty shelves lose loyal "
    "customers, so she would never treat both errors alike. I reasoned about this question in her way, "
    "weighing each wrong guess by the damage that it does."
)
Notebooks = Mapping[str, NotebookNode]


def play_term(course: Course, simulation: Simulation, downloads: Path, jobs: int) -> Iterator[str]:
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

    def grade(assignment: Assignment, path: Path, *sheets: Path) -> None:
        with open_runner(
            course.kit_root, assignment.name, Limits(), private=[course.workdir, path]
        ) as runner:
            limit = Limits().cell_seconds
            pipeline.grade(course, assignment.name, path, runner, jobs=jobs, timeout=limit, sheets=sheets)

    for each in (two, five):
        for name, notebook in _with_copied_passage(each.notebooks(first)).items():
            write_whole(downloads / "by e-mail" / each.student_id / name, as_file(notebook))
    grade(first, downloads / "by e-mail")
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
    write_whole(course.workdir / "deadlines.toml", DEADLINE.format(second.name))
    write_whole(course.workdir / "term.toml", WEIGHTS.format(first.name, second.name))
    yield f"{leaver.student_id} left the course: a new roster sets their work aside"
    guest = SimulatedStudent("guest", "Simulated guest", codes=False)
    slots = {each.name: each for each in (one, two, four, guest)} | {unreadable.name: five}
    _write_moodle(second, slots, downloads, late=four.name)
    grade(second, downloads / "download.zip", downloads / "worksheet.csv")
    yield f"{' and '.join(groups)} handed in {second.name} together: the roster names the group"
    yield f"{four.student_id} was late by Moodle's worksheet: deadlines.toml gives the penalty"
    stranger = next(each for each in export(course, second.name).results.students if each.name == guest.name)
    decide(course, second.name, stranger.student_id, "withdraw", by=BY, reason="A trial upload")
    yield f"A guest made a trial upload: course withdraw {second.name} {stranger.student_id}"
    reassign(course, second.name, unreadable.student_id, five.student_id, by=BY)
    grade(second, course.workdir / "submitted")
    moved = f"{unreadable.student_id} {five.student_id}"
    yield f"The work of {five.student_id} came in another's slot: course reassign {second.name} {moved}"
    _mark_at_random(course, second.name)
    export(course, second.name)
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


def _write_moodle(
    assignment: Assignment, slots: Mapping[str, SimulatedStudent], folder: Path, late: str
) -> None:
    """`slots` says whose work lies under each name."""
    rows: list[tuple[str, ...]] = [WORKSHEET_COLUMNS]
    with zipfile.ZipFile(folder / "download.zip", "w") as archive:
        for number, (name, student) in enumerate(slots.items(), 5801):
            for file, notebook in replace(student, variants=()).notebooks(assignment).items():
                archive.writestr(f"{name}_{number}_assignsubmission_file/{file}", as_file(notebook))
            time, maximum = LATE if name == late else ON_TIME, f"{assignment.max_points:.2f}"
            rows.append((f"Participant {number}", name, "", "Submitted", "", maximum, "Yes", time, "-", ""))
    write_whole(folder / "worksheet.csv", "".join(map(csv_line, rows)))
