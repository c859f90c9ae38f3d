"""Small notebooks, and a small course whose probes they answer."""

import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from textwrap import dedent

import nbformat

from autograder.core.model import Job
from autograder.grading.run import Limits
from tests.paths import ROOT

PROBES = """
from binclass.checks import attempt, number, probe

EDITION = "the course's own"

@probe("1 Doubling", examples=lambda: {"x": 4})
def doubles(answers, x):
    return {"result": number(attempt(answers.double, x), "double")}

@probe("2 A total")
def total(answers):
    return {"total": number(answers.total, "total")}

@probe("3 A probe with a bug")
def broken(answers):
    return 1 / 0
"""
LAB = "binclass/assignments/lab/library.py"
INPUTS = {"doubles": {"x": 31_415_926}, "total": {}, "broken": {}}


@dataclass
class Check:
    """A test cell. One named after a probe is replaced by it."""

    name: str
    source: str = "raise RuntimeError('a probe should have run in place of this cell')"


def make_course(root):
    unwanted = shutil.ignore_patterns("assignments", "__pycache__")
    shutil.copytree(ROOT / "binclass", root / "binclass", ignore=unwanted)
    (root / "binclass/assignments").mkdir()
    (root / "binclass/assignments/__init__.py").touch()
    (root / "binclass/assignments/tiny.py").write_text(PROBES)
    (root / LAB).parent.mkdir()
    (root / LAB).with_name("__init__.py").touch()
    (root / LAB).write_text("def double(x): return 2 * x")
    return root


def job(*sources, files=None, kernel=None):
    notebook = nbformat.v4.new_notebook(cells=list(map(_cell, sources)))
    if kernel:
        notebook.metadata.kernelspec = {"name": kernel, "display_name": kernel, "language": kernel}
    names = [source.name for source in sources if isinstance(source, Check)]
    return Job("tiny", notebook, {name: INPUTS[name] for name in names if name in INPUTS}, files or {})


def run(runner, *sources, **options):
    return checked(runner.run(job(*sources, **options)))


def checked(result):
    assert not result.fault
    nbformat.validate(result.notebook)
    return result


def all_at_once(function, cases):
    """By case, its result. For cases that spend their time waiting for a limit."""
    with ThreadPoolExecutor(len(cases)) as threads:
        return dict(zip(cases, threads.map(function, cases), strict=True))


def limited(runner, sleep_factor=1, **limits):
    """The same warm parent, under limits that the supervisor enforces."""
    return replace(runner, plan=replace(runner.plan, limits=Limits(sleep_factor=sleep_factor, **limits)))


def errors(result):
    """The name of each cell's last error, or None."""
    names = ([out.ename for out in cell.outputs if "ename" in out] for cell in result.notebook.cells)
    return [each[-1] if each else None for each in names]


def texts(result):
    """What each cell printed or showed."""
    return [
        "".join(out.get("text") or out.get("data", {}).get("text/plain", "") for out in cell.outputs).strip()
        for cell in result.notebook.cells
    ]


def alarms(result):
    return [note.text for note in result.notes if note.attention]


def without_colour(text):
    return re.sub(r"\x1b\[[\d;]*m", "", text)


def _cell(source):
    if isinstance(source, str):
        return nbformat.v4.new_code_cell(dedent(source).strip())
    flags = {"grade": True, "solution": False, "locked": True, "points": 1, "schema_version": 3}
    cell = _cell(source.source)
    cell.metadata.nbgrader = {"grade_id": source.name, **flags}
    return cell
