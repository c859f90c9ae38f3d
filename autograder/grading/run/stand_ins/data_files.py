"""A data file that is read from the student's own computer, or from the web, is read from the course."""

import builtins
import functools
import gzip
import io
import os
import re
from collections.abc import Callable, Iterable
from email.message import Message
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit
from urllib.response import addinfourl

from autograder.grading.run.stand_ins.imports import when_imported

READERS = {
    "pandas": ("read_csv", "read_table", "read_excel", "read_json", "read_parquet", "read_stata", "read_fwf"),
    "numpy": ("loadtxt", "genfromtxt", "load"),
}
PATH_KEYWORDS = ("filepath_or_buffer", "io", "path_or_buf", "path", "fname", "file")
NOT_DATA = (".py", ".pyc", ".ipynb")
URL = re.compile(r"(https?|ftp|file)://", re.IGNORECASE)
ELSEWHERE = re.compile(r"[/\\~]|[A-Za-z]:|(\./)?g?drive/")
COPY_MARKS = re.compile(r"^copy of |( ?\(\d+\)|[ -]+copy( \d+)?)+$")
# In "C:\data\titanic.csv", Python has turned the backslash and the t into a tab.
ESCAPES = str.maketrans({"\a": "/a", "\b": "/b", "\f": "/f", "\n": "/n", "\r": "/r", "\t": "/t", "\v": "/v"})


class DataFiles:
    def __init__(self, paths: Iterable[Path]) -> None:
        self.paths = [path.absolute() for path in paths if path.suffix not in NOT_DATA]
        self.notes: list[str] = []
        self._open = io.open

    def named_like(self, asked: str) -> Path | None:
        """The file of that name. Among several, the one whose folders agree best with those asked for."""
        *folders, name = _path_names(asked)
        alike = (path for path in self.paths if _plain(path.name) == _plain(name))
        return max(alike, key=lambda path: [path.parent.name] == folders[-1:], default=None)

    def install(self) -> None:
        builtins.open = io.open = self._tolerant_open()
        os.chdir = self._tolerant_chdir(os.chdir)  # type: ignore[assignment]
        when_imported("urllib.request", self._wrap_urlopen)
        for library, readers in READERS.items():
            when_imported(library, functools.partial(self._wrap_readers, readers))

    def _stand_in(self, asked: object) -> Path | None:
        if not isinstance(asked, str | Path) or not (found := self.named_like(str(asked))):
            return None
        try:
            self._open(os.path.expanduser(asked), "rb").close()
            return None
        except (OSError, ValueError):
            shown = "".join(sign if sign.isprintable() else repr(sign)[1:-1] for sign in str(asked))
            self._note(f"The grader has no `{shown}`, so it read its own copy of `{found.name}`.")
            return found

    def _note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)

    def _wrap_readers(self, names: Iterable[str], library: Any) -> None:
        for name in names:
            setattr(library, name, self._tolerant_reader(getattr(library, name)))

    def _wrap_urlopen(self, request: Any) -> None:
        urlopen = request.urlopen

        def tolerant_urlopen(url: Any, *arguments: Any, **options: Any) -> Any:
            address = getattr(url, "full_url", url)
            if found := self._stand_in(address):
                return addinfourl(
                    io.BytesIO(contents(found, _path_names(address)[-1])), Message(), address, 200
                )
            return urlopen(url, *arguments, **options)

        request.urlopen = tolerant_urlopen

    def _tolerant_reader(self, read: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(read)
        def reader(*arguments: Any, **options: Any) -> Any:
            if arguments:
                arguments = (self._stand_in(arguments[0]) or arguments[0], *arguments[1:])
            for keyword in options.keys() & PATH_KEYWORDS:
                options[keyword] = self._stand_in(options[keyword]) or options[keyword]
            return read(*arguments, **options)

        return reader

    def _tolerant_open(self) -> Any:
        @functools.wraps(self._open)
        def tolerant_open(file: Any, mode: str = "r", *arguments: Any, **options: Any) -> Any:
            try:
                return self._open(file, mode, *arguments, **options)
            except OSError:
                if set(mode) - set("rbt") or not (found := self._stand_in(file)):
                    raise
            data = io.BytesIO(contents(found, str(file)))
            text: dict[str, Any] = {key: options.get(key) for key in ("encoding", "errors", "newline")}
            return data if "b" in mode else io.TextIOWrapper(data, **text)

        # A class that keeps `open` as an attribute must not get a method.
        return functools.update_wrapper(functools.partial(tolerant_open), self._open)

    def _tolerant_chdir(self, chdir: Callable[[Any], None]) -> Callable[[Any], None]:
        def tolerant_chdir(path: Any) -> None:
            try:
                chdir(path)
            except OSError:
                if not ELSEWHERE.match(str(path)):
                    raise
                self._note(f"The grader has no folder `{path}`, so it stayed in its own.")

        return tolerant_chdir


def contents(path: Path, asked: str) -> bytes:
    """Unpacked, if the course's file is packed and the one asked for is not."""
    is_packed = path.suffix == ".gz" and not asked.endswith(".gz")
    return gzip.decompress(path.read_bytes()) if is_packed else path.read_bytes()


def _path_names(asked: str) -> list[str]:
    path = unquote(urlsplit(asked).path) if URL.match(asked) else asked.translate(ESCAPES)
    return re.split(r"[/\\]", path)


def _plain(name: str) -> tuple[str, str]:
    """A name without its case, its separators, and what a browser or a file manager adds to a copy."""
    stem, suffix = os.path.splitext(name.casefold().removesuffix(".gz"))
    return re.sub(r"[ _-]+", " ", COPY_MARKS.sub("", stem)), suffix
