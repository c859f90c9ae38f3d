"""The instructor's tool: the `course` command and the hidden checks. docs/grading.md has the map."""

from autograder import moved

DISTRIBUTION = "binary-classification-course"

moved.install()
