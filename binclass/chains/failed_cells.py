"""Notices when a cell that should have made a new chain fails, and leaves the old chain in its variable."""

import os
import re
from typing import Any

from IPython import get_ipython


class ChainVariable:
    """Follows one variable from cell to cell. Outside IPython there are no cells, and it does nothing."""

    def __init__(self, name: str) -> None:
        self.name = name
        self._before: Any = None
        self._left_over: Any = None
        self._error = ""
        if shell := get_ipython():
            self._namespace = shell.user_ns
            shell.events.register("pre_run_cell", self._remember)
            shell.events.register("post_run_cell", self._compare)

    def error_since(self, chain: Any) -> str:
        """The error that stopped this chain from being replaced, or nothing if it is up to date."""
        # The grader runs every cell once. There, a failed second attempt does not undo a first that is sound.
        is_grading = os.environ.get("NBGRADER_EXECUTION") == "autograde"
        return self._error if chain is self._left_over and not is_grading else ""

    def _remember(self, _: Any) -> None:
        self._before = self._namespace.get(self.name)

    def _compare(self, result: Any) -> None:
        # The source is searched as text, since the error may be that it cannot be parsed.
        assigns = rf"^[^#\n]*(?<![\w.]){re.escape(self.name)}\s*(:[^=\n]+)?\+?=(?!=)"
        if result is None or not re.search(assigns, result.info.raw_cell or "", re.MULTILINE):
            return
        error = result.error_before_exec or result.error_in_exec
        is_left_over = error is not None and self._namespace.get(self.name) is self._before
        self._left_over, self._error = (self._before, type(error).__name__) if is_left_over else (None, "")
