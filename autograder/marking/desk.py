"""What markers do at once without getting in each other's way: take an answer, save, copy and undo."""

import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import filelock
from pydantic import BaseModel, TypeAdapter, ValidationError

from autograder.base.errors import CourseError
from autograder.base.files import digest, write_whole
from autograder.core.assignment import Assignment
from autograder.core.course import Course
from autograder.core.results import Status
from autograder.core.rubric import RubricItem
from autograder.grading.export import current_results
from autograder.grading.record.backups import SETTINGS
from autograder.grading.record.marks import StoredRubric
from autograder.grading.report.rendering import pictures_among
from autograder.marking import book
from autograder.marking.answers import Question, Summaries, Work, like_order, load_questions, work_version
from autograder.marking.book import (
    TO_DO,
    Answer,
    Book,
    Busy,
    HandMark,
    Queue,
    far_from_others,
    next_in,
    queues_of,
)

# Who has which answer open. It is kept in a file, so that two servers on one work folder agree.

SECONDS = 150  # An open page renews its claim sooner than this, even in a hidden tab.


@dataclass(frozen=True)
class Claim:
    marker: str
    assignment: str
    question: str
    answer_id: str
    time: float


BY_PAGE = TypeAdapter(dict[str, Claim])


@contextmanager
def open_claims(workdir: Path) -> Iterator[dict[str, Claim]]:
    """By the id of each open page. Changes are saved at the end, and nobody else makes any meanwhile."""
    path = workdir / ".marking-claims.json"
    with filelock.FileLock(workdir / ".marking-lock"):
        try:
            saved = BY_PAGE.validate_json(path.read_bytes())
        except (FileNotFoundError, ValidationError):
            saved = {}
        claims = {page: claim for page, claim in saved.items() if time.time() - claim.time < SECONDS}
        yield claims
        if claims != saved:
            write_whole(path, BY_PAGE.dump_json(claims))


# One assignment's questions and the class's answers to them, kept up to date while people mark.


class Classwork:
    """Call `refresh` outside `book.opened`, and the other methods inside it."""

    def __init__(self, course: Course, assignment: str) -> None:
        self.course, self.assignment = course, assignment
        self.book = Book(course, assignment)
        self.summaries = Summaries()
        self._paths: dict[tuple[str, str], Path] = {}
        self._load()

    def refresh(self) -> None:
        """Takes in what other commands and the author have changed, unless a command is still at work."""
        if self._file_times() != self._loaded_at:
            with suppress(Busy):
                self._load()

    def _load(self) -> None:
        with self.book.opened(to_write=True):
            loaded_at = self._file_times()
            results = current_results(self.book.gradebook, self.course, self.assignment)
        assignment = Assignment.load(self.course, self.assignment)
        self.students = {student.student_id: student for student in results.students}
        # Not the work that has been withdrawn, or whose student is excused.
        self.offered = {
            each.work_id for each in results.students if each.marks and each.status != Status.EXCUSED
        }
        self.questions = load_questions(self.course, assignment, results.items)
        self.pictures = pictures_among(assignment.files)
        self.summaries.ask_for(self.questions.values())
        self._loaded_at = loaded_at

    def _file_times(self) -> list[int]:
        """Every command that changes the class ends by writing grades.csv."""
        sources = sorted(self.course.source(self.assignment).glob("*.ipynb"))
        settings = (self.course.workdir / name for name in SETTINGS)
        paths = (self.course.out(self.assignment) / "grades.csv", *settings, *sources)
        return [path.exists() and path.stat().st_mtime_ns for path in paths]

    def question(self, column: str) -> Question:
        if column not in self.questions:
            raise CourseError(f"{self.assignment} has no question named {column}.")
        return self.questions[column]

    def answers(self, question: Question) -> list[Answer]:
        return [answer for answer in self.book.answers(question) if answer.student_id in self.offered]

    def answer(self, question: Question, answer_id: str) -> Answer:
        found = self.book.answers(question, answer_id) if answer_id else []
        if not found or found[0].student_id not in self.offered:
            raise CourseError("This work has been set aside, or its student excused, so it takes no mark.")
        return found[0]

    def in_like_order(self, question: Question) -> list[Answer]:
        answers = self.answers(question)
        summaries = [self.summaries.get(self.path(question, each), question) for each in answers]
        order = like_order(tuple(each.text for each in summaries))
        # One variant at a time, so that the model answer seldom changes.
        return [answers[place] for place in sorted(order, key=lambda place: summaries[place].variant)]

    def path(self, question: Question, answer: Answer) -> Path:
        key = (answer.student_id, question.item.notebook)
        if key not in self._paths:  # Making a path takes longer than all else that is done for each answer.
            self._paths[key] = self.course.autograded(key[0], self.assignment) / f"{key[1]}.ipynb"
        return self._paths[key]

    def work(self, question: Question, answer: Answer) -> Work:
        return Work.read(self.path(question, answer), question)


Step = Literal["here", "next", "left", "right"]
UNDO_STEPS = 200


class Stale(CourseError):
    """What the page showed has changed since, so its request was not carried out."""


class Version(BaseModel, frozen=True):
    """What a page saw. It sends this back with each change."""

    work: str
    rubric: str
    score: str
    comment: str


@dataclass(frozen=True)
class Visitor:
    """A marker on one open page."""

    marker: str
    page: str  # New each time that a question's page is loaded.


@dataclass(frozen=True)
class Move:
    answer: Answer
    mark: HandMark  # What it becomes.


@dataclass(frozen=True)
class _UndoStep:
    moves: Sequence[Move]
    shown: str  # The answer that was on the screen.
    version: Version
    is_comment: bool

    def continues(self, last: "_UndoStep") -> bool:
        is_untouched = last.shown == self.shown and last.moves[0].mark == self.moves[0].answer.mark
        return self.is_comment and last.is_comment and is_untouched


class Desk(Classwork):
    """The class's work as the open pages share it."""

    def __init__(self, course: Course, assignment: str) -> None:
        super().__init__(course, assignment)
        self.undo_steps: dict[str, list[_UndoStep]] = defaultdict(list)  # By page.

    def version(self, question: Question, answer: Answer, work: Work) -> Version:
        of_work = work_version(work, question)
        return Version(work=of_work, rubric=self.rubric_version(question), **_versions(answer.mark))

    def rubric_version(self, question: Question) -> str:
        return digest([repr((self.book.rubric(question).items, question.item.max_points))])

    def hand_out(
        self,
        visitor: Visitor,
        question: Question,
        answers: Sequence[Answer],
        queue: Queue,
        at: str,
        step: Step,
    ) -> Answer | None:
        """The answer to show after `at`. It is never one that another page has open, unless it is `at`."""
        by_id = {answer.id: answer for answer in answers}
        order = list(by_id)
        with open_claims(self.course.workdir) as claims:
            others = {
                claim.answer_id for page, claim in claims.items() if page != visitor.page
            } & by_id.keys()
            free = {
                each.id for each in answers if queue in queues_of(each, question.item.max_points)
            } - others
            if step in ("left", "right"):
                onward = order[::-1] if step == "left" else order
                chosen = next_in(onward, by_id.keys() - others, at, wraps=True)
            elif step == "here" and at in by_id:
                chosen = at
            elif others and at not in by_id and queue in TO_DO:
                chosen = far_from_others(order, free)
            else:
                chosen = next_in(order, free, at, wraps=queue in TO_DO)
            claims.pop(visitor.page, None)
            if chosen and chosen not in others:
                column = question.item.column
                claims[visitor.page] = Claim(visitor.marker, self.assignment, column, chosen, time.time())
        return by_id[chosen] if chosen else None

    def claims(self, besides: Visitor | None = None) -> list[Claim]:
        with open_claims(self.course.workdir) as claims:
            others = [claim for page, claim in claims.items() if not besides or page != besides.page]
        return [claim for claim in others if claim.assignment == self.assignment]

    def leave(self, visitor: Visitor) -> None:
        self.undo_steps.pop(visitor.page, None)
        with open_claims(self.course.workdir) as claims:
            claims.pop(visitor.page, None)

    def identical(
        self, visitor: Visitor, question: Question, answer: Answer, answers: Sequence[Answer]
    ) -> list[Answer]:
        """The unmarked ones that look exactly like it and are not open. `answers` is from `in_like_order`."""

        def appearance(each: Answer) -> tuple[str, float | None]:
            return self.summaries.last_read(self.path(question, each), question).appearance, each.auto_score

        taken, wanted = {answer.id, *(claim.answer_id for claim in self.claims(visitor))}, appearance(answer)
        same = (each for each in answers if each.id not in taken and appearance(each) == wanted)
        return [each for each in same if Queue.UNMARKED in queues_of(each, question.item.max_points)]

    def save(
        self, visitor: Visitor, question: Question, answer_id: str, seen: Version, edit: book.Edit
    ) -> None:
        answer, rubric = self.answer(question, answer_id), self.book.rubric(question)
        now = self.version(question, answer, self.work(question, answer).if_readable())
        _require_same_work(seen, now, with_rubric=edit.score is not None)
        mark = book.edited(answer, edit, rubric.items, question.item.max_points, visitor.marker)
        # A request that is sent again, because its reply was lost, changes nothing and is no conflict.
        then = now.model_copy(update=_versions(mark))
        if now.score not in (seen.score, then.score):
            raise Stale(_newer(answer))
        if now.comment not in (seen.comment, then.comment):
            raise Stale(f"The comment was changed on another page, to “{answer.mark.comment:.300}”.")
        if mark.stored.ticked is not None:
            self.book.write_rubric(question, rubric)
        if then != now or mark.stored.come_back != answer.mark.stored.come_back:
            is_comment = replace(mark, comment="") == replace(answer.mark, comment="")
            self._carry_out(visitor, _UndoStep([Move(answer, mark)], answer_id, now, is_comment))

    def copy_to_identical(self, visitor: Visitor, question: Question, answer_id: str, seen: Version) -> int:
        answer = self.answer(question, answer_id)
        now = self.version(question, answer, self.work(question, answer))
        if now != seen:
            raise Stale("This answer, its mark or the rubric was changed on another page.")
        if answer.mark.needs_marking or answer.mark.points is None:
            raise CourseError("Mark this answer first.")
        stored = book.signed(answer.mark.stored, visitor.marker)
        moves = [
            Move(each, HandMark(stored, False, each.mark.comment or answer.mark.comment))
            for each in self.identical(visitor, question, answer, self.in_like_order(question))
        ]
        if moves:
            self._carry_out(visitor, _UndoStep(moves, answer_id, now, is_comment=False))
        return len(moves)

    def undo(self, visitor: Visitor, question: Question) -> str:
        """Takes back this page's last change, and returns the id of the answer that it was made on."""
        if not self.undo_steps[visitor.page]:
            raise CourseError("There is nothing to undo.")
        done = self.undo_steps[visitor.page].pop()
        shown = self.answer(question, done.shown)
        now = self.version(question, shown, self.work(question, shown))
        answers = {answer.id: answer for answer in self.book.answers(question)}
        is_as_left = all(
            each.answer.id in answers and answers[each.answer.id].mark == each.mark for each in done.moves
        )
        if not is_as_left or (now.work, now.rubric) != (done.version.work, done.version.rubric):
            raise CourseError("That cannot be undone: the mark, the answer or the rubric has changed since.")
        for move in done.moves:
            self.book.write(answers[move.answer.id], move.answer.mark)
        return done.shown

    def rubric_moves(self, question: Question, items: Sequence[RubricItem]) -> list[Move]:
        """The marks that change if the rubric has these items."""
        before, max_points = self.book.rubric(question).items, question.item.max_points
        moves = (
            Move(each, book.following(each.mark, items, before, max_points))
            for each in self.book.answers(question)
        )
        return [move for move in moves if move.mark != move.answer.mark]

    def change_rubric(self, question: Question, items: tuple[RubricItem, ...]) -> None:
        for move in self.rubric_moves(question, items):
            self.book.write(move.answer, move.mark)
        self.book.write_rubric(question, StoredRubric(items=items, source_items=question.rubric.items))

    def _carry_out(self, visitor: Visitor, done: _UndoStep) -> None:
        for move in done.moves:
            self.book.write(move.answer, move.mark)
        self.book.gradebook.db.commit()
        history = self.undo_steps[visitor.page]
        # A comment is saved many times while it is typed, and undone at once.
        if history and done.continues(history[-1]):
            done = replace(done, moves=[Move(history.pop().moves[0].answer, done.moves[0].mark)])
        history[:] = [*history[1 - UNDO_STEPS :], done]


def _versions(mark: HandMark) -> dict[str, str]:
    score = (mark.points, mark.stored.ticked, float(mark.stored.adjustment), mark.needs_marking)
    return {"score": digest([repr(score)]), "comment": digest([mark.comment])}


def _require_same_work(seen: Version, now: Version, *, with_rubric: bool) -> None:
    if seen.work != now.work:
        raise Stale("The student's work was replaced while you had it open. The new work is shown.")
    if with_rubric and seen.rubric != now.rubric:
        raise Stale("The rubric was changed on another page. The new rubric is shown.")


def _newer(answer: Answer) -> str:
    stored = answer.mark.stored
    if stored.points is None:
        return "The mark was cleared on another page."
    return f"{stored.marker or 'Someone'} gave this answer {stored.points:g} on another page."
