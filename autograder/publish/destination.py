"""The folder that holds the student edition, and what an update may touch in it."""

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from autograder.base.errors import CourseError
from autograder.base.files import digest, write_whole
from autograder.core.course import Course

MANIFEST = ".published.json"
COURSE_FOLDERS = ("autograder", "binclass", "docs", "homework", "labs", "lectures", "tests")
NEVER_PUSHED = {".git", ".venv", "__pycache__", ".ipynb_checkpoints"}
MAX_FILES, MAX_BYTES = 5000, 200_000_000


@dataclass(frozen=True)
class Update:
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
