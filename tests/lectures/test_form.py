"""The form that every lecture keeps, read from the saved notebooks without running them."""

import ast
import re

import nbformat
import pytest

from autograder.publish.material import without_colab
from binclass.exercises import ANSWERS
from binclass.practice import DRILLS
from tests.paths import ROOT

FOLDER = ROOT / "lectures"
LECTURES = sorted(FOLDER.glob("*.ipynb"))
SLIDE_TYPES = {"slide", "subslide", "fragment", "notes", "skip"}
DISPLAYED_MATHS = re.compile(r"^\$\$\n.*?\n\$\$$", re.DOTALL | re.MULTILINE)
INLINE_MATHS = re.compile(r"\$[^$\s](?:[^$\n]*[^$\s])?\$")


class Saved:
    def __init__(self, path):
        self.path = path
        self.notebook = without_colab(nbformat.read(path, as_version=4))
        self.cells = self.notebook.cells
        self.code = [cell for cell in self.cells if cell.cell_type == "code"]
        self.outputs = [output for cell in self.code for output in cell.outputs]
        self.prose = "\n\n".join(cell.source for cell in self.cells if cell.cell_type == "markdown")
        self.without_maths = INLINE_MATHS.sub("x", DISPLAYED_MATHS.sub("", self.prose))
        self.headings = re.findall(r"^## (.+)", self.prose, re.MULTILINE)


@pytest.fixture(scope="module", params=LECTURES, ids=lambda path: path.stem)
def saved(request):
    return Saved(request.param)


def local_links(markdown):
    return re.findall(r"\]\((?!https://)([^)#]+)", markdown)


def test_they_are_numbered_in_order_and_each_has_tests_that_run_it():
    assert [int(path.name[:2]) for path in LECTURES] == list(range(1, len(LECTURES) + 1))
    tested = sorted(
        path.stem.removeprefix("test_") for path in (ROOT / "tests/lectures").glob("test_[0-9]*.py")
    )
    assert tested == [path.stem for path in LECTURES]


def test_it_is_a_valid_notebook_under_a_megabyte(saved):
    nbformat.validate(saved.notebook)
    assert saved.notebook.metadata.kernelspec.name == "python3"
    assert saved.path.stat().st_size < 1_000_000


def test_it_has_two_to_three_thousand_words_and_is_well_illustrated(saved):
    body = saved.without_maths.partition("\n## Exercises")[0]
    words = [word for word in re.sub("<.*?>", " ", body).split() if re.search(r"\w", word)]
    figures = sum("image/png" in output.get("data", {}) for output in saved.outputs)
    assert 2_000 <= len(words) <= 3_000
    assert len(words) / figures < 400


def test_it_opens_with_outcomes_and_prerequisites(saved):
    opening = saved.prose.partition("\n## ")[0]
    assert opening.startswith(f"# Lecture {int(saved.path.name[:2])}: ")
    assert "**After this lecture you can**" in opening
    assert "**You need first**" in opening


def test_numbered_sections_lead_to_a_summary_and_folded_questions(saved):
    *sections, summary, questions, exercises = saved.headings
    assert [title.partition(". ")[0] for title in sections] == [str(n + 1) for n in range(len(sections))]
    assert (summary, questions, exercises) == ("Summary", "Check yourself", "Exercises")
    ending = saved.prose.partition("## Check yourself")[2].partition("## Exercises")[0]
    asked = re.findall(r"^\*\*\d\.", ending, re.MULTILINE)
    # Without the blank lines, Markdown inside the fold is shown as typed.
    answers = re.findall(r"<details><summary>Answer</summary>\n\n.+?\n\n</details>", ending, re.DOTALL)
    assert 3 <= len(asked) == len(answers) <= 5


def test_each_exercise_is_a_question_a_starter_a_check_with_no_answer_and_a_folded_solution(saved):
    start = next(place for place, cell in enumerate(saved.cells) if cell.source.startswith("## Exercises"))
    *exercises, drills = saved.cells[start + 1 :]
    titles = [title for title in ANSWERS if title.startswith(f"Exercise {int(saved.path.name[:2])}.")]
    fours = [exercises[place : place + 4] for place in range(0, len(exercises), 4)]
    for title, (question, starter, check, solution) in zip(titles, fours, strict=True):
        assert question.source.startswith(f"**{title}. ")
        assert starter.source.endswith("...")
        call = ast.parse(check.source).body[-1].value
        assert (call.func.id, call.args[0].value, len(call.args), call.keywords) == (
            "check_exercise",
            title,
            2,
            [],
        )
        assert solution.source.startswith("<details><summary>Solution</summary>")
    assert drills.source.startswith("**Drills.**")


def test_every_cell_has_a_slide_type_and_every_heading_starts_a_slide(saved):
    for cell in saved.cells:
        slide_type = cell.metadata.get("slideshow", {}).get("slide_type")
        is_heading = cell.cell_type == "markdown" and re.match("##? ", cell.source)
        assert slide_type in ({"slide"} if is_heading else SLIDE_TYPES), cell.source


def test_its_outputs_come_from_one_clean_run(saved):
    counts = [cell.execution_count for cell in saved.code]
    # The count starts at 2 if Colab's set-up cell ran first.
    assert counts in [list(range(first, first + len(counts))) for first in (1, 2)]
    assert [out for out in saved.outputs if out.output_type == "error" or out.get("name") == "stderr"] == []
    assert not any("execution" in cell.metadata for cell in saved.code)


def test_a_slider_is_saved_as_a_picture_and_not_as_a_dead_widget(saved):
    sliders = [cell for cell in saved.code if "explore(" in cell.source]
    assert bool(sliders) == (saved.path.name[:2] in {"01", "04", "05"})
    assert all(
        [sorted(out.data) for out in cell.outputs] == [["image/png", "text/plain"]] for cell in sliders
    )
    assert "widgets" not in saved.notebook.metadata


def test_every_figure_has_alt_text_in_plain_words(saved):
    for output in saved.outputs:
        if "image/png" in output.get("data", {}):
            assert re.fullmatch(r"[^\\{}]{20,}", output.metadata["image/png"]["alt"])


def test_its_maths_is_written_in_the_way_that_every_viewer_renders(saved):
    assert "$" not in saved.without_maths, "Put $$ on lines of its own, and no space just inside a $."
    assert re.findall(r"^\|.*\$.*", saved.prose, re.MULTILINE) == []
    assert re.findall(r"\\(?:operatorname|newcommand|label|eqref)\b", saved.prose) == []


def test_its_links_and_section_numbers_lead_somewhere(saved):
    assert [link for link in local_links(saved.without_maths) if not (FOLDER / link).exists()] == []
    for named, linked in re.findall(r"\[[Ll]ecture (\d+)\]\((\d\d)", saved.prose):
        assert int(named) == int(linked)
    for other, section in re.findall(r"(?:[Ll]ecture (\d+), )?[Ss]ection (\d+)", saved.prose):
        cited = Saved(LECTURES[int(other) - 1]) if other else saved
        assert any(title.startswith(f"{section}. ") for title in cited.headings)


def test_the_index_lists_the_lectures_in_order():
    links = local_links((FOLDER / "README.md").read_text(encoding="utf-8"))
    assert [link for link in links if link[0].isdigit()] == [path.name for path in LECTURES]


def test_the_index_links_to_every_lab_and_homework():
    links = local_links((FOLDER / "README.md").read_text(encoding="utf-8"))
    linked = {(FOLDER / link).resolve() for link in links if link.startswith(("../labs", "../homework"))}
    assert linked == {path for kind in ("labs", "homework") for path in (ROOT / kind).glob("[!.]*/*.ipynb")}


def test_each_drill_is_offered_by_one_lecture_and_listed_beside_it_in_the_index():
    offered = [re.findall(r'"(\w+)"', Saved(path).cells[-1].source) for path in LECTURES]
    assert sorted(name for names in offered for name in names) == sorted(DRILLS)
    index = (FOLDER / "README.md").read_text(encoding="utf-8")
    for number, names in enumerate(offered, start=1):
        assert f"| {number} | `{'`, `'.join(names)}` |" in index
