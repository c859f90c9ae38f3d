"""The page of early feedback: which coded answers are not right yet, in the author's words alone."""

import ast
import builtins
import re
import sys
from collections.abc import Iterable, Iterator
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from nbformat import NotebookNode

from autograder.core import cells
from autograder.core.assignment import Assignment
from autograder.core.code import statements
from autograder.core.model import Graded, Judged
from autograder.grading.judge.checks import Checks
from autograder.grading.report.rendering import PAGES
from binclass.checks.judging import Finding, Outcome, Verdict

WITHHELD_TAG = "no-early-feedback"
MAX_FINDINGS, MAX_SENTENCES = 4, 5
MAX_GUESS = 10  # A whole number up to this can be found by trying.
AUTHORED = ("binclass.", "autograder.grading.judge")  # Beside the checks, the modules that word hints.
GAP = "\0"  # Where an f-string has a value.


class EarlyCard(NamedTuple):
    title: str
    outcome: Outcome
    findings: list[Finding]


class EarlyPages:
    def __init__(self, assignment: Assignment, checks: Checks) -> None:
        self.name, self.questions = assignment.name, checks.catalogue.questions
        self.typed = _TypedText(assignment, checks)
        self.titles: dict[tuple[str, str], str] = {}  # By notebook and question, for those that it reports.
        self.withheld: list[str] = []  # The titles of those whose verdict would give the answer away.
        for template in assignment.templates:
            headings, work = cells.question_titles(template.released), cells.work_by_question(template.source)
            for cell in filter(cells.is_test, template.source.cells):
                name = cells.grade_id(cell)
                title = headings.get(name) or checks.titles.get(name) or name
                is_withheld = name in self.questions and self.questions[name].withheld
                if is_withheld or WITHHELD_TAG in cell.metadata.get("tags", ()) or _is_a_choice(work[name]):
                    self.withheld.append(title)
                else:
                    self.titles[template.name, name] = title

    def render(self, graded: Graded, handed_in: datetime | None, pages_left: int) -> str:
        """Of work that could not be read, it says only that."""
        page = PAGES.get_template("early.html").render(
            assignment=self.name,
            handed_in=handed_in,
            pages_left=pages_left,
            notebooks={each.name: self._cards(each) if each.was_run else None for each in graded.notebooks},
            withheld=self.withheld,
            Outcome=Outcome,
        )
        return f"<!DOCTYPE html>\n{page}"

    def _cards(self, notebook: Judged) -> list[EarlyCard]:
        return [
            EarlyCard(title, each.verdict.outcome, self._findings(each.name, each.verdict))
            for each in notebook.scores
            if each.verdict and (title := self.titles.get((notebook.name, each.name)))
        ]

    def _findings(self, name: str, verdict: Verdict) -> list[Finding]:
        general = self.questions[name].hint.partition("\n")[0] if name in self.questions else ""
        only = self.typed.only
        found = (
            Finding(only(each.name) or "not right yet", only(each.hint) or general, each.revisit)
            for each in verdict.findings[:MAX_FINDINGS]
        )
        return list(dict.fromkeys(found)) if verdict.outcome == Outcome.NOT_YET else []


def _is_a_choice(solution: Iterable[NotebookNode]) -> bool:
    """Whether the solution only types or returns words, truth values and small whole numbers."""

    def is_typed(node: ast.AST | None) -> bool:
        match node:
            case ast.Constant(value=value):
                return isinstance(value, str) or (isinstance(value, int) and value <= MAX_GUESS)
            case ast.List(elts=parts) | ast.Tuple(elts=parts) | ast.Set(elts=parts) | ast.Dict(values=parts):
                return all(map(is_typed, parts))
            case ast.Assign(value=value) | ast.AnnAssign(value=value) | ast.Return(value=value):
                return is_typed(value)
            case ast.UnaryOp(operand=value):
                return is_typed(value)
            case ast.FunctionDef(body=body):
                return all(map(is_typed, body))
        return isinstance(node, ast.Expr)  # It shows or describes the answer.

    found = [each for cell in solution for each in statements(cell.source) or ()]
    return not all(isinstance(each, ast.Expr) for each in found) and all(map(is_typed, found))


class _TypedText:
    """A student's code can put a hidden test into an error or a value, and a hint may quote those.

    So a sentence is kept only if an author typed it, and any value in it is no secret.
    """

    def __init__(self, assignment: Assignment, checks: Checks) -> None:
        library = [each for name, each in sys.modules.copy().items() if name.startswith(AUTHORED)]
        files = {each.__file__ for each in (*library, *checks.modules) if getattr(each, "__file__", None)}
        trees: list[ast.AST] = [ast.parse(Path(str(file)).read_bytes()) for file in files]
        for template in assignment.templates:
            for cell in filter(cells.is_test, template.source.cells):
                nodes = (node for statement in statements(cell.source) or () for node in ast.walk(statement))
                trees += [message for node in nodes for message in _messages(node)]
        texts = [text for tree in trees for text in _texts(tree)]
        sentences = {_bare(each) for text in texts for each in _sentences(text)}
        self.whole = {each for each in sentences if GAP not in each}
        self.with_gaps = [each.split(GAP) for each in sentences - self.whole if re.search(r"\w+ \w+|`", each)]
        handout = (cell.source for each in assignment.templates for cell in each.released.cells)
        self.words = set(re.findall(r"\w+(?:\.\d+)?", " ".join((*texts, *handout, *dir(builtins)))))

    def only(self, text: str) -> str:
        return " ".join([each for each in _sentences(text) if self._is_typed(_bare(each))][:MAX_SENTENCES])

    def _is_typed(self, sentence: str) -> bool:
        if sentence in self.whole or len(sentence) >= 400:
            return sentence in self.whole
        fitting = (parts for parts in self.with_gaps if all(part in sentence for part in parts))
        matches = (re.fullmatch("(.{0,120}?)".join(map(re.escape, parts)), sentence) for parts in fitting)
        return any(match and all(map(self._is_public, match.groups())) for match in matches)

    def _is_public(self, value: str) -> bool:
        words = re.findall(r"\w+(?:\.\d+)?", value)
        is_plain = len(words) <= 3 and self.words.issuperset(words) and value.isascii()
        return is_plain or _bare(value.strip()) in self.whole


def _texts(tree: ast.AST) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.JoinedStr):
            yield "".join(str(each.value) if isinstance(each, ast.Constant) else GAP for each in node.values)
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            yield node.value


def _messages(node: ast.AST) -> list[ast.expr]:
    """In a test cell, the other texts may be hidden inputs and answers."""
    match node:
        case ast.Assert(msg=message) | ast.Raise(exc=message) if message:
            return [message]
        case ast.keyword(arg="msg" | "err_msg" | "hint" | "name", value=message):
            return [message]
        case ast.Call(func=ast.Name(id="Slip" | "Mistake"), args=arguments):
            return arguments[:2]
    return []


def _sentences(text: str) -> list[str]:
    return re.split(r"(?<=[.?!:]) ", " ".join(text.split()))


def _bare(sentence: str) -> str:
    return sentence.rstrip(".?!: ")
