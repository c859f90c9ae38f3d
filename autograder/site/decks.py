"""A lecture as a reveal.js deck. `static/deck.js` measures its blocks and lays them out on slides."""

import ast
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field

from bs4 import BeautifulSoup
from jinja2 import PackageLoader
from markupsafe import Markup
from nbconvert.filters import markdown2html_mistune
from nbformat import NotebookNode

from autograder.core.code import statements
from autograder.grading.report.rendering import PAGES, code_html, prose
from autograder.publish.material import title_of, without_colab
from autograder.site.notebooks import as_derivation, description, relink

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
    lecture: NotebookNode,
    path: str,
    new_path: Callable[[str], str | None],
    assets: str,
    libraries: Mapping[str, str],
) -> str:
    """`assets` is the address of the bundled folder, and `new_path` says where the lecture's links lead."""
    notebook = without_colab(lecture)
    relink(notebook, path, new_path)
    reveal = libraries["reveal.js"]
    return TEMPLATES.get_template("deck.html").render(
        title=title_of(path, notebook),
        topics=_topics(notebook),
        assets=assets,
        reveal=reveal if "//" in reveal else f"{assets}/{reveal}",
        width=WIDTH,
        height=HEIGHT,
    )


def _topics(notebook: NotebookNode) -> list[Topic]:
    topics = [Topic(Markup())]
    for cell in notebook.cells:
        slide_type = cell.metadata.get("slideshow", {}).get("slide_type", "-")
        if topics[-1].heading == EXERCISES:
            slide_type = _among_exercises(cell)
        if slide_type == "notes":
            # As MathML, because the speaker's window has none of MathJax's styles.
            note = (
                prose(FOLD.sub("", cell.source)) if cell.cell_type == "markdown" else code_html(cell.source)
            )
            topics[-1].blocks.append(Block(note, "note"))
        elif slide_type != "skip":
            blocks = (
                _text(cell.source)
                if cell.cell_type == "markdown"
                else _code(cell, topics[-1].heading.striptags())
            )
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
            yield Block(
                Markup(element), "formula" if element.get_text().lstrip().startswith("$$") else "text"
            )


def _code(cell: NotebookNode, section: str) -> Iterator[Block]:
    outputs = [block for output in cell.get("outputs", ()) if (block := _output(output, section))]
    kinds, code = {each.kind for each in outputs}, statements(cell.source) or ()
    names = {each.id for top in code for each in ast.walk(top) if isinstance(each, ast.Name)}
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
