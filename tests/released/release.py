"""The released code, from the repository's history."""

import io
import subprocess
import tarfile

import pytest

from tests import commands
from tests.paths import ROOT

FORMAT_1 = "0dc69bb"


def unpack_release(folder):
    archive = subprocess.run(["git", "archive", FORMAT_1], cwd=ROOT, capture_output=True)
    if archive.returncode:
        pytest.skip("This copy of the repository has no history.")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(folder, filter="data")
    return folder


def run_release(release, course, *arguments):
    invocation = commands.invocation("autograder", *arguments, folder=course.root, workdir=course.workdir)
    finished = subprocess.run(**invocation | {"env": invocation["env"] | {"PYTHONPATH": str(release)}})
    assert finished.returncode == 0, finished.stdout
