import ast

import pytest

from tests.paths import ROOT

STAGES = ("intake", "repair", "run", "judge", "record", "report")
# From the top down. Each imports only those below it.
LAYERS = (
    "commands",
    "demo",
    "site",
    "quiz",
    "authoring",
    "publish",
    "marking",
    "term",
    "plain",
    "grading",
    "lms",
    "core",
    "base",
)


def imports_of(folder):
    found = set()
    for path in [*(ROOT / folder).rglob("*.py"), *ROOT.glob(f"{folder}.py")]:
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                found |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                found |= {f"{node.module}.{alias.name}" for alias in node.names}
    assert found
    return found


def reaching(folder, packages):
    return {
        name for name in imports_of(folder) if f"{name}.".startswith(tuple(f"{each}." for each in packages))
    }


def test_the_kit_needs_no_grader():
    assert reaching("binclass", ["autograder", "nbgrader"]) == set()


def test_every_folder_is_a_layer_and_few_modules_lie_beside_them():
    package = ROOT / "autograder"
    assert {path.parent.name for path in package.glob("*/__init__.py")} == {*LAYERS, "assignments"}
    assert len(list(package.glob("*.py"))) <= 6


@pytest.mark.parametrize("layer", LAYERS)
def test_a_layer_imports_no_higher_one_and_no_assignment(layer):
    higher = [f"autograder.{each}" for each in ("cli", "slides", *LAYERS[: LAYERS.index(layer)])]
    found = reaching(f"autograder/{layer}", [*higher, "autograder.assignments", "binclass.assignments"])
    assert found <= {"autograder.assignments"}  # The bare package, to find an assignment by name.


@pytest.mark.parametrize("stage", STAGES)
def test_a_stage_imports_no_later_one(stage):
    later = [f"autograder.grading.{each}" for each in STAGES[STAGES.index(stage) + 1 :]]
    assert reaching(f"autograder/grading/{stage}", later) == set()


def test_publishing_needs_neither_intake_nor_repair():
    assert reaching("autograder/publish", ["autograder.grading.intake", "autograder.grading.repair"]) == set()
