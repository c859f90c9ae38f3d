"""`feedback.zip`: every student's pages, under the names that their LMS takes back."""

import io
import zipfile
from collections.abc import Sequence
from pathlib import Path

from autograder.base.files import write_whole
from autograder.core.course import Course
from autograder.core.results import ClassResults, StudentResult
from autograder.lms.formats import member_key


def write_feedback_zip(course: Course, results: ClassResults, path: Path) -> None:
    """Where no LMS takes the pages back, they go in a folder named by the student's id."""
    content = io.BytesIO()
    # The fastest level: most of a page is pictures, which hardly shrink.
    with zipfile.ZipFile(
        content, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False
    ) as archive:
        for prefix, student in _recipients(results.students).items():
            for page in sorted(course.feedback(student.student_id, results.assignment).glob("*.html")):
                archive.write(page, prefix + page.name)
    write_whole(path, content.getvalue())


def _recipients(students: Sequence[StudentResult]) -> dict[str, StudentResult]:
    """By prefix. The LMS hands a group's one file to every member, so it must hold nothing personal."""
    recipients: dict[str, StudentResult] = {}
    for student in sorted(students, key=lambda each: (not each.marks, bool(each.adjustment))):
        own = student.origin.get(member_key("prefix", student.student_id))
        recipients.setdefault(own or student.origin.get("prefix") or f"{student.student_id}/", student)
    return recipients
