"""Probes and judges under plain `nbgrader autograde`, and so under formgrader's Autograde button.

The scores on honest work are those of `course grade`. There is no repair and no isolation.
"""

import os
from pathlib import Path

from traitlets.config import Config

from autograder.base.startup import prefer_own_kit
from autograder.plain.validating import name_blank_answers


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
