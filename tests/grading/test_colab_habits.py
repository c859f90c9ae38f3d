"""Habits that work with Colab's libraries, and not with later ones, earn Hw 8's points."""

import pytest
from nbformat.v4 import new_output

from autograder.core.course import Course
from autograder.demo.students import Approach, SimulatedStudent
from tests import commands
from tests.grading.classroom import hand_in, read_grades
from tests.paths import ROOT
from tests.small_course import find

FEATURES = """
def prepared(rows):
    d = rows[["Sex", "Age", "Fare", "Pclass"]].copy()
    d.loc[d["Sex"] == "male", "Sex"] = 1
    d.loc[d["Sex"] == "female", "Sex"] = 0
    d["Age"].fillna(train["Age"].median(), inplace=True)
    d["Fare"].fillna(train["Fare"].median(), inplace=True)
    for column in ("Age", "Fare"):
        d[column] = (d[column] - train[column].mean()) / train[column].std()
    return d.rename(columns={"Sex": "Sex_male"}).astype(float)

X_train, X_test = prepared(train), prepared(test)
"""
FIT = {"LogisticRegression()": 'LogisticRegression(multi_class="ovr", max_iter=1000)'}


def with_a_library_that_the_grader_lacks(name, notebook):
    """The function is defined without an error. It raises only when the check calls it."""
    if name == "1_sigmoid.ipynb":
        find(notebook, "sigmoid_code_answer").source = "def sigmoid(*_):\n    import only_on_colab"
        find(notebook, "sigmoid_code").outputs = [
            new_output("display_data", {"text/plain": "◇ in the right form"})
        ]


@pytest.mark.full
def test_they_earn_every_automatic_point_and_what_only_colab_can_run_is_held(tmp_path):
    habits = Approach("Colab's habits", {"features_answer": FEATURES, "logit_fit_answer": FIT})
    download = tmp_path / "download"
    hand_in(download / "colab", SimulatedStudent("colab", "Simulated Colab", (habits,)))
    hand_in(
        download / "held", SimulatedStudent("held", "Simulated Held"), with_a_library_that_the_grader_lacks
    )
    course = Course.load(ROOT, tmp_path / "work")
    commands.run("autograder", course, "grade", "hw8", download)
    colab, held = read_grades(course).values()
    assert (colab["auto_score"], colab["status"]) == (colab["auto_max"], "needs-marking")
    assert "multi_class" in (course.feedback("colab", "hw8") / "2_titanic.html").read_text()
    assert (held["status"], "had run before: sigmoid_code" in held["notes"]) == ("needs-attention", True)
