"""The small course with a rubric of items, and markers who make the requests that the page makes."""

import csv

import openpyxl

from autograder.marking.session import PageRequest, respond
from tests.small_course import RIGHT, WRONG, answer, find

RUBRIC = """Outliers.

**Rubric.** Any example will do.

- 2 points: Names outliers.
- 1.5 points: Has an example.
- 0.5 points: Is brief.
- -1 point: Confuses the mean with the median.

Rests on: `rows_answer`"""
COUNTED = "rows = len(open('marks.csv').readlines())\nprint(rows, 'rows, mean', 5.4567, 'label', 1)"
USUAL = RIGHT | {"rows_answer": COUNTED, "table": "print(mean(SAMPLE))"}
CLASS = {
    "007": USUAL,
    "bo": USUAL,
    "cy": USUAL | {"why": "=1+1, and the mean of 5.46 over my 3 rows, not 17, hides the spread <b>é"},
    "di": WRONG | {"table": "print(mean(SAMPLE))"},
}


def add_rubric(small, rubric=RUBRIC):
    def change(notebook):
        find(notebook, "why").source = answer("why", "", rubric).source

    small.edit_source("averages", change)


def read(path):
    with path.open(encoding="utf-8-sig", newline="") as sheet:
        return {(row["student_id"], row["question"]): row for row in csv.DictReader(sheet)}


def save(path, rows, encoding="utf-8", above=(), **dialect):
    rows = list(rows)
    table = [*above, list(rows[0]), *(list(row.values()) for row in rows)]
    if path.suffix == ".xlsx":
        book = openpyxl.Workbook()
        for row in table:
            book.active.append([float(cell) if cell in ("007", "2.5") else cell for cell in row])
        book.save(path)
    else:
        with path.open("w", encoding=encoding, errors="replace", newline="") as sheet:
            csv.writer(sheet, **dialect).writerows(table)
    return path


class Marker:
    def __init__(self, session, name, question="why"):
        self.session, self.name, self.question = session, name, question
        self.view = {"mark": None}

    @property
    def mark(self):
        return self.view["mark"]

    def ask(self, action, **fields):
        shown = {"answer": self.mark["id"], "version": self.mark["version"]} if self.mark else {}
        page = {"page": f"{self.name} {self.question}", "question": self.question, "with_names": True}
        request = PageRequest.model_validate(page | shown | fields)
        reply = respond(self.session, self.name, action, request)
        self.view = reply if "mark" in reply else self.view
        return reply

    def open(self, student):
        with self.session.opened():
            answers = self.session.all_answers(self.session.question(self.question))
        self.ask("open", answer=next(each.id for each in answers if each.student_id == student))
        return self

    def save(self, **edit):
        return self.ask("save", edit=edit)["mark"]

    def tick(self, *numbers, **typed):
        return self.save(score={"ticked": [self.view["items"][n - 1]["key"] for n in numbers], **typed})

    def change_rubric(self, items):
        """Returns the preview that it agreed to."""
        fields = {"rubric_version": self.view["rubric_version"]}
        fields["items"] = [item | {"points": str(item["points"])} for item in items]
        preview = self.ask("rubric", **fields)
        assert not preview["is_applied"]
        assert self.ask("rubric", **fields, previewed=preview["moves"])["is_applied"]
        self.ask("open")
        return preview
