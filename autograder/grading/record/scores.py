"""Writing scores into nbgrader's tables, and the graded notebooks that formgrader reads.

A piece of work has one submission in those tables, which shows the attempt that counts. A marker's points,
comments and overrides stay in it, and are never touched.
"""

import glob
import json
import shutil
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from nbformat import NotebookNode
from nbgrader import api
from sqlalchemy.orm import load_only

from autograder.base.files import digest, write_if_changed
from autograder.core import cells
from autograder.core.assignment import Assignment, keep_handouts
from autograder.core.course import Course
from autograder.core.model import Graded, Judged
from autograder.core.record import Attempt, AttemptScores, NotebookScores
from autograder.core.results import FIXED_COLUMNS, VARIANT_COLUMN, ClassResults, Item
from autograder.grading.intake.attempts import attempts_folder
from autograder.grading.intake.owners import Work
from autograder.grading.record.database import SCORES, back_up, save_facts
from autograder.grading.record.internals import rows_for
from autograder.grading.record.marks import reopen_changed
from autograder.grading.record.results import ASIDE, LABEL, NO_SCORES, Submissions

# Bringing the gradebook's questions into line with the source, even after submissions exist.


def items_of(assignment: Assignment, titles: Mapping[str, str], *, has_variants: bool) -> Iterator[Item]:
    scored = {each.name: list(filter(cells.is_scored, each.master.cells)) for each in assignment.templates}
    uses = Counter(cells.grade_id(cell) for each in scored.values() for cell in each)
    uses.update([*FIXED_COLUMNS, VARIANT_COLUMN] if has_variants else FIXED_COLUMNS)
    for template in assignment.templates:
        headings = cells.question_titles(template.released)
        for cell in scored[template.name]:
            name = cells.grade_id(cell)
            column = name if uses[name] == 1 else f"{template.name}/{name}"
            title = headings.get(name) or titles.get(name) or name.replace("_", " ").capitalize()
            yield Item(template.name, name, column, title, cells.points(cell), cells.is_manual(cell))


def record_questions(gradebook: api.Gradebook, course: Course, assignment: Assignment) -> list[str]:
    """Returns a remark if marks were removed along with their question."""
    keep_handouts(gradebook, course, assignment)
    session, obsolete, remarks = gradebook.db, list[Any](), []
    row = session.query(api.Assignment).filter_by(name=assignment.name).one_or_none()
    session.add(row := row or api.Assignment(assignment.name, course_id=course.course_id))
    notebooks = {notebook.name: notebook for notebook in row.notebooks}
    for template in assignment.templates:
        notebook = notebooks.pop(template.name, None) or api.Notebook(name=template.name, assignment=row)
        notebook.kernelspec = json.dumps(template.master.metadata.get("kernelspec", {}))
        session.add(notebook)
        obsolete += _record_cells(gradebook, notebook, template.master.cells)
    for notebook in notebooks.values():
        obsolete += [*_record_cells(gradebook, notebook, []), *notebook.submissions, notebook]
    if any(map(_holds_a_mark, obsolete)):
        backup = back_up(course, "before removing a marked question", for_good=True)
        remarks.append(f"A question that had marks is no longer in the source. They are kept in {backup}.")
    for each in obsolete:
        session.delete(each)
    session.commit()
    return remarks


def _holds_a_mark(row: object) -> bool:
    """Whether this is a grade or a comment that a person gave."""
    if isinstance(row, api.Grade):
        return row.manual_score is not None or bool(row.extra_credit)
    return isinstance(row, api.Comment) and bool(row.manual_comment)


def _record_cells(gradebook: api.Gradebook, notebook: api.Notebook, master: list[NotebookNode]) -> list[Any]:
    """Adds and updates this notebook's rows, and returns those that no cell stands for any more."""
    rows = [*notebook.grade_cells, *notebook.solution_cells, *notebook.task_cells, *notebook.source_cells]
    existing, obsolete = {(type(row), row.name): row for row in rows}, []
    for cell in filter(cells.grade_id, master):
        for kind, values in rows_for(cell).items():
            name = cells.grade_id(cell)
            gradebook.db.add(row := existing.pop((kind, name), None) or kind(name=name, notebook=notebook))
            for column, value in values.items():
                setattr(row, column, value)
    for row in existing.values():
        obsolete += [*(getattr(row, "grades", None) or ()), *(getattr(row, "comments", None) or ()), row]
    return obsolete


# Each piece of work's submission in nbgrader's tables, and its folder in autograded/.


class Recorder:
    """An attempt's scores are one transaction, so a crash leaves them either saved whole or not at all.

    It starts by giving each submission its work's present id, and making it show the attempt that counts.
    """

    def __init__(self, found: Submissions, source: Assignment) -> None:
        self.found, self.source, self.course, self.name = found, source, found.course, found.name
        self.gradebook, self.session = found.gradebook, found.gradebook.db
        self.scores, self.works = found.scores, found.all_work.works
        self.assignment = self.gradebook.find_assignment(self.name)
        # The ids of the notebooks and their cells are copied, since each commit makes rows load again.
        self.notebook_ids, self.scored, self.commented = {}, {}, {}
        for each in self.assignment.notebooks:
            self.notebook_ids[each.name] = each.id
            self.scored[each.name] = {cell.name: cell.id for cell in each.grade_cells + each.task_cells}
            self.commented[each.name] = {cell.id for cell in each.solution_cells + each.task_cells}
        self.shown = found.attempts  # By row, the attempt.
        self.row_of: dict[str, str] = {}  # By the id of the work.
        self._label_folders()
        self._choose_rows()
        self._arrange_folders(self._give_ids())
        for work in self.works:
            if work.counted and self._can_show(work, work.counted):
                self._show(work.student_id, work.counted.key)

    def save(self, graded: Graded, work: Work, attempt: Attempt, timeout: float, unconfined: str) -> None:
        """If nothing could be graded, earlier scores stay as they are."""
        key, earlier = attempt.key, self.scores.get(attempt.key, NO_SCORES)
        self.scores[key] = scores = earlier.model_copy()
        scores.fingerprint, scores.timeout = self.found.fingerprint(work, attempt), timeout
        scores.failure, scores.is_worth_retrying = graded.failure, graded.is_worth_retrying
        scores.unconfined, folder = unconfined, self._aside(key)
        if not graded.failure:
            scores.notebooks = {each.name: _stored(each) for each in graded.notebooks}
            if is_shown := scores.row == self.row_of.get(work.student_id):
                folder = self.course.autograded(work.student_id, self.name)
                self._reopen_marks(folder, earlier, scores)
            files = {f"{each.name}.ipynb": json.dumps(each.notebook).encode() for each in graded.notebooks}
            scores.saved = digest(files.values())[:32]
            files |= {name: path.read_bytes() for name, path in self.source.files.items()}
            write_if_changed(folder / LABEL, f"{key} {scores.fingerprint} {scores.saved}".encode())
            for name, content in files.items():
                write_if_changed(folder / name, content)
            if is_shown:
                self._set_scores(scores, earlier)
        self._link(key, scores.row)
        if not graded.failure and attempt is work.counted:
            self._show(work.student_id, key)
        self.session.commit()

    def copy_results(self, results: ClassResults, submissions: Submissions) -> None:
        """Times, extensions and penalties, for nbgrader's own tools. We read none of these back."""
        due, record = submissions.all_work.deadline.due, submissions.all_work.assignment
        if due or record.has_our_due_date:
            self.assignment.duedate, record.has_our_due_date = _naive(due), bool(due)
        rows, times, penalties = {each: row for row, each in submissions.ids.items()}, [], []
        for student_id, student in {each.work_id: each for each in results.students if each.marks}.items():
            parts, left = submissions.parts[rows[student_id]], student.late_penalty
            extension = (student.due - due or None) if due and student.due else parts[0].extension
            times.append({"id": rows[student_id], "timestamp": _naive(student.time), "extension": extension})
            for part in parts:  # nbgrader keeps a penalty for each notebook, up to that notebook's score.
                left -= (share := max(0, min(left, student.points_by_notebook[part.notebook])))
                penalties.append({"id": part.id, "late_submission_penalty": share or None})
            # Formgrader takes work for ungraded if the two folders' timestamps differ.
            submitted = self.course.submitted(student_id, self.name)
            if submitted.is_dir() and (graded := self.course.autograded(student_id, self.name)).is_dir():
                copy_stamps(submitted, graded)
        self.session.bulk_update_mappings(api.SubmittedAssignment, times)
        self.session.bulk_update_mappings(api.SubmittedNotebook, penalties)
        self.session.commit()

    def _label_folders(self) -> None:
        """nbgrader's own Autograde and earlier releases leave no word of what a folder holds."""
        for row, student_id in self.found.ids.items():
            folder, key = self.course.autograded(student_id, self.name), self.shown.get(row, row)
            if folder.is_dir() and not self.found.label(student_id):
                (folder / LABEL).write_text(f"{key} {self.scores.get(key, NO_SCORES).fingerprint}")

    def _choose_rows(self) -> None:
        """Of several, the one with marks. Any other that shows the attempt which counts is deleted."""
        for work in self.works:
            if rows := self.found.rows_of(work):
                counting = [row for row in rows if work.counted and self.shown.get(row) == work.counted.key]
                best = max(rows, key=lambda row: (self.found.is_marked(row), row in counting))
                self.row_of[work.student_id] = best
                for row in set(counting) - {best}:
                    self._delete(row)

    def _delete(self, row: str) -> None:
        submission = self.session.get(api.SubmittedAssignment, row)
        for notebook in submission.notebooks:
            for each in (*notebook.grades, *notebook.comments, notebook):
                self.session.delete(each)
        self.session.delete(submission)
        self._link(self.shown.pop(row), "")
        del self.found.ids[row]

    def _give_ids(self) -> dict[str, str]:
        """By way of ids that nobody has, since two students may be trading theirs. Returns them by row."""
        before, names = self.found.ids, {work.student_id: work.members[0].name for work in self.works}
        ids = {row: f"{each}{ASIDE}{row[:4]}" if each in names else each for row, each in before.items()}
        ids |= {row: student_id for student_id, row in self.row_of.items()}
        only_names = load_only(api.Student.first_name, api.Student.last_name)
        students = {each.id: each for each in self.session.query(api.Student).options(only_names)}
        for student_id in sorted({*ids.values(), *names} - students.keys()):
            self.session.add(students.setdefault(student_id, api.Student(id=student_id)))
        for student_id, name in names.items():
            if name and not students[student_id].first_name:
                students[student_id].last_name = name
        moving = [row for row in ids if ids[row] != before[row]]
        for row, student_id in [*((row, row) for row in moving), *((row, ids[row]) for row in moving)]:
            self.session.query(api.SubmittedAssignment).filter_by(id=row).update({"student_id": student_id})
        self.session.commit()
        return ids

    def _arrange_folders(self, ids: Mapping[str, str]) -> None:
        """Each step is one renaming, and each folder says what it holds, so a crash mixes nothing up."""
        wanted = {student_id: self.shown.get(row, row) for row, student_id in ids.items()}
        for folder in self.course.workdir.glob(f"autograded/*/{glob.escape(self.name)}"):
            if self.found.label(folder.parent.name)[:1] != [wanted.get(folder.parent.name)]:
                self._put_aside(folder.parent.name)
        for student_id, key in wanted.items():
            self._bring(student_id, key)

    def _aside(self, key: str) -> Path:
        """Where the graded notebooks of an attempt lie while autograded/ shows another."""
        return attempts_folder(self.course, self.name) / "graded" / key

    def _put_aside(self, student_id: str) -> None:
        if label := self.found.label(student_id):
            _move(folder := self.course.autograded(student_id, self.name), self._aside(label[0]))
            with suppress(OSError):  # It stays if it holds other assignments.
                folder.parent.rmdir()

    def _bring(self, student_id: str, key: str) -> None:
        if self._aside(key).is_dir():
            _move(self._aside(key), self.course.autograded(student_id, self.name))

    def _can_show(self, work: Work, attempt: Attempt) -> bool:
        if not self.found.is_current(work, attempt) or (scores := self.scores[attempt.key]).failure:
            return False
        return all(question in self.scored.get(notebook, ()) for notebook, question in scores.points)

    def _show(self, student_id: str, key: str) -> None:
        scores, row = self.scores[key], self.row_of.get(student_id)
        if scores.row == row:
            return
        earlier = self.scores[self.shown[row]] if row in self.shown else NO_SCORES
        self._reopen_marks(self.course.autograded(student_id, self.name), earlier, scores)
        if row is None:
            row = self.row_of[student_id] = api.new_uuid()
            keys = {"assignment_id": self.assignment.id, "student_id": student_id}
            self.session.add(api.SubmittedAssignment(id=row, **keys))
        elif row in self.shown:
            self._link(self.shown[row], "")
        self.shown[row] = key
        self._link(key, row)
        self._set_scores(scores, earlier)
        self.session.commit()
        self._put_aside(student_id)
        self._bring(student_id, key)

    def _link(self, key: str, row: str) -> None:
        self.scores[key].row = row
        save_facts(self.gradebook, SCORES, self.name, {key: self.scores[key]})

    def _reopen_marks(self, folder: Path, earlier: AttemptScores, scores: AttemptScores) -> None:
        """Saved before the files change, so that a crash loses no reason to mark again."""
        for name in scores.notebooks.keys() & earlier.notebooks.keys():
            before, after = earlier.notebooks[name], scores.notebooks[name]
            reopen_changed(self.gradebook, earlier.row, folder / f"{name}.ipynb", before, after)
        if earlier.notebooks:
            self.session.commit()

    def _set_scores(self, scores: AttemptScores, earlier: AttemptScores) -> None:
        parts = self.session.query(api.SubmittedNotebook).options(load_only(api.SubmittedNotebook.id))
        for name, notebook in scores.notebooks.items():
            keys = {"assignment_id": scores.row, "notebook_id": self.notebook_ids[name]}
            part = parts.filter_by(**keys).one_or_none() or api.SubmittedNotebook(id=api.new_uuid(), **keys)
            self.session.add(part)
            grades = {grade.cell_id: grade for grade in part.grades}
            before = earlier.notebooks[name].scores if name in earlier.notebooks else {}
            for question, score in notebook.scores.items():
                cell_id = self.scored[name][question]
                grade = grades.get(cell_id) or api.Grade(cell_id=cell_id, notebook_id=part.id)
                self.session.add(grade)
                grade.auto_score = score.points
                if grade.manual_score is None:
                    grade.needs_manual_grade = score.points is None
                elif old := before.get(question):
                    grade.needs_manual_grade |= score.max_points < min(grade.manual_score, old.max_points)
            for cell_id in self.commented[name] - {comment.cell_id for comment in part.comments}:
                self.session.add(api.Comment(cell_id=cell_id, notebook_id=part.id))


def copy_stamps(submitted: Path, target: Path) -> None:
    """By these, nbgrader tells which submission a folder belongs to."""
    for name in ("timestamp.txt", "submission_secret.txt"):
        if (submitted / name).exists():
            write_if_changed(target / name, (submitted / name).read_bytes())
        else:
            (target / name).unlink(missing_ok=True)


def _move(folder: Path, target: Path) -> None:
    shutil.rmtree(target, ignore_errors=True)
    target.parent.mkdir(parents=True, exist_ok=True)
    folder.rename(target)


def _stored(judged: Judged) -> NotebookScores:
    scores = {score.name: score for score in judged.scores}
    return NotebookScores.model_validate(
        vars(judged) | {"scores": scores, "seconds": round(judged.seconds, 3)}
    )


def _naive(time: datetime | None) -> datetime | None:
    """As nbgrader keeps a time."""
    return time and time.astimezone(UTC).replace(tzinfo=None)
