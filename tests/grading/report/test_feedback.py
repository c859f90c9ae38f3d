import json
from dataclasses import replace

import nbformat
import pytest

from autograder.base.files import write_whole
from autograder.core import cells
from autograder.core.model import Note
from autograder.core.results import Status, StudentResult
from autograder.core.rubric import MarkDetails, RubricItem
from autograder.grading.judge.notebook import attach_pictures
from binclass.checks.judging import Outcome, Verdict
from tests.grading.report.graded_class import GradedClass, by_hand, shown, text, wrong
from tests.small_course import RIGHT, cell, find

PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="


def test_the_score_and_what_to_fix_come_before_the_work(graded):
    graded.add("ada", {"mean": wrong(points=0.5)}, late_penalty=1.5)
    page = graded.feedback("ada")
    assert [text(each) for each in page.select("main > section > h2")] == [
        "What to fix",
        "Points by question",
        "If you think that a mark is wrong",
        "Your work",
    ]
    summary = text(page.select_one(".summary"))
    assert "4.5 / 11 in this notebook, so far, before the late penalty" in summary
    assert "2 answers still wait for a marker, and can add up to 5 points." in summary
    assert "Late penalty−1.5" in summary and "Total for ps1 (so far) 8 / 16" in summary
    advice = "Sum, not mean. What does len(values) add? Revisit lecture 1, section 2 (Averages)."
    assert advice in text(page.select_one("#to-fix"))
    assert advice in text(page.select_one(page.select_one("#to-fix a")["href"]))
    assert "return fsum(values) / len(values)" in text(page.select_one(".yours"))


def test_a_judge_may_say_something_about_an_answer_that_passed(graded):
    def says(outcome, points):
        return {"points": points, "verdict": Verdict(outcome, points, message=f"It {outcome.name}.")}

    graded.add("ada", {"rows": says(Outcome.PASSED, 1), "why": says(Outcome.FAULT, 0) | by_hand(4)})
    page = graded.feedback("ada")
    assert "It PASSED." in text(page.select_one("#question-rows")) and "FAULT" not in text(page)


def test_an_override_keeps_the_diagnosis_and_has_its_comment_beside_it(graded):
    comments = {"averages": {"mean_answer": "Use <threshold> here\nand there"}}
    graded.add("ada", {"mean": wrong() | by_hand(1.5), "spread": wrong() | by_hand(3)}, comments=comments)
    page = graded.feedback("ada")
    (card,) = page.select("#to-fix .card")
    assert "Sum, not mean" in text(card) and "The automatic check gave 0. Your marker changed" in text(card)
    assert text(card.select_one(".from-marker .prose")) == "Use <threshold> here and there" and card.br
    assert "Mean answer" not in text(page)
    assert "Spread3 / 3 Sum, not mean" in text(page.select_one("#comments .is-full"))


def test_the_items_earned_and_missed_show_until_the_answer_waits_again(graded):
    earned = (RubricItem(3, "Names <outliers>."), RubricItem(-1, "Too long."))
    details = MarkDetails("Bo", earned, (RubricItem(1, "Has an example."),), adjustment=0.5)
    graded.add("ada", {"why": by_hand(2.5, details=details)})
    page = graded.feedback("ada")
    assert [text(each) for each in page.select("#to-fix .items li")] == [
        "✓Names <outliers>. +3",
        "✗Too long. −1",
        "✗Missed: Has an example. 0 of 1",
        "◐Your marker’s adjustment +0.5",
    ]
    graded.add("ada", {"why": by_hand(2.5, details=details, is_pending=True)})
    page = graded.feedback("ada")
    assert not page.select(".items") and "– / 4" in text(page.select_one("#question-why"))
    assert "6 / 11 in this notebook, so far" in text(page) and "can add up to 5 points" in text(page)


def test_the_page_says_how_to_ask_for_a_regrade_in_the_instructors_words(graded):
    graded.add("ada")
    assert "Tell your instructor" in text(graded.feedback("ada").select_one("#regrade"))
    (graded.course.workdir / "regrade.md").write_bytes("Write to **Zoë** within a week.".encode("utf-16"))
    assert text(graded.feedback("ada").select_one("#regrade strong")) == "Zoë"


def test_an_output_that_only_the_students_own_run_gave_is_labelled(graded):
    graded.add("ada")
    notebook = nbformat.read(graded.notebook("ada"), as_version=4)
    find(notebook, "table").metadata.saved_outputs = [nbformat.v4.new_output("stream", text="Age? <7>")]
    graded.notebook("ada").write_text(json.dumps(notebook))
    saved = text(graded.feedback("ada").select_one("#question-table .saved"))
    assert saved.startswith("Saved in the student's notebook") and saved.endswith("Age? <7>")


def test_a_groups_page_holds_nothing_personal_and_held_or_withdrawn_work_has_none(graded):
    for student in ("ada", "held", "withdrawn"):
        graded.add(student)
    graded.write()
    ada = graded.students["ada"] = replace(graded.students["ada"], group=("ada", "bo"))
    graded.students["bo"] = replace(ada, student_id="bo", adjustment=-2, adjustment_reason="Absent")
    graded.students["held"] = replace(graded.students["held"], is_held=True)
    del graded.students["withdrawn"]
    page = text(graded.feedback("bo"))
    assert "fsum(values)" in page and "(so far) 11 / 16" in page
    assert page == text(graded.feedback("ada")) and "Absent" not in page and "Ada" not in page
    graded.students["bo"] = replace(graded.students["bo"], group=(), student_id="ada")
    assert "Adjustment: Absent−2" in text(graded.feedback("ada"))
    graded.students["bo"] = replace(ada, student_id="bo")
    assert [graded.page_path(each).exists() for each in ("ada", "held", "withdrawn")] == [True, False, False]
    assert "4 answers from 2 students" in text(graded.report())


def test_comments_show_at_the_top_and_in_place(graded):
    comments = {"averages": {"why": "Try $x^2$.", "table": "**Neat**", "mean_answer": "Good name"}}
    graded.add("ada", {"why": by_hand(3), "table": by_hand(1)}, comments=comments)
    page = graded.feedback("ada")
    assert page.select_one("#to-fix .from-marker msup") and page.select_one("#question-why .from-marker msup")
    assert [text(each) for each in page.select("#comments .prose")] == ["Neat", "Good name"]
    assert "Good name" in text(page.select_one("#question-mean"))
    assert "so far" not in text(page.select_one(".summary"))


def test_hidden_tests_solutions_and_the_instructors_notes_stay_out(graded):
    scheme = "Do it.\n=== BEGIN MARK SCHEME ===\nSECRET scheme\n=== END MARK SCHEME ==="
    task = cell("task", scheme, points=1, markdown=True)
    task.metadata.nbgrader.update(task=True, grade=False)
    graded.small.edit_source("averages", lambda notebook: notebook.cells.append(task))
    graded = GradedClass(graded.small)
    error = nbformat.v4.new_output(
        "error", ename="AssertionError", evalue="314159", traceback=["mean([314159])"]
    )
    graded.add(
        "ada",
        {
            "spread": {
                "points": None,
                "is_pending": True,
                "verdict": Verdict(Outcome.FAULT, message="SECRET 42"),
            }
        },
        outputs={"mean": [error]},
        notes=(Note("SECRET: the same id as Bo."),),
        student_notes={"averages": (Note("A test cell was restored."),)},
    )
    assert "SECRET" in graded.notebook("ada").read_text()
    page = graded.feedback("ada")
    for secret in ("314159", "SECRET", "Outliers", "HIDDEN"):
        assert secret not in str(page)
    for kept in ("assert mean(SAMPLE) == 3", "Do it.", "A test cell was restored.", "could not be checked"):
        assert kept in text(page)


def test_a_test_that_has_left_the_source_is_not_shown(graded):
    graded.add("ada")
    notebook = nbformat.read(graded.notebook("ada"), as_version=4)
    notebook.cells.append(cell("dropped", "assert SECRET", points=1))
    nbformat.write(notebook, graded.notebook("ada"))
    page = text(graded.feedback("ada"))
    assert "SECRET" not in page and "def mean(values): return" in page


def test_cells_added_below_an_answer_come_before_its_mark(graded):
    graded.add("ada")
    notebook = nbformat.read(graded.notebook("ada"), as_version=4)
    added = nbformat.v4.new_markdown_cell("![working](attachment:my%20photo.png)", metadata={cells.OWN: True})
    added.attachments = {"my photo.png": {"image/png": PIXEL}}
    notebook.cells.insert(notebook.cells.index(find(notebook, "why")) + 1, added)
    graded.notebook("ada").write_text(json.dumps(notebook))
    assert graded.feedback("ada").select_one("#question-why .yours img")["src"].endswith(PIXEL)


def test_a_picture_beside_the_source_is_built_in(graded):
    (graded.course.source("ps1") / "chart.png").write_bytes(b"picture")
    graded = GradedClass(graded.small)
    graded.add("ada", answers=RIGHT | {"why": "![](chart.png)"})
    assert graded.feedback("ada").img["src"] == "data:image/png;base64,cGljdHVyZQ=="


@pytest.mark.parametrize(
    "markup",
    [
        "![](my%20plot.png)",
        "![a](<./my plot.png>)",
        '<img src="C:\\Users\\me\\My Plot.PNG">',
        "![a][1]\n\n[1]: figures/my%20plot.png",
    ],
)
def test_a_picture_that_was_handed_in_beside_the_notebook_is_built_in(graded, tmp_path, markup):
    (picture := tmp_path / "picture").write_bytes(b"picture")
    graded.add("ada", answers=RIGHT | {"why": markup})
    notebook = nbformat.read(graded.notebook("ada"), as_version=4)
    attach_pictures(notebook, {"my plot.png": picture, "unused.png": picture})
    graded.notebook("ada").write_text(json.dumps(notebook))
    assert [each["src"] for each in graded.feedback("ada")("img")] == ["data:image/png;base64,cGljdHVyZQ=="]


def test_plots_tables_and_formulas_show(graded):
    outputs = [
        shown(image_png=f"{PIXEL}\n", text_plain="<Figure>"),
        shown(text_html="<table><tr><td>7</td></tr></table>", text_plain="7"),
        shown(text_latex=r"$\displaystyle \frac{1}{2}$", text_plain="1/2"),
    ]
    graded.add("ada", outputs={"table": outputs})
    answer = graded.feedback("ada").select_one("#question-table")
    assert answer.img["src"] == f"data:image/png;base64,{PIXEL}"
    assert text(answer.td) == "7" and text(answer.mfrac) == "12"


def test_a_notebook_that_was_not_handed_in_says_so_once(graded):
    absent = {
        "points": 0,
        "is_pending": False,
        "verdict": Verdict(Outcome.NOT_ATTEMPTED, message="Not sent."),
    }
    graded.add("ada", {item.name: absent for item in graded.items}, answers={})
    page = graded.feedback("ada")
    assert text(page).count("Not sent.") == 1 and not page.select(".work")


def test_an_unreadable_submission_gets_the_cause_and_no_score(graded):
    notes = (Note("averages.ipynb is a PDF, not a notebook."), Note("The same name as Bo."))
    graded.students["ada"] = StudentResult("ada", "Ada", Status.UNREADABLE, notes=notes)
    graded.students["cy"] = StudentResult("cy", "Cy", Status.MISSING)
    page = graded.feedback("ada", "doubling")
    assert "is a PDF" in text(page) and "Bo" not in text(page) and not page.select(".points")
    assert not graded.page_path("cy").parent.exists()


@pytest.mark.parametrize(
    "change",
    [
        {"name": "Ada Lin"},
        {"late_penalty": 1},
        {"fingerprint": "regraded"},
        {"comments": {"averages": {"why": "Good"}}},
        {"student_notes": {"averages": (Note("Renamed."),)}},
    ],
)
def test_a_page_is_written_again_only_when_its_inputs_change(graded, change):
    graded.add("ada")
    graded.write()
    first = graded.page_path("ada").stat().st_ino
    graded.write()
    assert graded.page_path("ada").stat().st_ino == first
    graded.students["ada"] = replace(graded.students["ada"], **change)
    graded.write()
    assert graded.page_path("ada").stat().st_ino != first


def test_a_mark_in_one_notebook_updates_the_total_in_the_other(graded):
    graded.add("ada")
    graded.write()
    ada = graded.students["ada"]
    marks = tuple(replace(mark, **by_hand(1)) if mark.item.is_manual else mark for mark in ada.marks)
    graded.students["ada"] = replace(ada, marks=marks)
    assert "Total for ps1 13 / 16" in text(graded.feedback("ada", "doubling"))


def test_the_folder_holds_our_pages_and_the_latest_stamps(graded):
    graded.add("ada")
    folder, secret = (
        graded.page_path("ada").parent,
        graded.course.submitted("ada", "ps1") / "submission_secret.txt",
    )
    write_whole(secret, "first")
    graded.write()
    write_whole(secret, "second")
    for name in ("averages.html", "renamed.html"):
        (folder / name).write_text("nbgrader's page, with the hidden tests")
    assert "hidden" not in text(graded.feedback("ada").body)
    assert {path.name for path in folder.iterdir()} == {"averages.html", "doubling.html", secret.name}
    assert (folder / secret.name).read_text() == "second"
