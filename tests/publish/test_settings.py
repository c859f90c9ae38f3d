import contextlib
import os
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from autograder.base.errors import CourseError
from autograder.publish.material import Settings, offer_origin
from tests.publish.courses import git, run

SPELLINGS = [
    "{}",
    " {}/ ",
    "https://github.com/{}",
    "https://me:token@github.com/{}.git",
    "git@github.com:{}.git",
]


@settings(derandomize=True, max_examples=30, deadline=None)
@given(st.from_regex(r"[A-Za-z0-9][a-z-]{0,8}/\.?[a-z_-]{1,5}(\.io)?", fullmatch=True))
def test_a_name_is_read_from_each_way_of_writing_it(name):
    assert {Settings(repo=spelling.format(name)).repo for spelling in SPELLINGS} == {name}


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.text(alphabet="ab/.-; $`{\n'é", max_size=7))
def test_no_name_can_add_to_the_set_up_cells_command(text):
    with contextlib.suppress(CourseError):
        assert set(Settings(repo=text).repo) <= set("ab/.-")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("repo = “ada/stats”", "straight quotes"),
        ('repo = "stats"', "OWNER/NAME"),
        ('repo = "https://gitlab.com/ada/stats"', "OWNER/NAME"),
        ("repo = 3", "in quotes"),
        ('branch = "a; b"', "only letters"),
        ('holdback = ["ps2"]', "`holdback` is not a setting"),
        ('hold_back = "ps2"', "a list of names"),
        ('hold_back = ["ps3"]', "ps3 is not one of the course's assignments"),
        ('hold_back = ["ps2"]\nsolutions = ["ps2"]', "cannot be held back and"),
        pytest.param("#" * 2_000_000, "larger than", id="huge"),
    ],
)
def test_a_bad_setting_is_named(course, text, message):
    (course.root / "course.toml").write_text(text, encoding="utf-8")
    with pytest.raises(CourseError, match=f"course.toml: .*{message}"):
        Settings.load(course)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_from_notepad_is_read(course, encoding):
    (course.root / "course.toml").write_bytes('repo = "ada/stats"\r\n'.encode(encoding))
    assert Settings.load(course) == Settings(repo="ada/stats", branch="main")


@pytest.fixture
def with_origin(course):
    git(course.root, "init")
    git(course.root, "remote", "add", "origin", "git@github.com:ada/stats.git")
    return course


def test_without_a_terminal_build_says_how_to_use_the_origin(with_origin):
    assert 'set repo = "ada/stats" in course.toml' in run("build")
    assert not Settings.load(with_origin).repo
    git(with_origin.root, "remote", "set-url", "origin", "https://example.org/ada/stats.git")
    assert "course.toml" not in run("build")


@pytest.mark.parametrize(("typed", "name"), [("y", "ada/stats"), ("", "")])
def test_on_a_terminal_build_asks(with_origin, monkeypatch, typed, name):
    keyboard, terminal = os.openpty()
    with open(keyboard, "wb", 0) as keys, open(terminal) as stdin, open(os.dup(terminal), "w") as stdout:
        keys.write(f"{typed}\n".encode())
        with monkeypatch.context() as patch:
            patch.setattr(sys, "stdin", stdin)
            patch.setattr(sys, "stdout", stdout)
            offer_origin(with_origin)
    assert (with_origin.root / "course.toml").read_text() == f'# Kept.\nrepo = "{name}"\n'


def test_publishing_to_the_courses_own_origin_is_warned_of(with_origin, students):
    assert "own origin, with the solutions" in run("publish", students, "--repo", "Ada/stats")
