"""The `course` command: it gathers the commands, and turns their failures into sentences."""

import atexit
import errno
import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from importlib.metadata import version
from pathlib import Path
from typing import Annotated, Any

import typer

from autograder import DISTRIBUTION
from autograder.base.errors import CourseError
from autograder.commands import authoring, current_course, decisions, demo, grading, marking, term

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


def command(function: Callable[..., None]) -> Callable[..., None]:
    """A command whose foreseeable failures end in a sentence, not a traceback."""

    @wraps(function)
    def guarded(**arguments: Any) -> None:
        try:
            with _term_kept_current():
                function(**arguments)
        except CourseError as error:
            _fail(str(error))
        except PermissionError as error:
            _fail(
                f"{error.filename2 or error.filename or error}: permission denied. If it is open in Excel or "
                "another program, close it, and run the same command again."
            )
        except OSError as error:
            is_full = error.errno in (errno.ENOSPC, errno.EDQUOT)
            _fail("The disk is full. Make room, and run the same command again." if is_full else str(error))
        except KeyboardInterrupt:
            _fail("Stopped. What was finished is saved, and the same command does the rest.", status=130)

    return app.command()(guarded)


@contextmanager
def _term_kept_current() -> Iterator[None]:
    """A change to the record removes the term's totals. If there were any, this writes them again."""
    from autograder.core.layout import default_workdir

    totals = default_workdir(Path.cwd()) / "out" / "term.csv"
    were_written, refusal = totals.exists(), None
    try:
        yield
    except (typer.Exit, CourseError) as error:  # It may have changed marks before it failed.
        refusal = error
    if were_written and not totals.exists():
        term.rewrite_term(current_course())
    if refusal:
        raise refusal


def _fail(message: str, status: int = 1) -> None:
    typer.secho(message, fg="red", err=True)
    raise typer.Exit(status)


def _show_version(is_asked: bool) -> None:
    if is_asked:
        typer.echo(f"course {version(DISTRIBUTION)}")
        raise typer.Exit


VERSION = typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")


@app.callback()
def main(_: Annotated[bool, VERSION] = False) -> None:
    """Build, hand out and grade the nbgrader course in the current folder.

    Student data lives in $COURSE_WORKDIR, by default gradebook/.
    """
    from autograder.base.startup import prepare_process

    prepare_process(Path.cwd())
    atexit.register(gc.freeze)  # Searching every library for garbage at the end frees nothing that matters.


# In the order of a term.
for _module in (authoring, grading, marking, decisions, term):
    for _function in _module.COMMANDS:
        command(_function)
for _function in (authoring.quiz, *demo.COMMANDS):
    command(_function)
