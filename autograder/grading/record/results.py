"""Each student's result, from the record, the marks and the instructor's files. Nothing is written."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import cached_property
from pathlib import Path
from typing import Any

from nbgrader import api

from autograder import lms
from autograder.base.files import digest
from autograder.base.names import id_key
from autograder.core.course import QUIET, Course
from autograder.core.model import FOLDER, UNSIGNED, Account, Note
from autograder.core.record import Attempt, AttemptScores, Student
from autograder.core.results import AttemptResult, ClassResults, Item, Mark, Status, StudentResult
from autograder.core.rubric import MarkDetails
from autograder.grading.intake.attempts import attempts_folder
from autograder.grading.intake.works import AllWork, Work
from autograder.grading.record.marks import mark_details

ASIDE = "-aside-"  # In nbgrader's id of work that is set aside, and whose id other work has taken.
MARKER = ".attempt"  # In a folder of graded notebooks: the attempt's key, its fingerprint, and their digest.
NOT_GRADED = Note("Not graded yet: run `course grade` for the whole class.", attention=True)


def marker_in(folder: Path) -> str:
    return (folder / MARKER).read_text(errors="replace") if (folder / MARKER).is_file() else ""


def other_attempts_folder(course: Course, name: str, attempt: str) -> Path:
    """Where the graded notebooks of an attempt lie while autograded/ shows another."""
    return attempts_folder(course, name) / "graded" / attempt


class SubmissionRows:
    """nbgrader's rows for one assignment, read in a few queries. A `row` is the id of a submission."""

    def __init__(self, gradebook: api.Gradebook, all_work: AllWork) -> None:
        work, sheet, grade, comment = api.SubmittedAssignment, api.SubmittedNotebook, api.Grade, api.Comment
        self.all_work, name = all_work, all_work.name

        def query(*columns: Any) -> Any:
            selected = gradebook.db.query(work.id.label("row"), api.Notebook.name.label("notebook"), *columns)
            joined = (
                selected.select_from(work).join(work.assignment).join(work.notebooks).join(sheet.notebook)
            )
            return joined.filter(api.Assignment.name == name)

        found = (
            gradebook.db.query(work.id, work.student_id)
            .join(work.assignment)
            .filter(api.Assignment.name == name)
        )
        self.ids: dict[str, str] = {each.id: each.student_id for each in found}
        self.by_id = {student_id: row for row, student_id in self.ids.items()}
        self.attempts = {
            each.row: key for key, each in all_work.assignment.scores.items() if each.row in self.ids
        }
        self.sheets: dict[str, list[Any]] = defaultdict(list)
        for each in query(
            sheet.id, work.timestamp, work.extension, sheet.flagged, sheet.late_submission_penalty
        ):
            self.sheets[each.row].append(each)
        self.grades: dict[str, dict[tuple[str, str], Any]] = defaultdict(dict)
        points = (grade.auto_score, grade.manual_score, grade.extra_credit, grade.needs_manual_grade)
        for each in query(api.BaseCell.name, *points).join(sheet.grades).join(grade.cell):
            self.grades[each.row][each.notebook, each.name] = each
        self.comments: dict[str, dict[str, dict[str, str]]] = defaultdict(lambda: defaultdict(dict))
        comments = query(api.BaseCell.name, comment.manual_comment).join(sheet.comments).join(comment.cell)
        for each in comments.filter(comment.manual_comment != ""):
            self.comments[each.row][each.notebook][each.name] = each.manual_comment
        self.foreign = self._graded_by_nbgrader(gradebook)

    def of(self, work: Work) -> list[str]:
        """Several, if work graded apart turned out to be one student's. The one in use is first."""
        scores = self.all_work.assignment.scores
        rows = [scores[each.key].row for each in reversed(work.uploads) if each.key in scores]
        rows = [each for each in rows if each in self.ids] or [
            self.foreign[key] for key in work.keys if key in self.foreign
        ]
        return sorted(rows, key=lambda row: self.ids[row] != work.student_id)

    def is_marked(self, row: str) -> bool:
        return bool(self.comments[row]) or any(
            each.manual_score is not None or each.extra_credit for each in self.grades[row].values()
        )

    def _graded_by_nbgrader(self, gradebook: api.Gradebook) -> dict[str, str]:
        """By student, the rows that show no attempt of ours, as in a gradebook that was adopted."""
        people, found = self.all_work.people, dict[str, str]()
        rows = {row: each for row, each in self.ids.items() if row not in self.attempts and ASIDE not in each}
        columns = (api.Student.id, api.Student.first_name, api.Student.last_name)
        names = {
            key: " ".join(filter(None, name)) for key, *name in (gradebook.db.query(*columns) if rows else ())
        }
        for row, student_id in rows.items():
            student = people.only(people.known_as(student_id) - found.keys())
            student = student or people.add(student_id, account=Account(FOLDER, student_id))
            student.name = student.name or names.get(student_id, "")
            found[self.all_work.student(student.key).key] = row
        return found


class Freshness:
    """Which stored scores still hold. `key` is that of all that the assignment is graded by."""

    def __init__(self, course: Course, all_work: AllWork, key: str) -> None:
        self.course, self.all_work, self.key = course, all_work, key
        self.scores = all_work.assignment.scores
        self.counted = {work.counted.key for work in all_work.works if work.counted}

    def fingerprint(self, work: Work, attempt: Attempt) -> str:
        folders = (each.folders[-1] for each in (attempt, *self.all_work.before(work, attempt)))
        # With no id typed, the student's own id selects the variant.
        is_by_id = self.all_work.assignment.variants.names and not any(
            each.student_id for each in attempt.typed
        )
        return digest([self.key, work.student_id if is_by_id else "", *folders])[:32]

    def needed(self, work: Work) -> list[Attempt]:
        return [each for each in work.attempts if each is work.counted or each in work.compared]

    def why_outdated(self, work: Work, rows: SubmissionRows) -> str:
        if work.counted is None:
            return ""
        if not all(self._is_current(work, each) for each in self.needed(work)):
            return "The work or its checks have changed since"
        scores = self.scores[work.counted.key]
        if scores.failure:
            return ""
        if scores.row not in rows.of(work)[:1]:
            return "Another attempt counts now"
        if scores.points != {key: each.auto_score for key, each in rows.grades[scores.row].items()}:
            return "nbgrader's own Autograde has changed them since"
        marker = marker_in(self.course.autograded(rows.ids[scores.row], self.all_work.name)).split()
        is_its_own = marker[:1] == [work.counted.key] and {scores.fingerprint, scores.saved} & set(marker)
        return "" if is_its_own or not marker else "The graded notebooks are another run's"

    def to_grade(self, work: Work, rows: SubmissionRows, timeout: float) -> Iterator[Attempt]:
        """What is outdated, and what a second try, more time or a deleted file gives a reason to grade."""
        for attempt in self.needed(work):
            scores = self.scores.get(attempt.key, AttemptScores())
            notebooks = {} if scores.failure else scores.notebooks
            may_have_been_stopped = any(note.attention for each in notebooks.values() for note in each.notes)
            name, is_counted = self.all_work.name, attempt is work.counted
            folder = self.course.autograded(work.student_id, name) if is_counted else None
            if (
                not self._is_current(work, attempt)
                or scores.is_worth_retrying
                or (may_have_been_stopped and timeout > scores.timeout)
                or (folder and not all((folder / f"{each}.ipynb").exists() for each in notebooks))
                or (is_counted and self.why_outdated(replace(work, compared=[]), rows))
            ):
                yield attempt

    def can_be_shown(self, work: Work, attempt: Attempt, questions: Mapping[str, Collection[str]]) -> bool:
        if not self._is_current(work, attempt) or (scores := self.scores[attempt.key]).failure:
            return False
        return all(question in questions.get(notebook, ()) for notebook, question in scores.points)

    def _is_current(self, work: Work, attempt: Attempt) -> bool:
        return attempt.key in self.scores and self.scores[attempt.key].fingerprint == self.fingerprint(
            work, attempt
        )


def read_results(gradebook: api.Gradebook, freshness: Freshness, waiting: Mapping[str, str]) -> ClassResults:
    """`waiting` says, by student id, what has not been taken in yet."""
    return _Reading(gradebook, freshness, waiting).results()


def lateness_remarks(all_work: AllWork) -> list[str]:
    if all_work.assignment.lms_penalises:
        return ["The LMS takes a late penalty of its own, so none is taken here."]
    # Where the LMS marks late work, each late student has a note.
    untimed = sum(
        not (all_work.time_of(work.counted) or lms.marks_late(work.counted.account))
        for work in all_work.works
        if work.counted and work.due
    )
    text = (
        f"No reliable submission time for {untimed} of the students, so they get no late penalty. "
        "Give the LMS's worksheet with --worksheet FILE, or a sheet of ids and times with --times FILE."
    )
    return [text] if untimed else []


class _Reading:
    def __init__(self, gradebook: api.Gradebook, freshness: Freshness, waiting: Mapping[str, str]) -> None:
        self.freshness, self.waiting, self.all_work = freshness, waiting, freshness.all_work
        self.people, self.record, self.deadline = (
            self.all_work.people,
            self.all_work.assignment,
            self.all_work.deadline,
        )
        self.rows, self.details = (
            SubmissionRows(gradebook, self.all_work),
            mark_details(gradebook, self.record.name),
        )
        self.imported = {self.people[key].key: each for key, each in (self.record.imported or {}).items()}
        self.max_points = sum(item.max_points for item in self.record.items)
        self.has_unowned_work = self._has_unowned_work()
        # One student's work by e-mail says nothing about what the others have handed in since.
        most = max((each.senders for each in self.record.deliveries), default=0)
        self.complete_until = max(
            (each.taken for each in self.record.deliveries if 2 * each.senders >= most > 0), default=None
        )

    def results(self) -> ClassResults:
        all_work, record, students = self.all_work, self.record, dict[str, StudentResult]()
        for work in all_work.works:
            shared = self._of_work(work)
            students |= {each.key: self._personal(each, shared, work) for each in work.members}
        for student in self._others():
            if student.key not in students:
                students[student.key] = self._personal(student, self._without_work(student), None)
        known = {each.student_id for each in students.values()}
        newcomers = [
            StudentResult(each, "", Status.NEEDS_ATTENTION, notes=(NOT_GRADED,), key=each)
            for each in self.waiting.keys() - known
        ]
        unowned = dict.fromkeys(
            [*(note for each in record.unowned.values() for note in each), *all_work.set_aside]
        )
        counted = (record.scores[key] for key in self.freshness.counted if key in record.scores)
        return ClassResults(
            record.name,
            record.items,
            tuple(sorted([*students.values(), *newcomers], key=lambda each: each.student_id)),
            variants=record.variants.names,
            unowned=tuple(unowned),
            has_unowned_work=self.has_unowned_work,
            unconfined=max((each.unconfined for each in counted), default=""),
            is_imported=record.imported is not None,
        )

    def _others(self) -> Iterator[Student]:
        """Those who have a row even with no work."""
        people, all_work = self.people, self.all_work
        for student in people.students.values():
            if student.same_as or people.has_left(student) or all_work.student(student.key) is not student:
                continue
            is_in_sheet = not people.has_class_list and all_work.is_in_sheet(student)
            is_named = student.key in self.rows.foreign or student.key in self.imported
            if (
                student.is_listed
                or is_in_sheet
                or is_named
                or all_work.decisions_on(student, "grade", "excuse")
            ):
                yield student

    def _has_unowned_work(self) -> bool:
        def is_unowned(work: Work) -> bool:
            student, is_unsigned = (
                work.members[0],
                all(each.account.system == UNSIGNED for each in work.uploads),
            )
            is_unknown = (
                is_unsigned
                or self.people.has_class_list
                or (self.record.accounts and not self.all_work.is_in_sheet(student))
            )
            return work.is_held or bool(is_unknown and not student.was_listed)

        return any(map(is_unowned, self.all_work.works)) or any(
            note.attention for each in self.record.unowned.values() for note in each
        )

    # What is the same for every member.

    def _of_work(self, work: Work) -> StudentResult:
        all_work, counted, rows = self.all_work, work.counted, self.rows.of(work)
        attempts = tuple(
            AttemptResult(
                number,
                all_work.time_of(each),
                self.record.scores.get(each.key, AttemptScores()).total,
                each is counted,
                all_work.late_by(work, each) is not None,
                each.is_draft,
            )
            for number, each in enumerate(work.attempts, 1)
        )
        group = tuple(each.student_id for each in work.members) if work.is_group else ()
        result = StudentResult(
            "",
            "",
            Status.MISSING,
            notes=tuple(work.notes),
            group=group,
            group_account=work.group_account,
            is_held=work.is_held,
            attempts=attempts,
        )
        cause = self.waiting.get(work.student_id) or self.freshness.why_outdated(work, self.rows)
        if counted is None:
            return _noted(replace(result, is_outdated=True), NOT_GRADED) if cause else result
        scores = self.record.scores.get(counted.key, AttemptScores())
        failure = None if cause else scores.failure
        result = replace(result, time=all_work.time_of(counted))
        if failure and not failure.attention and not scores.row:
            notes = result.notes if work.is_held or work.compared else map(_as_read, result.notes)
            return replace(result, status=Status.UNREADABLE, notes=(failure, *notes))
        if not rows:
            return _noted(replace(result, status=Status.NEEDS_ATTENTION), failure or NOT_GRADED)
        shown = self.record.scores.get(self.rows.attempts.get(rows[0], ""), AttemptScores())
        result = self._scored(result, rows[0], shown, work.due, all_work.late_by(work, counted))
        result = _noted(result, *self._variant_notes(work, shown))
        if sum(map(self.rows.is_marked, rows)) > 1:
            result = _noted(
                result,
                Note(
                    "This work was marked twice, under two ids. The other marks are kept, and do not count.",
                    True,
                ),
            )
        return _outdated(result, failure.text if failure else cause and f"{cause}: run `course grade` again.")

    def _without_work(self, student: Student) -> StudentResult:
        result, cause = StudentResult("", "", Status.MISSING), self.waiting.get(student.student_id)
        if (
            (row := self.rows.foreign.get(student.key))
            and self.rows.sheets[row]
            and student.key not in self.all_work.withdrawn
        ):
            stamp, due = self.rows.sheets[row][0].timestamp, self.all_work.due_of(student)
            time = stamp and stamp.replace(tzinfo=UTC)
            late_by = time - due if time and due and self.deadline.is_late(time, due) else None
            result = self._scored(replace(result, time=time), row, AttemptScores(), due, late_by)
            return _outdated(result, cause and f"{cause}: run `course grade` again.")
        match self.imported.get(student.key):
            case "excused":
                return replace(result, status=Status.EXCUSED)
            case float() | int() as points:
                return replace(result, status=Status.GRADED, given_grade=points)
        return _noted(replace(result, status=Status.NEEDS_ATTENTION), NOT_GRADED) if cause else result

    def _scored(
        self,
        result: StudentResult,
        row: str,
        scores: AttemptScores,
        due: datetime | None,
        late_by: timedelta | None,
    ) -> StudentResult:
        marks = tuple(self._mark(item, row, scores) for item in self.record.items)
        by_notebook = {name: each.notes for name, each in scores.notebooks.items()}
        flags = [
            Note(f"{each.notebook} is flagged in formgrader.", True)
            for each in self.rows.sheets[row]
            if each.flagged
        ]
        result = replace(
            result,
            status=Status.NEEDS_MARKING if any(mark.is_pending for mark in marks) else Status.GRADED,
            marks=marks,
            comments=dict(self.rows.comments[row]),
            notes=(*result.notes, *_notebook_notes(by_notebook), *_mark_notes(marks), *flags),
            student_notes=by_notebook,
            fingerprint=scores.saved,
            stored_as=self.rows.ids[row],
            variants={name: each.variant for name, each in scores.notebooks.items() if each.variant},
        )
        if self.record.lms_penalises or (due and late_by is None):
            return result
        earned = sum(mark.counted for mark in marks)
        penalty = (
            self.deadline.penalty(late_by or timedelta(0), earned, self.max_points)
            if due
            else self._nbgraders_penalty(result, row)
        )
        return replace(result, late_penalty=round(penalty, 2))

    def _nbgraders_penalty(self, result: StudentResult, row: str) -> float:
        """By the due date, the extension and the late-submission plug-in of nbgrader itself."""
        due, extension = self.all_work.other_due, self.rows.sheets[row][0].extension or timedelta(0)
        if not (due and result.time and (seconds := (result.time - due - extension).total_seconds()) > 0):
            return 0
        scores: dict[str, float] = defaultdict(float)
        for mark in result.marks:
            scores[mark.item.notebook] += mark.points or 0
        penalty = self._late_plugin.late_submission_penalty
        return sum(min(max(penalty(result.work_id, each, seconds) or 0, 0), each) for each in scores.values())

    @cached_property
    def _late_plugin(self) -> Any:
        from nbgrader.preprocessors import AssignLatePenalties  # Slow to import, and seldom needed.

        config = self.freshness.course.config
        return AssignLatePenalties(config=config, log=QUIET).plugin_class(config=config, log=QUIET)

    def _mark(self, item: Item, row: str, scores: AttemptScores) -> Mark:
        grade = self.rows.grades[row].get((item.notebook, item.name))
        if grade is None:
            return Mark(item, None, is_pending=True)
        score = (
            scores.notebooks[item.notebook].scores.get(item.name)
            if item.notebook in scores.notebooks
            else None
        )
        # Plain nbgrader may have graded again since, and then our explanation no longer holds.
        verdict = score.verdict if score and score.points == grade.auto_score else None
        points = grade.auto_score if grade.manual_score is None else grade.manual_score
        if points is not None:
            points = round(points + (grade.extra_credit or 0), 4)
        details = self.details.get((self.rows.ids[row], item.notebook, item.name)) or MarkDetails()
        is_pending = grade.needs_manual_grade or points is None or bool(details.new_items)
        return Mark(item, points, verdict, grade.manual_score is not None, is_pending, details)

    def _variant_notes(self, work: Work, scores: AttemptScores) -> Iterator[Note]:
        """A new roster changes these with no regrade."""
        variants, student, account = self.record.variants, work.members[0], work.uploads[-1].account
        # With no roster, most systems give only a number of their own, which no student would type.
        is_known = work.is_group or student.was_listed or not account.is_from_lms or lms.is_login(account)
        own = {each.student_id: variants.of(each.student_id) for each in work.members}
        # An id that they had before was their own when they typed it.
        typed = {each.key[1] for attempt in work.uploads for each in attempt.typed}
        earlier = {
            variants.of(old) for each in work.members for old in each.former_ids if id_key(old) in typed
        }
        used = dict.fromkeys(filter(None, (each.variant for each in scores.notebooks.values())))
        for variant in used if is_known and all(own.values()) else ():
            if variant not in {*own.values(), *earlier}:
                theirs = " and ".join(f"{each} selects `{name}`" for each, name in own.items())
                text = f"Graded on the variant `{variant}`, which the typed id selects, but {theirs}."
                yield Note(
                    f"{text} The id may be mistyped, or the work may be another student's.", attention=True
                )
        for notebook in scores.notebooks.values():
            if fitting := notebook.fits_variants:
                other = max(fitting, key=lambda name: len(fitting[name]))
                questions = ", ".join(fitting[other])
                text = f"Wrong for the variant `{notebook.variant}`, but right for `{other}`: {questions}."
                cause = "The id may have been changed after the work was done, or the answers may be copied."
                yield Note(f"{text} {cause}", attention=True)

    # What is one student's own.

    def _personal(self, student: Student, shared: StudentResult, work: Work | None) -> StudentResult:
        all_work = self.all_work
        result = replace(
            shared,
            student_id=student.student_id,
            name=student.name,
            key=student.key,
            ids=student.ids,
            accounts=all_work.accounts_of(student),
            due=work.due if work else all_work.due_of(student),
            needs_roster=student.key in self._in_need_of_roster,
        )
        result = _noted(result, *all_work.notes.get(student.key, ()))
        if len(result.group) > 1:
            result = _noted(result, Note(f"Group work of {', '.join(result.group)}."))
        if excuses := all_work.decisions_on(student, "excuse"):
            kept = {
                each: getattr(result, each)
                for each in ("key", "ids", "accounts", "group_account", "group", "due", "needs_roster")
            }
            return StudentResult(
                student.student_id,
                student.name,
                Status.EXCUSED,
                notes=(Note(f"Excused {excuses[-1].signature}"),),
                **kept,
            )
        result = self._adjusted(student, self._graded_by_hand(student, result, work))
        result = self._settled(result, work.members if work else [student])
        has_passed = bool(
            result.due and self.complete_until and self.deadline.is_late(self.complete_until, result.due)
        )
        is_certain = not self.has_unowned_work and student.key not in all_work.may_have_work
        return replace(result, is_overdue=result.status is Status.MISSING and has_passed and is_certain)

    @cached_property
    def _in_need_of_roster(self) -> set[str]:
        return self.people.in_need_of_roster()

    def _graded_by_hand(self, student: Student, result: StudentResult, work: Work | None) -> StudentResult:
        for decision in self.all_work.decisions_on(student, "grade")[-1:]:
            given = f"grade of {decision.points:g} was given {decision.signature}"
            known = decision.attempts
            is_new = (
                work is not None
                and known is not None
                and any(each.key not in known for each in work.attempts)
            )
            if result.marks or is_new or NOT_GRADED in result.notes:
                return _noted(result, Note(f"Work has come in since a {given} That grade is not used.", True))
            notes = (*(result.notes if result.is_held else map(_as_read, result.notes)), Note(f"A {given}"))
            return replace(result, status=Status.GRADED, given_grade=decision.points, notes=notes)
        return result

    def _adjusted(self, student: Student, result: StudentResult) -> StudentResult:
        for decision in self.all_work.decisions_on(student, "adjust")[-1:]:
            points, before, now = decision.points or 0, decision.auto_score, adjusted_score(result)
            if now is None:
                return _noted(
                    result, Note(f"An adjustment of {points:+g} is not used, as there is no total.")
                )
            result = replace(result, adjustment=points, adjustment_reason=decision.reason)
            result = _noted(result, Note(f"The total is adjusted by {points:+g}, {decision.signature}"))
            if before is not None and before != now:
                command = f"course decide {self.record.name} {student.student_id} --adjust {points:g}"
                text = f"The score has gone from {before:g} to {now:g} since the adjustment of {points:+g}."
                return _noted(
                    result, Note(f"{text} To keep that: `{command}`. To drop it, add --undo.", True)
                )
        return result

    def _settled(self, result: StudentResult, members: Iterable[Student]) -> StudentResult:
        """Only notes that were read are dismissed. Reading gives no score that is missing, old or held."""
        is_scored = all(mark.points is not None or mark.item.is_manual for mark in result.marks)
        is_flagged = any(mark.details.come_back for mark in result.marks)
        waits = result.is_held or result.is_outdated or result.status is Status.NEEDS_ATTENTION
        notes, can_be_dismissed = list(result.notes), is_scored and not is_flagged and not waits
        for decision in (each for one in members for each in self.all_work.decisions_on(one, "dismiss")):
            if can_be_dismissed and any(note.attention and note.text in decision.notes for note in notes):
                notes = [_as_read(note) if note.text in decision.notes else note for note in notes]
                notes.append(Note(f"Read and dismissed {decision.signature}"))
        is_in_doubt = any(note.attention for note in notes)
        return replace(
            result,
            status=Status.NEEDS_ATTENTION if is_in_doubt else result.status,
            notes=tuple(sorted(notes, key=lambda note: not note.attention)),
            can_be_dismissed=is_in_doubt and can_be_dismissed,
        )


def adjusted_score(result: StudentResult) -> float | None:
    """What an adjustment is made to. If that moves, the reason for the adjustment may be gone."""
    return result.auto_score if result.marks else result.given_grade


def _notebook_notes(by_notebook: Mapping[str, tuple[Note, ...]]) -> list[Note]:
    """Each note once, with its notebook's name where that is not already plain."""
    places: dict[Note, list[str]] = defaultdict(list)
    for notebook, notes in by_notebook.items():
        for note in notes:
            places[note].append(notebook)
    return [
        note
        if len(names) == len(by_notebook) or names[0] in note.text
        else Note(f"{names[0]}: {note.text}", note.attention)
        for note, names in places.items()
    ]


def _mark_notes(marks: Sequence[Mark]) -> list[Note]:
    faults: dict[str, list[str]] = defaultdict(list)
    for mark in marks:
        if mark.points is None and (mark.verdict or not mark.item.is_manual):
            faults[mark.verdict.message if mark.verdict else "Grade again."].append(mark.item.column)
    notes = [Note(f"No score for {', '.join(names)}. {cause}", True) for cause, names in faults.items()]
    if later := [mark.item.column for mark in marks if mark.details.come_back]:
        notes.append(Note(f"A marker wants to come back to {', '.join(later)}.", attention=True))
    if again := [mark.item.column for mark in marks if mark.is_by_hand and mark.is_pending]:
        text = "Not in the total. Mark again, as the answer, its points or its rubric changed after marking"
        notes.append(Note(f"{text}: {', '.join(again)}."))
    return notes


def _outdated(result: StudentResult, cause: str | None) -> StudentResult:
    note = Note(f"The scores are from an earlier run. {cause}", attention=True)
    return _noted(replace(result, is_outdated=True), note) if cause else result


def _as_read(note: Note) -> Note:
    return Note(note.text)


def _noted(result: StudentResult, *notes: Note) -> StudentResult:
    return replace(result, notes=(*result.notes, *notes)) if notes else result
