"""A step for nbgrader's GenerateAssignment, which clears a solution's text but not what came with it."""

from typing import Any
from urllib.parse import unquote

from nbformat import NotebookNode
from nbgrader.preprocessors import NbGraderPreprocessor


class ClearLeftovers(NbGraderPreprocessor):
    """Removes each pasted picture that its cell no longer shows, and the saved state of widgets."""

    def preprocess(self, nb: NotebookNode, resources: Any) -> tuple[NotebookNode, Any]:
        nb.metadata.pop("widgets", None)
        for cell in nb.cells:
            pasted, text = cell.pop("attachments", {}), f"{cell.source}\n{unquote(cell.source)}"
            if shown := {name: picture for name, picture in pasted.items() if f"attachment:{name}" in text}:
                cell.attachments = shown
        return nb, resources
