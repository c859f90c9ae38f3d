"""What the marking pages show. Everything that a student or a marker wrote is made safe here."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any

from markupsafe import Markup
from nbformat import NotebookNode

from autograder.core.results import StudentResult
from autograder.core.rubric import RubricItem, as_source
from autograder.core.variants import for_variant
from autograder.grading.report.notebook_html import cell_html, code_html, outputs_html, within_limit
from autograder.grading.report.prose import comment_html, line_html, prose
from autograder.marking import edits
from autograder.marking.book import Answer
from autograder.marking.changes import changes
from autograder.marking.desk import Desk, Visitor
from autograder.marking.page import TEMPLATES
from autograder.marking.questions import Question
from autograder.marking.queues import Queue, queues_of
from autograder.marking.work import Work

OFFERED_COMMENTS = 100


def question_page(desk: Desk, question: Question) -> dict[str, Any]:
    return {
        "item": question.item,
        "prompt": Markup().join(cell_html(cell, desk.pictures) for cell in question.prompt),
        "model": model_html(desk, question),
        "guidance": prose(question.rubric.guidance),
        "takes_comments": bool(question.comment_cell),
        "queues": [each for each in Queue if each != Queue.LOST_POINTS or not question.item.is_manual],
    }


def model_html(desk: Desk, question: Question, variant: str = "") -> Markup:
    return Markup().join(cell_html(for_variant(cell, variant), desk.pictures) for cell in question.model)


def progress(desk: Desk) -> list[dict[str, Any]]:
    """For each question, how many answers each queue holds, and who is marking it."""
    claims = desk.claims()
    return [
        {
            "item": question.item,
            "counts": counts(question, answers := desk.answers(question)),
            "by_hand": sum(answer.mark.points is not None for answer in answers),
            "markers": sorted({claim.marker for claim in claims if claim.question == column}),
        }
        for column, question in desk.questions.items()
    ]


def counts(question: Question, answers: Sequence[Answer]) -> dict[str, int]:
    found = Counter(queue for each in answers for queue in queues_of(each, question.item.max_points))
    return {queue: found[queue] for queue in Queue}


def question_state(desk: Desk, question: Question, answers: Sequence[Answer]) -> dict[str, Any]:
    rubric = desk.book.rubric(question)
    proposal = edits.from_source(rubric, question.rubric.items)
    comments = Counter(answer.mark.comment for answer in answers if answer.mark.comment)
    return {
        "counts": counts(question, answers),
        "items": [asdict(item) | {"html": line_html(item.text)} for item in rubric.items],
        "rubric_version": desk.rubric_version(question),
        "source_items": None if proposal is None else [asdict(item) for item in proposal],
        "comments": [comment for comment, _ in comments.most_common(OFFERED_COMMENTS)],
    }


def mark_state(
    desk: Desk, visitor: Visitor, question: Question, answer: Answer, work: Work, answers: Sequence[Answer]
) -> dict[str, Any]:
    return answer.mark.stored.model_dump(mode="json") | {
        "id": answer.id,
        "place": next((place for place, each in enumerate(answers, 1) if each.id == answer.id), 0),
        "version": desk.version(question, answer, work).model_dump(),
        "needs_marking": answer.mark.needs_marking,
        "auto_score": answer.auto_score,
        "extra_credit": answer.extra_credit,
        "comment": answer.mark.comment,
        "comment_html": comment_html(answer.mark.comment),
        "identical": len(desk.identical(visitor, question, answer, answers)),
        "open_by": next((claim.marker for claim in desk.claims(visitor) if claim.answer_id == answer.id), ""),
        "notebook_id": answer.notebook_id,
    }


def answer_html(desk: Desk, question: Question, answer: Answer, work: Work) -> str:
    item = question.item
    marks = (mark for student in _students(desk, answer) for mark in student.marks if mark.item == item)
    is_changed = answer.mark.needs_marking and answer.mark.points is not None
    marked = desk.book.marked_texts(answer) if is_changed else None
    return TEMPLATES.get_template("answer.html").render(
        item=item,
        problem=work.problem,
        variant=work.variant,
        answer=[_shown(cell, desk.pictures) for cell in within_limit(work.answer)],
        evidence={
            question.heading(name): [_shown(cell, desk.pictures) for cell in within_limit(group)]
            for name, group in work.evidence.items()
        },
        verdict=next((mark.verdict for mark in marks), None),
        is_changed=is_changed,
        changes=None if marked is None else changes(marked, work, question),
    )


def name_of(desk: Desk, answer: Answer) -> str:
    return ", ".join(f"{each.name} {each.student_id}".strip() for each in _students(desk, answer))


def rubric_preview(
    desk: Desk, question: Question, items: Sequence[RubricItem], *, with_names: bool
) -> dict[str, Any]:
    places = {answer.id: place for place, answer in enumerate(desk.in_like_order(question), 1)}
    moves = [move for move in desk.rubric_moves(question, items) if move.answer.id in places]
    return {
        "moves": [
            {
                "who": name_of(desk, move.answer) if with_names else f"Answer {places[move.answer.id]}",
                "before": move.answer.mark.points,
                "after": move.mark.points,
            }
            for move in sorted(moves, key=lambda move: places[move.answer.id])
            if move.mark.points != move.answer.mark.points
        ],
        "source": as_source(replace(question.rubric, items=tuple(items)), question.cell_type),
    }


def _students(desk: Desk, answer: Answer) -> list[StudentResult]:
    return [each for each in desk.students.values() if each.work_id == answer.student_id]


def _shown(cell: NotebookNode, pictures: Mapping[str, str]) -> dict[str, Markup]:
    if cell.cell_type == "code":
        return {"result": outputs_html(cell.outputs), "code": code_html(cell.source)}
    return {"result": cell_html(cell, pictures), "code": Markup()}
