"""The ways in which work goes out: built into labs/ and homework/, released, or published as an edition."""

import copy
import io
import json
import os
import re
import shutil
import zipfile
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime, timedelta
from itertools import groupby
from pathlib import Path

from nbformat import NotebookNode

from autograder.base.console import say, short
from autograder.base.errors import CourseError
from autograder.base.files import (
    digest,
    files_under,
    read_hashes,
    write_if_changed,
    write_or_remove,
    write_whole,
)
from autograder.base.startup import require_current_library
from autograder.core import rubric
from autograder.core.assignment import Assignment, Template
from autograder.core.cells import grade_id, is_answer
from autograder.core.course import Course
from autograder.core.exchange import for_students, release_assignment, why_no_exchange
from autograder.core.leftovers import ClearLeftovers
from autograder.core.variants import SHOWS_TASK
from autograder.grading.record.database import open_gradebook
from autograder.grading.record.scores import record_questions
from autograder.lms.deadlines import load_deadline, write_example
from autograder.publish import kit
from autograder.publish.init import folder_for_replaced
from autograder.publish.leaks import require_no_leaks
from autograder.publish.material import (
    FILE_NAME,
    GUIDE,
    INDEX,
    README,
    Material,
    as_bytes,
    course_title,
    files_beside,
    filled_readme,
    folder_of,
    for_zip,
    github_origin,
    handouts,
    linked,
    relinked,
    table,
)

# `course build`.

BUILT = ("labs/", "homework/")


def build(material: Material, *, only_checks: bool) -> None:
    """Writes the handouts, the kit's lists of titles, and the Colab links."""
    root, wanted = material.course.root, material.handout_files(material.assignments)
    require_no_leaks(wanted, material, "Nothing was built")
    wanted |= material.title_lists(material.assignments) | material.lecture_files() | filled_readme(material)
    present = {f"{folder}{name}" for folder in BUILT for name in files_under(root / folder)}
    drift = dict.fromkeys(sorted(present - wanted.keys()), "has no source")
    for name, content in wanted.items():
        if not (root / name).exists():
            drift[name] = "is missing"
        elif (root / name).read_bytes() != content:
            is_generated = name.startswith((*BUILT, "binclass/"))
            drift[name] = "differs from its source" if is_generated else "has out-of-date links"
    if drift and only_checks:
        say(*(f"{name} {flaw}." for name, flaw in drift.items()))
        raise CourseError("Run `course build` to bring them up to date.")
    aside = folder_for_replaced(root)  # An old handout may hold somebody's answers.
    for name in drift:
        if name in present:
            write_whole(aside / name, (root / name).read_bytes())
        write_or_remove(root, name, wanted.get(name))
    say(*(f"Updated {name}" for name in drift))
    if aside.exists():
        say(f"The files that were replaced are in {short(aside)}.")
    say("labs/ and homework/ match their sources.")


# `course release`: on the exchange, and as a zip for an LMS.

LISTED_FILES = 20


def release(course: Course, name: str) -> None:
    assignment, folder = Assignment.load(course, name), course.workdir / "release" / name
    files, in_zip = release_files(course, assignment)
    with zipfile.ZipFile(zipped := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for file, content in in_zip.items():
            archive.writestr(f"{name}/{file}", content)
    with open_gradebook(course) as gradebook:
        write_example(course)
        remarks = record_questions(gradebook, course, assignment)
        shutil.rmtree(folder, ignore_errors=True)
        folder.parent.mkdir(exist_ok=True)
        with for_students():
            for file, content in files.items():
                write_whole(folder / file, content)
        write_whole(path := course.out(name) / f"{name}.zip", zipped.getvalue())
        if reason := why_no_exchange(course, name):
            remarks.append(f"{reason}, so it was left out.")
        else:
            release_assignment(course, name)
            remarks.append(f"{name} is on the exchange, for Assignment List.")
    say(*remarks, "The zip holds:", *_summary(in_zip), f"To post on an LMS: {short(path)}")


def release_files(course: Course, assignment: Assignment) -> tuple[dict[str, bytes], dict[str, bytes]]:
    """The files for the exchange, and those for the zip. Raises if one of them gives something away."""
    require_current_library(course.root)
    material, folder = Material.around(course, assignment), f"{folder_of(assignment.name)}/"
    files = material.handout_files([assignment])
    in_zip = dict(files)
    if course.kit_root:
        # Beside the notebooks, the kit needs no installing. On Colab, they take it from the zip.
        for path, notebook in handouts(assignment).items():
            in_zip[path] = as_bytes(for_zip(notebook, assignment.name, has_files=bool(assignment.files)))
        kit_files = kit.kit_files(material, [assignment], with_lectures=False)
        needed = kit.libraries(kit_files, kit.sources_of([assignment]))
        in_zip.setdefault(f"{folder}requirements.txt", kit.requirements_file(needed))
        in_zip |= kit_files
    require_no_leaks(in_zip, material, f"{assignment.name} cannot go out")
    files, in_zip = ({path.removeprefix(folder): each[path] for path in each} for each in (files, in_zip))
    return files, in_zip


def _summary(files: Mapping[str, bytes]) -> Iterator[str]:
    """A folder with many files takes one line."""
    for top, group in groupby(sorted(files), lambda name: name.partition("/")[0]):
        names = list(group)
        if top == "binclass":
            parts = (name.split("/")[2] for name in names if re.match("binclass/(data|assignments)/", name))
            own = dict.fromkeys(it.removesuffix(".py") for it in parts if not it.endswith((".json", "__.py")))
            yield f"  binclass/, the kit{', with ' * bool(own)}{', '.join(own)}"
        elif len(names) > LISTED_FILES:
            yield f"  {top}/, with {len(names)} files"
        else:
            yield from (f"  {name}" for name in names)


# The student edition's files.

FOR_INSTRUCTORS = re.compile(
    r"<!-- for instructors -->.*?(?:<!-- end of for instructors -->\s*|\Z)", re.DOTALL
)
GIT_FILES = {
    ".gitignore": b"/.venv/\n__pycache__/\n.ipynb_checkpoints/\n.DS_Store\n",
    # Changed line endings would make every file look edited to the next `course publish`.
    ".gitattributes": b"* -text\n",
}
INSTALLING_HEADING = "## Installing"
INSTALLING = f"""\
To work on your own computer, you need Python {kit.PYTHON_RANGE}. In this folder, run:

```sh
python -m venv .venv
source .venv/bin/activate    # on Windows: .venv\\Scripts\\activate
pip install -e ".[lab]"
jupyter lab
```
"""


def edition(material: Material) -> dict[str, bytes]:
    """Every file, by its path. Handouts come from the sources, whatever labs/ and homework/ hold."""
    course, settings, assignments = material.course, material.settings, material.published
    if not course.kit_root:
        raise CourseError(f"{course.root} has no binclass/, the kit that the student edition needs.")
    require_current_library(course.root)
    beside = (f"lectures/{name}" for name in files_under(course.root / "lectures", follows_links=True))
    copied = ["LICENSE", GUIDE, *(path for path in beside if not path.endswith(".ipynb"))]
    files = {path: (course.root / path).read_bytes() for path in copied if (course.root / path).exists()}
    files |= material.lecture_files() | material.handout_files(assignments)
    answers = {}
    for assignment in (each for each in assignments if each.name in settings.solutions):
        _require_past_deadline(course, assignment.name)
        files |= files_beside(assignment, folder := f"solutions/{assignment.name}")
        for template in assignment.templates:
            path, notebook = f"{folder}/{template.name}.ipynb", _model_answers(course, template)
            answers[path] = linked(notebook, settings, path, has_files=bool(assignment.files))
            files[path] = as_bytes(answers[path])
    kit_files = kit.kit_files(material, assignments, with_lectures=True)
    # Students need the libraries that the solutions use, too.
    needed = kit.libraries(kit_files, [*material.lectures.values(), *kit.sources_of(assignments)])
    files |= kit_files | kit.install_files(needed) | kit.hub_files(course) | GIT_FILES
    files[README] = _readme(material, answers).encode()
    texts = [path for path in files if path.endswith(".md") and path.startswith(("docs/", "lectures/"))]
    return dict(sorted((files | {page: _for_students(course, page, files) for page in texts}).items()))


def _model_answers(course: Course, template: Template) -> NotebookNode:
    """The handout with the reference's answers filled in. It has no rubric and no hidden test."""
    notebook = copy.deepcopy(template.released)
    solved = {grade_id(cell): cell for cell in template.source.cells}
    for cell in notebook.cells:
        if is_answer(cell):
            cell.source = rubric.split(solved[grade_id(cell)].source, course.config)[0]
            cell.attachments = solved[grade_id(cell)].get("attachments", {})
        if cell.cell_type == "code":  # With no id typed, `mine` would say that the reader has no task.
            cell.source = SHOWS_TASK.sub("variants.for_model_answers()", cell.source)
    return ClearLeftovers().preprocess(notebook, {})[0]


def _readme(material: Material, answers: Mapping[str, NotebookNode]) -> str:
    root, settings = material.course.root, material.settings
    on_colab = " To run a notebook with nothing to install, open it in Colab." * bool(settings.repo)
    guide = f"The [student guide]({GUIDE}) covers JupyterLab, Colab, the checks, handing in and feedback."
    index = f"The [index of lectures]({INDEX}) says what each one covers and needs first."
    parts = [
        f"# {course_title(material.course)}",
        "The course's notebooks, in the order in which to take them. "
        f"The lectures are saved with their outputs, so you can read them here.{on_colab}",
        guide * (root / GUIDE).exists(),
        f"## The course\n\n{table(material.in_teaching_order(material.published), settings)}",
        index * (root / INDEX).exists(),
        f"## Model answers\n\n{table(answers, settings)}" * bool(answers),
    ]
    return "\n\n".join([*filter(None, parts), INSTALLING_HEADING, INSTALLING])


def _for_students(course: Course, page: str, files: Mapping[str, bytes]) -> bytes:
    def if_published(path: str) -> str | None:
        is_published = path in files or any(each.startswith(f"{path}/") for each in files)
        is_link = (course.root / path).exists() or path.startswith(("labs/", "homework/"))
        return path if is_published or not is_link else None

    text = FOR_INSTRUCTORS.sub("", files[page].decode(errors="surrogateescape"))
    return f"{relinked(text, page, if_published).rstrip()}\n".encode(errors="surrogateescape")


def _require_past_deadline(course: Course, assignment: str) -> None:
    if (deadline := load_deadline(course, assignment)).due:
        last = max([deadline.due, *deadline.extensions.values()]) + timedelta(minutes=deadline.grace_minutes)
        if datetime.now(UTC) < last:
            raise CourseError(
                f"By deadlines.toml, {assignment} can be handed in on time until "
                f"{last.astimezone(deadline.zone):%Y-%m-%d %H:%M %Z}. Release its solutions after that."
            )


# `course publish`: the edition, in a folder that may also hold other people's files.

MANIFEST = ".published.json"
COURSE_FOLDERS = ("autograder", "binclass", "docs", "homework", "labs", "lectures", "tests")
NEVER_PUSHED = {".git", ".venv", "__pycache__", ".ipynb_checkpoints"}
MAX_FILES, MAX_BYTES = 5000, 200_000_000


def publish(material: Material, folder: Path) -> None:
    """Touches only the files that it wrote and nobody has changed."""
    course, settings, folder = material.course, material.settings, _safe_folder(material.course, folder)
    files = edition(material)
    for target in (folder / path for path in files):  # A link could lead back into the course.
        if target.resolve() != target or target.is_dir() or any(each.is_file() for each in target.parents):
            raise CourseError(
                f"A link, file or folder is in the way of {target}. Move it, and publish again."
            )
    present = _contents(folder)
    manifest = read_hashes(folder / MANIFEST, "what was published", "Restore it, or use an empty folder.")
    unedited = {path for path in present if digest([present[path]]) == manifest.get(path)}
    ours = unedited | {path for path in present if present[path] == files.get(path)}
    others = [path for path in present if path not in ours]  # They are pushed with the rest.
    pushed = files | {str(folder / path): present[path] for path in others}
    require_no_leaks(pushed, material, "Nothing was published")

    left_alone = [path for path in others if path in files or path in manifest]
    removed, writable = ours - files.keys(), files.keys() - left_alone
    for path in removed:
        write_or_remove(folder, path, None)
    written = sum(write_if_changed(folder / path, files[path]) for path in writable)
    manifest = {path: manifest[path] for path in left_alone if path in manifest}
    manifest |= {path: digest([files[path]]) for path in writable}
    write_whole(folder / MANIFEST, json.dumps(manifest, indent=1, sort_keys=True) + "\n")

    say(f"The student edition is in {folder}. Files written: {written}. Removed: {len(removed)}.")
    say("Verified: it holds no unreleased solution, rubric, hidden check or student data.")
    say(f"Held back: {', '.join(settings.hold_back) or 'nothing'}.")
    for name in settings.hold_back:
        if any(kit.belongs_to(path, [name]) for path in files):
            say(f"Other work imports some of {name}'s visible checks, so the kit has them and their hints.")
    say(f"Model answers: {', '.join(settings.solutions) or 'none'}.")
    for path in left_alone:
        say(f"{path} is your own version, so it was left alone. Delete it to have it updated.")
    if not settings.repo:
        say(f"It has no Colab links. For those, give --repo OWNER/NAME or set `repo` in {FILE_NAME}.")
    elif settings.repo.lower() == github_origin(course.root).lower():
        say(f"{settings.repo} is the course's own origin, with the solutions. Students need another.")
    else:
        say(f"Push it to {settings.repo} on GitHub, branch {settings.branch}. Colab needs that to be public.")
    say(*kit.hub_remarks(course, folder))


def _safe_folder(course: Course, given: Path) -> Path:
    folder = given.expanduser().resolve()
    own = [course.root / name for name in (*COURSE_FOLDERS, *NEVER_PUSHED, course.sources.source_directory)]
    if course.root.is_relative_to(folder):
        problem = "is the course, or holds it"
    elif course.workdir.is_relative_to(folder) or folder.is_relative_to(course.workdir):
        problem = f"overlaps the work folder, {course.workdir}"
    elif any(folder.is_relative_to(each.resolve()) for each in own):
        problem = "is among the course's own files"
    elif (folder / "nbgrader_config.py").exists():
        problem = "holds an instructor's copy of a course"
    elif folder.is_file():
        problem = "is a file"
    else:
        return folder
    raise CourseError(
        f"{folder} {problem}. Give the student edition a folder of its own, such as ../students."
    )


def _contents(folder: Path) -> dict[str, bytes]:
    contents, size = dict[str, bytes](), 0
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(set(folders) - NEVER_PUSHED)
        for path in (Path(parent, name) for name in sorted(names)):
            if path.is_file() and not path.is_symlink() and path != folder / MANIFEST:
                size += path.stat().st_size
                if len(contents) >= MAX_FILES or size > MAX_BYTES:
                    raise CourseError(
                        f"{folder} holds over {MAX_FILES:,} files or {MAX_BYTES // 10**6} MB, "
                        "which is too much to verify. Give the student edition a folder of its own."
                    )
                contents[path.relative_to(folder).as_posix()] = path.read_bytes()
    return contents
