"""Handing an assignment out: on nbgrader's exchange, and as a zip to post on an LMS."""

import io
import shutil
import zipfile
from dataclasses import dataclass
from pathlib import Path

from autograder.base.files import write_whole
from autograder.core.assignment import Assignment, question_lists
from autograder.core.course import Course
from autograder.core.exchange import HAS_EXCHANGE, for_students, release_assignment
from autograder.grading.record.database import open_gradebook
from autograder.grading.record.scores import record_questions
from autograder.lms.deadlines import write_example
from autograder.publish import material
from autograder.publish.checking import require_sound
from autograder.publish.kit import kit_files
from autograder.publish.material import Settings, as_bytes, handout


@dataclass(frozen=True)
class Release:
    archive: Path
    remarks: tuple[str, ...]


def release(course: Course, name: str) -> Release:
    assignment, settings = Assignment.load(course, name), Settings.load(course)
    require_sound(course, [assignment], f"{name} was not released.")
    files, folder = handout(assignment, settings), course.workdir / "release" / name
    archive = course.out(name) / f"{name}.zip"
    with open_gradebook(course) as gradebook:
        write_example(course)
        remarks = record_questions(gradebook, course, assignment)
        shutil.rmtree(folder, ignore_errors=True)
        folder.parent.mkdir(exist_ok=True)
        with for_students():
            for file, content in files.items():
                write_whole(folder / file, content)
        write_whole(archive, _zipped(name, files | _with_kit(course, assignment, settings)))
        if HAS_EXCHANGE and course.course_id:
            release_assignment(course, name)
            remarks.append(f"{name} is on the exchange, for Assignment List.")
        else:
            remarks.append(
                "nbgrader's exchange needs a course id and does not run on Windows, so it was left out."
            )
    return Release(archive, tuple(remarks))


def _with_kit(course: Course, assignment: Assignment, settings: Settings) -> dict[str, bytes]:
    """The kit, and notebooks that take it from the zip on Colab. Beside them it needs no installing."""
    if not course.kit_root:
        return {}
    notebooks = {
        f"{each.name}.ipynb": as_bytes(material.for_zip(each.released, assignment.name))
        for each in assignment.templates
    }
    held_back = set(settings.hold_back) - {assignment.name}
    kit = kit_files(course, held_back, (each.source for each in assignment.templates))
    return notebooks | kit | question_lists(course, [assignment])


def _zipped(folder: str, files: dict[str, bytes]) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(f"{folder}/{name}", content)
    return buffer.getvalue()
