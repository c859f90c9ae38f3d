"""The course in a folder: its nbgrader configuration, and its work folder."""

import copy
import logging
import sys
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from jupyter_core.paths import jupyter_config_path
from traitlets.config import Config, ConfigFileNotFound, PyFileConfigLoader

from autograder.base.errors import CourseError
from autograder.core.layout import chosen_workdir, default_workdir, sqlite_url, use_workdir

# nbgrader takes a second to import, and the command starts its runner before that.
if TYPE_CHECKING:
    from nbgrader.coursedir import CourseDirectory

# nbgrader's classes narrate their work. The command speaks for itself.
QUIET = logging.getLogger("autograder.nbgrader")
QUIET.addHandler(logging.NullHandler())
QUIET.propagate = False


@dataclass(frozen=True)
class Course:
    root: Path
    workdir: Path
    config: Config  # The course's own, with its student data moved to the work folder.
    own_config: Config  # As the course wrote it.

    @classmethod
    def load(cls, folder: Path, workdir: Path | None = None) -> "Course":
        folder = folder.resolve()
        workdir = (workdir or default_workdir(folder)).resolve()
        config = _read_config(folder, workdir)
        root = (folder / config.CourseDirectory.get("root", "")).resolve()
        config.CourseDirectory.root = str(root)
        own_config = copy.deepcopy(config)
        use_workdir(config, root, workdir)
        config.CourseDirectory.pop("directory_structure", None)
        return cls(root, workdir, config, own_config)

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
        limits = (self.config[name].get("timeout") for name in ("Execute", "ExecutePreprocessor"))
        return next((limit for limit in limits if isinstance(limit, int | float) and limit > 0), None)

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
        return path if path.is_file() and path.resolve() != self.database else None

    def directory(self, assignment: str, student_id: str = "*") -> "CourseDirectory":
        """What nbgrader's exchange classes take."""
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

    def out(self, assignment: str) -> Path:
        return self.workdir / "out" / assignment


def _directory(**settings: object) -> "CourseDirectory":
    from nbgrader.coursedir import CourseDirectory

    return CourseDirectory(log=QUIET, **settings)


def _read_config(folder: Path, workdir: Path) -> Config:
    """The same files that nbgrader reads, the course's own last."""
    # As under nbgrader, they may import a module that lies in the course's folder.
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
    config = Config()
    for place in [*reversed(jupyter_config_path()), str(folder)]:
        try:
            with chosen_workdir(workdir):
                config.merge(PyFileConfigLoader("nbgrader_config.py", path=place, log=QUIET).load_config())
        except ConfigFileNotFound:
            continue
        except Exception as error:
            raise CourseError(f"{Path(place, 'nbgrader_config.py')} could not be read: {error}") from error
    return config
