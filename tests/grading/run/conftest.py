import pytest

from autograder.grading.run import Limits, open_runner
from tests.grading.run.notebooks import make_course


@pytest.fixture(scope="session")
def tiny_course(tmp_path_factory):
    return make_course(tmp_path_factory.mktemp("course"))


@pytest.fixture(scope="session")
def fast(tiny_course):
    with open_runner(tiny_course, "tiny", Limits(), private=[tiny_course], unconfined=True) as runner:
        yield runner


@pytest.fixture(scope="session")
def portable(tiny_course):
    with open_runner(tiny_course, "tiny", Limits(), private=[tiny_course], portable=True) as runner:
        yield runner
