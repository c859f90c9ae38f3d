"""The course table, in the course's own README and in the student edition's."""

import re
from collections.abc import Mapping
from urllib.parse import quote

from nbformat import NotebookNode

from autograder.base.errors import CourseError
from autograder.core.course import Course
from autograder.publish.colab import badge
from autograder.publish.material import INDEX, Material, folder_of, title_of
from autograder.publish.settings import FILE_NAME, Settings

README, GUIDE = "README.md", "docs/students.md"
INSTALLING_HEADING = "## Installing"
INSTALLING = """\
To work on your own computer, you need Python {python} or later. In this folder, run:

```sh
python -m venv .venv
source .venv/bin/activate    # on Windows: .venv\\Scripts\\activate
pip install -e ".[lab]"
jupyter lab
```"""


def filled_readme(material: Material, settings: Settings) -> dict[str, bytes]:
    """The course's README with its generated regions up to date, or nothing if it has none."""
    path = material.course.root / README
    old = text = path.read_bytes().decode(errors="surrogateescape") if path.exists() else ""
    regions = {
        "course table": table(material.in_teaching_order(material.assignments), settings),
        "colab": _colab_section(settings),
    }
    for name, content in regions.items():
        start, end = f"<!-- {name} -->", f"<!-- end of {name} -->"
        if start in text or end in text:
            before, _, rest = text.partition(start)
            if end not in rest:
                raise CourseError(f"{path} should have {start} and, after it, {end}.")
            region = f"{start}\n\n{content}\n\n{end}".replace("\n", "\r\n" if "\r\n" in old else "\n")
            text = before + region + rest.partition(end)[2]
    return {} if text == old else {README: text.encode(errors="surrogateescape")}


def edition_readme(
    course: Course, notebooks: Mapping[str, NotebookNode], settings: Settings, python: str
) -> bytes:
    answers = {path: each for path, each in notebooks.items() if path.startswith("solutions/")}
    taught = {path: each for path, each in notebooks.items() if path not in answers}
    parts = [
        f"# {course_title(course)}",
        "The course's notebooks, in the order in which to take them. "
        "The lectures are saved with their outputs, so you can read them here."
        + " To run a notebook with nothing to install, open it in Colab."
        * bool(settings.repo),
        f"The [student guide]({GUIDE}) covers JupyterLab, Colab, the checks, handing in and feedback."
        * (course.root / GUIDE).exists(),
        "## The course",
        table(taught, settings),
        f"The [index of lectures]({INDEX}) says what each one covers and needs first."
        * (course.root / INDEX).exists(),
        *(["## Model answers", table(answers, settings)] if answers else []),
        INSTALLING_HEADING,
        INSTALLING.format(python=python),
    ]
    return "\n\n".join(filter(None, parts)).encode() + b"\n"


def course_title(course: Course) -> str:
    path = course.root / README
    text = path.read_text(encoding="utf-8-sig", errors="replace") if path.exists() else ""
    heading = re.search(r"^# +(.+)", text, re.MULTILINE)
    return heading[1].strip() if heading else course.course_id or course.root.name


def table(notebooks: Mapping[str, NotebookNode], settings: Settings) -> str:
    held_back = tuple(f"{folder_of(name)}/" for name in settings.hold_back)
    rows = [("Notebook", "Run it"), (":--", ":--")]
    for path, notebook in notebooks.items():
        title = re.sub(r"[][|<\\]", r"\\\g<0>", title_of(path, notebook))
        rows.append(
            (
                f"[{title}]({quote(path)})",
                "held back" if path.startswith(held_back) else badge(settings, path),
            )
        )
    return "\n".join(f"| {' | '.join(row if settings.repo else row[:1])} |" for row in rows)


def _colab_section(settings: Settings) -> str:
    if settings.repo:
        return (
            f"The badges open the notebooks in [{settings.repo}](https://github.com/{settings.repo}), "
            f"branch `{settings.branch}`. `{FILE_NAME}` sets both."
        )
    return (
        "Colab opens notebooks from a public GitHub repository. To give every notebook an Open in Colab\n"
        f'badge, name the student edition\'s repository in `{FILE_NAME}`, as `repo = "OWNER/NAME"`, and run\n'
        "`course build`."
    )
