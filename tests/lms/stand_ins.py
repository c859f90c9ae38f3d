"""The demo's Moodle with the real one's quirks, and a Canvas. They count requests, and fail when told to."""

import json
import re
import time
from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import count
from urllib.parse import parse_qsl, urlsplit

from autograder.lms.simulated import (
    DEFAULTS,
    TEACHER,
    SimulatedActivity,
    SimulatedLms,
    SimulatedUser,
    SimulatedWork,
    read_form,
)

DUE, HOUR = 1606838340, 3600  # 1 December 2020, 23:59 in Taipei.
NAMES = ("One", "Two", "Three", "Four", "Five", "Six", "Seven", "Eight", "Nine")
JSON = {"Content-Type": "application/json"}


@dataclass
class User(SimulatedUser):
    group: tuple[int, str] | None = None


def users(size=4):
    return [
        User(20 + number, f"Simulated {name}", f"sim{number}@example.invalid", f"S00{number}")
        for number, name in enumerate(NAMES[:size], 1)
    ]


@dataclass
class Activity(SimulatedActivity):
    """With teams, `work` is by group. All the other fields are by user."""

    extensions: dict[int, int] = field(default_factory=dict)
    overrides: dict[int, int] = field(default_factory=dict)
    locked: set[int] = field(default_factory=set)
    filtered_out: set[int] = field(default_factory=set)
    has_rubric: bool = False
    takes_files: bool = True
    max_bytes: int = 10**8

    def owner(self, user):
        return (user.group or [0])[0] if self.settings["teamsubmission"] else user.id

    def attempts(self, user):
        return self.work.setdefault(self.owner(user), [])


def error(code, text="message"):
    return {"errorcode": code, text: code}


class Moodle(SimulatedLms):
    """Like the real one, it reports success for writes that it drops."""

    def __init__(self, size=4):
        super().__init__(users(size))
        self.requests, self.fault = [], lambda request, answer: answer()
        self.password, self.notified = "p4ss-w0rd", []

    def add(self, title, **settings):
        added = Activity(**vars(super().add(title, **settings)))
        self.activities[added.settings["id"]] = added
        return added

    def reply(self, method, path, headers, body):
        """`fault` gets the request in a line, and a function that carries it out."""
        function = re.search(rb"wsfunction=(\w+)", body)
        self.requests.append(request := f"{method} {path} {function[1].decode() if function else ''}")
        return self.fault(request, lambda: self.answer(method, path, headers, body))

    def count(self, text):
        return sum(text in each for each in self.requests)

    def answer(self, method, path, headers, body):
        if path == "/login/token.php":
            is_right = dict(parse_qsl(body.decode())).get("password") == self.password
            found = {"token": self.token} if is_right else error("invalidlogin", "error")
            return 200, JSON, json.dumps(found).encode()
        try:
            return super().reply(method, path, headers, body)
        except KeyError:
            assert "pluginfile" in path
            return 404, JSON, json.dumps(error("filenotfound", "error")).encode()

    def about_course(self, function, form):
        if function == "core_course_get_contents":
            return [{"modules": [{"contextid": 1}]}]
        for each in self.activities.values():
            each.settings["configs"] = [DEFAULTS["configs"][0] | {"value": str(int(each.takes_files))}]
        answer = super().about_course(function, form)
        for row in answer["usergrades"] if function.startswith("gradereport") else ():
            row["gradeitems"] = [
                {"itemmodule": "assign", "iteminstance": key, "gradeislocked": row["userid"] in each.locked}
                for key, each in self.activities.items()
            ]
        return answer

    def about_activity(self, function, activity, form):
        answer = super().about_activity(function, activity, form)
        match function:
            case "list_participants" if activity.settings["teamsubmission"]:
                for row in answer:
                    row.update(zip(("groupid", "groupname"), self.users[row["id"]].group or (), strict=False))
            case "get_submissions":  # A team's comes once.
                rows = answer["assignments"][0]["submissions"]
                rows[:] = {each["id"]: each for each in rows}.values()
            case "get_user_flags":
                flags = [
                    {"userid": user, "extensionduedate": due} for user, due in activity.extensions.items()
                ]
                answer["assignments"][0]["userflags"] = flags
            case "get_grades":
                marks = ((user, activity.mark(user)) for user in self.users.values())
                grades = [self.feedback(user, mark)["grade"] for user, mark in marks if mark]
                answer["assignments"] = [{"assignmentid": activity.settings["id"], "grades": grades}]
        return answer

    def about_user(self, function, activity, user, form):
        answer = super().about_user(function, activity, user, form)
        if function == "get_participant":
            if not user.is_active or user.id in activity.filtered_out:
                return error("userisfilteredout" if user.is_active else "usernotincourse")
            answer["duedate"] = activity.overrides.get(user.id, answer["duedate"])
        elif function == "get_submission_status":
            if activity.settings["markingworkflow"]:
                answer.pop("feedback", None)
            if activity.settings["teamsubmission"] and "lastattempt" in answer:
                answer["lastattempt"] = {"teamsubmission": answer["lastattempt"]["submission"]}
            for number, submission in enumerate(self.submissions(activity, user)[:-1]):
                attempt = {"attemptnumber": number, "submission": submission}
                if mark := activity.marks.get((user.id, number)):
                    feedback = self.feedback(user, mark)
                    attempt |= {"grade": feedback["grade"], "feedbackplugins": feedback["plugins"]}
                answer.setdefault("previousattempts", []).append(attempt)
        return answer

    def submissions(self, activity, user):
        team = {"userid": 0, "groupid": activity.owner(user)} if activity.settings["teamsubmission"] else {}
        return [each | team for each in super().submissions(activity, user)]

    def save(self, activity, user, form):
        settings, attempts = activity.settings, activity.attempts(user)
        if float(form.get("grade") or 0) > settings["grade"]:
            return [{"warningcode": "couldnotsavegrade"}]
        is_for_team = settings["teamsubmission"] and form.get("applytoall") != "0"
        for each in self.users.values():
            if each is user or (is_for_team and each.group == user.group):
                kept = {}
                if "grade" in form and each.id not in activity.locked and not activity.has_rubric:
                    kept["grade"] = form["grade"]
                if activity.takes_files:
                    kept[f"files_{each.id}_filemanager"] = form.get(f"files_{user.id}_filemanager")
                super().save(activity, each, kept)
                mark = activity.mark(each)
                mark.grader = TEACHER
                mark.files = {name: one for name, one in mark.files.items() if len(one) <= activity.max_bytes}
                if form.get("sendstudentnotifications") != "0":
                    self.notified.append(each.id)
        if settings["attemptreopenmethod"] == "automatic" and 0 < len(attempts) < settings["maxattempts"]:
            attempts.append(SimulatedWork({}, int(time.time()), "reopened"))
        return []


class Canvas(Moodle):
    """Two items to a page, and every seventh request is over the rate limit. Files lie on a second host."""

    def __init__(self, size=4):
        super().__init__(size)
        self.store, self.ids, self.late_policy = Storage(self), count(900), False
        self.groups = {}  # The members of each, as they are now.
        self.settings = {"id": 77, "name": "PS 1", "points_possible": 10, "due_at": moment(DUE)}
        self.submissions = {
            user: {
                "user_id": user,
                "cached_due_date": moment(DUE),
                "submission_history": [],
                "submission_comments": [],
            }
            for user in self.users
        }

    def attachment(self, name, content):
        self.store.files[number := next(self.ids)] = content
        return {"id": number, "display_name": name, "size": len(content), "url": f"{self.url}/files/{number}"}

    def hand_in(self, user_ids, files, when, group=None):
        attempt = {
            "submitted_at": moment(when),
            "attachments": [self.attachment(*each) for each in files.items()],
        }
        if group:
            self.groups[group["id"]] = list(user_ids)
        for user in user_ids:
            self.submissions[user]["submission_history"].append(attempt)
            self.submissions[user] |= attempt | {"group": group}

    def answer(self, method, path, headers, body):
        route, query = urlsplit(path).path.removeprefix("/api/v1/"), dict(parse_qsl(urlsplit(path).query))
        if route == "/login/token.php":
            return 404, {}, b"<html>"
        if headers.get("Authorization") != f"Bearer {self.token}":
            return (
                401,
                {"WWW-Authenticate": "Bearer", **JSON},
                b'{"errors": [{"message": "Invalid access token."}]}',
            )
        if len(self.requests) % 7 == 0:
            return 403, {}, b"403 Forbidden (Rate Limit Exceeded)"
        people = [
            {"id": each.id, "name": each.name, "sis_user_id": each.id_number} for each in self.users.values()
        ]
        lists = {
            "courses": [{"id": 7, "name": "SIM101"}],
            "courses/7/assignments": [self.settings],
            "courses/7/search_users": people,
            "courses/7/assignments/77/submissions": list(self.submissions.values()),
            "group_categories/1/groups": [{"id": each} for each in self.groups],
            **{f"groups/{key}/users": [{"id": each} for each in ids] for key, ids in self.groups.items()},
        }
        if route in lists:
            page = int(query.get("page", 0))
            link = (
                {"Link": f'<{self.url}/api/v1/{route}?page={page + 1}>; rel="next"'}
                if lists[route][2 * page + 2 :]
                else {}
            )
            return 200, JSON | link, json.dumps(lists[route][2 * page : 2 * page + 2]).encode()
        if route.startswith("/files/"):
            return 302, {"Location": self.store.url + route}, b""
        if route.endswith("late_policy"):
            found = {"late_policy": {"late_submission_deduction_enabled": True}}
            return 200 if self.late_policy else 404, JSON, json.dumps(found).encode()
        if route.startswith("confirm/"):
            found = self.store.uploaded[int(route.split("/")[1])]
        elif method == "DELETE":
            *_, user, _, number = route.split("/")
            comments = self.submissions[int(user)]["submission_comments"]
            comments.remove(found := next(each for each in comments if each["id"] == int(number)))
        elif route.endswith("comments/files"):
            found = {"upload_url": f"{self.store.url}/upload", "upload_params": {"key": "value"}}
        else:
            found = self.submissions[int(route.split("/")[-1])]
            if method == "PUT":
                self.edit(found, parse_qsl(body.decode(), keep_blank_values=True))
        return 200, JSON, json.dumps(found).encode()

    def edit(self, own, form):
        if files := [self.store.uploaded[int(value)] for key, value in form if key == "comment[file_ids][]"]:
            comment = {"author_id": 19, "comment": dict(form)["comment[text_comment]"], "attachments": files}
            own["submission_comments"].append({"id": next(self.ids), **comment})
        if (grade := dict(form).get("submission[posted_grade]")) is not None:
            groups = () if self.settings.get("grade_group_students_individually") else self.groups.values()
            for user in next((each for each in groups if own["user_id"] in each), [own["user_id"]]):
                score = float(grade) if grade else None
                self.submissions[user] |= {"entered_score": score, "grader_id": 19, "excused": None}
        if "submission[excuse]" in dict(form):
            own["excused"] = True


class Storage(SimulatedLms):
    def __init__(self, canvas):
        super().__init__([])
        self.canvas, self.files, self.uploaded, self.received = canvas, {}, {}, []

    def reply(self, method, path, headers, body):
        self.received.append(f"{path} {headers} {body}")
        if method == "GET":
            return 200, {}, self.files[int(path.split("/")[-1])]
        added = self.canvas.attachment(*read_form(headers["Content-Type"], body)["file"])
        self.uploaded[added["id"]] = added
        return 302, {"Location": f"{self.canvas.url}/api/v1/confirm/{added['id']}"}, b""


def moment(seconds):
    return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%dT%H:%M:%SZ}"
