"""The package, installed far from the checkout. One file, so that one worker makes one environment."""

import json
import shutil
import sys
import tarfile
import tomllib
import zipfile
from unittest.mock import patch
from urllib.request import urlopen

import nbformat
import pytest
from jupyter_client import BlockingKernelClient

from autograder.base.files import files_under
from autograder.core import cells
from autograder.core.course import Course
from autograder.demo.students import SimulatedStudent
from tests.browser.servers import PATIENCE_SECONDS, jupyterlab
from tests.grading.classroom import auto_scores, hand_in, read_grades
from tests.package.installation import LITTER_TEXT, Installation, copy_repository
from tests.paths import ROOT

pytestmark = pytest.mark.full

BUILDER = tomllib.loads((ROOT / "pyproject.toml").read_text())["build-system"]["requires"]
PASSENGERS = 1200  # Left in the instructor's edited data.
HOUSE_RULE = """
from binclass import HOUSE_RULE
from binclass.assignments.hw8.titanic import baseline
from binclass.checks import Mistake, judge

@judge(baseline)
def to_the_last_digit(seen, reference):
    if seen.baseline_accuracy != reference.baseline_accuracy:
        raise Mistake("house rule", HOUSE_RULE)
"""
LOOK_AROUND = """
import binclass.data, contextlib, json
def can_read(path):
    with contextlib.suppress(OSError):
        return bool(open(path).read())
print("SAW", json.dumps([len(binclass.data.load_titanic()), list(filter(can_read, {paths!r}))]))
"""


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    return copy_repository(tmp_path_factory.mktemp("repository"))


@pytest.fixture(scope="module")
def installed(repository, tmp_path_factory):
    installation = Installation.create(tmp_path_factory.mktemp("environment"))
    installation.install(*BUILDER, "pytest")
    installation.run("hatchling", "build", folder=repository)
    installation.install(*repository.glob("dist/*.whl"))
    return installation


@pytest.fixture(scope="module")
def wheel(repository, installed):
    return unpacked(*repository.glob("dist/*.whl"))


@pytest.fixture(scope="module")
def edited(installed, tmp_path_factory):
    """A course whose instructor has changed the data, the kit and a judge."""
    root = installed.new_course(tmp_path_factory.mktemp("edited"))
    data = root / "binclass/data/titanic.csv"
    data.write_bytes(b"".join(data.read_bytes().splitlines(keepends=True)[: PASSENGERS + 1]))
    with (root / "binclass/__init__.py").open("a") as kit:
        kit.write("HOUSE_RULE = 'Every digit counts.'\n")
    (root / "autograder/assignments/hw8/house_rule.py").write_text(HOUSE_RULE)
    return root


@pytest.fixture(scope="module")
def secrets(installed, edited):
    judge, solution = "autograder/assignments/hw8/titanic_model.py", "solutions/hw8/2_titanic.ipynb"
    paths = [installed.packages / judge, *installed.packages.glob(f"**/{solution}")]
    return list(map(str, [*paths, edited / judge, edited / solution, edited / "nbgrader_config.py"]))


@pytest.fixture(scope="module")
def graded(installed, edited, secrets):
    """One submission that breaks the house rule and pries, under `course grade` and under plain nbgrader."""

    def slip_and_look_around(_, notebook):
        for cell in filter(cells.is_answer, notebook.cells):
            if "baseline_accuracy =" in cell.source:
                cell.source += "\nbaseline_accuracy += 1e-9"
        notebook.cells.append(nbformat.v4.new_code_cell(LOOK_AROUND.format(paths=secrets)))

    course = Course.load(edited, edited / "gradebook")
    student = SimulatedStudent("curious", "Simulated curious")
    hand_in(course.submitted("curious", "hw8"), student, slip_and_look_around)
    installed.run("nbgrader", "generate_assignment", "hw8", folder=edited)
    installed.run("nbgrader", "autograde", "hw8", folder=edited)
    aside = course.workdir.rename(edited / "plain")
    printed = installed.run("course", "grade", "hw8", aside / "submitted", folder=edited)
    return course, Course.load(edited, aside), printed


def unpacked(wheel):
    with zipfile.ZipFile(wheel) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def what_it_saw(course):
    notebook = nbformat.read(course.autograded("curious", "hw8") / "2_titanic.ipynb", as_version=4)
    texts = (output.get("text", "") for cell in notebook.cells for output in cell.get("outputs", ()))
    return json.loads(next(text for text in texts if text.startswith("SAW")).removeprefix("SAW"))


def test_a_new_course_is_built_and_its_demo_runs(installed, tmp_path):
    folder = installed.new_course(tmp_path)
    installed.run("course", "build", "--check", folder=folder)
    assert "report.html" in installed.run("course", "demo", folder=folder)
    rows = read_grades(Course.load(folder, folder / "build/demo/gradebook")).values()
    reference = next(row for row in rows if row["name"] == "Simulated reference")
    assert float(reference["auto_score"]) == float(reference["auto_max"]) > 0


def test_the_archives_hold_no_student_data_or_cache(repository, wheel):
    with tarfile.open(*repository.glob("dist/*.tar.gz")) as sdist:
        source = {member.name: sdist.extractfile(member).read() for member in sdist}
    assert [name for name, content in (wheel | source).items() if content == LITTER_TEXT] == []


def test_the_wheel_keeps_every_notebook_inside_the_private_package(wheel):
    assert {name.split("/")[0] for name in wheel if ".dist-info/" not in name} == {"autograder", "binclass"}
    assert {name.split("/")[0] for name in wheel if name.endswith(".ipynb")} == {"autograder"}


def test_the_sdist_builds_the_same_wheel(repository, installed, wheel, tmp_path):
    sdist = next(repository.glob("dist/*.tar.gz"))
    installed.run(
        "pip", "wheel", "--no-deps", "--no-build-isolation", "--no-cache-dir", sdist, folder=tmp_path
    )
    assert unpacked(*tmp_path.glob("*.whl")) == wheel


def test_it_starts_the_same_course_as_the_checkout(repository, installed, tmp_path):
    installed.new_course(tmp_path / "wheel")
    installed.run("python", "-m", "autograder", "init", tmp_path / "checkout", folder=repository)
    ours, theirs = (
        {name: path.read_bytes() for name, path in files_under(tmp_path / source).items()}
        for source in ("wheel", "checkout")
    )
    assert ours == theirs


def test_it_releases_and_publishes(installed, tmp_path):
    root = installed.new_course(tmp_path / "course")
    installed.run("course", "release", "hw8", folder=root)
    installed.run("course", "publish", tmp_path / "edition", "--repo", "owner/name", folder=root)
    assert len(list(root.glob("gradebook/**/*.zip"))) == 1
    assert {"homework/hw8/2_titanic.ipynb", "binclass/data/titanic.csv"} < set(
        files_under(tmp_path / "edition")
    )


def test_both_graders_use_the_instructors_own_data_kit_and_judges(graded):
    ours, plain, _ = graded
    assert what_it_saw(ours)[0] == what_it_saw(plain)[0] == PASSENGERS
    assert "Every digit counts." in (ours.feedback("curious", "hw8") / "2_titanic.html").read_text()
    row = read_grades(ours)["curious"]
    assert 0 < float(row["auto_score"]) < float(row["auto_max"])
    assert auto_scores(ours.database, "hw8") == auto_scores(plain.database, "hw8")


def test_a_submission_reads_neither_the_installed_course_nor_the_instructors(graded, secrets):
    ours, plain, printed = graded
    assert what_it_saw(plain)[1] == secrets and len(secrets) == 5
    if "can read and change your files" in " ".join(printed.split()):
        pytest.skip("this system cannot confine a notebook")
    assert what_it_saw(ours)[1] == []


def test_the_isolation_tests_hold(repository, installed, tmp_path):
    installed.new_course(tmp_path)
    shutil.copytree(repository / "tests", tmp_path / "tests")
    installed.run(
        "python",
        "-m",
        "pytest",
        "--import-mode=importlib",
        "tests/grading/run/test_isolation.py",
        folder=tmp_path,
    )


def test_a_notebook_in_jupyterlab_gets_the_instructors_own_kit(installed, edited, tmp_path, monkeypatch):
    for kind in ("CONFIG", "DATA", "RUNTIME"):
        monkeypatch.setenv(f"JUPYTER_{kind}_DIR", str(tmp_path))
    opened = {"path": "lectures/01_glm.ipynb", "type": "notebook", "kernel": {"name": "python3"}}
    its_python = patch.object(sys, "executable", str(installed.prefix / "bin/python"))
    with its_python, jupyterlab(edited, tmp_path / "work") as address:
        urlopen(address.replace("/lab?", "/api/sessions?"), json.dumps(opened).encode()).close()
        kernel = BlockingKernelClient(connection_file=str(next(tmp_path.glob("kernel-*.json"))))
        kernel.load_connection_file()
        asked = {"kit": "__import__('binclass').__file__"}
        reply = kernel.execute("", user_expressions=asked, reply=True, timeout=PATIENCE_SECONDS)
        kernel.stop_channels()
    kit = reply["content"]["user_expressions"]["kit"]["data"]["text/plain"]
    assert kit == repr(str(edited / "binclass/__init__.py"))


def test_a_git_url_installs_the_same_files(repository, installed, wheel):
    installed.install("--force-reinstall", "--no-deps", "--no-build-isolation", f"git+{repository.as_uri()}")
    assert "vcs_info" in next(installed.packages.glob("binary_class*/direct_url.json")).read_text()
    assert {
        f"{package}/{name}": path.read_bytes()
        for package in ("autograder", "binclass")
        for name, path in files_under(installed.packages / package).items()
    } == {name: content for name, content in wheel.items() if ".dist-info/" not in name}
