"""What runs in the student's kernel under plain nbgrader."""

import importlib
import json
import os
from pathlib import Path
from typing import Any

from IPython.display import display

from autograder.base.files import files_under
from autograder.base.startup import prefer_own_kit
from autograder.grading.run.installed import close_modules, modules_to_close
from autograder.grading.run.stand_ins import prepare

OBSERVATION = "text/vnd.binclass.observation"


def set_up(root: str, assignment: str = "", variant: str = "") -> None:
    os.environ["COURSE_VARIANT"] = variant
    os.environ["COURSE_GRADER"] = "1"  # Without it, the kit's checks refuse to be scored.
    prefer_own_kit(Path(root))
    if assignment:
        close_modules(modules_to_close(Path(root), assignment), [])
    prepare([*files_under(Path(root, "binclass", "data")).values(), *files_under(Path.cwd()).values()])


def probe(namespace: dict[str, Any], assignment: str, name: str, inputs: str) -> None:
    # Imported late, so that it is the course's own kit.
    from binclass.checks.judging import observe
    from binclass.checks.questions import catalogue

    question = catalogue(importlib.import_module(f"binclass.assignments.{assignment}")).questions[name]
    display({OBSERVATION: observe(question, namespace, json.loads(inputs))}, raw=True)
