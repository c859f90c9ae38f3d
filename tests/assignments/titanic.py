"""One solver for all the tests of the Titanic notebook."""

from functools import cache, cached_property

import numpy as np
import pandas as pd
from nbformat import NotebookNode

from autograder.core import cells
from autograder.demo.students import edited
from tests.solving import Solver, simulated

RIGHT, WRONG = simulated("hw8", "2_titanic")
# Pieces of the model answers, which many cases replace.
SPLIT = 'test_size=0.25, stratify=titanic["Survived"], random_state=1912'
FEMALE = '1 / odds_ratios["Sex_male"]'
MATRIX = "confusion_matrix(y_test, y_pred)"
P_TEST = "model.predict_proba(X_test)[:, 1]"


def _copied(namespace):
    mutable = pd.DataFrame | pd.Series | np.ndarray
    return {name: each.copy() if isinstance(each, mutable) else each for name, each in namespace.items()}


class TitanicSolver(Solver):
    """Resumes the reference's run after the last test that is above every edit."""

    @cached_property
    def _variables_before(self):
        """By the place of the first cell, and of each one that follows a test."""
        source, namespace, saved = self.template.source, {}, {0: {}}
        for end, cell in enumerate(source.cells, start=1):
            if cells.is_test(cell):
                self.observe(NotebookNode(cells=source.cells[max(saved) : end]), namespace)
                saved[end] = _copied(namespace)
        return saved

    def verdicts(self, *variants, until=None):
        if until:
            return super().verdicts(*variants, until=until)
        notebook = edited(self.template.source, variants)
        ids = list(map(cells.grade_id, notebook.cells))
        first_edit = min(ids.index(name) for variant in variants for name in variant.edits)
        start = max(place for place in self._variables_before if place <= first_edit)
        del notebook.cells[:start]
        return self.judged(self.reference | self.observe(notebook, _copied(self._variables_before[start])))

    def verdict_after(self, question, code):
        return super().verdict_after(question, f"_ih = []\n{code}")  # No cell has run this code.


@cache
def titanic_solver():
    return TitanicSolver("hw8", "2_titanic")
