"""The one gate for all that goes to students: a search for solutions, hidden checks and student data."""

import ast
import bz2
import gzip
import html
import io
import json
import lzma
import posixpath
import re
import tarfile
import zipfile
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import combinations, product
from pathlib import Path
from typing import Any

from nbformat import NotebookNode
from nbgrader.preprocessors import ClearHiddenTests, ClearMarkScheme, ClearSolutions
from rapidfuzz import fuzz
from rapidfuzz.distance import OSA

from autograder.base.errors import CourseError
from autograder.base.files import digest, files_under
from autograder.base.names import squashed
from autograder.base.text_files import decoded
from autograder.core import rubric
from autograder.core.cells import RUBRIC, grade_id, is_answer
from autograder.core.code import statements
from autograder.core.course import Course
from autograder.core.layout import GRADER_ONLY
from autograder.core.notebook_file import typed_in
from autograder.grading.record.internals import students_in
from autograder.lms.roster import load_roster
from autograder.publish.material import FILE_NAME, Material, folder_of

LISTED_LEAKS = 20
WORK_FILES = re.compile(r"gradebook\.db|feedback\.zip|submission_secret\.txt|quiz\.secret|decisions\.toml")
UNSEEN = {".git": "git's history", ".env": "private settings"}  # An author does not see these in a folder.
# An exercise's data may have such a name too, so it must also have a column that tells people apart.
CLASS_SHEETS = re.compile(r"(?<![a-z])(grades|roster|worksheet)\.(csv|xlsx)")
PERSONAL_COLUMN = re.compile(r"student.?id|e-?mail|identifier|\bsis\b|username|id number", re.IGNORECASE)
MAY_SHARE = f"add this to {FILE_NAME}: may_share ="
# By a phrase in a leak's sentence.
ADVICE = {
    "is nearly a marker": "Only an exact marker hides text: ### BEGIN SOLUTION, or ### BEGIN HIDDEN TESTS. "
    "If the line is only a heading, reword it.",
    "holds a rubric": "Put a rubric between the markers. To show one to students, give it another heading.",
    "the solution of": f'If an answer is meant to be public, {MAY_SHARE} ["ASSIGNMENT/CELL"].',
    "details of the student": f'If that person is staff, {MAY_SHARE} ["ID"].',
}
BESIDE_ADVICE = (
    f"Files beside a notebook go out with it. Delete this one, or move it into {GRADER_ONLY}/. "
    f'If students should have it, {MAY_SHARE} ["ASSIGNMENT/FILE"].'
)


def require_no_leaks(files: Mapping[str, bytes], material: Material, refusal: str) -> None:
    """`files` are by their path in the student edition."""
    gate, shared = Gate(material), [each for each in material.settings.may_share if "/" in each]
    searched = (path for path in files if path.partition("/")[2] not in shared)
    found = {path: list(gate.leaks(path, files[path])) for path in searched}
    if leaks := [leak for each in found.values() for leak in each]:
        lines = [f"{refusal}, because students would get these:", *(f"  {it}" for it in leaks[:LISTED_LEAKS])]
        lines += [f"  and {len(leaks) - LISTED_LEAKS} more."] * (len(leaks) > LISTED_LEAKS)
        lines += (advice for phrase, advice in ADVICE.items() if any(phrase in leak for leak in leaks))
        lines += [BESIDE_ADVICE] * any(map(found.get, gate.beside))
        raise CourseError("\n".join(lines))


class Gate:
    def __init__(self, material: Material) -> None:
        self.course, self.lectures = material.course, material.lectures
        self.secrets, self.students = Secrets(material), Students(self.course, material.settings.may_share)
        self.markers = _markers(self.course)
        self.sources = dict[str, str]()  # By path in the edition. The file to mend is the source.
        self.beside = dict[str, str]()  # Likewise, the assignment beside whose notebooks a file lies.
        self.handouts = set[str]()
        self.grader_only = dict[str, str]()  # By the digest of its content.
        for each in material.assignments:
            source, folder = self.course.source(each.name), folder_of(each.name)
            for name, path in files_under(source / GRADER_ONLY).items():
                if (content := path.read_bytes()).strip():
                    self.grader_only[digest([content])] = f"{each.name}/{GRADER_ONLY}/{name}"
            if source.is_relative_to(self.course.root):
                source = source.relative_to(self.course.root)
            notebooks = {f"{one.name}.ipynb": one.source for one in each.templates}
            for name in (*each.files, *notebooks):
                self.sources[f"{folder}/{name}"] = (source / name).as_posix()
            self.handouts |= {f"{folder}/{name}" for name in notebooks}
            # A notebook with none of nbgrader's cells may be where the author tried the answers.
            plain = (name for name, notebook in notebooks.items() if not any(map(grade_id, notebook.cells)))
            self.beside |= {f"{folder}/{name}": each.name for name in (*each.files, *plain)}

    def leaks(self, path: str, content: bytes) -> Iterator[str]:
        """A sentence for each thing that students must not get."""
        source = self.sources.get(path, path)
        try:
            for name, inner in _unpacked(source, content):
                found = (*self._found_by_file(name, inner), *self._found_in_text(name, inner, path))
                yield from (f"{name} holds {what}." for what in dict.fromkeys(found))
        except Unsearchable as cause:
            yield f"{source} cannot be searched: {cause}."

    def _found_by_file(self, name: str, content: bytes) -> Iterator[str]:
        parts = name.split("/")
        if original := self.grader_only.get(digest([content])):
            yield f"a copy of {original}"
        if squashed(GRADER_ONLY) in map(squashed, parts):
            yield f"what is for the grader. Its folder must be {GRADER_ONLY}/, beside a source notebook"
        yield from (f"{what}, to judge by its name" for part, what in UNSEEN.items() if part in parts)
        if WORK_FILES.fullmatch(parts[-1].lower()):
            yield "student data, to judge by its name"

    def _found_in_text(self, name: str, content: bytes, path: str) -> Iterator[str]:
        """`path` is that of the file in the edition, which may be an archive that holds this one."""
        if b"\0" in content and content[:2] not in (b"\xff\xfe", b"\xfe\xff"):
            # An editor's swap file holds the text among other bytes.
            yield from [f"the marker “{each}”" for each in self.markers if each.encode() in content][:1]
            return
        raw = decoded(content)
        cells = _cells(raw)
        text = "\n".join(_strings(cells)) if cells else _without_tags(raw)
        words = words_of(text)
        yield from self.secrets.found_in(words, is_lecture=name in self.lectures)
        if path in self.beside:
            yield from self.secrets.answers_in(text, self.beside[path])
        yield from [f"the marker “{each}”" for each in self.markers if each in text][:1]
        yield from (f"“{line}”, which is nearly a marker" for line in near_markers(text, self.course))
        if RUBRIC.search(text):
            yield "a rubric"
        if self.course.kit_root and re.search(r"^[ \t]*(from|import) autograder\b", text, re.MULTILINE):
            yield "an import of the instructor's package, autograder"
        yield from self.secrets.filled_in(cells)
        if CLASS_SHEETS.search(name.lower()) and PERSONAL_COLUMN.search(text[:2000]):
            yield "student data, to judge by its name"
        if cells and path not in self.handouts and any(typed_in(raw)):
            yield "a student's typed name or id"
        yield from self.students.found_in(words)


# The text of a file, whatever holds it.

MAX_UNPACKED_BYTES, MAX_DEPTH = 200_000_000, 4
# The library for each kind of compressed file, by how the file starts.
COMPRESSED = {rb"\x1f\x8b": gzip, rb"BZh\d1AY": bz2, rb"\xfd7zXZ": lzma}
OTHER_ARCHIVES = (b"7z\xbc\xaf\x27\x1c", b"Rar!\x1a\x07")


class Unsearchable(Exception):
    pass


def _unpacked(path: str, content: bytes) -> Iterator[tuple[str, bytes]]:
    """The file, and all that it holds. An Office file is a zip too."""
    waiting, room = [(path, content, 0)], MAX_UNPACKED_BYTES
    while waiting:
        name, content, depth = waiting.pop()
        yield name, content
        try:
            for inner, stream in _members(content):
                room -= len(member := stream.read(room + 1))
                if room < 0 or depth == MAX_DEPTH:
                    limits = f"{MAX_UNPACKED_BYTES // 10**6} MB, or archives more than {MAX_DEPTH} deep"
                    raise Unsearchable(f"it holds over {limits}")
                waiting.append((posixpath.join(name, inner).rstrip("/"), member, depth + 1))
        except Exception as error:  # Each library has its own errors for a damaged or locked file.
            raise Unsearchable(str(error).rstrip(".")[:200]) from error


def _members(content: bytes) -> Iterator[tuple[str, Any]]:
    """Each with a stream of its bytes."""
    file = io.BytesIO(content)
    if content.startswith(b"PK\x03\x04"):
        archive = zipfile.ZipFile(file)
        yield from ((each.filename, archive.open(each)) for each in archive.infolist() if not each.is_dir())
    elif content[257:262] == b"ustar":
        with tarfile.open(fileobj=file) as tar:
            yield from ((each.name, tar.extractfile(each)) for each in tar if each.isfile())
    elif content.startswith(b"%PDF-"):
        from pypdf import PdfReader

        text = "\n".join(page.extract_text() for page in PdfReader(file).pages)
        yield "", io.BytesIO(text.replace("\0", "").encode(errors="replace"))
    elif content.startswith(OTHER_ARCHIVES):
        raise Unsearchable("only zip and tar archives can be opened")
    else:
        yield from (("", kind.open(file)) for start, kind in COMPRESSED.items() if re.match(start, content))


def _without_tags(text: str) -> str:
    """An export to HTML or Word wraps each word of code in a tag."""
    if not text.lstrip().startswith("<"):
        return text
    in_lines = re.sub(r"</(?:p|div|td|t|li|h\d|w:p)>|<br\b[^<>]*>", "\n", text)
    return html.unescape(re.sub(r"<[^<>]*>", "", in_lines))


def _cells(text: str) -> list[object]:
    """Empty unless the text is a notebook."""
    try:
        return list(json.loads(text)["cells"])
    except (ValueError, TypeError, KeyError, RecursionError):
        return []


def _strings(value: object) -> Iterator[str]:
    """All the text in cells, their metadata and their outputs, without the pictures."""
    if isinstance(value, dict):
        value = [inner for key, inner in value.items() if not key.startswith("image/")]
    if isinstance(value, list):
        yield from (text for inner in value for text in _strings(inner))
    elif isinstance(value, str):
        yield value


# nbgrader's markers, and what was meant to be one.

# Of 100. A missing letter gives 96. “Beginner solutions” gives 87, and “start evolution” 89.
NEAR_RATIO, NEAR_RATIO_IN_CAPITALS = 93, 85
LETTERS_FOR_A_SLIP = 5  # Where a word is missing too. “RESOLUTION” is two slips from “SOLUTION”.
MAY_BE_A_MARKER = re.compile(r"^(?:.*#)?[ \t=*%/<!-]*+([^\n#,]{6,40}?)[ \t\r#=*-]*+$", re.MULTILINE)
# With a line that closes it, the line that opens a region may say more, or less.
OPENS_A_REGION = re.compile(
    r"^(?:.*#)?[^\w\n#]*+(?:begin|start|strat)\b.{0,12}\b"
    r"(solu|sol\b|answer|hid+en|tests\b|mark(?=\w* scheme)).*"
    r"(?=(?:\n.*){0,400}?\n[^\w\n]*+end\b.{0,12}\b\1)",
    re.MULTILINE | re.IGNORECASE,
)
IS_CODE = re.compile(r"\w *= *[^\s=]|\w\(")
OPENS = re.compile(r"(?<![a-z])(?:begin|start)s?(?![a-z])")


def _markers(course: Course, sides: Sequence[str] = ("begin", "end")) -> list[str]:
    kinds = {"solution": ClearSolutions, "test": ClearHiddenTests, "mark_scheme": ClearMarkScheme}
    names = {f"{side}_{name}_delimeter": kind for side in sides for name, kind in kinds.items()}
    own = (course.config[kind.__name__].get(name) for name, kind in names.items())
    return [*filter(None, own), *(getattr(kind, name).default() for name, kind in names.items())]


def near_markers(text: str, course: Course) -> Iterator[str]:
    """Each line that was meant to open a hidden region. nbgrader itself refuses one that is never closed."""
    exact, opening = _markers(course), map(str.split, _markers(course, ["begin"]))
    meant = [words for each in opening if (words := list(filter(None, map(squashed, each))))]
    whole = set(map("".join, meant))
    shortened = {"".join(rest) for each in meant for rest in combinations(each, len(each) - 1)} - {"begin"}
    alone = (found for found in MAY_BE_A_MARKER.finditer(text) if _is_spelt_like(found, whole, shortened))
    for found in (*alone, *OPENS_A_REGION.finditer(text)):
        # Around the placeholder, such a line only shows the student where to write.
        is_for_students = re.match(r"\W*YOUR (CODE|ANSWER) HERE", text[found.end() : found.end() + 200])
        if not is_for_students and not any(marker in found[0] for marker in exact):
            yield found[0].strip()


def _is_spelt_like(found: re.Match[str], whole: Collection[str], shortened: Collection[str]) -> bool:
    """A comment in capitals may also lack one of a marker's words, as in ### SOLUTON or ### BEGIN TESTS."""
    line = found[1]
    if IS_CODE.search(line):
        return False
    rest, openers = OPENS.subn("", re.sub(r"\b(?:of|the|here)\b|\(.*\)", "", line.lower()))
    letters = "begin" * bool(openers) + re.sub(r"[\W\d_]", "", rest)
    least = NEAR_RATIO_IN_CAPITALS if line.isupper() else NEAR_RATIO
    if any(
        fuzz.ratio("begin" * (line.startswith("HID") and not openers) + letters, each) >= least
        for each in whole
    ):
        return True
    may_be_short = line.isupper() and (openers or "#" in found[0])
    slips = (OSA.distance(letters, each) <= len(each) // LETTERS_FOR_A_SLIP for each in shortened if each)
    return bool(may_be_short) and any(slips)


# What a source has that its handout lacks, and how to recognise it however it has been laid out.

# A lecture may rightly share a line or two with a solution. It does not share this many words in a row.
PASSAGE_WORDS = 30
# Elsewhere a shorter secret counts too, if all of it is there and it is too long to be there by chance.
FEWEST_WORDS = 15
# A file beside a notebook has no reason to hold even a short code answer, sign for sign.
# It may well hold an import, or a line that is the whole answer in another assignment.
FEWEST_SIGNS, FEWEST_SIGNS_ELSEWHERE = 15, 45
IMPORT = re.compile(r"^[ \t]*(?:import|from) .*", re.MULTILINE)

Words = tuple[str, ...]


class Secrets:
    def __init__(self, material: Material) -> None:
        self.course, self.settings = material.course, material.settings
        self.texts = list(_hidden_code(self.course.root))  # Each after its name.
        self.public = list[str]()  # The words of each answer that may go out.
        self.answers = dict[str, str]()  # Each code answer's ASSIGNMENT/CELL, by its signs.
        self.given = dict[str, set[str]]()  # What a cell with each grade id may say.
        for assignment in material.assignments:
            for template in assignment.templates:
                for cell in filter(grade_id, template.released.cells):
                    self._add(assignment.name, cell, template.solution(grade_id(cell)))
        runs = ((run, what) for what, text in self.texts for run in _word_runs(words_of(text)))
        public = "\n".join(self.public)
        self.passages = {run: what for run, what in runs if " ".join(run) not in public}
        self.passage_starts = {passage[:3] for passage in self.passages}

    def _add(self, assignment: str, cell: NotebookNode, solution: str) -> None:
        name, given = f"{assignment}/{grade_id(cell)}", self.given.setdefault(grade_id(cell), set())
        answer, its_rubric = rubric.split(solution, self.course.config)
        given.add(cell.source)
        self.texts.append((f"the rubric of {name}", _lines_not_in_handout(its_rubric, cell.source)))
        hidden = _lines_not_in_handout(answer, cell.source, _markers(self.course))
        if not is_answer(cell):
            self.texts.append((f"the hidden part of {name}", hidden))
        elif assignment in self.settings.solutions or name in self.settings.may_share:
            self.public.append(" ".join(words_of(answer)))
            if assignment in self.settings.solutions:
                given.add(answer)
        else:
            self.texts.append((f"the solution of {name}", hidden))
            signs = _signs(re.sub(r"\A\s*%%.*", "", answer))
            if cell.cell_type == "code" and hidden.strip() and len(signs) >= FEWEST_SIGNS:
                self.answers[signs] = name

    def filled_in(self, cells: Sequence[object]) -> Iterator[str]:
        """This finds an answer however short it is, and whoever wrote it."""
        for cell in cells:
            match cell:
                case {"metadata": {"nbgrader": {"grade_id": str(name), **marks}}, "source": source}:
                    is_changed = name in self.given and "".join(_strings(source)) not in self.given[name]
                    if is_changed and (marks.get("solution") or marks.get("grade")):
                        what = "an answer" if marks.get("solution") else "a changed test"
                        yield f"{what} in the cell {name}"
                        return

    def answers_in(self, text: str, assignment: str) -> Iterator[str]:
        signs = _signs(text)
        for answer, name in self.answers.items():
            is_telling = name.startswith(f"{assignment}/") or len(answer) >= FEWEST_SIGNS_ELSEWHERE
            if is_telling and answer in signs:
                yield f"the solution of {name}"

    def found_in(self, words: Words, *, is_lecture: bool) -> Iterator[str]:
        lengths = range(PASSAGE_WORDS if is_lecture else FEWEST_WORDS, PASSAGE_WORDS + 1)
        for start, first in enumerate(zip(words, words[1:], words[2:], strict=False)):
            if first in self.passage_starts:
                runs = (words[start : start + length] for length in lengths if start + length <= len(words))
                yield from (self.passages[run] for run in runs if run in self.passages)


def words_of(text: str) -> Words:
    return tuple(re.findall(r"\w+", text.casefold()))


def _signs(code: str) -> str:
    return "".join(IMPORT.sub("", code).split())


def _word_runs(words: Words) -> Iterator[Words]:
    length = max(FEWEST_WORDS, min(PASSAGE_WORDS, len(words)))
    return (words[start : start + length] for start in range(len(words) - length + 1))


def _hidden_code(root: Path) -> Iterator[tuple[str, str]]:
    for path in sorted(root.glob("autograder/assignments/*_simulated.toml")):
        yield f"simulated answers from {path.relative_to(root).as_posix()}", decoded(path.read_bytes())
    for path in sorted(root.glob("autograder/assignments/**/*.py")):
        code = path.read_text(encoding="utf-8", errors="replace")
        for statement in statements(code) or ():
            if isinstance(statement, ast.FunctionDef | ast.ClassDef):
                body = "\n".join(code.splitlines()[statement.lineno - 1 : statement.end_lineno])
                yield f"a hidden check from {path.relative_to(root).as_posix()}", body


def _lines_not_in_handout(source: str, handout: str, markers: Sequence[str] = ()) -> str:
    given = set(handout.splitlines())
    lines = (line for line in source.splitlines() if line not in given)
    return "\n".join(line for line in lines if not any(marker in line for marker in markers))


# Recognising the students of the gradebook and the roster in a text.

# One detail alone may be chance: a student may be a passenger's namesake, and a short id a figure.
NEAR_WORDS = 20
SHORTEST_ID, SHORTEST_IN_A_LIST = 4, 6


class Students:
    def __init__(self, course: Course, allowed: Collection[str]) -> None:
        self.details = dict[str, set[Words]]()  # By id: the id, the name and the e-mail address.
        people = [(each.student_id, each.name, each.email) for each in load_roster(course)]
        # Read directly, so that publishing neither creates a gradebook nor waits for grading to end.
        people += students_in(course.database) if course.database.exists() else []
        for student_id, name, email in people:
            known = {words_of(name), words_of(email)}
            if len(student_id) >= SHORTEST_ID and not set(words_of(student_id)) <= set(words_of(name)):
                known.add(words_of(student_id))
            if student_id not in allowed:
                self.details.setdefault(student_id, known - {()})

    def found_in(self, words: Words) -> Iterator[str]:
        if not self.details:
            return
        places: dict[str, list[int]] = {detail[0]: [] for each in self.details.values() for detail in each}
        for place, word in enumerate(words):
            if word in places:
                places[word].append(place)
        # Among many different figures of their length, numeric ids turn up by chance.
        figures = Counter(len(word) for word in set(words) if word.isdecimal())
        by_chance = {length for length, count in figures.items() if count > 10**length / 100}
        named, listed = [], 0
        for student_id, details in self.details.items():
            starts = {
                detail: [at for at in places.get(detail[0], ()) if words[at : at + len(detail)] == detail]
                for detail in details
            }
            pairs = (pair for two in combinations(starts.values(), 2) for pair in product(*two))
            named += [student_id] * any(abs(one - other) <= NEAR_WORDS for one, other in pairs)
            seen = ["".join(each) for each in details if starts[each]]
            lengths = (len(each) for each in seen if not (each.isdecimal() and len(each) in by_chance))
            listed += max(lengths, default=0) >= SHORTEST_IN_A_LIST
        if listed > max(2, len(self.details) / 2):
            yield "a list of the class"
        elif named:
            yield f"details of the student {named[0]}"
