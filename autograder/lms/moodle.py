"""Moodle: "Download all submissions", the grading worksheet, the feedback zip, and the web service."""

import base64
import html
import json
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote, urlencode

import requests

from autograder.base.errors import CourseError
from autograder.base.names import listing, safe_name, squashed
from autograder.core.model import Account
from autograder.lms import interface, sheets
from autograder.lms.interface import Activity, ClassList, HandIn, Label, Member, Posted, Refused, RemoteFile
from autograder.lms.sheets import Row, Sheet, find_column, find_columns, parse_number

NAME = "Moodle"
USER = "Moodle user"  # The system of the ids that last. Only the web service shows them.
# The number is a participant's in this one assignment, or a group's. The default group has none.
FILE_NAME = re.compile(
    r"(?P<name>.*?)(?:_(?P<number>[0-9]+))?_assignsubmission_[a-z0-9]+(?:_(?P<rest>.*))?", re.DOTALL
)
IDENTIFIER = re.compile(r"(?P<word>[^\d,;]+?) ?(?P<number>[0-9]+)")
PARTICIPANT = re.compile("participante?|teilnehmerin|參與者|参与者|参加者|deelnemer|участник")  # Squashed.
IDENTIFIER_TITLES = ("Identifier", "識別碼", "标识符")
GRADE_TITLES = ("Grade", "成績", "成绩")
STATUS_TITLES = ("Status", "狀態", "状态", "Статус", "Estado", "Statut", "Stato", "ステータス")
NO = {"no", "否", "nein", "non", "nee", "nej", "nei", "ei", "não", "nie", "нет", "いいえ", "아니오"}
DATE = re.compile(r".{0,40}(\d{4}.{0,30}\d[:.h]\d\d|\d:\d\d.{0,40}\d{4}).{0,20}")
ADVICE = (
    "In Moodle, upload worksheet.csv before feedback.zip. If the assignment grants new attempts "
    "automatically, upload feedback.zip first, as a grade opens an empty attempt.",
    "For every upload of grades but the very first, and after any feedback, download a new worksheet and "
    "tick “Allow updating records that have been modified more recently”. "
    "Otherwise Moodle may update 0 grades.",
)
NO_TIMES = (
    "The worksheet does not show which column is “Last modified (submission)”, so it gives no times. "
    "Download it again, and leave its columns as they are."
)


def read_labels(tops: interface.Tops) -> dict[str, Label]:
    labels = {name: label for name in tops if (label := read_label(name))}
    accounts = [label.account for label in labels.values()]
    if len({each.name for each in accounts}) == 1 and len({each.id for each in accounts}) > 2:
        # Blind marking, in any language.
        return {name: replace(each, account=replace(each.account, name="")) for name, each in labels.items()}
    return labels


def read_label(file_name: str) -> Label | None:
    if not (match := FILE_NAME.fullmatch(file_name)):
        return None
    name, rest, number = match["name"], match["rest"] or "", match["number"]
    # Moodle takes no file back without a number.
    prefix = "" if not number else file_name.removesuffix(rest) if rest else f"{file_name}/"
    shown = "" if PARTICIPANT.fullmatch(squashed(name)) else name
    # The zip dates a file by its upload or by the download. Either way, a later date is later work.
    return Label(Account(NAME, number or name, shown, number or name, prefix), rest, is_ordered_by_date=True)


def feedback_prefix(account: Account) -> str:
    """Moodle reads the number between the first two underscores."""
    name = safe_name(account.name or "Participant").replace("_", " ")
    return f"{name}_{account.id}_assignsubmission_file_/"


def read_class_list(sheet: Sheet) -> ClassList | None:
    """A worksheet is in the site's language, so it is known by its ids and the order of its columns.

    The order: identifier, [name, other fields], status, [dates], [group], [marker], grade, maximum,
    [workflow], can be changed, time of submission, [online text], time of grading, [comments].
    """
    titled = [row for row in sheet.rows[:20] if find_columns(row, IDENTIFIER_TITLES)]
    for header in titled or sheet.rows[:20]:
        if not (below := [row for row in sheet.rows if row.line > header.line]):
            continue
        known = (column for column in range(len(below[0].cells)) if _is_participant(below[0][column]))
        identifier = find_column(header, IDENTIFIER_TITLES, known) or 0
        found = {row: match for row in below if (match := IDENTIFIER.fullmatch(row[identifier]))}
        if not found or not (titled or (below[0] in found and not IDENTIFIER.fullmatch(header[0]))):
            continue
        word = next(iter(found.values()))["word"]
        rows = tuple(row for row, match in found.items() if match["word"] == word)
        maximum, first = _maximum_column(rows), rows[0][identifier]
        is_no_roster = titled or " " in first or _time_columns(rows, maximum)
        if _is_participant(first) or (len(header.cells) >= 7 and maximum is not None and is_no_roster):
            return _class_list(sheet, header, rows, identifier)
    return None


def grade_column(class_list: ClassList, assignment: str, title: str | None = None) -> interface.GradeColumn:
    """A worksheet has one column of grades, so neither the assignment nor a title is needed to find it."""
    header, rows = class_list.heading[0], tuple(member.row for member in class_list.members)
    grade, maximum = _grade_and_maximum(header, rows)
    maxima = {parse_number(row[maximum]) for row in rows}
    if maximum is None or not any(maxima):
        raise ValueError("has no maximum grade. In Moodle, set the grade type to Point and download it again")
    if len(maxima) > 1:
        shown = listing(sorted({f"“{row[maximum]}”" for row in rows}), 3)
        raise ValueError(f"has rows with different maximum grades: {shown}. Download it again")
    if grade is None:
        grade = maximum - 1
        if any(row[grade] and parse_number(row[grade]) is None for row in rows):
            raise ValueError("has no column of grades before its maximum grade. Download it again")
    # The marking workflow's column may stand between the maximum and "Grade can be changed".
    changeable = find_columns(header, ["Grade can be changed"]) or [maximum + 1, maximum + 2]
    locked = {row.line: "locked in Moodle" for row in rows if {row[each].lower() for each in changeable} & NO}
    return interface.GradeColumn(grade, header[grade], rows[0][maximum], locked, advice=ADVICE)


def _is_participant(cell: str) -> bool:
    return bool((match := IDENTIFIER.fullmatch(cell)) and PARTICIPANT.fullmatch(squashed(match["word"])))


def _class_list(sheet: Sheet, header: Row, rows: tuple[Row, ...], identifier: int) -> ClassList:
    """Each column is known by its title, or else by its place or its contents."""
    _, maximum = _grade_and_maximum(header, rows)
    ids = find_columns(header, (*sheets.STUDENT_NUMBER, *sheets.LOGIN))
    email = find_column(header, sheets.EMAIL, sheets.columns_holding(rows, sheets.EMAIL_ADDRESS))
    has_names = identifier + 1 != email and _holds_names(rows, identifier + 1, maximum, email)
    name = find_column(header, sheets.FULL_NAME, [identifier + 1] if has_names else ())
    group = find_column(header, sheets.GROUP)
    # The status may be there too, and is told from a group by the names in the download.
    before_grade = range(max(identifier + 2, maximum - 3), maximum - 1) if maximum and group is None else ()
    maybe_groups = [each for each in before_grade if each not in (name, email, *ids)]
    # Moodle joins the parts of a status with dashes.
    dashes = Counter(column for row in rows for column in range(len(row.cells)) if row[column].endswith(" -"))
    status = find_column(header, STATUS_TITLES, [column for column, _ in dashes.most_common(1)])
    # The times are in their places only if nobody has moved the columns.
    times = _time_columns(rows, maximum) if identifier == 0 else []
    submitted = find_column(header, ["Last modified (submission)"], times if len(times) > 1 else ())
    # Where some student has an override, three dates follow the status: from, due and cut-off.
    places = [status + 2] if status is not None and (maximum or 0) - status >= 5 else []
    dated = [each for each in places if any(DATE.fullmatch(row[each]) for row in rows)]
    due = find_column(header, ["Due date"], dated)

    def member(row: Row) -> Member:
        number = re.findall(r"[0-9]+", row[identifier])[-1]
        state, *details = re.split(r" -(?= |$)", row[status])
        # Only an extension has a date: "Extension granted until: Saturday, 5 December 2026, 11:59 PM".
        extensions = (re.sub(r"^\D*?[:：]", "", each).strip() for each in details if DATE.search(each[:200]))
        return Member(
            (Account(NAME, number, row[name], number),),
            row[name],
            tuple(filter(None, (row[each] for each in ids))),
            row[email],
            row[group],
            tuple(row[each] for each in maybe_groups),
            row[submitted].strip("-"),
            next(extensions, row[due].strip("-")),
            # Only "Draft (not submitted)" has brackets, and its translations keep them.
            is_draft=bool(re.search(r"[(（].+[)）]", state[:200])),
            row=row,
        )

    typed = tuple(column for column in (name, email, group, *ids) if column is not None)
    remarks = (NO_TIMES,) if submitted is None else ()
    return ClassList(NAME, tuple(map(member, rows)), True, remarks, (header,), typed, sheet.separator)


def _holds_names(rows: tuple[Row, ...], column: int, maximum: int | None, email: int | None) -> bool:
    """Under blind marking the status stands here instead, and it has few values."""
    different = len({row[column] for row in rows})
    has_room = maximum is not None and maximum - column >= 3
    return email is not None or different > max(3, len(rows) / 2) or (has_room and different == len(rows) > 1)


def _grade_and_maximum(header: Row, rows: tuple[Row, ...]) -> tuple[int | None, int | None]:
    grade, maximum = find_column(header, GRADE_TITLES), find_column(header, ["Maximum grade"])
    if maximum is None:
        maximum = _maximum_column(rows) if grade is None else grade + 1
    return grade, maximum


def _maximum_column(rows: tuple[Row, ...]) -> int | None:
    """The last column with one number in most rows and times after it, or else with one number in all."""
    found = []
    for column in range(2, len(rows[0].cells)):
        [(cell, count)] = Counter(row[column] for row in rows).most_common(1)
        has_times = parse_number(cell) and 2 * count > len(rows) and _time_columns(rows, column)
        if has_times or (parse_number(cell) and count == len(rows)):
            found.append((bool(has_times), column))
    return max(found)[1] if found else None


def _time_columns(rows: tuple[Row, ...], maximum: int | None) -> list[int]:
    """Those after the maximum grade in which most cells are a date, or Moodle's dash for none."""
    return [
        column
        for column in (range(maximum + 2, maximum + 6) if maximum else ())
        if 2 * sum(row[column] == "-" or bool(DATE.fullmatch(row[column])) for row in rows) > len(rows)
    ]


# The web service of Moodle's mobile app, which any teacher may use.

APP = "moodle_mobile_app"
NO_SERVICE = "This Moodle's mobile web service is off. Ask its administrator, or use the files."
FILTERED = (
    "Moodle hides some students' deadlines, because your table of submissions for “{}” has a filter. "
    "Open that table in Moodle, clear its filters, and run this again."
)
Json = Mapping[str, Any]


class _Failure(Refused):
    def __init__(self, code: str, message: str) -> None:
        super().__init__(f"Moodle answered: {message}")
        self.code = code


class Moodle(interface.Service):
    NAME = NAME
    HOW_TO_SIGN_IN = (
        "Give your password, or a token. With single sign-on, sign in to Moodle, open\n"
        f"  {{url}}/admin/tool/mobile/launch.php?service={APP}&passport=1&confirmed=1\n"
        "and give the address of the link on that page, which starts with moodlemobile://"
    )

    def __init__(self, url: str, token: str, course: int = 0) -> None:
        super().__init__(url, token, course)
        # These are slow to ask for and seldom change, and `course watch` pulls many times.
        self._overridden: dict[tuple[Activity, str], datetime | None] = {}
        self._id_numbers: dict[int, str] = {}
        self._earlier: dict[int, list[Json]] = {}

    @classmethod
    def is_at(cls, url: str) -> bool:
        answer = interface.json_in(interface.GuardedSession(url).post(f"{url}/login/token.php"))
        return isinstance(answer, dict) and "errorcode" in answer

    @classmethod
    def token_from(cls, url: str, typed: str, ask_user: Callable[[], str]) -> str:
        if link := re.search(r"://token=(\S+)", typed):
            with suppress(ValueError, IndexError):
                return base64.b64decode(unquote(link[1]) + "==").decode().split(":::")[1]
            raise CourseError("That link is cut short or damaged. Copy its whole address.")
        if re.fullmatch(r"[0-9a-f]{32}", typed.strip()):
            return typed.strip()
        form = {"username": ask_user(), "password": typed, "service": APP}
        reply = interface.GuardedSession(url, typed).post(f"{url}/login/token.php", form)
        answer = interface.json_in(reply) or {}
        if answer.get("errorcode") in ("servicenotavailable", "enablewsdescription"):
            raise CourseError(NO_SERVICE)
        if "token" not in answer:
            raise CourseError(f"Moodle did not sign you in: {answer.get('error', 'it gave no reason')}")
        return str(answer["token"])

    def courses(self) -> dict[int, str]:
        found = self._call("core_enrol_get_users_courses", userid=self._own_id, returnusercount=0)
        return {each["id"]: html.unescape(each["fullname"]) for each in found}

    def activities(self) -> list[Activity]:
        found = self._call("mod_assign_get_assignments", **{"courseids[0]": self.course})["courses"]
        if not found:
            again = "Run `course connect` again."
            raise CourseError(f"You are not enrolled in Moodle's course {self.course}. {again}")
        return [_activity(each) for each in found[0]["assignments"]]

    def penalises(self, activity: Activity) -> bool:
        return bool(activity.settings.get("gradepenalty"))  # Since Moodle 5.0.

    def members(self, activity: Activity) -> list[Member]:
        form = {"assignid": activity.id, "groupid": 0, "filter": "", "onlyids": 1, "includeenrolments": 0}
        active = self._call("mod_assign_list_participants", **form)
        fields = {"options[0][name]": "userfields", "options[0][value]": "id,fullname,idnumber,email"}
        users = self._call("core_enrol_get_enrolled_users", courseid=self.course, **fields)
        enrolled = {each["id"]: each for each in users}
        people = {each["id"]: each | enrolled.get(each["id"], {}) for each in active}
        if people.keys() - self._id_numbers.keys():
            self._id_numbers = {user: each.get("idnumber") or "" for user, each in people.items()}
            with suppress(Refused):  # By default, only the gradebook shows them.
                for each in [] if all(self._id_numbers.values()) else self._gradebook():
                    self._id_numbers[each["userid"]] = each.get("useridnumber") or ""
        is_team = activity.settings["teamsubmission"]  # Then the numbers in a download are the groups'.
        mappings = [] if is_team else self._rows("get_user_mappings", activity, "mappings")
        numbers = {each["userid"]: str(each["id"]) for each in mappings}

        def member(user: int, person: Json) -> Member:
            name, ids = html.unescape(person["fullname"]), {USER: str(user), NAME: numbers.get(user)}
            return Member(
                tuple(Account(system, number, name, number) for system, number in ids.items() if number),
                name,
                tuple(filter(None, [self._id_numbers[user].strip()])),
                person.get("email", ""),
                html.unescape(person.get("groupname", "")),
                group_id=str(person.get("groupid", "")),
            )

        return [member(user, person) for user, person in people.items()]

    def hand_ins(self, activity: Activity, members: Sequence[Member]) -> list[HandIn]:
        is_team, by_owner, found = activity.settings["teamsubmission"], defaultdict(list), []
        for member in members:
            by_owner[(member.group_id or "0") if is_team else member.id].append(member)
        for row in self._rows("get_submissions", activity, "submissions"):
            # A team's files are in a row of user 0. Each member also has an empty one.
            team = by_owner[str(row["groupid" if is_team else "userid"])]
            if not team or (is_team and row["userid"]):
                continue
            if row["attemptnumber"] and row["id"] not in self._earlier:
                attempts = self._status(activity, team[0]).get("previousattempts", ())
                self._earlier[row["id"]] = [each["submission"] for each in attempts if "submission" in each]
            for each in (*self._earlier.get(row["id"], ()), row):
                files, is_draft = _files(each, each["timemodified"]), each["status"] == "draft"
                if each["status"] == "submitted" or (files and is_draft):
                    time = datetime.fromtimestamp(each["timemodified"], UTC)
                    own = HandIn(team[0].accounts[0], time, tuple(files), is_draft)
                    found.append(_as_teams(own, team) if is_team else own)
        return sorted(found, key=lambda each: each.time)

    def with_deadlines(self, activity: Activity, members: list[Member]) -> list[Member]:
        flags = self._rows("get_user_flags", activity, "userflags")
        extensions = {str(each["userid"]): _moment(each["extensionduedate"]) for each in flags}
        dues = {each: extensions.get(each.id) or self._due_with_overrides(activity, each) for each in members}
        return [replace(each, due=due.isoformat()) if due else each for each, due in dues.items()]

    def _due_with_overrides(self, activity: Activity, member: Member) -> datetime | None:
        """It costs a request for each student, so it is not asked before the class is due, nor twice."""
        if activity.due and datetime.now(UTC) <= activity.due:
            return activity.due
        if (key := (activity, member.id)) not in self._overridden:
            form = {"assignid": activity.id, "userid": member.id, "embeduser": 0}
            try:
                self._overridden[key] = _moment(self._call("mod_assign_get_participant", **form)["duedate"])
            except _Failure as failure:
                if failure.code == "userisfilteredout":
                    raise CourseError(FILTERED.format(activity.title)) from None
                raise
        return self._overridden[key]

    def fetch(self, file: RemoteFile) -> bytes:
        reply = self.session.post(file.url, {"token": self.token})
        # An error comes as JSON with the status 200, and a notebook does too.
        if not reply.ok or ("Content-Disposition" not in reply.headers and not reply.history):
            self._answer(reply)
            raise Refused(f"Moodle did not give {file.name}.")
        return reply.content

    def posted(self, activity: Activity, member: Member, pages: Sequence[Path]) -> Posted:
        user, status = int(member.id), self._status(activity, member)
        last, feedback = status.get("lastattempt", {}), status.get("feedback", {})
        submission = last.get("teamsubmission") or last.get("submission") or {}
        row, files, grader = feedback.get("grade"), _files(feedback), 0
        items = (each for report in self._gradebook(userid=user) for each in report["gradeitems"])
        by_activity = {each["iteminstance"]: each for each in items if each.get("itemmodule") == "assign"}
        item = by_activity.get(activity.id, {})
        if not feedback and activity.settings["markingworkflow"]:
            row = {each["userid"]: each for each in self._rows("get_grades", activity, "grades")}.get(user)
            if row:
                files, grader = self._unlisted_files(activity, row["id"], pages), row["grader"]
        earlier = sorted(status.get("previousattempts", ()), key=lambda each: -each["attemptnumber"])
        is_submitted = submission.get("status") == "submitted"
        is_reopened = bool(earlier) and not is_submitted
        if is_reopened and not files:
            files = _files({"plugins": earlier[0].get("feedbackplugins", ())})
        rows = filter(None, (row, *(each.get("grade") for each in earlier)))
        points = (float(each.get("grade") or -1) for each in rows)
        latest = next((each for each in points if each >= 0), None)
        grade = interface.grade_text(item.get("graderaw") if item.get("gradeisoverridden") else latest)
        uses_attempt = is_reopened and activity.settings["attemptreopenmethod"] != "manual"
        locks = {
            "as the grade is locked in Moodle": item.get("gradeislocked"),
            "as the grade is overridden in Moodle's gradebook": item.get("gradeisoverridden"),
            "as a grade would use up the new attempt that is open": uses_attempt,
            "as another marker has begun in Moodle": grader > 0 and grader != self._own_id,
        }
        harms = {
            "as it would clear the grade of an earlier attempt": earlier and grade,
            "as the grade item is hidden in Moodle, which hides feedback too": item.get("gradeishidden"),
        }
        locked, harm = (next((text for text in each if each[text]), "") for each in (locks, harms))
        handed_in = str(submission["timemodified"]) if is_submitted else "earlier" if earlier else ""
        return Posted(grade, {file.name: file for file in files}, handed_in, locked, harm, grader > 0)

    def post(self, activity: Activity, member: Member, posting: interface.Posting) -> None:
        # What the form leaves out is kept: the grade, the comment and the workflow's state.
        form: dict[str, object] = {"attemptnumber": -1, "applytoall": 0}
        if posting.grade is not None:
            form["grade"] = posting.grade
        notifies = posting.notify and activity.settings["sendstudentnotifications"]
        form["sendstudentnotifications"] = 1 if notifies else 0
        if posting.pages:  # New files replace all the old ones, so those that must stay go up again.
            old = posting.posted.files
            contents = {name: self.fetch(old[name]) for name in sorted(old.keys() - posting.replaced)}
            contents |= {page.name: page.read_bytes() for page in posting.pages}
            form[f"files_{member.id}_filemanager"] = self._upload(contents)
        grading = {"userid": member.id, "jsonformdata": json.dumps(urlencode(form))}
        if self._call("mod_assign_submit_grading_form", assignmentid=activity.id, **grading):
            question = "Is the assignment marked by a rubric or a marking guide?"
            raise Refused(f"Moodle could not save it. {question}")

    def _upload(self, contents: Mapping[str, bytes]) -> int:
        url, item = f"{self.url}/webservice/upload.php", 0
        for path, content in contents.items():
            folder, _, name = f"/{path}".rpartition("/")
            form = {"token": self.token, "itemid": item, "filepath": f"{folder}/"}
            reply = self.session.post(url, form, files={"file_1": (name, content)})
            # Past PHP's own limit, Moodle gets no token either.
            is_past_php = "missingparam" in reply.text or reply.status_code == 413
            if is_past_php or "itemid" not in (saved := self._answer(reply)[0]):
                raise Refused(f"{name} is larger than this Moodle accepts.")
            item = saved["itemid"]
        return item

    def _unlisted_files(self, activity: Activity, grade_id: int, pages: Sequence[Path]) -> list[RemoteFile]:
        """Moodle lists no feedback until a workflow releases it, but gives a teacher a file by name."""
        module = {"options[0][name]": "cmid", "options[0][value]": activity.settings["cmid"]}
        sections = self._call("core_course_get_contents", courseid=self.course, **module)
        context = next(each["contextid"] for section in sections for each in section["modules"])
        folder = f"{self.url}/webservice/pluginfile.php/{context}/assignfeedback_file/feedback_files"
        found = []
        for page in pages:
            with suppress(Refused):
                file = RemoteFile(page.name, f"{folder}/{grade_id}/{quote(page.name)}", 0)
                found.append(replace(file, size=len(self.fetch(file))))
        return found

    @cached_property
    def _own_id(self) -> int:
        return int(self._call("core_webservice_get_site_info")["userid"])

    def _status(self, activity: Activity, member: Member) -> Any:
        return self._call("mod_assign_get_submission_status", assignid=activity.id, userid=member.id)

    def _gradebook(self, **user: int) -> Any:
        return self._call("gradereport_user_get_grade_items", courseid=self.course, **user)["usergrades"]

    def _rows(self, function: str, activity: Activity, key: str) -> list[Json]:
        answer = self._call(f"mod_assign_{function}", **{"assignmentids[0]": activity.id})
        if any(str(each["warningcode"]) == "1" for each in answer["warnings"]):
            raise CourseError(f"Moodle does not let you grade “{activity.title}”.")
        return [row for each in answer["assignments"] for row in each[key]]

    def _call(self, function: str, **form: object) -> Any:
        form |= {"wstoken": self.token, "wsfunction": function, "moodlewsrestformat": "json"}
        return self._answer(self.session.post(f"{self.url}/webservice/rest/server.php", form))

    def _answer(self, reply: requests.Response) -> Any:
        if (answer := interface.json_in(reply)) is None:
            raise interface.unavailable(f"Moodle's web service gave no answer (HTTP {reply.status_code})")
        code = answer.get("errorcode") if isinstance(answer, dict) else None
        if code in ("invalidtoken", "accessexception"):
            raise self.signed_out()
        if code == "sitemaintenance":
            raise interface.unavailable("Moodle is under maintenance")
        if code:
            raise _Failure(code, str(answer.get("message") or answer.get("error")).replace(self.token, "…"))
        return answer


def _activity(settings: Json) -> Activity:
    configs = {(each["subtype"], each["plugin"], each["name"]): each["value"] for each in settings["configs"]}
    has_files = configs.get(("assignfeedback", "file", "enabled")) == "1"
    no_pages = "" if has_files else "its feedback type “Feedback files” is off"
    no_early_pages, hidden = no_pages, ""
    if settings["markingworkflow"]:
        hidden = "its marking workflow shows nothing until you release it"
        no_early_pages = no_pages or hidden
    elif settings["blindmarking"] and not settings["revealidentities"]:
        hidden = "its grades wait until you reveal the identities"
    if settings["attemptreopenmethod"] == "automatic" and settings["maxattempts"] != 1:
        no_early_pages = "it grants attempts automatically, so each page would use one up"
    title, maximum = html.unescape(settings["name"]), max(settings["grade"], 0)
    due = _moment(settings["duedate"])
    return Activity(settings["id"], title, maximum, due, no_pages, no_early_pages, hidden, settings)


def _as_teams(hand_in: HandIn, team: Sequence[Member]) -> HandIn:
    first, members = team[0], tuple(each.accounts[0] for each in team)
    if first.group_id:
        account = Account(NAME, first.group_id, first.group, first.group_id)
        return replace(hand_in, account=replace(account, prefix=feedback_prefix(account)), members=members)
    doubt = "Moodle shares this work among all who have no group. It does not say who wrote it."
    account = Account(NAME, "Default group", "Default group", "Default group")
    return replace(hand_in, account=account, members=members, doubt=doubt if team[1:] else "")


def _files(holder: Json, version: int = 0) -> list[RemoteFile]:
    plugins = (each for each in holder.get("plugins", ()) if each["type"] == "file")
    found = []
    for area in (area for each in plugins for area in each.get("fileareas", ())):
        for file in area.get("files", ()):
            name, url = (file["filepath"] + file["filename"]).lstrip("/"), file["fileurl"]
            found.append(RemoteFile(name, url, file["filesize"], f"{url} {file['timemodified']} {version}"))
    return found


def _moment(seconds: int | None) -> datetime | None:
    return datetime.fromtimestamp(seconds, UTC) if seconds else None
