"""Made-up downloads, and a course of two small assignments to take them in."""

import io
import json
import zipfile
from datetime import datetime

from autograder.core.assignment import Assignment, Template
from autograder.core.course import Course
from autograder.grading.intake import collect

NOTEBOOKS = {"hw8": ("1_sigmoid", "2_titanic"), "lab1": ("from_scratch",)}
CONFIG = """
c.CourseDirectory.course_id = "demo"
c.Exchange.root = {exchange!r}
c.Exchange.cache = {cache!r}
"""


def make_course(folder, config=""):
    root = folder / "course"
    for assignment, names in NOTEBOOKS.items():
        write(root / "source" / assignment, {f"{name}.ipynb": notebook() for name in names})
    (folder / "exchange").mkdir(exist_ok=True)
    paths = CONFIG.format(exchange=str(folder / "exchange"), cache=str(folder / "cache"))
    (root / "nbgrader_config.py").write_text(paths + config)
    return Course.load(root, folder / "work")


def named(assignment="hw8"):
    return Assignment(
        assignment, tuple(Template(name, None, None, None) for name in NOTEBOOKS[assignment]), {}
    )


def take(course, path=None, roster=(), assignment="hw8", **more):
    return collect(course, named(assignment), path, roster, **more)


def notebook(work="", name="", student_id=""):
    sources = [[f'NAME = "{name}"\n', f'STUDENT_ID = "{student_id}"'], [work]]
    blank = {"cell_type": "code", "metadata": {}, "outputs": [], "execution_count": None}
    cells = [blank | {"source": source} for source in sources]
    document = {"cells": cells, "metadata": {}, "nbformat": 4, "nbformat_minor": 4}
    return json.dumps(document, ensure_ascii=False, indent=1).encode()


def zipped(files, day=1):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, data in files.items():
            member = (
                zipfile.ZipInfo(name, datetime(2026, 12, day).timetuple()[:6])
                if isinstance(name, str)
                else name
            )
            archive.writestr(member, data, zipfile.ZIP_DEFLATED)
    return content.getvalue()


def write(path, files, day=1):
    """As a zip if the path is named like one, else as a folder."""
    contents = (
        {path: zipped(files, day)}
        if path.suffix == ".zip"
        else {path / name: data for name, data in files.items()}
    )
    for target, data in contents.items():
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(data.encode() if isinstance(data, str) else data)
    return path


def moodle(name, number, file="2_titanic.ipynb"):
    return f"{name}_{number}_assignsubmission_file/{file}"


def by_id(intake):
    return {submission.student_id: submission for submission in intake.submissions}


def file_names(intake):
    return {each.student_id: [file.name for file in each.files] for each in intake.submissions}


def work(files):
    """What each notebook's second cell says."""
    return [json.loads(file.path.read_bytes())["cells"][1]["source"][0] for file in files]


def works(intake):
    return {each.student_id: work(each.files) for each in intake.submissions}


def attention(submission):
    return " ".join(note.text for note in submission.notes if note.attention)


def snapshot(folder):
    return {
        path: (path.read_bytes(), path.stat().st_mtime_ns) for path in folder.rglob("*") if path.is_file()
    }
