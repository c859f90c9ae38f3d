"""Each student's result, from the record, the marks and the instructor's files. Nothing is written."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import cached_property
from typing import Any

from nbgrader import api

from autograder import lms
from autograder.base.files import digest
from autograder.base.names import id_key
from autograder.core.course import QUIET, Course
from autograder.core.model import FOLDER, UNSIGNED, Account, Note
from autograder.core.record import Attempt, AttemptScores, Student
from autograder.core.results import AttemptResult, ClassResults, Item, Mark, Status, StudentResult
from autograder.grading.intake.owners import Work
from autograder.grading.intake.works import AllWork
from autograder.grading.record.marks import MARKS, RUBRICS, items_in, stored_mark
from autograder.lms.decisions import Decision

ASIDE = "-aside-"  # In nbgrader's id of work that is set aside, and whose id other work has taken.
LABEL = ".attempt"  # In a folder of graded notebooks: the attempt's key, its fingerprint, and their digest.
NO_SCORES = AttemptScores()
NOT_GRADED = Note("Not graded yet: run `course grade` for the whole class.", attention=True)
MARKED_TWICE = "This work was marked twice, under two ids. The other marks are kept, and do not count."


class Submissions:
    """nbgrader's rows for one assignment, read in a few queries, and whether their scores still hold.

    A `row` is the id of a submission, and a `part` is one of its notebooks. `key` is `Keys.score`.
    """

    def __init__(self, gradebook: api.Gradebook, course: Course, all_work: AllWork, key: str) -> None:
        self.gradebook, self.course, self.all_work, self.key = gradebook, course, all_work, key
        self.name, self.scores = all_work.name, all_work.assignment.scores
        work, part, grade, comment = api.SubmittedAssignment, api.SubmittedNotebook, api.Grade, api.Comment
        rows = gradebook.db.query(work.id.label("row")).join(work.assignment).filter_by(name=self.name)
        notebook_name = api.Notebook.name.label("notebook")
        parts = rows.join(work.notebooks).join(part.notebook).add_columns(notebook_name)
        grades = parts.join(part.grades).join(grade.cell).outerjoin(MARKS, MARKS.c.id == grade.id)
        comments = parts.join(part.comments).join(comment.cell).filter(comment.manual_comment != "")

        self.ids: dict[str, str] = dict(rows.add_columns(work.student_id).all())
        self.attempts = {each.row: attempt for attempt, each in self.scores.items() if each.row in self.ids}
        self.parts: dict[str, list[Any]] = defaultdict(list)
        for each in parts.add_columns(part.id, work.timestamp, work.extension, part.flagged):
            self.parts[each.row].append(each)
        self.grades: dict[str, dict[tuple[str, str], Any]] = defaultdict(dict)
        points = (grade.auto_score, grade.manual_score, grade.extra_credit, grade.needs_manual_grade)
        for each in grades.add_columns(api.BaseCell.name, grade.cell_id, MARKS.c.body, *points):
            self.grades[each.row][each.notebook, each.name] = each
        self.comments: dict[str, dict[str, dict[str, str]]] = defaultdict(dict)
        for row, notebook, name, text in comments.add_columns(api.BaseCell.name, comment.manual_comment):
            self.comments[row].setdefault(notebook, {})[name] = text
        self.foreign = self._graded_by_nbgrader()

    def _graded_by_nbgrader(self) -> dict[str, str]:
        """By student, the rows that show no attempt of ours, as in a gradebook that was adopted."""
        people, found = self.all_work.people, dict[str, str]()
        rows = {row: each for row, each in self.ids.items() if row not in self.attempts and ASIDE not in each}
        students = self.gradebook.db.query(api.Student.id, api.Student.first_name, api.Student.last_name)
        names = {key: " ".join(filter(None, name)) for key, *name in students} if rows else {}
        for row, student_id in rows.items():
            student = people.only(people.known_as(student_id) - found.keys())
            student = student or people.add(student_id, account=Account(FOLDER, student_id))
            student.name = student.name or names.get(student_id, "")
            found[self.all_work.student(student.key).key] = row
        return found

    def rows_of(self, work: Work) -> list[str]:
        """Several, if work graded apart turned out to be one student's. The one in use is first."""
        ours = (self.scores.get(each.key, NO_SCORES).row for each in reversed(work.uploads))
        foreign = [self.foreign[key] for key in work.keys if key in self.foreign]
        rows = [row for row in ours if row in self.ids] or foreign
        return sorted(rows, key=lambda row: self.ids[row] != work.student_id)

    def is_marked(self, row: str) -> bool:
        grades = self.grades[row].values()
        has_points = any(each.manual_score is not None or each.extra_credit for each in grades)
        return has_points or bool(self.comments[row])

    def label(self, student_id: str) -> list[str]:
        """What their folder in autograded/ says that it holds."""
        path = self.course.autograded(student_id, self.name) / LABEL
        return path.read_text(errors="replace").split() if path.is_file() else []

    def fingerprint(self, work: Work, attempt: Attempt) -> str:
        folders = (each.folders[-1] for each in (attempt, *self.all_work.before(work, attempt)))
        # With no id typed, the student's own id selects the variant.
        has_typed_id = any(each.student_id for each in attempt.typed)
        is_by_id = self.all_work.assignment.variants.names and not has_typed_id
        return digest([self.key, work.student_id if is_by_id else "", *folders])[:32]

    def is_current(self, work: Work, attempt: Attempt) -> bool:
        return self.scores.get(attempt.key, NO_SCORES).fingerprint == self.fingerprint(work, attempt)

    def why_outdated(self, work: Work) -> str:
        if work.counted and not all(self.is_current(work, each) for each in needed_attempts(work)):
            return "The work or its checks have changed since"
        return self._why_not_shown(work, work.counted) if work.counted else ""

    def _why_not_shown(self, work: Work, attempt: Attempt) -> str:
        if (scores := self.scores[attempt.key]).failure:
            return ""
        if scores.row not in self.rows_of(work)[:1]:
            return "Another attempt counts now"
        if scores.points != {key: each.auto_score for key, each in self.grades[scores.row].items()}:
            return "nbgrader's own Autograde has changed them since"
        label = self.label(self.ids[scores.row])
        is_its_own = label[:1] == [attempt.key] and {scores.fingerprint, scores.saved} & set(label)
        return "" if is_its_own or not label else "The graded notebooks are another run's"

    def needs_grading(self, work: Work, attempt: Attempt, timeout: float) -> bool:
        """It is outdated, or a second try, more time or a deleted file gives a reason to grade it."""
        if not self.is_current(work, attempt) or (scores := self.scores[attempt.key]).is_worth_retrying:
            return True
        notebooks = {} if scores.failure else scores.notebooks
        may_have_been_stopped = any(note.attention for each in notebooks.values() for note in each.notes)
        if may_have_been_stopped and timeout > scores.timeout:
            return True
        folder = self.course.autograded(work.student_id, self.name)
        has_files = all((folder / f"{name}.ipynb").exists() for name in notebooks)
        return attempt is work.counted and (not has_files or bool(self._why_not_shown(work, attempt)))


def needed_attempts(work: Work) -> list[Attempt]:
    return [each for each in work.attempts if each is work.counted or each in work.compared]


def lateness_remarks(all_work: AllWork) -> list[str]:
    if all_work.assignment.lms_penalises:
        return ["The LMS takes a late penalty of its own, so none is taken here."]
    counted = (work.counted for work in all_work.works if work.counted and work.due)
    # Where the LMS marks late work, each late student has a note.
    untimed = sum(not (all_work.time_of(each) or lms.marks_late(each.account)) for each in counted)
    text = (
        f"No reliable submission time for {untimed} of the students, so they get no late penalty. "
        "Give the LMS's worksheet with --worksheet FILE, or a sheet of ids and times with --times FILE."
    )
    return [text] if untimed else []


class ResultReader:
    """`waiting` says, by student id, what has not been taken in yet."""

    def __init__(self, submissions: Submissions, waiting: Mapping[str, str]) -> None:
        self.submissions, self.waiting, self.all_work = submissions, waiting, submissions.all_work
        self.people, self.record = self.all_work.people, self.all_work.assignment
        self.rubrics = {key: items_in(body) for key, body in submissions.gradebook.db.query(RUBRICS)}
        self.imported = {self.people[key].key: each for key, each in (self.record.imported or {}).items()}
        self.unowned = [note for each in self.record.unowned.values() for note in each]
        has_unowned_files = any(note.attention for note in self.unowned)
        self.has_unowned_work = has_unowned_files or any(map(self._is_unowned, self.all_work.works))
        # One student's work by e-mail says nothing about what the others have handed in since.
        most = max((each.senders for each in self.record.deliveries), default=0)
        complete = (each.taken for each in self.record.deliveries if 2 * each.senders >= most > 0)
        self.complete_until = max(complete, default=None)
        self.in_need_of_roster = self.people.in_need_of_roster()

    def read(self) -> ClassResults:
        all_work, record, students = self.all_work, self.record, dict[str, StudentResult]()
        for work in all_work.works:
            shared = self._of_work(work)
            students |= {each.key: self._personal(each, shared, work) for each in work.members}
        for student in self.people.students.values():
            if student.key not in students and self._has_a_row(student):
                students[student.key] = self._personal(student, self._without_work(student), None)
        newcomers = [
            StudentResult(each, "", Status.NEEDS_ATTENTION, notes=(NOT_GRADED,), key=each)
            for each in self.waiting.keys() - {each.student_id for each in students.values()}
        ]
        counted = (record.scores.get(work.counted.key, NO_SCORES) for work in all_work.works if work.counted)
        return ClassResults(
            record.name,
            record.items,
            tuple(sorted([*students.values(), *newcomers], key=lambda each: each.student_id)),
            variants=record.variants.names,
            unowned=tuple(dict.fromkeys([*self.unowned, *all_work.set_aside])),
            has_unowned_work=self.has_unowned_work,
            unconfined=max((each.unconfined for each in counted), default=""),
            is_imported=record.imported is not None,
        )

    def _has_a_row(self, student: Student) -> bool:
        """Even with no work."""
        people, all_work = self.people, self.all_work
        if student.same_as or people.has_left(student) or all_work.student(student.key) is not student:
            return False
        is_in_sheet = not people.has_class_list and all_work.is_in_sheet(student)
        has_scores = student.key in self.submissions.foreign or student.key in self.imported
        is_decided = bool(all_work.decisions_on(student, "grade", "excuse"))
        return student.is_listed or is_in_sheet or has_scores or is_decided

    def _is_unowned(self, work: Work) -> bool:
        student, is_unsigned = work.members[0], all(each.account.system == UNSIGNED for each in work.uploads)
        is_not_in_sheet = bool(self.record.accounts) and not self.all_work.is_in_sheet(student)
        is_unknown = is_unsigned or self.people.has_class_list or is_not_in_sheet
        return work.is_held or (is_unknown and not student.was_listed)

    # What is the same for every member.

    def _of_work(self, work: Work) -> StudentResult:
        all_work, counted, rows = self.all_work, work.counted, self.submissions.rows_of(work)
        result = StudentResult("", "", Status.MISSING, notes=tuple(work.notes), is_held=work.is_held)
        result.attempts = tuple(self._attempts(work))
        result.group = tuple(each.student_id for each in work.members if work.is_group)
        result.group_account = work.group_account
        cause = self.waiting.get(work.student_id) or self.submissions.why_outdated(work)
        if counted is None:
            return replace(result, is_outdated=True, notes=(*result.notes, NOT_GRADED)) if cause else result
        scores, result.time = self.record.scores.get(counted.key, NO_SCORES), all_work.time_of(counted)
        failure = None if cause else scores.failure
        if failure and not failure.attention and not scores.row:
            notes = result.notes if work.is_held or work.compared else _as_read(result.notes)
            return replace(result, status=Status.UNREADABLE, notes=(failure, *notes))
        if not rows:
            result.status, result.notes = Status.NEEDS_ATTENTION, (*result.notes, failure or NOT_GRADED)
            return result
        shown = self.record.scores.get(self.submissions.attempts.get(rows[0], ""), NO_SCORES)
        self._add_marks(result, rows[0], shown)
        late_by = all_work.late_by(work, counted)
        result.late_penalty = round(self._penalty(result, rows[0], work.due, late_by), 2)
        result.hold_for(*self._variant_doubts(work, shown))
        if sum(map(self.submissions.is_marked, rows)) > 1:
            result.hold_for(MARKED_TWICE)
        return _outdated(result, cause, failure)

    def _attempts(self, work: Work) -> Iterator[AttemptResult]:
        for number, each in enumerate(work.attempts, 1):
            time, is_late = self.all_work.time_of(each), self.all_work.late_by(work, each) is not None
            total = self.record.scores.get(each.key, NO_SCORES).total
            yield AttemptResult(number, time, total, each is work.counted, is_late, each.is_draft)

    def _without_work(self, student: Student) -> StudentResult:
        result, cause = StudentResult("", "", Status.MISSING), self.waiting.get(student.student_id, "")
        row = self.submissions.foreign.get(student.key, "")
        if (parts := self.submissions.parts.get(row)) and student.key not in self.all_work.withdrawn:
            result.time = time = parts[0].timestamp and parts[0].timestamp.replace(tzinfo=UTC)
            due = self.all_work.due_of(student)
            late_by = time - due if time and due and self.all_work.deadline.is_late(time, due) else None
            self._add_marks(result, row, NO_SCORES)
            result.late_penalty = round(self._penalty(result, row, due, late_by), 2)
            return _outdated(result, cause)
        match self.imported.get(student.key):
            case "excused":
                return replace(result, status=Status.EXCUSED)
            case float() | int() as points:
                return replace(result, status=Status.GRADED, given_grade=points)
        return replace(result, status=Status.NEEDS_ATTENTION, notes=(NOT_GRADED,)) if cause else result

    def _add_marks(self, result: StudentResult, row: str, scores: AttemptScores) -> None:
        result.marks = tuple(self._mark(item, row, scores) for item in self.record.items)
        is_marked = not any(mark.is_pending for mark in result.marks)
        result.status = Status.GRADED if is_marked else Status.NEEDS_MARKING
        result.comments, result.stored_as = self.submissions.comments[row], self.submissions.ids[row]
        result.student_notes = {name: each.notes for name, each in scores.notebooks.items()}
        result.variants = {name: each.variant for name, each in scores.notebooks.items() if each.variant}
        result.fingerprint = scores.saved
        result.notes += (*_notebook_notes(result.student_notes), *_mark_notes(result.marks))
        flagged = (each.notebook for each in self.submissions.parts[row] if each.flagged)
        result.hold_for(*(f"{notebook} is flagged in formgrader." for notebook in flagged))

    def _mark(self, item: Item, row: str, scores: AttemptScores) -> Mark:
        if (grade := self.submissions.grades[row].get((item.notebook, item.name))) is None:
            return Mark(item, None, is_pending=True)
        notebook = scores.notebooks.get(item.notebook)
        score = notebook.scores.get(item.name) if notebook else None
        # Plain nbgrader may have graded again since, and then our explanation no longer holds.
        verdict = score.verdict if score and score.points == grade.auto_score else None
        points = grade.auto_score if grade.manual_score is None else grade.manual_score
        if points is not None:
            points = round(points + (grade.extra_credit or 0), 4)
        details = stored_mark(grade.body, grade.manual_score).details(self.rubrics.get(grade.cell_id, ()))
        is_pending = grade.needs_manual_grade or points is None or bool(details.new_items)
        return Mark(item, points, verdict, grade.manual_score is not None, is_pending, details)

    def _penalty(
        self, result: StudentResult, row: str, due: datetime | None, late_by: timedelta | None
    ) -> float:
        if self.record.lms_penalises or (due and late_by is None):
            return 0.0
        if due:
            earned = sum(mark.counted for mark in result.marks)
            max_points = sum(item.max_points for item in self.record.items)
            return self.all_work.deadline.penalty(late_by or timedelta(0), earned, max_points)
        # By the due date, the extension and the late-submission plug-in of nbgrader itself.
        due, extension = self.all_work.other_due, self.submissions.parts[row][0].extension or timedelta(0)
        if not (due and result.time and (seconds := (result.time - due - extension).total_seconds()) > 0):
            return 0
        penalty, scores = self._late_plugin.late_submission_penalty, result.points_by_notebook.values()
        return sum(min(max(penalty(result.work_id, each, seconds) or 0, 0), each) for each in scores)

    @cached_property
    def _late_plugin(self) -> Any:
        from nbgrader.preprocessors import AssignLatePenalties  # Slow to import, and seldom needed.

        config = self.submissions.course.config
        return AssignLatePenalties(config=config, log=QUIET).plugin_class(config=config, log=QUIET)

    def _variant_doubts(self, work: Work, scores: AttemptScores) -> Iterator[str]:
        """A new roster changes these with no regrade."""
        variants, student, account = self.record.variants, work.members[0], work.uploads[-1].account
        # With no roster, most systems give only a number of their own, which no student would type.
        is_known = work.is_group or student.was_listed or not account.is_from_lms or lms.is_login(account)
        own = {each.student_id: variants.of(each.student_id) for each in work.members}
        # An id that they had before was their own when they typed it.
        typed = {each.key[1] for attempt in work.uploads for each in attempt.typed}
        earlier = (old for each in work.members for old in each.former_ids if id_key(old) in typed)
        allowed = {"", *own.values(), *map(variants.of, earlier)}
        for variant in dict.fromkeys(each.variant for each in scores.notebooks.values()):
            if is_known and all(own.values()) and variant not in allowed:
                theirs = " and ".join(f"{each} selects `{name}`" for each, name in own.items())
                text = f"Graded on the variant `{variant}`, which the typed id selects, but {theirs}."
                yield f"{text} The id may be mistyped, or the work may be another student's."
        for notebook in (each for each in scores.notebooks.values() if each.fits_variants):
            other, fitting = max(notebook.fits_variants.items(), key=lambda each: len(each[1]))
            text = f"Wrong for the variant `{notebook.variant}`, but right for `{other}`"
            cause = "The id may have been changed after the work was done, or the answers may be copied."
            yield f"{text}: {', '.join(fitting)}. {cause}"

    # What is one student's own.

    def _personal(self, student: Student, shared: StudentResult, work: Work | None) -> StudentResult:
        all_work, result = self.all_work, replace(shared)
        if excuses := all_work.decisions_on(student, "excuse"):
            result = StudentResult("", "", Status.EXCUSED, notes=(Note(f"Excused {excuses[-1].signature}"),))
            result.group, result.group_account = shared.group, shared.group_account
        result.student_id, result.name = student.student_id, student.name
        result.key, result.ids, result.accounts = student.key, student.ids, all_work.accounts_of(student)
        result.due = work.due if work else all_work.due_of(student)
        result.needs_roster = student.key in self.in_need_of_roster
        if excuses:
            return result
        result.notes += tuple(all_work.notes.get(student.key, ()))
        if len(result.group) > 1:
            result.notes += (Note(f"Group work of {', '.join(result.group)}."),)
        for decision in all_work.decisions_on(student, "grade")[-1:]:
            _grade_by_hand(result, decision, work)
        for decision in all_work.decisions_on(student, "adjust")[-1:]:
            _adjust(result, decision)
        members = work.members if work else [student]
        _settle(result, [each for member in members for each in all_work.decisions_on(member, "dismiss")])
        if result.status is Status.MISSING and result.due and self.complete_until:
            is_certain = not self.has_unowned_work and student.key not in all_work.may_have_work
            result.is_overdue = is_certain and all_work.deadline.is_late(self.complete_until, result.due)
        return result


def _grade_by_hand(result: StudentResult, decision: Decision, work: Work | None) -> None:
    given, known = f"grade of {decision.points:g} was given {decision.signature}", decision.attempts
    is_new = work and known is not None and any(each.key not in known for each in work.attempts)
    if result.marks or is_new or NOT_GRADED in result.notes:
        result.hold_for(f"Work has come in since a {given} That grade is not used.")
    else:
        result.notes = (*(result.notes if result.is_held else _as_read(result.notes)), Note(f"A {given}"))
        result.status, result.given_grade = Status.GRADED, decision.points


def _adjust(result: StudentResult, decision: Decision) -> None:
    points, before, now = decision.points or 0, decision.auto_score, adjusted_score(result)
    if now is None:
        result.notes += (Note(f"An adjustment of {points:+g} is not used, as there is no total."),)
        return
    result.adjustment, result.adjustment_reason = points, decision.reason
    result.notes += (Note(f"The total is adjusted by {points:+g}, {decision.signature}"),)
    if before is not None and before != now:
        command = f"course decide {decision.assignment} {result.student_id} --adjust {points:g}"
        text = f"The score has gone from {before:g} to {now:g} since the adjustment of {points:+g}."
        result.hold_for(f"{text} To keep that: `{command}`. To drop it, add --undo.")


def adjusted_score(result: StudentResult) -> float | None:
    """What an adjustment is made to. If that moves, the reason for the adjustment may be gone."""
    return result.auto_score if result.marks else result.given_grade


def _settle(result: StudentResult, dismissals: Sequence[Decision]) -> None:
    """Only notes that were read are dismissed. Reading gives no score that is missing, old or held."""
    is_flagged = any(mark.details.come_back for mark in result.marks)
    can_be_dismissed = result.is_checked and result.gets_feedback and not is_flagged
    notes = list(result.notes)
    for decision in dismissals:
        if can_be_dismissed and any(note.attention and note.text in decision.notes for note in notes):
            notes = [Note(note.text) if note.text in decision.notes else note for note in notes]
            notes.append(Note(f"Read and dismissed {decision.signature}"))
    result.notes = tuple(sorted(notes, key=lambda note: not note.attention))
    if any(note.attention for note in notes):
        result.status, result.can_be_dismissed = Status.NEEDS_ATTENTION, can_be_dismissed


def _notebook_notes(by_notebook: Mapping[str, tuple[Note, ...]]) -> Iterator[Note]:
    """Each note once, with its notebook's name where that is not already plain."""
    for note in dict.fromkeys(note for notes in by_notebook.values() for note in notes):
        names = [name for name, notes in by_notebook.items() if note in notes]
        is_plain = len(names) == len(by_notebook) or names[0] in note.text
        yield note if is_plain else Note(f"{names[0]}: {note.text}", note.attention)


def _mark_notes(marks: Sequence[Mark]) -> Iterator[Note]:
    faults: dict[str, list[str]] = defaultdict(list)
    for mark in marks:
        if mark.points is None and (mark.verdict or not mark.item.is_manual):
            faults[mark.verdict.message if mark.verdict else "Grade again."].append(mark.item.column)
    for cause, names in faults.items():
        yield Note(f"No score for {', '.join(names)}. {cause}", attention=True)
    if later := [mark.item.column for mark in marks if mark.details.come_back]:
        yield Note(f"A marker wants to come back to {', '.join(later)}.", attention=True)
    if again := [mark.item.column for mark in marks if mark.is_by_hand and mark.is_pending]:
        text = "Not in the total. Mark again, as the answer, its points or its rubric changed after marking"
        yield Note(f"{text}: {', '.join(again)}.")


def _outdated(result: StudentResult, cause: str, failure: Note | None = None) -> StudentResult:
    if cause or failure:
        advice = failure.text if failure else f"{cause}: run `course grade` again."
        result.is_outdated = True
        result.hold_for(f"The scores are from an earlier run. {advice}")
    return result


def _as_read(notes: Iterable[Note]) -> list[Note]:
    return [Note(note.text) for note in notes]
