"""This course's site and decks, opened from the disk in a browser that has no network."""

import shutil
from itertools import pairwise
from urllib.parse import unquote, urlsplit

import pytest
from bs4 import BeautifulSoup
from playwright.sync_api import expect

from autograder.core.course import Course
from autograder.site.builder import CHAPTERS, build_site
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


@pytest.mark.parametrize(
    ("query", "lecture", "heading"),
    [
        ("odds ratio", "01", "odds ratios"),
        ("ROC", "04", "ROC"),
        ("softmax", "07", "Softmax"),
        ("Hessian", "02", "Hessian"),
        ("hinge loss", "05", "losses"),
        ("R2", "03", "Pseudo-R²"),
        ("logloss", "02", "log loss"),
        ("羅吉斯迴歸", "01", "GLM"),
    ],
)
def test_search_lands_on_the_section_that_explains_the_term(visit, query, lecture, heading):
    page = visit(f"search.html?q={query}")
    page.locator("#search-hits a").first.click()
    page.wait_for_url(f"**/lectures/{lecture}_*")
    title = page.locator(":target > :is(h2, h3)")
    expect(title).to_contain_text(heading)
    page.evaluate("pageReady")
    expect(title).to_be_in_viewport()


def test_search_finds_both_spellings(visit):
    for british, american in [("regularisation", "regularize"), ("neighbours", "neighbor")]:
        found = [
            visit(f"search.html?q={word}").locator("#search-hits a").all_inner_texts()
            for word in (british, american)
        ]
        assert found[0] == found[1] != []


def test_search_finds_a_part_of_a_chinese_name_and_puts_a_named_page_first(visit):
    assert visit("search.html?q=迴歸").locator("#search-hits mark").first.inner_text() == "迴"
    for query, title in {"Lab 4": "Lab 4", "homework 8": "Homework 8", "hw9": "Homework 9"}.items():
        expect(visit(f"search.html?q={query}").locator("#search-hits a").first).to_contain_text(title)


def test_next_follows_the_front_pages_order_and_the_titanic_link_opens_the_titanic(visit, site):
    listed = [link["href"] for link in parsed(site / "index.html").select("article table a.internal")]
    page = visit(listed[0])
    for address in listed[1:]:
        assert page.locator("a.right-next").evaluate("link => link.href") == (site / address).as_uri()
        page.goto((site / address).as_uri(), wait_until="domcontentloaded")
    visit("lectures/README.html").locator("article table a", has_text="Titanic").first.click(timeout=20_000)
    expect(page.locator("article h1")).to_contain_text("Titanic")


@pytest.mark.parametrize("address", PAGES)
def test_a_page_can_be_read_on_a_laptop_and_on_a_phone(visit, page, address):
    visit(address).evaluate(
        "document.querySelectorAll('article details').forEach((each) => each.open = true)"
    )
    for size in (LAPTOP, PHONE):
        page.set_viewport_size(size)
        # The page fits itself to a new width in the next frame.
        page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")
        assert {kind: texts for kind, texts in page.evaluate(FAULTS).items() if texts} == {}, size
    texts = page.locator(".cell_output img").evaluate_all("all => all.map((each) => each.alt)")
    assert [text for text in texts if ".png" in text] == []
    if address.startswith("lectures/"):  # A model answer's figure may be named by its section alone.
        assert [text for text in texts if text.startswith("A figure in")] == []


def test_a_wide_page_keeps_reasons_beside_their_steps_and_pads_its_tables(visit):
    page = visit("lectures/02_sigmoid.html")
    formula, reason = (
        page.locator(f".derivation .{each}").first.bounding_box() for each in ("formula", "reason")
    )
    assert reason["x"] > formula["x"] + formula["width"]
    styles = page.locator("table.dataframe :is(th, td)").evaluate_all(
        "all => all.map((each) => getComputedStyle(each)).map((css) => [css.textAlign, css.paddingLeft])"
    )
    assert {align for align, _ in styles} == {"right"} and "0px" not in {padding for _, padding in styles}


def test_on_a_phone_the_contents_close_after_a_tap(visit, page):
    page.set_viewport_size(PHONE)
    visit("lectures/02_sigmoid.html").locator(".secondary-toggle:visible").first.click()
    page.locator("dialog[open] a", has_text="The log loss").first.click()
    expect(page.locator("dialog[open]")).to_have_count(0)
    expect(page.locator(":target > h2")).to_be_in_viewport()


def test_model_answers_say_what_they_are_and_show_their_outputs(visit):
    page = visit("solutions/hw8/2_titanic.html")
    expect(page.locator("article h1")).to_contain_text("Model answers")
    assert page.locator(".cell_output img").count() >= 2 and page.locator(".cell_output table").count() > 0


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
