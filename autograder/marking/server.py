"""A Jupyter server that holds the marking site and formgrader: no kernels, terminals or file browser."""

import copy
import logging
import re
import secrets
import signal
import socket
from typing import Any
from urllib.parse import urlsplit

from jupyter_server.serverapp import ServerApp
from tornado.ioloop import PeriodicCallback
from traitlets.config import Config

from autograder.base.errors import CourseError
from autograder.core.course import QUIET, Course
from autograder.grading.export import require_graded
from autograder.grading.record import internals
from autograder.grading.record.backups import back_up
from autograder.marking import formgrader, site
from autograder.marking.desk import Desk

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
    routes = (*site.ROUTES, *formgrader.ROUTES)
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
