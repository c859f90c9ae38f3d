import textwrap
from dataclasses import dataclass

from autograder.core.assignment import Assignment, Template


@dataclass(frozen=True)
class Problem:
    """An error could give a wrong grade, and stops the command. A warning does not."""

    place: str
    text: str
    is_error: bool = True
    detail: str = ""  # Such as a traceback.

    def __str__(self) -> str:
        line = f"{'Error' if self.is_error else 'Warning'} in {self.place}: {self.text}"
        return f"{line}\n{textwrap.indent(self.detail, '    ')}".rstrip()


def place_of(assignment: Assignment, template: Template, cell: str = "") -> str:
    return f"{assignment.name}/{template.name}.ipynb" + (f", cell {cell}" if cell else "")
