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
from autograder.core.record import Attempt, Student
from autograder.core.results import Status, StudentResult
from autograder.grading.export import open_intake, remove_term_outputs, require_graded, results_of
from autograder.grading.intake.exchange import take_back_feedback
from autograder.grading.intake.works import Work, is_same_student
from autograder.grading.record.database import open_gradebook, save_record
from autograder.grading.record.results import adjusted_score
from autograder.lms.decisions import Action, Decision, save_decisions, with_changes

MAX_REASON = 1000
ABOUT_ATTEMPTS = ("withdraw", "reassign", "choose")


def decide(
    course: Course,
    name: str,
    student: str,
    action: Action,
    *,
    points: float | None = None,
    attempt: int | None = None,
    **signed: str,
) -> Decision:
    """`signed` is `by` and `reason`. It takes the place of an earlier decision of its kind."""
    with _open(course, name, action) as state:
        who = state.find(student)
        earlier, details = state.decisions_on(who, action), dict[str, Any]()
        if action == "withdraw":
            if earlier and not state.has_work(who):
                return earlier[-1]
            details["attempts"], earlier = _keys(state.work(who).uploads), []
        elif action == "choose":
            details = _choice(state.work(who), attempt or 0)
        else:
            result = state.result(who)
            _check(result, action, points or 0, state.results.max_points)
            details["points"] = points
            if action == "grade":
                details["attempts"] = _keys(state.work(who).uploads) if state.has_work(who) else []
            elif action == "adjust":
                details["auto_score"] = adjusted_score(result)
            elif action == "dismiss":
                read = [
                    *(note for each in earlier for note in each.notes),
                    *(each.text for each in result.notes if each.attention),
                ]
                details["notes"] = list(dict.fromkeys(read))
        decision = state.decision(action, who, **details, **signed)
        state.change(add=[decision], remove=earlier)
    return decision


def reassign(
    course: Course, name: str, source: str, target: str, *, swap: bool = False, **signed: str
) -> str:
    """Returns the id that the work now has. Giving work to its present id confirms whose it is.

    The same command again changes nothing, so that it can finish what Ctrl-C has stopped.
    """
    with _open(course, name, "reassign") as state:
        named = state.intake.people.find(source)
        receiver = state.find_or_none(target)
        if named and receiver and state.was_given(named, receiver, swap=swap):
            return receiver.student_id
        giver = state.find(source)
        uploads = state.work(giver).uploads
        is_same = not swap and is_same_student(giver, receiver, uploads)
        receiver = receiver or state.intake.people.add(target)
        moves = [(giver, receiver, uploads)]
        if swap:
            moves.append((receiver, giver, state.work(receiver).uploads))
        elif state.has_work(receiver) and not state.has_work_only_from(receiver, uploads):
            raise CourseError(
                f"{receiver.student_id} already has work for {name}, so nothing was changed. Set that aside "
                f"first with `course withdraw {name} {receiver.student_id}`, or exchange the two with --swap."
            )
        added = [
            state.decision(
                "reassign",
                old,
                to=new.student_id,
                to_key=new.key,
                attempts=_keys(attempts),
                is_swap=swap,
                is_same_student=is_same,
                **signed,
            )
            for old, new, attempts in moves
        ]
        # Work that goes on from a new id must not leave its sender under that id.
        earlier = [
            each for _, _, attempts in moves for each in state.all_work.decisions_about(attempts, "reassign")
        ]
        state.change(add=added, remove=earlier)
    return receiver.student_id


def undo(course: Course, name: str, student: str, *actions: Action) -> list[Decision]:
    with _open(course, name, "undo") as state:
        who = state.find(student)
        if not (found := [each for action in actions for each in state.decisions_on(who, action)]):
            raise CourseError(
                f"There is no such decision about {who.student_id} in {name}, so nothing was undone."
            )
        for swapped in [each for each in found if each.is_swap]:
            found += [
                each
                for each in state.own_decisions
                if each.is_swap
                and (each.key, each.to_key) == (swapped.to_key, swapped.key)
                and each not in found
            ]
        state.change(remove=found)
    return found


class _State:
    def __init__(self, gradebook: api.Gradebook, course: Course, name: str) -> None:
        self.gradebook, self.course, self.name = gradebook, course, name
        self.intake = open_intake(gradebook, course, name)
        self.results, self.all_work = results_of(gradebook, self.intake), self.intake.all_work()
        self.own_decisions = [each for each in self.intake.decisions if each.assignment == name]

    def find(self, typed: str) -> Student:
        if not (student := self.intake.people.find(typed)):
            known = listing([each.student_id for each in self.results.students])
            raise CourseError(f"Nobody in {self.name} has the id {typed}. The ids are: {known}.")
        return self.all_work.student(student.key)

    def find_or_none(self, typed: str) -> Student | None:
        """With no class list, any new id will do."""
        if self.intake.people.has_class_list or self.intake.people.find(typed):
            return self.find(typed)
        if not typed or safe_id(typed) != typed:
            raise CourseError(f"The id “{typed}” cannot be a folder's name. Try {safe_id(typed)}.")
        return None

    def result(self, student: Student) -> StudentResult:
        found = next((each for each in self.results.students if each.key == student.key), None)
        if self.intake.people.has_left(student):
            raise CourseError(
                f"{student.student_id} is not on the roster any more, and their work is set aside."
            )
        return found or StudentResult(student.student_id, student.name, Status.MISSING)

    def has_work(self, student: Student) -> bool:
        return student.key in self.all_work.work_of or student.key in self.all_work.left

    def work(self, student: Student) -> Work:
        if not self.has_work(student):
            raise CourseError(f"{student.student_id} has handed in nothing for {self.name}.")
        return self.all_work.work_of.get(student.key) or self.all_work.left[student.key]

    def has_work_only_from(self, student: Student, uploads: Sequence[Attempt]) -> bool:
        """Then these uploads are that same work, or later attempts at it."""
        accounts = {each.account.key for each in uploads}
        return all(each.account.key in accounts for each in self.work(student).uploads)

    def was_given(self, giver: Student, receiver: Student, *, swap: bool) -> bool:
        """Whether this very decision holds already."""
        if not self.has_work(receiver):
            return False
        found = self.all_work.decisions_about(self.work(receiver).uploads, "reassign")
        is_made = any(
            (each.key, each.to_key, each.is_swap) == (giver.key, receiver.key, swap) for each in found
        )
        return is_made and giver is not receiver and (swap or not self.has_work(giver))

    def decisions_on(self, student: Student, action: Action) -> list[Decision]:
        if action not in ABOUT_ATTEMPTS:
            return self.all_work.decisions_on(student, action)
        if action == "withdraw":
            return self.all_work.decisions_about(self.all_work.withdrawn.get(student.key, ()), action)
        found = (
            self.all_work.decisions_about(self.work(student).uploads, action)
            if self.has_work(student)
            else []
        )
        return found or self.all_work.decisions_on(student, action)

    def decision(
        self, action: Action, student: Student, *, by: str = "", reason: str = "", **details: Any
    ) -> Decision:
        if len(reason) > MAX_REASON:
            raise CourseError(f"A reason may have at most {MAX_REASON:,} characters.")
        now = datetime.now().astimezone().replace(microsecond=0)
        signed: dict[str, Any] = {"by": by or getpass.getuser(), "reason": reason, "at": now}
        return Decision(
            action=action,
            assignment=self.name,
            student=student.student_id,
            key=student.key,
            **signed,
            **details,
        )

    def change(self, *, add: Sequence[Decision] = (), remove: Sequence[Decision] = ()) -> None:
        """The keys that a decision names are saved before it is."""
        text = with_changes(self.course, add=add, remove=remove)
        remove_term_outputs(self.course)
        save_record(self.gradebook, self.intake.record)
        attempts = self.intake.assignment.attempts
        moved = {
            key
            for each in (*add, *remove)
            if each.action in ("withdraw", "reassign")
            for key in each.attempts or ()
        }
        senders = {each.to_key for each in remove if each.action == "reassign"}
        if secrets := [
            each.secret
            for each in attempts.values()
            if each.secret and (each.key in moved or each.sender in senders)
        ]:
            take_back_feedback(self.course, self.name, secrets)
        save_decisions(self.course, text)


@contextmanager
def _open(course: Course, name: str, action: str) -> Iterator[_State]:
    require_graded(course, name)
    with open_gradebook(course, f"{action} {name}") as gradebook:
        yield _State(gradebook, course, name)


def _keys(attempts: Sequence[Attempt]) -> list[str]:
    return [each.key for each in attempts]


def _choice(work: Work, number: int) -> dict[str, Any]:
    if not 1 <= number <= len(work.attempts):
        raise CourseError(
            f"{work.student_id} has no attempt {number}. Choose from 1 to {len(work.attempts)}."
        )
    return {"attempt": number, "chosen": work.attempts[number - 1].key, "attempts": _keys(work.uploads)}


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
