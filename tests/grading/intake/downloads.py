"""Made-up downloads, and a course of two small assignments to take them in."""

import io
import json
import pickle
import zipfile
from datetime import datetime
from types import SimpleNamespace
from unittest.mock import Mock, patch

import tomlkit

from autograder.base.files import write_whole
from autograder.core.assignment import Assignment, Template
from autograder.core.course import Course
from autograder.core.record import Record
from autograder.grading.intake import Intake, attempts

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


def clock_at(moment):
    """Work that is taken in meanwhile is taken in at this moment."""
    return patch.object(attempts, "datetime", Mock(now=lambda zone: moment))


def _record(course):
    """Intake works on a record in memory, so these tests need no gradebook."""
    path = course.workdir / "record.pickle"
    return pickle.loads(path.read_bytes()) if path.exists() else Record()


def use_roster(course, roster):
    """The text of a file, or people. With neither, there is no roster."""
    (course.workdir / "roster.csv").unlink(missing_ok=True)
    if roster and not isinstance(roster, str):
        roster = "student_id,name,email\n" + "".join(
            f"{each.student_id},{each.name},{each.email}\n" for each in roster
        )
    course.workdir.mkdir(exist_ok=True)
    write(course.workdir, {"roster.csv": roster} if roster else {})


def take(course, path=None, roster=None, assignment="hw8", *, sheets=(), due=None, new_roster=None):
    """As `course grade` takes work in. Without `roster`, the last one stays."""
    course.workdir.mkdir(exist_ok=True)
    if roster is not None:
        use_roster(course, roster)
    intake = Intake(course, _record(course), assignment, new_roster, due)
    with intake.receiving() as receiver:
        receiver.take_work(named(assignment), path)
        receiver.take_sheets(sheets, new_roster)
        all_work = intake.all_work()
        receiver.commit()
        if repr(intake.record) != repr(_record(course)):
            write_whole(course.workdir / "record.pickle", pickle.dumps(intake.record))
        receiver.show(all_work)
        return _as_seen(intake, [*receiver.summary(all_work), *all_work.remarks])


def stored(course, assignment="hw8"):
    """What has been taken in, and what waits."""
    intake = Intake(course, _record(course), assignment, None, None)
    return _as_seen(intake, [], waiting=sorted(intake.not_taken_in(intake.all_work())))


def reassign(course, *moves, action="reassign", **details):
    """Writes decisions.toml anew, as the commands do."""
    work = Intake(course, _record(course), "hw8", None, None)
    stored, people = work.assignment.attempts.values(), work.people
    blocks = [
        {"action": action, "assignment": "hw8", "student": old, "to": new, **details}
        | {"attempts": [each.key for each in stored if people[each.sender] is people.find(old)]}
        for old, new in moves
    ]
    write(course.workdir, {"decisions.toml": tomlkit.dumps({"decision": blocks})})


def _as_seen(intake, remarks, **more):
    all_work = intake.all_work()
    submissions = tuple(
        SimpleNamespace(
            **vars(intake.submission(all_work, each, each.counted or each.uploads[-1])),
            name=each.members[0].name,
            group=tuple(each.members) if each.is_group else (),
            time=each.counted and all_work.time_of(each.counted),
            notes=(*each.notes, *all_work.notes[each.members[0].key]),
            accounts=[account.id for account in all_work.accounts_of(each.members[0])],
            is_held=each.is_held,
            attempts=len(each.attempts),
        )
        for each in all_work.works
    )
    unowned = [note.text for each in intake.assignment.unowned.values() for note in each]
    left = sorted(intake.people[key].student_id for key in all_work.left)
    return SimpleNamespace(
        submissions=submissions, unowned=unowned, left=left, remarks=remarks, all_work=all_work, **more
    )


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
