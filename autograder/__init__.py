"""The instructor's tool: the `course` command and the hidden checks. docs/grading.md has the map."""

DISTRIBUTION = "binary-classification-course"
