"""Printing to the terminal."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TypeVar

from rich import progress
from rich.console import Console

Step = TypeVar("Step")
console = Console(markup=False, highlight=False, emoji=False)


def say(*lines: str) -> None:
    for line in lines:
        console.print(printable(line), soft_wrap=True)


def progress_bar(steps: Iterable[Step], total: int) -> Iterator[Step]:
    columns = (progress.BarColumn(), progress.MofNCompleteColumn(), progress.TimeRemainingColumn())
    # No refreshing thread, because the workers are forked while the bar is showing.
    with progress.Progress("Grading", *columns, console=console, auto_refresh=False) as bar:
        task = bar.add_task("", total=total)
        bar.refresh()
        for step in steps:
            yield step
            bar.update(task, advance=1, refresh=True)


def short(path: Path) -> str:
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


def printable(text: str) -> str:
    """A student's text must not steer the terminal."""
    return "".join(character if character.isprintable() or character == "\n" else " " for character in text)


def without_colours(text: str) -> str:
    return re.sub(r"\x1b\[[\d;]*m", "", text)
