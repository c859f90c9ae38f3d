"""`course upgrade`, in folders that each released `course init` made, and in one of today's."""

import io
import json
import re
import shutil
import subprocess
import sys
import tarfile

import pytest

from autograder.base.errors import CourseError
from autograder.base.files import files_under
from autograder.core.course import Course
from autograder.publish import init
from tests import commands
from tests.authoring import hand_in, write_files, write_notebook
from tests.grading.classroom import read_grades
from tests.paths import ROOT
from tests.small_course import answer, cell

COMMITS = {"format 1": "0dc69bb", "format 2": "16b53c9"}
QUESTIONS = """
from binclass.checks import probe, visible_checks
check, check_all, hint = visible_checks(__name__)

@probe("1 Odds")
def odds(answers):
    return {"odds": answers.odds}
"""
JUDGES = """
from binclass.assignments.hw9 import odds
from binclass.checks import Mistake, judge

@judge(odds)
def is_right(seen, reference):
    if seen.odds != reference.odds:
        raise Mistake("wrong", "")
"""


@pytest.fixture(autouse=True)
def _paths_are_put_back(monkeypatch):
    """A course's settings put its kit first, here and in every later command."""
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setenv("PYTHONPATH", "")


def contents(root, start=""):
    files = files_under(root).items()
    return {name: path.read_bytes() for name, path in files if re.match(start or "(?!build/)", name)}


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def made_by(release, folder):
    archive = subprocess.run(["git", "archive", COMMITS[release]], cwd=ROOT, capture_output=True)
    if archive.returncode:
        pytest.skip("This copy of the repository has no history.")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(folder / "released", filter="data")
    command = [sys.executable, "-m", "autograder", "init", folder / "course"]
    subprocess.run(command, cwd=folder / "released", check=True)
    return folder / "course"


@pytest.mark.full
@pytest.mark.parametrize("release", COMMITS)
def test_an_untouched_folder_becomes_a_new_one(release, tmp_path):
    root = made_by(release, tmp_path)
    hashes = {name: init.file_hash(name, root / name) for name in [*files_under(root), ".gitignore"]}
    assert hashes == json.loads(init.RELEASES.read_bytes())[release]
    for path in root.rglob("*.py"):  # As git on Windows leaves them.
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert "Kept" not in " ".join(init.upgrade_course(root))
    init.start_course(new := tmp_path / "new")
    assert (root / init.SHIPPED).read_text() == (new / init.SHIPPED).read_text()
    folders = ({path.relative_to(each) for path in each.glob("[!b]*/**/*")} for each in (root, new))
    assert next(folders) == next(folders)
    ours, theirs = (
        {name: init.file_hash(name, each / name) for name in contents(each)} for each in (root, new)
    )
    assert ours == theirs


@pytest.mark.full
def test_an_own_homework_is_kept_under_a_name_that_now_ships_and_is_graded(tmp_path):
    root = made_by("format 1", tmp_path)
    write_files(root, {"binclass/assignments/hw9.py": QUESTIONS, "autograder/assignments/hw9.py": JUDGES})
    write_notebook(
        root / "solutions/hw9/mine.ipynb",
        cell("imports", "from binclass.assignments.hw9 import check"),
        answer("odds_answer", "", "odds = 3"),
        cell("odds", 'check("odds")', points=4),
    )
    edit(root / "nbgrader_config.py", "timeout = 60", "timeout = 90")
    with pytest.raises(CourseError, match="Run `course upgrade`"):
        Course.load(root)
    own, printed = contents(root, ".*/hw9"), "\n".join(init.upgrade_course(root))
    assert contents(root, ".*/hw9") == own and "Kept your own hw9: you added" in printed
    assert "To nbgrader_config.py, add the line: c.GenerateAssignment.preprocessors.append(" in printed
    number, line = re.findall(r"change line (\d+) to: (.*)", printed)[0]
    edit(
        root / "nbgrader_config.py",
        (root / "nbgrader_config.py").read_text().split("\n")[int(number) - 1],
        line,
    )

    course = Course.load(root, tmp_path / "work")
    students = {"right": {"odds_answer": "odds = 3"}, "wrong": {"odds_answer": "odds = 4"}}
    commands.run("autograder", course, "grade", "hw9", hand_in(course, "hw9", tmp_path / "in", students))
    assert {each: row["odds"] for each, row in read_grades(course, "hw9").items()} == {
        "right": "4",
        "wrong": "0",
    }

    # Once the tool has moved on, the term can be read, and nothing more is judged.
    (root / "binclass/checks/judging.py").write_text("raise ImportError('another library')")
    assert "Run `course upgrade`." in commands.run("autograder", course, "grade", "hw9", status=1)
    commands.run("autograder", course, "term")
    assert "right" in (course.workdir / "out/term.csv").read_text()


@pytest.mark.full
@pytest.mark.parametrize(("release", "judged"), [("format 1", "hw8_models"), ("format 2", "hw9")])
def test_an_edited_assignment_is_kept_whole_and_the_steps_that_are_named_mend_it(release, judged, tmp_path):
    root = made_by(release, tmp_path)
    course = Course.load(root, tmp_path / "work") if release == "format 2" else None
    if course:
        assert "Run `course upgrade`." in commands.run("autograder", course, "release", "hw8", status=1)
    notebook, judge = "solutions/hw8/2_titanic.ipynb", f"autograder/assignments/{judged}/house_rule.py"
    edit(root / notebook, "Who survived", "Who lived through")
    edit(root / "lectures/02_sigmoid.ipynb", "step by step", "slowly")
    write_files(root, {judge: "", "lectures/notes.md": "Mine."})
    next(root.glob("lectures/07_*")).unlink()
    for folder in ("solutions", "labs"):
        shutil.rmtree(root / folder / "lab2_credit_default")
    mine = rf".*/(hw8|{judged})(_simulated)?[./]|(solutions|labs)/lab2|lectures/(02|07|notes)"
    before, printed = contents(root, mine), "\n".join(init.upgrade_course(root))
    assert contents(root, mine) == before
    for said in (f"own hw8: you edited {notebook}.", "own lectures/02_sigmoid.ipynb.", f"you added {judge}."):
        assert said in printed
    assert contents(root, "solutions/lab1") == contents(ROOT, "solutions/lab1")
    assert re.search(r"The checks of hw8 do not load: .*\.py, line \d+", printed)

    course = Course.load(root, tmp_path / "work")
    options = re.findall("`course upgrade (--replace .*?)`", printed)[0].split()
    assert options == ["--replace", "hw8", "--replace", judged]
    printed = commands.run("autograder", course, "upgrade", *options)
    assert "cannot be graded" not in printed and not list(root.glob("lectures/07_*"))
    both = f"(?!build/).*/(hw8|{judged})[./]"
    shipped = {name: path.read_bytes() for name, path in init.course_files().items() if re.match(both, name)}
    assert contents(root, both) == shipped
    assert (root / re.findall(f"{judge}, make your edits again, from (.*)", printed)[0]).exists()
    shutil.copy(root / re.findall(f"{notebook}, copy it back from (.*)", printed)[0], root / notebook)
    printed = commands.run("autograder", course, "check", "hw8")
    assert "Ready to hand out: hw8." in printed and "It refers to lecture 7" in printed


@pytest.fixture
def ship(tmp_path, monkeypatch):
    """A small course, and a function that changes what the installed version ships."""
    installed = tmp_path / "installed"
    shutil.copytree(ROOT / "binclass", installed / "binclass", ignore=shutil.ignore_patterns("assignments"))
    monkeypatch.setattr(init, "course_files", lambda: files_under(installed))
    monkeypatch.setattr(init, "LOAD_EVERY_CHECK", LOAD_MODULES)
    files = {
        "nbgrader_config.py": "# ClearLeftovers",
        "docs/old.md": "1",
        "binclass/assignments/shared.py": "A = 1",
    }
    for name, code in {"a": "from .shared import A", "b": "from .shared import A", "c": ""}.items():
        files |= {f"solutions/{name}/data.csv": "1", f"binclass/assignments/{name}.py": code}
    write_files(installed, files)
    write_notebook(installed / "lectures/1.ipynb", cell("one", "1"))
    init.start_course(tmp_path / "course")
    return installed


# The grader takes seconds to import. The tests above use it.
LOAD_MODULES = """
import json, os
failures = {}
for name in os.listdir("solutions"):
    try:
        __import__(f"binclass.assignments.{name}")
    except ImportError as error:
        failures[name] = str(error)
print(json.dumps(failures))
"""


def test_the_list_tells_a_later_version_what_was_edited(ship, tmp_path):
    root = tmp_path / "course"
    assert init.upgrade_course(root) == ["This course is up to date."]
    edit(root / "lectures/1.ipynb", '"execution_count": null', '"execution_count": 1')
    write_files(root, {"solutions/a/data.csv": "mine", "binclass/checks/mine.py": ""})
    (ship / "docs/old.md").unlink()
    write_notebook(ship / "lectures/1.ipynb", cell("one", "corrected"))
    later = {"shared": "B = 1", "a": "from .shared import B", "b": "from .shared import B", "c": "C = 1"}
    write_files(ship, {f"binclass/assignments/{name}.py": code for name, code in later.items()})
    before, printed = contents(root), init.upgrade_course(root)
    changed = {name for name, _ in before.items() ^ contents(root).items()}
    assert changed == {
        "docs/old.md",
        "lectures/1.ipynb",
        "binclass/assignments/c.py",
        "binclass/checks/mine.py",
    }
    assert contents(*root.glob("build/replaced/*")) == {name: before[name] for name in changed}
    assert printed[2:4] == [
        "Kept your own a: you edited solutions/a/data.csv.",
        "Kept b as it was, because it shares code with what you edited.",
    ]
    write_files(root, {"solutions/a/data.csv": "1"})
    init.upgrade_course(root)
    assert contents(root) == contents(ship)


@pytest.mark.parametrize("edited", ["solutions/c/data.csv", "binclass/assignments/c.py"])
def test_an_assignment_whose_old_checks_do_not_load_is_still_kept_whole(ship, tmp_path, edited):
    root = tmp_path / "course"
    write_files(
        ship, {"binclass/checks/old.py": "", "binclass/assignments/c.py": "import binclass.checks.old"}
    )
    init.upgrade_course(root)
    (ship / "binclass/checks/old.py").unlink()
    write_files(ship, {"binclass/assignments/c.py": "", "solutions/c/data.csv": "2"})
    write_files(root, {edited: (root / edited).read_text() + "\n# Mine."})
    before = contents(root, ".*/c[./]")
    for _ in ("first", "again"):
        printed = " ".join(init.upgrade_course(root))
        assert "cannot be graded yet: c." in printed and "`course upgrade --replace c`" in printed
        assert contents(root, ".*/c[./]") == before
    assert f"To keep your {edited}," in " ".join(init.upgrade_course(root, ["c"]))
    assert contents(root) == contents(ship)


def test_an_upgrade_that_would_break_the_instructors_own_check_changes_nothing(ship, tmp_path):
    root = tmp_path / "course"
    own = {"binclass/checks/mine.py": "", "binclass/assignments/d.py": "import binclass.checks.mine"}
    write_files(root, own | {"solutions/d/data.csv": "1"})
    before = contents(root, ".")
    with pytest.raises(CourseError, match=r"(?s)Nothing was upgraded.*binclass\.checks\.mine"):
        init.upgrade_course(root)
    with pytest.raises(CourseError, match="no assignment or file named e"):
        init.upgrade_course(root, ["e"])
    assert contents(root, ".") == before
