"""Every solution and handout on a real kernel, as a student runs it."""

import re

import nbformat
import pytest
from nbclient import NotebookClient

from tests.paths import ROOT


def notebooks(*folders):
    """`make test` runs those of Hw 8, and `make test-full` the others."""
    paths = sorted(path for folder in folders for path in ROOT.glob(f"{folder}/*/*.ipynb"))
    return [
        pytest.param(path, id=path.stem, marks=[] if path.parent.name == "hw8" else pytest.mark.full)
        for path in paths
    ]


def passed_checks(path, folder):
    """Runs the notebook, which must neither raise nor warn, and reads its last summary."""
    notebook = NotebookClient(nbformat.read(path, as_version=4), timeout=600).execute(cwd=folder)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert [output.text for output in outputs if output.get("name") == "stderr"] == []
    text = "\n".join(output.get("data", {}).get("text/plain", "") for output in outputs)
    assert not re.search("could not be checked|: not yet", text)
    return tuple(
        map(int, re.findall(r"(\d+) of (\d+) (?:checks passed|answers are in the right form)", text)[-1])
    )


@pytest.mark.parametrize("path", notebooks("solutions"))
def test_a_solution_passes_every_visible_check(path, tmp_path):
    passed, checks = passed_checks(path, tmp_path)
    assert passed == checks > 0


@pytest.mark.parametrize("path", notebooks("labs", "homework"))
def test_an_untouched_handout_runs_and_passes_nothing(path, tmp_path):
    assert not re.search("BEGIN SOLUTION|Rubric[.:]|BEGIN HIDDEN", path.read_text())
    assert passed_checks(path, tmp_path)[0] == 0
