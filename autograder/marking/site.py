"""The marking site's pages, and the requests that its script makes. All need the server's token."""

import getpass
import secrets
from collections.abc import Callable
from typing import Any, Literal
from urllib.parse import unquote

from jupyter_server.base.handlers import JupyterHandler
from pydantic import BaseModel, ValidationError
from tornado import web

from autograder.base.errors import CourseError
from autograder.core.results import Status
from autograder.grading.decide import decide
from autograder.grading.record.people import can_be_dismissed
from autograder.marking import edits, views
from autograder.marking.book import Busy
from autograder.marking.desk import Desk, Stale, Step, Version, Visitor
from autograder.marking.page import TEMPLATES
from autograder.marking.questions import Question
from autograder.marking.queues import TO_DO, Queue

MAX_NAME_CHARACTERS = 60
Reply = dict[str, Any]


class Request(BaseModel):
    """Each action reads the fields that it needs."""

    page: str = ""
    question: str = ""
    answer: str = ""
    queue: Queue | Literal[""] = ""
    step: Step = "here"
    with_names: bool = False
    version: Version = Version(work="", rubric="", score="", comment="")
    edit: edits.Edit = edits.Edit()
    items: list[edits.TypedItem] = []
    rubric_version: str = ""
    previewed: list[dict[str, Any]] | None = None  # The moves that the marker has agreed to.
    student: str = ""


class Handler(JupyterHandler):
    def initialize(self, desk: Desk) -> None:
        self.desk = desk

    @property
    def marker(self) -> str:
        name = " ".join(unquote(self.get_cookie("marker") or "").split())
        return name[:MAX_NAME_CHARACTERS] or getpass.getuser()

    def refuse(self, error: CourseError) -> None:
        self.set_status({Stale: 409, Busy: 503}.get(type(error), 400))
        self.finish({"message": str(error)})


class Page(Handler):
    @web.authenticated
    def get(self, name: str) -> None:
        try:
            self.desk.refresh()
            with self.desk.book.opened():
                template, values = self._contents(name)
        except CourseError as error:
            self.set_status(503 if isinstance(error, Busy) else 404)
            template, values = "trouble.html", {"message": str(error)}
        page = TEMPLATES.get_template(template).render(
            assignment=self.desk.assignment,
            marker=self.marker,
            nonce=secrets.token_urlsafe(),
            xsrf=self.xsrf_token.decode(),
            **values,
        )
        self.set_header("Cache-Control", "no-store")
        self.finish(f"<!DOCTYPE html>\n{page}")

    def _contents(self, name: str) -> tuple[str, Reply]:
        if name == "question":
            return "question.html", views.question_page(
                self.desk, self.desk.question(self.get_argument("name"))
            )
        return "questions.html", {
            "progress": views.progress(self.desk),
            "troubled": [
                each for each in self.desk.students.values() if each.status == Status.NEEDS_ATTENTION
            ],
            "can_be_dismissed": can_be_dismissed,
            "has_name": bool(self.get_cookie("marker")),
        }


class Action(Handler):
    @web.authenticated
    def post(self, name: str) -> None:
        try:
            request = Request.model_validate_json(self.request.body)
            self.desk.refresh()
            self.finish(ACTIONS[name](self.desk, Visitor(self.marker, request.page), request))
        except ValidationError as error:
            self.refuse(CourseError(f"The request was not understood: {error.errors()[0]['msg']}."))
        except CourseError as error:
            self.refuse(error)


def _open(desk: Desk, visitor: Visitor, request: Request) -> Reply:
    with desk.book.opened():
        return _show(desk, visitor, desk.question(request.question), request)


def _show(desk: Desk, visitor: Visitor, question: Question, request: Request, *, whole: bool = True) -> Reply:
    answers = desk.in_like_order(question)
    reply = views.question_state(desk, question, answers)
    waiting = (each for each in TO_DO if reply["counts"][each])
    reply["queue"] = queue = request.queue or next(
        waiting, Queue.ALL if question.item.is_manual else Queue.LOST_POINTS
    )
    if not (answer := desk.hand_out(visitor, question, answers, queue, request.answer, request.step)):
        return reply | {"mark": None, "html": "", "name": "", "onward": _with_work_left(desk, question)}
    work = desk.work(question, answer)
    reply["mark"] = views.mark_state(desk, visitor, question, answer, work, answers)
    reply["name"] = views.name_of(desk, answer) if request.with_names else ""
    if whole and work.variant:
        reply["model"] = views.model_html(desk, question, work.variant)
    return reply | ({"html": views.answer_html(desk, question, answer, work)} if whole else {})


def _with_work_left(desk: Desk, question: Question) -> Reply | None:
    """The next question that has answers waiting."""
    questions = list(desk.questions.values())
    place = questions.index(question)
    for each in questions[place + 1 :] + questions[:place]:
        if any(answer.mark.needs_marking for answer in desk.answers(each)):
            return {"column": each.item.column, "title": each.item.title}
    return None


def _save(desk: Desk, visitor: Visitor, request: Request) -> Reply:
    with desk.book.opened(to_write=True):
        question = desk.question(request.question)
        desk.save(visitor, question, request.answer, request.version, request.edit)
        return _show(desk, visitor, question, request, whole=False)


def _copy(desk: Desk, visitor: Visitor, request: Request) -> Reply:
    with desk.book.opened(to_write=True):
        question = desk.question(request.question)
        copied = desk.copy_to_identical(visitor, question, request.answer, request.version)
        return _show(desk, visitor, question, request, whole=False) | {"copied": copied}


def _undo(desk: Desk, visitor: Visitor, request: Request) -> Reply:
    with desk.book.opened(to_write=True):
        question = desk.question(request.question)
        request.answer = desk.undo(visitor, question)
        return _show(desk, visitor, question, request)


def _rubric(desk: Desk, visitor: Visitor, request: Request) -> Reply:
    """Changes the rubric only if the scores that move are those that the marker has seen in the preview."""
    with desk.book.opened(to_write=request.previewed is not None):
        question = desk.question(request.question)
        if request.rubric_version != desk.rubric_version(question):
            raise Stale("The rubric was changed on another page. Close this box, and open it again.")
        items = edits.checked_items(request.items, question.item.max_points)
        preview = views.rubric_preview(desk, question, items, with_names=request.with_names)
        if is_agreed := request.previewed == preview["moves"]:
            desk.change_rubric(question, items)
        return preview | {"is_applied": is_agreed}


def _renew(desk: Desk, visitor: Visitor, request: Request) -> Reply:
    """Keeps the page's claim. It tells nothing of the mark, so a stale page stays stale."""
    with desk.book.opened():
        question = desk.question(request.question)
        answers = desk.answers(question)
        if request.answer in (answer.id for answer in answers):
            desk.hand_out(visitor, question, answers, Queue.ALL, request.answer, "here")
        return {"counts": views.counts(question, answers)}


def _leave(desk: Desk, visitor: Visitor, request: Request) -> Reply:
    desk.leave(visitor)
    return {}


def _progress(desk: Desk, visitor: Visitor, request: Request) -> Reply:
    with desk.book.opened():
        return {"html": TEMPLATES.get_template("progress.html").render(progress=views.progress(desk))}


def _dismiss(desk: Desk, visitor: Visitor, request: Request) -> Reply:
    decide(desk.course, desk.assignment, request.student, "dismiss", by=visitor.marker)
    return {}


ACTIONS: dict[str, Callable[[Desk, Visitor, Request], Reply]] = {
    action.__name__.lstrip("_"): action
    for action in (_open, _save, _copy, _undo, _rubric, _renew, _leave, _progress, _dismiss)
}
ROUTES = ((r"mark/(|question)", Page), (rf"mark/api/({'|'.join(ACTIONS)})", Action))
