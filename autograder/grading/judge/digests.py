# FORWARD autograder.core.rubric
# ruff: noqa
from autograder.core.cells import PICTURE_TYPES
from autograder.core.rubric import *
