"""Handing in Hw 8, and reading what came of it."""

import csv

from nbgrader.api import Gradebook

from autograder.core.layout import sqlite_url
from autograder.demo.students import as_file
from tests.solving import load_assignment


def hand_in(folder, student, change=lambda name, notebook: None):
    folder.mkdir(parents=True)
    for name, notebook in student.notebooks(load_assignment("hw8")).items():
        change(name, notebook)
        (folder / name).write_bytes(as_file(notebook))
    return folder


def read_grades(course, assignment="hw8", file="grades.csv"):
    with (course.out(assignment) / file).open(encoding="utf-8-sig", newline="") as sheet:
        return {row["student_id"]: row for row in csv.DictReader(sheet)}


def auto_scores(database, assignment):
    with Gradebook(sqlite_url(database)) as gradebook:
        return {
            (submission.student_id, notebook.name, grade.name): grade.auto_score
            for submission in gradebook.assignment_submissions(assignment)
            for notebook in submission.notebooks
            for grade in notebook.grades
        }
