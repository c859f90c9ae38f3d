from dataclasses import replace
from datetime import UTC, datetime
from urllib.parse import unquote

from autograder.core.model import Note
from autograder.core.results import AttemptResult, Status, StudentResult
from autograder.core.rubric import MarkDetails, RubricItem
from autograder.grading.report.class_report import Distribution
from binclass.checks.judging import Finding, Outcome, Verdict
from tests.grading.report.graded_class import NO_DIVISION, by_hand, text, wrong

BLANK = {"points": 0, "is_pending": False, "verdict": Verdict(Outcome.NOT_ATTEMPTED)}
MARKED = {"why": by_hand(4), "table": by_hand(1)}


def rows(page, selector):
    return [text(each) for each in page.select(selector)]


def test_it_says_who_needs_attention_and_why(graded):
    graded.add("ada", status=Status.NEEDS_ATTENTION, notes=(Note("A cell was stopped.", True),))
    graded.add("bo")
    graded.students["cy"] = StudentResult("cy", "<b>Cy</b>", Status.UNREADABLE, notes=(Note("It is a PDF."),))
    graded.students["di"] = StudentResult("di", "林小明", Status.MISSING)
    page = graded.report(unowned=(Note("notes.txt: It names no student."),))
    assert rows(page, "#attention li") == [
        "<b>Cy</b> cyunreadable It is a PDF.",
        "Ada adaneeds attention A cell was stopped.",
        "notes.txt: It names no student.",
    ]
    assert "林小明" in text(page.select_one("#attention")) and not page.select("#unconfined")
    assert "It could read files." in text(
        graded.report(unconfined="It could read files.").select_one("#unconfined")
    )


def test_a_held_grade_shows_its_attempts_and_is_in_no_figure(graded):
    attempts = (
        AttemptResult(1, datetime(2026, 3, 1, 9, 30, tzinfo=UTC), 11, counts=True),
        AttemptResult(2, None, 6.5, counts=False, is_late=True),
    )
    held = {"status": Status.NEEDS_ATTENTION, "notes": (Note("Choose an attempt.", True),)}
    graded.add("ada", MARKED, attempts=attempts, **held)
    graded.add("bo", MARKED, late_penalty=2)
    page = graded.report()
    assert rows(page, "#attention .attempts tr") == [
        "Attempt 1 2026-03-01 09:30 UTC 11 / 11 automatic shown here",
        "Attempt 2 time unknown, late 6.5 / 11 automatic",
    ]
    assert "from 14 to 14" in text(page.select_one("#scores")) and "16 held" in text(
        page.select_one("#students")
    )


def test_a_questions_wrong_answers_are_grouped_by_value(graded):
    def gave(value):
        return {
            "points": 0,
            "verdict": Verdict(Outcome.NOT_YET, 0, (Finding("wrong value", "No."),), value=value),
        }

    graded.add("ada", {"mean": gave("<b>7"), "rows": gave("2")})
    graded.add("bo", {"rows": gave("4")})
    graded.add("cy", {"rows": gave("4")})
    graded.add("di", {"rows": gave("4") | by_hand(1)})
    assert rows(graded.report(), "#values li") == [
        "Rows averages 2 × 4 wrong value Bo bo, Cy cy 1 × 2 wrong value Ada ada",
        "Mean averages 1 × <b>7 wrong value Ada ada",
    ]
    assert "<b>7" not in text(graded.feedback("ada"))


def test_mistakes_are_counted_by_student_with_the_section_to_revisit(graded):
    graded.add(
        "ada", {"mean": wrong(), "spread": wrong(replace(NO_DIVISION, hint="Again.", revisit="lecture 2"))}
    )
    graded.add("bo", {"mean": wrong(), "double": wrong(Finding("test fails", "Look."))})
    graded.add("cy", {"mean": wrong() | by_hand(2), "rows": wrong(Finding("test fails", "Look."))})
    page = graded.report()
    first, *others = rows(page, "#mistakes li")
    assert first == (
        "2 of 3 Sum, not mean 2 × What does len(values) add? 1 × Again. "
        "In Mean (2 students). Revisit lecture 1, section 2 (Averages). "
        "In Spread (1 student). Revisit lecture 2. "
        "Who Ada ada, Bo bo"
    )
    assert others == [
        "1 of 3 Test fails Look. In Double. Who Bo bo",
        "1 of 3 Test fails Look. In Rows. Who Cy cy",
    ]
    assert page.select("#mistakes li")[1].a["href"].endswith("bo/ps1/doubling.html")


def test_unmarked_answers_are_counted_and_never_taken_for_zeros(graded):
    graded.add("ada", {"table": by_hand(1)})
    graded.add("bo", {"why": BLANK, "mean": wrong(points=1)})
    graded.add("cy", {"rows": {"points": None, "is_pending": True}})
    page = graded.report()
    assert "5 answers from 3 students" in text(page.select_one("#marking"))
    assert rows(page, "#questions td.points") == ["1.67 / 2", "3 / 3", "1 / 1", "– / 4", "1 / 1", "5 / 5"]
    assert "Automatic scores Median 10.5 out of 11, mean 10.5, from 10 to 11" in text(
        page.select_one("#scores")
    )


def test_totals_are_shown_once_the_marking_is_done(graded):
    graded.add("ada", MARKED, late_penalty=2)
    page = graded.report()
    assert "Total scores Median 14 out of 16" in text(page.select_one("#scores"))
    assert "Nothing waits" in text(page.select_one("#marking"))


def test_scores_fall_into_tenths():
    assert Distribution(True, 3, [-1, 0, 0.29, 0.3, 2.1, 3, 4]).bands == [3, 1, 0, 0, 0, 0, 0, 1, 0, 2]


def test_every_link_leads_somewhere(graded):
    graded.add("a#1 é%")
    page = graded.report()
    addresses = {link["href"] for link in page.select("a")}
    files = {(graded.course.out("ps1") / unquote(each)).resolve() for each in addresses if each[0] != "#"}
    assert files == {graded.page_path("a#1 é%", name) for name in ("averages", "doubling")}
    assert all(page.select(each) for each in addresses if each[0] == "#")


def test_a_class_with_no_scores_still_gets_a_report(graded):
    graded.students["di"] = StudentResult("di", "Di", Status.MISSING)
    assert "Nobody has a complete score yet." in text(graded.report())


def test_missed_items_are_counted_and_each_marker_has_a_mean(graded):
    example, long = RubricItem(1, "Has an example.", "a"), RubricItem(-1, "Too long.", "b")
    graded.add("ada", {"why": by_hand(2, details=MarkDetails("Bo", (long,), (example,)))})
    graded.add("cy", {"why": by_hand(3, details=MarkDetails("Bo", (), (example,)))})
    graded.add("di", {"why": by_hand(4, details=MarkDetails("<b>Al", (example,)))})
    graded.add("ed", {"why": by_hand(0)}, status=Status.EXCUSED)
    page = graded.report()
    assert [text(each) for each in page.select("#rubric-items li")] == [
        "2 of 3 Has an example. In Why. Worth 1 point.",
        "1 of 3 Too long. In Why. A deduction of 1 point.",
    ]
    assert [text(each) for each in page.select("#markers .figure")] == [
        "<b>Al",
        "Bo",
        "4 (1 answer)",
        "2.5 (2 answers)",
    ]
    assert "1 excused" in text(page.select_one(".tiles"))
