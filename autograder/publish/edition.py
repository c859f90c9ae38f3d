"""The student edition's files."""

import re
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta

from autograder.base.errors import CourseError
from autograder.base.files import files_under
from autograder.core.course import Course
from autograder.core.question_list import question_lists
from autograder.lms.deadlines import load_deadline
from autograder.publish import colab, kit
from autograder.publish.answers import model_answers
from autograder.publish.hub import hub_files
from autograder.publish.links import relinked
from autograder.publish.material import Material, as_bytes, files_beside, handout_files
from autograder.publish.readme import GUIDE, README, edition_readme
from autograder.publish.settings import Settings

FOR_INSTRUCTORS = re.compile(
    r"<!-- for instructors -->.*?(?:<!-- end of for instructors -->\s*|\Z)", re.DOTALL
)
GIT_FILES = {
    ".gitignore": b"/.venv/\n__pycache__/\n.ipynb_checkpoints/\n.DS_Store\n",
    # Changed line endings would make every file look edited to the next `course publish`.
    ".gitattributes": b"* -text\n",
}


def edition(material: Material, settings: Settings) -> dict[str, bytes]:
    """Every file, by its path. Handouts come from the sources, whatever labs/ and homework/ hold."""
    course = material.course
    if not course.kit_root:
        raise CourseError(
            f"{course.root} has no binclass/, and the student edition is built around that kit."
        )
    settings.check_assignments(course)
    assignments = [each for each in material.assignments if each.name not in settings.hold_back]
    notebooks = material.in_teaching_order(assignments)
    files = (
        _files_copied_as_they_are(course)
        | material.lecture_files(settings)
        | handout_files(assignments, settings)
    )
    for assignment in (each for each in assignments if each.name in settings.solutions):
        _require_past_deadline(course, assignment.name)
        folder = f"solutions/{assignment.name}"
        files |= {f"{folder}/{name}": content for name, content in files_beside(assignment).items()}
        for template in assignment.templates:
            path = f"{folder}/{template.name}.ipynb"
            notebooks[path] = colab.linked(model_answers(course, template), settings, path)
            files[path] = as_bytes(notebooks[path])
    # Students need the libraries that the solutions use, too.
    sources = [*material.lectures.values(), *(t.source for each in assignments for t in each.templates)]
    kit_files = kit.kit_files(course, settings.hold_back, sources) | question_lists(course, assignments)
    files |= kit_files | kit.install_files(kit_files, sources) | hub_files(course) | GIT_FILES
    files[README] = edition_readme(course, notebooks, settings, kit.oldest_python())
    pages = [path for path in files if path.endswith(".md") and path.startswith(("docs/", "lectures/"))]
    return dict(sorted((files | {page: _for_students(course, page, files) for page in pages}).items()))


def _files_copied_as_they_are(course: Course) -> dict[str, bytes]:
    beside_lectures = (f"lectures/{name}" for name in files_under(course.root / "lectures"))
    paths = ["LICENSE", GUIDE, *(path for path in beside_lectures if not path.endswith(".ipynb"))]
    return {path: (course.root / path).read_bytes() for path in paths if (course.root / path).exists()}


def _for_students(course: Course, page: str, files: Mapping[str, bytes]) -> bytes:
    def if_published(path: str) -> str | None:
        is_published = path in files or any(each.startswith(f"{path}/") for each in files)
        is_link = (course.root / path).exists() or path.startswith(("labs/", "homework/"))
        return path if is_published or not is_link else None

    text = FOR_INSTRUCTORS.sub("", files[page].decode(errors="surrogateescape"))
    return f"{relinked(text, page, if_published).rstrip()}\n".encode(errors="surrogateescape")


def _require_past_deadline(course: Course, assignment: str) -> None:
    if deadline := load_deadline(course, assignment):
        last = max([deadline.due, *deadline.extensions.values()]) + timedelta(minutes=deadline.grace_minutes)
        if datetime.now(UTC) < last:
            raise CourseError(
                f"By deadlines.toml, {assignment} can be handed in on time until "
                f"{last.astimezone(deadline.zone):%Y-%m-%d %H:%M %Z}. Release its solutions after that."
            )
