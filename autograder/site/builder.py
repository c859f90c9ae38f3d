"""From the student edition's files to build/site/."""

import importlib.util
import json
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import nbformat
from bs4 import BeautifulSoup, Tag
from markupsafe import Markup

from autograder.base.errors import CourseError
from autograder.base.files import write_whole
from autograder.core.course import Course
from autograder.grading.report.rendering import typeset
from autograder.publish.edition import edition
from autograder.publish.leaks import require_no_leaks
from autograder.publish.material import (
    COLAB,
    GUIDE,
    INDEX,
    INSTALLING_HEADING,
    README,
    Material,
    Settings,
    as_bytes,
    course_title,
    relinked,
)
from autograder.site.decks import deck_html, deck_name
from autograder.site.libraries import bundle
from autograder.site.notebooks import as_page, link_to_deck, show_as_model_answers

# Where a term is explained comes before where it is used.
GLOSSARY_WEIGHT, LECTURE_WEIGHT = 12.0, 8.0
GLOSSARY = "lectures/glossary.html"
NOT_TEXT = "script, style, .headerlink, .deck-link, .toctree-wrapper, .cell, div.math"
REVIEW = re.compile(r"Summary|Check yourself|Exercises")


def write_index(pages: Path) -> None:
    """The site's text, cut into sections for MiniSearch, which `static/search.js` runs."""
    entries = [entry for path in sorted(pages.rglob("*.html")) for entry in _entries(pages, path)]
    (pages / "_static" / "sections.js").write_text(f"const SECTIONS = {json.dumps(entries)};\n")


def _entries(pages: Path, path: Path) -> Iterator[dict[str, object]]:
    address = path.relative_to(pages).as_posix()
    article = BeautifulSoup(path.read_bytes(), "html.parser").select_one("article.bd-article")
    if not (article and article.h1) or address in ("index.html", "search.html", "lectures/README.html"):
        return
    for each in article.select(NOT_TEXT):
        each.extract()
    for formula in article.select("span.math"):
        formula.replace_with(Markup(typeset(formula.get_text()[2:-2], is_block=False)).striptags())
    page, weight = _text(article.h1), LECTURE_WEIGHT if address.startswith("lectures/") else 1.0
    if address == GLOSSARY:
        for row in article.select("tbody tr"):
            term, *meaning = row.select("td")
            # A term leads on to the section that teaches it.
            target = (row.select("a[href]") or [{"href": path.name}])[-1]["href"]
            text = " ".join(filter(None, map(_text, meaning)))
            yield _entry(f"lectures/{target}", page, _text(term), text, "", GLOSSARY_WEIGHT)
        return
    for section in reversed(article.select("section[id]")):  # The inner ones first, to take them out.
        heading = section.extract().find(re.compile(r"h\d"))
        title = _text(heading.extract()) if heading else page
        terms = " ".join(map(_text, section.select("strong")))
        is_review = title == page or REVIEW.match(title)
        yield _entry(
            f"{address}#{section['id']}", page, title, _text(section), terms, weight / (3 if is_review else 1)
        )


def _entry(address: str, page: str, title: str, text: str, terms: str, weight: float) -> dict[str, object]:
    return {"address": address, "page": page, "title": title, "text": text, "terms": terms, "weight": weight}


def _text(tag: Tag) -> str:
    return " ".join(tag.get_text().split())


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
        libraries = bundle(course.root, source / "assets")
        in_order = [path for path in material.in_teaching_order(material.assignments) if path in files]
        for path, content in _sources(files, in_order).items():
            write_whole(source / path, content)
        write_whole(source / "conf.py", _configuration(course_title(course), settings, libraries))
        options = ["--quiet", "--fail-on-warning", "--doctree-dir", f"{scratch}/doctrees"]
        done = subprocess.run(
            [sys.executable, "-m", "sphinx", *options, source, pages], capture_output=True, text=True
        )
        if done.returncode:
            raise CourseError(f"The site was not built:\n{done.stderr.replace(f'{source}/', '').strip()}")
        write_index(pages)
        places = {path: path.replace(".ipynb", ".html").replace(".md", ".html") for path in files}
        places = {path: page for path, page in places.items() if (pages / page).is_file()}
        places |= {path: f"lectures/{deck_name(path)}" for path in material.lectures}
        for path, lecture in material.lectures.items():
            write_whole(pages / places[path], deck_html(lecture, path, places.get, "../_static", libraries))
        # An old page may be of work that has since been held back.
        shutil.rmtree(site, ignore_errors=True)
        shutil.copytree(pages, site)
    return site / "index.html"


def _sources(files: Mapping[str, bytes], in_order: Sequence[str]) -> dict[str, bytes]:
    answers = [path for path in files if path.startswith("solutions/") and path.endswith(".ipynb")]
    notebooks = [*in_order, *answers]
    references = [
        path for path in files if path.startswith("lectures/") and path.endswith(".md") and path != INDEX
    ]

    def on_site(path: str) -> str:
        """A folder has no page, so its first notebook stands for it."""
        inside = (each for each in notebooks if each.startswith(f"{path}/"))
        return HOME if path == README else next(inside, path)

    pages = {
        page: relinked(files[page].decode(), page, on_site)
        for page in (README, GUIDE, INDEX, *references)
        if page in files
    }
    # Next and Previous follow this order.
    chapters = {
        "": [GUIDE] * (GUIDE in pages) + [f"Overview <{INDEX}>"] * (INDEX in pages),
        "The course": list(in_order),
        CHAPTERS["solutions"]: answers,
        "Reference": references,
    }
    contents = "".join(_contents(title, paths) for title, paths in chapters.items() if paths)
    pages[HOME] = pages.pop(README).partition(INSTALLING_HEADING)[0] + contents
    beside = {path: content for path, content in files.items() if path.partition("/")[0] in CHAPTERS}
    beside |= {path: _notebook_page(path, files) for path in notebooks}
    return beside | {page: text.encode() for page, text in pages.items()}


def _notebook_page(path: str, files: Mapping[str, bytes]) -> bytes:
    notebook = nbformat.reads(files[path].decode(), as_version=4)
    if path.startswith("lectures/"):
        link_to_deck(notebook, deck_name(path))
    elif path.startswith("solutions/"):
        show_as_model_answers(notebook, path, files)
    return as_bytes(as_page(notebook))


def _contents(title: str, paths: list[str]) -> str:
    caption = [f":caption: {title}"] if title else []
    return "\n".join(["", "```{toctree}", ":hidden:", *caption, *paths, "```", ""])


def _configuration(title: str, settings: Settings, libraries: Mapping[str, str]) -> str:
    minisearch = libraries["minisearch"]
    theme: dict[str, object] = {"home_page_in_toc": True, "footer_content_items": [], "navbar_persistent": []}
    theme |= {"search_as_you_type": False}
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
        "nb_render_markdown_format": "myst",  # An output's tables and maths.
        "myst_enable_extensions": ["dollarmath"],
        "myst_heading_anchors": 3,
        "html_theme": "sphinx_book_theme",
        "html_theme_options": theme,
        "exclude_patterns": ["assets"],
        "templates_path": [str(Path(__file__).parent / "templates")],
        "html_context": {"minisearch": minisearch if "//" in minisearch else f"_static/{minisearch}"},
        "html_static_path": ["assets"],
        "html_css_files": ["course.css", "maths.css"],
        "html_js_files": [("site.js", {"defer": "defer"})],
        "mathjax_path": "maths.js",
        "myst_update_mathjax": False,
        "html_use_index": False,
    }
    # Sphinx cannot see the maths in a derivation, so every page loads MathJax.
    setup = "def setup(app):\n    app.set_html_assets_policy('always')\n"
    return "".join(f"{name} = {value!r}\n" for name, value in values.items()) + setup
