"""The marking site's pages and their actions. Markers work at once, and do not get in each other's way."""

import json
import secrets
import time
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from enum import StrEnum
from itertools import groupby
from typing import Any, Literal

import filelock
from markupsafe import Markup
from nbformat import NotebookNode
from nbgrader import api
from pydantic import BaseModel, TypeAdapter, ValidationError
from rapidfuzz import fuzz

from autograder.base.errors import CourseError
from autograder.base.files import write_whole
from autograder.base.names import id_key, squashed, words
from autograder.core import rubric
from autograder.core.course import Course
from autograder.core.results import Status, StudentResult
from autograder.core.rubric import RubricItem
from autograder.core.variants import for_variant
from autograder.grading.decide import decide
from autograder.grading.export import remove_term_outputs
from autograder.grading.record.marks import MARKED_WORK, StoredRubric, load
from autograder.grading.report import rendering
from autograder.grading.report.rendering import cell_html, within_limit
from autograder.marking.answers import SourceQuestion
from autograder.marking.classwork import (
    Classwork,
    Conflict,
    HandMark,
    MarkChange,
    MarkEdit,
    MarkVersion,
    StudentAnswer,
    parse_points,
)

TEMPLATES = rendering.templates_of("autograder.marking")
OFFERED_COMMENTS, LISTED_STUDENTS = 100, 5
MAX_ITEMS, MAX_ITEM_CHARACTERS = 50, 1000
SAME_ITEM = 60  # How alike two wordings must be, out of 100, to be offered as one item.
CLAIM_SECONDS = 150  # An open page renews its claim sooner than this, even in a hidden tab.
UNDO_STEPS = 200
Reply = dict[str, Any]

# The lists that a marker works through, and which answer comes next.


class Queue(StrEnum):
    CHANGED = "changed"
    NEW_ITEM = "new item"
    UNMARKED = "unmarked"
    COME_BACK = "come back"
    LOST_POINTS = "lost points"
    ALL = "all"


TO_DO = (Queue.CHANGED, Queue.NEW_ITEM, Queue.UNMARKED, Queue.COME_BACK)


def _queues_of(answer: StudentAnswer) -> list[Queue]:
    queues, mark = [Queue.ALL], answer.mark
    score = answer.auto_score if mark.points is None else mark.points
    if mark.stored.come_back:
        queues.append(Queue.COME_BACK)
    elif mark.needs_manual_grade:
        queues.append(Queue.UNMARKED if mark.points is None else Queue.CHANGED)
    elif mark.stored.new_items:
        queues.append(Queue.NEW_ITEM)
    if score is not None and score < answer.question.item.max_points:
        queues.append(Queue.LOST_POINTS)
    return queues


def _counts(answers: Sequence[StudentAnswer]) -> dict[str, int]:
    found = Counter(queue for each in answers for queue in _queues_of(each))
    return {queue: found[queue] for queue in Queue}


def _next_in(order: Sequence[str], free: Collection[str], after: str, *, wraps: bool) -> str | None:
    start = order.index(after) + 1 if after in order else 0
    later = [*order[start:], *(order[:start] if wraps else ())]
    return next((each for each in later if each in free), None)


def _far_from_others(order: Sequence[str], free: Collection[str]) -> str | None:
    """The middle of the longest free stretch, so that each marker meets like answers one after another."""
    stretches = [list(stretch) for is_free, stretch in groupby(order, free.__contains__) if is_free]
    longest = max(stretches, key=len, default=None)
    return longest[len(longest) // 2] if longest else None


# Rubrics as a marker types them, and as the author has changed them.


class TypedItem(BaseModel):
    key: str = ""  # Empty for a new item.
    points: str
    text: str


def _checked_items(typed: Sequence[TypedItem], max_points: float) -> tuple[RubricItem, ...]:
    if len(typed) > MAX_ITEMS:
        raise CourseError(f"A rubric can have at most {MAX_ITEMS} items.")
    items: dict[str, RubricItem] = {}
    for number, item in enumerate(typed, 1):
        text, points = " ".join(item.text.split()), parse_points(item.points)
        if not 0 < len(text) <= MAX_ITEM_CHARACTERS:
            raise CourseError(f"Item {number} needs a sentence, of up to {MAX_ITEM_CHARACTERS:,} characters.")
        if abs(points) > max_points:
            raise CourseError(f"Item {number} has {points:g} points, but the question has {max_points:g}.")
        key = item.key if item.key and item.key not in items else secrets.token_hex(4)
        items[key] = RubricItem(points, text, key)
    return tuple(items.values())


def _sum_warning(items: Sequence[RubricItem], max_points: float) -> str:
    if (most := rubric.reachable(items)) in (0, round(max_points, 4)):
        return ""
    rule = "An answer that misses no item still gets" if most < max_points else "No mark goes over"
    return f"The items add up to {most:g}, and the question has {max_points:g} points. {rule} {max_points:g}."


def _from_source(stored: StoredRubric, source_items: Sequence[RubricItem]) -> list[RubricItem] | None:
    """If the author has changed the items since marking began: theirs, with the keys of similar old ones."""
    wordings = ([(item.points, item.text) for item in each] for each in (stored.items, stored.source_items))
    if [(item.points, item.text) for item in source_items] in wordings:
        return None
    pairs = [
        (fuzz.ratio(new.text, old.text), place, old.key)
        for place, new in enumerate(source_items)
        for old in stored.items
    ]
    keys: dict[int, str] = {}
    for likeness, place, key in sorted(pairs, reverse=True):
        if likeness >= SAME_ITEM and place not in keys and key not in keys.values():
            keys[place] = key
    return [replace(item, key=keys.get(place, "")) for place, item in enumerate(source_items)]


# What the open pages share.


@dataclass(frozen=True)
class AnswerClaim:
    marker: str
    assignment: str
    question: str
    answer_id: str
    time: float


BY_PAGE = TypeAdapter(dict[str, AnswerClaim])


@dataclass(frozen=True)
class _UndoStep:
    changes: Sequence[MarkChange]
    shown: str  # The answer that was on the screen.
    version: MarkVersion
    is_comment: bool


class MarkingSession(Classwork):
    def __init__(self, course: Course, assignment: str) -> None:
        super().__init__(course, assignment)
        self.lock_seconds = 0.2  # A page tries again by itself, and other markers wait meanwhile.
        self.undo_steps: dict[str, list[_UndoStep]] = defaultdict(list)  # By page.

    @contextmanager
    def claims(self) -> Iterator[dict[str, AnswerClaim]]:
        """Who has which answer open, by page. It is kept in a file, so that two servers agree."""
        path = self.course.workdir / ".marking-claims.json"
        with filelock.FileLock(path.with_name(".marking-lock")):
            try:
                saved = BY_PAGE.validate_json(path.read_bytes())
            except (FileNotFoundError, ValidationError):
                saved = {}
            claims = {page: each for page, each in saved.items() if time.time() - each.time < CLAIM_SECONDS}
            yield claims
            if claims != saved:
                write_whole(path, BY_PAGE.dump_json(claims))

    def write(self, answer: StudentAnswer, mark: HandMark) -> None:
        remove_term_outputs(self.course)  # They are written again when the marking ends.
        super().write(answer, mark)

    def front_page(self) -> Reply:
        """Who needs attention, and for each question how many answers each queue holds and who is marking."""
        with self.claims() as claims:
            ours = [each for each in claims.values() if each.assignment == self.assignment]
        progress = [
            {
                "item": question.item,
                "counts": (counts := _counts(answers := self.answers(question))),
                "left": sum(counts[queue] for queue in TO_DO),
                "by_hand": sum(answer.mark.points is not None for answer in answers),
                "markers": sorted({claim.marker for claim in ours if claim.question == column}),
            }
            for column, question in self.questions.items()
        ]
        troubled = [each for each in self.students.values() if each.status == Status.NEEDS_ATTENTION]
        return {"progress": progress, "troubled": troubled}

    def question_page(self, question: SourceQuestion) -> Reply:
        return {
            "item": question.item,
            "prompt": self.html(question.prompt),
            "model": self.html(question.model),
            "guidance": rendering.prose(question.rubric.guidance),
            "takes_comments": bool(question.comment_cell),
            "queues": [each for each in Queue if each != Queue.LOST_POINTS or not question.item.is_manual],
            "to_do": TO_DO,
        }

    def html(self, some: Sequence[NotebookNode], variant: str = "") -> Markup:
        return Markup().join(cell_html(for_variant(cell, variant), self.pictures) for cell in some)


# One request of a page.


class PageRequest(BaseModel):
    """Each action reads the fields that it needs."""

    page: str = ""  # New each time that a question's page is loaded.
    question: str = ""
    answer: str = ""
    queue: Queue | Literal[""] = ""
    step: Literal["here", "next", "left", "right"] = "here"
    with_names: bool = False
    version: MarkVersion = MarkVersion()
    edit: MarkEdit = MarkEdit()
    items: list[TypedItem] = []
    rubric_version: str = ""
    previewed: list[dict[str, Any]] | None = None  # The moves that the marker has agreed to.
    student: str = ""


ACTIONS = ("open", "save", "copy", "undo", "rubric", "renew", "leave", "progress", "students", "dismiss")


def respond(session: MarkingSession, marker: str, action: str, request: PageRequest) -> Reply:
    """All that a student or a marker wrote is made safe in the reply."""
    session.refresh(with_marks=action in ("progress", "students"))
    match action:
        case "leave":
            session.undo_steps.pop(request.page, None)
            with session.claims() as claims:
                claims.pop(request.page, None)
        case "dismiss":
            decide(session.course, session.assignment, request.student, "dismiss", by=marker)
        case "progress":
            with session.opened():
                return {"html": TEMPLATES.get_template("progress.html").render(session.front_page())}
        case "students":
            with session.opened():
                return {"html": _students_named(session, request.student)}
        case _:
            with session.opened(to_write=action in ("save", "copy", "undo") or request.previewed is not None):
                return getattr(_QuestionActions(session, marker, request), action)()
    return {}


def _students_named(session: MarkingSession, typed: str) -> str:
    """Links to the answers of the students whose id or name has these words."""
    wanted = words(typed)
    found = [
        each
        for each in session.students.values()
        if wanted and all(word in squashed(f"{each.student_id} {each.name}") for word in wanted)
    ]
    found = [each for each in found if id_key(each.student_id) == id_key(typed)] or found
    listed = found[:LISTED_STUDENTS]
    is_listed = api.SubmittedAssignment.student_id.in_([each.work_id for each in listed])
    answer_ids = {
        (answer.student_id, column): answer.id
        for column, question in session.questions.items()
        for answer in session.all_answers(question, is_listed)
    }
    values = {"students": listed, "more": len(found) - len(listed), "answer_ids": answer_ids}
    return TEMPLATES.get_template("students.html").render(values)


class _QuestionActions:
    """What a question's page can ask for. Each public method is one of `ACTIONS`."""

    def __init__(self, session: MarkingSession, marker: str, request: PageRequest) -> None:
        self.session, self.marker, self.request = session, marker, request
        self.question, self.undo_steps = session.question(request.question), session.undo_steps[request.page]

    def open(self, *, whole: bool = True) -> Reply:
        session, question = self.session, self.question
        answers, stored = session.in_like_order(question), session.rubric(question)
        counts, proposal = _counts(answers), _from_source(stored, question.rubric.items)
        when_done = Queue.ALL if question.item.is_manual else Queue.LOST_POINTS
        queue = self.request.queue or next((each for each in TO_DO if counts[each]), when_done)
        comments = Counter(answer.mark.comment for answer in answers if answer.mark.comment)
        reply: Reply = {
            "counts": counts,
            "queue": queue,
            "items": [asdict(item) | {"html": rendering.line_html(item.text)} for item in stored.items],
            "rubric_version": session.rubric_version(question),
            "source_items": None if proposal is None else [asdict(item) for item in proposal],
            "comments": [comment for comment, _ in comments.most_common(OFFERED_COMMENTS)],
        }
        if not (answer := self._hand_out(answers, queue, self.request.step)):
            return reply | {"mark": None, "html": "", "name": "", "onward": self._next_question()}
        reply |= {"mark": self._mark(answer, answers), "name": self._name(answer)}
        return reply | (self._work(answer) if whole else {})

    def save(self) -> Reply:
        session, answer = self.session, self.session.answer(self.question, self.request.answer)
        mark = session.edited(answer, self.request.edit, self.marker)
        if session.give(answer, mark, self.request.version):
            is_comment = replace(mark, comment=answer.mark.comment) == answer.mark
            # A comment is saved many times while it is typed, and undone at once.
            last = self.undo_steps[-1] if is_comment and self.undo_steps else None
            if last and last.is_comment and last.shown == answer.id and last.changes[0].mark == answer.mark:
                answer = self.undo_steps.pop().changes[0].answer
            changes = [MarkChange(answer, mark)]
            self._commit(_UndoStep(changes, answer.id, session.version(answer), is_comment))
        return self.open(whole=False)

    def copy(self) -> Reply:
        answer, seen = self.session.answer(self.question, self.request.answer), self.request.version
        if self.session.version(answer) != seen:
            raise Conflict("This answer, its mark or the rubric has been changed since it was shown.")
        if answer.mark.needs_marking or answer.mark.points is None:
            raise CourseError("Mark this answer first.")
        stored, comment = answer.mark.signed(self.marker).stored, answer.mark.comment
        changes = [
            MarkChange(each, HandMark(stored, False, each.mark.comment or comment, each.mark.extra_credit))
            for each in self._identical(answer, self.session.answers(self.question))
        ]
        for change in changes:
            self.session.write(*change)
        if changes:
            self._commit(_UndoStep(changes, answer.id, seen, is_comment=False))
        return self.open(whole=False) | {"copied": len(changes)}

    def undo(self) -> Reply:
        """Takes back this page's last change, and shows the answer that it was made on."""
        if not self.undo_steps:
            raise CourseError("There is nothing to undo.")
        session, done = self.session, self.undo_steps.pop()
        now = session.version(session.answer(self.question, done.shown))
        answers = {answer.id: answer for answer in session.all_answers(self.question)}
        is_as_left = all(each.id in answers and answers[each.id].mark == mark for each, mark in done.changes)
        if not is_as_left or (now.work, now.items) != (done.version.work, done.version.items):
            raise CourseError("That cannot be undone: the mark, the answer or the rubric has changed since.")
        for before, _ in done.changes:
            session.write(answers[before.id], before.mark)
        self.request.answer = done.shown
        return self.open()

    def rubric(self) -> Reply:
        """Changes the rubric only if the scores that move are those that the marker saw in the preview."""
        session, question, max_points = self.session, self.question, self.question.item.max_points
        if self.request.rubric_version != session.rubric_version(question):
            raise Conflict("The rubric was changed on another page. Close this box, and open it again.")
        items = _checked_items(self.request.items, max_points)
        changed = {answer.id: mark for answer, mark in session.rubric_changes(question, items)}
        moves, returning = [], 0
        for place, answer in enumerate(session.in_like_order(question), 1):
            before, after = answer.mark, changed.get(answer.id, answer.mark)
            returning += not set(after.stored.new_items) <= set(before.stored.new_items)
            if after.points != before.points:
                who = self._name(answer) or f"Answer {place}"
                moves.append({"who": who, "before": before.points, "after": after.points})
        if is_agreed := self.request.previewed == moves:
            session.change_rubric(question, StoredRubric(items=items, source_items=question.rubric.items))
        source = rubric.as_source(replace(question.rubric, items=items), question.cell_type)
        preview = {"moves": moves, "returning": returning, "warning": _sum_warning(items, max_points)}
        return preview | {"source": source, "is_applied": is_agreed}

    def renew(self) -> Reply:
        """Keeps the page's claim. It tells nothing of the mark, so a stale page stays stale."""
        answers = self.session.answers(self.question)
        if self.request.answer in (answer.id for answer in answers):
            self._hand_out(answers, Queue.ALL, "here")
        return {"counts": _counts(answers)}

    def _commit(self, done: _UndoStep) -> None:
        self.session.gradebook.db.commit()
        self.undo_steps[:] = [*self.undo_steps[1 - UNDO_STEPS :], done]

    def _hand_out(self, answers: Sequence[StudentAnswer], queue: Queue, step: str) -> StudentAnswer | None:
        """The answer to show next. It is never one that another page has open, unless it was asked for."""
        by_id, at = {answer.id: answer for answer in answers}, self.request.answer
        order = list(by_id)
        with self.session.claims() as claims:
            claims.pop(self.request.page, None)
            others = {claim.answer_id for claim in claims.values()} & by_id.keys()
            free = {each.id for each in answers if queue in _queues_of(each)} - others
            if step in ("left", "right"):
                onward = order[::-1] if step == "left" else order
                chosen = _next_in(onward, by_id.keys() - others, at, wraps=True)
            elif step == "here" and at in by_id:
                chosen = at
            elif others and at not in by_id and queue in TO_DO:
                chosen = _far_from_others(order, free)
            else:
                chosen = _next_in(order, free, at, wraps=queue in TO_DO)
            if chosen and chosen not in others:
                place = self.session.assignment, self.question.item.column
                claims[self.request.page] = AnswerClaim(self.marker, *place, chosen, time.time())
        return by_id[chosen] if chosen else None

    def _open_elsewhere(self) -> dict[str, str]:
        """By answer, the marker who has it open on another page."""
        with self.session.claims() as claims:
            return {each.answer_id: each.marker for page, each in claims.items() if page != self.request.page}

    def _identical(self, answer: StudentAnswer, answers: Sequence[StudentAnswer]) -> list[StudentAnswer]:
        """The unmarked ones that look exactly like it and are not open."""
        taken, summary = {answer.id, *self._open_elsewhere()}, self.session.summary
        free = (each for each in answers if each.id not in taken and Queue.UNMARKED in _queues_of(each))
        wanted = summary(answer).appearance, answer.auto_score
        return [each for each in free if (summary(each).appearance, each.auto_score) == wanted]

    def _next_question(self) -> Reply | None:
        """The next one that has answers waiting."""
        questions = list(self.session.questions.values())
        place = questions.index(self.question)
        for each in questions[place + 1 :] + questions[:place]:
            if any(answer.mark.needs_marking for answer in self.session.answers(each)):
                return {"column": each.item.column, "title": each.item.title}
        return None

    def _students(self, answer: StudentAnswer) -> list[StudentResult]:
        return [each for each in self.session.students.values() if each.work_id == answer.student_id]

    def _name(self, answer: StudentAnswer) -> str:
        named = self._students(answer) if self.request.with_names else ()
        return ", ".join(f"{each.name} {each.student_id}".strip() for each in named)

    def _mark(self, answer: StudentAnswer, answers: Sequence[StudentAnswer]) -> Reply:
        return answer.mark.stored.model_dump(mode="json") | {
            "id": answer.id,
            "place": [each.id for each in answers].index(answer.id) + 1,
            "version": self.session.version(answer).model_dump(),
            "needs_marking": answer.mark.needs_marking,
            "auto_score": answer.auto_score,
            "extra_credit": answer.mark.extra_credit,
            "comment": answer.mark.comment,
            "comment_html": rendering.comment_html(answer.mark.comment),
            "identical": len(self._identical(answer, answers)),
            "open_by": self._open_elsewhere().get(answer.id, ""),
            "notebook_id": answer.notebook_id,
        }

    def _work(self, answer: StudentAnswer) -> Reply:
        session, question, work = self.session, self.question, self.session.cells(answer)

        def shown(some: Sequence[NotebookNode]) -> list[dict[str, Markup]]:
            return [
                {"result": rendering.results_html(cell), "code": rendering.code_html(cell.source)}
                if cell.cell_type == "code"
                else {"result": cell_html(cell, session.pictures), "code": Markup()}
                for cell in within_limit(some)
            ]

        marks = (mark for each in self._students(answer) for mark in each.marks if mark.item == question.item)
        is_changed = answer.mark.needs_manual_grade and answer.mark.points is not None
        marked = json.loads(load(session.gradebook, MARKED_WORK, answer.id) or "null") if is_changed else None
        html = TEMPLATES.get_template("answer.html").render(
            item=question.item,
            problem=work.problem,
            variant=work.variant,
            answer=shown(work.answer),
            evidence={question.heading(name): shown(group) for name, group in work.evidence.items()},
            verdict=next((mark.verdict for mark in marks), None),
            is_changed=is_changed,
            changes=None if marked is None else work.changes_since(marked),
        )
        model = {"model": session.html(question.model, work.variant)} if work.variant else {}
        return {"html": html} | model
