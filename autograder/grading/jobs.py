# FORWARD autograder.grading.grader
# ruff: noqa
import importlib
import sys

from autograder.grading.grader import *

sys.modules[__name__] = importlib.import_module("autograder.grading.grader")
