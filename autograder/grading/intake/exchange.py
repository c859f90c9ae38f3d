"""Work that came through nbgrader: its exchange, and an ordinary course's own `submitted/`."""

import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from nbgrader.auth import Authenticator
from nbgrader.coursedir import CourseDirectory
from nbgrader.exchange import ExchangeError, ExchangeFactory, default
from nbgrader.utils import notebook_hash

from autograder.base.errors import CourseError
from autograder.core.course import QUIET, Course
from autograder.core.model import Note
from autograder.grading.intake.download import EXCHANGE
from autograder.grading.intake.entries import Download, Reader, Upload, files_in, from_folder, stamp_format


@dataclass(frozen=True)
class InboundFolder(Upload):
    """Its name and its files are the student's word. Its owner and these times are the file system's."""

    owner: str = ""  # A name, or a number if this machine has no such account. Empty if it proves nothing.
    written: datetime | None = None
    touched: datetime | None = None  # Later than `written` if the instructor has copied the folder.


def read_nbgrader(course: Course, name: str, reader: Reader, *, collects: bool = True) -> dict[str, Download]:
    """By source. An exchange plug-in can only be read by collecting from it."""
    found = {}
    if collects or ("+" not in name and type(_collector(course, name)) is default.ExchangeCollect):
        found[EXCHANGE] = from_exchange(course, name, reader)
    own = Path(course.sources.root, course.sources.submitted_directory).resolve()
    if own != course.real_workdir / "submitted":
        found[str(own)] = _from_submitted(course, course.sources, name, reader)
    return found


def from_exchange(course: Course, name: str, reader: Reader) -> Download:
    collector = _collector(course, name)
    collector.coursedir.submitted_directory = str(reader.scratch / "collected")
    if type(collector) is default.ExchangeCollect:
        return _from_inbound(course, collector, reader)
    try:
        collector.start()
    except ExchangeError as error:
        raise CourseError(f"nbgrader could not collect {name}: {error}") from None
    return _from_submitted(course, collector.coursedir, name, reader)


def take_back_feedback(course: Course, name: str, secrets: Iterable[str]) -> None:
    """Removes the pages that the holders of these secrets could fetch. A plug-in has no such command."""
    root = Path(default.Exchange(config=course.config, log=QUIET).root, course.course_id)
    notebooks = {path.stem for path in course.source(name).glob("*.ipynb")}
    notebooks |= {path.stem for path in root.glob("inbound/*/*.ipynb") if f"+{name}+" in path.parent.name}
    for secret in filter(None, secrets):
        for notebook in notebooks:
            page = f"{notebook_hash(secret=secret, notebook_id=notebook)}.html"
            (root / "feedback" / page).unlink(missing_ok=True)


def _collector(course: Course, name: str) -> Any:
    authenticator = Authenticator(config=course.config, log=QUIET)
    return ExchangeFactory(config=course.config).Collect(
        coursedir=course.directory(name), authenticator=authenticator, config=course.config, log=QUIET
    )


def _from_submitted(course: Course, directory: CourseDirectory, name: str, reader: Reader) -> Download:
    before, after = (
        Path(directory.format_path(directory.submitted_directory, "\0", name)).as_posix().split("\0")
    )
    folders, stamps = (
        {each.name: Path(f"{each}{after}") for each in sorted(Path(before).glob("*"))},
        stamp_format(course),
    )
    return Download(
        [
            from_folder(student_id, reader.unzipped(files_in(folder)), stamps=stamps)
            for student_id, folder in folders.items()
            if folder.is_dir()
        ]
    )


def _from_inbound(course: Course, collector: default.ExchangeCollect, reader: Reader) -> Download:
    """Read in place. nbgrader's copying follows links, skips earlier work, and stops at one bad folder."""
    directory, found, stamps = collector.coursedir, Download(), stamp_format(course)
    inbound = Path(collector.root, directory.course_id, "inbound")
    for folder in sorted(inbound.iterdir()) if directory.course_id and inbound.is_dir() else ():
        student_id, separator, rest = folder.name.partition(f"+{directory.assignment_id}+")
        if not separator:
            continue
        if (
            not student_id
            or folder.is_symlink()
            or not folder.is_dir()
            or not os.access(folder, os.R_OK | os.X_OK)
        ):
            text = f"{folder.name}: It is on the exchange, but is not a student's folder that can be opened."
            found.unowned.append(Note(text, attention=True))
            continue
        # nbgrader names the folder ID+ASSIGNMENT+TIMESTAMP, and may add 12 random characters.
        timestamp = rest[:-13] if rest[-13:-12] == "+" and " " not in rest[-12:] else rest
        upload = from_folder(student_id, reader.unzipped(files_in(folder)), timestamp, stamps)
        found.uploads.append(_with_evidence(upload, folder, checks_owner=collector.check_owner))
    return found


def _with_evidence(upload: Upload, folder: Path, *, checks_owner: bool) -> InboundFolder:
    """A student can set a file's time of modification, but not the time at which its status changed."""
    statuses = {}
    for path in (folder, *folder.rglob("*")):
        with suppress(OSError):
            statuses[path] = path.lstat()
    touched = max(each.st_ctime for each in statuses.values())
    modified = max((each.st_mtime for path, each in statuses.items() if not path.is_dir()), default=0)
    # nbgrader lets anyone write into the folder, so a file of another's counts for more than the folder.
    owners = [_owner(path) for path, each in statuses.items() if each.st_uid != os.getuid()]
    owner = next((each for each in reversed(owners) if each != upload.account.id), next(iter(owners), ""))
    return InboundFolder(
        **vars(upload),
        owner=owner if checks_owner else "",
        written=datetime.fromtimestamp(touched if owners else min(modified, touched), UTC),
        touched=datetime.fromtimestamp(touched, UTC),
    )


def _owner(path: Path) -> str:
    import pwd  # Windows has neither this nor an exchange.

    number = path.lstat().st_uid
    try:
        return pwd.getpwuid(number).pw_name
    except KeyError:
        return f"#{number}"  # A hub's users often have no account on the instructor's machine.
