"""Until an assignment is due, each new upload gets a page of early feedback. No score is recorded."""

import tempfile
import time
from collections.abc import Iterator
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

from pydantic import BaseModel

from autograder.base.errors import CourseError
from autograder.base.files import write_whole
from autograder.core.assignment import Assignment
from autograder.core.course import Course
from autograder.core.exchange import SECRET, inbound_folders, release_feedback
from autograder.core.model import FOLDER, Graded
from autograder.grading.grader import Grader, grade_all
from autograder.grading.judge.checks import Checks
from autograder.grading.keys import Keys
from autograder.grading.pipeline import LatestUpload, class_deadline, latest_uploads
from autograder.grading.record.database import load_sent, save_sent
from autograder.grading.report.early import EarlyPages
from autograder.grading.report.uploads import MAX_NOTEBOOKS, notebook_names
from autograder.grading.run import Runner
from autograder.lms.class_list import Member
from autograder.lms.connection import open_paired
from autograder.lms.service import EARLY_PAGE, Posting, Refused

POLL_SECONDS = 5
REFRESH_SECONDS = 300  # Then all is read again: the class list, and an exchange plug-in.


class EarlyCount(BaseModel):
    pages: int = 0
    answers: str = ""  # Those that the latest page was about.


class Watch:
    def __init__(self, course: Course, name: str, runner: Runner, jobs: int) -> None:
        """Refuses at once where a page would do harm."""
        self.course, self.name, self.jobs, self.ledger = course, name, jobs, f"{name} early"
        assignment, checks = Assignment.load(course, name), Checks.load(course.root, name)
        self._read_settings()
        if datetime.now(UTC) >= self.due:
            raise CourseError(f"{name} was due on {self.due_text}. Early feedback ends then.")
        if not self.deadline.early_pages:
            raise CourseError(f"deadlines.toml gives {name} no early pages.")
        self.pages = EarlyPages(assignment, checks)
        if not self.pages.titles:
            raise CourseError(f"Every question of {name} is marked by hand or left out of early feedback.")
        self.grader = Grader.prepare(course, assignment, checks, runner, Keys.of(course, name).run)
        self._members: list[Member] = []
        self._seen: object = None
        self._refreshed = -float(REFRESH_SECONDS)
        self._given_up: set[tuple[str, str]] = set()  # Students and their answers. It is said once.

    @property
    def due_text(self) -> str:
        return f"{self.due.astimezone(self.deadline.zone):%Y-%m-%d %H:%M %Z}"

    def until_due(self) -> Iterator[str]:
        """Yields what happens. Trouble with the LMS, or a busy work folder, only makes it wait."""
        trouble = ""
        while datetime.now(UTC) < self.due:
            try:
                yield from self.answer_new_uploads()
                trouble = ""
            except CourseError as error:
                if str(error) != trouble:
                    yield f"Waiting, and trying again: {(trouble := str(error))}"
            time.sleep(max(0, min(POLL_SECONDS, (self.due - datetime.now(UTC)).total_seconds())))

    def answer_new_uploads(self) -> Iterator[str]:
        if (seen := self._look()) == self._seen:
            return
        counts = load_sent(self.course, self.ledger)
        waiting = {}
        for upload in latest_uploads(self.course, self.name):
            who, count = upload.submission.student_id, _count(upload, counts)
            if count.answers == upload.answers or (who, upload.answers) in self._given_up:
                continue
            if count.pages < self.deadline.early_pages:
                waiting[who] = upload, count
            else:
                self._given_up.add((who, upload.answers))
                yield f"{who} has had all {count.pages} pages."
        submissions = [upload.submission for upload, _ in waiting.values()]
        with closing(grade_all(self.grader, submissions, self.jobs)) as results:
            for graded in results:
                yield self._answer(*waiting[graded.submission.student_id], graded)
        self._seen = seen

    def _read_settings(self) -> None:
        self.paired = open_paired(self.course, self.name)
        self.deadline = class_deadline(self.course, self.name)
        activity = self.paired[1] if self.paired else None
        if activity and activity.no_early_pages:
            raise CourseError(f"“{activity.title}” cannot take early feedback: {activity.no_early_pages}.")
        if not (dues := [each for each in (self.deadline.due, activity and activity.due) if each]):
            raise CourseError(f"{self.name} has no due time. Give one in deadlines.toml, or in the LMS.")
        self.due = max(dues)

    def _look(self) -> object:
        """Something that changes with each upload, and costs few requests."""
        if time.monotonic() - self._refreshed > REFRESH_SECONDS or self._seen is None:
            self._read_settings()
            self._members = self.paired[0].members(self.paired[1]) if self.paired else []
            self._refreshed = time.monotonic()
        hand_ins = self.paired[0].hand_ins(self.paired[1], self._members) if self.paired else []
        times = [(each.account.key, each.time, [file.version for file in each.files]) for each in hand_ins]
        return self._refreshed, times, set(inbound_folders(self.course, self.name))

    def _answer(self, upload: LatestUpload, count: EarlyCount, graded: Graded) -> str:
        who, zone = upload.submission.student_id, self.deadline.zone
        used = count.pages + any(each.was_run for each in graded.notebooks)
        left, path = self.deadline.early_pages - used, self.course.out(self.name) / "early" / who / EARLY_PAGE
        try:
            if graded.failure and graded.failure.attention:
                raise Refused(graded.failure.text)
            write_whole(path, self.pages.render(graded, upload.time and upload.time.astimezone(zone), left))
            deliver = self._to_exchange if upload.secret else self._to_lms
            deliver(upload, path)
        except Refused as cause:
            self._given_up.add((who, upload.answers))
            return f"{who} got no page. {cause}"
        counted = EarlyCount(pages=used, answers=upload.answers).model_dump_json()
        for key in _keys(upload):
            save_sent(self.course, self.ledger, key, counted)
        return f"{who} got a page, and has {left} left."

    def _to_lms(self, upload: LatestUpload, page: Path) -> None:
        keys = set(_keys(upload))
        members = [each for each in self._members if each.accounts[0].key in keys]
        if not (self.paired and members):
            raise Refused("The work came neither from the LMS nor from the exchange.")
        service, activity = self.paired
        self._read_settings()  # The instructor may have changed the assignment since.
        states = {member: service.posted(activity, member, [page]) for member in members}
        for posted in states.values():
            if cause := posted.no_early_page or posted.locked or (posted.grade and "as they have a grade"):
                raise Refused(f"Nothing was sent, {cause}.")
        for member, posted in states.items():
            if not service.has_arrived(page, posted):
                service.post(activity, member, Posting(posted, [page]))
                if not service.has_arrived(page, service.posted(activity, member, [page])):
                    raise Refused("The LMS dropped it.")

    def _to_exchange(self, upload: LatestUpload, page: Path) -> None:
        """Assignment List asks for a page under the name of each notebook that was submitted."""
        who, files = upload.submission.student_id, upload.submission.files
        folder = inbound_folders(self.course, self.name).get(upload.secret.encode())
        names = notebook_names(folder) if folder else {Path(each.name).stem for each in files}
        with tempfile.TemporaryDirectory(dir=self.course.workdir, prefix=".early-") as scratch:
            apart = self.course.in_copy(Path(scratch))  # The graded pages in feedback/ must not go with it.
            write_whole(apart.feedback(who, self.name) / SECRET, upload.secret)
            write_whole(apart.feedback(who, self.name) / "timestamp.txt", "")
            pages = dict.fromkeys(sorted(names)[:MAX_NOTEBOOKS], page.read_text(encoding="utf-8"))
            release_feedback(apart, self.name, [who], lambda _: pages)


def _keys(upload: LatestUpload) -> list[str]:
    """The count follows a student from the exchange to the LMS, and into a group."""
    accounts = [account.key for each in upload.students for account in each.accounts]
    return accounts + [f"{FOLDER}:{each.student_id}" for each in upload.students]


def _count(upload: LatestUpload, counts: dict[str, str]) -> EarlyCount:
    found = (EarlyCount.model_validate_json(counts[key]) for key in _keys(upload) if key in counts)
    return max(found, key=lambda each: each.pages, default=EarlyCount())
