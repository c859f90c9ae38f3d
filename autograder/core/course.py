"""The course in a folder: its nbgrader configuration, and its work folder."""

import copy
import logging
import sys
from contextvars import copy_context
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from jupyter_core.paths import jupyter_config_path
from traitlets.config import Config, ConfigFileNotFound, JSONFileConfigLoader, PyFileConfigLoader

from autograder.base.errors import CourseError
from autograder.core.layout import CHOSEN_WORKDIR, default_workdir, make_private, sqlite_url, use_workdir

# nbgrader takes a second to import, and the command starts its runner before that.
if TYPE_CHECKING:
    from nbgrader.coursedir import CourseDirectory

NO_LIMIT_SECONDS = 3600  # For each cell, where the course tells nbgrader to wait for ever.
# nbgrader's classes log every step. The command prints its own messages.
QUIET = logging.getLogger("autograder.nbgrader")
QUIET.addHandler(logging.NullHandler())
QUIET.propagate = False

LOADERS = {"nbgrader_config.py": PyFileConfigLoader, "nbgrader_config.json": JSONFileConfigLoader}
# Settings of CourseDirectory that nbgrader still accepts under their former names.
FORMER_NAMES = {
    "Exchange": ("course_id",),
    "NbGrader": (
        "course_directory",
        "course_id",
        "db_url",
        "ignore",
        "directory_structure",
        "source_directory",
    ),
}
# What changes `nbgrader autograde` and not `course grade`.
HOOKS = ("pre_convert_hook", "post_convert_hook")
OF_A_RUN = ("kernel_name", "extra_arguments", "timeout_func", "skip_cells_with_tag")
NOT_APPLIED = {
    "Autograde": ("sanitize_preprocessors", "autograde_preprocessors", "create_student", *HOOKS),
    "BaseConverter": HOOKS,
    "Execute": OF_A_RUN,
    "ExecutePreprocessor": OF_A_RUN,
    "CourseDirectory": ("student_id_exclude",),
}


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
                is_old = isinstance(error, ImportError) and (error.name or "").startswith("autograder.")
                advice = ". Run `course upgrade`, which mends that line or names it." * is_old
                raise CourseError(f"{Path(place, name)} could not be read: {error}{advice}") from error
    for owner, names in FORMER_NAMES.items():
        for name in config[owner].keys() & names:
            config.CourseDirectory["root" if name == "course_directory" else name] = config[owner].pop(name)
    return config


def _changes_nothing(value: object) -> bool:
    """It is nbgrader's default, or the list of steps that gives plain nbgrader our judges."""
    return value in (None, True, "", [], "python3") or "autograder.plain." in str(value)


@dataclass(frozen=True)
class Course:
    root: Path
    workdir: Path
    config: Config  # The course's own, with its student data moved to the work folder.
    own_config: Config  # As the course wrote it.
    copied_from: Path | None = None  # In a dry run, the work folder is a copy of this one.

    @classmethod
    def load(cls, folder: Path, workdir: Path | None = None) -> "Course":
        folder = folder.resolve()
        workdir = (workdir or default_workdir(folder)).resolve()
        context = copy_context()
        context.run(CHOSEN_WORKDIR.set, workdir)
        config = context.run(read_config, folder)
        root = (folder / config.CourseDirectory.get("root", "")).resolve()
        config.CourseDirectory.root = str(root)
        own_config = copy.deepcopy(config)
        use_workdir(config, root, workdir)
        config.CourseDirectory.pop("directory_structure", None)
        make_private(workdir, config)
        return cls(root, workdir, config, own_config)

    def make_workdir(self) -> None:
        self.workdir.mkdir(mode=0o770, parents=True, exist_ok=True)
        make_private(self.workdir, self.config)

    def in_copy(self, folder: Path) -> "Course":
        """With a copy of its work folder. The exchange and the kept runs stay where they are."""
        config = copy.deepcopy(self.config)
        use_workdir(config, self.root, folder)
        return Course(self.root, folder, config, self.own_config, self.workdir)

    @property
    def real_workdir(self) -> Path:
        return self.copied_from or self.workdir

    @cached_property
    def sources(self) -> "CourseDirectory":
        """The course's folders as its own configuration has them."""
        return _directory(config=self.own_config)

    @property
    def kit_root(self) -> Path | None:
        """The folder that holds the student kit. An ordinary nbgrader course has none."""
        return self.root if (self.root / "binclass").is_dir() else None

    @property
    def cell_timeout(self) -> float | None:
        """The limit that the course gives nbgrader, if it gives one."""
        for owner in ("Execute", "ExecutePreprocessor", "NotebookClient"):
            if "timeout" in self.config[owner]:
                limit = float(self.config[owner].timeout or 0)
                return limit if limit > 0 else NO_LIMIT_SECONDS
        return None

    @property
    def remarks(self) -> list[str]:
        """Where the configuration could make the scores differ from nbgrader's."""
        values = {f"{of}.{name}": self.config[of].get(name) for of in NOT_APPLIED for name in NOT_APPLIED[of]}
        names = ", ".join(name for name, value in values.items() if not _changes_nothing(value))
        return [f"`course grade` does not follow these settings of nbgrader's: {names}."] if names else []

    @property
    def course_id(self) -> str:
        return self.sources.course_id

    @property
    def database(self) -> Path:
        return self.workdir / "gradebook.db"

    @property
    def database_url(self) -> str:
        return sqlite_url(self.database)

    @property
    def own_database(self) -> Path | None:
        """The gradebook that an ordinary nbgrader course already has, outside the work folder."""
        from sqlalchemy import make_url

        path = self.root / (make_url(self.sources.db_url).database or "")
        return path if path.is_file() and path.resolve() != self.real_workdir / self.database.name else None

    def directory(self, assignment: str, student_id: str = "*") -> "CourseDirectory":
        """What nbgrader's exchange classes take."""
        if "+" in assignment:
            raise CourseError("nbgrader's exchange cannot carry a name with +. Give the path of a download.")
        return _directory(config=self.config, assignment_id=assignment, student_id=student_id)

    def assignments(self) -> list[str]:
        before, after = self.source("\0").as_posix().split("\0")
        folders = {path.parent for path in Path(before).glob(f"*{after}/*.ipynb")}
        names = (folder.relative_to(before).parts[0] for folder in folders)
        if found := sorted(name for name in names if not name.startswith(".")):
            return found
        raise CourseError(
            f"{self.root} holds no course: {self.sources.source_directory}/ has no assignments. "
            "Change to the course's folder, or start one with `course init DIR`."
        )

    def source(self, assignment: str) -> Path:
        return Path(self.sources.format_path(self.sources.source_directory, ".", assignment))

    def submitted(self, student_id: str, assignment: str) -> Path:
        return self.workdir / "submitted" / student_id / assignment

    def autograded(self, student_id: str, assignment: str) -> Path:
        return self.workdir / "autograded" / student_id / assignment

    def feedback(self, student_id: str, assignment: str) -> Path:
        return self.workdir / "feedback" / student_id / assignment

    def kept(self, assignment: str) -> Path:
        return self.real_workdir / "kept" / assignment

    def out(self, assignment: str) -> Path:
        return self.workdir / "out" / assignment


def _directory(**settings: object) -> "CourseDirectory":
    from nbgrader.coursedir import CourseDirectory

    return CourseDirectory(log=QUIET, **settings)
