"""The lectures and handouts as students get them: with their Colab cells, their links and their order."""

import contextlib
import copy
import glob
import json
import posixpath
import re
import subprocess
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import quote, unquote

import nbformat
import typer
from nbformat import NotebookNode
from pydantic import Field, field_validator

from autograder.base import console
from autograder.base.errors import CourseError
from autograder.base.files import files_under, write_whole
from autograder.base.text_files import Table, parse_settings, settings_text
from autograder.core.assignment import Assignment, question_lists
from autograder.core.cells import is_answer, sections
from autograder.core.course import Course
from autograder.publish.init import COLAB_CELLS

# The publishing settings in `course.toml`.

FILE_NAME = "course.toml"
MAX_BYTES = 100_000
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
    may_share: tuple[str, ...] = ()  # What may go out: ASSIGNMENT/CELL, ASSIGNMENT/FILE, or a person's id.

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


# The badge that opens a notebook in Colab, and the cell that brings the kit there.

COLAB = "https://colab.research.google.com"
BADGE_ID, SET_UP_ID = COLAB_CELLS

FROM_GITHUB = """\
# On Colab, this installs the course's kit. Where you already have the kit, it does nothing.
import importlib.util
{imports}
if not importlib.util.find_spec("binclass"):
{files}    %pip install --quiet --no-deps --ignore-requires-python git+https://github.com/{repo}@{branch}
    importlib.invalidate_caches()"""

CLONE = """\
    if not os.path.exists("kit"):
        address = "https://github.com/{repo}"
        subprocess.run(["git", "clone", "--depth=1", "--branch={branch}", address, "kit"], check=True)
"""

FROM_ZIP = """\
# On Colab, upload the zip that this notebook came in to the Files pane, on the left. Then run this cell.
# Where you already have the course's kit, it does nothing.
import glob
import importlib.util
{imports}import shutil
import sys

if not importlib.util.find_spec("binclass"):
    for uploaded in glob.glob({zips}):
        shutil.unpack_archive(uploaded, "kit")
    assert glob.glob({kit}), {request}
{files}    sys.path.append({folder})
    importlib.invalidate_caches()"""

# Colab opens a notebook without the files beside it. A file that the student has uploaded is kept.
COPY_FILES = """\
    shutil.copytree(
        {folder},
        ".",
        ignore=shutil.ignore_patterns("*.ipynb", "binclass"),
        copy_function=lambda given, here: os.path.exists(here) or shutil.copy(given, here),
        dirs_exist_ok=True,
    )
"""


def badge(settings: Settings, path: str) -> str:
    address = f"{COLAB}/github/{settings.repo}/blob/{settings.branch}/{quote(path)}"
    return f"[![Open in Colab]({COLAB}/assets/colab-badge.svg)]({address})"


def linked(notebook: NotebookNode, settings: Settings, path: str, *, has_files: bool = False) -> NotebookNode:
    """The notebook as it stands at this path in the student edition."""
    if not settings.repo:
        return without_colab(notebook)
    origin = {"repo": settings.repo, "branch": settings.branch}
    folder = json.dumps(f"kit/{posixpath.dirname(path)}", ensure_ascii=False)
    imports = "import os\nimport shutil\nimport subprocess\n" * has_files
    files = (CLONE.format(**origin) + COPY_FILES.format(folder=folder)) * has_files
    result = _with_set_up(notebook, FROM_GITHUB.format(imports=imports, files=files, **origin))
    result.cells.insert(0, _cell(notebook, BADGE_ID, "markdown", badge(settings, path)))
    return result


def for_zip(notebook: NotebookNode, assignment: str, *, has_files: bool = False) -> NotebookNode:
    """The notebook as it stands in the release zip, which needs no repository."""
    texts = {
        "zips": f"{glob.escape(assignment)}*.zip",  # A second download is named "hw8 (1).zip".
        "kit": f"kit/{glob.escape(assignment)}/binclass",
        "folder": f"kit/{assignment}",
        "request": f"First upload {assignment}.zip.",
    }
    literals = {key: json.dumps(text, ensure_ascii=False) for key, text in texts.items()}
    files = COPY_FILES.format(**literals) * has_files
    return _with_set_up(notebook, FROM_ZIP.format(imports="import os\n" * has_files, files=files, **literals))


def without_colab(notebook: NotebookNode) -> NotebookNode:
    result = copy.copy(notebook)
    result.cells = [cell for cell in notebook.cells if _id(cell) not in (BADGE_ID, SET_UP_ID)]
    return result


def _with_set_up(notebook: NotebookNode, source: str) -> NotebookNode:
    set_up = _cell(notebook, SET_UP_ID, "code", source)
    set_up.metadata.tags = ["remove-cell"]  # From the website.
    # Running a lecture numbers this cell too, and that is no drift.
    counts = (cell.get("execution_count") for cell in notebook.cells if _id(cell) == SET_UP_ID)
    set_up.update(outputs=[], execution_count=next(counts, None))
    result = without_colab(notebook)
    has_title = any(cell.cell_type == "markdown" and not is_answer(cell) for cell in result.cells[:1])
    result.cells.insert(int(has_title), set_up)
    return result


def _cell(notebook: NotebookNode, name: str, cell_type: str, source: str) -> NotebookNode:
    # Colab saves format 4.0, which has a place for the id only in the metadata.
    metadata = {"id": name, "slideshow": {"slide_type": "skip"}}
    cell = {"cell_type": cell_type, "metadata": metadata, "source": source}
    return nbformat.from_dict(cell | ({"id": name} if notebook.nbformat_minor >= 5 else {}))


def _id(cell: NotebookNode) -> str:
    return cell.metadata.get("id") or cell.get("id", "")


# Links from one Markdown page of the course to its other files.

LINK = re.compile(
    r"(?P<image>!?)\[(?P<text>(?:\\.|[^][\\])*)\]\((?P<target>[^\s():#]+)(?P<anchor>#[^\s()]*)?\)"
)


def local_links(markdown: str, page: str) -> list[str]:
    """Where the page's links lead, as paths in the course."""
    return [_path(link, page) for link in LINK.finditer(markdown)]


def relinked(markdown: str, page: str, new_path: Callable[[str], str | None]) -> str:
    """With each link sent to its path's new place. One that has none becomes its text."""

    def relink(link: re.Match[str]) -> str:
        old = _path(link, page)
        if (new := new_path(old)) == old:
            return link[0]
        if new is None:
            return link["text"]
        target = quote(posixpath.relpath(f"/{new}", posixpath.dirname(f"/{page}")))
        return f"{link['image']}[{link['text']}]({target}{link['anchor'] or ''})"

    return LINK.sub(relink, markdown)


def _path(link: re.Match[str], page: str) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(page), unquote(link["target"])))


# The course's notebooks.

INDEX = "lectures/README.md"
SECTIONS = "binclass/assignments/sections.json"


@dataclass(frozen=True)
class Material:
    course: Course
    lectures: Mapping[str, NotebookNode]  # By path in the course.
    assignments: tuple[Assignment, ...]

    @classmethod
    def load(cls, course: Course) -> "Material":
        assignments = tuple(Assignment.load(course, name) for name in course.assignments())
        return cls(course, read_lectures(course.root), assignments)

    @classmethod
    def around(cls, course: Course, assignment: Assignment) -> "Material":
        """For handing one out. Another that is an unfinished draft, or slow to load, must not hinder that."""
        assignments = [assignment]
        for name in sorted(set(course.assignments()) - {assignment.name}):
            with contextlib.suppress(CourseError):
                assignments.append(Assignment.load(course, name, runs_autotests=False))
        return cls(course, read_lectures(course.root), tuple(assignments))

    def lecture_files(self, settings: Settings) -> dict[str, bytes]:
        """A lecture whose cells are already right keeps its bytes."""
        files, beside = {}, files_under(self.course.root / "lectures", follows_links=True)
        has_files = any(not name.endswith((".ipynb", ".md")) for name in beside)
        for path, lecture in self.lectures.items():
            wanted = linked(lecture, settings, path, has_files=has_files)
            files[path] = (self.course.root / path).read_bytes() if wanted == lecture else as_bytes(wanted)
        return files

    def title_lists(self, assignments: Iterable[Assignment]) -> dict[str, bytes]:
        """The files from which the kit learns the titles of questions and of lecture sections."""
        lists = question_lists(self.course, assignments)
        if self.lectures and (self.course.root / "binclass/checks").is_dir():
            titles = {name: title for name, title in _sections(self.lectures).items() if "#" not in name}
            lists[SECTIONS] = f"{json.dumps(titles, indent=1, ensure_ascii=False)}\n".encode()
        return lists

    def in_teaching_order(self, assignments: Iterable[Assignment]) -> dict[str, NotebookNode]:
        """As the lectures' index links to them. A folder that it links to twice gives one notebook first."""
        waiting = dict(self.lectures) | {
            f"{folder_of(assignment.name)}/{template.name}.ipynb": template.released
            for assignment in assignments
            for template in assignment.templates
        }
        index = self.course.root / INDEX
        links = local_links(index.read_text(encoding="utf-8"), INDEX) if index.exists() else []
        ordered = {}
        for place, link in enumerate(links):
            meant = [path for path in waiting if link in (path, posixpath.dirname(path))]
            for path in meant[:1] if link in links[place + 1 :] else meant:
                ordered[path] = waiting.pop(path)
        return ordered | waiting


def read_lectures(root: Path) -> dict[str, NotebookNode]:
    lectures = {}
    for path in sorted(root.glob("lectures/[!.]*.ipynb")):
        try:
            lectures[f"lectures/{path.name}"] = nbformat.read(path, as_version=4)
        except (ValueError, AttributeError, nbformat.ValidationError) as error:
            raise CourseError(f"{path} cannot be read as a notebook: {error}") from error
    return lectures


def lecture_number(name: str) -> int | None:
    return int(found[0]) if (found := re.search(r"\d+", name)) else None


def lecture_sections(root: Path) -> dict[str, str]:
    """Each section's title, by both of its names: “lecture 1, section 10” and “01_glm#odds-ratios”."""
    return _sections(read_lectures(root))


def _sections(lectures: Mapping[str, NotebookNode]) -> dict[str, str]:
    titles = {}
    for path, lecture in lectures.items():
        for section in sections(lecture)[1:]:
            number, title = re.findall(r"^(?:(\d+)\.? +)?(.*)", section.heading)[0]
            words = re.sub(r"[^\w -]", "", title).lower().split()
            titles[f"{Path(path).stem}#{'-'.join(words)}"] = title
            if number and lecture_number(path) is not None:
                titles.setdefault(f"lecture {lecture_number(path)}, section {number}", title)
    return titles


def folder_of(assignment: str) -> str:
    return f"{'labs' if assignment.startswith('lab') else 'homework'}/{assignment}"


def handout(assignment: Assignment, settings: Settings) -> dict[str, bytes]:
    """What a student gets, by file name. Held back, it has no place on GitHub for Colab to open."""
    notebooks = {f"{each.name}.ipynb": each.released for each in assignment.templates}
    if assignment.name not in settings.hold_back:
        folder, has_files = folder_of(assignment.name), bool(assignment.files)
        notebooks = {
            name: linked(each, settings, f"{folder}/{name}", has_files=has_files)
            for name, each in notebooks.items()
        }
    return {name: as_bytes(each) for name, each in notebooks.items()} | files_beside(assignment)


def handout_files(assignments: Iterable[Assignment], settings: Settings) -> dict[str, bytes]:
    return {
        f"{folder_of(assignment.name)}/{name}": content
        for assignment in assignments
        for name, content in handout(assignment, settings).items()
    }


def files_beside(assignment: Assignment) -> dict[str, bytes]:
    return {name: path.read_bytes() for name, path in assignment.files.items()}


def as_bytes(notebook: NotebookNode) -> bytes:
    return f"{nbformat.writes(notebook)}\n".encode()


def title_of(path: str, notebook: NotebookNode) -> str:
    prose = "\n".join(cell.source for cell in notebook.cells if cell.cell_type == "markdown")
    heading = re.search(r"^# +(.+)", prose, re.MULTILINE)
    return heading[1].strip() if heading else Path(path).stem


# The course table, in the course's own README and in the student edition's.

README, GUIDE = "README.md", "docs/students.md"
INSTALLING_HEADING = "## Installing"
INSTALLING = """\
To work on your own computer, you need Python {python}. In this folder, run:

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
