"""Recognising the students of the gradebook and the roster in a text."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from itertools import combinations, product

from sqlalchemy.exc import DatabaseError

from autograder.base.errors import CourseError
from autograder.core.course import Course
from autograder.grading.record.internals import students_in
from autograder.lms.roster import load_roster
from autograder.publish.secrets import Words, words_of

# One detail alone may be chance: a student may be a passenger's namesake, and a short id a figure.
NEAR_WORDS = 20
SHORTEST_ID, SHORTEST_IN_A_LIST = 4, 6


@dataclass(frozen=True)
class Students:
    details: Mapping[str, set[Words]]  # By id: the id, the name and the e-mail address.

    @classmethod
    def of(cls, course: Course, allowed: Collection[str]) -> "Students":
        people = [(each.student_id, each.name, each.email) for each in load_roster(course)]
        details: dict[str, set[Words]] = {}
        for student_id, name, email in people + _in_gradebook(course):
            known = {words_of(name), words_of(email)}
            if len(student_id) >= SHORTEST_ID and not set(words_of(student_id)) <= set(words_of(name)):
                known.add(words_of(student_id))
            if student_id not in allowed:
                details.setdefault(student_id, known - {()})
        return cls(details)

    def found_in(self, words: Words) -> Iterator[str]:
        places: dict[str, list[int]] = {}
        for place, word in enumerate(words):
            places.setdefault(word, []).append(place)
        named, listed = [], 0
        for student_id, details in self.details.items():
            starts = {
                detail: [at for at in places.get(detail[0], ()) if words[at : at + len(detail)] == detail]
                for detail in details
            }
            pairs = (pair for two in combinations(starts.values(), 2) for pair in product(*two))
            named += [student_id] * any(abs(one - other) <= NEAR_WORDS for one, other in pairs)
            listed += any(len("".join(each)) >= SHORTEST_IN_A_LIST for each in details if starts[each])
        if listed > max(2, len(self.details) / 2):
            yield "a list of the class"
        elif named:
            yield f"details of the student {named[0]}"


def _in_gradebook(course: Course) -> list[tuple[str, str, str]]:
    """Read directly, so that publishing neither creates a gradebook nor waits for grading to end."""
    if not course.database.exists():
        return []
    try:
        return students_in(course.database)
    except DatabaseError as error:
        raise CourseError(
            f"{course.database} cannot be read for the students' names: {error.orig}."
        ) from error
