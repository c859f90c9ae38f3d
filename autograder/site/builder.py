"""From the student edition's files to build/site/."""

import importlib.util
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path

from autograder.base.errors import CourseError
from autograder.base.files import write_whole
from autograder.core.course import Course
from autograder.publish.colab import COLAB
from autograder.publish.edition import edition
from autograder.publish.leaks import require_no_leaks
from autograder.publish.links import relinked
from autograder.publish.material import INDEX, Material
from autograder.publish.readme import GUIDE, INSTALLING_HEADING, README, course_title
from autograder.publish.settings import Settings

HOME = "index.md"
CHAPTERS = {"lectures": "Lectures", "labs": "Labs", "homework": "Homework", "solutions": "Model answers"}


def build_site(course: Course) -> Path:
    """Returns the home page. Any warning fails the build, and a broken link is one."""
    if not all(map(importlib.util.find_spec, ("myst_nb", "sphinx_book_theme"))):
        raise CourseError("The site needs two more libraries: pip install myst-nb sphinx-book-theme")
    material, settings = Material.load(course), Settings.load(course)
    files = edition(material, settings)
    require_no_leaks(files, material, settings)
    site = course.root / "build" / "site"
    with tempfile.TemporaryDirectory() as scratch:
        source, pages = Path(scratch, "source"), Path(scratch, "pages")
        for path, content in _sources(files).items():
            write_whole(source / path, content)
        write_whole(source / "conf.py", _configuration(course_title(course), settings))
        options = ["--quiet", "--fail-on-warning", "--doctree-dir", f"{scratch}/doctrees"]
        done = subprocess.run(
            [sys.executable, "-m", "sphinx", *options, source, pages], capture_output=True, text=True
        )
        if done.returncode:
            raise CourseError(f"The site was not built:\n{done.stderr.replace(f'{source}/', '').strip()}")
        # An old page may be of work that has since been held back.
        shutil.rmtree(site, ignore_errors=True)
        shutil.copytree(pages, site)
    return site / "index.html"


def _sources(files: Mapping[str, bytes]) -> dict[str, bytes]:
    notebooks = [path for path in files if path.endswith(".ipynb") and path.partition("/")[0] in CHAPTERS]

    def on_site(path: str) -> str:
        """A folder has no page, so its first notebook stands for it."""
        inside = (each for each in notebooks if each.startswith(f"{path}/"))
        return HOME if path == README else next(inside, path)

    pages = {
        page: relinked(files[page].decode(), page, on_site)
        for page in (README, GUIDE, INDEX)
        if page in files
    }
    chapters = {"": [GUIDE] if GUIDE in pages else []} | {
        title: [each for each in notebooks if each.startswith(f"{folder}/")]
        for folder, title in CHAPTERS.items()
    }
    if INDEX in pages:
        chapters["Lectures"].insert(0, f"Overview <{INDEX}>")
    contents = "".join(_contents(title, paths) for title, paths in chapters.items() if paths)
    pages[HOME] = pages.pop(README).partition(INSTALLING_HEADING)[0] + contents
    beside = {path: content for path, content in files.items() if path.partition("/")[0] in CHAPTERS}
    return beside | {page: text.encode() for page, text in pages.items()}


def _contents(title: str, paths: list[str]) -> str:
    caption = [f":caption: {title}"] if title else []
    return "\n".join(["", "```{toctree}", ":hidden:", *caption, *paths, "```", ""])


def _configuration(title: str, settings: Settings) -> str:
    theme: dict[str, object] = {"home_page_in_toc": True, "footer_content_items": [], "navbar_persistent": []}
    if settings.repo:
        theme |= {
            "repository_url": f"https://github.com/{settings.repo}",
            "repository_branch": settings.branch,
            "use_repository_button": True,
            "launch_buttons": {"colab_url": COLAB},
        }
    values = {
        "project": title,
        "html_title": title,
        "language": "en",
        "extensions": ["myst_nb", "sphinx.ext.githubpages"],
        "nb_execution_mode": "off",
        "myst_enable_extensions": ["dollarmath"],
        "myst_heading_anchors": 3,
        "html_theme": "sphinx_book_theme",
        "html_theme_options": theme,
        "html_static_path": [str(Path(__file__).parent / "static")],
        "html_css_files": ["course.css"],
        "html_use_index": False,
    }
    return "".join(f"{name} = {value!r}\n" for name, value in values.items())
