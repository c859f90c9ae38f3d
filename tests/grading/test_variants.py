"""The manual's assignment with personal variants, from `course check` to the marking site."""

import re
import shutil

import nbformat
import pytest

from autograder.core.course import Course
from autograder.marking.session import MarkingSession
from tests import commands, variant_course
from tests.authoring import write_files
from tests.grading.classroom import auto_scores, read_grades
from tests.marking.marked_course import Marker
from tests.small_course import find
from tests.variant_course import hand_in, id_with

pytestmark = pytest.mark.full
ADA, BO, CY = id_with("monthly", "ada"), id_with("quarterly", "bo"), id_with("continuous", "cy")
SLIP, SILENT, COPIER, WRONG = (id_with("quarterly", stem) for stem in ("slip", "silent", "copier", "wrong"))
FIRST, SECOND = id_with("monthly", "first"), id_with("continuous", "second")
# By student, the id that they type and the variant that their answer is for.
CLASS = {
    ADA: (f" 00{ADA.upper()} ", "monthly"),
    BO: (BO, "quarterly"),
    CY: (CY, "continuous"),
    SLIP: (id_with("monthly", "silp"), "monthly"),
    SILENT: ("", "quarterly"),
    COPIER: (COPIER, "continuous"),
    WRONG: (WRONG, "simple"),
    FIRST: (SECOND, "continuous"),
}
ROSTER = "id,name,hw10 group\n" + "".join(
    f"{each},Simulated {each},{'Team' * (each in (FIRST, SECOND))}\n" for each in (*CLASS, SECOND)
)


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    folder = tmp_path_factory.mktemp("variants")
    course = variant_course.create(folder)
    for student, work in CLASS.items():
        hand_in(course, folder / "download" / student, *work)
    write_files(course.workdir, {"roster.csv": ROSTER})
    commands.run("autograder", course, "grade", "hw10", folder / "download")
    return course


@pytest.fixture(scope="module")
def rows(course):
    return read_grades(course, "hw10")


def summary(row):
    return row["variant"], row["growth"], row["in_the_cell"], row["status"]


def test_work_is_graded_on_the_variant_of_its_id(rows):
    assert list(rows[ADA])[-2:] == ["variant", "notes"]
    for student in (ADA, BO, CY):
        assert summary(rows[student]) == (CLASS[student][1], "4", "2", "needs-marking")


def test_the_solution_runs_once_for_each_variant(course):
    runs = course.kept("hw10").glob("solutions/**/*.gz")
    assert sorted(path.parent.name for path in runs) == sorted(variant_course.VARIANTS.names)


def test_a_mistyped_id_costs_nothing_and_needs_attention(rows):
    assert summary(rows[SLIP]) == ("monthly", "4", "2", "needs-attention")
    assert f"`monthly`, which the typed id selects, but {SLIP} selects `quarterly`" in rows[SLIP]["notes"]


def test_work_with_no_id_is_graded_on_the_known_ids_variant(rows):
    assert summary(rows[SILENT]) == ("quarterly", "4", "2", "needs-marking")
    assert "No student id is typed" in rows[SILENT]["notes"]


def test_only_an_answer_that_is_right_for_another_variant_needs_attention(rows):
    assert summary(rows[COPIER]) == ("quarterly", "0", "0", "needs-attention")
    assert "right for `continuous`: growth, in_the_cell." in rows[COPIER]["notes"]
    assert summary(rows[WRONG]) == ("quarterly", "0", "0", "needs-marking")


def test_a_group_may_use_any_members_id(rows):
    assert summary(rows[FIRST]) == summary(rows[SECOND]) == ("continuous", "4", "2", "needs-marking")


def test_the_feedback_names_the_variant_and_voices_no_suspicion(course):
    page = (course.feedback(COPIER, "hw10") / "hw10.html").read_text()
    assert "variant quarterly" in page
    assert "copied" not in page and "right for" not in page


def test_the_class_report_compares_the_variants(course):
    section = (
        (course.out("hw10") / "report.html").read_text().split('id="variants"')[1].split("</section>")[0]
    )
    text = " ".join(re.sub("<[^>]*>", " ", section).split())
    assert "monthly 6 / 6 – 1 quarterly 4 / 6 2 3 continuous 6 / 6 0 2" in text  # Without the two held.


def test_the_marker_sees_that_variants_model_answer(course):
    session = MarkingSession(course, "hw10")
    written = Marker(session, "Ann", "why").open(BO)
    assert "Variant quarterly" in written.view["html"]
    assert re.findall(r"12\.\d\d%|earlier interest", written.view["model"]) == ["12.55%", "earlier interest"]
    # Everyone wrote the same words, but they may be right for one variant only.
    assert written.mark["identical"] == 3
    written.ask("leave")
    model = Marker(session, "Ann", "growth").open(CY).view["model"]
    assert "2.718" in model and "periods" not in model


def test_new_work_on_another_variant_is_marked_again(course, tmp_path):
    later = Course.load(course.root, shutil.copytree(course.workdir, tmp_path / "work"))
    Marker(MarkingSession(later, "hw10"), "Ann", "why").open(WRONG).save(
        score={"ticked": [], "adjustment": "2"}
    )
    hand_in(later, tmp_path / "download" / WRONG, id_with("monthly", "other"), "simple")
    commands.run("autograder", later, "grade", "hw10", tmp_path / "download")
    row = read_grades(later, "hw10")[WRONG]
    assert row["variant"] == "monthly" and "Mark again" in row["notes"]


def test_moodles_own_number_is_not_taken_for_an_id(course, tmp_path):
    other = Course.load(course.root, tmp_path / "work")
    shutil.copytree(course.kept("hw10"), other.kept("hw10"))
    number = id_with("quarterly", "470")
    hand_in(other, tmp_path / "download" / f"Simulated Ada_{number}_assignsubmission_file", ADA, "monthly")
    commands.run("autograder", other, "grade", "hw10", tmp_path / "download")
    assert list(map(summary, read_grades(other, "hw10").values())) == [("monthly", "4", "2", "needs-marking")]


def changed_course(folder, **replacements):
    course = variant_course.create(folder)
    path = course.source("hw10") / "hw10.ipynb"
    notebook = nbformat.read(path, as_version=4)
    for name, (old, new) in replacements.items():
        find(notebook, name).source = find(notebook, name).source.replace(old, new)
    nbformat.write(notebook, path)
    return course


def test_course_check_proves_every_variant_and_names_the_one_that_fails(tmp_path):
    course = changed_course(tmp_path, growth_answer=("2.718281828459045**rate", "exp(rate)"))
    printed = " ".join(commands.run("autograder", course, "check", "hw10", status=1).split())
    for name in ("monthly", "quarterly"):
        assert f"variant {name}: the solution earns 6 of 6 automatic points, and the handout 0." in printed
    assert set(re.findall(r"Error in \S+ cell \w+, variant (\w+)", printed)) == {"continuous"}


def test_course_check_finds_an_authors_slips_without_a_run(tmp_path):
    course = changed_course(
        tmp_path,
        task=("mine()", 'mine("monthly")'),
        growth_answer=('"continuous"', '"continous"'),
        why=("**Variant quarterly.**", ""),
    )
    printed = " ".join(commands.run("autograder", course, "check", "hw10", status=1).split())
    for text in (
        "Every student would see this variant",
        "No variant is named continous",
        "none for quarterly",
    ):
        assert text in printed


def test_plain_nbgrader_grades_on_the_same_variants(course, tmp_path):
    plain = Course.load(course.root, tmp_path / "work")
    for student in (SLIP, SILENT, COPIER):
        hand_in(plain, plain.submitted(student, "hw10"), *CLASS[student])
    commands.run("nbgrader", plain, "generate_assignment", "hw10")
    commands.run("nbgrader", plain, "autograde", "hw10")
    scores = auto_scores(plain.workdir / "gradebook.db", "hw10")
    assert [scores[each, "hw10", "growth"] for each in (SLIP, SILENT, COPIER)] == [4, 4, 0]
    assert [scores[each, "hw10", "in_the_cell"] for each in (SLIP, SILENT, COPIER)] == [2, 2, 0]
