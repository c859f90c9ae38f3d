"""What the marking pages show. Everything that a student or a marker wrote is made safe here."""

import re
import secrets
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from jinja2 import ChoiceLoader, PackageLoader
from markupsafe import Markup
from nbformat import NotebookNode
from nbgrader.coursedir import CourseDirectory
from traitlets import Unicode, default
from traitlets.config import Configurable

from autograder.base.files import files_under
from autograder.core import cells, rubric
from autograder.core.results import StudentResult
from autograder.core.rubric import RubricItem, as_source
from autograder.core.variants import for_variant, stamp_of
from autograder.grading.report.rendering import (
    PAGES,
    cell_html,
    code_html,
    comment_html,
    line_html,
    outputs_html,
    pictures_among,
    prose,
    read_graded,
    with_additions,
    within_limit,
)
from autograder.marking import book
from autograder.marking.answers import Question, Work, changes
from autograder.marking.book import Answer, Queue, queues_of
from autograder.marking.desk import Desk, Visitor

# Formgrader's page, which shows one whole notebook. Formgrader's own scripts load and save the marks.

TEMPLATES = PAGES.overlay(
    loader=ChoiceLoader([PackageLoader("autograder.marking"), PackageLoader("autograder.grading.report")])
)
COMMENT_SIGN = rubric.COMMENT_SIGN


@dataclass(frozen=True)
class Guide:
    """What the source says about one answer. It is for the marker's eyes alone."""

    model: Markup
    rubric: Markup


@dataclass(frozen=True)
class Passage:
    cell: NotebookNode
    html: Markup
    guide: Guide | None


class MarkingPage(Configurable):
    """An nbconvert filter, from a graded notebook to the whole page."""

    source_folder = Unicode(help="Where the source notebooks are, with {assignment} for its name.").tag(
        config=True
    )

    site_assignment = Unicode(help="The assignment that the marking site serves, if there is one.").tag(
        config=True
    )

    @default("source_folder")
    def _default_source_folder(self) -> str:
        directory = CourseDirectory(parent=self)
        return directory.format_path(directory.source_directory, ".", "{assignment}")

    def __call__(self, notebook: NotebookNode, resources: Mapping[str, Any]) -> Markup:
        folder = Path(self.source_folder.replace("{assignment}", resources["assignment_id"]))
        source = folder / f"{resources['notebook_id']}.ipynb"
        pictures = pictures_among(files_under(folder))
        answers = filter(cells.is_answer, read_graded(source).cells if source.exists() else ())
        variant = stamp_of(notebook)
        guides = {cells.grade_id(cell): self._guide(for_variant(cell, variant), pictures) for cell in answers}
        passages = [
            Passage(
                group[0],
                Markup().join(cell_html(cell, pictures) for cell in group),
                guides.get(cells.grade_id(group[0])),
            )
            for group in with_additions(notebook)
        ]
        page = TEMPLATES.get_template("whole_notebook.html").render(
            passages=passages,
            resources=resources,
            cells=cells,
            variant=variant,
            nonce=secrets.token_urlsafe(),
            has_site=self.site_assignment == resources["assignment_id"],
        )
        return Markup(f"<!DOCTYPE html>\n{page}")

    def _guide(self, cell: NotebookNode, pictures: Mapping[str, str]) -> Guide:
        model = NotebookNode(cell, source=rubric.split(cell.source, self.config)[0], outputs=[])
        found = rubric.rubric_of(cell, self.config)
        items = "\n".join(f"- **{item.points:g}** {item.text}" for item in found.items)
        # In a prose rubric, a criterion that ends its line keeps a line to itself.
        guidance = re.sub(r"(?<=[.;])\n", "  \n", found.guidance)
        return Guide(cell_html(model, pictures), prose(f"{guidance}\n\n{items}".strip()))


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
    proposal = book.from_source(rubric, question.rubric.items)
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
