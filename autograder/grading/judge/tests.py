# FORWARD autograder.grading.judge.notebook
# ruff: noqa
import importlib
import sys

from autograder.grading.judge.notebook import *

sys.modules[__name__] = importlib.import_module("autograder.grading.judge.notebook")
