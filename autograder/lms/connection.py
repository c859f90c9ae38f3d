"""The connection: `lms.toml` in the work folder, and the token, which is kept elsewhere."""

import os
import re
import sys
from contextlib import suppress
from urllib.parse import urlsplit

import tomlkit
import typer
from pydantic import Field, field_validator

from autograder import lms
from autograder.base.console import say
from autograder.base.errors import CourseError
from autograder.base.files import write_whole
from autograder.base.names import squashed, words
from autograder.base.text_files import Table, check_names, read_settings
from autograder.core.course import Course
from autograder.lms.service import Activity, Service

FILE_NAME = "lms.toml"
TOKEN_VARIABLE = "COURSE_LMS_TOKEN"
KEYRING_SERVICE = "course"
# Where the address of a page goes on after that of the site.
PAGE = re.compile(r"/(?:courses?|mod|my|login|user|grade|admin|profile|index\.php)(?:/.*)?$")
COURSE_ID = re.compile(r"/courses/([0-9]+)|/course/view\.php\?id=([0-9]+)")


class Connection(Table):
    system: str
    url: str
    course: int
    assignments: dict[str, int] = Field(default={})  # The LMS's id for each of ours, and for the term.

    @field_validator("system")
    @classmethod
    def _is_known(cls, name: str) -> str:
        check_names([name], lms.SERVICES, "a system that can be connected")
        return name


def load_connection(course: Course) -> Connection | None:
    path = course.real_workdir / FILE_NAME
    return read_settings(path, Connection) if path.exists() else None


def save_connection(course: Course, service: Service, pairs: dict[str, Activity]) -> None:
    document, table = tomlkit.document(), tomlkit.table()
    document.add(
        tomlkit.comment("Written by `course connect`. It holds no secret. To disconnect, delete it.")
    )
    document.update(system=service.NAME, url=service.url, course=service.course)
    for name, activity in pairs.items():
        table[name] = tomlkit.item(activity.id).comment(
            " ".join(filter(str.isprintable, activity.title.split()))
        )
    document["assignments"] = table
    write_whole(course.workdir / FILE_NAME, tomlkit.dumps(document))


def recognise(address: str) -> tuple[type[Service], str, int]:
    """From the address of any page: the system, the site's address, and the course's id or 0."""
    parts = urlsplit(address if "://" in address else f"https://{address}")
    if not parts.hostname or parts.username or parts.scheme not in ("http", "https"):
        raise CourseError("Give the address of the LMS as your browser shows it, with no password in it.")
    url, course = (
        f"{parts.scheme}://{parts.netloc}{PAGE.sub('', parts.path)}".rstrip("/"),
        COURSE_ID.search(address),
    )
    for system in lms.SERVICES.values():
        if system.is_at(url):
            return system, url, int(course[1] or course[2]) if course else 0
    raise CourseError(
        f"{url} answers as neither {' nor '.join(lms.SERVICES)}. Give the address of your course's page."
    )


def likely_pair(name: str, activities: list[Activity]) -> Activity | None:
    """`hw8` is `Hw 8`, or else `Hw 8: Titanic`, if only one fits."""
    same = [each for each in activities if squashed(each.title) == squashed(name)]
    starting = [
        each
        for each in activities
        if any("".join(words(each.title)[:end]) in (squashed(name), words(name)[0]) for end in range(1, 5))
    ]
    return found[0] if len(found := same or starting) == 1 else None


# Signing in.

_services: dict[tuple[str, int, str], Service] = {}
_typed_tokens: dict[str, str] = {}  # Where there is no keyring, a token lasts as long as the command.


def stored_token(url: str) -> str:
    import keyring  # Slow to import.

    if token := os.environ.get(TOKEN_VARIABLE, "").strip() or _typed_tokens.get(url):
        return token
    with suppress(keyring.errors.KeyringError):
        return keyring.get_password(KEYRING_SERVICE, url) or ""
    return ""


def store_token(url: str, token: str) -> bool:
    """Returns whether the system has a keyring."""
    import keyring

    with suppress(keyring.errors.KeyringError):
        keyring.set_password(KEYRING_SERVICE, url, token)
        return True
    return False


def ask_for_token(system: type[Service], url: str) -> str:
    say(system.HOW_TO_SIGN_IN.format(url=url))
    typed = typer.prompt("It is not shown as you type", hide_input=True)
    return system.token_from(url, typed, lambda: typer.prompt("User name"))


def signed_in(system: type[Service], url: str, token: str, course: int = 0) -> Service:
    if not re.fullmatch(r"[!-~]+", token):  # The libraries would quote it in their error.
        raise CourseError("The token holds a space or a special character. Copy it again.")
    return system(url, token, course)


def open_service(connection: Connection) -> Service:
    system, url = lms.SERVICES[connection.system], connection.url.rstrip("/")
    if not (token := stored_token(url)):
        if not sys.stdin.isatty():
            raise CourseError(
                f"There is no token for {url}. Set {TOKEN_VARIABLE}, or run `course connect {url}`."
            )
        token = _typed_tokens[url] = ask_for_token(system, url)
    if (key := (url, connection.course, token)) not in _services:
        _services[key] = signed_in(system, url, token, connection.course)
    return _services[key]


def open_paired(course: Course, name: str) -> tuple[Service, Activity] | None:
    """None unless this assignment is paired with one in the LMS."""
    if not (connection := load_connection(course)) or name not in connection.assignments:
        return None
    service = open_service(connection)
    return service, service.activity(connection.assignments[name])


def open_target(course: Course, name: str, title: str | None = None) -> tuple[Service, Activity]:
    """Where grades are sent: the assignment with this title, or else the one that is paired."""
    if not (connection := load_connection(course)):
        raise CourseError("--send needs a connection to the LMS. Run `course connect URL` first.")
    if not title:
        if paired := open_paired(course, name):
            return paired
        raise CourseError(
            f"{name} is not paired with an assignment in the LMS. Run `course connect {connection.url}`."
        )
    service = open_service(connection)
    activities = service.activities()
    if len(found := [each for each in activities if squashed(each.title) == squashed(title)]) != 1:
        titles = ", ".join(each.title for each in activities)
        raise CourseError(f"{service.NAME} has no single assignment titled “{title}”. It has: {titles}")
    return service, found[0]
