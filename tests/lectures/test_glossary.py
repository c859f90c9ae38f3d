import re

import pytest

from tests.lectures.test_form import FOLDER, LECTURES, Saved

GLOSSARY = (FOLDER / "glossary.md").read_text(encoding="utf-8")
TABLE = [line for line in GLOSSARY.splitlines() if line.startswith("|")]
ROWS = [[entry.strip() for entry in line.split("|")[1:-1]] for line in TABLE[2:]]
LINK = re.compile(r"\[Lecture (\d+), section (\d+)\]\((.+)#(.+)\)")


@pytest.fixture(scope="module")
def sections():
    """The heading and prose of each section, by the lecture's file and the heading's anchor."""
    return {
        (path.name, re.sub(r"[^\w -]", "", text.partition("\n")[0]).lower().replace(" ", "-")): text
        for path in LECTURES
        for text in Saved(path).prose.split("\n## ")[1:]
    }


@pytest.mark.parametrize("row", ROWS, ids=lambda row: row[0])
def test_a_term_links_to_a_section_that_uses_it(row, sections):
    term, _, _, link, _ = row
    lecture, section, file, anchor = LINK.fullmatch(link).groups()
    assert (int(file[:2]), anchor.partition("-")[0]) == (int(lecture), section)
    without_abbreviations = re.sub(r" \([A-Z]+\)", "", sections[file, anchor])
    assert term.partition(" (")[0].lower() in without_abbreviations.lower()


def test_each_term_has_one_sentence_and_a_chinese_name():
    for term, _, meaning, _, chinese in ROWS:
        assert re.fullmatch(r"[A-Z][^.]+\.", meaning), term
        assert re.search(r"[\u4e00-\u9fff]", chinese), term


def test_the_terms_are_in_alphabetical_order_and_none_is_repeated():
    terms = [row[0].lower() for row in ROWS]
    assert terms == sorted(set(terms))


def test_every_lecture_gives_it_terms():
    assert {LINK.fullmatch(row[3])[3] for row in ROWS} == {path.name for path in LECTURES}
