"""Feedback on the exchange, under the names that each student's Assignment List asks for.

It asks for one page for each notebook that was submitted, by that file's name, and shows its link only when
it has them all. JupyterLab refuses a link from one such page to another, so each holds the whole feedback.
"""

import glob
from pathlib import Path

from autograder.core.assignment import Assignment
from autograder.core.course import Course
from autograder.core.exchange import inbound_folders, release_feedback, secrets_of
from autograder.core.results import ClassResults
from autograder.grading.report.feedback import WholeFeedback

MAX_NOTEBOOKS = 50  # Each gets a copy of the feedback.


def return_feedback(course: Course, assignment: Assignment, results: ClassResults) -> list[str]:
    students = {each.student_id: each for each in results.students if each.gets_feedback}
    if not (secrets := secrets_of(course, assignment.name, list(students))):
        return []
    folders, whole = inbound_folders(course, assignment.name), WholeFeedback(course, assignment, results)
    wanted, remarks = {}, []
    for student_id, secret in secrets.items():
        # Intake may have changed a name that some disks cannot hold, so the exchange's folder comes first.
        names = _notebook_names(folders.get(secret) or course.submitted(student_id, assignment.name))
        if 0 < len(names) <= MAX_NOTEBOOKS:
            wanted[student_id] = names
        else:
            remarks.append(
                f"Assignment List will not link to {student_id}'s feedback: it needs 1 to {MAX_NOTEBOOKS} "
                f"notebooks at the top of the submitted folder, and there are {len(names)}. Send it yourself."
            )

    def pages_of(student_id: str) -> dict[str, str]:
        return whole.pages(students[student_id], wanted.get(student_id, ()))

    return release_feedback(course, assignment.name, list(secrets), pages_of) + remarks


def _notebook_names(folder: Path) -> set[str]:
    """As Assignment List finds them: without hidden files."""
    return {name.removesuffix(".ipynb") for name in glob.glob("*.ipynb", root_dir=folder)}
