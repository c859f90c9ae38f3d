"""A quiz from the kit's drills, with other numbers in each version: for Moodle, and on paper with a key."""

import hmac
import os
import re
import secrets
import unicodedata
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import TYPE_CHECKING

from jinja2 import Environment, PackageLoader, StrictUndefined

from autograder.base.errors import CourseError
from autograder.base.files import write_whole
from autograder.base.names import folded, safe_name
from autograder.base.startup import require_current_library
from autograder.core.course import Course

if TYPE_CHECKING:
    from binclass.practice.problem import Drill, Problem

SECRET = "quiz.secret"  # In the work folder. The drills are public, so without it anyone could make the key.
MAX_VERSIONS = 50
DRAWS = 20  # For each version of a problem, in search of answers that no other version has.
LECTURES = re.compile(r"(\d{1,3})(?:-(\d{1,3}))?")


def as_maths(text: object) -> str:
    """With a minus sign, which is harder to overlook than a hyphen, and no line break at an equals sign."""
    return re.sub(r"(?<!\w)-(?=\d)", "\u2212", str(text)).replace(" = ", "\u00a0=\u00a0")


TEMPLATES = Environment(
    loader=PackageLoader("autograder.quiz"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
TEMPLATES.filters["as_maths"] = as_maths
TEMPLATES.filters["letter"] = lambda place: chr(ord("a") + place)
TEMPLATES.filters["sentence"] = lambda text: text[:1].upper() + text[1:]
TEMPLATES.filters["figure"] = lambda value: f"{value:.10g}"
TEMPLATES.tests["choice"] = lambda part: hasattr(part, "options")


@dataclass(frozen=True)
class Quiz:
    name: str
    versions: list[tuple["Problem", ...]]  # Each has one problem of each drill, in the same order.

    @property
    def points(self) -> int:
        """One for each part."""
        return sum(len(problem.parts) for problem in self.versions[0])

    @property
    def lectures(self) -> list[int]:
        return sorted({problem.lecture for problem in self.versions[0]})


def make_quiz(course: Course, name: str, versions: int, lectures: str) -> Quiz:
    """A problem depends only on the secret, the quiz's name, its drill and the number of its version."""
    if name != safe_name(name) or name.startswith("."):
        raise CourseError(f"“{name:.60}” cannot be a folder's name. Choose a plain one, such as midterm.")
    if folded(name) in map(folded, course.assignments()):
        raise CourseError(f"{name} is an assignment. Give the quiz a name of its own.")
    if not 1 <= versions <= MAX_VERSIONS:
        raise CourseError(f"A quiz has from 1 to {MAX_VERSIONS} versions.")
    drills, secret = _drills_for(course, lectures), _secret(course)
    seeds = {each: hmac.digest(secret, f"{folded(name)}\n{each}".encode(), "sha256") for each in drills}
    problems = [_versions_of(drill, Random(seeds[each]), versions) for each, drill in drills.items()]
    return Quiz(name, list(zip(*problems, strict=True)))


def write_quiz(course: Course, quiz: Quiz) -> Path:
    """Returns the folder."""
    out = course.out(quiz.name)
    for file in ("moodle.xml", "papers.html", "key.html"):
        write_whole(out / file, TEMPLATES.get_template(file).render(quiz=quiz))
    return out


def _drills_for(course: Course, lectures: str) -> dict[str, "Drill"]:
    """In the order of the lectures. By default, those of every lecture that the course still has."""
    if not (course.root / "binclass" / "practice").is_dir():
        raise CourseError(f"{course.root} has no binclass/practice, whose drills a quiz is made from.")
    require_current_library(course.root)
    try:
        from binclass.practice import DRILLS

        lecture_of = {name: drill(Random(0)).lecture for name, drill in DRILLS.items()}
    except (ImportError, AttributeError) as error:
        raise CourseError(f"binclass/practice does not load: {error}. Run `course upgrade`.") from error
    available = set(lecture_of.values())
    taught = {int(path.name[:2]) for path in (course.root / "lectures").glob("[0-9][0-9]_*.ipynb")}
    wanted = read_lectures(lectures) if lectures.strip() else (available & taught or available)
    if missing := wanted - available:
        have = ", ".join(map(str, sorted(available)))
        raise CourseError(f"Lecture {min(missing)} has no drill. These lectures have one: {have}.")
    in_order = sorted(DRILLS, key=lecture_of.__getitem__)
    return {name: DRILLS[name] for name in in_order if lecture_of[name] in wanted}


def read_lectures(text: str) -> set[int]:
    """Numbers and ranges, such as 1-4,6."""
    plain = re.sub(r"\s*[-–—]\s*", "-", unicodedata.normalize("NFKC", text))
    found: set[int] = set()
    for item in re.findall(r"[^\s,;、]+", plain) or [""]:
        span = LECTURES.fullmatch(item)
        if not (span and (numbers := range(int(span[1]), int(span[2] or span[1]) + 1))):
            raise CourseError(
                f"--lectures takes numbers and ranges, such as 1-4,6, not “{item or text:.40}”."
            )
        found.update(numbers)
    return found


def _secret(course: Course) -> bytes:
    path = course.workdir / SECRET
    if not path.exists():
        course.make_workdir()
        with open(path, "x", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(secrets.token_hex(32) + "\n")
    if len(secret := path.read_bytes().strip()) < 32:
        raise CourseError(f"{path} is damaged. Restore it, or delete it: every quiz then gets new numbers.")
    return secret


def _versions_of(drill: "Drill", random: Random, count: int) -> list["Problem"]:
    """As far as the drill allows, a number that is right in one version is wrong in every other."""
    from binclass.practice.problem import Number, clear_problem

    chosen: list[Problem] = []

    def shared_answers(problem: "Problem") -> list[int]:
        """With each earlier version, the most first."""
        pairs = (zip(problem.parts, other.parts, strict=True) for other in chosen)
        counts = (sum(isinstance(a, Number) and a.accepts(b.right) for a, b in each) for each in pairs)
        return sorted(counts, reverse=True)

    for _ in range(count):
        drawn = [clear_problem(drill, random)]
        while any(shared_answers(drawn[-1])) and len(drawn) < DRAWS:
            drawn.append(clear_problem(drill, random))
        chosen.append(min(drawn, key=shared_answers))
    return chosen
