# FORWARD autograder.grading.record.database
# ruff: noqa
import importlib
import sys

from autograder.grading.record.database import *

sys.modules[__name__] = importlib.import_module("autograder.grading.record.database")
