"""The connection: `lms.toml` in the work folder, and the token, which is kept elsewhere."""

import os
import re
import sys
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from functools import cache
from typing import Literal
from urllib.parse import urlsplit

import tomlkit
import typer
from pydantic import Field

from autograder import lms
from autograder.base.console import say, short
from autograder.base.errors import CourseError
from autograder.base.files import write_whole
from autograder.base.names import squashed, words
from autograder.base.text_files import Table, read_settings
from autograder.core.course import Course
from autograder.lms.interface import Activity, Service, titles_for

FILE_NAME = "lms.toml"
TOKEN_VARIABLE = "COURSE_LMS_TOKEN"
KEYRING_SERVICE = "course"
# Where the address of a page goes on after that of the site.
PAGE = re.compile(r"/(?:courses?|mod|my|login|user|grade|admin|profile|index\.php)(?:/.*)?$")
COURSE_ID = re.compile(r"/courses/([0-9]+)|/course/view\.php\?id=([0-9]+)")


class Connection(Table):
    system: Literal["Moodle", "Canvas"]
    url: str
    course: int
    assignments: dict[str, int] = Field(default={})  # The LMS's id for each of ours, and for the term.


def load_connection(course: Course) -> Connection | None:
    path = course.real_workdir / FILE_NAME
    return read_settings(path, Connection) if path.exists() else None


def save_connection(course: Course, service: Service, pairs: Mapping[str, Activity]) -> None:
    document, table = tomlkit.document(), tomlkit.table()
    comment = "Written by `course connect`. It holds no secret. To disconnect, delete it."
    document.add(tomlkit.comment(comment))
    for name, each in pairs.items():
        table[name] = tomlkit.item(each.id).comment(" ".join(filter(str.isprintable, each.title.split())))
    document.update(system=service.NAME, url=service.url, course=service.course, assignments=table)
    write_whole(course.workdir / FILE_NAME, tomlkit.dumps(document))


def open_paired(course: Course, name: str) -> tuple[Service, Activity] | None:
    """None unless this assignment is paired with one in the LMS."""
    if not (connection := load_connection(course)) or name not in connection.assignments:
        return None
    service = _open(connection)
    return service, service.activity(connection.assignments[name])


def open_target(course: Course, name: str, title: str | None = None) -> tuple[Service, Activity]:
    """Where grades are sent: the assignment with this title, or else the one that is paired."""
    if not (connection := load_connection(course)):
        raise CourseError("--send needs a connection to the LMS. Run `course connect URL` first.")
    if not title:
        if paired := open_paired(course, name):
            return paired
        advice = f"Run `course connect {connection.url}`."
        raise CourseError(f"{name} is not paired with an assignment in the LMS. {advice}")
    service = _open(connection)
    activities = service.activities()
    if len(found := [each for each in activities if squashed(each.title) == squashed(title)]) != 1:
        titles = ", ".join(each.title for each in activities)
        raise CourseError(f"{service.NAME} has no single assignment titled “{title}”. It has: {titles}")
    return service, found[0]


# `course connect`


def connect(course: Course, address: str, names: Sequence[str]) -> None:
    """Asks for the course, and for the LMS's assignment that goes with each of `names`."""
    system, url, course_id = recognise(address)
    say(f"{url} is a {system.NAME}.")
    token, courses = _sign_in(system, url)
    if not courses:
        raise CourseError(f"You are in no course on {url}.")
    earlier, before = 0, {}
    with suppress(CourseError):  # A damaged file is about to be replaced.
        if (saved := load_connection(course)) and saved.url == url:
            earlier, before = saved.course, saved.assignments
    if course_id not in courses:
        course_id = next(iter(courses))
        if len(courses) > 1:
            say(*_numbered(courses))
            course_id = _choose("Which course", courses, earlier)
    if not course_id:
        raise CourseError("No course was chosen. Give the address of your course's own page.")
    service = _signed_in(system, url, token, course_id)
    activities = {each.id: each for each in service.activities()}
    titles, pairs = {each.id: each.title for each in activities.values()}, dict[str, int]()
    say(f"The assignments of {courses[course_id]}:", *_numbered(titles))
    say("Give the number for each of this course's, or 0 for none. `term` takes the totals of the term.")
    for name in names:
        likely = titles_for(name, titles, *words(name)[:1])
        default = (earlier == course_id and before.get(name)) or (likely[0] if len(likely) == 1 else 0)
        if chosen := _choose(name, titles, default, taken=pairs.values()):
            pairs[name] = chosen
    save_connection(course, service, {name: activities[each] for name, each in pairs.items()})
    say(*(f"{name} is “{titles[each]}”." for name, each in pairs.items()))
    say(f"Saved {short(course.workdir / FILE_NAME)}.")
    say(f"`course grade ASSIGNMENT` now takes the work from {system.NAME}.")


def recognise(address: str) -> tuple[type[Service], str, int]:
    """From the address of any page: the system, the site's address, and the course's id or 0."""
    parts = urlsplit(address if "://" in address else f"https://{address}")
    if not parts.hostname or parts.username or parts.scheme not in ("http", "https"):
        raise CourseError("Give the address of the LMS as your browser shows it, with no password in it.")
    url = f"{parts.scheme}://{parts.netloc}{PAGE.sub('', parts.path)}".rstrip("/")
    course = COURSE_ID.search(address)
    for system in lms.SERVICES.values():
        if system.is_at(url):
            return system, url, int(course[1] or course[2]) if course else 0
    known = " nor ".join(lms.SERVICES)
    raise CourseError(f"{url} answers as neither {known}. Give the address of your course's page.")


def _numbered(titles: Mapping[int, str]) -> list[str]:
    return [f"{number:4}  {title}" for number, title in enumerate(titles.values(), 1)]


def _choose(question: str, titles: Mapping[int, str], default: int, taken: Collection[int] = ()) -> int:
    """The id of what is chosen by its number in the list, or 0. A script with no input gets the default."""
    ids = [0, *titles]
    suggested = ids.index(default) if default in ids and default not in taken else 0
    while True:
        typer.echo(f"{question} [{suggested}]: ", nl=False)
        typed = sys.stdin.readline().strip() or str(suggested)
        if not sys.stdin.isatty():
            typer.echo(typed)
        if typed.isdecimal() and int(typed) < len(ids) and ids[int(typed)] not in taken:
            return ids[int(typed)]
        typer.echo(f"Give a number from 0 to {len(titles)} that is not paired yet.")


# Signing in.


def stored_token(url: str) -> str:
    import keyring  # Slow to import.

    with suppress(keyring.errors.KeyringError):
        return os.environ.get(TOKEN_VARIABLE, "").strip() or keyring.get_password(KEYRING_SERVICE, url) or ""
    return ""


def _sign_in(system: type[Service], url: str) -> tuple[str, dict[int, str]]:
    """A token that works, and the courses that it shows."""
    import keyring

    try:
        if token := stored_token(url):
            return token, _signed_in(system, url, token).courses()
    except CourseError:
        if os.environ.get(TOKEN_VARIABLE):
            raise
    token = _ask_for_token(system, url)
    courses = _signed_in(system, url, token).courses()
    try:
        keyring.set_password(KEYRING_SERVICE, url, token)
    except keyring.errors.KeyringError:
        say(f"This computer has no keyring. Each command will ask again, unless you set {TOKEN_VARIABLE}.")
    return token, courses


def _ask_for_token(system: type[Service], url: str) -> str:
    say(system.HOW_TO_SIGN_IN.format(url=url))
    typed = typer.prompt("It is not shown as you type", hide_input=True)
    return system.token_from(url, typed, lambda: typer.prompt("User name"))


def _signed_in(system: type[Service], url: str, token: str, course: int = 0) -> Service:
    if not re.fullmatch(r"[!-~]+", token):  # The libraries would quote it in their error.
        raise CourseError("The token holds a space or a special character. Copy it again.")
    return system(url, token, course)


# These last as long as the command: a token that was typed, and what a service has learnt.
_ask_once, _signed_in_once = cache(_ask_for_token), cache(_signed_in)


def _open(connection: Connection) -> Service:
    system, url = lms.SERVICES[connection.system], connection.url.rstrip("/")
    if not (token := stored_token(url)) and not sys.stdin.isatty():
        advice = f"Set {TOKEN_VARIABLE}, or run `course connect {url}`."
        raise CourseError(f"There is no token for {url}. {advice}")
    return _signed_in_once(system, url, token or _ask_once(system, url), connection.course)
