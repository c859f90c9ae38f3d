"""A lecture as a reveal.js deck, and the scripts that the decks and the site need.

`static/deck.js` measures a deck's blocks and lays them out on slides.
"""

import ast
import json
import re
import shutil
import subprocess
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from bs4 import BeautifulSoup
from jinja2 import PackageLoader
from markupsafe import Markup
from nbconvert.filters import markdown2html_mistune
from nbformat import NotebookNode

from autograder.base.console import say
from autograder.base.errors import CourseError
from autograder.base.files import digest, write_whole
from autograder.core.code import nodes_in, statements
from autograder.grading.report.rendering import PAGES, code_html, derivation_html, prose
from autograder.publish.material import relinked, title_of, without_colab

HERE = Path(__file__).parent
WIDTH, HEIGHT = 1440, 810
EXERCISES = "Exercises"
FOLD = re.compile(r"</?(details|summary)>")
TEMPLATES = PAGES.overlay(loader=PackageLoader("autograder.site"))


@dataclass
class Block:
    """A paragraph, a piece of code or an output. It is never cut across two slides."""

    html: Markup
    kind: str
    slide_type: str = "-"  # As in Jupyter: that of its cell, if it is the cell's first block.


@dataclass
class Topic:
    heading: Markup
    is_title: bool = False
    blocks: list[Block] = field(default_factory=list)


def deck_name(path: str) -> str:
    return path.rpartition("/")[2].removesuffix(".ipynb") + ".slides.html"


def deck_html(
    lecture: NotebookNode, path: str, places: Mapping[str, str], assets: str, libraries: Mapping[str, str]
) -> str:
    """`assets` is the address of the bundled folder, and `places` says where the lecture's links lead."""
    notebook, reveal = without_colab(lecture), libraries["reveal.js"]
    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            cell.source = relinked(cell.source, path, places.get)
    page = {"title": title_of(path, notebook), "topics": _topics(notebook), "width": WIDTH, "height": HEIGHT}
    reveal = reveal if "//" in reveal else f"{assets}/{reveal}"
    return TEMPLATES.get_template("deck.html").render(page, assets=assets, reveal=reveal)


def _topics(notebook: NotebookNode) -> list[Topic]:
    topics = [Topic(Markup())]
    for cell in notebook.cells:
        slide_type = cell.metadata.get("slideshow", {}).get("slide_type", "-")
        if topics[-1].heading == EXERCISES:
            slide_type = _among_exercises(cell)
        is_text = cell.cell_type == "markdown"
        if slide_type == "notes":
            # As MathML, because the speaker's window has none of MathJax's styles.
            note = prose(FOLD.sub("", cell.source)) if is_text else code_html(cell.source)
            topics[-1].blocks.append(Block(note, "note"))
        elif slide_type != "skip":
            blocks = _text(cell.source) if is_text else _code(cell, topics[-1].heading.striptags())
            for block in blocks:
                if block.kind in ("h1", "h2", "h3"):
                    topics.append(Topic(block.html, is_title=block.kind == "h1"))
                else:
                    block.slide_type = slide_type if topics[-1].blocks else "-"
                    topics[-1].blocks.append(block)
                slide_type = "-"
    return [each for each in topics if each.heading or each.blocks]


def _among_exercises(cell: NotebookNode) -> str:
    """The slide type by rule: the class sees the task and its starter, and the speaker has the solution."""
    if cell.cell_type == "code":
        return "skip" if "check_exercise(" in cell.source else "-"
    return "subslide" if cell.source.startswith("**Exercise") else "notes"


def _text(markdown: str) -> Iterator[Block]:
    page = BeautifulSoup(markdown2html_mistune(markdown), "html.parser")
    for link in page.select(".anchor-link"):
        link.extract()
    for element in page.find_all(recursive=False):
        if element.name in ("h1", "h2", "h3"):
            yield Block(Markup(element.decode_contents()), element.name)
        elif element.name == "details":
            for summary in element.select("summary"):
                summary.extract()
            yield Block(Markup(element.decode_contents()), "answer")
        else:
            is_formula = element.get_text().lstrip().startswith("$$")
            yield Block(Markup(element), "formula" if is_formula else "text")


def _code(cell: NotebookNode, section: str) -> Iterator[Block]:
    outputs = [block for output in cell.get("outputs", ()) if (block := _output(output, section))]
    kinds, code = {each.kind for each in outputs}, statements(cell.source) or ()
    names = {each.id for each in nodes_in(cell.source) if isinstance(each, ast.Name)}
    is_slider = "explore" in names
    # An audience reads the picture or the steps. The calls that drew them teach nothing.
    only_draws = kinds == {"figure"} and ("plt" in names or all(isinstance(each, ast.Expr) for each in code))
    if not (is_slider or only_draws or kinds == {"steps"}) and cell.source.strip():
        yield Block(code_html(cell.source), "code")
    yield from outputs
    if is_slider:
        yield Block(Markup("Run this cell in the notebook to move the sliders."), "caption")


def _output(output: NotebookNode, section: str) -> Block | None:
    data = output.get("data", {})
    if steps := as_derivation(output):
        return Block(steps, "steps")
    if "image/png" in data:
        picture = Markup('<img alt="%s" src="data:image/png;base64,%s">')
        return Block(picture % (description(output, section), data["image/png"]), "figure")
    if "text/html" in data and "<script" not in data["text/html"]:
        return Block(Markup(data["text/html"]), "output")
    if "text/latex" in data:
        return Block(Markup.escape(data["text/latex"]), "output")
    text = (output.get("text") or data.get("text/plain", "")).rstrip()
    return Block(Markup("<pre>%s</pre>") % text, "output") if text else None


def as_derivation(output: NotebookNode) -> Markup | None:
    for_mathjax = Markup(r'<span class="math">\({}\)</span>').format
    return derivation_html(output.get("data", {}).get("text/latex", ""), for_mathjax)


def description(output: NotebookNode, section: str) -> str:
    """The alt text of a figure: its own, which `binclass.plots` makes of its titles and labels."""
    return output.get("metadata", {}).get("image/png", {}).get("alt") or f"A figure in “{section}”"


# The scripts and fonts are copied from npm packages: each one's version, and the parts of it that are used.
PACKAGES = {
    "mathjax": ("4.1.3", ("LICENSE", "tex-chtml.js", "input/tex/extensions", "a11y/assistive-mml.js", "sre")),
    "@mathjax/mathjax-newcm-font": ("4.1.3", ("chtml",)),
    "minisearch": ("7.2.0", ("LICENSE.txt", "dist/umd/index.js")),
    "reveal.js": ("6.0.2", ("LICENSE", "dist/reveal.js", "dist/reveal.css", "dist/plugin/notes.js")),
}


def bundle(root: Path, folder: Path) -> dict[str, str]:
    """Fills the folder, with our own scripts too. Returns each package's address as seen from it."""
    shutil.copytree(HERE / "static", folder, dirs_exist_ok=True)
    pinned = {name: f"{name}@{version}" for name, (version, _) in PACKAGES.items()}
    if installed := _install(root, list(pinned.values())):
        addresses = {name: name for name in PACKAGES}
        for part in (f"{name}/{part}" for name, (_, parts) in PACKAGES.items() for part in parts):
            (folder / part).parent.mkdir(parents=True, exist_ok=True)
            copy = shutil.copytree if (installed / part).is_dir() else shutil.copyfile
            copy(installed / part, folder / part)
    else:
        say("npm is not installed, so these pages will need the web. With Node.js they work offline.")
        addresses = {name: f"https://cdn.jsdelivr.net/npm/{each}" for name, each in pinned.items()}
    maths = (HERE / "static" / "maths.js").read_text(encoding="utf-8")
    write_whole(folder / "maths.js", f"const LIBRARIES = {json.dumps(addresses)};\n{maths}")
    return addresses


def _install(root: Path, wanted: list[str]) -> Path | None:
    """Once for each set of versions, so that later builds need no network."""
    cache = root / "build" / "npm" / digest(wanted)[:8]
    if not (cache / "done").exists():
        if not (npm := shutil.which("npm")):
            return None
        cache.mkdir(parents=True, exist_ok=True)
        options = ["--ignore-scripts", "--no-audit", "--no-fund", "--no-save", "--no-package-lock"]
        command = [npm, "install", "--prefix", str(cache), *options, *wanted]
        if (done := subprocess.run(command, capture_output=True, text=True)).returncode:
            raise CourseError(f"npm could not fetch {', '.join(wanted)}:\n{done.stderr.strip()}")
        (cache / "done").touch()
    return cache / "node_modules"
