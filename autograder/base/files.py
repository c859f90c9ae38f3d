"""Writing a file whole or not at all, and telling whether things have changed."""

import hashlib
import os
from collections.abc import Iterable
from pathlib import Path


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


def digest(parts: Iterable[str | bytes]) -> str:
    summary = hashlib.sha256()
    for part in parts:
        summary.update(
            hashlib.sha256(part.encode(errors="replace") if isinstance(part, str) else part).digest()
        )
    return summary.hexdigest()


def files_under(folder: Path, *, follows_links: bool = False) -> dict[str, Path]:
    """Every file below the folder, by relative name, without caches and hidden files."""
    named = dict[str, Path]()
    for path in sorted(folder.rglob("*")):
        name = path.relative_to(folder).as_posix()
        if path.is_file():
            named[name] = path
        elif follows_links and path.is_symlink() and not path.parent.resolve().is_relative_to(path.resolve()):
            named |= {f"{name}/{inner}": each for inner, each in files_under(path).items()}
    return {
        name: path
        for name, path in named.items()
        if not any(part.startswith(".") or part == "__pycache__" for part in name.split("/"))
    }
