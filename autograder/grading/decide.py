"""Checking an instructor's decision against the class as it stands, and writing it down."""

import getpass
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from autograder.base.errors import CourseError
from autograder.base.names import folded, id_key, listing, safe_id
from autograder.core.course import Course
from autograder.core.results import ClassResults, Status, StudentResult
from autograder.grading.export import current_results, require_graded
from autograder.grading.record.database import open_gradebook
from autograder.grading.record.reading import can_be_dismissed, subject_of, withdrawn, work_of
from autograder.grading.record.records import StudentRecord, student_records
from autograder.lms.decisions import Action, Decision, change_decisions, load_decisions
from autograder.lms.roster import load_roster

MAX_REASON = 1000


def decide(
    course: Course, name: str, student: str, action: Action, *, points: float | None = None, **signed: str
) -> Decision:
    """`signed` is `by` and `reason`. It takes the place of an earlier decision of its kind."""
    with _open(course, name, action) as state:
        student = state.find(student)
        student = state.work_id(student) if action == "withdraw" else student
        _check(state, student, action, points, signed.get("reason", ""))
        earlier = state.decisions_on(student, action)
        notes = [note for each in earlier for note in each.notes]
        if action == "dismiss":
            notes += [note.text for note in state.students[student].notes if note.attention]
        decision = state.decision(action, student, points=points, notes=notes, **signed)
        change_decisions(course, add=[decision], remove=earlier)
    return decision


def reassign(
    course: Course, name: str, source: str, target: str, *, swap: bool = False, **signed: str
) -> str:
    """Returns the id that the work now has. Giving work to its present id confirms whose it is."""
    with _open(course, name, "reassign") as state:
        source, target = state.work_id(state.find(source)), state.find_or_new(target)
        moves = {source: target}
        if swap:
            moves[state.work_id(target)] = source
        elif target != source and target in state.withdrawn:
            moves[target] = state.unused_id(f"{target}-withdrawn")
        elif target != source and state.has_work(target):
            raise CourseError(
                f"{target} already has work for {name}, so nothing was changed. Set that aside first with "
                f"`course withdraw {name} {target}`, or exchange the two with --swap."
            )
        earlier = [each for old in moves for each in state.decisions_on(old, "reassign")]
        # The first id is kept: it says whose place the work came from.
        first = {work_of(each, state.records): each.student for each in earlier}
        added = [
            state.decision("reassign", old, to=new, **signed).model_copy(
                update={"student": first.get(old, old)}
            )
            for old, new in moves.items()
        ]
        change_decisions(course, add=added, remove=earlier)
    return target


def undo(course: Course, name: str, student: str, *actions: Action) -> list[Decision]:
    with _open(course, name, "undo") as state:
        student = state.find(student)
        if not (found := [each for action in actions for each in state.decisions_on(student, action)]):
            raise CourseError(f"There is no such decision about {student} in {name}, so nothing was undone.")
        for each in [each for each in found if each.action == "reassign" and each.student != each.to]:
            # Whatever work was given its old id must go back too, or two would have that id.
            found += [other for other in state.decisions_on(each.student, "reassign") if other not in found]
        change_decisions(course, remove=found)
    return found


@dataclass(frozen=True)
class _State:
    course: Course
    results: ClassResults
    records: dict[str, StudentRecord]
    decisions: list[Decision]

    @property
    def students(self) -> dict[str, StudentResult]:
        return {each.student_id: each for each in self.results.students}

    @property
    def withdrawn(self) -> dict[str, Decision]:
        return withdrawn(self.decisions, self.records)

    def find(self, typed: str) -> str:
        if not (found := self._alike(typed)):
            known = listing(sorted(self.students))
            raise CourseError(
                f"Nobody in {self.results.assignment} has the id {typed}. The ids are: {known}."
            )
        return found

    def find_or_new(self, typed: str) -> str:
        if load_roster(self.course):
            return self.find(typed)
        if not typed or safe_id(typed) != typed:
            raise CourseError(f"The id “{typed}” cannot be a folder's name. Try {safe_id(typed)}.")
        return self._alike(typed) or typed

    def unused_id(self, wanted: str) -> str:
        return self.unused_id(f"{wanted}-again") if self._alike(wanted) else wanted

    def has_work(self, student: str) -> bool:
        result = self.students.get(student)
        return student in self.records or bool(result and (result.group or result.marks))

    def work_id(self, student: str) -> str:
        work_id = self.students[student].work_id if student in self.students else student
        if work_id not in self.records or not self.records[work_id].senders:
            raise CourseError(f"{student} has handed in nothing for {self.results.assignment}.")
        return work_id

    def decisions_on(self, student: str, action: Action) -> list[Decision]:
        of_this_kind = [each for each in self.decisions if each.action == action]
        if action in ("withdraw", "reassign"):
            work_id = self.students[student].work_id if student in self.students else student
            return [each for each in of_this_kind if work_of(each, self.records) == work_id] or [
                each for each in of_this_kind if action == "withdraw" and each.student == student
            ]
        return [each for each in of_this_kind if subject_of(each, self.students, self.records) == student]

    def decision(self, action: Action, student: str, *, by: str = "", **details: Any) -> Decision:
        work_id = self.students[student].work_id if student in self.students else student
        record = self.records.get(work_id, StudentRecord())
        return Decision(
            action=action,
            assignment=self.results.assignment,
            student=student,
            by=by or getpass.getuser(),
            at=datetime.now().astimezone().replace(microsecond=0),
            senders=list(record.senders),
            uploads=record.uploads,
            **details,
        )

    def _alike(self, typed: str) -> str:
        """The id as the work folder spells it, or "" if it has none like this."""
        ids = {*self.students, *self.records}
        for key in (str, folded, id_key):
            if len(found := [each for each in ids if key(each) == key(typed)]) == 1:
                return found[0]
        return ""


@contextmanager
def _open(course: Course, name: str, action: str) -> Iterator[_State]:
    require_graded(course, name)
    with open_gradebook(course, f"{action} {name}") as gradebook:
        results = current_results(gradebook, course, name)
        yield _State(course, results, student_records(gradebook, name), load_decisions(course, name))


def _check(state: _State, student: str, action: Action, points: float | None, reason: str) -> None:
    result, maximum = state.students.get(student), state.results.max_points
    if len(reason) > MAX_REASON:
        raise CourseError(f"A reason may have at most {MAX_REASON:,} characters.")
    if result is None and action != "withdraw":
        raise CourseError(f"The work of {student} is set aside, and they are not on the roster.")
    if result is None:
        return
    if action == "grade" and result.marks:
        raise CourseError(f"The work of {student} has scores. Use --adjust, or withdraw the work first.")
    elif action == "grade" and not 0 <= (points or 0) <= maximum:
        raise CourseError(f"A grade must be from 0 to {maximum:g}, not {points:g}.")
    elif action == "adjust" and not result.marks:
        raise CourseError(f"{student} has no total to adjust. To give one by hand, use --grade.")
    elif action == "adjust" and not abs(points or 0) <= maximum:
        raise CourseError(f"An adjustment must be from -{maximum:g} to {maximum:g}, not {points:g}.")
    elif action == "dismiss" and result.status is not Status.NEEDS_ATTENTION:
        raise CourseError(f"{student} does not need attention: the status is {result.status}.")
    elif action == "dismiss" and not can_be_dismissed(result):
        notes = " ".join(note.text for note in result.notes if note.attention)
        raise CourseError(f"{student} needs more than reading, so nothing was dismissed. {notes}")
