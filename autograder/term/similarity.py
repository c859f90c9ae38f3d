"""Finding the pairs of submissions that share unusual passages. It reads grades, and changes none."""

import json
import keyword
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import lru_cache
from itertools import groupby
from math import ceil, sqrt
from pathlib import Path

import nbformat
import numpy as np
import pandas as pd
from nbformat import NotebookNode
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer

from autograder.base.errors import CourseError
from autograder.base.files import files_under, write_whole
from autograder.base.names import listing, squashed
from autograder.core import cells
from autograder.core.assignment import Assignment, Template
from autograder.core.course import Course
from autograder.core.model import grouped
from autograder.core.notebook_file import UnreadableNotebook, read_notebook
from autograder.core.results import ClassResults, StudentResult
from autograder.grading.report.rendering import page, templates_of
from autograder.lms.sheets import as_text, write_csv

# What each student wrote, question by question, taken from their repaired notebooks.

MAX_CELL_CHARACTERS = 20_000
MAX_WORK_CHARACTERS = 200_000
PASTED_PICTURE = re.compile(r"data:image/[\w.+-]{1,20};base64,[\w+/=]+")
IDENTITY_LINE = re.compile(r"^(?:NAME|STUDENT_ID|COLLABORATORS) *=.*\n?", re.MULTILINE)
NO_QUESTION = "other cells"


@dataclass(frozen=True)
class CellText:
    """The text of one cell."""

    source: str
    is_code: bool

    @classmethod
    def all_in(cls, notebook: NotebookNode) -> list["CellText"]:
        return [cls(cell.source, cell.cell_type == "code") for cell in notebook.cells]


@dataclass(frozen=True)
class WrittenWork:
    """One submission. A group has one for all its members."""

    student: StudentResult
    answers: Mapping[str, Sequence[CellText]]  # By the question's column in grades.csv.

    @property
    def authors(self) -> set[str]:
        return {self.student.student_id, *self.student.group}

    @property
    def texts(self) -> list[CellText]:
        return [text for answer in self.answers.values() for text in answer]


def read_class(
    course: Course, assignment: Assignment, results: ClassResults
) -> tuple[list[WrittenWork], list[str]]:
    """The graded submissions that are not blank, and remarks on what was not read."""
    columns = {(item.notebook, item.name): item.column for item in results.items}
    works, too_long, unread = [], [], []
    scored = (each for each in results.students if each.marks)
    for student, *_partners in grouped(scored, lambda each: each.work_id).values():
        folder = course.autograded(student.work_id, assignment.name)
        notebooks = [(each, _read_cells(folder / f"{each.name}.ipynb")) for each in assignment.templates]
        if not all(notebook for _, notebook in notebooks):
            unread.append(student.student_id)
        written = [
            (columns.get((template.name, question), NO_QUESTION), text)
            for template, notebook in notebooks
            for question, text in _written(notebook, template)
        ]
        answers, is_cut = _within_limits(written)
        if answers:
            works.append(WrittenWork(student, answers))
        if is_cut:
            too_long.append(student.student_id)
    outdated = [work.student.student_id for work in works if work.student.is_outdated]
    remarks = {
        f"Only the first {MAX_CELL_CHARACTERS:,} characters of a cell and {MAX_WORK_CHARACTERS:,} of a "
        "submission are compared. These have more": too_long,
        "These are compared as they were last graded, and may have changed since": outdated,
        "A graded notebook is missing or damaged, and left out until `course grade` has written it": unread,
    }
    return works, [f"{remark}: {listing(ids)}." for remark, ids in remarks.items() if ids]


def _read_cells(path: Path) -> list[NotebookNode]:
    try:
        found = json.loads(path.read_bytes())["cells"]
    except (FileNotFoundError, ValueError, KeyError):
        return []
    # Without the outputs, which are most of the file. Plain nbgrader saves a source as a list of lines.
    return [nbformat.from_dict(cell | {"outputs": [], "source": "".join(cell["source"])}) for cell in found]


def _written(notebook: Sequence[NotebookNode], template: Template) -> Iterator[tuple[str, CellText]]:
    """Each cell that the student added or changed, with the grade id of its question."""
    handed_out = {cells.grade_id(cell): cell.source for cell in template.released.cells}
    unchanged = {cell.source for cell in template.released.cells}
    for cell, question in zip(notebook, _questions(notebook), strict=True):
        if cells.is_protected(cell) or cell.source in unchanged:
            continue
        source = PASTED_PICTURE.sub("picture", IDENTITY_LINE.sub("", cell.source))
        if not cells.is_untouched(source, handed_out.get(cells.grade_id(cell), "")):
            yield question, CellText(source, cell.cell_type == "code")


def _questions(notebook: Sequence[NotebookNode]) -> list[str]:
    """A cell belongs to the next scored cell. One added right after a scored cell belongs to that one."""
    questions: list[str] = []
    latest = ""
    for position, cell in enumerate(notebook):
        if cells.is_scored(cell):
            latest = cells.grade_id(cell)
            questions += [latest] * (position + 1 - len(questions))
        elif latest and cells.is_own(cell) and len(questions) == position:
            questions.append(latest)
    return questions + [latest] * (len(notebook) - len(questions))


def _within_limits(written: Iterable[tuple[str, CellText]]) -> tuple[dict[str, list[CellText]], bool]:
    """The texts by question, and whether any was cut."""
    answers: dict[str, list[CellText]] = defaultdict(list)
    room, is_cut = MAX_WORK_CHARACTERS, False
    for question, text in written:
        kept = text.source[: min(MAX_CELL_CHARACTERS, room)]
        room, is_cut = room - len(kept), is_cut or kept != text.source
        if kept:
            answers[question].append(CellText(kept, text.is_code))
    return dict(answers), is_cut


# What the course gave to every student. Two students who both use it have not used each other.

MAX_TEXT_FILE_BYTES = 1_000_000  # A larger one is data.


def course_material(course: Course, assignment: Assignment) -> list[list[CellText]]:
    """The texts of each file: the handout, the lectures, the other assignments and the kit's hints."""
    folders = [course.root / "lectures", course.root / "binclass" / "assignments"]
    folders += [course.source(name) for name in course.assignments() if name != assignment.name]
    paths = [*assignment.files.values(), *(path for each in folders for path in files_under(each).values())]
    return [*(CellText.all_in(each.released) for each in assignment.templates), *map(_texts, paths)]


def _texts(path: Path) -> list[CellText]:
    if path.suffix == ".ipynb":
        try:
            return CellText.all_in(read_notebook(path))
        except UnreadableNotebook as problem:
            raise CourseError(f"{path} {problem}, so its text cannot be left out. Mend or move it.") from None
    if path.suffix in (".py", ".md", ".txt", ".tex") and path.stat().st_size <= MAX_TEXT_FILE_BYTES:
        prose = CellText(path.read_text(encoding="utf-8", errors="replace"), is_code=False)
        # A module is also read as prose, because its strings hold the hints that students see.
        return [prose, CellText(prose.source, is_code=True)] if path.suffix == ".py" else [prose]
    return []


# The three ways to read a cell: as prose, as the structure of its code, and as its code was typed.

Token = tuple[str, int, int]  # Its normal form, and where it starts and ends in the cell.
Phrase = tuple[str, ...]  # A few tokens in a row.

STEM_LETTERS = 5  # Enough to make one word of "predicts", "predicted" and "prediction".
REUSE_DISTANCE = 6
# Chinese and Japanese put no spaces between words. A single letter is left out, and so is a TeX command.
WORD = re.compile(r"[\u3040-\u9fff]|(?<![\\\w])[^\W_\u3040-\u9fff]{2,}")
# Not Python's own tokenizer, which gives up on the broken code that students also hand in.
CODE = re.compile(
    r"""(?P<comment>\#.*|[rRfF]?(?P<fence>\"{3}|'{3})(?s:.*?)(?:(?P=fence)|\Z))
    |(?P<string>[rRbBfF]{0,2}(?P<quote>["'])(?P<content>(?:\\.|(?!(?P=quote)).)*+)(?P=quote)?)
    |(?P<number>(?:\d[\d_]*+\.?\d*+|\.\d++)(?:[eE][-+]?\d++)?)
    |(?P<dot>\.[ ]*+)?(?P<name>\w++)(?=[ ]*+(?P<next>\(|=(?!=))|)
    |(?P<open>\()|(?P<close>\))
    |(?P<sign>[-+*/%@<>=!&|^~]{1,3}|[\[{:])""",
    re.VERBOSE,
)
DEFINITION = re.compile(r"\b(?:def|class|as) +(\w+)|\b(\w+) *= *lambda\b")


@dataclass(frozen=True)
class Reading:
    name: str
    tokens: Callable[[CellText, frozenset[str]], Iterable[Token]]  # Also takes the student's own functions.
    length: int  # Tokens in a phrase.
    short_length: int  # Tokens in the end of a phrase, which is also looked up by itself.
    is_code: bool = True

    def phrases(self, text: CellText, functions: frozenset[str]) -> Iterator[Phrase]:
        forms = [form for form, _, _ in self.tokens(text, functions)]
        return zip(*(forms[start:] for start in range(self.length)), strict=False)

    def places(self, text: CellText, functions: frozenset[str]) -> Iterator[tuple[int, int]]:
        """Where each phrase starts and ends."""
        tokens = list(self.tokens(text, functions))
        return ((first[1], last[2]) for first, last in zip(tokens, tokens[self.length - 1 :], strict=False))


def own_functions(texts: Iterable[CellText]) -> frozenset[str]:
    """The names that may be called and that the writer chose."""
    code = (text.source for text in texts if text.is_code)
    return frozenset(name for source in code for names in DEFINITION.findall(source) for name in names)


def _prose(text: CellText, _: frozenset[str]) -> Iterator[Token]:
    """The words of a written answer, or of the comments and docstrings in code."""
    comments = (match.span() for match in CODE.finditer(text.source) if match.lastgroup == "comment")
    spans = comments if text.is_code else [(0, len(text.source))]
    return (token for span in spans for token in _words(text.source, *span))


def _structure(text: CellText, functions: frozenset[str]) -> Iterator[Token]:
    """Code without what is easy to change: variable names, labels, layout, commas and round brackets."""
    last_use: dict[str, int] = {}
    for position, (match, is_keyword_argument) in enumerate(_code(text)):
        name, form = match["name"], match[0]
        if name:
            is_library_call = match["next"] == "(" and name not in functions
            if match["dot"] or is_keyword_argument or is_library_call or keyword.iskeyword(name):
                form = name
            else:
                # How recently a variable was used tells `a * a` from `a * b`, whatever their names.
                distance = position - last_use.get(name, -REUSE_DISTANCE)
                form, last_use[name] = f"<variable {min(distance, REUSE_DISTANCE)}>", position
        elif match["string"]:
            form = f"<{match['content']}>" if match["content"].isidentifier() else "<text>"
        elif match["number"]:
            form = f"{float(form.replace('_', '')):g}"  # The same for `0.5`, `.5` and `0.50`.
        yield form, *match.span()


def _as_typed(text: CellText, _: frozenset[str]) -> Iterator[Token]:
    """Code with its names and labels, which tell much when two students chose the same."""
    for match, _is_keyword_argument in _code(text):
        if match["string"]:
            yield from _words(text.source, *match.span("content"))
        else:
            yield match["name"] or match[0], *match.span()


def _code(text: CellText) -> Iterator[tuple[re.Match[str], bool]]:
    """Each token that is no comment or bracket, and whether it names a keyword argument of a call."""
    depth, is_definition = 0, False
    for match in CODE.finditer(text.source if text.is_code else ""):
        kind = match.lastgroup
        if kind == "open":
            depth += 1
        elif kind == "close":
            depth = max(0, depth - 1)
            is_definition = is_definition and depth > 0
        elif kind != "comment":
            is_definition = is_definition or match[0] == "def"
            yield match, depth > 0 and not is_definition and match["next"] == "="


def _words(source: str, start: int, end: int) -> Iterator[Token]:
    return ((_stem(match[0]), *match.span()) for match in WORD.finditer(source, start, end))


@lru_cache(maxsize=100_000)
def _stem(word: str) -> str:
    return squashed(word)[:STEM_LETTERS]


READINGS = (
    Reading("prose", _prose, length=3, short_length=2, is_code=False),
    Reading("code structure", _structure, length=6, short_length=4),
    Reading("code as typed", _as_typed, length=6, short_length=3),
)


# How much unusual text each two submissions share, in bits. One bit is a coincidence of one in two.

NEW_TOKEN_BITS = 3  # The weight of a token in a passage that nobody else has.
COMMON_SHARE = 0.2


@dataclass(frozen=True)
class SharedPhrases:
    """The unusual phrases that two or more submissions have, in one reading."""

    reading: Reading
    bits: dict[Phrase, float]
    # These have a row for each submission, and a column for each phrase.
    bits_by_question: dict[str, sparse.csr_array]  # A phrase counts in the first question that has it.
    has_phrase: sparse.csr_array
    own_bits: dict[str, np.ndarray]  # By question: all that is unusual in each answer, shared or not.

    def shared_bits(self, question: str) -> np.ndarray:
        """At [a, b]: the weight of what a wrote in this question and b wrote in any.

        It counts half as much between answers that otherwise differ, and half as much again between
        answers that are the same throughout. So long answers gain nothing from their chance matches.
        """
        shared = (self.bits_by_question[question] @ self.has_phrase.T).toarray()
        np.fill_diagonal(shared, 0)
        own = np.sqrt(np.maximum(self.own_bits[question], 1))
        return shared * (0.5 + np.minimum(shared / np.outer(own, own), 1))


def gather_evidence(
    reading: Reading, works: Sequence[WrittenWork], material: Iterable[Sequence[CellText]]
) -> SharedPhrases:
    questions = list(dict.fromkeys(question for work in works for question in work.answers))
    phrases, counts = _count_phrases(reading, works, questions)
    has_phrase = sparse.csr_array(counts[0].shape, dtype=np.float32)
    first_uses = {}
    for question, uses in zip(questions, counts, strict=True):
        first_uses[question] = uses - uses * has_phrase
        has_phrase = has_phrase + first_uses[question]
    writers = has_phrase.sum(axis=0)
    given = {phrase for texts in material for phrase in _phrases(reading, texts, own_functions(texts))}
    is_unusual = (writers <= most_writers(len(works))) & np.array([each not in given for each in phrases])
    surprises = (_surprise(phrases, has_phrase, each) for each in (reading.length, reading.short_length))
    bits = is_unusual * np.minimum(*surprises)
    kept = np.flatnonzero(is_unusual & (writers >= 2))
    return SharedPhrases(
        reading,
        {phrases[column]: float(bits[column]) for column in kept},
        {name: (uses[:, kept] * bits[kept]).tocsr() for name, uses in first_uses.items()},
        has_phrase[:, kept],
        {name: uses @ bits for name, uses in first_uses.items()},
    )


def most_writers(class_size: int) -> int:
    """What more submissions than this have is common. A small class still leaves room for three or four."""
    return max(ceil(sqrt(class_size)), int(COMMON_SHARE * class_size))


def _count_phrases(
    reading: Reading, works: Sequence[WrittenWork], questions: Sequence[str]
) -> tuple[list[Phrase], list[sparse.csr_array]]:
    """Every phrase of the class, and for each question a table of which submission has which."""
    functions = [own_functions(work.texts) for work in works]
    answers = (
        _phrases(reading, work.answers.get(question, ()), own)
        for question in questions
        for work, own in zip(works, functions, strict=True)
    )
    vectorizer = CountVectorizer(analyzer=list, binary=True, dtype=np.float32)
    # The extra row is there because scikit-learn refuses a class with no phrase at all.
    table = sparse.csr_array(vectorizer.fit_transform([*answers, [("",) * reading.length]]))
    phrases = sorted(vectorizer.vocabulary_, key=vectorizer.vocabulary_.__getitem__)
    size = len(works)
    return phrases, [table[index * size : (index + 1) * size] for index in range(len(questions))]


def _phrases(reading: Reading, texts: Iterable[CellText], functions: frozenset[str]) -> Iterable[Phrase]:
    return (phrase for text in texts for phrase in reading.phrases(text, functions))


def _surprise(phrases: Sequence[Phrase], has_phrase: sparse.csr_array, length: int) -> np.ndarray:
    """How unlikely each phrase's last token is after those before it, judged by the rest of the class.

    Of the other students who wrote the start, what share went on in the same way? Some imagined students
    are added, so that a passage keeps part of its weight when a third or a fourth student has it too.
    """
    imagined = 4 + has_phrase.shape[0] / 50
    began = _writers([phrase[-length:-1] for phrase in phrases], has_phrase)
    went_on = _writers([phrase[-length:] for phrase in phrases], has_phrase)
    others_began, others_went_on = np.maximum(began - 2, 0), np.maximum(went_on - 2, 0)
    return np.log2((others_began + imagined) / (others_went_on + imagined / 2**NEW_TOKEN_BITS))


def _writers(pieces: list[Phrase], has_phrase: sparse.csr_array) -> np.ndarray:
    """Given a piece of each phrase, how many submissions have that piece."""
    codes, _ = pd.factorize(pd.Series(pieces))
    piece_of_phrase = sparse.csr_array((np.ones(len(codes), np.float32), (np.arange(len(codes)), codes)))
    return (has_phrase @ piece_of_phrase).sign().sum(axis=0)[codes]


# Which pairs share far more than is usual in their class.

MIN_CLASS_SIZE = 3  # With two, all that they share is what the whole class has.
# A pair stands out if it shares this many times the usual amount, and these bits more.
TIMES_USUAL, MARGIN_BITS = 1.5, 60
# Two students can find the same few lines in a library's manual, so one coded answer needs more.
ONE_CODED_ANSWER_MARGIN_BITS = 180
MAX_BITS_IN_SUM = 50  # From one question, so that a high sum always means several questions.
MINOR_SHARE = 0.15  # A question is not named if it has less than this share of the pair's strongest one.


@dataclass(frozen=True)
class Pair:
    first: WrittenWork
    second: WrittenWork
    score: float  # What they share, as a multiple of what it takes to be listed.
    questions: tuple[str, ...]  # The strongest first.


@dataclass(frozen=True)
class ClassSimilarity:
    size: int  # How many submissions there were.
    pairs: Sequence[Pair] = ()  # The highest score first.
    evidence: Sequence[SharedPhrases] = ()

    @property
    def is_too_small(self) -> bool:
        return self.size < MIN_CLASS_SIZE


def compare(works: Sequence[WrittenWork], material: Sequence[Sequence[CellText]]) -> ClassSimilarity:
    if len(works) < MIN_CLASS_SIZE:
        return ClassSimilarity(len(works))
    evidence = [gather_evidence(reading, works, material) for reading in READINGS]
    scores = np.array([score_pairs(each) for each in evidence])
    is_code = np.array([each.reading.is_code for each in evidence])
    # Prose and code are separate evidence, and add up. The two readings of code are not.
    kinds = (scores[~is_code].max(axis=0), scores[is_code].max(axis=0))
    best = np.sum([np.where(kind >= 1, kind, 0) for kind in kinds], axis=0)
    listed = [(a, b) for a, b in np.argwhere(np.triu(best >= 1)) if not works[a].authors & works[b].authors]
    named = _questions_to_name(listed, evidence, scores)
    pairs = [Pair(works[a], works[b], float(best[a, b]), named[a, b]) for a, b in listed]
    return ClassSimilarity(len(works), sorted(pairs, key=lambda pair: -pair.score), evidence)


def score_pairs(evidence: SharedPhrases) -> np.ndarray:
    """One copied answer shows in a pair's strongest question, and many short ones show in its sum."""
    size = evidence.has_phrase.shape[0]
    total, strongest = np.zeros((size, size)), np.zeros((size, size))
    for question in evidence.bits_by_question:
        shared = evidence.shared_bits(question)
        total += np.minimum(shared, MAX_BITS_IN_SUM)
        np.maximum(strongest, shared, out=strongest)
    margin = ONE_CODED_ANSWER_MARGIN_BITS if evidence.reading.is_code else MARGIN_BITS
    return np.maximum(_over_threshold(total, MARGIN_BITS), _over_threshold(strongest, margin))


def _over_threshold(shared: np.ndarray, margin: float) -> np.ndarray:
    """Each pair's bits, divided by what it takes to stand out.

    The usual amount is what a typical student shares with their closest classmate.
    It grows with how alike right answers are, and copying by up to half the class does not set it.
    """
    shared = np.maximum(shared, shared.T)
    usual = np.quantile(shared.max(axis=1), 0.4, method="lower")
    return shared / (TIMES_USUAL * usual + margin)


def _questions_to_name(
    listed: Sequence[tuple[int, int]], evidence: Sequence[SharedPhrases], scores: np.ndarray
) -> dict[tuple[int, int], tuple[str, ...]]:
    bits: dict[tuple[int, int], dict[str, float]] = defaultdict(lambda: defaultdict(float))
    for each, score in zip(evidence, scores, strict=True):
        # A reading in which the pair is nowhere near standing out would only add chance matches.
        pairs = [(a, b) for a, b in listed if score[a, b] >= 0.5]
        for question in each.bits_by_question if pairs else ():
            shared = each.shared_bits(question)
            for a, b in pairs:
                bits[a, b][question] = max(bits[a, b][question], shared[a, b], shared[b, a])
    return {pair: _strongest(by_question) for pair, by_question in bits.items()}


def _strongest(bits: dict[str, float]) -> tuple[str, ...]:
    enough = min(MINOR_SHARE * max(bits.values()), MARGIN_BITS)
    return tuple(sorted((name for name in bits if bits[name] >= enough), key=lambda name: -bits[name]))


# A pair's answers, cut into what both have and what only one has.


class Sharing(IntEnum):
    NONE = 0
    ORDINARY = 1  # Both have it, and so has the course's material or much of the class.
    UNUSUAL = 2


@dataclass(frozen=True)
class HighlightedText:
    is_code: bool
    passages: Sequence[tuple[str, Sharing]]


def highlight(
    work: WrittenWork, other: WrittenWork, questions: Sequence[str], evidence: Sequence[SharedPhrases]
) -> dict[str, list[HighlightedText]]:
    """The answers of `work` to these questions, showing what `other` also has."""
    functions, other_functions = own_functions(work.texts), own_functions(other.texts)
    other_phrases = [set(_phrases(each.reading, other.texts, other_functions)) for each in evidence]

    def highlighted(text: CellText) -> HighlightedText:
        levels = np.zeros(len(text.source), dtype=int)
        for each, also_written in zip(evidence, other_phrases, strict=True):
            phrases, places = each.reading.phrases(text, functions), each.reading.places(text, functions)
            for phrase, (start, end) in zip(phrases, places, strict=True):
                if phrase in also_written:
                    level = Sharing.UNUSUAL if phrase in each.bits else Sharing.ORDINARY
                    levels[start:end] = levels[start:end].clip(min=level)
        runs = groupby(zip(text.source, levels.tolist(), strict=True), key=lambda each: each[1])
        passages = [("".join(letter for letter, _ in run), Sharing(level)) for level, run in runs]
        return HighlightedText(text.is_code, passages)

    return {question: list(map(highlighted, work.answers.get(question, ()))) for question in questions}


# similar.csv and similar.html. They are for the instructor, and go into no feedback or upload.

PAIRS_SIDE_BY_SIDE = 100


def write_similar(
    course: Course, assignment: Assignment, results: ClassResults
) -> tuple[ClassSimilarity, list[str]]:
    """Also returns remarks on what could not be compared."""
    works, remarks = read_class(course, assignment, results)
    comparison = compare(works, course_material(course, assignment))
    rows = [["student_a", "student_b", "score", "questions", "name_a", "name_b"]]
    for pair in comparison.pairs:
        a, b, questions = pair.first.student, pair.second.student, "; ".join(pair.questions)
        rows.append([a.student_id, b.student_id, f"{pair.score:.2f}", questions, a.name, b.name])
    write_csv(course.out(assignment.name) / "similar.csv", [map(as_text, row) for row in rows])
    html = page(
        "similar.html",
        templates_of("autograder.term"),
        course_id=course.course_id,
        assignment=results.assignment,
        titles={item.column: item.title for item in results.items},
        comparison=comparison,
        shown=comparison.pairs[:PAIRS_SIDE_BY_SIDE],
        most_writers=most_writers(comparison.size),
        highlight=highlight,
        remarks=remarks,
    )
    write_whole(course.out(assignment.name) / "similar.html", html)
    return comparison, remarks
