import pytest

from tests.grading.intake.downloads import make_course


@pytest.fixture
def course(tmp_path):
    return make_course(tmp_path)
