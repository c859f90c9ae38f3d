"""Hw 8's simulated students, for `course demo`, the benchmark and the tests."""

from autograder.demo import students
from autograder.demo.students import Character

from . import sigmoid, titanic, written

ASSIGNMENT = "hw8"
FOLLOWED_BY = "lab1_from_scratch"
RIGHT = (*sigmoid.RIGHT, *titanic.RIGHT)
WRONG = (*sigmoid.WRONG, *titanic.WRONG)
WRITTEN = written.WRITTEN
CAST = (
    Character("reference"),
    Character("statsmodels", ("statsmodels", "uses the quotient rule", "codes the sigmoid by tanh")),
    Character(
        "pipeline", ("a pipeline", "seed 42, not stratified", "a crosstab", "proves the share backwards")
    ),
    Character(
        "Colab",
        ("ages by group, log fare and family size, in pandas", "clips the probabilities"),
        (students.delete_test, students.save_in_colab),
        ("Copy of 1_sigmoid.ipynb", "Copy of 2_titanic.ipynb"),
    ),
    Character(
        "pasted",
        ("own Newton's method", "takes the log of 0"),
        (students.paste_into_new_notebook,),
        ("part one.ipynb", "hw8_final.ipynb"),
    ),
    Character(
        "duplicated",
        ("transposes the matrix", "lets exp overflow"),
        (students.duplicate_answer, students.duplicate_test),
    ),
    Character(
        "leaky", ("fits the scaler again on the test rows", "counts the training rows", "takes the log of 0")
    ),
    Character(
        "hasty",
        (
            "restates the share",
            "sums the gradient",
            "takes the log of 0",
            "transposes the matrix",
            "takes the AUC of the labels",
        ),
    ),
    Character("code only", ("drops a sign in the chain rule", "swaps precision and recall"), writes=False),
    Character("one notebook", ("subtracts the wrong way round",), file_names=("1_sigmoid.ipynb",)),
    Character("blank", codes=False, writes=False),
    Character("PDF", is_pdf=True),
    Character("absent", file_names=()),
)
