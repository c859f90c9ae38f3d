import re

import pytest

from autograder.core.course import Course
from tests import commands
from tests.authoring import copy_kit, hand_in, write_files, write_notebook
from tests.grading.classroom import read_grades
from tests.paths import ROOT
from tests.small_course import cell

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/**/*.md"))]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_within_the_repository_resolves(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not anchor or anchor in anchors(target), anchor


def test_the_manuals_question_gets_the_same_scores_at_both_levels(tmp_path):
    root = copy_kit(tmp_path / "course")
    page = (ROOT / "docs" / "writing-assignments.md").read_text()
    write_files(root, dict(re.findall(r"```python\n# (\S+)\n(.*?)```", page, re.DOTALL)))
    text, solution, test, written = re.findall(r"```(?:python|markdown)\n(.*?)```", page, re.DOTALL)[:4]
    write_notebook(
        root / "solutions" / "hw10" / "hw10.ipynb",
        cell("imports", re.search(r"`(from binclass.*?)`", page)[1]),
        cell("text", text, markdown=True),
        cell("odds_answer", solution, solution=True),
        cell("in_the_cell", test, points=4),
        cell("odds", 'check("odds")', points=4),
        cell("why", written, points=2, solution=True, markdown=True),
    )
    bodies = {
        "right": "1 / (1 / p - 1)",
        "inverted": "(1 - p) / p",
        "fitted": "1 if isinstance(p, float) else [0.25, 1]",
    }
    students = {name: {"odds_answer": f"def odds(p):\n    return {body}"} for name, body in bodies.items()}
    course = Course.load(root, tmp_path / "work")
    commands.run(
        "autograder", course, "grade", "hw10", hand_in(course, "hw10", tmp_path / "download", students)
    )
    scores = {
        student: (row["in_the_cell"], row["odds"]) for student, row in read_grades(course, "hw10").items()
    }
    assert scores == {"right": ("4", "4"), "inverted": ("2", "2"), "fitted": ("0", "0")}
