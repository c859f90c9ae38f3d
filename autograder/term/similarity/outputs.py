"""similar.csv and similar.html. They are for the instructor, and go into no feedback or upload."""

from collections.abc import Sequence
from pathlib import Path

from autograder.base.files import write_whole
from autograder.core.course import Course
from autograder.core.results import ClassResults
from autograder.lms.sheets import BOM, as_text, csv_line
from autograder.term.pages import write_page
from autograder.term.similarity.evidence import most_writers
from autograder.term.similarity.pairs import Comparison
from autograder.term.similarity.passages import highlight

PAIRS_SIDE_BY_SIDE = 100


def write_pairs_sheet(comparison: Comparison, path: Path) -> None:
    rows = [["student_a", "student_b", "score", "questions", "name_a", "name_b"]]
    for pair in comparison.pairs:
        a, b = pair.first.student, pair.second.student
        rows.append(
            [a.student_id, b.student_id, f"{pair.score:.2f}", "; ".join(pair.questions), a.name, b.name]
        )
    write_whole(path, BOM + "".join(csv_line(map(as_text, row)) for row in rows))


def write_pairs_page(
    course: Course, results: ClassResults, comparison: Comparison, remarks: Sequence[str], path: Path
) -> None:
    write_page(
        path,
        "similar.html",
        course_id=course.course_id,
        assignment=results.assignment,
        titles={item.column: item.title for item in results.items},
        comparison=comparison,
        shown=comparison.pairs[:PAIRS_SIDE_BY_SIDE],
        most_writers=most_writers(comparison.size),
        highlight=highlight,
        remarks=remarks,
    )
