from tests.grading.conftest import runner  # noqa: F401
