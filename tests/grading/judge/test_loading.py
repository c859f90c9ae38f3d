import subprocess
import sys

from tests.grading.run.notebooks import make_course

LOAD = """
from pathlib import Path
from autograder.base.startup import prepare_process
prepare_process(Path.cwd())
from autograder.grading.judge.checks import Checks
assert not Checks.load(Path.cwd(), "week.1").catalogue.questions
Checks.load(Path.cwd(), "tiny")
"""


def test_a_dotted_name_has_no_checks_and_an_import_that_the_library_lost_names_the_remedy(tmp_path):
    (make_course(tmp_path) / "binclass/assignments/tiny.py").write_text("from binclass.checks import gone")
    loading = subprocess.run([sys.executable, "-c", LOAD], cwd=tmp_path, capture_output=True, text=True)
    assert "tiny.py, line 1). If `course upgrade` kept this assignment" in loading.stderr
