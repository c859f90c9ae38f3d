"""The server of `course mark`: the marking site and formgrader. Every request needs its token."""

import copy
import getpass
import json
import logging
import re
import secrets
import signal
import socket
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from jupyter_server.base.handlers import JupyterHandler
from jupyter_server.serverapp import ServerApp
from markupsafe import Markup
from nbformat import NotebookNode
from nbgrader import api
from nbgrader.coursedir import CourseDirectory
from pydantic import ValidationError
from tornado import web
from tornado.ioloop import PeriodicCallback
from traitlets import Unicode
from traitlets.config import Config, Configurable

from autograder.base.errors import CourseError
from autograder.base.files import files_under
from autograder.core import cells, rubric
from autograder.core.course import QUIET, Course
from autograder.core.variants import for_variant, stamp_of
from autograder.grading.record import internals
from autograder.grading.record.database import back_up
from autograder.grading.record.marks import rubric_items
from autograder.grading.report import rendering
from autograder.grading.report.rendering import cell_html, pictures_among, prose, read_graded, with_additions
from autograder.marking import classwork, configure
from autograder.marking.classwork import GradebookBusy, MarkEdit, MarkVersion, StudentAnswer, parse_points
from autograder.marking.session import ACTIONS, TEMPLATES, MarkingSession, PageRequest, respond

MAX_NAME_CHARACTERS = 60


def _page(template: str, **values: Any) -> Markup:
    return Markup(rendering.page(template, TEMPLATES, nonce=secrets.token_urlsafe(), **values))


class MarkingHandler(JupyterHandler):
    def initialize(self, session: MarkingSession) -> None:
        self.session = session
        name = " ".join(unquote(self.get_cookie("marker") or "").split())
        self.marker = name[:MAX_NAME_CHARACTERS] or getpass.getuser()
        self.set_header("Cache-Control", "no-store")

    @contextmanager
    def refusing_errors(self) -> Iterator[None]:
        try:
            yield
        except ValidationError as error:
            self.set_status(400)
            self.finish({"message": f"The request was not understood: {error.errors()[0]['msg']}."})
        except CourseError as error:
            self.set_status({classwork.Conflict: 409, GradebookBusy: 503}.get(type(error), 400))
            self.finish({"message": str(error)})


class PageHandler(MarkingHandler):
    @web.authenticated
    def get(self, name: str) -> None:
        session, xsrf = self.session, self.xsrf_token.decode()
        page = partial(_page, assignment=session.assignment, marker=self.marker, xsrf=xsrf)
        try:
            session.refresh(with_marks=not name)
            with session.opened():
                if name:
                    question = session.question(self.get_argument("name"))
                    html = page("question.html", **session.question_page(question))
                else:
                    html = page("questions.html", has_name=self.get_cookie("marker"), **session.front_page())
        except CourseError as error:
            self.set_status(503 if isinstance(error, GradebookBusy) else 404)
            html = page("trouble.html", message=str(error))
        self.finish(html)


class ActionHandler(MarkingHandler):
    @web.authenticated
    def post(self, action: str) -> None:
        with self.refusing_errors():
            request = PageRequest.model_validate_json(self.request.body)
            self.finish(respond(self.session, self.marker, action, request))


# Formgrader's page, which shows one whole notebook. Formgrader's own scripts load and save the marks.


class MarkingPage(Configurable):
    """An nbconvert filter, from a graded notebook to the whole page."""

    source_folder = Unicode(config=True, help="Where the sources are, with {assignment} for its name.")
    site_assignment = Unicode(config=True, help="The assignment that the marking site serves, if any.")

    def __call__(self, notebook: NotebookNode, resources: Mapping[str, Any]) -> Markup:
        directory, variant = CourseDirectory(parent=self), stamp_of(notebook)
        assignment, name = resources["assignment_id"], resources["notebook_id"]
        pattern = self.source_folder or directory.format_path(directory.source_directory, ".", "{assignment}")
        source = Path(pattern.replace("{assignment}", assignment), f"{name}.ipynb")
        pictures = pictures_among(files_under(source.parent))
        in_use = rubric_items(directory.db_url, assignment, name)

        def guide(cell: NotebookNode) -> dict[str, Markup]:
            """The model answer and the rubric, with the items as the markers have changed them."""
            found = rubric.rubric_of(cell, self.config)
            items = in_use.get(cells.grade_id(cell), found.items)
            listed = "\n".join(f"- **{item.points:g}** {item.text}" for item in items)
            # In a prose rubric, a criterion that ends its line keeps a line to itself.
            guidance = re.sub(r"(?<=[.;])\n", "  \n", found.guidance)
            model = cell_html(rubric.without_rubric(cell, self.config), pictures)
            return {"model": model, "rubric": prose(f"{guidance}\n\n{listed}".strip())}

        answers = filter(cells.is_answer, read_graded(source).cells if source.exists() else ())
        return _page(
            "whole_notebook.html",
            passages=[
                (group[0], Markup().join(cell_html(cell, pictures) for cell in group))
                for group in with_additions(notebook)
            ],
            guides={cells.grade_id(cell): guide(for_variant(cell, variant)) for cell in answers},
            resources=resources,
            cells=cells,
            variant=variant,
            has_site=self.site_assignment == assignment,
        )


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
        advice = f"Run `course {command} {assignment}` instead." if command else "Use nbgrader for that."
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
        with self.refusing_errors():
            self.session.refresh()
            with self.session.opened():
                if key:
                    return self._send(self._as_dict(self._find(kind, key)))
                notebook = self._find("submission_notebook", self.get_argument("submission_id"))
                self._send([self._as_dict(row) for row in getattr(notebook, kind)])

    @web.authenticated
    def put(self, kind: str, key: str) -> None:
        sent, session = self.get_json_body() or {}, self.session
        with self.refusing_errors():
            session.refresh()
            with session.opened(to_write=True):
                row = self._find(kind, key)
                if not (found := self._answer_of(row)):
                    raise CourseError(f"Mark this under `course mark {row.assignment.name}`.")
                answer = session.answer(found.question, found.id)
                seen = MarkVersion.model_validate(sent.get("version") or session.version(answer))
                mark = session.edited(answer, _edit_from(kind, sent, answer), self.marker)
                session.give(answer, mark, seen)
                session.gradebook.db.refresh(row)
                saved = self._as_dict(row)
            self._send(saved)

    def _find(self, kind: str, key: str) -> Any:
        try:
            return getattr(self.session.gradebook, f"find_{kind}_by_id")(key)
        except api.MissingEntry:
            raise web.HTTPError(404) from None

    def _answer_of(self, row: api.Grade | api.Comment) -> StudentAnswer | None:
        """None in another assignment. A comment on a cell with no points goes with any of the questions."""
        is_comment, is_its_notebook = isinstance(row, api.Comment), api.Grade.notebook_id == row.notebook_id
        for each in sorted(self.session.questions.values(), key=lambda each: each.comment_cell != row.name):
            if each.item.notebook == row.notebook.name and (is_comment or each.item.name == row.name):
                question = replace(each, comment_cell=row.name) if is_comment else each
                if found := self.session.all_answers(question, is_its_notebook):
                    return found[0]
        return None

    def _as_dict(self, row: api.Grade | api.Comment) -> dict[str, Any]:
        if not (answer := self._answer_of(row)):
            return row.to_dict()
        version = self.session.version(answer).model_dump()
        return row.to_dict() | {"version": version, "needs_manual_grade": answer.mark.needs_marking}

    def _send(self, content: object) -> None:
        self.set_header("Content-Type", "application/json")
        self.write(json.dumps(content))


def _edit_from(kind: str, sent: dict[str, Any], answer: StudentAnswer) -> MarkEdit:
    points, extra, comment = (
        "" if sent.get(name) is None else str(sent[name])
        for name in ("manual_score", "extra_credit", "manual_comment")
    )
    if kind == "comment":
        return MarkEdit(comment=comment)
    edit = MarkEdit(score=classwork.TypedPoints(points=points.strip()), extra_credit=extra.strip())
    if points.strip() and parse_points(points) == answer.mark.points:
        is_about_extra = (parse_points(extra) if extra.strip() else None) != answer.mark.extra_credit
        edit.score = None if is_about_extra else "keep"
    return edit


ROUTES = (
    (r"mark/(|question)", PageHandler),
    (rf"mark/api/({'|'.join(ACTIONS)})", ActionHandler),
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
    *,
    port: int | None = None,
    open_browser: bool = True,
    base_url: str = "/",
) -> None:
    """To this computer alone, until Ctrl-C. `base_url` is where a proxy shows it: a path, or an address."""
    if not (parts := re.fullmatch(r"(https?://[^/\s]+)?([\w/.@~-]*)", base_url, re.ASCII)):
        raise CourseError(f"--base-url must be like /marking/ or https://host/marking/, not {base_url}.")
    origin, prefix = parts[1] or "", f"/{parts[2].strip('/')}/".replace("//", "/")
    token, port = secrets.token_hex(24), _available(port)
    session = MarkingSession(course, assignment)

    def back_up_marks() -> None:
        back_up(course, f"marking {assignment}")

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
    _add_pages(server, session)
    stops = (signal.SIGINT, signal.SIGTERM)
    before = [signal.signal(each, lambda *_: server.stop(from_signal=True)) for each in stops]
    try:
        server.start_app()
        PeriodicCallback(back_up_marks, BACKUP_MINUTES * 60_000).start()
        print(f"Mark {assignment} at http://{LOOPBACK}:{port}{prefix}mark/?token={token}")
        if origin:
            print(f"Through the proxy: {origin}{prefix}mark/?token={token}")
        print("Each mark is saved as you give it. Press Ctrl-C here when everyone has finished.", flush=True)
        server.start_ioloop()
    finally:
        for each, handler in zip(stops, before, strict=True):
            signal.signal(each, handler)
        internals.close_formgraders_gradebook(server.web_app)
        back_up_marks()


def _add_pages(server: ServerApp, session: MarkingSession) -> None:
    app = server.web_app
    # Of two handlers for one address, the one that was added first answers.
    handlers = [(server.base_url + path, handler, {"session": session}) for path, handler in ROUTES]
    app.add_handlers(".*$", handlers)
    configure(config := copy.deepcopy(session.course.config))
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


def _available(port: int | None) -> int:
    try:
        with socket.create_server((LOOPBACK, port or 0)) as trial:
            return trial.getsockname()[1]
    except OSError as error:
        advice = "Leave out --port to take a free one."
        raise CourseError(f"Port {port} cannot be used ({error.strerror}). {advice}") from error
