"""Feedback on the exchange, under the names that each student's Assignment List asks for.

It asks for one page for each notebook that was submitted, by that file's name, and shows its link only when
it has them all.
"""

import glob
from pathlib import Path

from autograder.core.assignment import Assignment
from autograder.core.course import Course
from autograder.core.exchange import inbound_folders, release_feedback, secrets_of
from autograder.core.results import ClassResults
from autograder.grading.report.feedback import on_one_page

MAX_NOTEBOOKS = 50  # Each gets a copy of the feedback.


def return_feedback(course: Course, assignment: Assignment, results: ClassResults) -> list[str]:
    students = {each.student_id: each for each in results.students if each.gets_feedback}
    if not (secrets := secrets_of(course, assignment.name, list(students))):
        return []
    folders, expected = inbound_folders(course, assignment.name), {each.name for each in assignment.templates}
    odd_names, remarks = {}, []
    for student_id, secret in secrets.items():
        # Intake may have changed a name that some disks cannot hold, so the exchange's folder comes first.
        names = _notebook_names(folders.get(secret) or course.submitted(student_id, assignment.name))
        if not 0 < len(names) <= MAX_NOTEBOOKS:
            remarks.append(
                f"Assignment List will not link to {student_id}'s feedback: it needs 1 to {MAX_NOTEBOOKS} "
                f"notebooks at the top of the submitted folder, and there are {len(names)}. Send it yourself."
            )
        elif names != expected:
            # If a page would not be fetched, every name gets the whole feedback, so that no link is dead.
            odd_names[student_id] = names - expected if expected < names else names
    pages = on_one_page(course, assignment, results, [students[each] for each in odd_names])
    other_pages = {each: dict.fromkeys(names, pages[each]) for each, names in odd_names.items()}
    return release_feedback(course, assignment.name, list(secrets), other_pages) + remarks


def _notebook_names(folder: Path) -> set[str]:
    """As Assignment List finds them: without hidden files."""
    return {name.removesuffix(".ipynb") for name in glob.glob("*.ipynb", root_dir=folder)}
