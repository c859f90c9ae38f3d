"""The server of `course mark`: the marking site and formgrader. Every request needs its token."""

import copy
import getpass
import json
import logging
import re
import secrets
import signal
import socket
from collections.abc import Callable
from dataclasses import replace
from typing import Any, Literal
from urllib.parse import unquote, urlsplit

from jupyter_server.base.handlers import JupyterHandler
from jupyter_server.serverapp import ServerApp
from nbgrader import api
from pydantic import BaseModel, ValidationError
from tornado import web
from tornado.ioloop import PeriodicCallback
from traitlets.config import Config

from autograder.base.errors import CourseError
from autograder.core.course import QUIET, Course
from autograder.grading.decide import decide
from autograder.grading.record import internals
from autograder.grading.record.backups import back_up
from autograder.grading.record.marks import StoredRubric
from autograder.marking import views
from autograder.marking.answers import SourceQuestion
from autograder.marking.classwork import GradebookBusy
from autograder.marking.edits import (
    Conflict,
    MarkEdit,
    MarkVersion,
    StudentAnswer,
    TypedItem,
    TypedPoints,
    checked_items,
    parse_points,
)
from autograder.marking.session import TO_DO, Direction, MarkingSession, OpenPage, Queue
from autograder.marking.views import TEMPLATES

MAX_NAME_CHARACTERS = 60
Reply = dict[str, Any]


class PageRequest(BaseModel):
    """Each action reads the fields that it needs."""

    page: str = ""
    question: str = ""
    answer: str = ""
    queue: Queue | Literal[""] = ""
    step: Direction = "here"
    with_names: bool = False
    version: MarkVersion = MarkVersion()
    edit: MarkEdit = MarkEdit()
    items: list[TypedItem] = []
    rubric_version: str = ""
    previewed: list[dict[str, Any]] | None = None  # The moves that the marker has agreed to.
    student: str = ""


class MarkingHandler(JupyterHandler):
    def initialize(self, session: MarkingSession) -> None:
        self.session = session

    @property
    def marker(self) -> str:
        name = " ".join(unquote(self.get_cookie("marker") or "").split())
        return name[:MAX_NAME_CHARACTERS] or getpass.getuser()

    def refuse(self, error: CourseError) -> None:
        self.set_status({Conflict: 409, GradebookBusy: 503}.get(type(error), 400))
        self.finish({"message": str(error)})


class PageHandler(MarkingHandler):
    @web.authenticated
    def get(self, name: str) -> None:
        try:
            self.session.refresh(with_marks=not name)
            with self.session.opened():
                template, values = self._contents(name)
        except CourseError as error:
            self.set_status(503 if isinstance(error, GradebookBusy) else 404)
            template, values = "trouble.html", {"message": str(error)}
        page = TEMPLATES.get_template(template).render(
            assignment=self.session.assignment,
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
                self.session, self.session.question(self.get_argument("name"))
            )
        has_name = bool(self.get_cookie("marker"))
        return "questions.html", views.front_page(self.session) | {"has_name": has_name}


class ActionHandler(MarkingHandler):
    @web.authenticated
    def post(self, name: str) -> None:
        try:
            request = PageRequest.model_validate_json(self.request.body)
            self.session.refresh()
            self.finish(ACTIONS[name](self.session, OpenPage(self.marker, request.page), request))
        except ValidationError as error:
            self.refuse(CourseError(f"The request was not understood: {error.errors()[0]['msg']}."))
        except CourseError as error:
            self.refuse(error)


def _open(session: MarkingSession, page: OpenPage, request: PageRequest) -> Reply:
    with session.opened():
        return _show(session, page, session.question(request.question), request)


def _show(
    session: MarkingSession,
    page: OpenPage,
    question: SourceQuestion,
    request: PageRequest,
    *,
    whole: bool = True,
) -> Reply:
    answers = session.in_like_order(question)
    reply = views.question_state(session, question, answers)
    waiting = (each for each in TO_DO if reply["counts"][each])
    reply["queue"] = queue = request.queue or next(
        waiting, Queue.ALL if question.item.is_manual else Queue.LOST_POINTS
    )
    if not (answer := session.hand_out(page, question, answers, queue, request.answer, request.step)):
        return reply | {"mark": None, "html": "", "name": "", "onward": _with_work_left(session, question)}
    reply["mark"] = views.mark_state(session, page, question, answer, answers)
    reply["name"] = views.name_of(session, answer) if request.with_names else ""
    if whole and (variant := session.cells(question, answer).variant):
        reply["model"] = views.model_html(session, question, variant)
    return reply | ({"html": views.answer_html(session, question, answer)} if whole else {})


def _with_work_left(session: MarkingSession, question: SourceQuestion) -> Reply | None:
    """The next question that has answers waiting."""
    questions = list(session.questions.values())
    place = questions.index(question)
    for each in questions[place + 1 :] + questions[:place]:
        if any(answer.mark.needs_marking for answer in session.answers(each)):
            return {"column": each.item.column, "title": each.item.title}
    return None


def _save(session: MarkingSession, page: OpenPage, request: PageRequest) -> Reply:
    with session.opened(to_write=True):
        question = session.question(request.question)
        session.save(page, question, request.answer, request.version, request.edit)
        return _show(session, page, question, request, whole=False)


def _copy(session: MarkingSession, page: OpenPage, request: PageRequest) -> Reply:
    with session.opened(to_write=True):
        question = session.question(request.question)
        copied = session.copy_to_identical(page, question, request.answer, request.version)
        return _show(session, page, question, request, whole=False) | {"copied": copied}


def _undo(session: MarkingSession, page: OpenPage, request: PageRequest) -> Reply:
    with session.opened(to_write=True):
        question = session.question(request.question)
        request.answer = session.undo(page, question)
        return _show(session, page, question, request)


def _rubric(session: MarkingSession, page: OpenPage, request: PageRequest) -> Reply:
    """Changes the rubric only if the scores that move are those that the marker has seen in the preview."""
    with session.opened(to_write=request.previewed is not None):
        question = session.question(request.question)
        if request.rubric_version != session.rubric_version(question):
            raise Conflict("The rubric was changed on another page. Close this box, and open it again.")
        items = checked_items(request.items, question.item.max_points)
        preview = views.rubric_preview(session, question, items, with_names=request.with_names)
        if is_agreed := request.previewed == preview["moves"]:
            session.change_rubric(question, StoredRubric(items=items, source_items=question.rubric.items))
        return preview | {"is_applied": is_agreed}


def _renew(session: MarkingSession, page: OpenPage, request: PageRequest) -> Reply:
    """Keeps the page's claim. It tells nothing of the mark, so a stale page stays stale."""
    with session.opened():
        question = session.question(request.question)
        answers = session.answers(question)
        if request.answer in (answer.id for answer in answers):
            session.hand_out(page, question, answers, Queue.ALL, request.answer, "here")
        return {"counts": views.counts(question, answers)}


def _leave(session: MarkingSession, page: OpenPage, request: PageRequest) -> Reply:
    session.leave(page)
    return {}


def _progress(session: MarkingSession, page: OpenPage, request: PageRequest) -> Reply:
    session.refresh(with_marks=True)
    with session.opened():
        return {"html": TEMPLATES.get_template("progress.html").render(views.front_page(session))}


def _students(session: MarkingSession, page: OpenPage, request: PageRequest) -> Reply:
    session.refresh(with_marks=True)
    with session.opened():
        return {"html": views.students_named(session, request.student)}


def _dismiss(session: MarkingSession, page: OpenPage, request: PageRequest) -> Reply:
    decide(session.course, session.assignment, request.student, "dismiss", by=page.marker)
    return {}


ACTIONS: dict[str, Callable[[MarkingSession, OpenPage, PageRequest], Reply]] = {
    action.__name__.lstrip("_"): action
    for action in (_open, _save, _copy, _undo, _rubric, _renew, _leave, _progress, _students, _dismiss)
}
ROUTES = ((r"mark/(|question)", PageHandler), (rf"mark/api/({'|'.join(ACTIONS)})", ActionHandler))


# Requests of formgrader's that `course mark` answers itself, so that no mark is lost through them.

# What each of formgrader's buttons would do to the work folder, and the command to run instead.
REFUSED = {
    "autograde": ("replace the scores, even if it failed", "grade"),
    "collect": ("replace the submitted files", "grade"),
    "assign": ("rewrite the questions in the gradebook", "release"),
    "release": ("hand out an assignment that has not been checked", "release"),
    "unrelease": ("take the assignment back from the students", ""),
    "generate_feedback": ("replace the feedback pages with nbgrader's", "export"),
    "release_feedback": ("return feedback that lacks the latest marks", "export"),
}


class OffButtonHandler(MarkingHandler):
    @web.authenticated
    def post(self, assignment: str, action: str) -> None:
        harm, command = REFUSED[action]
        advice = (
            f"Run `course {command} {assignment}` instead." if command else "Use nbgrader itself for that."
        )
        message = f"Nothing was changed. This button is off under `course mark`:\nit would {harm}.\n{advice}"
        self.finish(json.dumps({"success": False, "log": message}))


class HomeHandler(MarkingHandler):
    """Formgrader's own start page can switch it to another course."""

    @web.authenticated
    def get(self) -> None:
        self.redirect(f"{self.base_url}formgrader/gradebook")


class FormgraderMarksHandler(MarkingHandler):
    """Grades and comments, each with a version. Formgrader's script sends back every field that it got."""

    @web.authenticated
    def get(self, kind: str, key: str = "") -> None:
        try:
            self.session.refresh()
            with self.session.opened():
                if key:
                    return self._send(self._as_dict(self._find(kind, key)))
                notebook = self._find("submission_notebook", self.get_argument("submission_id"))
                self._send([self._as_dict(row) for row in getattr(notebook, kind)])
        except CourseError as error:
            self.refuse(error)

    @web.authenticated
    def put(self, kind: str, key: str) -> None:
        sent, session = self.get_json_body() or {}, self.session
        try:
            session.refresh()
            with session.opened(to_write=True):
                row = self._find(kind, key)
                if not (found := self._answer_of(row)):
                    raise CourseError(f"Mark this under `course mark {row.assignment.name}`.")
                question, answer = found[0], session.answer(found[0], found[1].id)
                seen = MarkVersion.model_validate(sent.get("version") or session.version(question, answer))
                mark = session.edited(question, answer, _edit_from(kind, sent, answer), self.marker)
                session.give(question, answer, mark, seen)
                session.gradebook.db.refresh(row)
                saved = self._as_dict(row)
            self._send(saved)
        except CourseError as error:
            self.refuse(error)

    def _find(self, kind: str, key: str) -> Any:
        try:
            return getattr(self.session.gradebook, f"find_{kind}_by_id")(key)
        except api.MissingEntry:
            raise web.HTTPError(404) from None

    def _answer_of(self, row: api.Grade | api.Comment) -> tuple[SourceQuestion, StudentAnswer] | None:
        """None in another assignment. A comment on a cell with no points goes with any of the questions."""
        is_comment = isinstance(row, api.Comment)
        questions = [
            replace(each, comment_cell=row.name) if is_comment else each
            for each in sorted(
                self.session.questions.values(), key=lambda each: each.comment_cell != row.name
            )
            if each.item.notebook == row.notebook.name and (is_comment or each.item.name == row.name)
        ]
        is_its_notebook = api.Grade.notebook_id == row.notebook_id
        found = (
            (each, answer) for each in questions for answer in self.session.all_answers(each, is_its_notebook)
        )
        return next(found, None)

    def _as_dict(self, row: api.Grade | api.Comment) -> dict[str, Any]:
        if not (found := self._answer_of(row)):
            return row.to_dict()
        version = self.session.version(*found).model_dump()
        return row.to_dict() | {"version": version, "needs_manual_grade": found[1].mark.needs_marking}

    def _send(self, content: object) -> None:
        self.set_header("Content-Type", "application/json")
        self.set_header("Cache-Control", "no-store")
        self.write(json.dumps(content))


def _edit_from(kind: str, sent: dict[str, Any], answer: StudentAnswer) -> MarkEdit:
    points, extra, comment = (
        "" if sent.get(name) is None else str(sent[name])
        for name in ("manual_score", "extra_credit", "manual_comment")
    )
    if kind == "comment":
        return MarkEdit(comment=comment)
    edit = MarkEdit(score=TypedPoints(points=points.strip()), extra_credit=extra.strip())
    if points.strip() and parse_points(points) == answer.mark.points:
        is_about_extra = (parse_points(extra) if extra.strip() else None) != answer.mark.extra_credit
        edit.score = None if is_about_extra else "keep"
    return edit


FORMGRADER_ROUTES = (
    (rf"formgrader/api/(?:assignment|submission)/([^/]+)/(?:[^/]+/)?({'|'.join(REFUSED)})", OffButtonHandler),
    (r"formgrader/api/(grades|comments)", FormgraderMarksHandler),
    (r"formgrader/api/(grade|comment)/([^/]+)", FormgraderMarksHandler),
    (r"formgrader/?", HomeHandler),
)


# A Jupyter server that holds the marking site and formgrader: no kernels, terminals or file browser.

LOOPBACK = "127.0.0.1"
BACKUP_MINUTES = 15


class _Server(ServerApp):
    default_services = ("auth", "security")  # type: ignore[assignment]

    def load_config_file(self, *_: Any, **__: Any) -> None:
        """The user's own Jupyter settings might open the server to the network, or drop its token."""

    def init_signal(self) -> None:
        """Stop at the first Ctrl-C, with no question."""


def serve(
    course: Course,
    assignment: str,
    settings: Config,
    *,
    port: int | None,
    open_browser: bool,
    base_url: str = "/",
) -> None:
    """`base_url` is where a proxy shows the server: a path, or a whole address."""
    token, port, (origin, prefix) = secrets.token_hex(24), _available(port), _split(base_url)
    session = MarkingSession(course, assignment)
    server = _Server(
        # Formgrader's handlers would set the login cookie for the first page's folder alone.
        config=Config(IdentityProvider={"token": token, "cookie_options": {"path": prefix}}),
        ip=LOOPBACK,
        port=port,
        port_retries=0,
        base_url=prefix,
        local_hostnames=["localhost", urlsplit(origin).hostname or "localhost"],
        root_dir=str(course.root),
        default_url=f"{prefix}mark/",
        allow_root=True,
        open_browser=open_browser,
        log_level=logging.ERROR,
    )
    server.initialize([], find_extensions=False)
    _add_pages(server, session, settings)
    stops = (signal.SIGINT, signal.SIGTERM)
    before = [signal.signal(each, lambda *_: server.stop(from_signal=True)) for each in stops]
    try:
        server.start_app()
        PeriodicCallback(lambda: _back_up(session), BACKUP_MINUTES * 60_000).start()
        print(f"Mark {assignment} at http://{LOOPBACK}:{port}{prefix}mark/?token={token}")
        if origin:
            print(f"Through the proxy: {origin}{prefix}mark/?token={token}")
        print("Each mark is saved as you give it. Press Ctrl-C here when everyone has finished.", flush=True)
        server.start_ioloop()
    finally:
        for each, handler in zip(stops, before, strict=True):
            signal.signal(each, handler)
        internals.close_formgraders_gradebook(server.web_app)
        _back_up(session)


def _add_pages(server: ServerApp, session: MarkingSession, settings: Config) -> None:
    app = server.web_app
    # Of two handlers for one address, the one that was added first answers.
    routes = (*ROUTES, *FORMGRADER_ROUTES)
    app.add_handlers(
        ".*$", [(server.base_url + path, handler, {"session": session}) for path, handler in routes]
    )
    config = copy.deepcopy(session.course.config)
    config.merge(settings)
    config.MarkingPage.source_folder = str(session.course.source("{assignment}"))
    config.MarkingPage.site_assignment = session.assignment
    config.HTMLExporter.template_name = "formgrade"
    internals.add_formgrader(app, config, server.root_dir, QUIET)
    # This runs after each request, so formgrader never shows a mark that it read before the mark changed.
    log_request = app.settings["log_function"]

    def after_request(handler: Any) -> None:
        internals.close_formgraders_gradebook(app)
        log_request(handler)

    app.settings["log_function"] = after_request


def _back_up(session: MarkingSession) -> None:
    back_up(session.course, f"marking {session.assignment}")


def _split(base_url: str) -> tuple[str, str]:
    if not (parts := re.fullmatch(r"(https?://[^/\s]+)?([\w/.@~-]*)", base_url, re.ASCII)):
        raise CourseError(f"--base-url must be like /marking/ or https://host/marking/, not {base_url}.")
    return parts[1] or "", f"/{parts[2].strip('/')}/".replace("//", "/")


def _available(port: int | None) -> int:
    try:
        with socket.create_server((LOOPBACK, port or 0)) as trial:
            return trial.getsockname()[1]
    except OSError as error:
        raise CourseError(
            f"Port {port} cannot be used ({error.strerror}). Leave out --port to take a free one."
        ) from error
