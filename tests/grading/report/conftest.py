import pytest

from tests.grading.report.graded_class import GradedClass
from tests.small_course import SmallCourse


@pytest.fixture
def graded(tmp_path):
    return GradedClass(SmallCourse.create(tmp_path))
