"""Running `course` and `nbgrader` as an instructor does."""

import contextlib
import os
import subprocess
import sys
from pathlib import Path
from unittest.mock import patch

from typer.testing import CliRunner

from autograder.cli import app

PATH = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])


def invocation(program, *arguments, folder, workdir):
    return {
        "args": [sys.executable, "-P", "-m", program, *map(str, arguments)],
        "cwd": folder,
        "env": os.environ | {"COURSE_WORKDIR": str(workdir), "PATH": PATH, "COLUMNS": "120"},
        "stdout": subprocess.PIPE,
        "stderr": subprocess.STDOUT,
        "text": True,
    }


def run(program, course, *arguments, status=0):
    """Returns what it printed."""
    finished = subprocess.run(**invocation(program, *arguments, folder=course.root, workdir=course.workdir))
    assert finished.returncode == status, finished.stdout
    return finished.stdout


def call(course, *arguments, status=0):
    """Runs `course` in this process, which saves its start. Only for a course with no kit of its own."""
    with contextlib.chdir(course.root), patch.dict(os.environ, COURSE_WORKDIR=str(course.workdir)):
        finished = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert finished.exit_code == status, finished.output
    return finished.output
