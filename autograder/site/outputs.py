"""A notebook's outputs as the site and the decks show them."""

from markupsafe import Markup
from nbformat import NotebookNode

from autograder.grading.report.derivations import derivation_html


def for_mathjax(tex: str) -> Markup:
    return Markup(r'<span class="math">\(%s\)</span>') % tex


def as_derivation(output: NotebookNode) -> Markup | None:
    return derivation_html(output.get("data", {}).get("text/latex", ""), for_mathjax)


def description(output: NotebookNode, section: str) -> str:
    """The alt text of a figure: its own, which `binclass.plots` makes of its titles and labels."""
    return output.get("metadata", {}).get("image/png", {}).get("alt") or f"A figure in “{section}”"
