"""Lab 1's checks, hints and ready-made steps."""

# Importing the parts registers the ready-made version of each step.
from binclass.assignments.lab1_from_scratch import descent, estimator
from binclass.assignments.lab1_from_scratch.written import ready_made
from binclass.checks import visible_checks
from binclass.checks.steps import ready

check, check_all, hint = visible_checks(__name__)

__all__ = ["check", "check_all", "descent", "estimator", "hint", "ready", "ready_made"]
