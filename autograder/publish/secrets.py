"""The text that students must not get, and how to recognise it however it has been laid out."""

import ast
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from autograder.core.cells import grade_id, is_answer
from autograder.core.code import statements
from autograder.publish.answers import answer_and_rubric
from autograder.publish.material import Material
from autograder.publish.settings import Settings

# A lecture may rightly share a line or two with a solution. It does not share this many words in a row.
PASSAGE_WORDS = 30
# Elsewhere a shorter secret counts too, if all of it is there and it is too long to be there by chance.
FEWEST_WORDS = 15
MARKER = re.compile(r"\b(?:BEGIN|END) +(?:SOLUTION|HIDDEN TEST|MARK SCHEME)S?")

Words = tuple[str, ...]


@dataclass(frozen=True)
class Secrets:
    passages: Mapping[Words, str]  # Each run of words that gives a secret away, with the secret's name.

    @classmethod
    def of(cls, material: Material, settings: Settings) -> "Secrets":
        secrets, public = list(_hidden_functions(material.course.root)), []
        for assignment in material.assignments:
            for template in assignment.templates:
                for cell in filter(grade_id, template.released.cells):
                    name, source = f"{assignment.name}/{grade_id(cell)}", template.solution(grade_id(cell))
                    if not is_answer(cell):
                        secrets.append(
                            (f"the hidden part of {name}", _lines_not_in_handout(source, cell.source))
                        )
                        continue
                    answer, rubric = answer_and_rubric(material.course, source)
                    secrets.append((f"the rubric of {name}", rubric))
                    if assignment.name in settings.solutions or name in settings.may_share:
                        public.append(" ".join(words_of(answer)))
                    else:
                        secrets.append(
                            (f"the solution of {name}", _lines_not_in_handout(answer, cell.source))
                        )
        runs = ((run, what) for what, text in secrets for run in _word_runs(words_of(text)))
        allowed = "\n".join(public)
        return cls({run: what for run, what in runs if " ".join(run) not in allowed})

    def found_in(self, words: Words, *, is_lecture: bool) -> Iterator[str]:
        lengths = range(PASSAGE_WORDS if is_lecture else FEWEST_WORDS, PASSAGE_WORDS + 1)
        for start in range(len(words)):
            if words[start : start + FEWEST_WORDS] in self._passage_starts:
                runs = (words[start : start + length] for length in lengths if start + length <= len(words))
                yield from (self.passages[run] for run in runs if run in self.passages)

    @cached_property
    def _passage_starts(self) -> set[Words]:
        return {passage[:FEWEST_WORDS] for passage in self.passages}


def words_of(text: str) -> Words:
    return tuple(re.findall(r"\w+", text.casefold()))


def _word_runs(words: Words) -> Iterator[Words]:
    length = max(FEWEST_WORDS, min(PASSAGE_WORDS, len(words)))
    return (words[start : start + length] for start in range(len(words) - length + 1))


def _hidden_functions(root: Path) -> Iterator[tuple[str, str]]:
    for path in sorted(root.glob("autograder/assignments/**/*.py")):
        code = path.read_text(encoding="utf-8", errors="replace")
        for statement in statements(code) or ():
            if isinstance(statement, ast.FunctionDef | ast.ClassDef):
                body = "\n".join(code.splitlines()[statement.lineno - 1 : statement.end_lineno])
                yield f"a hidden check from {path.relative_to(root).as_posix()}", body


def _lines_not_in_handout(source: str, handout: str) -> str:
    given = set(handout.splitlines())
    return "\n".join(line for line in source.splitlines() if line not in given and not MARKER.search(line))
