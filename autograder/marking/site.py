"""The marking site's pages, and the requests that its script makes. All need the server's token."""

import copy
import getpass
import json
import logging
import re
import secrets
import signal
import socket
from collections.abc import Callable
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
from autograder.base.files import digest
from autograder.core.course import QUIET, Course
from autograder.core.results import Status
from autograder.grading.decide import decide
from autograder.grading.export import require_graded
from autograder.grading.record import internals, marks
from autograder.grading.record.backups import back_up
from autograder.grading.record.reading import can_be_dismissed
from autograder.marking import book, views
from autograder.marking.answers import Question
from autograder.marking.book import TO_DO, Busy, Queue, stored_mark
from autograder.marking.desk import Desk, Stale, Step, Version, Visitor
from autograder.marking.views import TEMPLATES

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
    edit: book.Edit = book.Edit()
    items: list[book.TypedItem] = []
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
        items = book.checked_items(request.items, question.item.max_points)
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


class Refusal(Handler):
    @web.authenticated
    def post(self, assignment: str, action: str) -> None:
        harm, command = REFUSED[action]
        advice = (
            f"Run `course {command} {assignment}` instead." if command else "Use nbgrader itself for that."
        )
        message = f"Nothing was changed. This button is off under `course mark`:\nit would {harm}.\n{advice}"
        self.finish(json.dumps({"success": False, "log": message}))


class Home(Handler):
    """Formgrader's own start page can switch it to another course."""

    @web.authenticated
    def get(self) -> None:
        self.redirect(f"{self.base_url}formgrader/gradebook")


class Marks(Handler):
    """Grades and comments, each with a version. Formgrader's script sends back every field that it got."""

    @web.authenticated
    def get(self, kind: str, key: str = "") -> None:
        try:
            with self.desk.book.opened():
                if key:
                    return self._send(self._as_dict(self._find(kind, key)))
                notebook = self._find("submission_notebook", self.get_argument("submission_id"))
                self._send([self._as_dict(row) for row in getattr(notebook, kind)])
        except CourseError as error:
            self.refuse(error)

    @web.authenticated
    def put(self, kind: str, key: str) -> None:
        sent = self.get_json_body() or {}
        try:
            with self.desk.book.opened(to_write=True):
                row = self._find(kind, key)
                version = self._as_dict(row)["version"]
                if kind == "grade":
                    self._set_score(row, sent)
                else:
                    row.manual_comment = book.checked_comment(str(sent.get("manual_comment") or "")) or None
                # A request that changes nothing is no conflict: its first reply may have been lost.
                if version not in (sent.get("version", version), self._as_dict(row)["version"]):
                    raise Stale("This was changed on another page, or graded again. Reload to see it.")
                saved = self._as_dict(row)
            self._send(saved)
        except CourseError as error:
            self.refuse(error)

    def _set_score(self, grade: api.Grade, sent: dict[str, Any]) -> None:
        score, extra = (
            "" if sent.get(name) is None else str(sent[name]) for name in ("manual_score", "extra_credit")
        )
        points = book.points_within(score, grade.max_score) if score.strip() else None
        extra_credit = book.parse_points(extra) if extra.strip() else None
        if (extra_credit or 0) < 0:
            raise CourseError("Extra credit cannot be negative.")
        if points == grade.manual_score and extra_credit != grade.extra_credit:
            grade.extra_credit = extra_credit
            return
        grade.manual_score, grade.extra_credit = points, extra_credit
        grade.needs_manual_grade = points is None and grade.auto_score is None
        gradebook = self.desk.book.gradebook
        stored = stored_mark(marks.load(gradebook, marks.MARKS, grade.id), points)
        marks.store(gradebook, marks.MARKS, grade.id, book.signed(stored, self.marker).model_dump_json())

    def _find(self, kind: str, key: str) -> Any:
        try:
            return getattr(self.desk.book.gradebook, f"find_{kind}_by_id")(key)
        except api.MissingEntry:
            raise web.HTTPError(404) from None

    def _as_dict(self, row: api.Grade | api.Comment) -> dict[str, Any]:
        fields = row.to_dict()
        file = (
            self.desk.course.autograded(fields["student"], fields["assignment"])
            / f"{fields['notebook']}.ipynb"
        )
        watched = [
            fields.get(name)
            for name in ("manual_score", "extra_credit", "needs_manual_grade", "manual_comment")
        ]
        return fields | {"version": digest([repr((watched, file.exists() and file.stat().st_mtime_ns))])}

    def _send(self, content: object) -> None:
        self.set_header("Content-Type", "application/json")
        self.set_header("Cache-Control", "no-store")
        self.write(json.dumps(content))


FORMGRADER_ROUTES = (
    (rf"formgrader/api/(?:assignment|submission)/([^/]+)/(?:[^/]+/)?({'|'.join(REFUSED)})", Refusal),
    (r"formgrader/api/(grades|comments)", Marks),
    (r"formgrader/api/(grade|comment)/([^/]+)", Marks),
    (r"formgrader/?", Home),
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
    require_graded(course, assignment)
    desk = Desk(course, assignment)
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
    _add_pages(server, desk, settings)
    stops = (signal.SIGINT, signal.SIGTERM)
    before = [signal.signal(each, lambda *_: server.stop(from_signal=True)) for each in stops]
    try:
        server.start_app()
        PeriodicCallback(lambda: _back_up(desk), BACKUP_MINUTES * 60_000).start()
        print(f"Mark {assignment} at http://{LOOPBACK}:{port}{prefix}mark/?token={token}")
        if origin:
            print(f"Through the proxy: {origin}{prefix}mark/?token={token}")
        print("Each mark is saved as you give it. Press Ctrl-C here when everyone has finished.", flush=True)
        server.start_ioloop()
    finally:
        for each, handler in zip(stops, before, strict=True):
            signal.signal(each, handler)
        internals.close_formgraders_gradebook(server.web_app)
        _back_up(desk)


def _add_pages(server: ServerApp, desk: Desk, settings: Config) -> None:
    app = server.web_app
    # Of two handlers for one address, the one that was added first answers.
    routes = (*ROUTES, *FORMGRADER_ROUTES)
    app.add_handlers(".*$", [(server.base_url + path, handler, {"desk": desk}) for path, handler in routes])
    config = copy.deepcopy(desk.course.config)
    config.merge(settings)
    config.MarkingPage.source_folder = str(desk.course.source("{assignment}"))
    config.MarkingPage.site_assignment = desk.assignment
    config.HTMLExporter.template_name = "formgrade"
    internals.add_formgrader(app, config, server.root_dir, QUIET)
    # This runs after each request, so formgrader never shows a mark that it read before the mark changed.
    log_request = app.settings["log_function"]

    def after_request(handler: Any) -> None:
        internals.close_formgraders_gradebook(app)
        log_request(handler)

    app.settings["log_function"] = after_request


def _back_up(desk: Desk) -> None:
    back_up(desk.course, f"marking {desk.assignment}")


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
