"""What the course gave to every student. Two students who both use it have not used each other."""

from pathlib import Path

from autograder.base.errors import CourseError
from autograder.base.files import files_under
from autograder.core.assignment import Assignment
from autograder.core.course import Course
from autograder.core.notebook_file import UnreadableNotebook, read_notebook
from autograder.term.similarity.work import Text

MAX_TEXT_FILE_BYTES = 1_000_000  # A larger one is data.


def course_material(course: Course, assignment: Assignment) -> list[list[Text]]:
    """The texts of each file: the handout, the lectures, the other assignments and the kit's hints."""
    folders = [course.root / "lectures", course.root / "binclass" / "assignments"]
    folders += [course.source(name) for name in course.assignments() if name != assignment.name]
    paths = [*assignment.files.values(), *(path for each in folders for path in files_under(each).values())]
    handout = [
        [Text(cell.source, cell.cell_type == "code") for cell in template.released.cells]
        for template in assignment.templates
    ]
    return handout + [_texts(path) for path in paths]


def _texts(path: Path) -> list[Text]:
    if path.suffix == ".ipynb":
        try:
            return [Text(cell.source, cell.cell_type == "code") for cell in read_notebook(path).cells]
        except UnreadableNotebook as problem:
            raise CourseError(f"{path} {problem}, so its text cannot be left out. Mend or move it.") from None
    if path.suffix in (".py", ".md", ".txt", ".tex") and path.stat().st_size <= MAX_TEXT_FILE_BYTES:
        source = path.read_text(encoding="utf-8", errors="replace")
        # A module is also read as prose, because its strings hold the hints that students see.
        return [Text(source, is_code=False), *([Text(source, is_code=True)] if path.suffix == ".py" else [])]
    return []
