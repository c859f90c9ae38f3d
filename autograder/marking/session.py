"""What markers do at once without getting in each other's way: take an answer, save, copy and undo."""

import time
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from enum import StrEnum
from itertools import groupby
from pathlib import Path
from typing import Literal

import filelock
from pydantic import TypeAdapter, ValidationError

from autograder.base.errors import CourseError
from autograder.base.files import write_whole
from autograder.core.course import Course
from autograder.grading.export import remove_term_outputs
from autograder.marking.answers import SourceQuestion
from autograder.marking.classwork import Classwork, MarkChange
from autograder.marking.edits import Conflict, HandMark, MarkEdit, MarkVersion, StudentAnswer, signed

# The lists that a marker works through, and which answer comes next.


class Queue(StrEnum):
    CHANGED = "changed"
    NEW_ITEM = "new item"
    UNMARKED = "unmarked"
    COME_BACK = "come back"
    LOST_POINTS = "lost points"
    ALL = "all"


TO_DO = (Queue.CHANGED, Queue.NEW_ITEM, Queue.UNMARKED, Queue.COME_BACK)
Direction = Literal["here", "next", "left", "right"]


def queues_of(answer: StudentAnswer, max_points: float) -> list[Queue]:
    queues, mark, score = [Queue.ALL], answer.mark, answer.score
    if mark.stored.come_back:
        queues.append(Queue.COME_BACK)
    elif mark.needs_manual_grade:
        queues.append(Queue.UNMARKED if mark.points is None else Queue.CHANGED)
    elif mark.stored.new_items:
        queues.append(Queue.NEW_ITEM)
    if score is not None and score < max_points:
        queues.append(Queue.LOST_POINTS)
    return queues


def _next_in(order: Sequence[str], free: Collection[str], after: str, *, wraps: bool) -> str | None:
    start = order.index(after) + 1 if after in order else 0
    later = [*order[start:], *(order[:start] if wraps else ())]
    return next((each for each in later if each in free), None)


def _far_from_others(order: Sequence[str], free: Collection[str]) -> str | None:
    """The middle of the longest free stretch, so that each marker meets like answers one after another."""
    stretches = [list(stretch) for is_free, stretch in groupby(order, free.__contains__) if is_free]
    longest = max(stretches, key=len, default=None)
    return longest[len(longest) // 2] if longest else None


# Who has which answer open. It is kept in a file, so that two servers on one work folder agree.

CLAIM_SECONDS = 150  # An open page renews its claim sooner than this, even in a hidden tab.


@dataclass(frozen=True)
class OpenPage:
    marker: str
    id: str  # New each time that a question's page is loaded.


@dataclass(frozen=True)
class AnswerClaim:
    marker: str
    assignment: str
    question: str
    answer_id: str
    time: float


BY_PAGE = TypeAdapter(dict[str, AnswerClaim])


@contextmanager
def _open_claims(workdir: Path) -> Iterator[dict[str, AnswerClaim]]:
    """By the id of each open page. Changes are saved at the end, and nobody else makes any meanwhile."""
    path = workdir / ".marking-claims.json"
    with filelock.FileLock(workdir / ".marking-lock"):
        try:
            saved = BY_PAGE.validate_json(path.read_bytes())
        except (FileNotFoundError, ValidationError):
            saved = {}
        claims = {page: claim for page, claim in saved.items() if time.time() - claim.time < CLAIM_SECONDS}
        yield claims
        if claims != saved:
            write_whole(path, BY_PAGE.dump_json(claims))


UNDO_STEPS = 200


@dataclass(frozen=True)
class _UndoStep:
    changes: Sequence[MarkChange]
    shown: str  # The answer that was on the screen.
    version: MarkVersion
    is_comment: bool

    def continues(self, last: "_UndoStep") -> bool:
        is_untouched = last.shown == self.shown and last.changes[0].mark == self.changes[0].answer.mark
        return self.is_comment and last.is_comment and is_untouched


class MarkingSession(Classwork):
    """The class's work as the open pages share it."""

    def __init__(self, course: Course, assignment: str) -> None:
        super().__init__(course, assignment)
        self.lock_seconds = 0.2  # A page tries again by itself, and other markers wait meanwhile.
        self.undo_steps: dict[str, list[_UndoStep]] = defaultdict(list)  # By page.

    def hand_out(
        self,
        page: OpenPage,
        question: SourceQuestion,
        answers: Sequence[StudentAnswer],
        queue: Queue,
        at: str,
        step: Direction,
    ) -> StudentAnswer | None:
        """The answer to show after `at`. It is never one that another page has open, unless it is `at`."""
        by_id = {answer.id: answer for answer in answers}
        order = list(by_id)
        with _open_claims(self.course.workdir) as claims:
            others = {claim.answer_id for each, claim in claims.items() if each != page.id} & by_id.keys()
            waiting = {each.id for each in answers if queue in queues_of(each, question.item.max_points)}
            if step in ("left", "right"):
                onward = order[::-1] if step == "left" else order
                chosen = _next_in(onward, by_id.keys() - others, at, wraps=True)
            elif step == "here" and at in by_id:
                chosen = at
            elif others and at not in by_id and queue in TO_DO:
                chosen = _far_from_others(order, waiting - others)
            else:
                chosen = _next_in(order, waiting - others, at, wraps=queue in TO_DO)
            claims.pop(page.id, None)
            if chosen and chosen not in others:
                column = question.item.column
                claims[page.id] = AnswerClaim(page.marker, self.assignment, column, chosen, time.time())
        return by_id[chosen] if chosen else None

    def claims(self, besides: OpenPage | None = None) -> list[AnswerClaim]:
        with _open_claims(self.course.workdir) as claims:
            others = [claim for page, claim in claims.items() if not besides or page != besides.id]
        return [claim for claim in others if claim.assignment == self.assignment]

    def leave(self, page: OpenPage) -> None:
        self.undo_steps.pop(page.id, None)
        with _open_claims(self.course.workdir) as claims:
            claims.pop(page.id, None)

    def identical(
        self,
        page: OpenPage,
        question: SourceQuestion,
        answer: StudentAnswer,
        answers: Sequence[StudentAnswer],
    ) -> list[StudentAnswer]:
        """The unmarked ones that look exactly like it and are not open. `answers` is from `in_like_order`."""

        def appearance(each: StudentAnswer) -> tuple[str, float | None]:
            return self.summaries.last_read(self.path(question, each), question).appearance, each.auto_score

        taken, wanted = {answer.id, *(claim.answer_id for claim in self.claims(page))}, appearance(answer)
        same = (each for each in answers if each.id not in taken and appearance(each) == wanted)
        return [each for each in same if Queue.UNMARKED in queues_of(each, question.item.max_points)]

    def save(
        self, page: OpenPage, question: SourceQuestion, answer_id: str, seen: MarkVersion, edit: MarkEdit
    ) -> None:
        answer = self.answer(question, answer_id)
        mark = self.edited(question, answer, edit, page.marker)
        if self.give(question, answer, mark, seen):
            is_comment = replace(mark, comment="") == replace(answer.mark, comment="")
            done = _UndoStep(
                [MarkChange(answer, mark)], answer_id, self.version(question, answer), is_comment
            )
            self._commit(page, done)

    def copy_to_identical(
        self, page: OpenPage, question: SourceQuestion, answer_id: str, seen: MarkVersion
    ) -> int:
        answer = self.answer(question, answer_id)
        if self.version(question, answer) != seen:
            raise Conflict("This answer, its mark or the rubric has been changed since it was shown.")
        if answer.mark.needs_marking or answer.mark.points is None:
            raise CourseError("Mark this answer first.")
        stored, comment = signed(answer.mark.stored, page.marker), answer.mark.comment
        changes = [
            MarkChange(each, HandMark(stored, False, each.mark.comment or comment, each.mark.extra_credit))
            for each in self.identical(page, question, answer, self.in_like_order(question))
        ]
        for change in changes:
            self.write(change)
        if changes:
            self._commit(page, _UndoStep(changes, answer_id, seen, is_comment=False))
        return len(changes)

    def undo(self, page: OpenPage, question: SourceQuestion) -> str:
        """Takes back this page's last change, and returns the id of the answer that it was made on."""
        if not self.undo_steps[page.id]:
            raise CourseError("There is nothing to undo.")
        done = self.undo_steps[page.id].pop()
        now = self.version(question, self.answer(question, done.shown))
        answers = {answer.id: answer for answer in self.all_answers(question)}
        is_as_left = all(
            each.answer.id in answers and answers[each.answer.id].mark == each.mark for each in done.changes
        )
        if not is_as_left or (now.work, now.items) != (done.version.work, done.version.items):
            raise CourseError("That cannot be undone: the mark, the answer or the rubric has changed since.")
        for change in done.changes:
            self.write(MarkChange(answers[change.answer.id], change.answer.mark))
        return done.shown

    def write(self, change: MarkChange) -> None:
        remove_term_outputs(self.course)  # They are written again when the marking ends.
        super().write(change)

    def _commit(self, page: OpenPage, done: _UndoStep) -> None:
        self.gradebook.db.commit()
        steps = self.undo_steps[page.id]
        # A comment is saved many times while it is typed, and undone at once.
        if steps and done.continues(steps[-1]):
            done = replace(done, changes=[MarkChange(steps.pop().changes[0].answer, done.changes[0].mark)])
        steps[:] = [*steps[1 - UNDO_STEPS :], done]
