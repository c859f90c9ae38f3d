"""The instructor's tool: the `course` command and the hidden checks. docs/grading.md has the map."""

import sys

DISTRIBUTION = "binary-classification-course"
PYTHONS = (3, 11), (3, 13)  # The oldest and the newest on which Colab's libraries install.

# The Makefile and the wheel's build import this first, so pip does not start to compile a library.
if not PYTHONS[0] <= sys.version_info[:2] <= PYTHONS[1]:
    _versions = (*PYTHONS[0], *PYTHONS[1], *sys.version_info[:2])
    sys.exit("This needs Python {}.{} to {}.{}, and you have {}.{}.".format(*_versions))
