# FORWARD autograder.grading.intake.download
# ruff: noqa
import importlib
import sys

from autograder.grading.intake.download import *

sys.modules[__name__] = importlib.import_module("autograder.grading.intake.download")
