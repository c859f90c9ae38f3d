"""What the marking pages show. Everything that a student or a marker wrote is made safe here."""

import json
import re
import secrets
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from jinja2 import ChoiceLoader, PackageLoader
from markupsafe import Markup
from nbformat import NotebookNode
from nbgrader import api
from nbgrader.coursedir import CourseDirectory
from traitlets import Unicode, default
from traitlets.config import Configurable

from autograder.base.files import files_under
from autograder.base.names import id_key, squashed, words
from autograder.core import cells, rubric
from autograder.core.results import Status, StudentResult
from autograder.core.rubric import RubricItem
from autograder.core.variants import for_variant, stamp_of
from autograder.grading.record.marks import MARKED_WORK, load, rubric_items
from autograder.grading.report.rendering import (
    PAGES,
    cell_html,
    code_html,
    comment_html,
    line_html,
    pictures_among,
    prose,
    read_graded,
    results_html,
    with_additions,
    within_limit,
)
from autograder.marking.answers import SourceQuestion, changes
from autograder.marking.edits import StudentAnswer, from_source
from autograder.marking.session import TO_DO, MarkingSession, OpenPage, Queue, queues_of

TEMPLATES = PAGES.overlay(
    loader=ChoiceLoader([PackageLoader("autograder.marking"), PackageLoader("autograder.grading.report")])
)
OFFERED_COMMENTS = 100
LISTED_STUDENTS = 5


def front_page(session: MarkingSession) -> dict[str, Any]:
    """Who needs attention, and for each question how many answers each queue holds and who is marking."""
    claims = session.claims()
    progress = [
        {
            "item": question.item,
            "counts": (found := counts(question, answers := session.answers(question))),
            "left": sum(found[queue] for queue in TO_DO),
            "by_hand": sum(answer.mark.points is not None for answer in answers),
            "markers": sorted({claim.marker for claim in claims if claim.question == column}),
        }
        for column, question in session.questions.items()
    ]
    troubled = [each for each in session.students.values() if each.status == Status.NEEDS_ATTENTION]
    return {"progress": progress, "troubled": troubled}


def students_named(session: MarkingSession, typed: str) -> str:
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


def question_page(session: MarkingSession, question: SourceQuestion) -> dict[str, Any]:
    return {
        "item": question.item,
        "prompt": Markup().join(cell_html(cell, session.pictures) for cell in question.prompt),
        "model": model_html(session, question),
        "guidance": prose(question.rubric.guidance),
        "takes_comments": bool(question.comment_cell),
        "queues": [each for each in Queue if each != Queue.LOST_POINTS or not question.item.is_manual],
        "to_do": TO_DO,
    }


def model_html(session: MarkingSession, question: SourceQuestion, variant: str = "") -> Markup:
    return Markup().join(cell_html(for_variant(cell, variant), session.pictures) for cell in question.model)


def counts(question: SourceQuestion, answers: Sequence[StudentAnswer]) -> dict[str, int]:
    found = Counter(queue for each in answers for queue in queues_of(each, question.item.max_points))
    return {queue: found[queue] for queue in Queue}


def question_state(
    session: MarkingSession, question: SourceQuestion, answers: Sequence[StudentAnswer]
) -> dict[str, Any]:
    stored = session.rubric(question)
    proposal = from_source(stored, question.rubric.items)
    comments = Counter(answer.mark.comment for answer in answers if answer.mark.comment)
    return {
        "counts": counts(question, answers),
        "items": [asdict(item) | {"html": line_html(item.text)} for item in stored.items],
        "rubric_version": session.rubric_version(question),
        "source_items": None if proposal is None else [asdict(item) for item in proposal],
        "comments": [comment for comment, _ in comments.most_common(OFFERED_COMMENTS)],
    }


def mark_state(
    session: MarkingSession,
    page: OpenPage,
    question: SourceQuestion,
    answer: StudentAnswer,
    answers: Sequence[StudentAnswer],
) -> dict[str, Any]:
    return answer.mark.stored.model_dump(mode="json") | {
        "id": answer.id,
        "place": next((place for place, each in enumerate(answers, 1) if each.id == answer.id), 0),
        "version": session.version(question, answer).model_dump(),
        "needs_marking": answer.mark.needs_marking,
        "auto_score": answer.auto_score,
        "extra_credit": answer.mark.extra_credit,
        "comment": answer.mark.comment,
        "comment_html": comment_html(answer.mark.comment),
        "identical": len(session.identical(page, question, answer, answers)),
        "open_by": next((claim.marker for claim in session.claims(page) if claim.answer_id == answer.id), ""),
        "notebook_id": answer.notebook_id,
    }


def answer_html(session: MarkingSession, question: SourceQuestion, answer: StudentAnswer) -> str:
    item, work = question.item, session.cells(question, answer)
    marks = (mark for student in _students(session, answer) for mark in student.marks if mark.item == item)
    is_changed = answer.mark.needs_manual_grade and answer.mark.points is not None
    marked = json.loads(load(session.gradebook, MARKED_WORK, answer.id) or "null") if is_changed else None
    return TEMPLATES.get_template("answer.html").render(
        item=item,
        problem=work.problem,
        variant=work.variant,
        answer=[_shown(cell, session.pictures) for cell in within_limit(work.answer)],
        evidence={
            question.heading(name): [_shown(cell, session.pictures) for cell in within_limit(group)]
            for name, group in work.evidence.items()
        },
        verdict=next((mark.verdict for mark in marks), None),
        is_changed=is_changed,
        changes=None if marked is None else changes(marked, work, question),
    )


def name_of(session: MarkingSession, answer: StudentAnswer) -> str:
    return ", ".join(f"{each.name} {each.student_id}".strip() for each in _students(session, answer))


def rubric_preview(
    session: MarkingSession, question: SourceQuestion, items: Sequence[RubricItem], *, with_names: bool
) -> dict[str, Any]:
    places = {answer.id: place for place, answer in enumerate(session.in_like_order(question), 1)}
    changed = [each for each in session.rubric_changes(question, items) if each.answer.id in places]
    max_points, warning = question.item.max_points, ""
    reachable = rubric.total(item for item in items if item.points > 0)
    if reachable and reachable != round(max_points, 4):
        outcome = (
            "An answer that misses no item still gets" if reachable < max_points else "No mark goes over"
        )
        warning = f"The items add up to {reachable:g}, and the question has {max_points:g} points. "
        warning += f"{outcome} {max_points:g}."
    return {
        "moves": [
            {
                "who": name_of(session, each.answer) if with_names else f"Answer {places[each.answer.id]}",
                "before": each.answer.mark.points,
                "after": each.mark.points,
            }
            for each in sorted(changed, key=lambda each: places[each.answer.id])
            if each.mark.points != each.answer.mark.points
        ],
        "returning": sum(
            not set(each.mark.stored.new_items) <= set(each.answer.mark.stored.new_items) for each in changed
        ),
        "warning": warning,
        "source": rubric.as_source(replace(question.rubric, items=tuple(items)), question.cell_type),
    }


def _students(session: MarkingSession, answer: StudentAnswer) -> list[StudentResult]:
    return [each for each in session.students.values() if each.work_id == answer.student_id]


def _shown(cell: NotebookNode, pictures: Mapping[str, str]) -> dict[str, Markup]:
    if cell.cell_type == "code":
        return {"result": results_html(cell), "code": code_html(cell.source)}
    return {"result": cell_html(cell, pictures), "code": Markup()}


# Formgrader's page, which shows one whole notebook. Formgrader's own scripts load and save the marks.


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
        database_url = CourseDirectory(parent=self).db_url
        in_use = rubric_items(database_url, resources["assignment_id"], resources["notebook_id"])
        guides = {
            name: self._guide(for_variant(cell, variant), in_use.get(name), pictures)
            for cell in answers
            for name in [cells.grade_id(cell)]
        }
        passages = [
            (group[0], Markup().join(cell_html(cell, pictures) for cell in group))
            for group in with_additions(notebook)
        ]
        page = TEMPLATES.get_template("whole_notebook.html").render(
            passages=passages,
            guides=guides,
            resources=resources,
            cells=cells,
            variant=variant,
            nonce=secrets.token_urlsafe(),
            has_site=self.site_assignment == resources["assignment_id"],
        )
        return Markup(f"<!DOCTYPE html>\n{page}")

    def _guide(
        self, cell: NotebookNode, in_use: Sequence[RubricItem] | None, pictures: Mapping[str, str]
    ) -> dict[str, Markup]:
        """The model answer and the rubric, with the items as the markers have changed them."""
        model = NotebookNode(cell, source=rubric.split(cell.source, self.config)[0], outputs=[])
        found = rubric.rubric_of(cell, self.config)
        items = "\n".join(
            f"- **{item.points:g}** {item.text}" for item in (found.items if in_use is None else in_use)
        )
        # In a prose rubric, a criterion that ends its line keeps a line to itself.
        guidance = re.sub(r"(?<=[.;])\n", "  \n", found.guidance)
        return {"model": cell_html(model, pictures), "rubric": prose(f"{guidance}\n\n{items}".strip())}
