"""A simulated Moodle and a simulated Canvas that count their requests, and fail when told to."""

import json
import re
from datetime import UTC, datetime
from itertools import count
from urllib.parse import parse_qsl, urlsplit

from autograder.lms.simulated import SimulatedLms, SimulatedUser, read_form

DUE, HOUR = 1606838340, 3600  # 1 December 2020, 23:59 in Taipei.
NAMES = ("One", "Two", "Three", "Four", "Five", "Six", "Seven", "Eight", "Nine")
JSON = {"Content-Type": "application/json"}


def users(size=4):
    return [
        SimulatedUser(20 + number, f"Simulated {name}", f"sim{number}@example.invalid", f"S00{number}")
        for number, name in enumerate(NAMES[:size], 1)
    ]


class Moodle(SimulatedLms):
    def __init__(self, size=4):
        super().__init__(users(size))
        self.requests, self.fault = [], lambda request, answer: answer()

    def reply(self, method, path, headers, body):
        """`fault` gets the request in a line, and a function that carries it out."""
        function = re.search(rb"wsfunction=(\w+)", body)
        self.requests.append(request := f"{method} {path} {function[1].decode() if function else ''}")
        return self.fault(request, lambda: self.answer(method, path, headers, body))

    def answer(self, *request):
        return super().reply(*request)

    def count(self, text):
        return sum(text in each for each in self.requests)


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
        elif route.endswith("comments/files"):
            found = {"upload_url": f"{self.store.url}/upload", "upload_params": {"key": "value"}}
        else:
            found = self.submissions[int(route.split("/")[-1])]
            if method == "PUT":
                self.edit(found, parse_qsl(body.decode(), keep_blank_values=True))
        return 200, JSON, json.dumps(found).encode()

    def edit(self, own, form):
        if files := [self.store.uploaded[int(value)] for key, value in form if key == "comment[file_ids][]"]:
            own["submission_comments"].append({"id": next(self.ids), "author_id": 19, "attachments": files})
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
