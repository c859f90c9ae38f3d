"""Keys, page loads and the time to the next answer on the marking site, in Chromium.

    python -m benchmarks.marking [STUDENTS]

A few simulated students are graded for real. The rest get a copy of one of those gradings, with their own
written answers put in.
"""

import copy
import os
import platform
import shutil
import statistics
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

from autograder.commands.grading import cores
from autograder.core import cells
from autograder.core.course import Course
from autograder.core.model import Judged, Submission
from autograder.demo.students import SimulatedStudent
from autograder.grading.record.database import load_record, open_gradebook
from autograder.grading.report.rendering import read_graded
from benchmarks.measuring import ASSIGNMENT, ROOT, measure, random_class, record_without_running, write_class
from tests.browser.servers import PATIENCE_SECONDS, course_mark

GRADED, MARKED = 4, 50
QUESTIONS = ("four_counts", "exploration_plots")
# From the key's own time stamp to the frame after the next answer is on the page, pictures decoded.
STOPWATCH = """() => {
  window.keys = 0, window.waits = [];
  let pressed;
  addEventListener("keydown", event => { keys += 1; pressed = event.timeStamp; }, true);
  new MutationObserver(async () => {
    await Promise.all([...document.images].map(image => image.decode()));
    requestAnimationFrame(() => setTimeout(() => waits.push(performance.now() - pressed)));
  }).observe(document.getElementById("work"), {childList: true});
}"""


def fill_gradebook(course: Course, size: int, folder: Path) -> None:
    measure(course, "autograder", "grade", ASSIGNMENT, write_class(course, GRADED, folder / "few"))
    with open_gradebook(course) as gradebook:
        record = load_record(gradebook, ASSIGNMENT).of(ASSIGNMENT)
    originals = [
        [
            Judged(name, read_graded(files / f"{name}.ipynb"), tuple(each.scores.values()))
            for name, each in scores.notebooks.items()
        ]
        for key, scores in record.scores.items()
        for files in [course.autograded(record.attempts[key].account.id, ASSIGNMENT)]
    ]
    students = {
        each.student_id: (originals[number % GRADED], each) for number, each in enumerate(random_class(size))
    }

    def judge(submission: Submission) -> tuple[Judged, ...]:
        original, student = students[submission.student_id]
        return tuple(in_own_words(each, student) for each in original)

    record_without_running(course, ASSIGNMENT, write_class(course, size, folder / "all"), judge)


def in_own_words(judged: Judged, student: SimulatedStudent) -> Judged:
    notebook = copy.deepcopy(judged.notebook)
    for cell in notebook.cells:
        if cells.is_manual(cell) and cell.cell_type == "markdown":
            cell.source = student.written_answer(cells.grade_id(cell))
    return replace(judged, notebook=notebook)


def mark(page: Page, address: str, question: str, answers: int) -> None:
    started = time.perf_counter()
    page.goto(address.replace("?", f"question?name={question}&"))
    page.wait_for_selector("#answer")
    opening = time.perf_counter() - started
    loads: list[Page] = []
    page.on("load", lambda loaded: loads.append(loaded))
    page.evaluate(STOPWATCH)
    for done in range(1, answers + 1):
        page.keyboard.press("f")
        page.wait_for_timeout(150)  # A quick typist's gap between two keys.
        page.keyboard.press("n")
        page.wait_for_function("done => waits.length >= done", arg=done)
    keys, waits = page.evaluate("[keys, waits]")
    left = page.locator("[data-queue=unmarked] b").inner_text()
    print(
        f"{question}: opens in {opening:.1f} s; {answers} marked, {left} left; {keys / answers:g} keys each; "
        f"{len(loads)} page loads; to the next answer: median {statistics.median(waits):.0f} ms, "
        f"95th percentile {statistics.quantiles(waits, n=20)[-1]:.0f} ms, longest {max(waits):.0f} ms"
    )


def time_marking(course: Course, answers: int) -> None:
    chromium = os.environ.get("CHROMIUM") or shutil.which("chromium")
    with (
        course_mark(course, ASSIGNMENT, is_killed=True) as address,
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=chromium) as browser,
    ):
        print(f"{cores()} cores, {platform.machine()}, Chromium {browser.version}")
        for question in QUESTIONS:
            with browser.new_page(viewport={"width": 1280, "height": 720}) as page:
                page.set_default_timeout(PATIENCE_SECONDS * 1000)
                mark(page, address, question, answers)


def main(size: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        course = Course.load(ROOT, Path(folder, "work"))
        fill_gradebook(course, size, Path(folder))
        print(f"{size} simulated students")
        time_marking(course, min(MARKED, size - 1))


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 400)
