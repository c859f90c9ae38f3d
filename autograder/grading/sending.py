"""Grades and pages go to the LMS over the connection. Each write is planned first, and read back after."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from pydantic import BaseModel

from autograder.base.errors import CourseError
from autograder.base.files import digest, write_whole
from autograder.core.course import Course
from autograder.grading.record.database import load_sent, save_sent
from autograder.grading.report.uploads import NO_SUBMISSION, OutgoingGrade, match_members, unmatched
from autograder.lms.class_list import ClassList, Member
from autograder.lms.service import (
    EXCUSED,
    Activity,
    Posted,
    Posting,
    Refused,
    Service,
    grade_text,
)

EARLY_PAGE = "early-feedback.html"
CHANGED = "as a person has set or changed the grade in the LMS"
WITHDRAWN = "<!DOCTYPE html>\n<title>Withdrawn</title>\n<p>This page was withdrawn by your instructor.</p>\n"


class Sent(BaseModel):
    """What has gone to one student. It is saved before a write too, since the reply may never come."""

    grade: str = ""  # As it was last read back.
    pages: dict[str, tuple[str, int]] = {}  # By name, the digest and size of each that was read back.
    tried: list[str] = []  # Grades that were written since, and may have arrived.
    is_writing: bool = False
    notified: str = ""  # The grade of which the student was last told.


@dataclass(frozen=True)
class Write:
    member: Member
    outgoing: OutgoingGrade
    posted: Posted
    grade: str  # Empty takes back the one that was sent.
    pages: tuple[Path, ...]  # Empty if the LMS has them all.
    is_by_name: bool = False


@dataclass
class Preview:
    writes: list[Write] = field(default_factory=list)
    unchanged: int = 0
    remarks: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))  # Students, by cause.


class Sending:
    """Sends to one assignment in the LMS."""

    def __init__(self, course: Course, name: str, service: Service, activity: Activity) -> None:
        self.course, self.name, self.service, self.activity = course, name, service, activity
        self.stored = load_sent(course, name)

    def preview(self, grades: Sequence[OutgoingGrade]) -> Preview:
        """It writes nothing to the LMS."""
        service, activity, preview = self.service, self.activity, Preview()
        source = f"“{activity.title}” in {service.NAME}"
        if not activity.maximum:
            raise CourseError(f"{source} is not graded by points. Change its grade type, and run this again.")
        members = service.members(activity)
        matched, by_name = match_members(grades, ClassList(service.NAME, tuple(members)), source, self.name)
        lost = preview.remarks[f"are not among the students of {source}"] = unmatched(grades, matched)
        penalises = any(each.is_penalised for each in grades) and service.penalises(activity)
        writes, causes = {}, {}
        for member in members:
            outgoing = matched.get(member)
            if outgoing and outgoing.is_missing and lost:
                outgoing = replace(outgoing, share=None, why_not=NO_SUBMISSION)
            if outgoing and outgoing.is_excused and not service.CAN_EXCUSE:
                outgoing = replace(outgoing, share=None, pages=())
            if outgoing is None:
                causes[member] = NO_SUBMISSION
            elif outgoing.share is None and not (outgoing.is_excused or outgoing.is_missing):
                causes[member] = outgoing.why_not or "not final"
            elif outgoing.is_penalised and penalises:
                causes[member] = f"as {service.NAME} would take a second late penalty (grade again first)"
            else:
                writes[member] = write = self._write_for(member, outgoing, member in by_name)
                causes[member] = self._why_not(write)
        for group in service.sharing_grades(activity, members):
            if len({None if causes[each] else writes[each].grade for each in group}) > 1:
                split = "as the LMS gives a whole group one grade, and its members differ"
                causes |= {each: causes[each] or split for each in group}
        for member in members:
            if cause := causes[member]:
                is_stale = member not in writes and self._sent(member).grade
                outcome = "keep the grade that was sent earlier" if is_stale else "left unchanged"
                preview.remarks[f"{outcome}, {cause}"].append(member.name)
                continue
            write = writes[member]
            if write.outgoing.pages and activity.no_pages:
                preview.remarks[f"get no page, as {activity.no_pages}"].append(member.name)
            if self._edited_pages(member, write.posted):
                preview.remarks["keep a page that a person has replaced in the LMS"].append(member.name)
            if _is_needed(write):
                preview.writes.append(write)
            elif write.grade:
                preview.unchanged += 1
            else:
                preview.remarks[f"left unchanged, {write.outgoing.why_not}"].append(member.name)
        return preview

    def send(self, planned: Write) -> str:
        """Returns what did not arrive, and why. Empty if all did."""
        member, sent = planned.member, self._sent(planned.member)
        # Someone may have been at work in the LMS since the preview.
        write = self._write_for(member, planned.outgoing)
        if cause := self._why_not(write):
            return f"Nothing was sent, {cause}."
        if write.posted.handed_in != planned.posted.handed_in:
            return "Nothing was sent, as newer work has just been handed in."
        if _is_needed(write):
            sent = sent.model_copy(update={"tried": [*sent.tried, write.grade], "is_writing": True})
            self._save(member, sent)
            is_news = write.grade not in (write.posted.grade, sent.notified)
            try:
                self.post(member, write.posted, write.grade, write.pages, notify=is_news)
            except Refused as cause:
                return f"Neither grade nor page arrived. {cause}"
            sent = sent.model_copy(update={"notified": write.grade})
            self._save(member, sent)
        return self._read_back(write, sent)

    def post(
        self, member: Member, posted: Posted, grade: str | None, pages: Sequence[Path], *, notify: bool
    ) -> None:
        replaced = {EARLY_PAGE, *(page.name for page in pages)}
        others = [posted.files[name] for name in sorted(posted.files.keys() - replaced)]
        self.service.post(self.activity, member, Posting(grade, pages, others, notify))

    def has_arrived(self, page: Path, posted: Posted) -> bool:
        file, content = posted.files.get(page.name), page.read_bytes()
        try:
            return file is not None and file.size == len(content) and self.service.fetch(file) == content
        except Refused:
            return False

    def _pages(self, member: Member, outgoing: OutgoingGrade) -> list[Path]:
        """A page that was sent, and is no longer theirs, is replaced by a notice."""
        gone = sorted(self._sent(member).pages.keys() - {page.name for page in outgoing.pages})
        notices = [self.course.out(self.name) / "withdrawn" / name for name in gone]
        for notice in notices:
            write_whole(notice, WITHDRAWN)
        return [] if self.activity.no_pages else [*outgoing.pages, *notices]

    def _write_for(self, member: Member, outgoing: OutgoingGrade, is_by_name: bool = False) -> Write:
        pages, sent = self._pages(member, outgoing), self._sent(member)
        posted = self.service.posted(self.activity, member, [page.name for page in pages])
        if outgoing.is_missing and (posted.handed_in or posted.is_graded_as_missing):
            cause = "as they seem to have no work, and the LMS has work or a grade"
            outgoing = replace(outgoing, share=None, why_not=cause)
        edited = self._edited_pages(member, posted)

        def is_there(page: Path) -> bool:
            is_known = not sent.is_writing and sent.pages.get(page.name) == _fingerprint(page)
            return (is_known and page.name in posted.files) or self.has_arrived(page, posted)

        wanted = tuple(page for page in pages if page.name not in edited)
        grade = EXCUSED if outgoing.is_excused and self.service.CAN_EXCUSE else ""
        if outgoing.share is not None:
            grade = grade_text(outgoing.out_of(self.activity.maximum))
        return Write(
            member, outgoing, posted, grade, () if all(map(is_there, wanted)) else wanted, is_by_name
        )

    def _edited_pages(self, member: Member, posted: Posted) -> set[str]:
        sent = self._sent(member)
        files = () if sent.is_writing else posted.files.values()
        return {
            file.name for file in files if file.name in sent.pages and file.size != sent.pages[file.name][1]
        }

    def _why_not(self, write: Write) -> str:
        posted, sent = write.posted, self._sent(write.member)
        if not _is_needed(write):
            return ""
        if posted.grade not in (write.grade, sent.grade, *sent.tried):
            return posted.locked or CHANGED
        if posted.may_hide_feedback and sent == Sent():
            return "as marking has begun in the LMS"
        return posted.locked

    def _read_back(self, write: Write, sent: Sent) -> str:
        posted = self.service.posted(self.activity, write.member, [page.name for page in write.pages])
        arrived = {page.name: _fingerprint(page) for page in write.pages if self.has_arrived(page, posted)}
        is_graded = posted.grade == write.grade
        update = {"grade": write.grade, "tried": []} if is_graded else {}
        self._save(
            write.member,
            sent.model_copy(update={**update, "pages": sent.pages | arrived, "is_writing": False}),
        )
        problems = []
        if not is_graded:
            cause = posted.locked or "perhaps as the assignment is marked by a rubric"
            held, wanted = posted.grade or "no grade", write.grade or "an empty one"
            problems.append(f"The LMS holds {held}, not {wanted}, {cause}.")
        if dropped := [page.name for page in write.pages if page.name not in arrived]:
            problems.append(
                f"The LMS dropped {', '.join(dropped)}, which may be over the course's size limit."
            )
        return " ".join(problems)

    def _key(self, member: Member) -> str:
        return f"{self.service.url} {self.activity.id} {member.accounts[0].key}"

    def _sent(self, member: Member) -> Sent:
        return Sent.model_validate_json(self.stored.get(self._key(member), "{}"))

    def _save(self, member: Member, sent: Sent) -> None:
        self.stored[self._key(member)] = text = sent.model_dump_json()
        save_sent(self.course, self.name, self._key(member), text)


def _is_needed(write: Write) -> bool:
    return bool(write.pages) or write.posted.grade != write.grade


def _fingerprint(page: Path) -> tuple[str, int]:
    content = page.read_bytes()
    return digest([content]), len(content)
