from tests.grading.report.conftest import graded

__all__ = ["graded"]
