"""Lab 4's checks, hints and ready-made steps.

Every step is a function, checked on small examples of its own, so no step loses points for another's mistake.
"""

from binclass.assignments.lab4_scorecard.recipes import ready_made
from binclass.checks import visible_checks

check, check_all, hint = visible_checks(__name__)

__all__ = ["check", "check_all", "hint", "ready_made"]
