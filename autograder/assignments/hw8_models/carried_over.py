"""Parts 5.1 and 5.2: the split and the features, judged as in Hw 8."""

from dataclasses import replace

from autograder.assignments.hw8.titanic import preparing
from binclass.assignments.hw8_models import questions
from binclass.checks.questions import catalogue

judges = [
    replace(each, question=getattr(questions, each.question.name)) for each in catalogue(preparing).judges
]
