"""What Moodle would give the instructor of a small simulated class: the zip, a roster and the worksheet."""

import csv
import zipfile
from pathlib import Path
from random import Random

from autograder.core.assignment import Assignment
from autograder.core.variants import NO_VARIANTS, VariantList
from autograder.demo import damage
from autograder.demo.simulation import Simulation
from autograder.demo.students import SimulatedStudent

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
                content = b"%PDF-1.7\n" if role.is_pdf else damage.as_file(notebook)
                archive.writestr(f"{name}_{participant}_assignsubmission_file/{file_name}", content)
            status = "Submitted for grading" if file_names else "No submission"
            roster.append((student_id, name, email))
            worksheet.append(
                (f"Participant {participant}", name, email, status, "", maximum, "Yes", "-", "-", "")
            )
    for file_name, rows in {"roster.csv": roster, "worksheet.csv": worksheet}.items():
        with (folder / file_name).open("w", encoding="utf-8-sig", newline="") as sheet:
            csv.writer(sheet).writerows(rows)
