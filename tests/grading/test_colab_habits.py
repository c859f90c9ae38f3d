"""Habits that work with Colab's libraries, and not with later ones, earn Hw 8's points."""

import pytest

from autograder.core.course import Course
from autograder.demo.students import Approach, SimulatedStudent
from tests import commands
from tests.grading.classroom import hand_in, read_grades
from tests.paths import ROOT

FEATURES = """
def prepared(rows):
    d = rows[["Sex", "Age", "Fare", "Pclass"]].copy()
    d.loc[d["Sex"] == "male", "Sex"] = 1
    d.loc[d["Sex"] == "female", "Sex"] = 0
    d["Age"].fillna(train["Age"].median(), inplace=True)
    d["Fare"].fillna(train["Fare"].median(), inplace=True)
    return d.rename(columns={"Sex": "Sex_male"}).astype(float)

X_train, X_test = prepared(train), prepared(test)
"""
FIT = {"LogisticRegression()": 'LogisticRegression(multi_class="ovr", max_iter=1000)'}


@pytest.mark.full
def test_they_earn_every_automatic_point(tmp_path):
    habits = Approach("Colab's habits", {"features_answer": FEATURES, "logit_fit_answer": FIT})
    hand_in(tmp_path / "download" / "colab", SimulatedStudent("colab", "Simulated Colab", (habits,)))
    course = Course.load(ROOT, tmp_path / "work")
    commands.run("autograder", course, "grade", "hw8", tmp_path / "download")
    row = read_grades(course)["colab"]
    assert (row["auto_score"], row["status"]) == (row["auto_max"], "needs-marking")
    assert "multi_class" in (course.feedback("colab", "hw8") / "2_titanic.html").read_text()
