"""A simulated Moodle on loopback, with as much of its web service as the demo and the benchmark need."""

import json
import secrets
import threading
import time
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime, tzinfo
from http.server import BaseHTTPRequestHandler, HTTPServer
from itertools import chain, count
from pathlib import Path
from typing import Any, Self
from urllib.parse import parse_qsl, quote, unquote

from tornado.httputil import parse_body_arguments

from autograder.lms.sheets import write_csv

NAME, COURSE, TEACHER, FIRST_PARTICIPANT = "Moodle", 7, 19, 4701
DEFAULTS = {
    **dict.fromkeys(("duedate", "teamsubmission", "blindmarking", "revealidentities", "markingworkflow"), 0),
    **{"grade": 10, "sendstudentnotifications": 1, "attemptreopenmethod": "untilpass", "maxattempts": 1},
    "configs": [{"plugin": "file", "subtype": "assignfeedback", "name": "enabled", "value": "1"}],
}
WORKSHEET_COLUMNS = (
    *("Identifier", "Full name", "Email address", "Status", "Grade", "Maximum Grade", "Grade can be changed"),
    *("Last modified (submission)", "Last modified (grade)", "Feedback comments"),
)
Form = dict[str, Any]
Reply = tuple[int, dict[str, str], bytes]
_ids = count(100)


@dataclass
class SimulatedUser:
    id: int
    name: str
    email: str
    id_number: str = ""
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
    settings: dict[str, Any]
    participants: dict[int, int]  # Each user's number in this assignment.
    work: dict[int, list[SimulatedWork]] = field(default_factory=dict)  # Each user's attempts.
    marks: dict[tuple[int, int], SimulatedMark] = field(default_factory=dict)  # By user and attempt.

    def attempts(self, user: SimulatedUser) -> list[SimulatedWork]:
        return self.work.setdefault(user.id, [])

    def hand_in(
        self, user: SimulatedUser, files: Mapping[str, bytes], when: float = 0, status: str = "submitted"
    ) -> None:
        """New files replace those of the open attempt."""
        self.attempts(user)[-1:] = [SimulatedWork(files, int(when or time.time()), status)]

    def latest(self, user: SimulatedUser) -> tuple[int, int]:
        """The key of the mark on their latest attempt."""
        return user.id, max(len(self.attempts(user)) - 1, 0)

    def mark(self, user: SimulatedUser) -> SimulatedMark | None:
        return self.marks.get(self.latest(user))


class SimulatedLms:
    """It serves while it is entered as a context."""

    def __init__(self, users: list[SimulatedUser]) -> None:
        self.users, self.token = {each.id: each for each in users}, secrets.token_hex(16)
        self.activities: dict[int, SimulatedActivity] = {}
        self.files: dict[int, Mapping[str, bytes]] = {}  # By the id of the upload, work or mark.

    @property
    def active(self) -> list[SimulatedUser]:
        return [each for each in self.users.values() if each.is_active]

    def add(self, title: str, **settings: Any) -> SimulatedActivity:
        number = settings.get("id", len(self.activities) + 1)
        settings = DEFAULTS | {"id": number, "cmid": number, "name": title} | settings
        participants = dict(zip(self.users, count(FIRST_PARTICIPANT + 1100 * len(self.activities))))
        return self.activities.setdefault(number, SimulatedActivity(settings, participants))

    def write_files(self, activity: SimulatedActivity, folder: Path, zone: tzinfo | None = None) -> None:
        """Writes download.zip and worksheet.csv. With a zone, the worksheet has times."""
        rows: list[tuple[str, ...]] = [WORKSHEET_COLUMNS]
        maximum = f"{activity.settings['grade']:.2f}"
        folder.mkdir(parents=True, exist_ok=True)
        with zipfile.ZipFile(folder / "download.zip", "w", zipfile.ZIP_DEFLATED) as archive:
            for user in self.active:
                number, status, when = activity.participants[user.id], "No submission", "-"
                for work in activity.attempts(user)[-1:]:
                    for name, content in work.files.items():
                        archive.writestr(f"{user.name}_{number}_assignsubmission_file/{name}", content)
                    status, moment = "Submitted for grading", datetime.fromtimestamp(work.time, zone)
                    when = f"{moment:%A, %d %B %Y, %I:%M %p}" if zone else "-"
                who = (f"Participant {number}", user.name, user.email)
                rows.append((*who, status, "", maximum, "Yes", when, "-", ""))
        write_csv(folder / "worksheet.csv", rows)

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

            do_DELETE = do_GET = do_PUT = do_POST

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
        form = read_form(headers.get("Content-Type", ""), body)
        if form.get("wstoken", form.get("token")) != self.token:
            answer: Any = {"errorcode": "invalidtoken", "message" if "wstoken" in form else "error": "No."}
        elif path == "/webservice/upload.php":
            item, (name, content) = int(form["itemid"]) or next(_ids), form["file_1"]
            self.files[item] = {**self.files.get(item, {}), form["filepath"][1:] + name: content}
            answer = [{"filename": name, "itemid": item}]
        elif path.startswith("/webservice/pluginfile.php/"):
            *_, number, name = unquote(path).split("/", 7)
            return 200, {"Content-Disposition": "attachment"}, self.files[int(number)][name]
        elif key := form.get("assignid") or form.get("assignmentid") or form.get("assignmentids[0]"):
            function = form["wsfunction"].removeprefix("mod_assign_")
            answer = self.about_activity(function, self.activities[int(key)], form)
        else:
            answer = self.about_course(form["wsfunction"], form)
        return 200, {"Content-Type": "application/json"}, json.dumps(answer).encode()

    def about_course(self, function: str, form: Form) -> Any:
        match function:
            case "core_webservice_get_site_info":
                return {"userid": TEACHER}
            case "core_enrol_get_users_courses":
                return [{"id": COURSE, "fullname": "SIM101"}]
            case "core_enrol_get_enrolled_users":
                return [{"id": each.id, "fullname": each.name, "email": each.email} for each in self.active]
            case "mod_assign_get_assignments":
                listed = [each.settings for each in self.activities.values()]
                return {"courses": [{"id": COURSE, "assignments": listed}], "warnings": []}
            case "gradereport_user_get_grade_items":
                users = (each for each in self.active if int(form.get("userid", each.id)) == each.id)
                rows = ({"userid": each.id, "useridnumber": each.id_number} for each in users)
                return {"usergrades": [each | {"gradeitems": []} for each in rows]}
        return {"errorcode": "accessexception", "message": "No such function."}

    def about_activity(self, function: str, activity: SimulatedActivity, form: Form) -> Any:
        if "userid" in form:
            return self.about_user(function, activity, self.users[int(form["userid"])], form)
        table: dict[str, list[Any]] = {"userflags": []}
        match function:
            case "list_participants":
                return [{"id": each.id, "fullname": each.name} for each in self.active]
            case "get_user_mappings":
                numbers = activity.participants.items()
                table = {"mappings": [{"id": number, "userid": user} for user, number in numbers]}
            case "get_submissions":
                latest = (self.submissions(activity, user)[-1:] for user in self.users.values())
                table = {"submissions": list(chain.from_iterable(latest))}
        return {"assignments": [{"assignmentid": activity.settings["id"], **table}], "warnings": []}

    def about_user(self, function: str, activity: SimulatedActivity, user: SimulatedUser, form: Form) -> Any:
        if function == "get_participant":
            return {"id": user.id, "duedate": activity.settings["duedate"]}
        if function == "submit_grading_form":
            fields = parse_qsl(json.loads(form["jsonformdata"]), keep_blank_values=True)
            return self.save(activity, user, dict(fields))
        submissions = self.submissions(activity, user)
        status = {"lastattempt": {"submission": submissions[-1]}} if submissions else {}
        return status | ({"feedback": self.feedback(user, mark)} if (mark := activity.mark(user)) else {})

    def save(self, activity: SimulatedActivity, user: SimulatedUser, form: Form) -> list[Form]:
        """Returns warnings."""
        mark = activity.marks.setdefault(activity.latest(user), SimulatedMark())
        if "grade" in form:
            mark.grade = float(form["grade"] or -1)
        if item := form.get(f"files_{user.id}_filemanager"):
            mark.files = dict(self.files[int(item)])
        return []

    def submissions(self, activity: SimulatedActivity, user: SimulatedUser) -> list[Form]:
        return [
            {"id": each.id, "userid": user.id, "groupid": 0, "attemptnumber": number, "status": each.status}
            | {"timemodified": each.time, "plugins": self._plugins(each, each.time)}
            for number, each in enumerate(activity.attempts(user))
        ]

    def feedback(self, user: SimulatedUser, mark: SimulatedMark) -> Form:
        grade = {"id": mark.id, "userid": user.id, "grader": mark.grader, "grade": f"{mark.grade:.5f}"}
        return {"grade": grade, "plugins": self._plugins(mark, 0)}

    def _plugins(self, holder: SimulatedWork | SimulatedMark, changed: int) -> list[Form]:
        """The files can be fetched once they have been listed."""
        self.files[holder.id] = holder.files
        place = f"{self.url}/webservice/pluginfile.php/1/component/area/{holder.id}"
        files = [
            {"filename": name, "filepath": "/", "fileurl": f"{place}/{quote(name)}"}
            | {"filesize": len(content), "timemodified": changed}
            for name, content in holder.files.items()
        ]
        return [{"type": "file", "fileareas": [{"files": files}]}]


def read_form(content_type: str, body: bytes) -> dict[str, Any]:
    """A file comes as its name and its content."""
    fields, files = dict[str, list[bytes]](), dict[str, list[Any]]()
    parse_body_arguments(content_type, body, fields, files)
    form = {key: each[0].decode() for key, each in fields.items()}
    return form | {key: (each[0].filename, each[0].body) for key, each in files.items()}
