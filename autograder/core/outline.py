"""A notebook's headings, and the titles that they give to its questions."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from nbformat import NotebookNode

from autograder.core import cells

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
        if cell.cell_type == "markdown" and not cells.is_answer(cell):
            for line in CODE_BLOCK.sub("", cell.source).splitlines():
                if heading := HEADING.fullmatch(line):
                    level = len(heading[1])
                    parent = next(each for each in found[-1].with_parents() if each.level < level)
                    found.append(Section(heading[2], level, parent))
                else:
                    found[-1].lines.append(line)
        if cells.is_scored(cell):
            found[-1].scored.append(cell)
            for section in found[-1].with_parents():
                section.points += cells.points(cell)
    return found


def question_titles(notebook: NotebookNode) -> dict[str, str]:
    """By grade id: the cell's `title`, or else the heading of a section in which it is the only question."""
    titles = {}
    for section in sections(notebook):
        # A heading of level 1 names the notebook.
        own_heading = section.title if section.level > 1 and len(section.scored) == 1 else ""
        for cell in section.scored:
            if title := cell.metadata.get("title") or own_heading:
                titles[cells.grade_id(cell)] = str(title)
    return titles
