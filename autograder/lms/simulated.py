"""A simulated Moodle on loopback, for the demo, the tests and the benchmark.

It has the functions that the connection uses, and like Moodle it reports success for writes that it drops.
"""

import json
import secrets
import threading
import time
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime, tzinfo
from email.parser import BytesParser
from email.policy import HTTP
from http.server import BaseHTTPRequestHandler, HTTPServer
from itertools import count
from pathlib import Path
from typing import Any, Self
from urllib.parse import parse_qsl, quote, unquote

from autograder.base.files import write_whole
from autograder.lms.sheets import BOM, csv_line

NAME, COURSE, TEACHER, FIRST_PARTICIPANT = "Moodle", 7, 19, 4701
DEFAULTS = {
    **dict.fromkeys(("duedate", "teamsubmission", "blindmarking", "revealidentities", "markingworkflow"), 0),
    **{"grade": 10, "sendstudentnotifications": 1, "attemptreopenmethod": "untilpass", "maxattempts": 1},
}
WORKSHEET_COLUMNS = (
    *("Identifier", "Full name", "Email address", "Status", "Grade", "Maximum Grade", "Grade can be changed"),
    *("Last modified (submission)", "Last modified (grade)", "Feedback comments"),
)
Form = Mapping[str, Any]
Reply = tuple[int, dict[str, str], bytes]
_ids = count(100)


@dataclass
class SimulatedUser:
    id: int
    name: str
    email: str
    id_number: str = ""
    group: tuple[int, str] | None = None
    is_active: bool = True


@dataclass
class SimulatedWork:
    files: Mapping[str, bytes]
    time: int
    status: str = "submitted"
    id: int = field(default_factory=_ids.__next__)


@dataclass
class SimulatedMark:
    grade: float = -1
    grader: int = TEACHER
    files: dict[str, bytes] = field(default_factory=dict)
    id: int = field(default_factory=_ids.__next__)


@dataclass
class SimulatedActivity:
    id: int
    settings: dict[str, Any]
    work: dict[int, list[SimulatedWork]] = field(default_factory=dict)  # By user, or with teams by group.
    marks: dict[tuple[int, int], SimulatedMark] = field(default_factory=dict)  # By user and attempt.
    participants: dict[int, int] = field(default_factory=dict)  # All that follow are by user.
    extensions: dict[int, int] = field(default_factory=dict)
    overrides: dict[int, int] = field(default_factory=dict)
    locked: set[int] = field(default_factory=set)
    filtered_out: set[int] = field(default_factory=set)
    has_rubric: bool = False
    takes_files: bool = True
    max_bytes: int = 10**8

    def owner(self, user: SimulatedUser) -> int:
        return (user.group or [0])[0] if self.settings["teamsubmission"] else user.id

    def attempts(self, user: SimulatedUser) -> list[SimulatedWork]:
        return self.work.setdefault(self.owner(user), [])

    def hand_in(
        self, user: SimulatedUser, files: Mapping[str, bytes], when: float = 0, status: str = "submitted"
    ) -> None:
        """New files replace those of the open attempt."""
        attempts = self.attempts(user)
        attempts[-1:] = [SimulatedWork(files, int(when or time.time()), status)]

    def mark(self, user: SimulatedUser) -> SimulatedMark | None:
        """On the latest attempt."""
        return self.marks.get((user.id, max(len(self.attempts(user)) - 1, 0)))


class _ErrorCode(Exception):
    """It becomes a reply with this code."""


class SimulatedLms:
    """It serves while it is entered as a context."""

    def __init__(self, users: list[SimulatedUser]) -> None:
        self.users = {each.id: each for each in users}
        self.token, self.password, self.url = secrets.token_hex(16), secrets.token_hex(4), ""
        self.activities: dict[int, SimulatedActivity] = {}
        self.notified: list[int] = []
        self._drafts: dict[int, dict[str, bytes]] = {}

    def add(self, title: str, **settings: Any) -> SimulatedActivity:
        number = settings.get("id", len(self.activities) + 1)
        added = SimulatedActivity(number, DEFAULTS | {"id": number, "cmid": number, "name": title} | settings)
        added.participants = dict(zip(self.users, count(FIRST_PARTICIPANT + 1100 * len(self.activities))))
        return self.activities.setdefault(number, added)

    def write_files(self, activity: SimulatedActivity, folder: Path, zone: tzinfo | None = None) -> None:
        """Writes download.zip and worksheet.csv. With a zone, the worksheet has times."""
        rows: list[tuple[str, ...]] = [WORKSHEET_COLUMNS]
        folder.mkdir(parents=True, exist_ok=True)
        with zipfile.ZipFile(folder / "download.zip", "w", zipfile.ZIP_DEFLATED) as archive:
            for user in filter(lambda each: each.is_active, self.users.values()):
                number, status, when = activity.participants[user.id], "No submission", "-"
                for work in activity.attempts(user)[-1:]:
                    for name, content in work.files.items():
                        archive.writestr(f"{user.name}_{number}_assignsubmission_file/{name}", content)
                    status = "Draft (not submitted)" if work.status == "draft" else "Submitted for grading"
                    when = (
                        f"{datetime.fromtimestamp(work.time, zone):%A, %d %B %Y, %I:%M %p}" if zone else "-"
                    )
                maximum = f"{activity.settings['grade']:.2f}"
                rows.append(
                    (
                        f"Participant {number}",
                        user.name,
                        user.email,
                        status,
                        "",
                        maximum,
                        "Yes",
                        when,
                        "-",
                        "",
                    )
                )
        write_whole(folder / "worksheet.csv", BOM + "".join(map(csv_line, rows)))

    def __enter__(self) -> Self:
        site = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self) -> None:
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                status, headers, content = site.reply(self.command, self.path, self.headers, body)
                self.send_response(status)
                for name, value in {"Content-Length": str(len(content)), **headers}.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(content)

            do_GET = do_PUT = do_POST

            def log_message(self, *_: object) -> None:
                """It would print every request."""

        self._server = HTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._server.shutdown()
        self._server.server_close()

    def reply(self, method: str, path: str, headers: Any, body: bytes) -> Reply:
        form, status = read_form(headers.get("Content-Type", ""), body), 200
        try:
            if path == "/login/token.php":
                if form.get("password") != self.password:
                    raise _ErrorCode("invalidlogin")
                answer: Any = {"token": self.token}
            elif form.get("wstoken", form.get("token")) != self.token:
                raise _ErrorCode("invalidtoken")
            elif path == "/webservice/upload.php":
                item, (name, content) = int(form.get("itemid", 0)) or next(_ids), form["file_1"]
                self._drafts.setdefault(item, {})[form.get("filepath", "/")[1:] + name] = content
                answer = [{"filename": name, "itemid": item}]
            elif path.startswith("/webservice/pluginfile.php/"):
                return 200, {"Content-Disposition": "attachment"}, self._file(unquote(path))
            else:
                answer = self._call(form["wsfunction"].removeprefix("mod_assign_"), form)
        except _ErrorCode as code:
            text = "message" if "wsfunction" in form else "error"
            status, answer = (
                404 if str(code) == "filenotfound" else 200,
                {"errorcode": str(code), text: str(code)},
            )
        return status, {"Content-Type": "application/json"}, json.dumps(answer).encode()

    def _file(self, path: str) -> bytes:
        *_, number, name = path.split("/", 7)
        for activity in self.activities.values():
            holders: list[SimulatedWork | SimulatedMark] = [
                each for own in activity.work.values() for each in own
            ]
            for holder in [*holders, *activity.marks.values()]:
                if holder.id == int(number) and name in holder.files:
                    return holder.files[name]
        raise _ErrorCode("filenotfound")

    def _call(self, function: str, form: Form) -> Any:
        """The functions about the whole course."""
        match function:
            case "core_webservice_get_site_info":
                return {"userid": TEACHER}
            case "core_enrol_get_users_courses":
                return [{"id": COURSE, "fullname": "SIM101"}]
            case "core_enrol_get_enrolled_users":
                return [
                    {"id": each.id, "fullname": each.name, "email": each.email}
                    for each in self.users.values()
                ]
            case "core_course_get_contents":
                return [{"modules": [{"contextid": 1}]}]
            case "get_assignments":
                plugin = {"plugin": "file", "subtype": "assignfeedback", "name": "enabled"}
                listed = [
                    each.settings | {"configs": [plugin | {"value": str(int(each.takes_files))}]}
                    for each in self.activities.values()
                ]
                return {"courses": [{"id": COURSE, "assignments": listed}], "warnings": []}
            case "gradereport_user_get_grade_items":
                users = [each for each in self.users.values() if int(form.get("userid", each.id)) == each.id]
                return {"usergrades": [self._report(each) for each in users if each.is_active]}
        number = form.get("assignid") or form.get("assignmentid") or form.get("assignmentids[0]")
        if number is None:
            raise _ErrorCode("accessexception")
        activity = self.activities[int(number)]
        if "userid" in form:
            return self._call_for(self.users[int(form["userid"])], activity, function, form)
        if function == "list_participants":
            return [self._participant(activity, each) for each in self.users.values() if each.is_active]
        marks = {each.id: mark for each in self.users.values() if (mark := activity.mark(each))}
        tables: dict[str, dict[str, list[Any]]] = {
            "get_user_mappings": {
                "mappings": [{"id": each, "userid": user} for user, each in activity.participants.items()]
            },
            "get_user_flags": {
                "userflags": [
                    {"userid": user, "extensionduedate": each} for user, each in activity.extensions.items()
                ]
            },
            "get_grades": {"grades": [self._grade(user, each) for user, each in marks.items()]},
            "get_submissions": {
                "submissions": [
                    self._submission(activity, owner, len(each) - 1)
                    for owner, each in activity.work.items()
                    if each
                ]
            },
        }
        return {"assignments": [{"assignmentid": activity.id, **tables[function]}], "warnings": []}

    def _call_for(self, user: SimulatedUser, activity: SimulatedActivity, function: str, form: Form) -> Any:
        if function == "submit_grading_form":
            return self._save(
                activity, user, dict(parse_qsl(json.loads(form["jsonformdata"]), keep_blank_values=True))
            )
        if function == "get_participant":
            if not user.is_active or user.id in activity.filtered_out:
                raise _ErrorCode("userisfilteredout" if user.is_active else "usernotincourse")
            return {"id": user.id, "duedate": activity.overrides.get(user.id, activity.settings["duedate"])}
        numbers = range(len(activity.attempts(user)))
        submissions = [self._submission(activity, activity.owner(user), each) for each in numbers]
        key = "teamsubmission" if activity.settings["teamsubmission"] else "submission"
        status: dict[str, Any] = {"lastattempt": {key: submissions[-1]} if submissions else {}}
        for number, submission in enumerate(submissions[:-1]):
            attempt = {"attemptnumber": number, "submission": submission}
            if mark := activity.marks.get((user.id, number)):
                attempt |= {"grade": self._grade(user.id, mark), "feedbackplugins": self._plugins(mark)}
            status.setdefault("previousattempts", []).append(attempt)
        if (mark := activity.mark(user)) and not activity.settings["markingworkflow"]:
            status["feedback"] = {"grade": self._grade(user.id, mark), "plugins": self._plugins(mark)}
        return status

    def _save(self, activity: SimulatedActivity, user: SimulatedUser, form: Form) -> list[Any]:
        settings, attempts = activity.settings, activity.attempts(user)
        if float(form.get("grade") or 0) > settings["grade"]:
            return [{"warningcode": "couldnotsavegrade"}]
        is_for_team = settings["teamsubmission"] and form.get("applytoall") != "0"
        for each in [
            each for each in self.users.values() if each is user or (is_for_team and each.group == user.group)
        ]:
            mark = activity.marks.setdefault((each.id, max(len(attempts) - 1, 0)), SimulatedMark())
            mark.grader = TEACHER
            if "grade" in form and each.id not in activity.locked and not activity.has_rubric:
                mark.grade = float(form["grade"] or -1)
            if (item := form.get(f"files_{user.id}_filemanager")) and activity.takes_files:
                drafts = self._drafts[int(item)].items()
                mark.files = {name: content for name, content in drafts if len(content) <= activity.max_bytes}
            if form.get("sendstudentnotifications") != "0":
                self.notified.append(each.id)
        if settings["attemptreopenmethod"] == "automatic" and 0 < len(attempts) < settings["maxattempts"]:
            attempts.append(SimulatedWork({}, int(time.time()), "reopened"))
        return []

    def _report(self, user: SimulatedUser) -> Form:
        items = [
            {"itemmodule": "assign", "iteminstance": each.id, "gradeislocked": user.id in each.locked}
            for each in self.activities.values()
        ]
        return {"userid": user.id, "useridnumber": user.id_number, "gradeitems": items}

    def _participant(self, activity: SimulatedActivity, user: SimulatedUser) -> Form:
        team = user.group if activity.settings["teamsubmission"] else None
        return {"id": user.id, "fullname": user.name} | (
            {"groupid": team[0], "groupname": team[1]} if team else {}
        )

    def _submission(self, activity: SimulatedActivity, owner: int, number: int) -> Form:
        work, (user, group) = (
            activity.work[owner][number],
            (0, owner) if activity.settings["teamsubmission"] else (owner, 0),
        )
        own = {"id": work.id, "userid": user, "groupid": group, "attemptnumber": number}
        return own | {"status": work.status, "timemodified": work.time, "plugins": self._plugins(work)}

    def _grade(self, user: int, mark: SimulatedMark) -> Form:
        return {"id": mark.id, "userid": user, "grader": mark.grader, "grade": f"{mark.grade:.5f}"}

    def _plugins(self, holder: SimulatedWork | SimulatedMark) -> list[Form]:
        place = f"{self.url}/webservice/pluginfile.php/1/component/area/{holder.id}"
        files = [
            {
                "filename": name,
                "filepath": "/",
                "filesize": len(content),
                "fileurl": f"{place}/{quote(name)}",
                "timemodified": getattr(holder, "time", 0),
            }
            for name, content in holder.files.items()
        ]
        return [{"type": "file", "fileareas": [{"files": files}]}]


def read_form(content_type: str, body: bytes) -> dict[str, Any]:
    """A file comes as its name and its content."""
    if not content_type.startswith("multipart/"):
        return dict(parse_qsl(body.decode()))
    message: Any = BytesParser(policy=HTTP).parsebytes(
        f"Content-Type: {content_type}\r\n\r\n".encode() + body
    )
    parts = (
        (
            part.get_param("name", header="content-disposition"),
            part.get_filename(),
            part.get_payload(decode=True),
        )
        for part in message.iter_parts()
    )
    return {key: (name, content) if name else content.decode() for key, name, content in parts}
