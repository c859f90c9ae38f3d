"""The marking site, one question at a time, and our page for nbgrader's formgrader.

nbgrader_config.py imports this, so it imports little itself.
"""

from importlib.util import find_spec
from pathlib import Path

from traitlets.config import Config


def configure(config: Config) -> None:
    """Give formgrader our marking page. nbgrader's own feedback template stays as it is."""
    nbgrader = find_spec("nbgrader")
    assert nbgrader and nbgrader.origin
    theirs = Path(nbgrader.origin).parent / "server_extensions" / "formgrader" / "templates"
    # Formgrader asks nbconvert for the template named "formgrade", and the first folder with one wins.
    config.HTMLExporter.extra_template_basedirs = [str(Path(__file__).parent / "templates"), str(theirs)]
    config.HTMLExporter.filters = {"marking_page": "autograder.marking.site.MarkingPage"}
