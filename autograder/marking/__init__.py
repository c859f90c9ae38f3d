"""The marking site, one question at a time, and our page for nbgrader's formgrader.

nbgrader_config.py imports this, so it imports little itself.
"""

from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from traitlets.config import Config

if TYPE_CHECKING:
    from autograder.core.course import Course


def configure(config: Config) -> None:
    """Give formgrader our marking page. nbgrader's own feedback template stays as it is."""
    nbgrader = find_spec("nbgrader")
    assert nbgrader and nbgrader.origin
    theirs = Path(nbgrader.origin).parent / "server_extensions" / "formgrader" / "templates"
    # Formgrader asks nbconvert for the template named "formgrade", and the first folder with one wins.
    config.HTMLExporter.extra_template_basedirs = [str(Path(__file__).parent / "templates"), str(theirs)]
    config.HTMLExporter.filters = {"marking_page": "autograder.marking.views.MarkingPage"}


def open_formgrader(
    course: "Course",
    assignment: str,
    *,
    port: int | None = None,
    open_browser: bool = True,
    base_url: str = "/",
) -> None:
    """Serves the marking site and formgrader to this computer alone, until Ctrl-C."""
    from autograder.marking.site import serve

    config = Config()
    configure(config)
    serve(course, assignment, config, port=port, open_browser=open_browser, base_url=base_url)
