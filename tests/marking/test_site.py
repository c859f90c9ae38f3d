"""What the page's requests do to the real gradebook."""

import json

import pytest
from bs4 import BeautifulSoup

from autograder.base.errors import CourseError
from autograder.grading.decide import decide
from autograder.grading.export import export
from autograder.grading.record.database import SCORES, locked
from autograder.marking.answers import like_order
from autograder.marking.classwork import Conflict, GradebookBusy
from autograder.marking.session import MarkingSession
from tests import commands
from tests.grading.report.graded_class import text
from tests.marking.marked_course import CLASS, RUBRIC, USUAL, Marker, add_rubric
from tests.small_course import answer, cell, find


def html(markup):
    return BeautifulSoup(markup, "html.parser")


def feedback(instructor, student):
    export(instructor.course, "ps1")
    return html((instructor.course.feedback(student, "ps1") / "averages.html").read_text())


def test_ticks_reach_the_gradebook_the_feedback_and_the_report(instructor, session):
    ann = Marker(session, "Ann").open("cy")
    assert "3 rows, mean 5.4567" in text(html(ann.view["html"]).select_one("#evidence"))
    assert ann.ask("open", with_names=False)["name"] == "" and '"cy' not in json.dumps(ann.view)
    ann.tick(1, 2, 4, adjustment="0,25")
    assert ann.save(comment="Use <threshold>")["points"] == 2.75 and ann.mark["marker"] == "Ann"
    card = text(feedback(instructor, "cy").select_one("#to-fix"))
    for said in ("Names outliers. +2", "Missed: Is brief.", "median. −1", "+0.25", "Use <threshold>"):
        assert said in card
    assert "Any example" not in text(feedback(instructor, "cy")) and instructor.row("cy", "why") == ("2.75",)
    report = html((instructor.course.out("ps1") / "report.html").read_text())
    assert "Ann" in text(report.select_one("#markers")) and "Is brief" in text(
        report.select_one("#rubric-items")
    )


def test_points_are_read_as_typed_or_refused(session):
    ann = Marker(session, "Ann", "table").open("bo")
    for typed, points in {"0,5": 0.5, " .25 ": 0.25, "１": 1, "0": 0, "1.": 1}.items():
        assert ann.tick(points=typed)["points"] == points
    for typed in ("1/2", "25", "-1", "nan", "1e0", "0,5,1", "half", "1_0"):
        with pytest.raises(CourseError, match=r"not a number|not between 0 and 1"):
            ann.tick(points=typed)
    assert ann.ask("open")["mark"]["points"] == 1
    with pytest.raises(CourseError, match="would make 27 points"):
        Marker(session, "Ann").open("bo").tick(1, adjustment="25")


def test_a_comment_or_a_flag_is_no_mark_and_undo_goes_back_step_by_step(instructor, session):
    ann = Marker(session, "Ann").open("bo")
    for typed in ("G", "Good"):
        assert ann.save(comment=typed)["needs_marking"]
    assert ann.save(come_back=True)["needs_marking"] and ann.view["counts"]["come back"] == 1
    export(instructor.course, "ps1")
    assert "come back to why" in instructor.row("bo", "notes")[0]
    ann.tick(1)
    assert ann.open("cy").view["comments"] == ["Good"]
    steps = [ann.ask("undo")["mark"] for _ in range(3)]
    assert [(each["points"], each["come_back"], each["comment"]) for each in steps] == [
        (None, True, "Good"),
        (None, False, "Good"),
        (None, False, ""),
    ]
    assert ann.view["name"] == "bo" and ann.view["counts"]["unmarked"] == 4


def test_two_markers_are_never_handed_one_answer_even_by_two_servers(instructor, session, monkeypatch):
    markers = [Marker(session, "Ann"), Marker(MarkingSession(instructor.course, "ps1"), "Bo")]
    for _ in range(6):
        for marker in markers:
            marker.ask("open", step="next")
            assert markers[0].view.get("name") != markers[1].view.get("name")
    assert "Ann, Bo are marking" in markers[0].ask("progress")["html"]
    markers[0].ask("leave")
    assert "Bo is marking" in markers[0].ask("progress")["html"]
    monkeypatch.setattr("autograder.marking.session.CLAIM_SECONDS", 0)
    assert "marking" not in markers[0].ask("progress")["html"]


def test_a_stale_page_overwrites_nothing(instructor, session):
    ann, bo = Marker(session, "Ann").open("cy"), Marker(session, "Bo").open("cy")
    assert bo.mark["open_by"] == "Ann"
    before = ann.view
    ann.tick(1)
    ann.save(comment="First")
    for edit in ({"score": {"points": "4"}}, {"score": "clear"}, {"comment": "Second"}):
        with pytest.raises(Conflict):
            bo.save(**edit)
    ann.view = before  # Its reply was lost, so the page sends the request again.
    assert ann.tick(1)["points"] == 2
    instructor.mark("cy", why=3.5)
    with pytest.raises(Conflict, match=r"3\.5"):
        ann.tick(2)
    with pytest.raises(CourseError, match="cannot be undone"):
        ann.ask("undo")
    assert [ann.ask("open")["mark"][field] for field in ("points", "ticked", "comment")] == [
        3.5,
        None,
        "First",
    ]
    assert not feedback(instructor, "cy").select(".items")


def test_a_save_waits_for_another_command(instructor, session):
    ann = Marker(session, "Ann").open("cy")
    with locked(instructor.course), pytest.raises(GradebookBusy):
        ann.tick(1)
    assert ann.tick(1)["points"] == 2


def test_identical_answers_need_identical_evidence_and_are_undone_together(session):
    ann = Marker(session, "Ann").open("bo")
    assert ann.tick(1, 3)["identical"] == 1  # di wrote the same words, but counted no rows.
    assert ann.ask("copy")["counts"]["unmarked"] == 2
    assert ann.open("007").mark["points"] == 2.5
    assert ann.ask("undo")["counts"]["unmarked"] == 3


def test_like_answers_come_together():
    texts = ("outliers drag it", "", "the median is safer", "an outlier drags it", "medians are safer", "x")
    order = like_order(texts)
    assert sorted(order) == [*range(6)] and order[-1] == 1
    assert abs(order.index(0) - order.index(3)) == abs(order.index(2) - order.index(4)) == 1


def test_everyone_follows_a_changed_item_and_it_survives_a_regrade(instructor, session):
    ann = Marker(session, "Ann")
    ann.open("bo").tick(1, 2)
    ann.open("cy").tick(2)
    ann.open("di").tick(points="2")
    stale = Marker(session, "Bo").open("007")
    first, *rest = ann.view["items"]
    items = [first | {"points": 1, "text": "Says outlier."}, *rest, {"points": 1, "text": "Is new."}]
    preview = ann.change_rubric(items)
    assert preview["moves"] == [{"who": "bo", "before": 3.5, "after": 2.5}]
    with pytest.raises(Conflict, match="rubric"):
        stale.tick(1)
    ann.open("cy").tick(2, 5)
    ann.open("bo").save(score="keep")

    add_rubric(instructor.small, f"Outliers.\n\n{preview['source']}")
    instructor.grade()
    assert [instructor.row(each, "why")[0] for each in ("bo", "cy", "di")] == ["2.5", "2.5", "2"]
    assert "Is new. +1" in text(feedback(instructor, "cy"))
    assert ann.ask("open")["source_items"] is None and ann.view["counts"]["changed"] == 0


def test_answers_come_back_for_a_new_item_and_have_not_missed_it(instructor, session):
    ann = Marker(session, "Ann")
    ann.open("bo").save(score="full")
    ann.open("cy").tick(1)
    ann.open("di").tick(points="2")
    before = ann.view["items"]
    assert ann.change_rubric([*before, {"points": 1, "text": "Is new."}])["returning"] == 2
    assert ann.view["counts"]["new item"] == 2
    page = feedback(instructor, "cy")
    assert "Is new" not in text(page) and "– / 4" in text(page.select_one("#question-why"))
    assert "Is new" not in (instructor.course.out("ps1") / "report.html").read_text()
    assert not ann.open("cy").save(score="keep")["needs_marking"]
    assert "Missed: Is new." in text(feedback(instructor, "cy"))
    ann.change_rubric(before)
    assert ann.view["counts"]["new item"] == 0 and ann.open("bo").mark["points"] == 4


def test_the_same_ticks_give_the_same_score_when_the_items_no_longer_add_up(instructor, session):
    ann, stale = Marker(session, "Ann"), Marker(session, "Bo").open("di")
    ann.open("bo").save(score="full")
    first, *rest = ann.view["items"]
    preview = ann.change_rubric([first | {"points": 1}, *rest])
    assert preview["moves"] == [] and "add up to 3, and the question has 4" in preview["warning"]
    ann.open("cy").save(score="full")
    ann.open("007").tick(1, 2, 3)
    with pytest.raises(Conflict, match="rubric"):
        stale.save(score="full")
    stale.open("di").save(score="full")
    assert {(ann.open(each).mark["points"], ann.mark["adjustment"]) for each in CLASS} == {(4, 0)}
    assert [ann.tick(*ticks)["points"] for ticks in ((1, 2), (1, 2, 3, 4))] == [2.5, 3]
    assert "You missed no item. +1" in text(feedback(instructor, "di"))


def test_taking_the_last_tick_away_is_no_zero(session):
    ann = Marker(session, "Ann").open("bo")
    ann.tick(1)
    assert (ann.tick()["points"], ann.mark["needs_marking"]) == (None, True)
    assert (ann.save(score="zero")["points"], ann.mark["needs_marking"]) == (0, False)


def test_a_mark_returns_with_the_answer_that_it_was_given_for(instructor, session):
    def hand_in(why):
        instructor.small.hand_in("bo", USUAL | {"why": why})
        instructor.grade()
        return [ann.open("bo").mark[each] for each in ("points", "ticked", "comment", "needs_marking")]

    ann = Marker(session, "Ann").open("bo")
    ann.save(score={"ticked": ["s1"]}, comment="First")
    assert hand_in("Another answer.") == [2, ["s1"], "First", True]
    ann.save(score="full", comment="Second")
    first, *rest = ann.view["items"]
    ann.change_rubric([first | {"points": 1}, *rest])
    assert hand_in(USUAL["why"].replace(" ", "  ")) == [1, ["s1"], "First", False]
    commands.call(instructor.course, "decide", "ps1", "bo", "--attempt", 2)
    assert [ann.open("bo").mark[each] for each in ("points", "comment", "needs_marking")] == [
        4,
        "Second",
        False,
    ]


def test_the_front_page_follows_the_flags_and_finds_a_students_answers(session):
    ann = Marker(session, "Ann").open("bo")
    ann.save(come_back=True)
    assert "come back to why" in text(html(ann.ask("progress")["html"]).select_one("#attention"))
    ann.save(come_back=False)
    assert not html(ann.ask("progress")["html"]).select("#attention")
    links = [each["href"] for each in html(ann.ask("students", student=" BO")["html"])("a")]
    assert len(links) == 6 and f"question?name=why#queue=all&answer={ann.mark['id']}" in links
    assert "No student" in ann.ask("students", student="zed")["html"]


def test_a_questions_text_is_found_above_a_code_cell(instructor, session):
    def add_code(notebook):
        notebook.cells.insert(notebook.cells.index(find(notebook, "why")), answer("numbers", "", "print(1)"))

    instructor.small.edit_source("averages", add_code)
    session.refresh()
    assert [each.source for each in session.question("why").prompt] == ["Why can an average mislead?"]


def test_the_authors_change_to_a_rubric_is_offered_and_moves_no_score_by_itself(instructor, session):
    ann = Marker(session, "Ann").open("bo")
    ann.tick(1)
    add_rubric(
        instructor.small, RUBRIC.replace("- 2 points: Names", "- 1 point: Is new.\n- 1 point: It names")
    )
    assert ann.ask("open")["mark"]["points"] == 2
    assert ann.change_rubric(ann.view["source_items"])["moves"] == [{"who": "bo", "before": 2, "after": 1}]
    assert ann.mark["ticked"] == [ann.view["items"][1]["key"]]


def test_a_rubric_is_not_applied_if_more_has_been_marked_since_its_preview(session):
    ann = Marker(session, "Ann").open("bo")
    fields = {"rubric_version": ann.view["rubric_version"], "items": []}
    previewed = ann.ask("rubric", **fields)["moves"]
    Marker(session, "Bo").open("cy").tick(1)
    assert not ann.ask("rubric", **fields, previewed=previewed)["is_applied"]


def as_format_1(instructor):
    """The digests, which a migration keeps as they were."""
    with instructor.gradebook() as gradebook:
        for row in gradebook.db.execute(SCORES.select()).all():
            body = json.loads(row.body)
            for score in (score for each in body["notebooks"].values() for score in each["scores"].values()):
                score["answer_digest"] = score["answer_digest"].partition("|")[0]
            gradebook.db.execute(SCORES.update().where(SCORES.c.key == row.key).values(body=json.dumps(body)))


@pytest.mark.parametrize("is_format_1", [False, True])
def test_a_mark_is_reopened_only_by_what_it_rests_on(instructor, session, is_format_1):
    for student in CLASS:
        instructor.mark(student, why=3, table=1)
    if is_format_1:
        as_format_1(instructor)
    stale = Marker(session, "Bo").open("bo")
    hand_in = instructor.small.hand_in
    hand_in("007", USUAL | {"spread_answer": "def spread(values):\n    return 3"})
    hand_in("bo", USUAL | {"why": "Because one huge value drags it along."})
    hand_in("cy", CLASS["cy"] | {"mean_answer": "def mean(values):\n    return 3"})
    hand_in("di", CLASS["di"] | {"rows_answer": "rows = 3"})
    instructor.grade()
    with pytest.raises(Conflict, match="replaced"):
        stale.save(score="keep")
    stale.ask("leave")

    def changed(question):
        marker, found = Marker(session, "Ann", question), {}
        while marker.ask("open", queue="changed", step="next")["mark"]:
            found[marker.view["name"]] = [text(each) for each in html(marker.view["html"])(["del", "ins"])]
            assert marker.save(comment="Looked")["needs_marking"]
            assert not marker.save(score="keep")["needs_marking"]
        return found

    assert changed("why") == {"bo": ["wild", "huge"], "di": ["0", "3"]}
    assert changed("table") == {"cy": ["fsum(values) / len(values)", "3"]}


def test_an_override_is_given_by_question_and_can_be_cleared(instructor, session):
    ann = Marker(session, "Ann", "mean")
    assert (ann.ask("open")["queue"], ann.view["name"]) == ("lost points", "di")
    assert "The automatic check gave 0 of 2" in ann.view["html"] and "sum" in ann.view["html"]
    ann.save(score={"points": "1"}, comment="Nearly")
    card = text(feedback(instructor, "di").select_one("#question-mean"))
    assert "1 / 2" in card and "Nearly" in card and "check gave 0" in card
    assert not ann.save(score="clear")["needs_marking"]
    assert "0 / 2" in text(feedback(instructor, "di").select_one("#question-mean"))


def test_withdrawn_work_is_not_offered_and_a_lost_notebook_stops_nobody(instructor, session):
    bo = Marker(session, "Bo").open("bo")
    decide(instructor.course, "ps1", "bo", "withdraw")
    with pytest.raises(CourseError, match="set aside"):
        bo.tick(1)
    (instructor.course.autograded("cy", "ps1") / "averages.ipynb").write_text("{")
    ann = Marker(session, "Ann").open("cy")
    assert ann.view["counts"]["all"] == 3 and "missing or damaged" in ann.view["html"]
    with pytest.raises(CourseError, match="missing or damaged"):
        ann.tick(1)
    assert ann.ask("open", step="next")["name"] in ("007", "di")


def test_a_task_is_marked_by_its_mark_scheme_and_only_the_same_notebooks_are_identical(instructor):
    scheme = "Be tidy.\n=== BEGIN MARK SCHEME ===\n- 1 point: Is tidy.\n=== END MARK SCHEME ==="
    task = cell("tidy", scheme, points=1, markdown=True)
    task.metadata.nbgrader.update(task=True, grade=False)
    instructor.small.edit_source("averages", lambda notebook: notebook.cells.append(task))
    instructor.grade()
    ann = Marker(MarkingSession(instructor.course, "ps1"), "Ann", "tidy").open("bo")
    assert ann.save(score={"ticked": ["s1"]}, comment="Neat")["identical"] == 1
    card = text(feedback(instructor, "bo").select_one("#question-tidy"))
    assert "Is tidy. +1" in card and "Neat" in card
