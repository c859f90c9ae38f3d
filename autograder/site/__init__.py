"""The student edition as a searchable website in build/site/, made with MyST-NB and the Sphinx book theme."""

import importlib.util
import json
import re
import shutil
import subprocess
import sys
import tempfile
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import nbformat
from bs4 import BeautifulSoup, Tag
from markupsafe import Markup
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError
from nbformat import NotebookNode

from autograder.base.errors import CourseError
from autograder.base.files import write_whole
from autograder.core.course import Course
from autograder.grading.report.rendering import typeset
from autograder.publish.leaks import require_no_leaks
from autograder.publish.material import (
    COLAB,
    GUIDE,
    INDEX,
    README,
    Material,
    as_bytes,
    course_title,
    relinked,
)
from autograder.publish.release import INSTALLING_HEADING, edition
from autograder.site.decks import HERE, as_derivation, bundle, deck_html, deck_name, description

HOME = "index.md"
CHAPTERS = ("lectures", "labs", "homework", "solutions")
MODEL_NOTE = (
    "```{note}\nThese are model answers, with their outputs. Other answers can be just as right.\n```"
)
CELL_SECONDS = 600


def build_site(course: Course) -> Path:
    """Returns the home page. Any warning fails the build, and a broken link is one."""
    if not all(map(importlib.util.find_spec, ("myst_nb", "sphinx_book_theme"))):
        raise CourseError("The site needs two more libraries: pip install myst-nb sphinx-book-theme")
    material, site = Material.load(course), course.root / "build" / "site"
    require_no_leaks(files := edition(material), material, "Nothing was published")
    with tempfile.TemporaryDirectory() as scratch:
        source, pages = Path(scratch, "source"), Path(scratch, "pages")
        libraries = bundle(course.root, source / "assets")
        for path, content in _sources(files, list(material.in_teaching_order(material.assignments))).items():
            write_whole(source / path, content)
        write_whole(source / "conf.py", _configuration(material, libraries["minisearch"]))
        sphinx = [sys.executable, "-m", "sphinx", "--quiet", "--fail-on-warning", "-d", f"{scratch}/doctrees"]
        if (done := subprocess.run([*sphinx, source, pages], capture_output=True, text=True)).returncode:
            raise CourseError(f"The site was not built:\n{done.stderr.replace(f'{source}/', '').strip()}")
        entries = [entry for path in sorted(pages.rglob("*.html")) for entry in _entries(pages, path)]
        write_whole(pages / "_static" / "sections.js", f"const SECTIONS = {json.dumps(entries)};\n")
        places = {path: path.replace(".ipynb", ".html").replace(".md", ".html") for path in files}
        places = {path: page for path, page in places.items() if (pages / page).is_file()}
        places |= {path: f"lectures/{deck_name(path)}" for path in material.lectures}
        for path, lecture in material.lectures.items():
            write_whole(pages / places[path], deck_html(lecture, path, places, "../_static", libraries))
        # An old page may be of work that has since been held back.
        shutil.rmtree(site, ignore_errors=True)
        shutil.copytree(pages, site)
    return site / "index.html"


def _sources(files: Mapping[str, bytes], teaching_order: Sequence[str]) -> dict[str, bytes]:
    taught = [path for path in teaching_order if path in files]
    answers = [path for path in files if re.fullmatch(r"solutions/.*\.ipynb", path)]
    references = [path for path in files if re.fullmatch(r"lectures/.*\.md", path) and path != INDEX]

    def on_site(path: str) -> str:
        """A folder has no page, so its first notebook stands for it."""
        inside = (each for each in (*taught, *answers) if each.startswith(f"{path}/"))
        return HOME if path == README else next(inside, path)

    texts = files.keys() & {README, GUIDE, INDEX, *references}
    pages = {page: relinked(files[page].decode(), page, on_site) for page in texts}
    pages[HOME] = pages.pop(README).partition(INSTALLING_HEADING)[0]
    # Next and Previous follow this order.
    first = [GUIDE] * (GUIDE in pages) + [f"Overview <{INDEX}>"] * (INDEX in pages)
    for title, paths in {
        "": first,
        "The course": taught,
        "Model answers": answers,
        "Reference": references,
    }.items():
        options = [":hidden:", f":caption: {title}"] if title else [":hidden:"]
        pages[HOME] += "\n".join(["", "```{toctree}", *options, *paths, "```", ""]) if paths else ""
    beside = {path: content for path, content in files.items() if path.partition("/")[0] in CHAPTERS}
    beside |= {path: as_bytes(_notebook_page(path, files)) for path in (*taught, *answers)}
    return beside | {page: text.encode() for page, text in pages.items()}


def _notebook_page(path: str, files: Mapping[str, bytes]) -> NotebookNode:
    notebook, section = nbformat.reads(files[path].decode(), as_version=4), ""
    if path.startswith("lectures/"):
        link = Markup('<p class="deck-link"><a href="%s">See this lecture as slides</a></p>') % deck_name(
            path
        )
        _around_title(notebook, "", link)
    elif path.startswith("solutions/"):
        _around_title(notebook, "Model answers to ", MODEL_NOTE)
        _run_as_a_student(notebook, path, files)
    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            section = [section, *re.findall(r"(?m)^#+ +(.+)", cell.source)][-1]
        outputs = cell.get("outputs", ())
        if figures := [description(each, section) for each in outputs if "image/png" in each.get("data", {})]:
            cell.metadata.mystnb = {"image": {"alt": " ".join(figures)}}
        for output in outputs:
            if steps := as_derivation(output):
                output.data = {"text/html": str(steps)}
    return notebook


def _around_title(notebook: NotebookNode, before: str, below: str) -> None:
    for cell in notebook.cells:
        if cell.cell_type == "markdown" and (title := re.search(r"(?m)^# +(.+)", cell.source)):
            cell.source = cell.source.replace(title[0], f"# {before}{title[1]}\n\n{below}", 1)
            return


def _run_as_a_student(notebook: NotebookNode, path: str, files: Mapping[str, bytes]) -> None:
    """With only the edition's files."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = path.rpartition("/")[0] + "/"
        for name, content in files.items():
            if name.startswith((folder, "binclass/")):
                write_whole(Path(scratch, name.removeprefix(folder)), content)
        try:
            NotebookClient(notebook, timeout=CELL_SECONDS, record_timing=False).execute(cwd=scratch)
        except CellExecutionError as error:
            cause = f"{error.ename}: {error.evalue}"
            raise CourseError(f"The site was not built: {path} stops with {cause}") from None
    notebook.metadata.pop("widgets", None)
    for cell in notebook.cells:
        if cell.cell_type == "code":
            cell.outputs = [each for each in cell.outputs if each.get("name") != "stderr"]


def _configuration(material: Material, minisearch: str) -> str:
    values, settings = tomllib.loads((HERE / "sphinx.toml").read_text(encoding="utf-8")), material.settings
    values["project"] = values["html_title"] = course_title(material.course)
    values["templates_path"] = [str(HERE / "templates")]
    values["html_context"] = {"minisearch": minisearch if "//" in minisearch else f"_static/{minisearch}"}
    if settings.repo:
        values["html_theme_options"] |= {
            "repository_url": f"https://github.com/{settings.repo}",
            "repository_branch": settings.branch,
            "use_repository_button": True,
            "launch_buttons": {"colab_url": COLAB},
        }
    # Sphinx cannot see the maths in a derivation, so every page loads MathJax.
    setup = "def setup(app):\n    app.set_html_assets_policy('always')\n"
    return "".join(f"{name} = {value!r}\n" for name, value in values.items()) + setup


# The site's text, cut into sections for MiniSearch, which `static/search.js` runs.

# Where a term is explained comes before where it is used.
GLOSSARY_WEIGHT, LECTURE_WEIGHT = 12.0, 8.0
GLOSSARY = "lectures/glossary.html"
NOT_TEXT = "script, style, .headerlink, .deck-link, .toctree-wrapper, .cell, div.math"
REVIEW = re.compile(r"Summary|Check yourself|Exercises")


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
        its_weight = weight / 3 if title == page or REVIEW.match(title) else weight
        yield _entry(f"{address}#{section['id']}", page, title, _text(section), terms, its_weight)


def _entry(address: str, page: str, title: str, text: str, terms: str, weight: float) -> dict[str, object]:
    return {"address": address, "page": page, "title": title, "text": text, "terms": terms, "weight": weight}


def _text(tag: Tag) -> str:
    return " ".join(tag.get_text().split())
