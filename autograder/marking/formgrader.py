"""Requests of formgrader's that `course mark` answers itself, so that no mark is lost through them."""

import json
from typing import Any

from nbgrader import api
from tornado import web

from autograder.base.errors import CourseError
from autograder.base.files import digest
from autograder.grading.record import marks
from autograder.marking import edits
from autograder.marking.book import stored_mark
from autograder.marking.desk import Stale
from autograder.marking.site import Handler

# What each of formgrader's buttons would do to the work folder, and the command to run instead.
REFUSED = {
    "autograde": ("replace the scores, even if it failed", "grade"),
    "collect": ("replace the submitted files", "grade"),
    "assign": ("rewrite the questions in the gradebook", "release"),
    "release": ("hand out an assignment that has not been checked", "release"),
    "unrelease": ("take the assignment back from the students", ""),
    "generate_feedback": ("replace the feedback pages with nbgrader's", "export"),
    "release_feedback": ("return feedback that lacks the latest marks", "export"),
}


class Refusal(Handler):
    @web.authenticated
    def post(self, assignment: str, action: str) -> None:
        harm, command = REFUSED[action]
        advice = (
            f"Run `course {command} {assignment}` instead." if command else "Use nbgrader itself for that."
        )
        message = f"Nothing was changed. This button is off under `course mark`:\nit would {harm}.\n{advice}"
        self.finish(json.dumps({"success": False, "log": message}))


class Home(Handler):
    """Formgrader's own start page can switch it to another course."""

    @web.authenticated
    def get(self) -> None:
        self.redirect(f"{self.base_url}formgrader/gradebook")


class Marks(Handler):
    """Grades and comments, each with a version. Formgrader's script sends back every field that it got."""

    @web.authenticated
    def get(self, kind: str, key: str = "") -> None:
        try:
            with self.desk.book.opened():
                if key:
                    return self._send(self._as_dict(self._find(kind, key)))
                notebook = self._find("submission_notebook", self.get_argument("submission_id"))
                self._send([self._as_dict(row) for row in getattr(notebook, kind)])
        except CourseError as error:
            self.refuse(error)

    @web.authenticated
    def put(self, kind: str, key: str) -> None:
        sent = self.get_json_body() or {}
        try:
            with self.desk.book.opened(to_write=True):
                row = self._find(kind, key)
                version = self._as_dict(row)["version"]
                if kind == "grade":
                    self._set_score(row, sent)
                else:
                    row.manual_comment = edits.checked_comment(str(sent.get("manual_comment") or "")) or None
                # A request that changes nothing is no conflict: its first reply may have been lost.
                if version not in (sent.get("version", version), self._as_dict(row)["version"]):
                    raise Stale("This was changed on another page, or graded again. Reload to see it.")
                saved = self._as_dict(row)
            self._send(saved)
        except CourseError as error:
            self.refuse(error)

    def _set_score(self, grade: api.Grade, sent: dict[str, Any]) -> None:
        score, extra = (
            "" if sent.get(name) is None else str(sent[name]) for name in ("manual_score", "extra_credit")
        )
        points = edits.points_within(score, grade.max_score) if score.strip() else None
        extra_credit = edits.parse_points(extra) if extra.strip() else None
        if (extra_credit or 0) < 0:
            raise CourseError("Extra credit cannot be negative.")
        if points == grade.manual_score and extra_credit != grade.extra_credit:
            grade.extra_credit = extra_credit
            return
        grade.manual_score, grade.extra_credit = points, extra_credit
        grade.needs_manual_grade = points is None and grade.auto_score is None
        gradebook = self.desk.book.gradebook
        stored = stored_mark(marks.load(gradebook, marks.MARKS, grade.id), points)
        marks.store(gradebook, marks.MARKS, grade.id, edits.signed(stored, self.marker).model_dump_json())

    def _find(self, kind: str, key: str) -> Any:
        try:
            return getattr(self.desk.book.gradebook, f"find_{kind}_by_id")(key)
        except api.MissingEntry:
            raise web.HTTPError(404) from None

    def _as_dict(self, row: api.Grade | api.Comment) -> dict[str, Any]:
        fields = row.to_dict()
        file = (
            self.desk.course.autograded(fields["student"], fields["assignment"])
            / f"{fields['notebook']}.ipynb"
        )
        watched = [
            fields.get(name)
            for name in ("manual_score", "extra_credit", "needs_manual_grade", "manual_comment")
        ]
        return fields | {"version": digest([repr((watched, file.exists() and file.stat().st_mtime_ns))])}

    def _send(self, content: object) -> None:
        self.set_header("Content-Type", "application/json")
        self.set_header("Cache-Control", "no-store")
        self.write(json.dumps(content))


ROUTES = (
    (rf"formgrader/api/(?:assignment|submission)/([^/]+)/(?:[^/]+/)?({'|'.join(REFUSED)})", Refusal),
    (r"formgrader/api/(grades|comments)", Marks),
    (r"formgrader/api/(grade|comment)/([^/]+)", Marks),
    (r"formgrader/?", Home),
)
