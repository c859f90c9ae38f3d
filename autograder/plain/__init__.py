"""Probes and judges under plain `nbgrader autograde`, and so under formgrader's Autograde button.

The scores on honest work are those of `course grade`. There is no repair and no isolation.
"""

import importlib
import json
import os
from pathlib import Path
from typing import Any

from traitlets.config import Config

from autograder.base.files import files_under
from autograder.base.startup import prefer_own_kit
from autograder.plain.validating import name_blank_answers

OBSERVATION = "text/vnd.binclass.observation"


def use_judges(config: Config, root: Path) -> None:
    prefer_own_kit(root)
    config.CourseDirectory.setdefault("root", str(root))
    # JupyterLab reads the course's configuration too. Its kernels, and Validate's, inherit this.
    searched = [str(root), *filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep))]
    os.environ["PYTHONPATH"] = os.pathsep.join(dict.fromkeys(searched))
    config.Execute.setdefault("on_notebook_start", name_blank_answers)
    config.Autograde.autograde_preprocessors = [
        "autograder.plain.preprocessors.ExecuteAndJudge",
        "nbgrader.preprocessors.LimitOutput",
        "autograder.plain.preprocessors.SaveScores",
        "nbgrader.preprocessors.AssignLatePenalties",
        "nbgrader.preprocessors.CheckCellMetadata",
    ]


# These two run in the student's kernel. They import late, because every command reads this module.


def set_up_kernel(root: str, closed_modules: list[str], variant: str) -> None:
    from autograder.grading.run.stand_ins import prepare_interpreter

    os.environ["COURSE_VARIANT"] = variant
    os.environ["COURSE_GRADER"] = "1"  # Without it, the kit's checks refuse to be scored.
    prefer_own_kit(Path(root))
    data = [*files_under(Path(root, "binclass", "data")).values(), *files_under(Path.cwd()).values()]
    prepare_interpreter(data, closed_modules)


def show_probe(namespace: dict[str, Any], assignment: str, name: str, inputs: str) -> None:
    from IPython.display import display

    from binclass.checks.judging import observe
    from binclass.checks.questions import catalogue

    question = catalogue(importlib.import_module(f"binclass.assignments.{assignment}")).questions[name]
    display({OBSERVATION: observe(question, namespace, json.loads(inputs))}, raw=True)
