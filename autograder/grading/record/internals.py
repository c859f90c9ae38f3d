"""All that relies on nbgrader's internals or on raw SQL. A test fails when nbgrader changes any of it."""

import logging
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from nbformat import NotebookNode
from nbgrader import api
from nbgrader.utils import is_grade, is_locked
from sqlalchemy import NullPool, create_engine, inspect
from traitlets.config import Config

from autograder.base.errors import CourseError
from autograder.core import cells
from autograder.core.layout import sqlite_url

# Without these, saving one student's scores reads those of the whole class.
INDEXES = {"grade": "notebook_id", "comment": "notebook_id", "submitted_notebook": "assignment_id"}


@contextmanager
def connect(path: Path) -> Iterator[sqlite3.Connection]:
    with closing(sqlite3.connect(path)) as database, database:
        yield database


def read_table(path: Path, table: str, columns: str = "*") -> list[Any]:
    """Of a gradebook of any age, to which `Gradebook` would add tables. What is not there has no rows."""
    if not path.is_file():
        return []
    with connect(path) as database:
        query = f"SELECT {columns} FROM {table}"
        return database.execute(query).fetchall() if _columns(database, table) else []


def _columns(database: sqlite3.Connection, table: str) -> set[str]:
    return {name for _, name, *_ in database.execute(f"PRAGMA table_info({table})")}


def row_count(path: Path, table: str, column: str = "*") -> int:
    return sum(count for (count,) in read_table(path, table, f"count({column})"))


def mark_count(path: Path) -> int:
    return row_count(path, "grade", "manual_score")


def format_of(path: Path) -> int:
    """0 if `course` has never written to it."""
    return max((number for (number,) in read_table(path, "course_record", "format")), default=0)


def students_in(path: Path) -> list[tuple[str, str, str]]:
    """Each student's id, name and e-mail address. It takes no lock, and reads a gradebook of any age."""
    try:
        with connect(path) as database:
            rows = database.execute("SELECT id, first_name, last_name, email FROM student").fetchall()
    except sqlite3.DatabaseError as error:
        raise CourseError(f"{path} cannot be read for the students' names: {error}.") from error
    return [(key, f"{first or ''} {last or ''}", email or "") for key, first, last, email in rows]


def damage_in(path: Path) -> str:
    """What is wrong with this SQLite file, or "" if it is sound."""
    if not path.is_file():
        return "it is missing"
    try:
        with connect(path) as database:
            [[report], *_] = database.execute("PRAGMA quick_check(1)")
            [[pages]], [[size]] = (database.execute(f"PRAGMA {name}") for name in ("page_count", "page_size"))
    except sqlite3.OperationalError:
        raise  # A lock or a full disk is no damage.
    except sqlite3.DatabaseError as error:
        return str(error)
    if path.stat().st_size < pages * size:
        return "its end is missing"
    return "" if report == "ok" else "it is damaged"


def copy_database(source: Path, target: Path) -> None:
    """SQLite's own backup gives a whole copy even while a marker is saving."""
    target.parent.mkdir(parents=True, exist_ok=True)
    with connect(source) as original, connect(target) as copy:
        original.backup(copy)


def copy_table(source: Path, target: Path, table: str) -> None:
    """In place of the one that the target has."""
    with connect(target) as copy:
        copy.execute("ATTACH ? AS source", [str(source)])
        for (sql,) in copy.execute("SELECT sql FROM source.sqlite_master WHERE name = ?", [table]).fetchall():
            copy.executescript(f"DROP TABLE IF EXISTS main.{table}; {sql}")
            copy.execute(f"INSERT INTO main.{table} SELECT * FROM source.{table}")


def add_indexes(path: Path) -> None:
    with connect(path) as database:
        for table, column in INDEXES.items():
            database.execute(f"CREATE INDEX IF NOT EXISTS course_{table}_index ON {table} ({column})")


def has_old_schema(path: Path) -> bool:
    with connect(path) as database:
        tables = api.Base.metadata.tables.items()
        return any(set(table.columns.keys()) - _columns(database, name) for name, table in tables)


def bring_schema_up_to_date(path: Path) -> None:
    """What `nbgrader db upgrade` does, or a first `Gradebook`. Those need an `alembic` on the PATH."""
    from alembic.migration import MigrationContext
    from alembic.operations import Operations
    from alembic.script import ScriptDirectory
    from nbgrader.dbutil import ALEMBIC_DIR

    scripts = ScriptDirectory(ALEMBIC_DIR)
    with create_engine(sqlite_url(path), poolclass=NullPool).begin() as connection:
        context = MigrationContext.configure(connection)
        if inspect(connection).get_table_names():
            with Operations.context(context):
                for step in reversed([*scripts.iterate_revisions("head", context.get_current_revision())]):
                    step.module.upgrade()
        api.Base.metadata.create_all(connection)
        context.stamp(scripts, "head")


def rows_for(cell: NotebookNode) -> dict[type, dict[str, Any]]:
    """The same rows as nbgrader's SaveCells, which refuses to add or remove any once work is graded."""
    rows: dict[type, dict[str, Any]] = {}
    if cells.is_scored(cell):
        kind = api.GradeCell if is_grade(cell) else api.TaskCell
        rows[kind] = {"max_score": cells.points(cell), "cell_type": cell.cell_type}
    if cells.is_answer(cell):
        rows[api.SolutionCell] = {}
    if rows or is_locked(cell):
        rows[api.SourceCell] = {
            "cell_type": cell.cell_type,
            "locked": is_locked(cell),
            "source": cell.source,
            "checksum": cell.metadata.nbgrader.get("checksum"),
        }
    return rows


def add_formgrader(web_app: Any, config: Config, root: str, log: logging.Logger) -> None:
    """Adds formgrader's pages to a server. It keeps `config`; nbgrader would read its files again."""
    from nbgrader.auth import Authenticator
    from nbgrader.coursedir import CourseDirectory
    from nbgrader.server_extensions.formgrader.formgrader import FormgradeExtension

    class Formgrader(FormgradeExtension):
        def load_config(self) -> Config:
            return self.config

        def load_config_file(self, **_: Any) -> None:
            pass

    formgrader = Formgrader(config=config, log=log)
    formgrader.root_dir = root
    formgrader.coursedir = CourseDirectory(parent=formgrader)
    formgrader.authenticator = Authenticator(parent=formgrader)
    formgrader.init_tornado_settings(web_app)
    formgrader.init_handlers(web_app)


def close_formgraders_gradebook(web_app: Any) -> None:
    """It opens another when it next needs one, so it never shows a mark from its cache or a replaced file."""
    if gradebook := web_app.settings["nbgrader_gradebook"]:
        gradebook.close()
        web_app.settings["nbgrader_gradebook"] = None
