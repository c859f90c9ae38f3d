"""The publishing settings in `course.toml`."""

import re
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from autograder.base.decoding import decoded
from autograder.base.errors import CourseError
from autograder.base.files import write_whole
from autograder.core.course import Course

FILE_NAME = "course.toml"
MAX_BYTES = 100_000
TEXTS, LISTS = ("repo", "branch"), ("hold_back", "solutions", "may_share")
GITHUB = r"(?:\w+://)?(?:[^@/\s]+@)?(?:www\.)?github\.com[:/]"
NAME = r"([a-z0-9][\w-]*/(?!\.+(?:/|$))[\w.-]+?)(?:\.git)?/?"


@dataclass(frozen=True)
class Settings:
    repo: str = ""  # OWNER/NAME on GitHub. Without it there are no links to Colab.
    branch: str = "main"
    hold_back: tuple[str, ...] = ()
    solutions: tuple[str, ...] = ()
    may_share: tuple[str, ...] = ()  # Answers, as ASSIGNMENT/CELL, and people, by id, who may appear.

    @classmethod
    def load(cls, course: Course) -> "Settings":
        path = course.root / FILE_NAME
        try:
            settings = cls.parse(_text(path))
            settings.check_assignments(course)
        except CourseError as error:
            raise CourseError(f"{path}: {error}") from None
        # The links would lead to notebooks that cannot install their kit.
        return settings if course.kit_root else replace(settings, repo="")

    @classmethod
    def parse(cls, text: str) -> "Settings":
        try:
            document = tomllib.loads(text)
        except (tomllib.TOMLDecodeError, RecursionError) as error:
            raise CourseError(f'{error}. Names go in straight quotes: repo = "OWNER/NAME".') from None
        for key, value in document.items():
            if key not in TEXTS + LISTS:
                raise CourseError(f"`{key}` is not a setting. They are: {', '.join(TEXTS + LISTS)}.")
            if key in TEXTS and not isinstance(value, str):
                raise CourseError(f"`{key}` should be a name in quotes.")
            if key in LISTS and not (isinstance(value, list) and all(isinstance(v, str) for v in value)):
                raise CourseError(f'`{key}` should be a list of names, such as ["hw8"].')
        branch = document.get("branch") or cls.branch
        if not re.fullmatch(r"\w[\w./-]*", branch, re.ASCII):
            raise CourseError(f"The branch {branch!r} may hold only letters, digits and . _ - /")
        hold_back, solutions, may_share = (tuple(document.get(key, ())) for key in LISTS)
        return cls(repository_name(document.get("repo", "")), branch, hold_back, solutions, may_share)

    def with_options(
        self, repo: str | None, hold_back: Sequence[str], solutions: Sequence[str]
    ) -> "Settings":
        return replace(
            self,
            repo=self.repo if repo is None else repository_name(repo),
            hold_back=tuple(dict.fromkeys((*self.hold_back, *hold_back))),
            solutions=tuple(dict.fromkeys((*self.solutions, *solutions))),
        )

    def check_assignments(self, course: Course) -> None:
        """A misspelt name would publish what was meant to be held back."""
        for name in (*self.hold_back, *self.solutions):
            if name not in (names := course.assignments()):
                raise CourseError(f"{name} is not one of the course's assignments: {', '.join(names)}.")
            if name in self.hold_back and name in self.solutions:
                raise CourseError(f"{name} cannot be held back and have its solutions released.")


def repository_name(text: str) -> str:
    """From OWNER/NAME, or from the address as a browser or git shows it."""
    if match := re.fullmatch(f"(?:{GITHUB})?{NAME}", text.strip(), re.ASCII | re.IGNORECASE):
        return match[1]
    if text.strip():
        raise CourseError(f"{text!r} is not the name of a GitHub repository. Write it as OWNER/NAME.")
    return ""


def save_repo(root: Path, name: str) -> None:
    """Keeps the rest of the file as it is."""
    path, line = root / FILE_NAME, f'repo = "{name}"'
    text, count = re.subn(r"""(?m)^[ \t]*repo[ \t]*=[ \t]*(".*?"|'.*?')""", line, _text(path))
    write_whole(path, text if count else f"{line}\n{text}")


def _text(path: Path) -> str:
    if not path.exists():
        return ""
    if path.stat().st_size > MAX_BYTES:
        raise CourseError(f"It is larger than {MAX_BYTES:,} bytes.")
    return decoded(path.read_bytes())
