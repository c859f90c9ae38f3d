"""The generated files: labs/ and homework/, the kit's lists of questions, and the Colab links."""

import shutil
from collections.abc import Mapping
from datetime import datetime
from pathlib import Path

from autograder.base.files import files_under, write_whole
from autograder.core.course import Course
from autograder.publish.leaks import require_no_leaks
from autograder.publish.material import Material, Settings, filled_readme, handout_files

FOLDERS = ("labs", "homework")


def generated(material: Material) -> dict[str, bytes]:
    """What the generated files should hold, by their path in the course."""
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
