"""Hw 9: a binary model with a link function that differs from student to student."""

from binclass.assignments.hw9.links import variants
from binclass.checks import visible_checks

__all__ = ["check", "check_all", "hint", "variants"]

check, check_all, hint = visible_checks(__name__)
