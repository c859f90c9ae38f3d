"""The kinds of notebook cell, in nbgrader's terms, and which cells belong to which question."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from nbformat import NotebookNode

# In a cell's metadata.
OWN = "added_by_student"
RAN = "ran_for_student"  # The submitted file shows that it ran with no error. That earns no points.
SAVED_OUTPUTS = "saved_outputs"  # From the submitted file. A graded cell keeps them only if it raised.
INPUT = "input"  # The lines that an author gives to `input()`.

PICTURE_TYPES = ("image/svg+xml", "image/png", "image/jpeg", "image/gif", "image/webp")
# What nbgrader leaves in place of a solution.
STUBS = {"YOUR ANSWER HERE", "# YOUR CODE HERE", "raise NotImplementedError()"}
# The heading that ends a model answer and starts its rubric.
RUBRIC = re.compile(r"^[ \t]*(?:\*\*Rubric[.:]?\*\*|# Rubric:)", re.MULTILINE)


def grade_id(cell: NotebookNode) -> str:
    return cell["metadata"].get("nbgrader", {}).get("grade_id", "")


def points(cell: NotebookNode) -> float:
    return float(cell.metadata.nbgrader.points)


def is_answer(cell: NotebookNode) -> bool:
    """The student writes in it."""
    return _flag(cell, "solution")


def is_task(cell: NotebookNode) -> bool:
    return _flag(cell, "task")


def is_test(cell: NotebookNode) -> bool:
    """Running it decides its points."""
    return _flag(cell, "grade") and not is_answer(cell) and cell["cell_type"] == "code"


def is_scored(cell: NotebookNode) -> bool:
    return _flag(cell, "grade") or is_task(cell)


def is_manual(cell: NotebookNode) -> bool:
    """A person decides its points."""
    return is_scored(cell) and not is_test(cell)


def is_protected(cell: NotebookNode) -> bool:
    """The student may not change it."""
    return not is_answer(cell) and (is_scored(cell) or _flag(cell, "locked"))


def is_own(cell: NotebookNode) -> bool:
    """The student added it."""
    return bool(cell["metadata"].get(OWN))


def is_students(cell: NotebookNode) -> bool:
    """The student wrote it: an answer, or a cell of their own."""
    return is_answer(cell) or is_own(cell)


def work_by_question(notebook: NotebookNode) -> dict[str, list[NotebookNode]]:
    """The student's cells for each grade id: the code above a test, or the cell and those added below."""
    work: dict[str, list[NotebookNode]] = {}
    code: list[NotebookNode] = []
    answer: list[NotebookNode] = []
    was_test = False
    for cell in notebook.cells:
        if not is_own(cell):
            answer = []
        if is_test(cell):
            work[grade_id(cell)], was_test = code, True
        elif grade_id(cell):
            work[grade_id(cell)] = answer
        if is_students(cell):
            answer.append(cell)
            if cell["cell_type"] == "code" and not is_manual(cell):
                code, was_test = [*([] if was_test else code), cell], False
    return work


def cells_named(notebook: NotebookNode, names: Sequence[str]) -> dict[str, list[NotebookNode]]:
    """For each of these grade ids, the student's cells, or else the given cell itself."""
    if not names:
        return {}
    work, by_name = work_by_question(notebook), {grade_id(cell): cell for cell in notebook.cells}
    return {name: work[name] or [by_name[name]] for name in names if name in work}


def comment_cells(notebook: NotebookNode) -> dict[str, str]:
    """By question, the grade id under which its comment is kept.

    nbgrader keeps no comment on a test, so a test takes that of the nearest code answer above it.
    """
    places, answer = {}, ""
    for cell in notebook.cells:
        if is_answer(cell) and cell["cell_type"] == "code":
            answer = grade_id(cell)
        if is_scored(cell):
            places[grade_id(cell)] = answer if is_test(cell) else grade_id(cell)
    return places


def is_untouched(source: str, placeholder: str) -> bool:
    """It is empty, or as it was handed out but for nbgrader's stubs. A line deleted or moved is work."""
    return _lines(source) in ([], _lines(placeholder))


def input_lines(cell: NotebookNode) -> list[str]:
    given = cell["metadata"].get(INPUT, [])
    return list(map(str, given)) if isinstance(given, list) else str(given).splitlines()


def error_in(cell: NotebookNode) -> NotebookNode | None:
    """The first output that is an error."""
    return next((output for output in cell.get("outputs", ()) if output["output_type"] == "error"), None)


def _lines(source: str) -> list[str]:
    lines = map(str.rstrip, source.strip().splitlines())
    return [line for line in lines if line and line.strip() not in STUBS]


def _flag(cell: NotebookNode, name: str) -> bool:
    return bool(cell["metadata"].get("nbgrader", {}).get(name))


# Headings, and the titles that they give to questions.

HEADING = re.compile(r" {0,3}(#{1,6})[ \t]+(.*?)[ \t#]*")
CODE_BLOCK = re.compile(r"^ {0,3}(```|~~~).*?(?:^ {0,3}\1|\Z)", re.MULTILINE | re.DOTALL)
# As in "(4 points)", "[1 mark]" or "(3 points, marked by your instructor)".
STATED_POINTS = re.compile(r"[*_]*[(\[](\d+(?:\.\d+)?) ?(?:points?|pts?|marks?)\b[^()\[\]]*[)\]][*_]*", re.I)


@dataclass
class Section:
    """A heading, and what follows it up to the next heading of any level."""

    heading: str = ""
    level: int = 0
    parent: "Section | None" = None
    lines: list[str] = field(default_factory=list)
    scored: list[NotebookNode] = field(default_factory=list)
    points: float = 0.0  # With those of its subsections.

    @property
    def title(self) -> str:
        return STATED_POINTS.sub("", self.heading).strip(" *_:")

    def with_parents(self) -> Iterator["Section"]:
        yield self
        if self.parent:
            yield from self.parent.with_parents()


def sections(notebook: NotebookNode) -> list[Section]:
    """In order. The first has no heading, and is the parent of all the others."""
    found = [Section()]
    for cell in notebook.cells:
        if cell.cell_type == "markdown" and not is_answer(cell):
            for line in CODE_BLOCK.sub("", cell.source).splitlines():
                if heading := HEADING.fullmatch(line):
                    level = len(heading[1])
                    parent = next(each for each in found[-1].with_parents() if each.level < level)
                    found.append(Section(heading[2], level, parent))
                else:
                    found[-1].lines.append(line)
        if is_scored(cell):
            found[-1].scored.append(cell)
            for section in found[-1].with_parents():
                section.points += points(cell)
    return found


def question_titles(notebook: NotebookNode) -> dict[str, str]:
    """By grade id: the cell's `title`, or else the heading of a section in which it is the only question."""
    titles = {}
    for section in sections(notebook):
        # A heading of level 1 names the notebook.
        own_heading = section.title if section.level > 1 and len(section.scored) == 1 else ""
        for cell in section.scored:
            if title := cell.metadata.get("title") or own_heading:
                titles[grade_id(cell)] = str(title)
    return titles
