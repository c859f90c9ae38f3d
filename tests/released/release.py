"""The released code, from the repository's history."""

import io
import json
import subprocess
import sys
import tarfile

import pytest

from tests import commands
from tests.paths import ROOT

FORMAT_1, FORMAT_2 = "0dc69bb", "16b53c9"
IN_ONE_PROCESS = """
import json, sys
from autograder.cli import app
for arguments in json.loads(sys.argv[1]):
    assert not app(arguments, standalone_mode=False), arguments
"""


def unpack_release(folder, commit=FORMAT_1):
    archive = subprocess.run(["git", "archive", commit], cwd=ROOT, capture_output=True)
    if archive.returncode:
        pytest.skip("This copy of the repository has no history.")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(folder, filter="data")
    return folder


def run_release(release, course, *arguments, status=0):
    """Of one command, or a tuple of them for each of several. Returns what it printed."""
    invocation = commands.invocation("autograder", *arguments, folder=course.root, workdir=course.workdir)
    if isinstance(arguments[0], tuple):
        several = json.dumps([list(map(str, each)) for each in arguments])
        invocation["args"] = [sys.executable, "-P", "-c", IN_ONE_PROCESS, several]
    finished = subprocess.run(**invocation | {"env": invocation["env"] | {"PYTHONPATH": str(release)}})
    assert finished.returncode == status, finished.stdout
    return finished.stdout
