import shutil
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from bs4 import BeautifulSoup
from nbformat.v4 import new_code_cell, new_markdown_cell

from autograder.base.errors import CourseError
from autograder.core.course import Course
from autograder.site.builder import CHAPTERS, build_site
from autograder.slides import build_slides
from tests.paths import ROOT
from tests.publish.courses import SOLUTION, add_cell, snapshot, write

pytestmark = pytest.mark.full


def page(path):
    return BeautifulSoup(path.read_bytes(), "html.parser")


def test_this_courses_site_has_every_notebook_with_its_button_and_no_broken_link(tmp_path):
    for name in ("binclass", "docs", "lectures", "solutions"):
        shutil.copytree(ROOT / name, tmp_path / name)
    shutil.copy(ROOT / "nbgrader_config.py", tmp_path)
    write(tmp_path / "course.toml", 'repo = "ada/course"\nhold_back = ["hw8_models"]\nsolutions = ["hw8"]')
    site = build_site(Course.load(tmp_path, tmp_path / "work")).parent
    pages = {path: page(path) for path in site.rglob("*.html") if "_static" not in path.parts}
    anchors = {path: {"", *(tag["id"] for tag in html.select("[id]"))} for path, html in pages.items()}
    for path, html in pages.items():
        for link in (urlsplit(tag.get("href") or tag["src"]) for tag in html.select("a[href], img[src]")):
            target = (path.parent / unquote(link.path)).resolve() if link.path else path
            assert link.scheme or (target.exists() and link.fragment in anchors.get(target, [""])), (
                path,
                link,
            )
    notebooks = [path.relative_to(site) for path in pages if path.relative_to(site).parts[0] in CHAPTERS]
    notebooks.remove(Path("lectures/README.html"))
    sources = [*ROOT.glob("lectures/*.ipynb"), *ROOT.glob("solutions/*/*.ipynb")]
    assert {path.stem for path in notebooks} == {path.stem for path in sources} - {"hw8_models"}
    for path in notebooks:
        address = (
            f"https://colab.research.google.com/github/ada/course/blob/main/{path.with_suffix('.ipynb')}"
        )
        assert (
            len(pages[site / path].select(f'a[href="{address}"]')) == 2
        )  # The theme's button, and the badge.
    lecture = pages[site / "lectures/02_sigmoid.html"].article
    assert (
        lecture.select(".cell_output img") and lecture.select("details .math") and "%pip" not in lecture.text
    )
    assert '"probit"' in (site / "searchindex.js").read_text()


def test_a_site_has_no_colab_link_without_a_name_and_outlives_a_failed_build(course):
    site = build_site(course).parent
    before = snapshot(site)
    assert not any(b"colab.research" in text for path, text in before.items() if path.endswith(".html"))
    add_cell(course.root / "lectures/01.ipynb", new_markdown_cell("See [lecture 9](09.ipynb)."))
    with pytest.raises(CourseError, match=r"lectures/01\.ipynb.*09\.ipynb"):
        build_site(course)
    add_cell(course.root / "lectures/01.ipynb", new_code_cell(SOLUTION))
    with pytest.raises(CourseError, match="the solution of ps2/median"):
        build_site(course)
    assert snapshot(site) == before


def test_a_deck_has_the_lectures_slides_and_links_to_the_other_decks(tmp_path):
    (tmp_path / "lectures").mkdir()
    for name in ("01_glm", "02_sigmoid"):
        shutil.copy(ROOT / f"lectures/{name}.ipynb", tmp_path / "lectures")
    deck = page(build_slides(tmp_path) / "02_sigmoid.slides.html")
    assert deck.title.text.startswith("Lecture 2") and "width: 1440" in str(deck)
    assert len(deck.select(".slides > section")) == len(deck.select("h1, h2")) > 5
    assert deck.select("section img[src^='data:image/png']") and deck.select("a[href='01_glm.slides.html']")
