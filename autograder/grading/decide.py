"""Checking an instructor's decision against the class as it stands, and writing it down."""

import getpass
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from typing import Any

from nbgrader import api

from autograder.base.errors import CourseError
from autograder.base.names import listing, safe_id
from autograder.core.course import Course
from autograder.core.exchange import take_back_feedback
from autograder.core.record import Attempt, Student
from autograder.core.results import Status, StudentResult
from autograder.grading.export import open_intake, remove_term_outputs, require_graded, results_of
from autograder.grading.intake.owners import Work
from autograder.grading.intake.people import is_same_student
from autograder.grading.record.database import open_gradebook, save_record
from autograder.grading.record.results import adjusted_score
from autograder.lms.decisions import ABOUT_ATTEMPTS, Action, Decision, save_decisions, with_changes

MAX_REASON = 1000


def decide(course: Course, name: str, student: str, action: Action, **details: Any) -> Decision:
    """`details` are `points` or `attempt`, `by` and `reason`. It replaces an earlier decision of its kind."""
    with _open(course, name, action) as state:
        who = state.find(student)
        earlier, uploads = state.decisions_on(who, action), state.uploads(who)
        if action == "withdraw":
            if earlier and not uploads:
                return earlier[-1]
            details["attempts"], earlier = _keys(state.work(who).uploads), []
        elif action == "choose":
            attempts, number = state.work(who).attempts, details["attempt"]
            if not 1 <= number <= (last := len(attempts)):
                raise CourseError(f"{who.student_id} has no attempt {number}. Choose from 1 to {last}.")
            details |= {"chosen": attempts[number - 1].key, "attempts": _keys(uploads)}
        else:
            result = state.result(who)
            _check(result, action, details.get("points") or 0, state.results.max_points)
            if action == "grade":
                details["attempts"] = _keys(uploads)
            elif action == "adjust":
                details["auto_score"] = adjusted_score(result)
            elif action == "dismiss":
                read = [note for each in earlier for note in each.notes]
                read += [each.text for each in result.notes if each.attention]
                details["notes"] = list(dict.fromkeys(read))
        state.change(add=[decision := state.decision(action, who, **details)], remove=earlier)
    return decision


def reassign(course: Course, name: str, source: str, target: str, *, swap: bool = False, **why: str) -> str:
    """Returns the id that the work now has. Giving work to its present id confirms whose it is.

    The same command again changes nothing, so that it can finish what Ctrl-C has stopped.
    """
    with _open(course, name, "reassign") as state:
        people, all_work = state.people, state.all_work
        # With no class list, any new id will do.
        known = state.find(target) if people.has_class_list or people.find(target) else None
        if not known and safe_id(target) != target:
            raise CourseError(f"The id “{target}” cannot be a folder's name. Try {safe_id(target)}.")
        if known and (named := people.find(source)) and state.was_given(named, known, swap=swap):
            return known.student_id
        uploads = state.work(giver := state.find(source)).uploads
        is_same, receiver = not swap and is_same_student(giver, known, uploads), known or people.add(target)
        moves, accounts = [(giver, receiver, uploads)], {each.account.key for each in uploads}
        if swap:
            moves.append((receiver, giver, state.work(receiver).uploads))
        # What came through the same accounts is that same work, or an earlier attempt at it.
        elif any(each.account.key not in accounts for each in state.uploads(receiver)):
            raise CourseError(
                f"{receiver.student_id} already has work for {name}, so nothing was changed. Set that aside "
                f"first with `course withdraw {name} {receiver.student_id}`, or exchange the two with --swap."
            )
        added, earlier = [], []
        for old, new, moved in moves:
            details = {"to": new.student_id, "to_key": new.key, "is_swap": swap, "is_same_student": is_same}
            added.append(state.decision("reassign", old, attempts=_keys(moved), **details, **why))
            # Work that goes on from a new id must not leave its sender under that id.
            earlier += all_work.decisions_about(moved, "reassign")
        state.change(add=added, remove=earlier)
    return receiver.student_id


def undo(course: Course, name: str, student: str, *actions: Action) -> list[Decision]:
    with _open(course, name, "undo") as state:
        who = state.find(student)
        if not (found := [each for action in actions for each in state.decisions_on(who, action)]):
            about = f"{who.student_id} in {name}"
            raise CourseError(f"There is no such decision about {about}, so nothing was undone.")
        other_halves = {(name, each.to_key, each.key) for each in found if each.is_swap}
        swaps = (each for each in state.intake.decisions if each.is_swap and each not in found)
        found += [each for each in swaps if (each.assignment, each.key, each.to_key) in other_halves]
        state.change(remove=found)
    return found


class _State:
    def __init__(self, gradebook: api.Gradebook, course: Course, name: str) -> None:
        self.gradebook, self.course, self.name = gradebook, course, name
        self.intake = open_intake(gradebook, course, name)
        self.results, self.all_work = results_of(gradebook, self.intake), self.intake.all_work()
        self.people, self.works = self.intake.people, self.all_work.left | self.all_work.work_of

    def find(self, typed: str) -> Student:
        if not (student := self.people.find(typed)):
            known = listing([each.student_id for each in self.results.students])
            raise CourseError(f"Nobody in {self.name} has the id {typed}. The ids are: {known}.")
        return self.all_work.student(student.key)

    def result(self, who: Student) -> StudentResult:
        if self.people.has_left(who):
            raise CourseError(f"{who.student_id} is not on the roster any more, and their work is set aside.")
        missing = StudentResult(who.student_id, who.name, Status.MISSING)
        return next((each for each in self.results.students if each.key == who.key), missing)

    def work(self, student: Student) -> Work:
        if student.key not in self.works:
            raise CourseError(f"{student.student_id} has handed in nothing for {self.name}.")
        return self.works[student.key]

    def uploads(self, student: Student) -> list[Attempt]:
        return self.works[student.key].uploads if student.key in self.works else []

    def was_given(self, giver: Student, receiver: Student, *, swap: bool) -> bool:
        """Whether this very decision holds already."""
        found = self.all_work.decisions_about(self.uploads(receiver), "reassign")
        is_made = (giver.key, receiver.key, swap) in ((each.key, each.to_key, each.is_swap) for each in found)
        return is_made and giver is not receiver and (swap or not self.uploads(giver))

    def decisions_on(self, student: Student, action: Action) -> list[Decision]:
        if action == "withdraw":
            return self.all_work.decisions_about(self.all_work.withdrawn.get(student.key, ()), action)
        uploads = self.uploads(student) if action in ABOUT_ATTEMPTS else []
        return self.all_work.decisions_about(uploads, action) or self.all_work.decisions_on(student, action)

    def decision(self, action: Action, who: Student, **details: Any) -> Decision:
        if len(details.get("reason", "")) > MAX_REASON:
            raise CourseError(f"A reason may have at most {MAX_REASON:,} characters.")
        now = datetime.now().astimezone().replace(microsecond=0)
        details |= {"by": details.get("by") or getpass.getuser(), "at": now}
        return Decision(action=action, assignment=self.name, student=who.student_id, key=who.key, **details)

    def change(self, *, add: Sequence[Decision] = (), remove: Sequence[Decision] = ()) -> None:
        """The keys that a decision names are saved before it is."""
        text = with_changes(self.course, add=add, remove=remove)
        remove_term_outputs(self.course)
        save_record(self.gradebook, self.intake.record)
        moves = (each for each in (*add, *remove) if each.action in ("withdraw", "reassign"))
        moved = {key for each in moves for key in each.attempts or ()}
        losers = {each.to_key for each in remove if each.action == "reassign"}
        on_exchange = (each for each in self.intake.assignment.attempts.values() if each.secret)
        if secrets := [each.secret for each in on_exchange if each.key in moved or each.sender in losers]:
            take_back_feedback(self.course, self.name, secrets)
        save_decisions(self.course, text)


@contextmanager
def _open(course: Course, name: str, action: str) -> Iterator[_State]:
    require_graded(course, name)
    with open_gradebook(course, f"{action} {name}") as gradebook:
        yield _State(gradebook, course, name)


def _keys(attempts: Sequence[Attempt]) -> list[str]:
    return [each.key for each in attempts]


def _check(result: StudentResult, action: Action, points: float, maximum: float) -> None:
    student = result.student_id
    if action == "grade" and result.marks:
        raise CourseError(f"The work of {student} has scores. Use --adjust, or withdraw the work first.")
    if action == "grade" and not 0 <= points <= maximum:
        raise CourseError(f"A grade must be from 0 to {maximum:g}, not {points:g}.")
    if action == "adjust" and result.total is None:
        raise CourseError(f"{student} has no total to adjust. To give one by hand, use --grade.")
    if action == "adjust" and not abs(points) <= maximum:
        raise CourseError(f"An adjustment must be from -{maximum:g} to {maximum:g}, not {points:g}.")
    if action == "dismiss" and result.status is not Status.NEEDS_ATTENTION:
        raise CourseError(f"{student} does not need attention: the status is {result.status}.")
    if action == "dismiss" and not result.can_be_dismissed:
        raise CourseError(f"{student} needs more than reading, so nothing was dismissed. {result.hold}")
