"""nbgrader's Validate names each written answer and plot that is still blank.

The student edition copies this file into the hub's settings, so it imports nothing from this package.
"""

import os
import re
from typing import Any

HEADING = re.compile(r"^#{1,6}[ \t]+(.+)", re.MULTILINE)


def name_blank_answers(notebook: Any) -> None:
    """Changes only Validate's copy. It quotes each untouched answer, and all of those read the same."""
    if os.environ.get("NBGRADER_EXECUTION") != "validate":
        return
    # These are slow to import, and every command reads the settings.
    from nbformat.v4 import new_output
    from nbgrader import utils

    heading = ""
    for cell in notebook.cells:
        if not utils.is_solution(cell):
            headings = HEADING.findall(cell.source) if cell.cell_type == "markdown" else []
            heading = headings[-1] if headings else heading
        elif utils.is_grade(cell) and cell.metadata.nbgrader.get("checksum") == utils.compute_checksum(cell):
            cell.source = cell.metadata.get("title") or heading or cell.metadata.nbgrader.grade_id
            cell.metadata.nbgrader.checksum = utils.compute_checksum(cell)  # So it still counts as untouched.
            if cell.cell_type == "code":  # With no error, Validate would speak of partial credit.
                cell.outputs = [new_output("stream", name="stderr", text="You did not provide a response.")]
