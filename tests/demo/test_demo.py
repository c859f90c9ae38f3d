import csv
import re
import shutil
import zipfile

import pytest

from autograder.base.errors import CourseError
from autograder.commands.demo import demo as run_demo
from autograder.core.course import Course
from autograder.grading.export import export
from autograder.marking.classwork import Classwork
from tests import commands
from tests.grading.classroom import read_grades
from tests.paths import ROOT

pytestmark = pytest.mark.full


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    """The demo in a copy of the course, whose instructor has a real work folder as well."""
    root = tmp_path_factory.mktemp("course")
    for folder in ("solutions/hw8", "solutions/lab1_from_scratch", "binclass", "autograder/assignments"):
        shutil.copytree(ROOT / folder, root / folder)
    shutil.copy(ROOT / "nbgrader_config.py", root)
    real = Course.load(root, tmp_path_factory.mktemp("real"))
    shutil.rmtree(real.workdir)
    printed = commands.run("autograder", real, "demo")
    assert not real.workdir.exists() and "report.html" in printed
    assert "12 students got early feedback" in printed
    assert len(re.findall(r"[1-9]\d* grades were sent", printed)) == 2
    return Course.load(root, root / "build" / "demo" / "gradebook")


def by_role(course):
    return {row["name"].removeprefix("Simulated "): row for row in read_grades(course).values()}


def test_right_work_earns_every_automatic_point_however_it_arrives(demo):
    rows = by_role(demo)
    assert (float(rows["reference"]["auto_max"]) >= 70, rows["reference"]["max"]) == (True, "100")
    for role in ("reference", "statsmodels", "pipeline", "Colab"):
        assert (rows[role]["auto_score"], rows[role]["status"]) == (rows[role]["auto_max"], "needs-marking")
    assert "was recognised as" in rows["Colab"]["notes"]


def test_every_other_student_has_the_right_row(demo):
    rows = by_role(demo)
    for role in ("pasted", "duplicated", "leaky", "hasty"):
        assert 0 < float(rows[role]["auto_score"]) < float(rows[role]["auto_max"])
    assert (rows["code only"]["status"], rows["code only"]["manual_score"]) == ("graded", "0")
    assert rows["one notebook"]["status"] == "needs-attention"
    assert [(rows[role]["status"], rows[role]["total"]) for role in ("blank", "PDF", "absent")] == [
        ("graded", "0"),
        ("unreadable", ""),
        ("missing", ""),
    ]


def test_feedback_names_the_mistake_and_holds_no_solution(demo):
    rows = by_role(demo)
    page = (demo.feedback(rows["duplicated"]["student_id"], "hw8") / "2_titanic.html").read_text()
    assert "transposed" in page.lower() and "Rubric" not in page
    blank = (demo.feedback(rows["blank"]["student_id"], "hw8") / "2_titanic.html").read_text()
    assert "1912" not in blank.replace("April 1912", "").replace("in 1912", "")
    names = zipfile.ZipFile(demo.out("hw8") / "feedback.zip").namelist()
    assert any(name.startswith("Simulated reference_4701_assignsubmission_file") for name in names)


def test_the_written_answers_differ_and_have_their_evidence(demo):
    classwork = Classwork(demo, "hw8")
    question = classwork.question("four_counts")
    with classwork.opened():
        waiting = [each for each in classwork.answers(question) if each.mark.needs_marking]
    works = [classwork.cells(each) for each in waiting]
    assert len({work.text for work in works}) >= 6
    assert all(work.evidence["confusion_counts_answer"][0].outputs for work in works)


def test_the_term_has_each_odd_case_and_a_total_for_everyone(demo):
    term = Course.load(demo.root, demo.workdir.with_name("term"))
    with (term.workdir / "out" / "term.csv").open(encoding="utf-8-sig", newline="") as sheet:
        rows = {row["name"].removeprefix("Simulated "): row for row in csv.DictReader(sheet)}
    assert all(row["total"] for row in rows.values()) and not {"blank", "guest"} & rows.keys()
    assert (rows["PDF"]["hw8"], rows["absent"]["hw8"]) == ("70", "excused")
    labs = {
        role: rows[role]["lab1_from_scratch"]
        for role in ("statsmodels", "pipeline", "duplicated", "leaky", "PDF")
    }
    assert labs == {"statsmodels": "50", "pipeline": "50", "duplicated": "40", "leaky": "50", "PDF": "0"}
    assert float(rows["PDF"]["total"]) == 0.9 * 70  # The lab that they missed weighs a tenth.
    [_, pair] = (term.out("hw8") / "similar.csv").read_text().splitlines()
    assert pair.startswith("sim02,sim07,")


def test_early_feedback_names_the_mistake_and_gives_no_points(demo):
    student = by_role(demo)["duplicated"]["student_id"]
    page = (demo.workdir.with_name("term") / "out/hw8/early" / student / "early-feedback.html").read_text()
    assert "Which argument comes first?" in page and not re.search(
        r"\d (of|/) \d", page.partition("<main>")[2]
    )


def test_export_uploads_only_final_grades(demo):
    export(demo, "hw8", worksheet=demo.root / "build/demo/moodle/worksheet.csv")
    with (demo.out("hw8") / "worksheet.csv").open(encoding="utf-8-sig", newline="") as sheet:
        filled = {row["Full name"]: float(row["Grade"]) for row in csv.DictReader(sheet) if row["Grade"]}
    assert filled == {"Simulated blank": 0, "Simulated code only": float(by_role(demo)["code only"]["total"])}


def test_an_edit_to_the_courses_own_judge_is_used_and_its_fault_is_no_zero(demo):
    judges = demo.root / "autograder" / "assignments" / "hw8" / "mine.py"
    judges.write_text(
        "from binclass.assignments.hw8 import titanic\n"
        "from binclass.checks import judge\n"
        "from binclass.checks.questions import catalogue\n"
        "broken = judge(catalogue(titanic).questions['baseline'])(lambda seen: 1 / 0)\n"
    )
    student = by_role(demo)["reference"]["student_id"]
    commands.run("autograder", demo, "grade", "hw8", "--student", student)
    row = read_grades(demo)[student]
    assert (row["status"], row["baseline"]) == ("needs-attention", "")


def test_the_demo_deletes_no_folder_that_is_not_its_own(tmp_path, monkeypatch):
    (tmp_path / "build" / "demo").mkdir(parents=True)
    (tmp_path / "build" / "demo" / "mine.txt").touch()
    monkeypatch.chdir(tmp_path)
    with pytest.raises(CourseError, match="did not write"):
        run_demo()
