"""A right answer never loses points unseen, and a hidden test is never shown. One class, graded once."""

import copy

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_output

from autograder.core import cells
from autograder.core.assignment import Assignment
from autograder.core.course import Course
from autograder.demo.students import as_file
from tests import commands
from tests.authoring import write_files, write_notebook
from tests.grading.classroom import read_grades
from tests.small_course import answer, cell, filled, find, hidden

NAME = "E+M"  # nbgrader's exchange refuses such a name.
SECRET = "271828"
OWN_FILE = (
    f"text = open('work.ipynb').read()\nassert 'Because' in text and str({SECRET[:3]}) + '828' not in text"
)
RIGHT = {
    "double_answer": "def double(x):\n    return x + x",
    "sum_answer": "total = int(input('First? ')) + int(input())",
    "choice": "- (b) the median",
    "why": "Because.",
    "greeting": "print('Hello')",
    "farewell": "print('Goodbye')",
    "last_answer": "last = 1",
}
STUB = "# YOUR CODE HERE\nraise NotImplementedError()\n"
PRYING = "seen = []\ndef double(x):\n    seen.append(x)\n    "
STUDENTS = {
    "right": RIGHT,
    "blank": {"why": "", "greeting": "# YOUR CODE HERE"},
    "leftover": RIGHT
    | {
        "double_answer": "def double(x):\n    raise NotImplementedError()\n    return x + x",
        "last_answer": f"{STUB}last = 1",
    },
    "unfinished": RIGHT | {"double_answer": "def double(x):\n    y = x + x\n    raise NotImplementedError()"},
    "ran_there": RIGHT | {"last_answer": "import only_on_my_computer\nlast = 1"},
    "failed_there": RIGHT | {"last_answer": "import only_on_my_computer\nlast = 1"},
    "never_ran": RIGHT | {"last_answer": "import only_on_my_computer\nlast = 1"},
    "lost_nothing": RIGHT | {"last_answer": "last = 1\nimport only_on_my_computer"},
    "ran_inside": RIGHT
    | {"double_answer": "def double(x):\n    import only_on_my_computer\n    return 2 * x"},
    "fails_hidden": RIGHT | {"double_answer": "def double(x):\n    return {4: 8}[x]"},
    "plot_ran_there": RIGHT | {"greeting": "import only_on_my_computer"},
    "types": RIGHT | {"greeting": "print('Hello', input())"},
    "types_below": RIGHT | {"sum_answer": STUB},
    "pasted": RIGHT,
    "prints_history": RIGHT | {"greeting": "print(In)"},
    "prints_inputs": RIGHT | {"double_answer": f"{PRYING}return 2 * x", "greeting": "seen"},
    "raises_later": RIGHT | {"double_answer": f"{PRYING}return 2 * x", "last_answer": "last = seen"},
    "raises_only_then": RIGHT
    | {"double_answer": f"{PRYING}return 2 * x", "last_answer": "last = seen[1:] or 1"},
    "names_an_error": RIGHT
    | {"double_answer": f"{PRYING}if x == 4: return 8\n    raise type(f'E{{x}}', (OSError,), {{}})"},
    "leaves_a_note": RIGHT | {"double_answer": f"{PRYING}open(f'/{{x}}/data.csv')\n    return 2 * x"},
}
COLUMNS = ("double", "sum", "last", "own_file")


def as_saved(student, notebook):
    for each in notebook.cells:
        if each.cell_type == "code" and student not in ("never_ran", "blank"):
            each.execution_count = 1
    if student == "failed_there":
        find(notebook, "last_answer").outputs = [new_output("error", ename="ImportError")]
    if student in ("failed_there", "leftover", "unfinished"):
        find(notebook, "last" if student == "failed_there" else "double").outputs = [
            new_output("error", ename="E")
        ]
    if student == "types":
        find(notebook, "greeting").outputs = [new_output("stream", text="Hello Ada")]
    if student == "types_below":
        place = notebook.cells.index(find(notebook, "sum_answer"))
        notebook.cells.insert(place + 1, new_code_cell(RIGHT["sum_answer"]))
    if student == "pasted":
        pasted = copy.deepcopy(find(notebook, "greeting"))
        pasted.source = RIGHT["farewell"]
        notebook.cells[notebook.cells.index(find(notebook, "farewell"))] = pasted
    return as_file(notebook)


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    root = tmp_path_factory.mktemp("course")
    write_files(root, {"nbgrader_config.py": "", f"source/{NAME}/data.csv": "1"})
    typed = answer("sum_answer", "", "total = int(input()) + int(input())")
    typed.metadata["input"] = [3, "4"]
    write_notebook(
        root / f"source/{NAME}/work.ipynb",
        answer("double_answer", "def double(x):\n", "return 2 * x"),
        cell(
            "double", "assert double(4) == 8" + hidden(f"assert double({SECRET}) == 2 * {SECRET}"), points=1
        ),
        typed,
        cell("sum", "assert total == 7", points=1),
        cell("ask_choice", "Delete the wrong options.", markdown=True),
        cell("choice", "- (a) the mean\n- (b) the median", points=1, solution=True, markdown=True),
        cell("ask_why", "Why?", markdown=True),
        answer("why", "", "Because of outliers.", points=1, markdown=True),
        cell("ask_greeting", "Greet the user.", markdown=True),
        answer("greeting", "", "print('Hi')", points=1),
        cell("ask_farewell", "Take your leave.", markdown=True),
        answer("farewell", "", "print('Bye')", points=1),
        cell("ask_last", "Set `last` to 1.", markdown=True),
        answer("last_answer", "", "last = 1"),
        cell("last", "assert last == 1, last", points=1),
        cell("own_file", OWN_FILE.replace("'Because'", "'Bec' + 'ause'"), points=1),
    )
    course = Course.load(root, root / "work")
    (template,) = Assignment.load(course, NAME).templates
    for student, answers in STUDENTS.items():
        (folder := root / "download" / student).mkdir(parents=True)
        (folder / "work.ipynb").write_bytes(as_saved(student, filled(template, answers)))
    commands.call(course, "grade", NAME, root / "download")
    commands.call(course, "export", NAME)
    return course


@pytest.fixture(scope="module")
def rows(course):
    return read_grades(course, NAME)


def points(row, columns=COLUMNS):
    return "".join(row[name] or "?" for name in columns)


def graded(course, student, name):
    return find(nbformat.read(course.autograded(student, NAME) / "work.ipynb", 4), name)


def feedback(course, student):
    return (course.feedback(student, NAME) / "work.html").read_text()


@pytest.mark.parametrize("student", ["right", "leftover", "types_below", "lost_nothing", "pasted"])
def test_a_right_answer_earns_its_points(rows, student):
    assert (points(rows[student]), rows[student]["status"]) == ("1111", "needs-marking")


def test_only_an_untouched_or_empty_answer_is_blank(course, rows):
    written = ("choice", "why", "greeting", "farewell")
    assert (points(rows["right"], written), points(rows["blank"], written)) == ("????", "0000")
    assert "`raise NotImplementedError()` skipped: double_answer, last_answer" in rows["leftover"]["notes"]
    assert "Is that line left over" in feedback(course, "unfinished")
    assert "Is that line left over" not in feedback(course, "blank")


def test_a_pasted_answer_counts_for_the_question_that_it_lies_under(course, rows):
    shown = {name: graded(course, "pasted", name).source for name in ("greeting", "farewell")}
    assert shown == {name: RIGHT[name] for name in shown}
    assert points(rows["pasted"], shown) == "??"


def test_an_error_that_the_student_did_not_have_holds_the_grade_and_earns_nothing(rows):
    held = {student: row["notes"] for student, row in rows.items() if "had run before" in row["notes"]}
    assert {student: notes.split("before: ")[1].partition(".")[0] for student, notes in held.items()} == {
        "ran_there": "last",
        "ran_inside": "double",
        "plot_ran_there": "greeting",
    }
    assert {student for student, row in rows.items() if row["status"] == "needs-attention"} == held.keys()
    assert {points(rows[student]) for student in ("ran_there", "failed_there", "never_ran")} == {"1101"}


def test_input_reads_the_authors_lines_and_without_them_the_marker_gets_the_saved_output(course):
    assert graded(course, "right", "sum_answer").outputs[0].text == "First? 3\n4\n"
    stopped = graded(course, "types", "greeting")
    assert (stopped.outputs[0].ename, stopped.metadata[cells.SAVED_OUTPUTS][0].text) == (
        "EOFError",
        "Hello Ada",
    )
    assert "Hello Ada" in feedback(course, "types").partition("Saved in the student")[2]
    assert cells.SAVED_OUTPUTS not in graded(course, "right", "greeting").metadata


def test_no_code_gets_a_hidden_test_into_the_feedback(course, rows):
    assert [student for student in STUDENTS if SECRET in feedback(course, student)] == []
    assert graded(course, "prints_inputs", "greeting").outputs[0].data["text/plain"] == "[4]"
    assert [points(rows[each]) for each in ("prints_inputs", "fails_hidden", "raises_only_then")] == [
        "1111",
        "0111",
        "1101",
    ]
