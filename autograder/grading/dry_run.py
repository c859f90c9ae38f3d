"""A dry run grades in a copy of the work folder, and then deletes the copy."""

import glob
import shutil
from collections.abc import Iterator
from contextlib import contextmanager

from autograder.base.errors import CourseError
from autograder.core.course import Course
from autograder.grading.record.backups import INDEXES
from autograder.grading.record.database import locked, require_sound
from autograder.grading.record.internals import copy_database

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
