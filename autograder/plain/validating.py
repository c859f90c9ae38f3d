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
    from nbformat.v4 import new_markdown_cell
    from nbgrader import utils

    heading = ""
    for cell in list(notebook.cells):
        if not utils.is_solution(cell):
            headings = HEADING.findall(cell.source) if cell.cell_type == "markdown" else []
            heading = headings[-1] if headings else heading
        elif utils.is_grade(cell) and cell.metadata.nbgrader.get("checksum") == utils.compute_checksum(cell):
            # The title takes over the cell's points, and counts as untouched. A code cell still runs.
            marks = cell.metadata.pop("nbgrader")
            title = new_markdown_cell(cell.metadata.get("title") or heading or marks.grade_id)
            title.metadata.nbgrader = marks
            marks.checksum = utils.compute_checksum(title)
            notebook.cells.insert(notebook.cells.index(cell), title)
