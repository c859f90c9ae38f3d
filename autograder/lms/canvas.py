"""Canvas: "Download Submissions", "Re-Upload Submissions", the gradebook export, and the REST API."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from statistics import median
from typing import Any

import requests

from autograder.base.names import squashed
from autograder.core.model import Account
from autograder.lms import interface, sheets
from autograder.lms.interface import Activity, ClassList, HandIn, Label, Member, Posted, Refused, RemoteFile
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


def read_labels(tops: interface.Tops, notebooks: Sequence[str]) -> dict[str, Label]:
    """Canvas's names are only words and numbers, so `ada_812345_2_titanic.ipynb` needs ruling out."""
    own_names = tuple(notebooks)

    def is_possible(label: Label, top: str) -> bool:
        is_file = "." in label.rest or tops[top][0].is_notebook
        return is_file and not f"{label.order}_{label.rest}".startswith(own_names)

    readings = {top: [each for each in _readings(top) if is_possible(each, top)] for top in tops}
    labels = _likeliest({top: each for top, each in readings.items() if each}, own_names)
    # An attachment id is one file's. It comes twice only where the members of a group each have a copy.
    contents = {top: tuple(file.checksum for file in tops[top]) for top, each in labels.items() if each.order}
    uploads = {(labels[top].order, labels[top].rest, content) for top, content in contents.items()}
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
    user, order = match["anon"] or match["user"], int(match["attachment"] or 0) or None
    account = Account(NAME, user, match["name"] or "", user, prefix)
    is_late = bool(match["late"] or match["late_anon"])
    return Label(account, match["file"] or match["page"], order, is_late=is_late)


def _readings(file_name: str) -> list[Label]:
    """`team_1_12_900_p.ipynb` is from user 1, or else from user 12 for the group `Team_1`."""
    if not (first := read_label(file_name)):
        return []
    name = f"{first.account.name}_{first.account.id}"
    if not file_name.startswith(f"{name}_") or not (second := read_label(file_name.removeprefix(name))):
        return [first]
    prefix = second.account.prefix and name + second.account.prefix
    for_group = replace(second, account=replace(second.account, name=name, prefix=prefix))
    return [first] if second.account.name else [first, for_group]


def _likeliest(readings: dict[str, list[Label]], notebooks: tuple[str, ...]) -> dict[str, Label]:
    """One class's attachment ids lie close together. Groups are numbered from 1, under one word."""
    certain = [each[0].order for each in readings.values() if len(each) == 1 and each[0].order]
    usual = math.log(median(certain)) if certain else 0
    senders = {(each[0].account.name, each[0].account.id) for each in readings.values()}
    numbers = Counter(name for name, _ in senders)

    def choose(first: Label, second: Label) -> Label:
        if usual and second.order:
            return min(first, second, key=lambda label: abs(math.log(label.order or 1) - usual))
        is_numbered = numbers[first.account.name] > 1 or second.rest.startswith(notebooks) or not second.order
        return second if is_numbered and int(first.account.id) < min(1000, first.order or 0) else first

    return {name: choose(*each) if each[1:] else each[0] for name, each in readings.items()}


def read_class_list(sheet: Sheet) -> ClassList | None:
    for position, header in enumerate(sheet.rows[:20]):
        user, group = sheets.find_column(header, ["ID"]), sheets.find_column(header, sheets.GROUP)
        ids = sheets.find_columns(header, ["SIS User ID", "SIS Login ID"])
        names = sheets.find_columns(header, ["Student", "FirstName", "LastName"])
        if user is None or not ids or not names:
            continue
        rows, members = sheet.rows[position + 1 :], []
        for row in rows:
            name, own = " ".join(row[each] for each in names), tuple(row[each] for each in ids if row[each])
            if row[user] and squashed(name) not in TEST_STUDENT:
                account = Account(NAME, row[user], name, row[user])
                members.append(Member((account,), name, own, group=row[group], row=row))
        first = next((index for index, row in enumerate(rows) if row[user]), len(rows))
        heading = (header, *rows[:first])
        return ClassList(NAME, tuple(members), False, (), heading, tuple(names), sheet.separator)
    return None


def grade_column(class_list: ClassList, assignment: str, title: str | None = None) -> interface.GradeColumn:
    header, *below = class_list.heading
    matches = (ASSIGNMENT_TITLE.fullmatch(header[index]) for index in range(len(header.cells)))
    titles = {index: match[1] for index, match in enumerate(matches) if match}
    index = _titled(titles, header, title) if title else _choose(titles, assignment)
    maximum = next((row[index] for row in below if parse_number(row[index])), None)
    if maximum is None:
        shown = f"it has “{below[-1][index] if below else ''}”, not a plain number above 0"
        raise ValueError(f"gives no Points Possible for {header[index]}: {shown}")
    cells = {member.row.line: member.row[index].upper() for member in class_list.members}
    if set(cells.values()) == {"N/A"}:
        raise ValueError(f"has only N/A under {header[index]}. {UNPOSTED}")
    needed = {index, *sheets.find_columns(header, STUDENT_TITLES)}
    return interface.GradeColumn(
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
    """By its title, or else the only one, unless that is `Hw 7` and ours is `hw8`."""
    if not titles:
        raise ValueError("has no assignment's column. Publish the assignment in Canvas, and export again")
    ours, theirs = (re.findall(r"[1-9][0-9]*", each)[:1] for each in (assignment, " ".join(titles.values())))
    only = list(titles) if len(titles) == 1 and (not ours or theirs in ([], ours)) else []
    if len(chosen := interface.titles_for(assignment, titles) or only) != 1:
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


# The REST API. canvasapi follows its pages, and is imported late because most runs need none of it.

COMMENT = "Your feedback is attached. Download it, and open it in a browser."


class _Session(interface.GuardedSession):
    def send(self, request: requests.PreparedRequest, **options: Any) -> requests.Response:
        """Files are stored on other hosts. A redirect from there back to Canvas needs the token again."""
        if self.is_own(request.url or ""):
            request.headers["Authorization"] = f"Bearer {self.secret}"
        return super().send(request, **options)


class Canvas(interface.Service):
    NAME = NAME
    HOW_TO_SIGN_IN = "Give a token. To make one, open {url}/profile/settings and choose “New Access Token”."
    CAN_EXCUSE = True

    def __init__(self, url: str, token: str, course: int = 0) -> None:
        from canvasapi.requester import Requester

        super().__init__(url, token, course)
        self._requester, self.session = Requester(url, token), _Session(url, token)
        self._requester._session = self.session  # canvasapi has no public way to set it.

    @classmethod
    def is_at(cls, url: str) -> bool:
        reply = interface.GuardedSession(url).get(f"{url}/api/v1/users/self")
        return reply.status_code == 401 and "errors" in (interface.json_in(reply) or ())

    def courses(self) -> dict[int, str]:
        return {each["id"]: each["name"] for each in self._list("courses") if "name" in each}

    def activities(self) -> list[Activity]:
        found = self._list(f"courses/{self.course}/assignments", override_assignment_dates=False)
        return [_activity(each) for each in found]

    def penalises(self, activity: Activity) -> bool:
        from canvasapi.exceptions import ResourceDoesNotExist

        with self._asking(), suppress(ResourceDoesNotExist):
            policy = self._requester.request("GET", f"courses/{self.course}/late_policy").json()
            return bool(policy["late_policy"]["late_submission_deduction_enabled"])
        return False

    def members(self, activity: Activity) -> list[Member]:
        wanted = {"enrollment_type": ["student"], "include": ["email"]}
        users = self._list(f"courses/{self.course}/search_users", **wanted)
        assigned = self._submissions(activity, "group")

        def member(user: dict[str, Any], own: dict[str, Any]) -> Member:
            ids = [str(user["id"]), *([ANONYMOUS + own["anonymous_id"]] if own.get("anonymous_id") else [])]
            group = own.get("group") or {}
            return Member(
                tuple(Account(NAME, each, user["name"], each) for each in ids),
                user["name"],
                tuple(filter(None, (user.get("sis_user_id"), user.get("login_id")))),
                user.get("email") or "",
                group.get("name") or "",
                due=own.get("cached_due_date") or "",
                group_id=str(group.get("id") or ""),
            )

        return [member(user, own) for user in users if (own := assigned.get(str(user["id"])))]

    def hand_ins(self, activity: Activity, members: Sequence[Member]) -> list[HandIn]:
        submissions, found = self._submissions(activity, "submission_history"), dict[object, HandIn]()
        for member in members:
            account, team = member.accounts[0], tuple[Account, ...]()
            if member.group_id:
                account = Account(GROUP, member.group_id, member.group, member.group_id)
                team = tuple(each.accounts[0] for each in members if each.group_id == member.group_id)
            for attempt in submissions.get(member.id, {}).get("submission_history", ()):
                if attempt.get("submitted_at"):
                    time, files = datetime.fromisoformat(attempt["submitted_at"]), _files(attempt)
                    content = tuple(each.version for each in files) or time  # Each member has a copy.
                    found.setdefault((account, content), HandIn(account, time, files, members=team))
        return sorted(found.values(), key=lambda each: each.time)

    def sharing_grades(self, activity: Activity, members: Sequence[Member]) -> list[list[Member]]:
        """As they are now. A submission has the group of its own day, and missing work has none."""
        category = activity.settings.get("group_category_id")
        if not category or activity.settings.get("grade_group_students_individually"):
            return []
        groups = self._list(f"group_categories/{category}/groups")
        users = ({str(each["id"]) for each in self._list(f"groups/{group['id']}/users")} for group in groups)
        return [[each for each in members if each.id in ids] for ids in users]

    def fetch(self, file: RemoteFile) -> bytes:
        reply = self.session.get(file.url)
        if reply.status_code == 401 and "WWW-Authenticate" in reply.headers:
            raise self.signed_out()
        if not reply.ok:
            raise Refused(f"Canvas did not give {file.name} (HTTP {reply.status_code}).")
        return reply.content

    def posted(self, activity: Activity, member: Member, pages: Sequence[Path]) -> Posted:
        own, comments = self._with_comments(activity, member)
        # The policy for missing work gives a grade with no grader.
        grade = interface.grade_text(own.get("entered_score", own.get("score")))
        is_automatic = bool(grade) and own.get("grader_id", 0) is None
        grade = interface.EXCUSED if own.get("excused") else "" if is_automatic else grade
        files = {file.name: file for each in comments for file in _files(each)}
        return Posted(grade, files, own.get("submitted_at") or "", is_graded_as_missing=is_automatic)

    def post(self, activity: Activity, member: Member, posting: interface.Posting) -> None:
        """Pages go in a comment. Each student has chosen how Canvas notifies them."""
        from canvasapi.upload import Uploader

        place, change = f"{self._place(activity)}/{member.id}", dict[str, Any]()
        if posting.pages:
            uploads = (Uploader(self._requester, f"{place}/comments/files", each) for each in posting.pages)
            with self._asking():
                ids = [each.start()[1].get("id") for each in uploads]
            if not all(ids):
                raise Refused("Canvas did not take the page.")
            change["comment"] = {"text_comment": COMMENT, "file_ids": ids}
            # Our earlier comment is deleted first, so that after a failure the pages are sent again.
            for each in self._with_comments(activity, member)[1]:
                if each.get("comment") == COMMENT and posting.replaced & {file.name for file in _files(each)}:
                    self._ask("DELETE", f"{place}/comments/{each['id']}")
        if posting.grade == interface.EXCUSED:
            change["submission"] = {"excuse": True}
        elif posting.grade is not None:
            change["submission"] = {"posted_grade": posting.grade}
        self._ask("PUT", place, **change)

    def _place(self, activity: Activity) -> str:
        return f"courses/{self.course}/assignments/{activity.id}/submissions"

    def _submissions(self, activity: Activity, extra: str) -> dict[str, dict[str, Any]]:
        return {str(each["user_id"]): each for each in self._list(self._place(activity), include=[extra])}

    def _with_comments(self, activity: Activity, member: Member) -> tuple[Any, list[Any]]:
        """A submission, and the comments that others made on it, the latest last."""
        own = self._ask("GET", f"{self._place(activity)}/{member.id}", include=["submission_comments"])
        comments = sorted(own.get("submission_comments", ()), key=lambda each: each["id"])
        return own, [each for each in comments if each.get("author_id") != own["user_id"]]

    def _ask(self, method: str, path: str, **form: object) -> Any:
        from canvasapi.util import combine_kwargs

        with self._asking():
            return self._requester.request(method, path, _kwargs=combine_kwargs(**form)).json()

    def _list(self, path: str, **form: object) -> list[dict[str, Any]]:
        from canvasapi.paginated_list import PaginatedList
        from canvasapi.util import combine_kwargs

        with self._asking():
            query = combine_kwargs(**form)
            return list(PaginatedList(lambda _, item: item, self._requester, "GET", path, _kwargs=query))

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
    maximum = (settings.get("points_possible") or 0) if by_points else 0
    due = datetime.fromisoformat(settings["due_at"]) if settings.get("due_at") else None
    hidden = "it shows grades and comments only once you post them" if settings.get("post_manually") else ""
    return Activity(settings["id"], settings["name"], maximum, due, "", hidden, hidden, settings)


def _files(holder: dict[str, Any]) -> tuple[RemoteFile, ...]:
    files = holder.get("attachments") or ()
    return tuple(
        RemoteFile(each["display_name"], each["url"], each["size"], str(each["id"])) for each in files
    )
