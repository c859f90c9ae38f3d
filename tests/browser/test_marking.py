"""The marking site and formgrader in a browser, through a forwarded port and under a URL prefix."""

from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from autograder.core.course import Course
from autograder.grading.export import export
from autograder.marking.session import MarkingSession
from tests.browser.marker import open_question, press
from tests.browser.servers import Forwarder, course_mark
from tests.grading.conftest import Instructor, runner
from tests.marking.conftest import unmarked_folder
from tests.marking.marked_course import Marker
from tests.small_course import SmallCourse

__all__ = ["runner", "unmarked_folder"]
pytestmark = pytest.mark.full


@pytest.fixture(scope="module")
def instructor(unmarked_folder, runner):
    """The tests share it. Each marks a question of its own."""
    folder = unmarked_folder[0]
    return Instructor(SmallCourse(Course.load(folder / "course", folder / "work")), runner)


@pytest.fixture(scope="module")
def forwarder(instructor):
    with (
        course_mark(instructor.course, "ps1", "--base-url", "/user/ann/") as address,
        Forwarder(port := urlsplit(address).port) as forwarder,
    ):
        forwarder.address = address.replace(f"127.0.0.1:{port}", f"127.0.0.1:{forwarder.server_address[1]}")
        yield forwarder


@pytest.fixture
def page(page):
    errors = []
    page.on("pageerror", lambda error: errors.append(error))
    page.on("dialog", lambda dialog: dialog.accept())
    yield page
    assert errors == []


def other_marker(instructor, question, student):
    marker = Marker(MarkingSession(instructor.course, "ps1"), "Bo", question).open(student)
    marker.ask("leave")
    return marker


def type_and_reload(page, text):
    """No request leaves the page before the reload, so the text can only come back from the browser."""
    page.evaluate("() => { fetch = () => new Promise(() => {}); XMLHttpRequest.prototype.send = () => {}; }")
    page.keyboard.type(text)
    page.reload()


def test_a_question_is_marked_by_keys_with_no_page_load(page, instructor, forwarder):
    page.goto(forwarder.address)
    page.get_by_label("Your name").fill("Zoë")
    page.get_by_role("link", name="Why").click()
    expect(page.locator("#answer")).to_be_visible()
    page.evaluate("window.isSamePage = true")
    while "=1+1" not in page.locator("#answer").inner_text():
        press(page, "n")
    expect(page.locator("#text mark")).to_have_text(["5.46", "3"])
    press(page, "1", "4", "2", "4", "a", *"-0,5", "Escape", "c", *"a <b>", "Enter", *"fine", "Escape")
    expect(page.locator("#comment-html")).to_have_text("a <b>\nfine")
    press(page, "r")
    page.get_by_label("Points of the item").first.fill("1")
    expect(page.locator("#moves")).to_contain_text("3 → 2")
    page.get_by_role("button", name="Apply").click()
    expect(page.locator("#points")).to_have_value("2")
    press(page, "n", "z", "n", "u")
    expect(page.locator("#saved")).to_have_text("Not marked")
    page.get_by_role("button", name="a <b>").click()
    press(page, *"fnfnfn")
    expect(page.locator("#finished")).to_contain_text("Go on to Table")
    assert page.evaluate("window.isSamePage")
    export(instructor.course, "ps1")
    assert [row["why"] for row in instructor.rows().values()] == ["4", "4", "2", "4"]
    assert other_marker(instructor, "why", "cy").mark["marker"] == "Zoë"


def test_nothing_is_lost_or_changed_by_accident(page, instructor, forwarder):
    open_question(page, forwarder.address, "table")
    page.get_by_role("button", name="Show names").click()
    expect(page.locator("#name")).not_to_have_text("Show names")
    student, place = page.locator("#name").inner_text(), page.locator("#place").inner_text()
    trouble, saved = page.locator("#trouble"), lambda: other_marker(instructor, "table", student).mark
    for typed in ("1/2", "15"):
        press(page, *typed, "Enter")
        expect(trouble).to_contain_text("Not saved")
        assert (saved()["points"], page.locator("#place").inner_text()) == (None, place)
    press(page, *"0,5")
    page.locator("#points").hover()
    page.mouse.wheel(0, 200)
    press(page, "Escape", "c")
    type_and_reload(page, "half typed")
    expect(page.locator("#comment-html")).to_have_text("half typed")
    assert (saved()["points"], saved()["comment"]) == (0.5, "half typed")

    forwarder.is_up = False
    press(page, "f", "n")
    expect(trouble).to_contain_text("Not saved. The server does not answer.")
    forwarder.is_up = True
    expect(trouble).to_be_hidden()
    assert (saved()["points"], page.locator("#place").inner_text()) == (1, place)

    other_marker(instructor, "table", student).tick(points="0.25")
    press(page, "z", "n")
    expect(trouble).to_contain_text("Bo gave this answer 0.25")
    assert saved()["points"] == 0.25
    page.get_by_role("button", name="Save mine instead").click()
    expect(trouble).to_be_hidden()
    assert saved()["points"] == 0


def test_a_diagnosis_is_read_flagged_and_overridden(page, instructor, forwarder):
    open_question(page, forwarder.address, "rows")
    expect(page.locator("#answer")).to_contain_text("The automatic check gave 0 of 1")
    expect(page.locator("#model")).to_be_hidden()
    press(page, "m", "b")
    expect(page.locator("#model")).to_contain_text("marks.csv")
    page.get_by_role("button", name="1 come back").click()
    expect(page.locator("[data-queue='come back']")).to_have_attribute("aria-pressed", "true")
    press(page, "f")
    mark = other_marker(instructor, "rows", "di").mark
    assert (mark["points"], mark["come_back"]) == (1, False)
    press(page, "x")
    expect(page.locator("#saved")).to_have_text("Automatic score")


def test_formgrader_loses_nothing_either(page, instructor, forwarder):
    def saved():
        return other_marker(instructor, "mean", "di").mark

    with instructor.gradebook() as gradebook:
        grade = gradebook.find_grade("mean", "averages", "ps1", "di")
        grade.manual_score, grade.needs_manual_grade = 1, True
    open_question(page, forwarder.address, "mean")
    notebook = page.locator("#notebook").evaluate("link => link.href")
    page.goto(notebook)
    box, progress = page.locator("#mean"), page.locator("#progress")
    expect(box).to_be_focused()
    box.hover()
    page.mouse.wheel(0, 200)
    with page.expect_navigation():
        page.keyboard.press("Control+.")
    assert (saved()["points"], saved()["needs_marking"]) == (1, True)

    page.goto(notebook)
    expect(box).to_be_focused()
    for typed in ("1/2", "25"):
        box.fill(typed)
        box.blur()
        expect(progress).to_contain_text(f"“{typed}” is not a number from 0 to 2")
    box.fill("0,5")
    page.locator("#mean_answer-comment").focus()
    expect(box).to_have_value("0.5")
    type_and_reload(page, "half typed")
    expect(page.locator("#mean_answer-comment")).to_have_value("half typed")
    expect(progress).to_contain_text("mark")
    assert (saved()["points"], saved()["comment"]) == (0.5, "half typed")

    other_marker(instructor, "mean", "di").tick(points="2")
    box.fill("1")
    box.blur()
    expect(progress).to_contain_text("Bo gave this answer 2")
    assert saved()["points"] == 2

    page.goto(forwarder.address.replace("mark/?", "formgrader/manage_submissions/ps1?"))
    page.locator("td.autograde a").first.click()
    expect(page.locator("#error-modal")).to_contain_text("Run `course grade ps1` instead.")


def test_a_students_need_for_attention_is_dismissed_from_the_front_page(page, instructor, forwarder):
    with instructor.gradebook() as gradebook:
        gradebook.find_submission_notebook("averages", "ps1", "bo").flagged = True
    export(instructor.course, "ps1")
    page.goto(forwarder.address)
    page.get_by_text("1 student needs attention").click()
    page.get_by_role("button", name="Dismiss").click()
    expect(page.locator("#attention")).to_have_count(0)
    page.reload()
    expect(page.locator("#attention")).to_have_count(0)


@pytest.fixture
def unmarked(instructor):
    """Marks `why` afresh."""
    marker = other_marker(instructor, "why", "bo")
    for student in instructor.rows():
        marker.open(student).save(score="clear", comment="")
    first, *rest = marker.view["items"]
    marker.change_rubric([first | {"points": 2}, *rest])
    marker.ask("leave")


def shown_student(page):
    page.get_by_role("button", name="Show names").click()
    expect(page.locator("#name")).not_to_have_text("Show names")
    return page.locator("#name").inner_text()


def test_what_is_typed_before_the_next_answer_comes_is_given_to_it(page, instructor, forwarder, unmarked):
    open_question(page, forwarder.address, "why")
    first = shown_student(page)
    press(page, "1", "1")
    expect(page.locator("#saved")).to_have_text("Not marked")
    press(page, "1", "a", *"-1")
    # No reply comes until all the keys have been pressed.
    page.evaluate("""() => {
      const direct = fetch, released = new Promise(resolve => { window.release = resolve; });
      fetch = async (...request) => { await released; return direct(...request); };
    }""")
    page.keyboard.type("n2cSecond one")
    page.keyboard.press("Control+Enter")
    page.keyboard.type("p3cThi")
    page.evaluate("release(), actions")
    press(page, *"rd", "Escape")
    expect(page.locator("#comment-html")).to_have_text("Third")
    third = page.locator("#name").inner_text()
    press(page, "ArrowLeft")
    students = (first, page.locator("#name").inner_text(), third)
    marks = (other_marker(instructor, "why", each).mark for each in students)
    assert [(each["points"], each["comment"]) for each in marks] == [
        (1, ""),
        (1.5, "Second one"),
        (3, "Third"),
    ]


def lose_next_reply(page, address):
    page.route(address, lambda route: (route.fetch(), route.abort()), times=1)


def test_a_lost_reply_is_no_conflict_and_save_mine_keeps_full_marks(page, instructor, forwarder, unmarked):
    open_question(page, forwarder.address, "why")
    student, trouble = shown_student(page), page.locator("#trouble")
    lose_next_reply(page, "**/api/save")
    press(page, "2")
    expect(trouble).to_contain_text("does not answer")
    press(page, "3")
    expect(trouble).to_be_hidden()
    expect(page.locator("#points")).to_have_value("2")

    other = other_marker(instructor, "why", student)
    items = other.view["items"]
    other.change_rubric([*items, {"points": 0.5, "text": "Is new."}])
    press(page, "f")
    expect(page.locator("#items .new")).to_contain_text("Is new.")
    page.get_by_role("button", name="Save mine instead").click()
    expect(page.locator("#points")).to_have_value("4")
    expect(page.locator("#items [aria-pressed=true]")).to_have_count(4)
    other.change_rubric(items)

    page.goto(page.locator("#notebook").evaluate("link => link.href"))
    expect(page.locator("#why")).to_be_focused()
    lose_next_reply(page, "**/api/comment/*")
    page.locator("#why-comment").fill("Half")
    expect(page.locator("#progress")).to_contain_text("Not saved. Is the server")
    page.locator("#why-comment").fill("Half and whole")
    expect(page.locator("#progress")).to_contain_text("mark")
    assert other.ask("open")["mark"]["comment"] == "Half and whole"
