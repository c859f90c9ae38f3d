import csv
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import combinations

import pytest
from bs4 import BeautifulSoup
from hypothesis import given, settings
from hypothesis import strategies as st

from autograder.base.errors import CourseError
from autograder.core.course import Course
from autograder.core.model import Note
from autograder.core.results import ClassResults, Item, Mark, Status, StudentResult
from autograder.term import totals
from autograder.term.totals import (
    Category,
    PointsOutOf,
    Term,
    load_settings,
    weighted_total,
    write_statements,
    write_term_page,
    write_term_sheet,
)
from binclass.checks.judging import Finding, Outcome, Verdict
from tests.grading.report.graded_class import text

OUT_OF = {"hw1": 50, "hw2": 150, "lab1": 10, "lab2": 100, "lab3": 20}
WEIGHTS = {
    "homework": Category(assignments=["hw1", "hw2"], weight=60),
    "labs": Category(assignments=["lab1", "lab2", "lab3"], weight=40, drop_lowest=1),
}
LETTERS = {"A": 90, "B": 60, "F": 0}
ITEM = Item("notebook", "q", "q", "Q", 1, is_manual=False)


def scored(points, *mistakes, **fields):
    verdict = Verdict(Outcome.NOT_YET, 0, tuple(Finding(name, "", revisit) for name, revisit in mistakes))
    return {"status": Status.GRADED, "marks": (Mark(ITEM, points, verdict),)} | fields


def term_of(categories=WEIGHTS, letters=None, **students):
    """Each student has points, a status, or the fields of a result, for the first assignments."""
    graded = {}
    for index, (name, out_of) in enumerate(OUT_OF.items()):
        given = {each: row[index] for each, row in students.items() if row[index:] and row[index] is not None}
        if given:
            results = tuple(
                StudentResult(each, each.title(), key=each, **_fields(given[each])) for each in given
            )
            graded[name] = ClassResults(name, (Item("notebook", "q", "q", "Q", out_of, False),), results)
    return Term(list(OUT_OF), graded, categories, letters or {})


def _fields(given):
    if isinstance(given, Status):
        return {"status": given}
    return given if isinstance(given, dict) else scored(given)


@pytest.fixture
def sheet(tmp_path):
    def rows(term):
        write_term_sheet(term, tmp_path / "term.csv")
        lines = (tmp_path / "term.csv").read_text(encoding="utf-8-sig").splitlines()
        return {row["student_id"]: row for row in csv.DictReader(lines)}

    return rows


@pytest.fixture
def course(tmp_path):
    (tmp_path / "work").mkdir()
    for name in OUT_OF:
        (tmp_path / "source" / name).mkdir(parents=True)
        (tmp_path / "source" / name / "notebook.ipynb").touch()
    return Course.load(tmp_path, tmp_path / "work")


def test_the_sheet_has_points_and_the_weighted_total(sheet):
    # Homework is 160 of 200. Without lab2 the labs are 21 of 30, and without lab1 only 60 of 120.
    row = sheet(term_of(ada=[40, 120, 1, 40, 20]))["ada"]
    assert list(row) == ["student_id", "name", *OUT_OF, "total", "notes"]
    assert list(row.values()) == ["ada", "Ada", "40", "120", "1", "40", "20", "76", "Dropped: lab2."]


def test_without_weights_assignments_count_by_their_points(sheet):
    assert sheet(term_of({}, ada=[50, 50]))["ada"]["total"] == "50"


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.floats(0, 1.2), st.integers(1, 200)), min_size=2, max_size=7), st.integers(0, 6))
def test_no_other_choice_of_dropped_scores_gives_more(shares, drop):
    scores = {str(index): PointsOutOf(share * out_of, out_of) for index, (share, out_of) in enumerate(shares)}
    drop %= len(scores)
    total = weighted_total({"all": Category(assignments=list(scores), weight=1, drop_lowest=drop)}, scores)
    choices = combinations(scores.values(), len(scores) - drop)
    best = max(sum(each.earned for each in kept) / sum(each.out_of for each in kept) for kept in choices)
    assert (total.percent, len(total.dropped)) == (pytest.approx(100 * best), drop)


def test_missing_work_counts_zero_and_excused_work_is_left_out(sheet):
    away, excused = Status.MISSING, Status.EXCUSED
    rows = sheet(
        term_of(
            missing=[50, away, 10, 100, away],
            absent=[50, None, 10, 100, None],
            excused=[50, excused, 5, excused, excused],
            no_labs=[25, 75, excused, excused, excused],
            nothing=[excused] * 5,
        )
    )
    totals = {each: row["total"] for each, row in rows.items()}
    assert totals == {"missing": "55", "absent": "55", "excused": "80", "no_labs": "50", "nothing": ""}
    assert (rows["absent"]["hw2"], rows["excused"]["hw2"]) == ("0", "excused")
    assert rows["missing"]["notes"] == "hw2: missing. lab3: missing. Dropped: lab3."
    assert "no score to count" in rows["nothing"]["notes"]


@pytest.mark.parametrize(
    ("result", "cause"),
    [
        (Status.UNREADABLE, "unreadable"),
        (Status.NEEDS_ATTENTION, "has no score"),
        (scored(5, is_held=True), "held"),
        (scored(5, status=Status.NEEDS_ATTENTION, notes=(Note("Odd.", True),)), "held until you decide"),
        (scored(5, is_outdated=True), "outdated"),
        (scored(None), "could not be scored"),
        (scored(0, marks=(Mark(Item("n", "q", "q", "Q", 1, True), None, is_pending=True),)), "needs marking"),
    ],
)
def test_work_with_no_final_score_leaves_the_total_open_though_it_might_be_dropped(sheet, result, cause):
    row = sheet(term_of(ada=[50, 150, result, 100, 20]))["ada"]
    assert (row["lab1"], row["total"]) == ("", "")
    assert row["notes"].startswith("The total is open. lab1: ") and cause in row["notes"]


def test_a_grade_given_by_hand_counts(sheet):
    assert sheet(term_of({}, ada=[{"status": Status.GRADED, "given_grade": 30}, 70]))["ada"]["total"] == "50"


def test_a_student_who_may_have_two_ids_gets_no_total_and_no_statement(course, sheet):
    term = term_of({}, ada=[scored(50, needs_roster=True), None], bo=[50, 150])
    write_statements(course, term)
    assert sheet(term)["ada"]["total"] == "" and "roster.csv" in sheet(term)["ada"]["notes"]
    assert [each.stem for each in course.workdir.glob("out/statements/*")] == ["bo"]


def test_a_total_does_not_go_out_with_a_zero_that_is_in_doubt(course):
    def missing(days):
        return {"status": Status.MISSING, "due": datetime.now(UTC) + timedelta(days)}

    term = term_of({}, ada=[50, missing(-1)], bo=[50, missing(1)], cy=[50, 150], di=[50, Status.UNREADABLE])
    assert [each.share for each in totals.outgoing_totals(course, term)] == [0.25, None, 1, None]
    term.graded["hw2"] = replace(term.graded["hw2"], has_unowned_work=True)
    assert [each.share for each in totals.outgoing_totals(course, term)] == [None, None, 1, None]


def test_letters_follow_the_total_as_it_is_shown_and_near_misses_are_listed(course, sheet):
    term = term_of({}, LETTERS, ada=[44.999], bo=[44.6], cy=[29.99], di=[0], ed=[Status.UNREADABLE], flo=[55])
    rows = sheet(term)
    assert list(rows["ada"])[-3:] == ["total", "letter", "notes"] and rows["ada"]["total"] == "90"
    assert [row["letter"] for row in rows.values()] == ["A", "B", "F", "F", "", "A"]
    write_term_page(course, term, course.workdir / "term.html")
    page = BeautifulSoup((course.workdir / "term.html").read_bytes(), "html.parser")
    assert [text(each) for each in page.select("#letters li")] == [
        "Cy cy59.98 is F, and 0.02 short of B.",
        "Bo bo89.2 is B, and 0.8 short of A.",
    ]


def test_a_statement_explains_one_students_total_and_holds_nothing_else(course):
    held = scored(
        7, ("leak", "SECRET 9"), status=Status.NEEDS_ATTENTION, notes=(Note("SECRET like Ada", True),)
    )
    adjusted = scored(122, ("sign", "lecture 2"), adjustment=-2, adjustment_reason="No <name>")
    write_statements(course, term_of(WEIGHTS, LETTERS, ada=[40, adjusted, 1, 40, 20], bo=[50, held]))
    ada, bo = (
        text(BeautifulSoup((course.workdir / f"out/statements/{each}.html").read_bytes(), "html.parser").main)
        for each in ("ada", "bo")
    )
    for said in (
        "76 / 100 · B",
        "Homework 60% of the term: it gives you 48 of 60 80%",
        "hw2 adjusted by −2: No <name> 120 / 150",
        "lab2 dropped, which helps you most 40 / 100",
        "Lecture 2For hw2, Q",
    ):
        assert said in ada
    assert "no total yet" in bo and "hw2 not final yet –" in bo
    assert "Bo" not in ada and "Ada" not in bo and "SECRET" not in bo


def test_an_assignment_that_nobody_was_graded_on_is_left_out_and_every_row_says_so(sheet):
    term = term_of(ada=[25, 75, 10])
    row = sheet(term)["ada"]
    assert (row["lab2"], row["total"]) == ("", "70")
    assert row["notes"] == "Not graded yet, and left out: lab2, lab3."
    assert term.remarks == ["These are totals so far. Not graded yet: lab2, lab3."]


def test_an_assignment_that_does_not_count_keeps_no_total_open(sheet):
    term = term_of({"homework": Category(assignments=["hw1"], weight=3)}, ada=[25, Status.UNREADABLE])
    assert sheet(term)["ada"]["total"] == "50"
    assert "not counted: hw2" in term.remarks[0] and "add up to 3" in term.remarks[1]


def test_who_is_falling_behind():
    usual = [45, 90, 9]  # The second assignment is hard for all.
    term = term_of(
        {},
        **{f"usual{number}": usual for number in range(5)},
        low=[20, 45, 4],
        gone=[45, 90, Status.MISSING],
        slipping=[45, 90, 6],
        recovered=[Status.MISSING, 120, 10],
        unmarked=[45, 90, Status.UNREADABLE],
    )
    reasons = {row.student_id: " ".join(reasons) for row, reasons in totals.falling_behind(term)}
    assert list(reasons) == ["low", "gone", "slipping"]
    assert reasons["low"].startswith("Under 50%") and "43 percentage points" in reasons["low"]
    assert reasons["gone"] == "No work for the latest assignment, lab1."
    assert reasons["slipping"].startswith("Lost ground in lab1: 60% where the median was 90%")


def test_a_mistake_persists_if_it_comes_up_in_two_assignments():
    leak, sign, slope, failed = ("leak", "4.1"), ("sign", "2.3"), ("slope", "2.3"), ("test fails", "")
    term = term_of(
        ada=[scored(1, leak, sign, failed), scored(1, leak, slope, failed)],
        bo=[scored(1, leak), scored(1, leak, sign, is_held=True)],
    )
    (mistake,) = totals.recurring_mistakes(term)
    assert (mistake.name, mistake.repeaters) == ("leak", ["ada"])
    assert mistake.students == {"hw1": {"ada", "bo"}, "hw2": {"ada"}}
    assert [each.name for each in totals.recurring_sections(term)] == ["2.3"]


def test_what_people_typed_stays_text(course, sheet):
    name, mistake = "=<img src=x>", scored(1, ("<img src=y>", "<img src=z>"))
    term = term_of({name: Category(assignments=["hw1", "hw2"], weight=1)}, **{name: [mistake, mistake]})
    write_term_page(course, term, course.workdir / "term.html")
    page = BeautifulSoup((course.workdir / "term.html").read_bytes(), "html.parser")
    assert not page.select("img") and name in page.select_one("#behind").text
    assert "<img src=y>" in page.select_one("#mistakes").text
    assert list(sheet(term)) == [f"'{name}"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ('assignments = ["hw_1"]\nweight = 1', "Write `hw1`"),
        ('assignments = ["hw1"]', "has no `weight`"),
        ('assignments = ["hw1"]\nweight = "60%"', "must be a number"),
        ('assignments = ["hw1"]\nweight = -1', "from 0 up"),
        ('assignments = ["hw1"]\nweight = nan', "`weight`"),
        ('assignments = ["hw1"]\nweight = 0', "Every weight is 0"),
        ('assignments = ["hw1"]\nweight = 1\n[letters]\nA = "90%"', "`A` must be a number"),
        ('assignments = ["hw1"]\nweight = 1\n[letters]\nA = 90\nB = 60', "down to 0"),
        ('assignments = ["hw1"]\nweight = 1\n[letters]\nA = 0.9\nF = 0', "out of 100"),
        ('assignments = ["hw1"]\nweight = 1\n[letters]\nA = 9\nB = 9\nF = 0', "two letters"),
        ("assignments = []\nweight = 1", "is empty"),
        ('assignments = ["hw1"]\nweight = 1\ndrop_lowest = 1', "no assignment would count"),
        ('assignments = ["hw1"]\nweight = 1\ndrop_low = 1', "Write `drop_lowest`"),
        (
            'assignments = ["hw1"]\nweight = 1\n[b]\nassignments = ["hw1"]\nweight = 1',
            "`hw1` is listed 2 times",
        ),
    ],
)
def test_a_mistake_in_term_toml_is_named(course, settings, message):
    (course.workdir / "term.toml").write_text(f"[a]\n{settings}")
    with pytest.raises(CourseError, match=f"term.toml: .*{message}"):
        load_settings(course, list(OUT_OF))


def test_term_toml_as_notepad_saves_it(course):
    labs = '\r\nassignments = ["lab1", "lab2", "lab3"]\r\nweight = 40\r\ndrop_lowest = 1\r\n'
    path = course.workdir / "term.toml"
    path.write_bytes(f'[letters]\r\nF = 0\r\n"A+" = 92.5\r\n[labs]{labs}'.encode("utf-16"))
    categories, letters = load_settings(course, list(OUT_OF))
    assert (categories, list(letters.items())) == ({"labs": WEIGHTS["labs"]}, [("A+", 92.5), ("F", 0)])
    path.write_text(f"[letters]{labs}")
    assert load_settings(course, list(OUT_OF)) == ({"letters": WEIGHTS["labs"]}, {})
