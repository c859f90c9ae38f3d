"""What is unclear about whose each submission is. Work that may be another student's is held."""

import re
from collections import defaultdict
from collections.abc import Sequence

from autograder.base.names import id_key, listing, spellings
from autograder.core.model import Note, Person
from autograder.grading.intake.delivery import FOLDER, TYPED, UNSIGNED
from autograder.grading.intake.matching import Roster, typed_ids
from autograder.grading.intake.student import Student
from autograder.grading.intake.typed import Typed

EXAMPLE_ID_USERS = 5  # An unknown id that this many others typed too is an example from the handout.
SOURCES = {FOLDER: "a folder", TYPED: "a loose notebook"}


class Doubts:
    def __init__(self, students: Sequence[Student], people: Sequence[Person], assignment: str) -> None:
        self.students, self.assignment, self.has_roster = students, assignment, bool(people)
        self.roster = Roster(people)
        self.unlisted = Roster(
            [Person(each.student_id, _known_name(each)) for each in students if not each.person]
        )
        self.works = {student_id: student for student in students for student_id in student.ids}
        self.claims: dict[str, set[str]] = defaultdict(set)  # Who typed each id.
        for student in students:
            self.claims[id_key(student.typed.student_id)].add(student.student_id)

    def add_notes(self) -> None:
        for student in self.students:
            student.notes += _about_sources(student)
            if not student.is_decided:
                self._check_typed(student)
                student.notes += self._about_roster(student)

    def _check_typed(self, student: Student) -> None:
        latest = student.attempts[0].typed or (student.typed,)
        if student.group:
            named = [self._with_id(each) for typed in latest for each in typed_ids(typed.student_id)]
            outside = set().union(*named) - student.ids
            if any(each & student.ids for each in named) or not outside:
                student.notes += self._about_partners(sorted(outside))
                return
        ids = {each.key[1]: each.student_id for each in latest if each.student_id}
        if len(ids) > 1:
            text = f"The notebooks give different student ids: {', '.join(ids.values())}."
            student.notes.append(Note(text, attention=True))
        for typed in latest:
            if self._check_one(student, typed):
                break

    def _check_one(self, student: Student, typed: Typed) -> bool:
        """Returns whether it found something to note."""
        several = typed_ids(typed.student_id)
        has_own_name = _is_named(student, typed.name)
        if len(several) > 1 and not self._with_id(typed.student_id):
            partners = [each for each in several if not self._is_own(student, each)]
            if len(partners) < len(several) or has_own_name or not student.person:
                student.notes += self._about_partners(partners)
                return True
        if typed.student_id and self._is_own(student, typed.student_id):
            return False
        by_id = set().union(*map(self._with_id, several))
        if typed.student_id and not by_id:
            by_id = self.claims[id_key(typed.student_id)] - student.ids
            by_id = by_id if len(by_id) < EXAMPLE_ID_USERS else set()
        by_name = set() if has_own_name else self._named(typed.name) - student.ids
        if by_id and has_own_name:
            others = listing(sorted(by_id), 3)
            if not any(self._is_held_for(each, typed) for each in by_id):
                text = f"The notebook has this student's name, but the id {typed.student_id}"
                student.notes.append(Note(f"{text}, which is also that of {others}.", attention=True))
        elif others_ids := sorted(by_id or by_name):
            self._hold(student, typed, others_ids)
        return bool(by_id or by_name)

    def _is_held_for(self, student_id: str, typed: Typed) -> bool:
        """Whether that student's slot has these same notebooks, so that the doubt is noted there."""
        other = self.works.get(student_id)
        return other is not None and other.typed.key == typed.key and not _is_named(other, typed.name)

    def _hold(self, student: Student, typed: Typed, others: Sequence[str]) -> None:
        own, command = student.student_id, f"course reassign {self.assignment} {student.student_id}"
        signature = ", ".join(filter(None, typed))
        student.is_held = True
        student.notes.append(
            Note(
                f"It came from {own}, but is signed “{signature}”, so it may be the work of "
                f"{listing(others, 3)}. Nothing goes back to either until you decide: "
                f"`{command} {others[0]}` if so, `{command} {own}` if it is {own}'s own, "
                f"or `course withdraw {self.assignment} {own}`.",
                attention=True,
            )
        )
        for other in filter(None, map(self.works.get, others)):
            if not other.is_decided:
                other.is_held = True
                text = f"Work signed as this student's came from {own}. This waits until you decide on {own}"
                other.notes.append(Note(f"{text}, with `course reassign` or `course withdraw`.", True))

    def _about_partners(self, partners: Sequence[str]) -> list[Note]:
        """A student cannot give another a grade by typing their id."""
        text = (
            f"The notebook names more than one student: {listing(partners)}. To give a partner this grade, "
            f"put them in one group under a column `{self.assignment} group` in the roster, and grade again."
        )
        return [Note(text, attention=True)] if partners else []

    def _about_roster(self, student: Student) -> list[Note]:
        if student.person or student.group:
            return []
        notes = []
        if {sender.kind for sender in student.senders} == {UNSIGNED}:
            text = "Nothing says whose this is. Put it in a folder named by the student's id, and grade that."
            notes.append(Note(text, attention=True))
        if self.has_roster:
            named = self.roster.named(student.name) | self.roster.named(student.student_id)
            maybe = f" It may be {' or '.join(sorted(each.student_id for each in named))}." if named else ""
            notes.append(Note(f"Not matched to anyone on the roster.{maybe}", attention=bool(named)))
        return notes

    def _is_own(self, student: Student, typed_id: str) -> bool:
        return id_key(typed_id) == id_key(student.student_id) or bool(self._with_id(typed_id) & student.ids)

    def _with_id(self, typed_id: str) -> set[str]:
        people = self.roster.known_as(typed_id) or self.unlisted.with_id(typed_id)
        return {person.student_id for person in people}

    def _named(self, name: str) -> set[str]:
        return {person.student_id for person in self.roster.named(name) or self.unlisted.named(name)}


def _known_name(student: Student) -> str:
    return next((sender.name for sender in student.senders if sender.name), "")


def _is_named(student: Student, typed: str) -> bool:
    """Whether the typed name is the student's, or has it among several."""
    names = [student.person.name if student.person else "", *(sender.name for sender in student.senders)]
    own = set().union(*map(spellings, names))
    return any(own & spellings(each) for each in (typed, *re.split(r"[,;&+/、]| and ", typed)))


def _about_sources(student: Student) -> list[Note]:
    notes, kinds = [], {sender.kind for sender in student.senders} - {UNSIGNED}
    if len(kinds) > 1:
        sources = " and ".join(sorted(SOURCES.get(kind, kind) for kind in kinds))
        text = f"Work came from {sources}. The last to arrive is graded, unless timestamps say otherwise."
        notes.append(Note(text, attention=TYPED in kinds))
    return notes
