"""This course's site and decks, opened from the disk in a browser that has no network."""

import shutil
from functools import cache
from itertools import pairwise
from urllib.parse import unquote, urlsplit

import pytest
from bs4 import BeautifulSoup
from playwright.sync_api import expect

from autograder.core.course import Course
from autograder.site import CHAPTERS, build_site
from autograder.slides import build_slides
from tests.paths import ROOT
from tests.publish.courses import write

pytestmark = pytest.mark.full
LECTURES = sorted(path.stem for path in ROOT.glob("lectures/*.ipynb"))
PAGES = [
    *("index.html", "docs/students.html", "lectures/README.html", "lectures/glossary.html"),
    *(f"lectures/{lecture}.html" for lecture in LECTURES),
    *(
        "solutions/hw9/hw9.html",
        "homework/capstone/capstone.html",
        "labs/lab1_from_scratch/lab1_from_scratch.html",
    ),
]
SEARCHES = [
    ("odds ratio", "01", "odds ratios"),
    ("羅吉斯迴歸", "01", "GLM"),
    ("Hessian", "02", "Hessian"),
    ("logloss", "02", "log loss"),
    ("R2", "03", "Pseudo-R²"),
    ("ROC", "04", "ROC"),
    ("hinge loss", "05", "losses"),
    ("softmax", "07", "Softmax"),
]
PHONE, LAPTOP = {"width": 375, "height": 720}, {"width": 1280, "height": 720}
# Each kind of fault, with the start of the text that has it.
FAULTS = """() => {
    const article = document.querySelector("article");
    const edge = article.getBoundingClientRect().right + 1;
    const texts = (selector, isFaulty) =>
        [...article.querySelectorAll(selector)].filter(isFaulty).map((each) => each.textContent.slice(0, 80));
    const scrolls = (each) => each.scrollWidth > each.clientWidth + 2;
    const hides = (each) => scrolls(each) && getComputedStyle(each).overflowX !== "auto";
    return {
        brokenFormulas: texts("mjx-container", (each) => each.querySelector("mjx-linestack, mjx-break")),
        rawTex: texts("p", (each) => /[$][^\\d ][^$]*[$]/.test(each.textContent)),
        badTex: texts("mjx-merror", () => true),
        notTypeset: texts(".math", (each) => !each.querySelector("mjx-container")),
        pastTheEdge: texts("mjx-container, .reason, p, img", (each) =>
            each.getBoundingClientRect().right > edge && !each.closest(".columns")),
        cutOff: texts(".scrolls", hides),
        writtenTablesThatScroll: texts(".pst-scrollable-table-container", (each) => scrolls(each)
            && !each.closest(".cell_output")),
        squeezedText: texts("td", (each) => each.textContent.length > 50 && each.clientWidth < 140),
        sentencesThatScroll: texts(".cell_output pre", (each) => !each.closest(".columns") && scrolls(each)),
        scrollsOnALaptop: texts("*", (each) => innerWidth > 1000 && scrolls(each)
            && getComputedStyle(each).overflowX === "auto"),
    };
}"""
SLIDES = """all => all.map((slide) => ({
    heading: slide.firstElementChild.textContent, size: parseInt(slide.style.fontSize),
    text: slide.textContent,
    blocks: [...slide.querySelectorAll(":scope > .block")].map((block) => ({
        kind: block.classList[1], step: Number(block.dataset.fragmentIndex ?? -1),
        text: block.textContent.trim(),
    })),
}))"""


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("course")
    for name in ("binclass", "docs", "lectures", "solutions"):
        shutil.copytree(ROOT / name, root / name)
    shutil.copy(ROOT / "nbgrader_config.py", root)
    write(root / "course.toml", 'repo = "ada/course"\nhold_back = ["hw8_models"]\nsolutions = ["hw8", "hw9"]')
    return root


@pytest.fixture(scope="module")
def site(root):
    return build_site(Course.load(root, root / "work")).parent


@pytest.fixture
def visit(page, site):
    # Colab's badge is Colab's own picture, and its link is of no use offline either.
    page.route("https://colab.research.google.com/assets/*", lambda route: route.abort())

    def visit(address):
        page.goto(f"{site.as_uri()}/{address}")
        page.evaluate("pageReady")
        return page

    return visit


@pytest.fixture
def search(page, site):
    def search(query):
        page.goto(f"{site.as_uri()}/search.html?q={query}")
        return page.locator("#search-hits a")

    return search


@cache
def parsed(path):
    return BeautifulSoup(path.read_bytes(), "html.parser")


def test_it_has_every_notebook_with_its_button_and_no_broken_link(site):
    pages = {path: parsed(path) for path in site.rglob("*.html") if "_static" not in path.parts}
    anchors = {path: {"", *(tag["id"] for tag in html.select("[id]"))} for path, html in pages.items()}
    for path, html in pages.items():
        for link in (urlsplit(tag.get("href") or tag["src"]) for tag in html.select("a[href], img[src]")):
            target = (path.parent / unquote(link.path)).resolve() if link.path else path
            assert link.scheme or (target.exists() and link.fragment in anchors.get(target, [""])), (
                path,
                link,
            )
    notebooks = [path.relative_to(site) for path in pages if path.relative_to(site).parts[0] in CHAPTERS]
    notebooks = [
        path for path in notebooks if path.stem not in ("README", "glossary") and path.suffixes == [".html"]
    ]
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


@pytest.mark.parametrize(("query", "lecture", "heading"), SEARCHES)
def test_search_leads_to_the_section_that_explains_the_term(search, site, query, lecture, heading):
    link = urlsplit(search(query).first.get_attribute("href"))
    assert link.path.startswith(f"lectures/{lecture}_")
    assert heading in parsed(site / link.path).find(id=link.fragment).find(["h2", "h3"], recursive=False).text


def test_search_finds_both_spellings(search):
    for british, american in [("regularisation", "regularize"), ("neighbours", "neighbor")]:
        assert search(british).all_inner_texts() == search(american).all_inner_texts() != []


def test_search_finds_a_part_of_a_chinese_name_and_puts_a_named_page_first(search, page):
    search("迴歸")
    assert page.locator("#search-hits mark").first.inner_text() == "迴"
    for query, title in {"Lab 4": "Lab 4", "homework 8": "Homework 8", "hw9": "Homework 9"}.items():
        expect(search(query).first).to_contain_text(title)


def test_next_follows_the_front_pages_order_and_the_titanic_link_opens_the_titanic(visit, page, site):
    listed = [site / link["href"] for link in parsed(site / "index.html").select("article table a.internal")]
    for path, following in pairwise(listed):
        assert (path.parent / parsed(path).select_one("a.right-next")["href"]).resolve() == following
    visit("lectures/README.html").locator("article table a", has_text="Titanic").first.click(timeout=20_000)
    expect(page.locator("article h1")).to_contain_text("Titanic")


@pytest.mark.parametrize("address", PAGES)
def test_a_page_can_be_read_on_a_laptop_and_on_a_phone(visit, search, page, address):
    """Typesetting a lecture is slow, so the same visit shows that a search lands on its section."""
    if queries := [query for query, lecture, _ in SEARCHES if address.startswith(f"lectures/{lecture}_")]:
        search(queries[0]).first.click()
        page.wait_for_url(f"**/{address}*")
        page.evaluate("pageReady")
        expect(page.locator(":target > :is(h2, h3)")).to_be_in_viewport()
    else:
        visit(address)
    page.evaluate("document.querySelectorAll('article details').forEach((each) => each.open = true)")
    for size in (LAPTOP, PHONE):
        page.set_viewport_size(size)
        # The page fits itself to a new width in the next frame.
        page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")
        assert {kind: texts for kind, texts in page.evaluate(FAULTS).items() if texts} == {}, size
    texts = page.locator(".cell_output img").evaluate_all("all => all.map((each) => each.alt)")
    assert [text for text in texts if ".png" in text] == []
    if address.startswith("lectures/"):  # A model answer's figure may be named by its section alone.
        assert [text for text in texts if text.startswith("A figure in")] == []


def test_a_wide_page_keeps_reasons_beside_steps_and_pads_tables_and_a_phone_closes_the_contents(visit):
    page = visit("lectures/02_sigmoid.html")
    formula, reason = (
        page.locator(f".derivation .{each}").first.bounding_box() for each in ("formula", "reason")
    )
    assert reason["x"] > formula["x"] + formula["width"]
    styles = page.locator("table.dataframe :is(th, td)").evaluate_all(
        "all => all.map((each) => getComputedStyle(each)).map((css) => [css.textAlign, css.paddingLeft])"
    )
    assert {align for align, _ in styles} == {"right"} and "0px" not in {padding for _, padding in styles}

    page.set_viewport_size(PHONE)
    page.locator(".secondary-toggle:visible").first.click()
    page.locator("dialog[open] a", has_text="The log loss").first.click()
    expect(page.locator("dialog[open]")).to_have_count(0)
    expect(page.locator(":target > h2")).to_be_in_viewport()


def test_model_answers_say_what_they_are_and_show_their_outputs(site):
    article = parsed(site / "solutions/hw8/2_titanic.html").article
    assert "Model answers" in article.h1.text
    assert len(article.select(".cell_output img")) >= 2 and article.select(".cell_output table")


@pytest.mark.parametrize("lecture", LECTURES)
def test_each_lecture_links_to_a_deck_whose_slides_have_a_heading_and_can_be_read(site, page, lecture):
    page.goto(
        (
            site / "lectures" / parsed(site / f"lectures/{lecture}.html").select_one(".deck-link a")["href"]
        ).as_uri()
    )
    page.wait_for_selector(".reveal.ready")
    slides = page.locator(".page").evaluate_all(SLIDES)
    assert [each["text"][:200] for each in slides if not each["heading"] or each["size"] < 22] == []
    unwanted = ("explore(", "$$", "check_exercise", "not attempted")
    assert [each["text"] for each in slides if any(word in each["text"] for word in unwanted)] == []
    for slide in slides:
        steps, kinds = ([block[key] for block in slide["blocks"]] for key in ("step", "kind"))
        assert steps == sorted(steps), f"A later block shows first: {slide['text'][:200]}"
        assert "is-caption" not in kinds or "is-figure" in kinds
        assert "is-answer" not in kinds or slide["heading"] != "Exercises"
    blocks = [(number, block) for number, slide in enumerate(slides) for block in slide["blocks"]]
    for (number, question), (next_number, figure) in pairwise(blocks):
        if question["kind"] == "is-text" and "?" in question["text"] and figure["kind"] == "is-figure":
            assert (number, question["step"]) == (next_number, figure["step"]), question["text"]
    number, arrows = (page.locator(each).bounding_box() for each in (".slide-number", ".navigate-left"))
    assert number["x"] + number["width"] < arrows["x"]


def test_the_right_arrow_visits_every_slide_and_the_notes_hold_each_formula_once(root, page):
    page.goto((build_slides(root) / "02_sigmoid.slides.html").as_uri())
    page.wait_for_selector(".reveal.ready")
    seen = {0}
    while page.evaluate("Reveal.availableRoutes({includeFragments: true}).right"):
        page.keyboard.press("ArrowRight")
        seen.add(page.evaluate("Reveal.getSlidePastCount()"))
    assert seen == set(range(page.locator(".slides section").count())) and len(seen) > 20
    assert page.locator("aside.notes math").count() > 0 == page.locator("aside.notes mjx-container").count()
    assert page.locator("a[href='01_glm.slides.html']").count() > 0
