"""Each of this course's zips holds all that its notebooks need, and a homework's holds no answer."""

import importlib
import inspect
import json
import re
import subprocess
import sys
from functools import cache

import pytest
from nbformat import NotebookNode

from autograder.authoring.trials import Trial
from autograder.base.files import write_whole
from autograder.core import cells
from autograder.core.assignment import Assignment
from autograder.core.code import defined_names
from autograder.core.course import Course
from autograder.grading.grader import job_for, solution_job
from autograder.grading.judge.checks import Checks
from autograder.grading.run import Limits, open_runner
from autograder.publish import kit
from autograder.publish.material import Material, folder_of
from binclass.checks.questions import Question
from tests.paths import ROOT

pytestmark = pytest.mark.full

HOMEWORK = [path.name for path in sorted(ROOT.glob("solutions/*/")) if "homework" in folder_of(path.name)]
IMPORTS = re.compile(r"^(?:from|import) (?:.*\([^)]*\)|.*)", re.MULTILINE)
LOAD_EACH_KIT = r"""
import json, re, sys
for folder, (name, code) in json.load(sys.stdin).items():
    sys.path.insert(0, folder)
    for line in re.findall(r"(?m)^(?:from|import) binclass(?:.*\([^)]*\)|.*)", code):
        exec(line)
    for loader in set(re.findall(r"\bload_\w+(?=\(\))", code)) & set(globals()):
        globals()[loader]()
    from binclass.checks.questions import catalogue
    module = sys.modules[f"binclass.assignments.{name}"]
    assert module.__file__.startswith(folder) and catalogue(module).questions
    sys.path.remove(folder)
    for each in [each for each in sys.modules if each.startswith("binclass")]:
        del sys.modules[each]
"""


@pytest.fixture(scope="module")
def material(tmp_path_factory):
    return Material.load(Course.load(ROOT, tmp_path_factory.mktemp("work")))


@pytest.fixture(scope="module")
def kits(material):
    return {each.name: kit.kit_files(material, [each], with_lectures=False) for each in material.assignments}


def test_each_kit_is_enough_for_its_notebooks_imports_and_data(material, kits, tmp_path):
    wanted = {}
    for each in material.assignments:
        for path, content in kits[each.name].items():
            write_whole(tmp_path / each.name / path, content)
        code = (cell.source for template in each.templates for cell in template.source.cells)
        wanted[str(tmp_path / each.name)] = each.name, "\n".join(code)
    subprocess.run([sys.executable, "-c", LOAD_EACH_KIT], input=json.dumps(wanted), text=True, check=True)
    assert not [path for path in kits["hw8"] if "hw9" in path or "lab" in path.partition("assignments/")[2]]


def names_that_could_answer(path):
    """A question has its answer's name, and is no answer."""
    module = importlib.import_module(path.removesuffix(".py").removesuffix("/__init__").replace("/", "."))
    values = vars(module).items()
    return {name for name, value in values if not (isinstance(value, Question) or inspect.ismodule(value))}


def pasted(template, code, names):
    """The handout, with the code at the end of each answer whose solution sets one of its names."""

    def answered(cell):
        solution = IMPORTS.sub("", template.solution(cells.grade_id(cell)))
        is_meant = cells.is_answer(cell) and cell.cell_type == "code" and defined_names(solution) & names
        return NotebookNode(cell, source=f"{cell.source}\n{code}") if is_meant else cell

    return NotebookNode(template.master, cells=list(map(answered, template.master.cells)))


def earning(course, name, modules):
    """Of the modules, given as code and names, those that earn points. Most set no name that is asked for."""
    assignment, checks, found = Assignment.load(course, name), Checks.load(course.root, name), set()
    with open_runner(course.kit_root, name, Limits(), private=[course.root]) as runner:

        @cache
        def trial(place, variant):
            template, own = assignment.templates[place], checks.by_variant[variant]
            run = runner.run(solution_job(assignment, own, template.name))
            return Trial(assignment, template, own, [run] * 3)

        variants = list(checks.by_variant)
        for turn, (path, module) in enumerate(modules.items()):
            variant = variants[turn % len(variants)]
            for place, template in enumerate(assignment.templates):
                if (notebook := pasted(template, *module)) != template.master:
                    own = checks.by_variant[variant]
                    job = job_for(assignment, own, {template.name: notebook}, template.name, assignment.files)
                    verdicts = trial(place, variant).verdicts_of(runner.run(job))
                    found |= {path for verdict in verdicts.values() if verdict.points(1)}
    return found


@pytest.mark.parametrize("name", HOMEWORK)
def test_no_module_of_a_homeworks_zip_earns_points_when_it_is_pasted(material, kits, name):
    code = {path: content.decode() for path, content in kits[name].items() if path.endswith(".py")}
    modules = {path: (text, names_that_could_answer(path)) for path, text in code.items()}
    planted = {}
    if name == "hw8":  # To show that such a module would be found.
        sigmoid = next(each for each in material.assignments if each.name == name).templates[0].source
        answer = next(c.source for c in sigmoid.cells if cells.is_answer(c) and "def sigmoid(" in c.source)
        planted["planted.py"] = answer, defined_names(answer)
    assert earning(material.course, name, modules | planted) == planted.keys()
