"""What runs in the student's kernel under plain nbgrader."""

import importlib
import json
from pathlib import Path
from typing import Any

from IPython.display import display

from autograder.base.files import files_under
from autograder.base.startup import prefer_own_kit
from autograder.grading.run.habits import prepare

OBSERVATION = "text/vnd.binclass.observation"


def set_up(root: str) -> None:
    prefer_own_kit(Path(root))
    prepare([*files_under(Path(root, "binclass", "data")).values(), *files_under(Path.cwd()).values()])


def probe(namespace: dict[str, Any], assignment: str, name: str, inputs: str) -> None:
    # Imported late, so that it is the course's own kit.
    from binclass.checks.observing import observe
    from binclass.checks.questions import catalogue

    question = catalogue(importlib.import_module(f"binclass.assignments.{assignment}")).questions[name]
    display({OBSERVATION: observe(question, namespace, json.loads(inputs))}, raw=True)
