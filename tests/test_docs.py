import re
import shutil

import nbformat
import pytest

from autograder.core.course import Course
from tests import commands
from tests.grading.classroom import read_grades
from tests.paths import ROOT
from tests.small_course import KERNEL, answer, cell

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_within_the_repository_resolves(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not anchor or anchor in anchors(target), anchor


def test_the_worked_example_grades_with_no_edit_elsewhere(tmp_path):
    root, download = tmp_path / "course", tmp_path / "download"
    shutil.copytree(ROOT / "binclass", root / "binclass")
    shutil.copy(ROOT / "nbgrader_config.py", root)
    page = (ROOT / "docs" / "writing-assignments.md").read_text()
    for name, code in re.findall(r"```python\n# (\S+)\n(.*?)```", page, re.DOTALL):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(code)
    for folder, body in {
        root / "solutions" / "hw9": "return p / (1 - p)",
        download / "right": "return [each / (1 - each) for each in p]",
        download / "inverted": "return (1 - p) / p",
        download / "fitted": "return [0.25, 1]",
    }.items():
        cells = [
            cell("imports", re.search(r"`(from binclass.*?)`", page)[1]),
            answer("odds_answer", "def odds(p):\n", body),
            cell("odds", 'check("odds")', points=4),
        ]
        folder.mkdir(parents=True)
        nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata=KERNEL), folder / "hw9.ipynb")
    course = Course.load(root, tmp_path / "work")
    commands.run("autograder", course, "grade", "hw9", download)
    totals = {student: row["total"] for student, row in read_grades(course, "hw9").items()}
    assert totals == {"right": "4", "inverted": "2", "fitted": "0"}
