"""A small course with a kit, two lectures, a lab, two homeworks and a hidden judge."""

import subprocess

import nbformat
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output
from typer.testing import CliRunner

from autograder.cli import app
from tests.small_course import KERNEL, SmallCourse, answer, cell

SOLUTION = """\
ordered = sorted(values)
middle, is_odd = divmod(len(ordered), 2)
if not ordered:
    raise ValueError("an empty list has no median, so give at least one value")
lower, upper = ordered[middle - 1 + is_odd], ordered[middle]
centre = (lower + upper) / 2"""
RUBRIC = (
    "One point for saying that a single wild value drags the mean along, one for saying that the median "
    "stays where it was, and one for an example with numbers that really show the difference."
)
JUDGE = '''\
def takes_the_middle(seen, reference):
    """An even count has two middle values, and students often take only the upper one of them."""
    if seen.centre != reference.centre:
        raise Mistake("upper middle", "What lies halfway between the two middle values?")
'''
FILES = {
    "README.md": "# Statistics\n\n<!-- course table -->\n<!-- end of course table -->\n\nMine.\n\n"
    "<!-- colab -->\n<!-- end of colab -->\n",
    "course.toml": '# Kept.\nrepo = ""\n',
    "docs/students.md": "# Guide\n\nSee the [table](../README.md#the-course) and [grading](grading.md).\n",
    "docs/grading.md": "# For the instructor\n",
    "lectures/README.md": "# Lectures\n\n[1](01.ipynb), [ps1](../homework/ps1), [lab](../labs/lab1), "
    "[2](02.ipynb), [ps1](../homework/ps1), [ps2](../homework/ps2)\n\n"
    "<!-- for instructors -->\nRun make.\n<!-- end of for instructors -->\n",
    "binclass/__init__.py": "import numpy\n",
    "binclass/assignments/__init__.py": "",
    "binclass/assignments/lab1.py": "from .ps2.shared import SIZE\n",
    "binclass/assignments/ps2/__init__.py": "",
    "binclass/assignments/ps2/shared.py": "SIZE = 3\n",
    "binclass/assignments/ps2/questions.py": "HINT = 'Sort them first.'\n",
    "autograder/assignments/ps2.py": JUDGE,
}


def create(folder):
    course = SmallCourse.create(folder).course
    shown = new_code_cell(
        "print(1)", id="shown", execution_count=1, outputs=[new_output("stream", text="1\n")]
    )
    why = f"Outliers.\n\n**Rubric.** {RUBRIC}"
    notebooks = {
        "lectures/01.ipynb": [new_markdown_cell("# Means | [sums]", id="title"), shown],
        "lectures/02.ipynb": [new_markdown_cell("# Medians\n\nAfter [means](01.ipynb).", id="title")],
        "source/lab1/lab.ipynb": [
            cell("title", "# Lab", markdown=True),
            answer("plot", "", "import seaborn"),
        ],
        "source/ps2/median.ipynb": [
            cell("title", "# The median", markdown=True),
            answer("median", "", SOLUTION),
            answer("robust", "", why, points=3, markdown=True),
        ],
    }
    for path, text in FILES.items():
        write(course.root / path, text)
    for path, cells in notebooks.items():
        write(course.root / path, nbformat.writes(new_notebook(cells=cells, metadata=KERNEL)) + "\n")
    return course


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")


def add_cell(path, new):
    notebook = nbformat.read(path, as_version=4)
    notebook.cells.append(new)
    nbformat.write(notebook, path)


def snapshot(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.suffix != ".pyc")
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def run(*arguments, status=0):
    """Runs `course` in this process, and returns what it printed."""
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


def git(folder, *arguments):
    who = ["-c", "user.name=Test", "-c", "user.email=test@example.org", "-c", "commit.gpgsign=false"]
    done = subprocess.run(["git", *who, *arguments], cwd=folder, check=True, capture_output=True, text=True)
    return done.stdout


def commit_all(folder):
    git(folder, "init", "--initial-branch", "main")
    git(folder, "add", ".")
    git(folder, "commit", "--message", "Publish")


def local_git(edition):
    """With these settings, git turns the edition's address into its folder, and may use no other kind."""
    return {
        "GIT_CONFIG_COUNT": "1",
        "GIT_CONFIG_KEY_0": f"url.{edition.as_uri()}.insteadOf",
        "GIT_CONFIG_VALUE_0": "https://github.com/ada/course",
        "GIT_ALLOW_PROTOCOL": "file",
    }
