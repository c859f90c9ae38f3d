"""One solver for all the tests of the Titanic notebook."""

import copy
from functools import cache, cached_property

import pandas as pd

from autograder.core import cells
from autograder.demo.students import edited
from tests.solving import Solver, simulated

RIGHT, WRONG = simulated("hw8", "2_titanic")
# Pieces of the model answers, which many cases replace.
SPLIT = 'test_size=0.25, stratify=titanic["Survived"], random_state=1912'
FEMALE = '1 / odds_ratios["Sex_male"]'
MATRIX = "confusion_matrix(y_test, y_pred)"
P_TEST = "model.predict_proba(X_test)[:, 1]"


class TitanicSolver(Solver):
    """Resumes after `features` when nothing above is edited, which saves the replay."""

    @cached_property
    def _after_features(self):
        namespace = {}
        self.observe(self.template.source, namespace, until="features")
        return namespace

    def verdicts(self, *variants, until=None):
        ids = list(map(cells.grade_id, self.template.source.cells))
        start = ids.index("features") + 1
        if until or any(name in ids[:start] for variant in variants for name in variant.edits):
            return super().verdicts(*variants, until=until)
        notebook = edited(self.template.source, variants)
        del notebook.cells[:start]
        namespace = {
            name: copy.deepcopy(value) if isinstance(value, pd.DataFrame | pd.Series) else value
            for name, value in self._after_features.items()
        }
        return self.judged(self.reference | self.observe(notebook, namespace))

    def verdict_after(self, question, code):
        return super().verdict_after(question, f"_ih = []\n{code}")  # No cell has run this code.


@cache
def titanic_solver():
    return TitanicSolver("hw8", "2_titanic")
