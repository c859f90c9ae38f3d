"""Each homework's hidden judges, in a module NAME, and its simulated answers, in NAME_simulated.toml."""

from pathlib import Path

from autograder.core.layout import GRADER_ONLY


def grader_only(assignment: str) -> Path:
    """The folder `solutions/ASSIGNMENT/grader_only/`, in the course whose judges are loaded."""
    root = Path(__path__[0]).parents[1]
    for folder in sorted(root.glob(f"*/{assignment}/{GRADER_ONLY}")):
        return folder
    raise FileNotFoundError(f"There is no folder solutions/{assignment}/{GRADER_ONLY}/ in {root}.")
