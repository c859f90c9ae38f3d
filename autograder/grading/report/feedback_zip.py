"""`feedback.zip`: every student's pages, under the names that their LMS takes back."""

import io
import zipfile
from pathlib import Path

from autograder.base.files import write_whole
from autograder.core.course import Course
from autograder.core.results import ClassResults


def write_feedback_zip(course: Course, results: ClassResults, path: Path) -> None:
    """Where no LMS takes the pages back, they go in a folder named by the student's id."""
    content = io.BytesIO()
    # The fastest level: most of a page is pictures, which hardly shrink.
    with zipfile.ZipFile(
        content, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False
    ) as archive:
        for student in results.students:
            prefix = student.origin.get("prefix") or f"{student.student_id}/"
            for page in sorted(course.feedback(student.student_id, results.assignment).glob("*.html")):
                archive.write(page, prefix + page.name)
    write_whole(path, content.getvalue())
