"""The site's text, cut into sections for MiniSearch, which `static/search.js` runs."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

from bs4 import BeautifulSoup, Tag
from markupsafe import Markup

from autograder.grading.report.maths import typeset

# Where a term is explained comes before where it is used.
GLOSSARY_WEIGHT, LECTURE_WEIGHT = 12.0, 8.0
GLOSSARY = "lectures/glossary.html"
NOT_TEXT = "script, style, .headerlink, .deck-link, .toctree-wrapper, .cell, div.math"
REVIEW = re.compile(r"Summary|Check yourself|Exercises")


def write_index(pages: Path) -> None:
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
