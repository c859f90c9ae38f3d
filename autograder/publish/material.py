"""The lectures and handouts as students get them: with their Colab cells, their links and their order."""

import contextlib
import glob
import json
import posixpath
import re
import subprocess
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote, unquote

import nbformat
import typer
from nbformat import NotebookNode
from pydantic import Field, ValidationInfo, field_validator

from autograder.base import console
from autograder.base.errors import CourseError
from autograder.base.files import files_under, write_whole
from autograder.base.text_files import Table, read_settings, settings_text
from autograder.core.assignment import Assignment
from autograder.core.cells import grade_id, is_answer, is_test, question_titles, sections
from autograder.core.course import Course
from autograder.publish.init import COLAB_CELLS

# The publishing settings in `course.toml`.

FILE_NAME = "course.toml"
GITHUB = r"(?:\w+://)?(?:[^@/\s]+@)?(?:www\.)?github\.com[:/]"
NAME = r"([a-z0-9][\w-]*/(?!\.+(?:/|$))[\w.-]+?)(?:\.git)?/?"


class Settings(Table):
    repo: str = ""  # OWNER/NAME on GitHub. Without it there are no links to Colab.
    branch: str = "main"
    hold_back: list[str] = Field(default=[])
    solutions: list[str] = Field(default=[])
    may_share: list[str] = Field(default=[])  # ASSIGNMENT/CELL, ASSIGNMENT/FILE, or a person's id.

    @classmethod
    def load(
        cls,
        course: Course,
        repo: str | None = None,
        hold_back: Sequence[str] = (),
        solutions: Sequence[str] = (),
    ) -> "Settings":
        """The file's, with the command's options. With no kit to install, a notebook gets no link."""
        given = read_settings(course.root / FILE_NAME, cls, course).model_dump()
        given["repo"] = (given["repo"] if repo is None else repo) if course.kit_root else ""
        given["hold_back"] += hold_back
        given["solutions"] += solutions
        return cls.model_validate(given, context=course)

    @field_validator("repo")
    @classmethod
    def _as_owner_and_name(cls, text: str) -> str:
        """It may also be the address, as a browser or git shows it."""
        match = re.fullmatch(f"(?:{GITHUB})?{NAME}", text.strip(), re.ASCII | re.IGNORECASE)
        if text.strip() and not match:
            raise CourseError(f"{text!r} is not the name of a GitHub repository. Write it as OWNER/NAME.")
        return match[1] if match else ""

    @field_validator("branch")
    @classmethod
    def _is_safe_in_a_link(cls, branch: str) -> str:
        if not re.fullmatch(r"(\w[\w./-]*)?", branch, re.ASCII):
            raise CourseError(f"The branch {branch!r} may hold only letters, digits and . _ - /")
        return branch or "main"

    @field_validator("hold_back", "solutions")
    @classmethod
    def _are_assignments(cls, names: list[str], info: ValidationInfo) -> list[str]:
        """A misspelt name would publish what was meant to be held back."""
        for name in names:
            if info.context and name not in (known := info.context.assignments()):
                raise CourseError(f"{name} is not one of the course's assignments: {', '.join(known)}.")
            if name in info.data.get("hold_back", ()):
                raise CourseError(f"{name} cannot be held back and have its solutions released.")
        return list(dict.fromkeys(names))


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
        path, line = course.root / FILE_NAME, f'repo = "{name}"'
        text, count = re.subn(r"""(?m)^[ \t]*repo[ \t]*=[ \t]*(".*?"|'.*?')""", line, settings_text(path))
        write_whole(path, text if count else f"{line}\n{text}")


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
    return NotebookNode(notebook, cells=[cell for cell in notebook.cells if _id(cell) not in COLAB_CELLS])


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

README, GUIDE, INDEX = "README.md", "docs/students.md", "lectures/README.md"
TITLE = re.compile(r"^# +(.+)", re.MULTILINE)


@dataclass(frozen=True)
class Material:
    course: Course
    settings: Settings
    lectures: Mapping[str, NotebookNode]  # By path in the course.
    assignments: Sequence[Assignment]

    @classmethod
    def load(cls, course: Course, settings: Settings | None = None) -> "Material":
        assignments = [Assignment.load(course, name) for name in course.assignments()]
        return cls(course, settings or Settings.load(course), read_lectures(course.root), assignments)

    @classmethod
    def around(cls, course: Course, assignment: Assignment) -> "Material":
        """For handing one out. Another that is an unfinished draft, or slow to load, must not hinder that."""
        assignments = [assignment]
        for name in sorted(set(course.assignments()) - {assignment.name}):
            with contextlib.suppress(CourseError):
                assignments.append(Assignment.load(course, name, runs_autotests=False))
        return cls(course, Settings.load(course), read_lectures(course.root), assignments)

    @property
    def published(self) -> list[Assignment]:
        return [each for each in self.assignments if each.name not in self.settings.hold_back]

    def lecture_files(self) -> dict[str, bytes]:
        """A lecture whose cells are already right keeps its bytes."""
        files, beside = {}, files_under(self.course.root / "lectures", follows_links=True)
        has_files = any(not name.endswith((".ipynb", ".md")) for name in beside)
        for path, lecture in self.lectures.items():
            wanted = linked(lecture, self.settings, path, has_files=has_files)
            files[path] = (self.course.root / path).read_bytes() if wanted == lecture else as_bytes(wanted)
        return files

    def handout_files(self, assignments: Iterable[Assignment]) -> dict[str, bytes]:
        """By path in the edition. One that is held back has no place on GitHub for Colab to open."""
        files = {}
        for assignment in assignments:
            for path, notebook in handouts(assignment).items():
                if assignment.name not in self.settings.hold_back:
                    notebook = linked(notebook, self.settings, path, has_files=bool(assignment.files))
                files[path] = as_bytes(notebook)
            files |= files_beside(assignment, folder_of(assignment.name))
        return files

    def title_lists(self, assignments: Iterable[Assignment]) -> dict[str, bytes]:
        """The files from which the kit learns the titles of checked questions and of lecture sections."""
        root, lists = self.course.root, dict[str, Mapping[str, str | None]]()
        for assignment in assignments:
            module = f"binclass/assignments/{assignment.name}"
            if (root / module).is_dir() or (root / f"{module}.py").exists():
                listed = lists[f"{module}.questions.json"] = dict[str, str | None]()
                for notebook in handouts(assignment).values():
                    known, tests = question_titles(notebook), map(grade_id, filter(is_test, notebook.cells))
                    listed |= {name: known.get(name) for name in tests}
        if self.lectures and (root / "binclass/checks").is_dir():
            numbered = {key: title for key, title in section_titles(self.lectures).items() if "#" not in key}
            lists["binclass/assignments/sections.json"] = numbered
        return {path: f"{json.dumps(lists[path], indent=1, ensure_ascii=False)}\n".encode() for path in lists}

    def in_teaching_order(self, assignments: Iterable[Assignment]) -> dict[str, NotebookNode]:
        """As the lectures' index links to them. A folder that it links to twice gives one notebook first."""
        waiting = dict(self.lectures)
        for assignment in assignments:
            waiting |= handouts(assignment)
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


def section_titles(lectures: Mapping[str, NotebookNode]) -> dict[str, str]:
    """Each section's title, by both of its names: “lecture 1, section 10” and “01_glm#odds-ratios”."""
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


def handouts(assignment: Assignment) -> dict[str, NotebookNode]:
    """By path in the edition."""
    return {f"{folder_of(assignment.name)}/{each.name}.ipynb": each.released for each in assignment.templates}


def files_beside(assignment: Assignment, folder: str) -> dict[str, bytes]:
    return {f"{folder}/{name}": path.read_bytes() for name, path in assignment.files.items()}


def as_bytes(notebook: NotebookNode) -> bytes:
    return f"{nbformat.writes(notebook)}\n".encode()


def title_of(path: str, notebook: NotebookNode) -> str:
    heading = TITLE.search("\n".join(cell.source for cell in notebook.cells if cell.cell_type == "markdown"))
    return heading[1].strip() if heading else Path(path).stem


# The course table, in the course's own README and in the student edition's.

COLAB_IS_ON = """\
The badges open the notebooks in [{repo}](https://github.com/{repo}), branch `{branch}`. \
`course.toml` sets both."""
COLAB_IS_OFF = """\
Colab opens notebooks from a public GitHub repository. To give every notebook an Open in Colab
badge, name the student edition's repository in `course.toml`, as `repo = "OWNER/NAME"`, and run
`course build`."""


def filled_readme(material: Material) -> dict[str, bytes]:
    """The course's README with its generated regions up to date, or nothing if it has none."""
    path, settings = material.course.root / README, material.settings
    old = text = path.read_bytes().decode(errors="surrogateescape") if path.exists() else ""
    regions = {
        "course table": table(material.in_teaching_order(material.assignments), settings),
        "colab": COLAB_IS_ON.format_map(vars(settings)) if settings.repo else COLAB_IS_OFF,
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


def course_title(course: Course) -> str:
    path = course.root / README
    heading = path.exists() and TITLE.search(path.read_text(encoding="utf-8-sig", errors="replace"))
    return heading[1].strip() if heading else course.course_id or course.root.name


def table(notebooks: Mapping[str, NotebookNode], settings: Settings) -> str:
    held_back = tuple(f"{folder_of(name)}/" for name in settings.hold_back)
    rows = [("Notebook", "Run it"), (":--", ":--")]
    for path, notebook in notebooks.items():
        title = re.sub(r"[][|<\\]", r"\\\g<0>", title_of(path, notebook))
        way_to_run = "held back" if path.startswith(held_back) else badge(settings, path)
        rows.append((f"[{title}]({quote(path)})", way_to_run))
    return "\n".join(f"| {' | '.join(row if settings.repo else row[:1])} |" for row in rows)
