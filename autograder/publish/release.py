"""The handouts: built into labs/ and homework/, and released on the exchange and as a zip for an LMS."""

import io
import shutil
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from autograder.base.files import files_under, write_whole
from autograder.base.startup import require_current_library
from autograder.core.assignment import Assignment
from autograder.core.course import Course
from autograder.core.exchange import for_students, release_assignment, why_no_exchange
from autograder.grading.record.database import open_gradebook
from autograder.grading.record.scores import record_questions
from autograder.lms.deadlines import write_example
from autograder.publish import kit
from autograder.publish.leaks import require_no_leaks
from autograder.publish.material import (
    Material,
    Settings,
    as_bytes,
    filled_readme,
    folder_of,
    for_zip,
    handout,
    handout_files,
)

FOLDERS = ("labs", "homework")
LISTED_FILES = 20


def generated(material: Material) -> dict[str, bytes]:
    """By path in the course: the handouts, the kit's lists of titles, and the files with Colab links."""
    settings = Settings.load(material.course)
    handouts = handout_files(material.assignments, settings)
    require_no_leaks(handouts, material, settings, "Nothing was built")
    handouts |= material.title_lists(material.assignments)
    return handouts | material.lecture_files(settings) | filled_readme(material, settings)


def drift(course: Course, wanted: Mapping[str, bytes]) -> dict[str, str]:
    """The files that are not as they should be, each with what is wrong."""
    present = {f"{folder}/{name}" for folder in FOLDERS for name in files_under(course.root / folder)}
    found = dict.fromkeys(sorted(present - wanted.keys()), "has no source")
    for name, content in wanted.items():
        if not (course.root / name).exists():
            found[name] = "is missing"
        elif (course.root / name).read_bytes() != content:
            found[name] = "has out-of-date links" if _is_edited_in_place(name) else "differs from its source"
    return found


def _is_edited_in_place(name: str) -> bool:
    return name.partition("/")[0] not in (*FOLDERS, "binclass")


def build(course: Course, material: Material) -> tuple[list[str], Path | None]:
    """Returns the files that changed, and where the old handouts are: one may hold somebody's answers."""
    wanted = generated(material)
    changed = list(drift(course, wanted))
    aside = course.root / "build" / "replaced" / f"{datetime.now():%Y%m%d-%H%M%S-%f}"
    for name in changed:
        path = course.root / name
        if path.exists() and name.partition("/")[0] in FOLDERS:
            (aside / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.move(path, aside / name)
        if name in wanted:
            write_whole(path, wanted[name])
        elif not any(path.parent.iterdir()):
            path.parent.rmdir()
    return changed, aside if aside.exists() else None


@dataclass(frozen=True)
class Release:
    archive: Path
    remarks: tuple[str, ...]


def release(course: Course, name: str) -> Release:
    assignment, folder = Assignment.load(course, name), course.workdir / "release" / name
    files, in_zip = release_files(course, assignment)
    archive = course.out(name) / f"{name}.zip"
    with open_gradebook(course) as gradebook:
        write_example(course)
        remarks = record_questions(gradebook, course, assignment)
        shutil.rmtree(folder, ignore_errors=True)
        folder.parent.mkdir(exist_ok=True)
        with for_students():
            for file, content in files.items():
                write_whole(folder / file, content)
        write_whole(archive, _zipped(name, in_zip))
        if reason := why_no_exchange(course, name):
            remarks.append(f"{reason}, so it was left out.")
        else:
            release_assignment(course, name)
            remarks.append(f"{name} is on the exchange, for Assignment List.")
    return Release(archive, (*remarks, *_contents(in_zip)))


def release_files(course: Course, assignment: Assignment) -> tuple[dict[str, bytes], dict[str, bytes]]:
    """The files for the exchange, and those for the zip. Raises if one of them gives something away."""
    require_current_library(course.root)
    name, material, settings = assignment.name, Material.around(course, assignment), Settings.load(course)
    files = handout(assignment, settings)
    in_zip, kit_files = dict(files), {}
    if course.kit_root:
        # Beside the notebooks, the kit needs no installing. On Colab, they take it from the zip.
        for each in assignment.templates:
            in_zip[f"{each.name}.ipynb"] = as_bytes(
                for_zip(each.released, name, has_files=bool(assignment.files))
            )
        kit_files = kit.kit_files(material, [assignment], with_lectures=False)
        needed = kit.libraries(kit_files, [each.source for each in assignment.templates])
        in_zip.setdefault("requirements.txt", kit.requirements_file(needed))
    outgoing = {f"{folder_of(name)}/{file}": content for file, content in in_zip.items()} | kit_files
    require_no_leaks(outgoing, material, settings, f"{name} cannot go out")
    return files, in_zip | kit_files


def _contents(files: Mapping[str, bytes]) -> list[str]:
    """A folder with many files takes one line."""
    by_top: dict[str, list[str]] = {}
    for name in sorted(files):
        by_top.setdefault(name.partition("/")[0], []).append(name)
    lines = ["The zip holds:"]
    for top, names in by_top.items():
        if top == "binclass":
            parts = (
                name.split("/")[2] for name in names if name.startswith((kit.DATA, "binclass/assignments/"))
            )
            own = dict.fromkeys(
                each.removesuffix(".py") for each in parts if not each.endswith((".json", "__.py"))
            )
            lines.append(f"  binclass/, the kit{', with ' * bool(own)}{', '.join(own)}")
        elif len(names) > LISTED_FILES:
            lines.append(f"  {top}/, with {len(names)} files")
        else:
            lines += (f"  {name}" for name in names)
    return lines


def _zipped(folder: str, files: dict[str, bytes]) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(f"{folder}/{name}", content)
    return buffer.getvalue()
