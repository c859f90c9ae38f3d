"""Writing a file whole or not at all, and telling whether things have changed."""

import hashlib
import json
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from autograder.base.errors import CourseError


def write_whole(path: Path, content: str | bytes) -> None:
    """After a crash or a full disk, the file holds its old content or its new one."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.draft")
    try:
        draft.write_bytes(content.encode(errors="replace") if isinstance(content, str) else content)
        os.replace(draft, path)
    finally:
        draft.unlink(missing_ok=True)


def write_if_changed(path: Path, content: bytes) -> bool:
    """Returns whether it had to write."""
    if is_changed := not (path.is_file() and path.read_bytes() == content):
        write_whole(path, content)
    return is_changed


def write_or_remove(root: Path, name: str, content: bytes | None) -> None:
    """None removes the file, and the folders that it leaves empty: Python would import one as a package."""
    if content is not None:
        return write_whole(root / name, content)
    (root / name).unlink(missing_ok=True)
    with suppress(OSError):
        for folder in Path(name).parents[:-1]:
            (root / folder).rmdir()


def digest(parts: Iterable[str | bytes]) -> str:
    contents = (part.encode(errors="replace") if isinstance(part, str) else part for part in parts)
    return hashlib.sha256(b"".join(hashlib.sha256(each).digest() for each in contents)).hexdigest()


def read_hashes(path: Path, meaning: str, advice: str) -> dict[str, str]:
    """A list of files' hashes, by name. If there is no list, it is empty."""
    try:
        return dict(json.loads(path.read_bytes())) if path.exists() else {}
    except (ValueError, TypeError, RecursionError):
        raise CourseError(f"{path}, the list of {meaning}, is damaged. {advice}") from None


def files_under(folder: Path, *, follows_links: bool = False) -> dict[str, Path]:
    """Every file below the folder, by relative name, without caches and hidden files."""
    named = dict[str, Path]()
    for path in sorted(folder.rglob("*")):
        name = path.relative_to(folder).as_posix()
        if any(part.startswith(".") or part == "__pycache__" for part in name.split("/")):
            continue
        if path.is_file():
            named[name] = path
        elif follows_links and path.is_symlink() and not path.parent.resolve().is_relative_to(path.resolve()):
            named |= {f"{name}/{inner}": each for inner, each in files_under(path).items()}
    return named
