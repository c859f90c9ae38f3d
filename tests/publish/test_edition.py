import os
import re
import tomllib
import zipfile

import nbformat
import pytest
import yaml

from autograder.core.course import Course
from autograder.publish.kit import LIKE_COLAB
from autograder.publish.material import Material, Settings, local_links
from autograder.publish.release import publish
from tests.paths import ROOT
from tests.publish.courses import SOLUTION, add_cell, commit_all, git, run, snapshot, write
from tests.small_course import answer, find


def dead_links(folder):
    pages = {path: text.decode() for path, text in snapshot(folder).items() if path.endswith(".md")}
    return [
        link
        for page, text in pages.items()
        for link in local_links(text, page)
        if not (folder / link).exists()
    ]


def test_this_course_is_published_whole_with_only_the_libraries_that_students_need(students, tmp_path):
    settings = Settings(repo="ada/course", solutions=["hw9"])
    publish(Material.load(Course.load(ROOT, tmp_path / "work"), settings), students)
    files = snapshot(students)
    assert b"variants.for_model_answers()" in files["solutions/hw9/hw9.ipynb"]
    notebooks = [path for path in files if path.endswith(".ipynb") and not path.startswith("solutions/")]
    assert len(notebooks) == len([*ROOT.glob("lectures/*.ipynb"), *ROOT.glob("solutions/*/*.ipynb")])
    for path in notebooks:
        link = f"/github/ada/course/blob/main/{path})".encode()
        assert link in files[path] and link in files["README.md"]
    assert dead_links(students) == [] and "binclass/data/titanic.csv" in files
    ours = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    project = tomllib.loads(files["pyproject.toml"].decode())["project"]
    needs = project["dependencies"] + project["optional-dependencies"]["lab"]
    assert set(needs) < set(ours)
    assert yaml.safe_load(files["environment.yml"])["dependencies"][-1] == {"pip": ["--editable .[lab]"]}
    names = " ".join(re.split("[<>]", each)[0] for each in needs)
    assert (
        names
        == "ipywidgets matplotlib mpmath numpy pandas scikit-learn scipy seaborn statsmodels sympy jupyterlab"
    )


def test_it_comes_from_the_sources_and_changes_nothing_in_the_course(course, students):
    write(course.root / "course.toml", 'repo = "ada/other"')
    write(course.root / "homework/ps2/median.ipynb", SOLUTION)
    before = snapshot(course.root)
    run("publish", students, "--repo", "ada/stats")
    files = snapshot(students)
    assert snapshot(course.root) == before and not course.workdir.exists()
    assert not any(b"ada/other" in content or b"divmod" in content for content in files.values())
    assert b"Run make" not in files["lectures/README.md"] and dead_links(students) == []
    libraries = tomllib.loads(files["pyproject.toml"].decode())["project"]["dependencies"]
    assert [each.partition(">")[0] for each in libraries] == [*LIKE_COLAB]


def test_holding_back_takes_out_the_homework_its_links_and_the_checks_that_nothing_else_needs(
    course, students
):
    run("publish", students)
    assert "Other work imports some of ps2's visible checks" in run("publish", students, "--hold-back", "ps2")
    assert [path for path in sorted(snapshot(students)) if "ps2" in path] == [
        "binclass/assignments/ps2/__init__.py",
        "binclass/assignments/ps2/shared.py",
    ]
    assert not (students / "homework/ps2").exists() and dead_links(students) == []
    assert "not one of the course's assignments" in run("publish", students, "--hold-back", "ps3", status=1)


def test_model_answers_come_after_the_last_extension_without_rubrics_or_hidden_tests(course, students):
    write(course.root / "course.toml", 'solutions = ["ps1", "ps2"]')
    deadlines = 'timezone = "UTC"\n[ps2]\ndue = "2020-01-01 12:00"\n[ps2.extensions]\nada = "{}-01-02 12:00"'
    write(course.workdir / "deadlines.toml", deadlines.format(2099))
    assert "on time until 2099-01-02 12:00 UTC" in run("publish", students, status=1)
    write(course.workdir / "deadlines.toml", deadlines.format(2020))
    run("publish", students)
    median, averages = (
        nbformat.read(students / f"solutions/{p}.ipynb", 4) for p in ("ps2/median", "ps1/averages")
    )
    assert (find(median, "median").source, find(median, "robust").source) == (SOLUTION, "Outliers.")
    assert find(averages, "mean").source == "assert mean(SAMPLE) == 3"
    assert (students / "solutions/ps1/marks.csv").exists() and not (students / "solutions/lab1").exists()


def test_an_update_leaves_history_and_other_peoples_files_alone(course, students):
    write(students / "README.md", "From GitHub.")
    write(students / "homework/ps2/errata.md", "Mine.")
    run("publish", students)
    commit_all(students)
    assert "Files written: 0. Removed: 0." in run("publish", students)
    assert git(students, "status", "--porcelain") == ""
    write(students / "docs/students.md", "Edited here.")
    write(course.root / "binclass/__init__.py", "import scipy")
    before, printed = snapshot(students), run("publish", students, "--hold-back", "ps2")
    after = snapshot(students)
    assert "README.md is your own version" in printed and "docs/students.md is your own version" in printed
    for path in before:
        if path.startswith(".git/") or path in ("README.md", "docs/students.md", "homework/ps2/errata.md"):
            assert after[path] == before[path]
    assert after["binclass/__init__.py"] == b"import scipy" and "homework/ps2/median.ipynb" not in after


@pytest.mark.parametrize(
    ("folder", "message"),
    [
        (".", "is the course, or holds it"),
        ("..", "is the course, or holds it"),
        ("../alias", "is the course, or holds it"),
        ("../work", "overlaps the work folder"),
        ("../work/out", "overlaps the work folder"),
        ("source/public", "among the course's own files"),
        ("homework", "among the course's own files"),
        ("README.md", "is a file"),
        ("../copy", "an instructor's copy"),
        ("../linked", "is in the way"),
        ("../damaged", "is damaged"),
    ],
)
def test_a_folder_that_could_harm_the_course_is_refused(course, tmp_path, folder, message):
    (tmp_path / "alias").symlink_to(course.root)
    (tmp_path / "linked").mkdir()
    (tmp_path / "linked/lectures").symlink_to(course.root / "lectures")
    write(tmp_path / "copy/nbgrader_config.py", "")
    write(tmp_path / "damaged/.published.json", "<<<<<<< HEAD")
    before = snapshot(tmp_path)
    assert message in run("publish", folder, "--repo", "ada/stats", status=1)
    assert snapshot(tmp_path) == before


def test_a_folder_too_large_to_verify_is_refused(course, students):
    write(students / "film.mp4", "")
    os.truncate(students / "film.mp4", 300_000_000)
    assert "too much to verify" in run("publish", students, status=1)


def test_a_picture_pasted_into_a_model_answer_goes_out_only_with_that_answer(course, students):
    text = "![](attachment:curve.png)\n\n**Rubric.** Compare ![](attachment:scale.png)"
    pasted = answer("sketch", "", text, points=1, markdown=True)
    pasted.attachments = {"curve.png": {"image/png": "Q1VSVkUh"}, "scale.png": {"image/png": "U0NBTEUh"}}
    add_cell(course.source("ps2") / "median.ipynb", pasted)
    run("build")
    run("release", "ps2", "--no-run")
    run("publish", students, "--solutions", "ps2")
    with zipfile.ZipFile(course.out("ps2") / "ps2.zip") as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    files |= snapshot(course.root / "homework") | snapshot(course.workdir) | snapshot(students)
    assert [name for name, content in files.items() if b"Q1VSVkUh" in content] == [
        "solutions/ps2/median.ipynb"
    ]
    assert not any(b"U0NBTEUh" in content for content in files.values())
