"""Both routes to Colab, in an environment that has its IPython and widgets, and neither kit nor nbgrader.

Its other libraries are the tests' own, in which tests/test_notebooks_run.py runs every notebook.
"""

import copy
import csv
import json
import re
import shutil
import subprocess
import sys
import zipfile
from dataclasses import dataclass
from pathlib import Path
from random import Random

import nbformat
import pytest
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError

from autograder.core import cells
from autograder.core.course import Course
from autograder.demo.students import as_file, save_in_colab
from autograder.publish.kit import LIKE_COLAB
from autograder.publish.material import SET_UP_ID
from tests import commands
from tests.paths import ROOT
from tests.publish.courses import commit_all, local_git
from tests.small_course import find

pytestmark = pytest.mark.full

PINS = (ROOT / "constraints.txt").read_text().splitlines()
VERSIONS = [
    "ipywidgets==7.7.1",
    "ipython==7.34.0",
    *(pin for pin in PINS if pin.split("==")[0] in LIKE_COLAB),
]
KIT = "binary-classification-kit"
WITH_SLIDERS = "lectures/02_sigmoid.ipynb"


@dataclass
class Colab:
    python: Path

    def pip(self, *arguments):
        asked = [self.python, "-m", "pip", "--disable-pip-version-check", *arguments]
        done = subprocess.run(asked, capture_output=True, text=True, cwd=self.python.parent)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def versions(self):
        return {each["name"]: each["version"] for each in json.loads(self.pip("list", "--format", "json"))}

    def reset(self):
        self.pip("uninstall", "--yes", KIT)

    def run(self, notebook, folder):
        """Runs the slider cells too. Returns the text of the outputs."""
        client = NotebookClient(notebook, kernel_name="colab", timeout=900, skip_cells_with_tag="")
        client.execute(cwd=str(folder))
        outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
        assert [output.text for output in outputs if output.get("name") == "stderr"] == []
        return "\n".join(output.get("data", {}).get("text/plain", "") for output in outputs)


@pytest.fixture(scope="module")
def here(tmp_path_factory):
    return Course.load(ROOT, tmp_path_factory.mktemp("work"))


@pytest.fixture(scope="module")
def edition(here, tmp_path_factory):
    """It has Hw 8's model answers, whatever this course's own settings hold back."""
    root, folder = tmp_path_factory.mktemp("course"), tmp_path_factory.mktemp("edition")
    for name in ("autograder/assignments", "binclass", "lectures", "solutions"):
        shutil.copytree(ROOT / name, root / name)
    shutil.copy(ROOT / "nbgrader_config.py", root)
    course = Course.load(root, here.workdir)
    commands.run("autograder", course, "publish", folder, "--repo", "ada/course", "--solutions", "hw8")
    commit_all(folder)
    return folder


@pytest.fixture(scope="module")
def colab(edition, tmp_path_factory):
    folder = tmp_path_factory.mktemp("colab")
    subprocess.run([sys.executable, "-m", "venv", folder / "venv"], check=True)
    colab = Colab(folder / "venv" / "bin" / "python")
    colab.pip("install", "--no-compile", "ipykernel<7", *VERSIONS)
    argv = [str(colab.python), "-m", "ipykernel_launcher", "-f", "{connection_file}"]
    kernel = {"argv": argv, "display_name": "Colab", "language": "python", "env": local_git(edition)}
    (folder / "kernels" / "colab").mkdir(parents=True)
    (folder / "kernels" / "colab" / "kernel.json").write_text(json.dumps(kernel))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("JUPYTER_PATH", str(folder))
        patch.delenv("PYTHONPATH", raising=False)
        patch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)  # Or each notebook compiles the libraries.
        yield colab


def passes_every_check(text):
    passed, checks = re.findall(r"(\d+) of (\d+) answers are in the right form", text)[-1]
    return passed == checks != "0"


def test_the_set_up_cell_installs_the_kit_once_and_changes_no_version(colab, edition, tmp_path):
    colab.reset()
    before = colab.versions()
    assert "nbgrader" not in before and set(VERSIONS) <= {"==".join(each) for each in before.items()}
    notebook = nbformat.read(edition / WITH_SLIDERS, 4)
    assert "<Figure" in colab.run(notebook, tmp_path)
    after = colab.versions()
    assert after.pop(KIT) and after == before
    assert "No broken requirements" in colab.pip("check")
    notebook.cells = [cell for cell in notebook.cells if cell.cell_type == "code"][:1]
    colab.run(notebook, tmp_path)
    assert notebook.cells[0].id == SET_UP_ID and notebook.cells[0].outputs == []


def test_the_release_zip_is_enough_and_work_saved_by_colab_earns_full_marks(colab, edition, here, tmp_path):
    titanic, sigmoid = (
        nbformat.read(edition / f"solutions/hw8/{name}.ipynb", 4) for name in ("2_titanic", "1_sigmoid")
    )
    colab.reset()
    commands.run("autograder", here, "release", "hw8", "--no-run")
    archive, content, download = here.out("hw8") / "hw8.zip", tmp_path / "content", tmp_path / "download"
    from_zip = nbformat.reads(zipfile.ZipFile(archive).read("hw8/2_titanic.ipynb").decode(), 4)
    for cell in filter(cells.is_answer, from_zip.cells):
        cell.source = find(titanic, cells.grade_id(cell)).source
    content.mkdir()
    with pytest.raises(CellExecutionError, match=r"AssertionError.*First upload hw8\.zip"):
        colab.run(from_zip, content)
    shutil.copy(archive, content / "hw8 (1).zip")
    assert passes_every_check(colab.run(from_zip, content))
    assert KIT not in colab.versions()

    (download / "ada").mkdir(parents=True)
    for name, notebook in (("1_sigmoid", copy.deepcopy(sigmoid)), ("2_titanic", from_zip)):
        save_in_colab(notebook, Random(0))
        (download / "ada" / f"Copy of {name}.ipynb").write_bytes(as_file(notebook))
    commands.run("autograder", here, "grade", "hw8", download)
    with open(here.out("hw8") / "grades.csv", encoding="utf-8-sig", newline="") as grades:
        (row,) = csv.DictReader(grades)
    assert row["status"] == "needs-marking" and float(row["auto_score"]) == float(row["auto_max"]) > 0
