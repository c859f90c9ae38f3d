import sys
from functools import cache
from importlib import metadata

import pytest

from autograder import assignments
from tests.publish import courses

# Reading every installed package's list of files takes longer than the rest of a test.
_providers = cache(metadata.packages_distributions)


@pytest.fixture
def course(tmp_path, monkeypatch):
    course = courses.create(tmp_path)
    monkeypatch.chdir(course.root)
    monkeypatch.setenv("COURSE_WORKDIR", str(course.workdir))
    monkeypatch.setattr(sys, "path", list(sys.path))  # The command puts this course's kit first.
    monkeypatch.setattr(assignments, "__path__", list(assignments.__path__))  # And its judges.
    monkeypatch.setattr(metadata, "packages_distributions", _providers)
    return course


@pytest.fixture
def students(tmp_path):
    return tmp_path / "students"
