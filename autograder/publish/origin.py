"""Taking the repository's name from the course's GitHub `origin`."""

import contextlib
import re
import subprocess
import sys
from pathlib import Path

import typer

from autograder.base import console
from autograder.core.course import Course
from autograder.publish.settings import FILE_NAME, GITHUB, NAME, Settings, save_repo


def offer_origin(course: Course) -> None:
    if Settings.load(course).repo or not course.kit_root or not (name := github_origin(course.root)):
        return
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        console.say(f'For Colab links to this origin, set repo = "{name}" in {FILE_NAME} and build again.')
        return
    console.say(
        f"This course's origin is {name}. Colab can open its notebooks if it is public, solutions and all.",
        f"To keep those from a class, set `repo` in {FILE_NAME} to the student edition's repository instead.",
    )
    if typer.confirm(f"Link the notebooks to {name}?"):
        save_repo(course.root, name)


def github_origin(root: Path) -> str:
    """The name of the course's own repository, if that is on GitHub."""
    with contextlib.suppress(FileNotFoundError):  # No git.
        if (root / ".git").exists():
            asked = ["git", "config", "--get", "remote.origin.url"]
            url = subprocess.run(asked, cwd=root, capture_output=True, text=True).stdout.strip()
            if match := re.fullmatch(GITHUB + NAME, url, re.ASCII | re.IGNORECASE):
                return match[1]
    return ""
