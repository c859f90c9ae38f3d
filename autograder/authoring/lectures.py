"""Running the lectures, and finding the links and references that lead to none of them."""

import difflib
import os
import re
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

from autograder.base.errors import CourseError
from autograder.base.files import write_whole
from autograder.base.text_files import decoded
from autograder.core.course import QUIET, Course
from autograder.publish.material import README, as_bytes, lecture_number, local_links, read_lectures

# As in "lecture 7", "Lectures 5, 6 and 9", "lectures 5 to 7" and "lecture 1, section 10 (Odds)".
MENTION = re.compile(
    r"\blecture (\d+)(?:, section (\d+))?\b|\blectures (\d+(?:(?:, | and |, and | or | to |[–-])\d+)*)\b",
    re.I,
)
# A `revisit` that gives the section's title, which must then be the right one.
TITLED = re.compile(
    r"""(?:^|(?<=["']))(?:lecture \d+, section \d+ \([^"\n]*\)|\d\w*#[\w-]+)(?=["']|$)""", re.M | re.I
)
CELL_SECONDS = 900


def dead_references(root: Path, sections: Mapping[str, str], text: str, page: str = "") -> Iterator[str]:
    """`sections` is `lecture_sections(root)`, and `page` the place from which the text's links start."""
    if not (root / "lectures").is_dir():
        return
    for link in dict.fromkeys(local_links(text, page) if page else ()):
        if re.fullmatch(r"lectures/.*\.(ipynb|md)", link) and not (root / link).exists():
            yield f"It links to {link}, which is not there."
    numbers = {lecture_number(path.name) for path in root.glob("lectures/[!.]*.ipynb")}
    mentions = MENTION.findall(text)
    named = {int(each) for one, _, several in mentions for each in re.findall(r"\d+", one or several)}
    for number in sorted(named - numbers):
        yield f"It refers to lecture {number}, which is not in lectures/."
    titled = [f"{name} ({title})" if name.startswith("lecture") else name for name, title in sections.items()]
    known = {each.casefold() for each in (*sections, *titled)}
    places = {f"lecture {int(one)}, section {section}" for one, section, _ in mentions if section}
    for place in sorted({*places, *TITLED.findall(text)}):
        if place.casefold() not in known and lecture_number(place) not in named - numbers:
            close = difflib.get_close_matches(place, titled, n=1) if place not in places else []
            yield f"The lectures have no section “{place}”." + "".join(f" Did you mean “{c}”?" for c in close)


def pages_of(root: Path) -> dict[str, str]:
    """By path, the text of everything but the assignments that may refer to a lecture."""
    patterns = (README, "lectures/*.md", "docs/students.md", "docs/teaching.md", "binclass/practice/*.py")
    paths = (path for pattern in patterns for path in sorted(root.glob(pattern)))
    lectures = read_lectures(root).items()
    return {name: "\n".join(cell.source for cell in each.cells) for name, each in lectures} | {
        path.relative_to(root).as_posix(): decoded(path.read_bytes()) for path in paths
    }


def run_lectures(course: Course, names: Collection[str]) -> Iterator[str]:
    """Saves each lecture with its new outputs, and yields its path. With no name, it runs them all."""
    from nbclient import NotebookClient
    from nbclient.exceptions import CellExecutionError, CellTimeoutError, DeadKernelError

    lectures = read_lectures(course.root)
    chosen = [_lecture_named(name, lectures) for name in names] or list(lectures)
    if not chosen:
        raise CourseError(f"{course.root} has no notebook in lectures/.")
    # A slider is not saved with a notebook, so each is drawn once, as a figure.
    searched = os.pathsep.join(filter(None, [str(course.root), os.environ.get("PYTHONPATH")]))
    environment = os.environ | {"BINCLASS_STATIC_FIGURES": "1", "PYTHONPATH": searched}
    for path in chosen:
        client = NotebookClient(
            lectures[path], timeout=CELL_SECONDS, record_timing=False, store_widget_state=False, log=QUIET
        )
        try:
            client.execute(cwd=str(course.root / "lectures"), env=environment)
        except (CellExecutionError, CellTimeoutError, DeadKernelError) as error:
            cause = re.sub(r"\x1b\[[\d;]*m", "", str(error)).strip()
            raise CourseError(f"{cause}\n{path} does not run, and was left as it was.") from None
        write_whole(course.root / path, as_bytes(lectures[path]))
        yield path


def _lecture_named(name: str, paths: Collection[str]) -> str:
    for path in paths:
        if Path(name).stem == Path(path).stem or (name.isdecimal() and int(name) == lecture_number(path)):
            return path
    raise CourseError(f"There is no lecture {name}. Give its number, or its file's name in lectures/.")
