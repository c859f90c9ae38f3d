"""Reading nbgrader's configuration as nbgrader does, without the second that it takes to import."""

import logging
import sys
from pathlib import Path

from jupyter_core.paths import jupyter_config_path
from traitlets.config import Config, ConfigFileNotFound, JSONFileConfigLoader, PyFileConfigLoader

from autograder.base.errors import CourseError

# nbgrader's classes log every step. The command prints its own messages.
QUIET = logging.getLogger("autograder.nbgrader")
QUIET.addHandler(logging.NullHandler())
QUIET.propagate = False

LOADERS = {"nbgrader_config.py": PyFileConfigLoader, "nbgrader_config.json": JSONFileConfigLoader}
# Settings of CourseDirectory that nbgrader still accepts under their former names.
FORMER_NAMES = {
    "Exchange.course_id": "course_id",
    "NbGrader.course_directory": "root",
    **{
        f"NbGrader.{name}": name
        for name in ("course_id", "db_url", "ignore", "directory_structure", "source_directory")
    },
}
# What changes `nbgrader autograde` and not `course grade`.
NOT_APPLIED = (
    *("Autograde.sanitize_preprocessors", "Autograde.autograde_preprocessors", "Autograde.create_student"),
    *(f"{owner}.{when}_convert_hook" for owner in ("Autograde", "BaseConverter") for when in ("pre", "post")),
    *(
        f"{owner}.{name}"
        for owner in ("Execute", "ExecutePreprocessor")
        for name in ("kernel_name", "extra_arguments", "timeout_func", "skip_cells_with_tag")
    ),
    "CourseDirectory.student_id_exclude",
)


def read_config(folder: Path) -> Config:
    """The same files that nbgrader reads, the course's own last."""
    # As under nbgrader, they may import a module that lies in the course's folder.
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
    config = Config()
    for place in [*reversed(jupyter_config_path()), str(folder)]:
        for name, loader in LOADERS.items():
            try:
                config.merge(loader(name, path=place, log=QUIET).load_config())
            except ConfigFileNotFound:
                continue
            except Exception as error:
                raise CourseError(f"{Path(place, name)} could not be read: {error}") from error
    for former, name in FORMER_NAMES.items():
        owner, setting = former.split(".")
        if setting in config[owner]:
            config.CourseDirectory[name] = config[owner].pop(setting)
    return config


def not_applied(config: Config) -> list[str]:
    """The settings that the course has changed, and that `course grade` does not follow."""
    values = {name: config[name.split(".")[0]].get(name.split(".")[1]) for name in NOT_APPLIED}
    return [name for name, value in values.items() if not _changes_nothing(value)]


def _changes_nothing(value: object) -> bool:
    """It is nbgrader's default, or the list of steps that gives plain nbgrader our judges."""
    return value in (None, True, "", [], "python3") or "autograder.plain." in str(value)
