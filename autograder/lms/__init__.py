"""The formats of learning management systems. Each has one module, which both reads and writes."""

from autograder.lms import canvas, moodle
from autograder.lms.sheets import ClassList, GradeColumn, Sheet


def read_class_list(sheet: Sheet) -> ClassList | None:
    """None if the sheet is neither a Canvas gradebook nor a Moodle worksheet."""
    return canvas.read_class_list(sheet) or moodle.read_class_list(sheet)


def grade_column(class_list: ClassList, assignment: str, title: str | None = None) -> GradeColumn:
    """The text of a `ValueError` completes a sentence about the sheet."""
    return (canvas if class_list.lms == canvas.NAME else moodle).grade_column(class_list, assignment, title)
