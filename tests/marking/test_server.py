"""`course mark` itself, with no browser. It fails if nbgrader changes how formgrader is put together."""

import json
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import pytest
from nbgrader.server_extensions.formgrader import apihandlers

from autograder.grading.record.database import list_backups
from autograder.marking.site import REFUSED
from tests.browser.servers import course_mark
from tests.marking.marked_course import Marker


def test_every_post_of_formgraders_is_refused_or_is_its_flag():
    posts = [path for path, handler in apihandlers.default_handlers if "post" in vars(handler)]
    assert {path.rpartition("/")[2] for path in posts} == {*REFUSED, "flag"}


def test_formgrader_shares_the_marks_and_cannot_lose_them(instructor, session):
    course, backups = instructor.course, len(list_backups(instructor.course))
    page = course.feedback("cy", "ps1") / "averages.html"
    before = page.read_bytes()
    with course_mark(course, "ps1", "--base-url", "https://marking.example/pre/fix") as address:
        base, _, token = address.partition("mark/?token=")

        def call(path, body=None, method=None, token=token, host="marking.example"):
            headers = {"Authorization": f"token {token}", "Cookie": "marker=Zo%C3%AB", "Host": host}
            with urlopen(
                Request(base + path, body and json.dumps(body).encode(), headers, method=method)
            ) as reply:
                return reply.read().decode()

        assert base.endswith("/pre/fix/") and "8 answers left" in call("mark/")
        assert "left to mark" not in call("mark/", token="none")
        with pytest.raises(HTTPError, match="403"):
            call("mark/", host="other.example")
        with pytest.raises(HTTPError, match="403"):
            call("mark/api/open", {"question": "why"}, token="none")
        for path in (
            "submission/ps1/cy/autograde",
            "assignment/ps1/cy/generate_feedback",
            "assignment/ps1/assign",
        ):
            reply = json.loads(call(f"formgrader/api/{path}", method="POST"))
            assert not reply["success"] and " ps1` instead" in reply["log"]
        assert page.read_bytes() == before

        ann = Marker(session, "Ann").open("cy")
        assert "Names outliers." in call(f"formgrader/submissions/{ann.mark['notebook_id']}/")
        first, *rest = ann.view["items"]
        ann.change_rubric([first | {"text": "Says outlier."}, *rest])
        page = call(f"formgrader/submissions/{ann.mark['notebook_id']}/")
        assert "Says outlier." in page and "Names outliers." not in page
        ann.tick(1)
        assert json.loads(call("formgrader/api/submission/ps1/cy"))["written_score"] == 2
        grade = f"formgrader/api/grade/{ann.mark['id']}"
        shown = json.loads(call(grade))
        assert shown["manual_score"] == 2
        with pytest.raises(HTTPError, match="400"):
            call(grade, shown | {"manual_score": 25}, "PUT")
        call(grade, shown | {"manual_score": "0,5"}, "PUT")
        with pytest.raises(HTTPError, match="409"):
            call(grade, shown | {"manual_score": 4}, "PUT")
        assert (ann.ask("open")["mark"]["points"], ann.mark["marker"]) == (0.5, "Zoë")
        extra = json.loads(call(grade, json.loads(call(grade)) | {"extra_credit": 1}, "PUT"))
        assert (extra["manual_score"], extra["extra_credit"]) == (0.5, 1)
        call(grade, extra | {"extra_credit": None}, "PUT")
        for comment in json.loads(call(f"formgrader/api/comments?submission_id={ann.mark['notebook_id']}")):
            address = f"formgrader/api/comment/{comment['id']}"
            assert (
                json.loads(call(address, comment | {"manual_comment": "A"}, "PUT"))["manual_comment"] == "A"
            )
            with pytest.raises(HTTPError, match="409"):
                call(address, comment | {"manual_comment": "B"}, "PUT")
    assert instructor.row("cy", "why") == ("0.5",) and len(list_backups(course)) > backups
