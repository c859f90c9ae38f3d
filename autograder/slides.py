"""A reveal.js deck for each lecture, in build/slides/."""

import shutil
import sys
from pathlib import Path

from autograder.base.errors import CourseError
from autograder.base.files import write_whole
from autograder.publish.material import read_lectures
from autograder.site.decks import bundle, deck_html, deck_name


def build_slides(root: Path) -> Path:
    lectures, folder = read_lectures(root), root / "build" / "slides"
    if not lectures:
        raise CourseError(f"{root} has no lectures/ with notebooks. Change to the course's folder.")
    shutil.rmtree(folder, ignore_errors=True)
    libraries = bundle(root, folder / "assets")
    decks = {path: f"lectures/{deck_name(path)}" for path in lectures}
    for path, lecture in lectures.items():
        write_whole(folder / deck_name(path), deck_html(lecture, path, decks, "assets", libraries))
    return folder


if __name__ == "__main__":
    try:
        print(f"The decks are in {build_slides(Path.cwd())}")
    except CourseError as error:
        sys.exit(str(error))
