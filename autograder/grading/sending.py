"""`--send`: grades and pages go over the connection. Each write is planned first, and read back after."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import typer
from pydantic import BaseModel

from autograder.base.console import say
from autograder.base.errors import CourseError
from autograder.base.files import digest, write_whole
from autograder.core.course import Course
from autograder.grading.export import graded_names
from autograder.grading.pipeline import take_in_new_work
from autograder.grading.record.database import load_sent, read_gradebook, save_sent
from autograder.grading.report.uploads import NO_SUBMISSION, TERM, OutgoingGrade, by_cause, match_members
from autograder.lms.connection import open_target
from autograder.lms.interface import EXCUSED, Member, Posted, Posting, Refused, grade_text

WITHDRAWN = "<!DOCTYPE html>\n<title>Withdrawn</title>\n<p>This page was withdrawn by your instructor.</p>\n"


def take_in_first(course: Course, name: str, title: str | None = None) -> None:
    """No grade goes out for a student who has uploaded again since, or has been given more time."""
    open_target(course, name, title)
    with read_gradebook(course) as gradebook:
        names = graded_names(gradebook, course) if name == TERM else [name]
    for each in names:
        take_in_new_work(course, each)


def send_grades(
    course: Course, name: str, grades: Sequence[OutgoingGrade], yes: bool, title: str | None = None
) -> None:
    """Shows what would change, asks, sends and reads back. `title` chooses the assignment in the LMS."""
    sending = Sending(course, name, title)
    say("", f"Comparing with {sending.place}, which is out of {sending.activity.maximum:g}.")
    writes, remarks = sending.preview(grades)
    say(*map(str, writes), *remarks)
    if not writes or not (yes or typer.confirm(f"Send to {len(writes)} of the students?")):
        say("Nothing was sent." if writes else "Nothing needs sending.")
        return
    failures = 0
    for write in writes:
        if problem := sending.send(write):
            failures += 1
            say(f"  {write.outgoing.name_and_id}: {problem}")
    say(f"Sent to {len(writes) - failures} of {len(writes)}, and read back.")
    if sending.activity.hidden:
        say(f"Students may not see this yet: {sending.activity.hidden}.")
    if failures:
        advice = "Put the cause right, and run the same command again."
        raise CourseError(f"{failures} did not arrive whole. {advice}")


class Sent(BaseModel):
    """What has gone to one student. It is saved before a write too, since the reply may never come."""

    grade: str = ""  # As it was last read back.
    pages: dict[str, tuple[str, int]] = {}  # By name, the digest and size of each that was read back.
    tried: list[str] = []  # Grades that were written since, and may have arrived.
    is_writing: bool = False
    notified: str = ""  # The grade of which the student was last told.

    def edited_pages(self, posted: Posted) -> set[str]:
        """Those that a person has replaced in the LMS."""
        known = () if self.is_writing else posted.files.keys() & self.pages.keys()
        return {name for name in known if posted.files[name].size != self.pages[name][1]}


@dataclass(frozen=True)
class Write:
    member: Member
    outgoing: OutgoingGrade
    posted: Posted
    sent: Sent
    grade: str  # Empty takes back the one that was sent.
    pages: tuple[Path, ...]  # Empty if the LMS has them all.
    is_by_name: bool

    @property
    def is_needed(self) -> bool:
        return bool(self.pages) or self.posted.grade != self.grade

    @property
    def why_not(self) -> str:
        if not self.is_needed:
            return ""
        if self.posted.grade not in (self.grade, self.sent.grade, *self.sent.tried):
            return self.posted.locked or "as a person has set or changed the grade in the LMS"
        if self.posted.may_hide_feedback and self.sent == Sent():
            return "as marking has begun in the LMS"
        return self.posted.locked

    def __str__(self) -> str:
        old, new = self.posted.grade or "no grade", self.grade or "no grade"
        parts = {
            f"{old} → {new}" if old != new else f"stays {new}": True,
            self.outgoing.why_not: not self.grade,
            "no submission by their deadline": self.outgoing.is_missing and self.grade,
            f"{len(self.pages)} page{'s' * (len(self.pages) != 1)}": self.pages,
            f"matched to {self.member.name} by name alone": self.is_by_name,
        }
        return f"  {self.outgoing.name_and_id}: {', '.join(text for text, holds in parts.items() if holds)}"


class Sending:
    """Sends to one assignment in the LMS."""

    def __init__(self, course: Course, name: str, title: str | None = None) -> None:
        self.course, self.name, self.stored = course, name, load_sent(course, name)
        self.service, self.activity = open_target(course, name, title)
        self.place = f"“{self.activity.title}” in {self.service.NAME}"

    def preview(self, grades: Sequence[OutgoingGrade]) -> tuple[list[Write], list[str]]:
        """The writes that are needed, zeroes first, and remarks on the rest. It writes nothing to the LMS."""
        service, activity, place = self.service, self.activity, self.place
        if not activity.maximum:
            raise CourseError(f"{place} is not graded by points. Change its grade type, and run this again.")
        members = service.members(activity)
        matched, by_name, lost = match_members(grades, members, place, self.name)
        penalises = any(each.is_penalised for each in grades) and service.penalises(activity)
        writes, causes = {}, dict.fromkeys(members, NO_SUBMISSION)
        for member in members:
            if not (outgoing := matched.get(member)):
                continue
            if outgoing.is_missing and lost:
                outgoing = replace(outgoing, share=None, why_not=NO_SUBMISSION)
            if outgoing.is_excused and not service.CAN_EXCUSE:
                outgoing = replace(outgoing, share=None, pages=())
            if outgoing.share is None and not (outgoing.is_excused or outgoing.is_missing):
                causes[member] = outgoing.why_not or "not final"
            elif outgoing.is_penalised and penalises:
                causes[member] = f"as {service.NAME} would take a second late penalty (grade again first)"
            else:
                writes[member] = self._plan(member, outgoing, member in by_name)
                causes[member] = writes[member].why_not
        for group in service.sharing_grades(activity, members):
            if len({None if causes[each] else writes[each].grade for each in group}) > 1:
                split = "as the LMS gives a whole group one grade, and its members differ"
                causes |= {each: causes[each] or split for each in group}

        remarks = defaultdict(list, {f"are not among the students of {place}": lost})
        for member, cause in causes.items():
            if cause:
                is_stale = member not in writes and self._sent(member).grade
                outcome = "keep the grade that was sent earlier" if is_stale else "left unchanged"
                remarks[f"{outcome}, {cause}"].append(member.name)
                continue
            write = writes[member]
            if write.outgoing.pages and activity.no_pages:
                remarks[f"get no page, as {activity.no_pages}"].append(member.name)
            if write.sent.edited_pages(write.posted):
                remarks["keep a page that a person has replaced in the LMS"].append(member.name)
            if not (write.is_needed or write.grade):
                remarks[f"left unchanged, {write.outgoing.why_not}"].append(member.name)
        allowed = [each for each in writes.values() if not causes[each.member]]
        lines = by_cause(remarks, limit=len(grades))
        if unchanged := sum(1 for each in allowed if each.grade and not each.is_needed):
            lines.append(f"{unchanged} already have their grade and pages.")
        allowed.sort(key=lambda each: (not each.outgoing.is_missing, each.outgoing.student_id))
        return [each for each in allowed if each.is_needed], lines

    def send(self, planned: Write) -> str:
        """Returns what did not arrive, and why. Empty if all did."""
        # Someone may have been at work in the LMS since the preview.
        write = self._plan(planned.member, planned.outgoing)
        if write.why_not:
            return f"Nothing was sent, {write.why_not}."
        if write.posted.handed_in != planned.posted.handed_in:
            return "Nothing was sent, as newer work has just been handed in."
        if write.is_needed:
            is_news = write.grade not in (write.posted.grade, write.sent.notified)
            self._save(write.member, tried=[*write.sent.tried, write.grade], is_writing=True)
            posting = Posting(write.posted, write.pages, write.grade, notify=is_news)
            try:
                self.service.post(self.activity, write.member, posting)
            except Refused as cause:
                return f"Neither grade nor page arrived. {cause}"
            self._save(write.member, notified=write.grade)
        return self._read_back(write)

    def _plan(self, member: Member, outgoing: OutgoingGrade, is_by_name: bool = False) -> Write:
        sent = self._sent(member)
        # A page that was sent, and is no longer theirs, is replaced by a notice.
        gone = sorted(sent.pages.keys() - {page.name for page in outgoing.pages})
        notices = [self.course.out(self.name) / "withdrawn" / name for name in gone]
        for notice in notices:
            write_whole(notice, WITHDRAWN)
        pages = [] if self.activity.no_pages else [*outgoing.pages, *notices]
        posted = self.service.posted(self.activity, member, pages)
        if outgoing.is_missing and (posted.handed_in or posted.is_graded_as_missing):
            cause = "as they seem to have no work, and the LMS has work or a grade"
            outgoing = replace(outgoing, share=None, why_not=cause)

        def is_there(page: Path) -> bool:
            is_known = not sent.is_writing and sent.pages.get(page.name) == _fingerprint(page)
            return (is_known and page.name in posted.files) or self.service.has_arrived(page, posted)

        wanted = tuple(page for page in pages if page.name not in sent.edited_pages(posted))
        grade = EXCUSED if outgoing.is_excused and self.service.CAN_EXCUSE else ""
        if outgoing.share is not None:
            grade = grade_text(outgoing.out_of(self.activity.maximum))
        missing = () if all(map(is_there, wanted)) else wanted
        return Write(member, outgoing, posted, sent, grade, missing, is_by_name)

    def _read_back(self, write: Write) -> str:
        posted, problems = self.service.posted(self.activity, write.member, write.pages), []
        found = (page for page in write.pages if self.service.has_arrived(page, posted))
        arrived = {page.name: _fingerprint(page) for page in found}
        graded = {"grade": write.grade, "tried": []} if posted.grade == write.grade else {}
        self._save(write.member, **graded, pages=write.sent.pages | arrived, is_writing=False)
        if not graded:
            cause = posted.locked or "perhaps as the assignment is marked by a rubric"
            held, wanted = posted.grade or "no grade", write.grade or "an empty one"
            problems.append(f"The LMS holds {held}, not {wanted}, {cause}.")
        if dropped := ", ".join(page.name for page in write.pages if page.name not in arrived):
            problems.append(f"The LMS dropped {dropped}, which may be over the course's size limit.")
        return " ".join(problems)

    def _key(self, member: Member) -> str:
        return f"{self.service.url} {self.activity.id} {member.accounts[0].key}"

    def _sent(self, member: Member) -> Sent:
        return Sent.model_validate_json(self.stored.get(self._key(member), "{}"))

    def _save(self, member: Member, **changes: object) -> None:
        text = self._sent(member).model_copy(update=changes).model_dump_json()
        self.stored[self._key(member)] = text
        save_sent(self.course, self.name, self._key(member), text)


def _fingerprint(page: Path) -> tuple[str, int]:
    content = page.read_bytes()
    return digest([content]), len(content)
