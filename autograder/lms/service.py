"""What the web service of any LMS offers, and the one way in which requests reach it."""

import ipaddress
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any, ClassVar
from urllib.parse import quote_plus, urlsplit

import requests

from autograder.base.errors import CourseError
from autograder.core.model import Account
from autograder.lms.class_list import Member

TIMEOUT_SECONDS = (15, 120)  # To connect, and between two parts of a reply.
PAUSES = (1, 2, 4, 8, 16, 32)  # Seconds, each time that the LMS says to slow down.
AGAIN = "What was finished is saved, and the same command does the rest."


class Unavailable(CourseError):
    """The LMS is down, busy or out of reach. That may pass."""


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
                raise CourseError(
                    f"The certificate of {host} cannot be verified, so nothing was sent."
                ) from None
            except requests.RequestException as error:
                cause = (
                    "did not answer in time" if isinstance(error, requests.Timeout) else "cannot be reached"
                )
                raise Unavailable(f"{host} {cause}. {AGAIN}") from None
            status = reply.status_code
            if status >= 500:
                raise Unavailable(f"{host} is down or under maintenance (HTTP {status}). {AGAIN}")
            if status != 429 and not (status == 403 and "rate limit exceeded" in reply.text.lower()):
                return reply
            time.sleep(pause)
        raise Unavailable(f"{host} keeps asking for fewer requests. {AGAIN}")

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
    is_graded_as_missing: bool = (
        False  # By the LMS's own policy. That is nobody's grade, so `grade` is empty.
    )


@dataclass(frozen=True)
class Posting:
    """One write for one student."""

    grade: str | None  # None leaves the LMS's as it is, and an empty one clears it.
    pages: Sequence[Path]
    others: Sequence[RemoteFile]  # Feedback files that must stay.
    notify: bool


EXCUSED = "excused"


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

    def sharing_grades(self, activity: Activity, members: Sequence[Member]) -> list[list[Member]]:
        """The groups in which a grade for one member goes to all."""
        return []

    def signed_out(self) -> CourseError:
        return CourseError(
            f"{self.NAME} refuses the token, which may have expired. Run `course connect {self.url}`, "
            f"or set a new COURSE_LMS_TOKEN. {AGAIN}"
        )

    @classmethod
    @abstractmethod
    def is_at(cls, url: str) -> bool: ...

    @classmethod
    @abstractmethod
    def token_from(cls, url: str, typed: str, ask_user: Callable[[], str]) -> str:
        """`typed` is a token, a link or a password. `ask_user()` gives the user name."""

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
    def deadlines(
        self, activity: Activity, members: Sequence[Member], hand_ins: Sequence[HandIn]
    ) -> list[datetime | None]:
        """Each member's own."""

    @abstractmethod
    def fetch(self, file: RemoteFile) -> bytes: ...

    @abstractmethod
    def posted(self, activity: Activity, member: Member, names: Collection[str] = ()) -> Posted:
        """`names` are of files to look for, where the LMS does not list them."""

    @abstractmethod
    def post(self, activity: Activity, member: Member, posting: Posting) -> None:
        """A page replaces the LMS's file of the same name."""
