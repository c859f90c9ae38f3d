"""Hw 9's simulated students, for `course demo hw9` and the tests."""

from autograder.demo import students
from autograder.demo.students import Character

from .answers import RIGHT, WRONG
from .written import WRITTEN

__all__ = ["CAST", "RIGHT", "WRITTEN", "WRONG"]

CAST = (
    Character("reference"),
    Character("own routes", ("differentiates numerically", "loops over the accounts", "halves its steps")),
    Character("library results", ("takes its results from statsmodels", "labels and rounds its results")),
    Character(
        "Colab", ("gives columns",), (students.delete_test, students.save_in_colab), ("Copy of hw9.ipynb",)
    ),
    Character("log loss", ("takes means throughout",)),
    Character("clipped", ("clips the probabilities", "takes the effects at the mean")),
    Character(
        "logit habits", ("leaves out the weight", "uses the logit's weights", "keeps the default link")
    ),
    Character("hasty", ("only names the slope", "keeps the plain formula", "forgets the square root")),
    Character("mistyped id", typed_id="sim90"),
    Character("no id", typed_id=""),
    Character("copied", copies="sim01"),
    Character("blank", codes=False, writes=False),
)
