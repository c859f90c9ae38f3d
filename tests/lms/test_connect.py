"""Signing in, pairing the assignments, and where the token may go."""

import base64
import contextlib
import tomllib

import keyring
import pytest
from keyring.backends import fail
from typer.testing import CliRunner

from autograder.base.errors import CourseError
from autograder.cli import app
from autograder.lms import connection
from autograder.lms.interface import GuardedSession, RemoteFile
from tests.commands import call
from tests.lms.stand_ins import Moodle


@pytest.fixture
def connect(course, monkeypatch):
    """With a keyring in memory, and no token in the environment."""
    kept = {}
    monkeypatch.setattr(keyring, "get_password", lambda *key: kept.get(key))
    monkeypatch.setattr(keyring, "set_password", lambda *key: kept.update({key[:2]: key[2]}))

    def connect(url, *typed, status=0):
        monkeypatch.delenv(connection.TOKEN_VARIABLE, raising=False)
        monkeypatch.setenv("COURSE_WORKDIR", str(course.workdir))
        with contextlib.chdir(course.root):
            finished = CliRunner().invoke(
                app, ["connect", url], "\n".join(typed) + "\n", catch_exceptions=False
            )
        assert finished.exit_code == status, finished.output
        return finished.output

    return connect


def saved(course):
    return tomllib.loads((course.workdir / "lms.toml").read_text())


@pytest.mark.parametrize("way", ["password", "token", "link"])
def test_each_way_to_sign_in_leaves_the_token_in_the_keyring_alone(course, moodle, connect, way):
    link = "moodlemobile://token=" + base64.b64encode(f"site:::{moodle.token}:::private".encode()).decode()
    typed = {"password": [moodle.password, "tsim"], "token": [moodle.token], "link": [link]}[way]
    moodle.add("Totals\nof the term")
    printed = connect(f"{moodle.url}/course/view.php?id=7", *typed, "", "1", "2")
    assert saved(course) == {
        "system": "Moodle",
        "url": moodle.url,
        "course": 7,
        "assignments": {"ps1": 1, "term": 2},
    }
    assert connection.stored_token(moodle.url) == moodle.token
    stored = "".join(path.read_text() for path in course.workdir.rglob("*") if path.is_file())
    assert not any(
        each in printed + stored + "".join(moodle.requests) for each in (moodle.token, moodle.password)
    )
    connect(moodle.url)  # It asks for no password, and keeps the pairs.
    assert saved(course)["assignments"] == {"ps1": 1, "term": 2}


def test_a_wrong_password_or_an_expired_token_is_said_plainly(course, moodle, connect):
    assert "did not sign you in" in connect(moodle.url, "wrong", "tsim", status=1)
    assert not (course.workdir / "lms.toml").exists()
    connect(moodle.url, moodle.token)
    moodle.token = "0" * 32
    assert f"Run `course connect {moodle.url}`" in call(course, "grade", "ps1", status=1)
    connect(moodle.url, moodle.password, "tsim")
    assert connection.stored_token(moodle.url) == moodle.token


def test_without_a_keyring_the_token_is_kept_nowhere(course, moodle, connect, monkeypatch):
    monkeypatch.setattr(keyring, "set_password", fail.Keyring().set_password)
    assert "no keyring" in connect(moodle.url, moodle.token)
    with pytest.raises(CourseError, match="Set COURSE_LMS_TOKEN"):
        connection.open_paired(course, "ps1")


def test_canvas_is_recognised(course, canvas, connect):
    connect(f"{canvas.url}/courses/7/assignments/77", canvas.token)
    assert saved(course) == {"system": "Canvas", "url": canvas.url, "course": 7, "assignments": {"ps1": 77}}


def test_another_site_is_neither(moodle, connect):
    moodle.fault = lambda request, answer: (200, {}, b"<html>")
    assert "neither Moodle nor Canvas" in connect(moodle.url, status=1)


def test_nothing_is_sent_without_https(monkeypatch):
    monkeypatch.setattr("requests.Session.send", lambda *_, **__: pytest.fail("It was sent."))
    with pytest.raises(CourseError, match="without HTTPS"):
        connection.recognise("http://lms.example.invalid")
    with pytest.raises(CourseError, match="without HTTPS"):
        GuardedSession("https://lms.example.invalid").get("http://localhost/file")


def test_the_token_follows_no_redirect_and_no_link_to_another_host(course, moodle):
    call(course, "connect", moodle.url)
    service, _ = connection.open_paired(course, "ps1")
    with Moodle() as other:
        with pytest.raises(CourseError, match="must not get your token"):
            service.fetch(RemoteFile("a", f"{other.url}/a", 1))
        moodle.fault = lambda request, answer: (307, {"Location": f"{other.url}/"}, b"")
        with pytest.raises(CourseError, match="must not get your token"):
            service.activities()
    assert other.requests == []
