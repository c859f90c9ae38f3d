"""Canvas: "Download Submissions", "Re-Upload Submissions", the gradebook export, and the REST API."""

import math
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime
from statistics import median
from typing import Any

import requests

from autograder.base.names import squashed, words
from autograder.core.model import Account
from autograder.lms import service, sheets
from autograder.lms.class_list import ClassList, GradeColumn, Label, Member, Tops
from autograder.lms.service import (
    Activity,
    GuardedSession,
    HandIn,
    Posted,
    Posting,
    Refused,
    RemoteFile,
    Service,
    grade_text,
    json_in,
)
from autograder.lms.sheets import Row, Sheet, parse_number

NAME = "Canvas"
GROUP = "Canvas group"  # The system of the ids of groups.
ANONYMOUS = "anon_"  # It starts the account of work that is graded anonymously.
# In a name Canvas keeps Ruby's word characters. Unlike Python's, they include combining marks.
FILE_NAME = re.compile(
    r"(?:(?P<late_anon>LATE_)?(?P<anon>anon_[A-Za-z0-9]{1,12})|(?P<name>[\w\x80-\U0010ffff]*?)(?P<late>_LATE|_late)?_(?P<user>[1-9][0-9]*))"
    r"_(?:(?P<attachment>[1-9][0-9]*)_(?P<file>.+)|(?P<page>(?:text|link)\.html))",
    re.DOTALL,
)
ASSIGNMENT_TITLE = re.compile(r"(.+) \([0-9]+\)")
TEST_STUDENT = ("studenttest", "teststudent")
STUDENT_TITLES = (
    *("Student", "FirstName", "LastName", "ID", "SIS User ID", "SIS Login ID"),
    *("Integration ID", "Root Account", "Section"),
)
EXCUSED = "EX"
NOT_TO_GRADE = {EXCUSED: "excused in Canvas", "N/A": "not assigned this work in Canvas"}
RENAMED_PAGES = (
    "Canvas names each re-uploaded feedback page after the student's own file, so tell students to change "
    "its ending from .ipynb to .html."
)
UNPOSTED = (
    "Canvas imports no grade for an anonymous assignment until its grades are posted. Post them and export "
    "again, or send them with `course connect`"
)


def read_labels(tops: Tops, notebooks: Sequence[str]) -> dict[str, Label]:
    """Canvas's names are only words and numbers, so `ada_812345_2_titanic.ipynb` needs ruling out."""
    readings = {
        name: [
            label
            for label in _readings(name)
            if ("." in label.rest or files[0].is_notebook)
            and not f"{label.order}_{label.rest}".startswith(tuple(notebooks))
        ]
        for name, files in tops.items()
    }
    labels = _likeliest({name: each for name, each in readings.items() if each}, tuple(notebooks))
    # An attachment id is one file's. It comes twice only where the members of a group each have a copy.
    uploads = {
        (label.order, label.rest, tuple(file.checksum for file in tops[name]))
        for name, label in labels.items()
        if label.order
    }
    accounts = {(label.account.id, label.account.name) for label in labels.values()}
    with_notebooks = [name for name, files in tops.items() if any(file.is_notebook for file in files)]
    is_canvas = (
        len({order for order, _, _ in uploads}) == len(uploads)
        and len(dict(accounts)) == len(accounts)
        and 2 * sum(name in labels for name in with_notebooks) >= len(with_notebooks)
    )
    return labels if is_canvas else {}


def read_label(file_name: str) -> Label | None:
    if not (match := FILE_NAME.fullmatch(file_name)):
        return None
    # Canvas takes a file back only with the ids of the user and of one of their attachments.
    prefix = file_name.removesuffix(match["file"]) if match["file"] else ""
    user = match["anon"] or match["user"]
    return Label(
        Account(NAME, user, match["name"] or "", user, prefix),
        match["file"] or match["page"],
        order=int(match["attachment"]) if match["attachment"] else None,
        is_late=bool(match["late"] or match["late_anon"]),
    )


def _readings(file_name: str) -> list[Label]:
    """`team_1_12_900_p.ipynb` is from user 1, or else from user 12 for the group `Team_1`."""
    if not (first := read_label(file_name)):
        return []
    name = f"{first.account.name}_{first.account.id}"
    if not file_name.startswith(f"{name}_") or not (second := read_label(file_name.removeprefix(name))):
        return [first]
    account = replace(
        second.account, name=name, prefix=second.account.prefix and name + second.account.prefix
    )
    return [first] if second.account.name else [first, replace(second, account=account)]


def _likeliest(readings: dict[str, list[Label]], notebooks: tuple[str, ...]) -> dict[str, Label]:
    """One class's attachment ids lie close together. Groups are numbered from 1, under one word."""
    certain = [each[0].order for each in readings.values() if len(each) == 1 and each[0].order]
    usual = math.log(median(certain)) if certain else 0
    numbers = Counter(
        name for name, _ in {(each[0].account.name, each[0].account.id) for each in readings.values()}
    )

    def choose(first: Label, second: Label) -> Label:
        if usual and second.order:
            return min(first, second, key=lambda label: abs(math.log(label.order or 1) - usual))
        is_numbered = numbers[first.account.name] > 1 or second.rest.startswith(notebooks) or not second.order
        return second if is_numbered and int(first.account.id) < min(1000, first.order or 0) else first

    return {name: choose(*each) if each[1:] else each[0] for name, each in readings.items()}


def read_class_list(sheet: Sheet) -> ClassList | None:
    for position, header in enumerate(sheet.rows[:20]):
        user = sheets.find_column(header, ["ID"])
        ids = sheets.find_columns(header, ["SIS User ID", "SIS Login ID"])
        names = sheets.find_columns(header, ["Student", "FirstName", "LastName"])
        if user is None or not ids or not names:
            continue
        rows, group = sheet.rows[position + 1 :], sheets.find_column(header, sheets.GROUP)
        named = {row: " ".join(row[each] for each in names) for row in rows if row[user]}
        members = tuple(
            Member(
                (Account(NAME, row[user], name, row[user]),),
                name,
                tuple(filter(None, (row[each] for each in ids))),
                group=row[group],
                row=row,
            )
            for row, name in named.items()
            if squashed(name) not in TEST_STUDENT
        )
        heading = (header, *(row for row in rows if not named or row.line < next(iter(named)).line))
        return ClassList(NAME, members, False, (), heading, tuple(names), sheet.separator)
    return None


def grade_column(class_list: ClassList, assignment: str, title: str | None = None) -> GradeColumn:
    header, *below = class_list.heading
    titles = {
        index: match[1]
        for index in range(len(header.cells))
        if (match := ASSIGNMENT_TITLE.fullmatch(header[index]))
    }
    index = _titled(titles, header, title) if title else _choose(titles, assignment)
    maximum = next((row[index] for row in below if parse_number(row[index])), None)
    if maximum is None:
        shown = below[-1][index] if below else ""
        raise ValueError(
            f"gives no Points Possible for {header[index]}: it has “{shown}”, not a plain number above 0"
        )
    cells = {member.row.line: member.row[index].upper() for member in class_list.members}
    if set(cells.values()) == {"N/A"}:
        raise ValueError(f"has only N/A under {header[index]}. {UNPOSTED}")
    needed = {index, *sheets.find_columns(header, STUDENT_TITLES)}
    return GradeColumn(
        index,
        header[index],
        maximum,
        {line: NOT_TO_GRADE[cell] for line, cell in cells.items() if cell in NOT_TO_GRADE},
        ";" if class_list.separator == ";" else ",",
        tuple(column for column in range(len(header.cells)) if column not in needed),
        EXCUSED,
        (RENAMED_PAGES,),
        "Some grades include a late penalty. If Canvas has a late policy too, turn one of the two off first.",
    )


def _choose(titles: dict[int, str], assignment: str) -> int:
    """`hw8` is the column `Hw 8`, or else `Hw 8: Titanic`, or else the only one, unless that is `Hw 7`."""
    if not titles:
        raise ValueError("has no assignment's column. Publish the assignment in Canvas, and export again")
    wanted, numbers = squashed(assignment), _numbers(assignment)
    same = [index for index, title in titles.items() if squashed(title) == wanted]
    starting = [index for index, title in titles.items() if wanted in _beginnings(title)]
    only = [
        index
        for index, title in titles.items()
        if len(titles) == 1 and (not numbers or _numbers(title)[:1] in ([], numbers[:1]))
    ]
    if len(chosen := same or starting or only) != 1:
        raise ValueError(
            f"does not show which column is {assignment}: it has {', '.join(titles.values())}. "
            'Choose one with --column "TITLE"'
        )
    return chosen[0]


def _titled(titles: dict[int, str], header: Row, wanted: str) -> int:
    """By the title with Canvas's number, or without it. The number outlasts a change of title."""
    number = re.search(r"\([0-9]+\)$", wanted)
    chosen = [
        index
        for index, title in titles.items()
        if (number and header[index].endswith(number[0])) or squashed(title) == squashed(wanted)
    ]
    if len(chosen) != 1:
        shown = ", ".join(header[index] for index in chosen or titles)
        problem = "several columns" if chosen else "no column"
        raise ValueError(f'has {problem} titled “{wanted}”. Choose with --column "TITLE" from: {shown}')
    return chosen[0]


def _beginnings(title: str) -> set[str]:
    parts = words(title)
    return {"".join(parts[:end]) for end in range(1, len(parts))}


def _numbers(text: str) -> list[str]:
    return re.findall(r"[1-9][0-9]*", text)


# The REST API. canvasapi follows its pages, and is imported late because most runs need none of it.

COMMENT = "Your feedback is attached. Download it, and open it in a browser."


class _Session(GuardedSession):
    def send(self, request: requests.PreparedRequest, **options: Any) -> requests.Response:
        """Files are stored on other hosts. A redirect from there back to Canvas needs the token again."""
        if self.is_own(request.url or ""):
            request.headers["Authorization"] = f"Bearer {self.secret}"
        return super().send(request, **options)


class Canvas(Service):
    NAME = NAME
    HOW_TO_SIGN_IN = "Give a token. To make one, open {url}/profile/settings and choose “New Access Token”."
    CAN_EXCUSE = True

    def __init__(self, url: str, token: str, course: int = 0) -> None:
        from canvasapi.course import Course
        from canvasapi.requester import Requester

        super().__init__(url, token, course)
        self._requester = Requester(url, token)
        self._requester._session = self.session = _Session(
            url, token
        )  # canvasapi has no public way to set it.
        self._course = Course(self._requester, {"id": course})

    @classmethod
    def is_at(cls, url: str) -> bool:
        reply = GuardedSession(url).get(f"{url}/api/v1/users/self")
        return reply.status_code == 401 and "errors" in (json_in(reply) or ())

    @classmethod
    def token_from(cls, url: str, typed: str, ask_user: Callable[[], str]) -> str:
        return typed.strip()

    def courses(self) -> dict[int, str]:
        from canvasapi.course import Course
        from canvasapi.paginated_list import PaginatedList

        with self._asking():
            found = PaginatedList(Course, self._requester, "GET", "courses")
            return {each.id: each.name for each in found if hasattr(each, "name")}

    def activities(self) -> list[Activity]:
        with self._asking():
            return [
                _activity(vars(each))
                for each in self._course.get_assignments(override_assignment_dates=False)
            ]

    def penalises(self, activity: Activity) -> bool:
        from canvasapi.exceptions import ResourceDoesNotExist

        with self._asking():
            try:
                return bool(self._course.get_late_policy().late_submission_deduction_enabled)
            except ResourceDoesNotExist:
                return False

    def members(self, activity: Activity) -> list[Member]:
        with self._asking():
            users = [
                vars(each) for each in self._course.get_users(enrollment_type=["student"], include=["email"])
            ]
        assigned, members = self._submissions(activity, "group"), []
        for user in (each for each in users if str(each["id"]) in assigned):
            own, name = assigned[str(user["id"])], user["name"]
            ids = [str(user["id"]), *([ANONYMOUS + own["anonymous_id"]] if own.get("anonymous_id") else [])]
            group = own.get("group") or {}
            members.append(
                Member(
                    tuple(Account(NAME, each, name, each) for each in ids),
                    name,
                    tuple(filter(None, (user.get("sis_user_id"), user.get("login_id")))),
                    user.get("email") or "",
                    group.get("name") or "",
                    due=own.get("cached_due_date") or "",
                    group_id=str(group.get("id") or ""),
                )
            )
        return members

    def hand_ins(self, activity: Activity, members: Sequence[Member]) -> list[HandIn]:
        submissions, found = self._submissions(activity, "submission_history"), dict[object, HandIn]()
        for member in members:
            account, team = member.accounts[0], tuple[Account, ...]()
            if member.group_id:
                account = Account(GROUP, member.group_id, member.group, member.group_id)
                team = tuple(each.accounts[0] for each in members if each.group_id == member.group_id)
            for attempt in submissions.get(member.accounts[0].id, {}).get("submission_history", ()):
                if attempt.get("submitted_at"):
                    time, files = datetime.fromisoformat(attempt["submitted_at"]), _files(attempt)
                    # Each member of a group has a copy.
                    found.setdefault(
                        (account, tuple(each.version for each in files) or time),
                        HandIn(account, time, files, members=team),
                    )
        return sorted(found.values(), key=lambda each: each.time)

    def deadlines(
        self, activity: Activity, members: Sequence[Member], hand_ins: Sequence[HandIn]
    ) -> list[datetime | None]:
        return [datetime.fromisoformat(each.due) if each.due else None for each in members]

    def sharing_grades(self, activity: Activity, members: Sequence[Member]) -> list[list[Member]]:
        """As they are now. A submission has the group of its own day, and missing work has none."""
        from canvasapi.group import GroupCategory

        category = activity.settings.get("group_category_id")
        if not category or activity.settings.get("grade_group_students_individually"):
            return []
        with self._asking():
            groups = GroupCategory(self._requester, {"id": category}).get_groups()
            users = [{str(user.id) for user in group.get_users()} for group in groups]
        return [[each for each in members if each.accounts[0].id in ids] for ids in users]

    def fetch(self, file: RemoteFile) -> bytes:
        reply = self.session.get(file.url)
        if reply.status_code == 401 and "WWW-Authenticate" in reply.headers:
            raise self.signed_out()
        if not reply.ok:
            raise Refused(f"Canvas did not give {file.name} (HTTP {reply.status_code}).")
        return reply.content

    def posted(self, activity: Activity, member: Member, names: Collection[str] = ()) -> Posted:
        with self._asking():
            own = vars(
                self._assignment(activity).get_submission(
                    int(member.accounts[0].id), include=["submission_comments"]
                )
            )
        comments = sorted(own.get("submission_comments", ()), key=lambda each: each["id"])
        # The policy for missing work gives a grade with no grader.
        grade = grade_text(own.get("entered_score", own.get("score")))
        is_automatic = bool(grade) and own.get("grader_id", 0) is None
        return Posted(
            service.EXCUSED if own.get("excused") else "" if is_automatic else grade,
            {
                file.name: file
                for each in comments
                if each.get("author_id") != own["user_id"]
                for file in _files(each)
            },
            own.get("submitted_at") or "",
            is_graded_as_missing=is_automatic,
        )

    def post(self, activity: Activity, member: Member, posting: Posting) -> None:
        """A comment is added to those that are there. Each student has chosen how Canvas notifies them."""
        from canvasapi.submission import Submission
        from canvasapi.upload import Uploader

        user, change = member.accounts[0].id, dict[str, Any]()
        place = f"courses/{self.course}/assignments/{activity.id}/submissions/{user}/comments/files"
        with self._asking():
            uploaded = [Uploader(self._requester, place, page).start()[1] for page in posting.pages]
            if not all("id" in each for each in uploaded):
                raise Refused("Canvas did not take the page.")
            if uploaded:
                change["comment"] = {"text_comment": COMMENT, "file_ids": [each["id"] for each in uploaded]}
            if posting.grade is not None:
                change["submission"] = (
                    {"excuse": True} if posting.grade == service.EXCUSED else {"posted_grade": posting.grade}
                )
            ids = {"course_id": self.course, "assignment_id": activity.id, "user_id": user}
            Submission(self._requester, ids).edit(**change)

    def _assignment(self, activity: Activity) -> Any:
        from canvasapi.assignment import Assignment

        return Assignment(self._requester, {"id": activity.id, "course_id": self.course})

    def _submissions(self, activity: Activity, extra: str) -> dict[str, dict[str, Any]]:
        with self._asking():
            return {
                str(each.user_id): vars(each)
                for each in self._assignment(activity).get_submissions(include=[extra])
            }

    @contextmanager
    def _asking(self) -> Iterator[None]:
        from canvasapi.exceptions import CanvasException, InvalidAccessToken

        try:
            yield
        except InvalidAccessToken:
            raise self.signed_out() from None
        except (CanvasException, ValueError) as error:
            raise Refused(f"Canvas answered: {str(error).replace(self.token, '…'):.200}") from None


def _activity(settings: dict[str, Any]) -> Activity:
    by_points = settings.get("grading_type") not in ("pass_fail", "not_graded")
    hidden = "it shows grades and comments only once you post them" if settings.get("post_manually") else ""
    return Activity(
        settings["id"],
        settings["name"],
        (settings.get("points_possible") or 0) * by_points,
        datetime.fromisoformat(settings["due_at"]) if settings.get("due_at") else None,
        no_early_pages=hidden,
        hidden=hidden,
        settings=settings,
    )


def _files(holder: dict[str, Any]) -> tuple[RemoteFile, ...]:
    attachments = holder.get("attachments") or ()
    return tuple(
        RemoteFile(each["display_name"], each["url"], each["size"], str(each["id"])) for each in attachments
    )
