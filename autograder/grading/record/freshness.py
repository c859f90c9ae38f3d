"""Which submissions a second run must grade again."""

from collections.abc import Mapping, Sequence
from typing import Any

from nbgrader import api

from autograder.base.files import digest
from autograder.core.course import Course
from autograder.core.model import Submission
from autograder.grading.record.database import load_records
from autograder.grading.record.reading import recorded_auto_scores


def fingerprint(submission: Submission, grading_key: str) -> str:
    """Changes with the student's files, and with anything that they are graded by."""
    files = (
        part for file in submission.files for part in (file.name, str(file.time), file.path.read_bytes())
    )
    return digest([grading_key, str(len(submission.earlier)), *files])


def stale(
    gradebook: api.Gradebook, course: Course, assignment: str, fingerprints: Mapping[str, str], timeout: float
) -> set[str]:
    records, auto_scores = load_records(gradebook, assignment), recorded_auto_scores(gradebook, assignment)

    def is_fresh(student_id: str) -> bool:
        record = records.get(student_id, {})
        if record.get("fingerprint") != fingerprints[student_id]:
            return False
        if record["unreadable"]:
            return True
        notebooks = record["notebooks"]
        points = {
            (name, cell): score["points"]
            for name, each in notebooks.items()
            for cell, score in each["scores"].items()
        }
        folder = course.autograded(student_id, assignment)
        return (
            points == auto_scores.get(student_id, {})  # Plain nbgrader may have graded since.
            and all((folder / f"{name}.ipynb").exists() for name in notebooks)
            and not (timeout > record["timeout"] and _may_have_been_stopped(list(notebooks.values())))
        )

    return {student_id for student_id in fingerprints if not is_fresh(student_id)}


def _may_have_been_stopped(notebooks: Sequence[dict[str, Any]]) -> bool:
    return any(note["attention"] for notebook in notebooks for note in notebook["notes"])
