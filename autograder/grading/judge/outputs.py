"""A verdict as the outputs of its test cell, where formgrader shows it and nbgrader can score it."""

import nbformat
from nbformat import NotebookNode

from binclass.checks import cards
from binclass.checks.judging import Verdict


def verdict_outputs(title: str, verdict: Verdict, max_points: float) -> list[NotebookNode]:
    sign, color = cards.LOOKS[verdict.outcome]
    card = cards.card(f"{sign} {title}: {verdict.outcome}", cards.explain(verdict).splitlines(), color)
    points = {"text/plain": repr(float(verdict.points(max_points) or 0))}
    return [
        nbformat.from_dict({"output_type": "display_data", "data": card, "metadata": {}}),
        nbformat.from_dict(
            {"output_type": "execute_result", "data": points, "metadata": {}, "execution_count": None}
        ),
    ]
