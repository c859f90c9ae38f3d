"""The feedback, the report and `course mark`, in an ordinary course whose student writes hostile markup."""

import csv
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect

from tests import commands
from tests.browser.marker import enter, open_first_submission, open_question, press
from tests.browser.servers import course_mark
from tests.grading.report.hostile import RUN, markups
from tests.small_course import RIGHT, SmallCourse

pytestmark = pytest.mark.full
PHONE = {"width": 360, "height": 740}
WIDE = ["w" * 300, f"$${'x + ' * 80}1$$", f"${'x + ' * 80}1$", f"{'| column ' * 30}\n{'|---' * 30}"]


class Listener(ThreadingHTTPServer):
    """Stands in for any host that a student's markup might call."""

    def __init__(self):
        self.heard = heard = []

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                heard.append(self.path)
                self.send_error(404)

        super().__init__(("127.0.0.1", 0), Handler)
        self.address = f"http://127.0.0.1:{self.server_port}"


@pytest.fixture(scope="module")
def listener():
    with Listener() as listener:
        threading.Thread(target=listener.serve_forever, daemon=True).start()
        yield listener
        listener.shutdown()


@pytest.fixture(scope="module")
def small(tmp_path_factory, listener):
    small = SmallCourse.create(
        tmp_path_factory.mktemp("pages"), "c.CourseDirectory.autograded_directory = 'done'"
    )
    hostile = markups(listener.address)
    displays = f"""\
for markup in {hostile!r}:
    print(markup)
    for kind in ("text/html", "text/markdown", "text/latex", "image/svg+xml", "image/png"):
        display({{kind: markup}}, raw=True)
display({{"application/javascript": {RUN!r}}}, raw=True)
import matplotlib.pyplot as plt
plt.figure(figsize=(14, 2)).gca().plot([1, 2])
plt.show()"""
    answers = {
        "identity": f"NAME = '<img src=x onerror={RUN}>'\nSTUDENT_ID = ''",
        "spread_answer": f"def spread(values):\n    raise ValueError({hostile[2] + WIDE[0]!r})",
        "why": "\n\n".join([r"Since $\frac{1}{2}$.", *WIDE, *hostile]),
        "table": displays,
    }
    small.hand_in("eve", RIGHT | answers)
    (small.download / f"<img src=x onerror={RUN}>{'w' * 100}.txt").write_text("a stray")
    commands.run("autograder", small.course, "grade", "ps1", small.download, "--timeout", 600)
    return small


@pytest.fixture
def watched(page, listener):
    """A page on which nothing may run or be fetched, nor even get as far as its security policy."""
    listener.heard.clear()
    complaints = []
    page.on("console", lambda message: "Content Security" in message.text and complaints.append(message.text))
    page.on("pageerror", lambda error: complaints.append(str(error)))
    yield page
    assert (complaints, listener.heard) == ([], [])


def assert_harmless_and_fits_a_phone(page):
    page.set_viewport_size(PHONE)
    page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
    page.wait_for_load_state("networkidle")
    assert page.evaluate("window.ran") is None
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    expect(page.locator("main")).to_be_visible()


def assert_maths_and_plots_show(view):
    # Both at once, because formgrader may still be scrolling.
    boxes = "numbers => numbers.map(each => each.getBoundingClientRect().toJSON())"
    expect(view.locator("mfrac").first).to_be_visible()
    above, below = view.locator("mfrac").first.locator("mn").evaluate_all(boxes)
    assert above["bottom"] <= below["top"]
    assert view.locator(".plot").last.evaluate("image => image.naturalWidth") > 500


def row(course):
    with (course.out("ps1") / "grades.csv").open(encoding="utf-8-sig") as sheet:
        return next(csv.DictReader(sheet))


def test_the_markup_does_run_and_fetch_on_a_page_with_no_guard(page, listener):
    with page.expect_response(f"{listener.address}/img"):
        page.goto(listener.address)
        page.set_content("".join(markups(listener.address)[:3]))
    assert page.evaluate("window.ran") == 1 and "/img" in listener.heard


def test_the_report_and_the_feedback_it_links_to(watched, small):
    watched.goto((small.course.out("ps1") / "report.html").as_uri())
    expect(watched.locator("#mistakes")).to_contain_text("<img src=")
    assert_harmless_and_fits_a_phone(watched)
    watched.locator("#students").get_by_role("link", name="averages").click()
    expect(watched.locator("#to-fix")).to_contain_text("<img src=")
    assert_harmless_and_fits_a_phone(watched)
    assert_maths_and_plots_show(watched)


def test_marking_and_marking_again(watched, small):
    page, course = watched, small.course
    with course_mark(course, "ps1") as address:
        students = address.partition("mark/")[0] + "formgrader/api/students"
        assert page.request.get(students, max_redirects=0).status == 302
        for question in ("why", "table", "spread"):
            open_question(page, address, question)
            assert_harmless_and_fits_a_phone(page)
        page.set_viewport_size({"width": 1280, "height": 720})
        open_question(page, address, "table")
        page.locator(".plot").last.click()
        assert page.locator(".plot").last.bounding_box()["width"] == 1280
        page.goto(address)
        page.get_by_role("link", name="Formgrader").click()
        open_first_submission(page, "averages")
        expect(page.locator("#why")).to_be_focused()
        expect(page.locator(".guide").first).to_contain_text("Outliers.")
        assert_maths_and_plots_show(page)
        enter(page, page.locator("#why"), "3")
        page.locator(".to-mark").last.get_by_role("button", name="Full credit").click()
        expect(page.locator("#progress")).to_have_text("✓ All marked")
        page.locator("#mean_answer-comment").press_sequentially("a\nb")
        expect(page.locator("#mean_answer-comment")).to_have_value("a\nb")
        expect(page.locator("#progress")).to_have_text("✓ All marked")
        assert_harmless_and_fits_a_phone(page)
    assert (row(course)["status"], row(course)["manual_score"]) == ("graded", "4")
    page.locator("#why").fill("2")
    page.locator("#why").blur()
    expect(page.locator("#progress")).to_contain_text("Not saved. Is the server")
    page.on("dialog", lambda dialog: dialog.accept())

    small.hand_in("eve", RIGHT)
    commands.run("autograder", course, "grade", "ps1", small.download, "--timeout", 600)
    assert row(course)["status"] == "needs-marking"
    with course_mark(course, "ps1") as address:
        open_question(page, address, "table")
        expect(page.locator(".changes ins").first).to_be_visible()
        press(page, "k")
        expect(page.locator("[data-queue=changed] b")).to_have_text("0")
        press(page, "u")
        expect(page.locator("[data-queue=changed] b")).to_have_text("1")
        assert_harmless_and_fits_a_phone(page)
        page.goto(address)
        page.get_by_role("link", name="Formgrader").click()
        open_first_submission(page, "averages")
        expect(page.locator("#progress")).to_have_text("2 left to mark")
        expect(page.locator("#why")).to_be_focused()
        page.keyboard.press("4")
        page.keyboard.press("Tab")
        expect(page.locator("#progress")).to_have_text("1 left to mark")
        page.get_by_role("button", name="Keep this mark").click()
        expect(page.locator("#progress")).to_have_text("✓ All marked")
    assert (row(course)["status"], row(course)["manual_score"]) == ("graded", "5")
    assert not (course.root / "gradebook.db").exists()
