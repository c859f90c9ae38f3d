"""What the module of each LMS gives: from its downloads and sheets, and from its web service."""

import ipaddress
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from itertools import accumulate
from pathlib import Path
from typing import Any, ClassVar, Protocol
from urllib.parse import quote_plus, urlsplit

import requests

from autograder.base.errors import CourseError
from autograder.base.names import squashed, words
from autograder.core.model import Account
from autograder.lms.sheets import Row


@dataclass(frozen=True)
class Member:
    """A student as an LMS lists them, in a sheet or over the connection. Times are for `read_time`."""

    accounts: tuple[Account, ...]
    name: str
    ids: tuple[str, ...] = ()  # Student number, login and the like, the most lasting first.
    email: str = ""
    group: str = ""
    maybe_groups: tuple[str, ...] = ()  # Where no title is known, the cells in the places that it may have.
    submitted: str = ""
    due: str = ""  # Their own deadline, with overrides and extensions.
    is_draft: bool = False
    group_id: str = ""
    row: Row = field(default=Row(0, ()))

    @property
    def id(self) -> str:
        """That of their first account."""
        return self.accounts[0].id

    @property
    def group_names(self) -> tuple[str, ...]:
        return (self.group,) if self.group else self.maybe_groups


@dataclass(frozen=True)
class ClassList:
    system: str
    members: tuple[Member, ...]
    is_for_one_assignment: bool = True  # Then its groups and times are that assignment's.
    remarks: tuple[str, ...] = ()  # What it should have said, and does not.
    heading: tuple[Row, ...] = ()  # The column titles, and any rows that the LMS puts under them.
    name_columns: tuple[int, ...] = ()  # They hold what students typed, and the LMS does not read them back.
    separator: str = ","


@dataclass(frozen=True)
class GradeColumn:
    index: int
    title: str
    maximum: str  # As the sheet spells it, which shows its decimal sign.
    locked: Mapping[int, str] = field(default_factory=dict)  # By line, why a cell may not be changed.
    separator: str = ","  # The one that the LMS reads back.
    other_grades: tuple[int, ...] = ()  # Columns that the LMS would import too, so they are left out.
    excused: str = ""  # What stands for an excused student, if the LMS has that.
    advice: tuple[str, ...] = ()  # How to upload it.
    penalty_advice: str = ""  # If the LMS may take a late penalty of its own.


class Downloaded(Protocol):
    """A file in a download, as far as its label depends on it."""

    @property
    def checksum(self) -> int: ...
    @property
    def is_notebook(self) -> bool: ...
    def text(self) -> str: ...


Tops = Mapping[str, Sequence[Downloaded]]  # The files of a download, by the first part of their path.


@dataclass(frozen=True)
class Label:
    """What an LMS wrote into the name of a file or folder."""

    account: Account
    rest: str  # The student's own name for the file. Empty for a folder.
    order: int | None = None  # Grows with each upload.
    attempt: str = ""  # Set where one download can hold several attempts.
    is_late: bool = False
    date_line: str = ""  # From a receipt.
    is_ordered_by_date: bool = False  # A later date in the zip means later work.


def titles_for(name: str, titles: Mapping[int, str], *other_starts: str) -> list[int]:
    """The keys of an LMS's titles that may mean our assignment: `hw8` is `Hw 8`, or else `Hw 8: Titanic`."""
    starts = {squashed(name), *other_starts}
    same = [key for key, title in titles.items() if squashed(title) == squashed(name)]
    return same or [key for key, title in titles.items() if starts.intersection(accumulate(words(title)))]


# The web service, and the one way in which requests reach it.

TIMEOUT_SECONDS = (15, 120)  # To connect, and between two parts of a reply.
PAUSES = (1, 2, 4, 8, 16, 32)  # Seconds, each time that the LMS says to slow down.
EXCUSED = "excused"
EARLY_PAGE = "early-feedback.html"  # Any later page replaces it.


def unavailable(cause: str) -> CourseError:
    return CourseError(f"{cause}. What was finished is saved, and the same command does the rest.")


class Refused(CourseError):
    """The LMS refused one request. Others may succeed."""


class GuardedSession(requests.Session):
    """Every request and every redirect passes `send`, so the secret goes to one host, and only encrypted."""

    def __init__(self, url: str, secret: str = "") -> None:
        super().__init__()
        self.url, self.secret = url, secret
        self.trust_env = urlsplit(url).scheme == "https"  # A proxy could read anything else.

    def is_own(self, url: str) -> bool:
        return urlsplit(url.lower())[:2] == urlsplit(self.url.lower())[:2]

    def send(self, request: requests.PreparedRequest, **options: Any) -> requests.Response:
        url, host = request.url or "", urlsplit(self.url).netloc
        if urlsplit(url).scheme != "https" and not (_is_loopback(url) and _is_loopback(self.url)):
            raise CourseError(f"{urlsplit(url).netloc} was to be reached without HTTPS, so nothing was sent.")
        if self.secret and not self.is_own(url) and self._is_in(request):
            raise CourseError(
                f"{host} points to {urlsplit(url).netloc}, which must not get your token or password. "
                "If that is the LMS's own address, give it to `course connect`."
            )
        for pause in (*PAUSES, 0):
            try:
                reply = super().send(request, **options | {"timeout": TIMEOUT_SECONDS})
            except requests.exceptions.SSLError:
                text = f"The certificate of {host} cannot be verified, so nothing was sent."
                raise CourseError(text) from None
            except requests.Timeout:
                raise unavailable(f"{host} did not answer in time") from None
            except requests.RequestException:
                raise unavailable(f"{host} cannot be reached") from None
            if (status := reply.status_code) >= 500:
                raise unavailable(f"{host} is down or under maintenance (HTTP {status})")
            if status != 429 and not (status == 403 and "rate limit exceeded" in reply.text.lower()):
                return reply
            time.sleep(pause)
        raise unavailable(f"{host} keeps asking for fewer requests")

    def _is_in(self, request: requests.PreparedRequest) -> bool:
        sent = f"{request.url} {request.headers} {request.body!r}"
        return self.secret in sent or quote_plus(self.secret) in sent


def _is_loopback(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def json_in(reply: requests.Response) -> Any:
    """None if it holds none."""
    try:
        return reply.json()
    except ValueError:
        return None


@dataclass(frozen=True)
class Activity:
    """An assignment in the LMS."""

    id: int
    title: str
    maximum: float  # 0 unless it is graded by points.
    due: datetime | None = None
    no_pages: str = ""  # Why it takes no feedback files.
    no_early_pages: str = ""  # Why a page without a grade would do harm, or would not be seen.
    hidden: str = ""  # Why students do not see a grade at once.
    settings: Mapping[str, Any] = field(default_factory=dict, compare=False)  # As the LMS gave them.


@dataclass(frozen=True)
class RemoteFile:
    name: str
    url: str
    size: int
    version: str = ""  # Another whenever the content is.


@dataclass(frozen=True)
class HandIn:
    """One attempt, as the LMS holds it."""

    account: Account
    time: datetime
    files: tuple[RemoteFile, ...]
    is_draft: bool = False
    members: tuple[Account, ...] = ()
    doubt: str = ""


@dataclass(frozen=True)
class Posted:
    """What the LMS holds for one student in one assignment."""

    grade: str = ""  # As `grade_text` gives it, or `EXCUSED`.
    files: Mapping[str, RemoteFile] = field(default_factory=dict)  # The feedback files, by name.
    handed_in: str = ""  # Empty without a submission, and another with each new one.
    locked: str = ""  # Why nothing may be written. It completes "left unchanged, …".
    no_early_page: str = ""
    may_hide_feedback: bool = False  # Someone has begun to mark, and the LMS does not list their files.
    is_graded_as_missing: bool = False  # By the LMS's policy. That is nobody's grade, so `grade` is empty.


@dataclass(frozen=True)
class Posting:
    """One write for one student."""

    posted: Posted  # What is there before it.
    pages: Sequence[Path]
    grade: str | None = None  # None leaves the LMS's as it is, and an empty one clears it.
    notify: bool = False

    @property
    def replaced(self) -> set[str]:
        """The names of the feedback files that must go. All others must stay."""
        return {EARLY_PAGE, *(page.name for page in self.pages)}


def grade_text(points: float | None) -> str:
    return "" if points is None else f"{points:.4f}".rstrip("0").removesuffix(".")


class Service(ABC):
    """One course in an LMS, as its teacher sees it."""

    NAME: ClassVar[str]
    HOW_TO_SIGN_IN: ClassVar[str]  # `{url}` stands for the site.
    CAN_EXCUSE: ClassVar[bool] = False

    def __init__(self, url: str, token: str, course: int = 0) -> None:
        self.url, self.token, self.course, self.session = url, token, course, GuardedSession(url, token)

    def activity(self, activity_id: int) -> Activity:
        if found := next((each for each in self.activities() if each.id == activity_id), None):
            return found
        raise CourseError(f"{self.NAME} no longer has assignment {activity_id}. Run `course connect` again.")

    def has_arrived(self, page: Path, posted: Posted) -> bool:
        file, content = posted.files.get(page.name), page.read_bytes()
        try:
            return file is not None and file.size == len(content) and self.fetch(file) == content
        except Refused:
            return False

    def sharing_grades(self, activity: Activity, members: Sequence[Member]) -> list[list[Member]]:
        """The groups in which a grade for one member goes to all."""
        return []

    def with_deadlines(self, activity: Activity, members: list[Member]) -> list[Member]:
        """For an LMS whose class list lacks them."""
        return members

    def signed_out(self) -> CourseError:
        advice = f"Run `course connect {self.url}`, or set a new COURSE_LMS_TOKEN"
        return unavailable(f"{self.NAME} refuses the token, which may have expired. {advice}")

    @classmethod
    def token_from(cls, url: str, typed: str, ask_user: Callable[[], str]) -> str:
        """`typed` is a token, or in some systems a link or a password. `ask_user()` gives the user name."""
        return typed.strip()

    @classmethod
    @abstractmethod
    def is_at(cls, url: str) -> bool: ...

    @abstractmethod
    def courses(self) -> dict[int, str]: ...

    @abstractmethod
    def activities(self) -> list[Activity]: ...

    @abstractmethod
    def penalises(self, activity: Activity) -> bool:
        """Whether the LMS takes a late penalty of its own."""

    @abstractmethod
    def members(self, activity: Activity) -> list[Member]:
        """The active students. Each one's first account lasts."""

    @abstractmethod
    def hand_ins(self, activity: Activity, members: Sequence[Member]) -> list[HandIn]: ...

    @abstractmethod
    def fetch(self, file: RemoteFile) -> bytes: ...

    @abstractmethod
    def posted(self, activity: Activity, member: Member, pages: Sequence[Path]) -> Posted:
        """It looks for `pages` by name, where the LMS does not list its files."""

    @abstractmethod
    def post(self, activity: Activity, member: Member, posting: Posting) -> None: ...
