"""The student edition: its files, and the folder that holds them."""

import json
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

from autograder.base.errors import CourseError
from autograder.base.files import digest, files_under, write_whole
from autograder.base.startup import require_current_library
from autograder.core.course import Course
from autograder.lms.deadlines import load_deadline
from autograder.publish import kit
from autograder.publish.kit import hub_files, hub_remarks, owner
from autograder.publish.leaks import model_answers, require_no_leaks
from autograder.publish.material import (
    FILE_NAME,
    GUIDE,
    README,
    Material,
    Settings,
    as_bytes,
    edition_readme,
    files_beside,
    github_origin,
    handout_files,
    linked,
    relinked,
)

MANIFEST = ".published.json"
COURSE_FOLDERS = ("autograder", "binclass", "docs", "homework", "labs", "lectures", "tests")
NEVER_PUSHED = {".git", ".venv", "__pycache__", ".ipynb_checkpoints"}
MAX_FILES, MAX_BYTES = 5000, 200_000_000


@dataclass(frozen=True)
class Update:
    """What a new edition may touch in the folder."""

    folder: Path
    to_write: Mapping[str, bytes]
    to_remove: tuple[str, ...]
    left_alone: tuple[str, ...]  # Somebody else's version of a file that would be written or removed.
    others: Mapping[str, bytes]  # Every file that stays and is not ours. It is pushed with the rest.
    manifest: Mapping[str, str]

    @classmethod
    def plan(cls, folder: Path, wanted: Mapping[str, bytes]) -> "Update":
        for path in wanted:
            _require_room(folder, path)
        present, recorded = _contents(folder), _manifest(folder)
        ours = {
            path
            for path, content in present.items()
            if content == wanted.get(path) or digest([content]) == recorded.get(path)
        }
        others = {path: content for path, content in present.items() if path not in ours}
        writable = {path: content for path, content in wanted.items() if path not in others}
        left_alone = tuple(path for path in others if path in wanted or path in recorded)
        return cls(
            folder,
            to_write={path: content for path, content in writable.items() if content != present.get(path)},
            to_remove=tuple(sorted(ours - wanted.keys())),
            left_alone=left_alone,
            others=others,
            manifest={path: recorded[path] for path in left_alone if path in recorded}
            | {path: digest([content]) for path, content in writable.items()},
        )

    def apply(self) -> None:
        for path in self.to_remove:
            (self.folder / path).unlink()
            for parent in (self.folder / each for each in Path(path).parents[:-1]):
                if not any(parent.iterdir()):
                    parent.rmdir()
        for path, content in self.to_write.items():
            write_whole(self.folder / path, content)
        write_whole(self.folder / MANIFEST, json.dumps(self.manifest, indent=1, sort_keys=True) + "\n")


def safe_folder(course: Course, given: Path) -> Path:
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


def _require_room(folder: Path, path: str) -> None:
    """A link could lead back into the course."""
    target = folder / path
    if target.resolve() != target or target.is_dir() or any(each.is_file() for each in target.parents):
        raise CourseError(f"A link, file or folder is in the way of {target}. Move it, and publish again.")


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


def _manifest(folder: Path) -> dict[str, str]:
    path = folder / MANIFEST
    try:
        return dict(json.loads(path.read_bytes())) if path.exists() else {}
    except (ValueError, TypeError, RecursionError) as error:
        raise CourseError(
            f"{path}, the list of what was published, is damaged. Restore it, or use an empty folder."
        ) from error


FOR_INSTRUCTORS = re.compile(
    r"<!-- for instructors -->.*?(?:<!-- end of for instructors -->\s*|\Z)", re.DOTALL
)
GIT_FILES = {
    ".gitignore": b"/.venv/\n__pycache__/\n.ipynb_checkpoints/\n.DS_Store\n",
    # Changed line endings would make every file look edited to the next `course publish`.
    ".gitattributes": b"* -text\n",
}


def edition(material: Material, settings: Settings) -> dict[str, bytes]:
    """Every file, by its path. Handouts come from the sources, whatever labs/ and homework/ hold."""
    course = material.course
    if not course.kit_root:
        raise CourseError(
            f"{course.root} has no binclass/, and the student edition is built around that kit."
        )
    require_current_library(course.root)
    settings.check_assignments(course)
    assignments = [each for each in material.assignments if each.name not in settings.hold_back]
    notebooks = material.in_teaching_order(assignments)
    files = (
        _files_copied_as_they_are(course)
        | material.lecture_files(settings)
        | handout_files(assignments, settings)
    )
    for assignment in (each for each in assignments if each.name in settings.solutions):
        _require_past_deadline(course, assignment.name)
        folder = f"solutions/{assignment.name}"
        files |= {f"{folder}/{name}": content for name, content in files_beside(assignment).items()}
        for template in assignment.templates:
            path = f"{folder}/{template.name}.ipynb"
            notebooks[path] = linked(
                model_answers(course, template), settings, path, has_files=bool(assignment.files)
            )
            files[path] = as_bytes(notebooks[path])
    # Students need the libraries that the solutions use, too.
    sources = [*material.lectures.values(), *(t.source for each in assignments for t in each.templates)]
    kit_files = kit.kit_files(material, assignments, with_lectures=True)
    files |= kit_files | kit.install_files(kit.libraries(kit_files, sources)) | hub_files(course) | GIT_FILES
    files[README] = edition_readme(course, notebooks, settings, kit.python_range())
    pages = [path for path in files if path.endswith(".md") and path.startswith(("docs/", "lectures/"))]
    return dict(sorted((files | {page: _for_students(course, page, files) for page in pages}).items()))


def _files_copied_as_they_are(course: Course) -> dict[str, bytes]:
    beside_lectures = (
        f"lectures/{name}" for name in files_under(course.root / "lectures", follows_links=True)
    )
    paths = ["LICENSE", GUIDE, *(path for path in beside_lectures if not path.endswith(".ipynb"))]
    return {path: (course.root / path).read_bytes() for path in paths if (course.root / path).exists()}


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


def publish(material: Material, folder: Path, settings: Settings) -> list[str]:
    """Returns what to tell the instructor."""
    course = material.course
    folder = safe_folder(course, folder)
    files = edition(material, settings)
    update = Update.plan(folder, files)
    others = {str(folder / path): content for path, content in update.others.items()}
    require_no_leaks(files | others, material, settings)
    update.apply()
    written, removed = len(update.to_write), len(update.to_remove)
    return [
        f"The student edition is in {folder}. Files written: {written}. Removed: {removed}.",
        "Verified: it holds no unreleased solution, rubric, hidden check or student data.",
        f"Held back: {', '.join(settings.hold_back) or 'nothing'}.",
        *_held_back_but_imported(files, settings),
        f"Model answers: {', '.join(settings.solutions) or 'none'}.",
        *(
            f"{path} is your own version, so it was left alone. Delete it to have it updated."
            for path in update.left_alone
        ),
        _next_step(course, settings),
        *hub_remarks(course, folder),
    ]


def _held_back_but_imported(files: Mapping[str, bytes], settings: Settings) -> list[str]:
    return [
        f"Other work imports some of {name}'s visible checks, so those and their hints are in the kit."
        for name in settings.hold_back
        if any(owner(path, [name]) for path in files)
    ]


def _next_step(course: Course, settings: Settings) -> str:
    if not settings.repo:
        return f"It has no Colab links. For those, give --repo OWNER/NAME or set `repo` in {FILE_NAME}."
    if settings.repo.lower() == github_origin(course.root).lower():
        return f"{settings.repo} is the course's own origin, with the solutions. Students need another."
    return f"Push it to {settings.repo} on GitHub, branch {settings.branch}. Colab needs that to be public."
