"""A Jupyter server that holds formgrader and nothing else: no kernels, terminals or file browser."""

import copy
import logging
import secrets
import signal
import socket
from typing import Any
from urllib.parse import quote

from jupyter_server.serverapp import ServerApp
from nbgrader.auth import Authenticator
from nbgrader.coursedir import CourseDirectory
from nbgrader.server_extensions.formgrader.formgrader import FormgradeExtension
from traitlets.config import Config

from autograder.base.errors import CourseError
from autograder.core.course import QUIET, Course

LOOPBACK = "127.0.0.1"


class _Server(ServerApp):
    default_services = ("auth", "security")  # type: ignore[assignment]

    def load_config_file(self, *_: Any, **__: Any) -> None:
        """The user's own Jupyter settings might open the server to the network, or drop its token."""

    def init_signal(self) -> None:
        """Stop at the first Ctrl-C, with no question."""


class _Formgrader(FormgradeExtension):
    """Keeps its settings. Read afresh, an ordinary course's would point outside the work folder."""

    def load_config(self) -> Config:
        return self.config

    def load_config_file(self, **_: Any) -> None:
        pass

    def initialize(self, argv: list[str] | None = None, root: str = "") -> None:
        self.coursedir = CourseDirectory(parent=self)
        self.authenticator = Authenticator(parent=self)


def serve(course: Course, assignment: str, settings: Config, *, port: int | None, open_browser: bool) -> None:
    token, port = secrets.token_hex(24), _available(port)
    start = f"/formgrader/gradebook/{quote(assignment)}"
    server = _Server(
        # Formgrader's handlers would set the login cookie for the first page's folder alone.
        config=Config(IdentityProvider={"token": token, "cookie_options": {"path": "/"}}),
        ip=LOOPBACK,
        port=port,
        port_retries=0,
        root_dir=str(course.root),
        default_url=start,
        allow_root=True,
        open_browser=open_browser,
        log_level=logging.ERROR,
    )
    server.initialize([], find_extensions=False)
    _add_formgrader(server, course, settings)
    stops = (signal.SIGINT, signal.SIGTERM)
    before = [signal.signal(each, lambda *_: server.stop(from_signal=True)) for each in stops]
    try:
        server.start_app()
        print(f"Formgrader is at http://{LOOPBACK}:{port}{start}?token={token}")
        print("Each mark is saved as you enter it. Press Ctrl-C here when you have finished.", flush=True)
        server.start_ioloop()
    finally:
        for each, handler in zip(stops, before, strict=True):
            signal.signal(each, handler)
        if gradebook := server.web_app.settings["nbgrader_gradebook"]:
            gradebook.close()


def _add_formgrader(server: ServerApp, course: Course, settings: Config) -> None:
    config = copy.deepcopy(course.config)
    config.merge(settings)
    config.MarkingPage.source_folder = str(course.source("{assignment}"))
    formgrader = _Formgrader(config=config, log=QUIET)
    formgrader.config.HTMLExporter.template_name = "formgrade"
    formgrader.root_dir = server.root_dir
    formgrader.initialize()
    formgrader.init_tornado_settings(server.web_app)
    formgrader.init_handlers(server.web_app)


def _available(port: int | None) -> int:
    try:
        with socket.create_server((LOOPBACK, port or 0)) as trial:
            return trial.getsockname()[1]
    except OSError as error:
        raise CourseError(
            f"Port {port} cannot be used ({error.strerror}). Leave out --port to take a free one."
        ) from error
