"""The publishing settings in `course.toml`."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from pydantic import Field, field_validator

from autograder.base.errors import CourseError
from autograder.base.files import write_whole
from autograder.base.settings_file import Table, parse_settings, settings_text
from autograder.core.course import Course

FILE_NAME = "course.toml"
MAX_BYTES = 100_000
TEXTS, LISTS = ("repo", "branch"), ("hold_back", "solutions", "may_share")
GITHUB = r"(?:\w+://)?(?:[^@/\s]+@)?(?:www\.)?github\.com[:/]"
NAME = r"([a-z0-9][\w-]*/(?!\.+(?:/|$))[\w.-]+?)(?:\.git)?/?"


class _File(Table):
    repo: str = ""
    branch: str = ""
    hold_back: list[str] = Field(default=[])
    solutions: list[str] = Field(default=[])
    may_share: list[str] = Field(default=[])

    @field_validator("branch")
    @classmethod
    def _is_safe_in_a_link(cls, branch: str) -> str:
        if not re.fullmatch(r"(\w[\w./-]*)?", branch, re.ASCII):
            raise ValueError(f"The branch {branch!r} may hold only letters, digits and . _ - /")
        return branch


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
        text = settings_text(path, MAX_BYTES)
        try:
            settings = cls.parse(text)
            settings.check_assignments(course)
        except CourseError as error:
            raise CourseError(f"{path}: {error}") from None
        # The links would lead to notebooks that cannot install their kit.
        return settings if course.kit_root else replace(settings, repo="")

    @classmethod
    def parse(cls, text: str) -> "Settings":
        file = parse_settings(text, _File)
        hold_back, solutions, may_share = map(tuple, (file.hold_back, file.solutions, file.may_share))
        return cls(repository_name(file.repo), file.branch or cls.branch, hold_back, solutions, may_share)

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
    text, count = re.subn(
        r"""(?m)^[ \t]*repo[ \t]*=[ \t]*(".*?"|'.*?')""", line, settings_text(path, MAX_BYTES)
    )
    write_whole(path, text if count else f"{line}\n{text}")
