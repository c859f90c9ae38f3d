"""Stage 1: from a download, the LMS or the exchange to attempts in the record."""

import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from autograder.base.errors import CourseError
from autograder.base.moments import nbgrader_timestamp
from autograder.base.names import listing
from autograder.core.assignment import Assignment
from autograder.core.course import Course
from autograder.core.model import FOLDER, UNSIGNED, Person, Submission
from autograder.core.record import Attempt, Record
from autograder.grading.intake.attempts import (
    AttemptStore,
    Shown,
    SubmittedFolders,
    attempts_folder,
    files_of,
)
from autograder.grading.intake.download import EXCHANGE, describe, pull, read_download
from autograder.grading.intake.entries import Download, Reader
from autograder.grading.intake.exchange import read_nbgrader
from autograder.grading.intake.lists import ListReader, groups_in, read_given, roster_groups
from autograder.grading.intake.people import People
from autograder.grading.intake.works import AllWork, Work
from autograder.lms.deadlines import load_deadline
from autograder.lms.decisions import check_assignments, load_decisions
from autograder.lms.roster import is_installed, load_roster, read_roster

PULL = "the LMS"
LONG_AGO = datetime(1971, 1, 1, tzinfo=UTC)


class Intake:
    """One assignment's record, with the instructor's files. All changes stay in memory until `commit`."""

    def __init__(
        self,
        course: Course,
        record: Record,
        name: str,
        roster: Path | None = None,
        nbgrader_due: datetime | None = None,
    ) -> None:
        self.course, self.record, self.name, self.assignment = course, record, name, record.of(name)
        self.ids_before = {key: each.student_id for key, each in record.students.items() if not each.same_as}
        self.roster = read_roster(roster) if roster else load_roster(course)
        self.people = People(record, self.roster)
        self.deadline, self.decisions = load_deadline(course, name), load_decisions(course)
        if (
            course.config.ExchangeCollect.get("before_duedate") is True
            and self.deadline.late_attempt == "ask"
        ):
            self.deadline = replace(self.deadline, late_attempt="on-time")
        check_assignments(course, self.decisions, [*course.assignments(), *record.assignments])
        self.nbgrader_due = None if self.assignment.has_our_due_date else nbgrader_due
        self.root, self.remarks = attempts_folder(course, name), list(self.people.remarks)
        if roster and groups_in(self.people.rows, name):  # Given again, it corrects the groups.
            stored, listed = self.assignment.groups, roster_groups(self.people, self.assignment)
            with_leavers = [each for each in listed if not self.people.rows.keys() >= set(each.members)]
            sharing = {each.name for each in stored if each.shares_uploads}
            self.assignment.groups = (
                *(each for each in stored if not each.is_from_roster),
                *(each.model_copy(update={"shares_uploads": each.name in sharing}) for each in with_leavers),
            )

    def all_work(self) -> AllWork:
        return AllWork(self.people, self.assignment, self.deadline, self.decisions, self.nbgrader_due)

    def submission(self, all_work: AllWork, work: Work, attempt: Attempt) -> Submission:
        earlier = tuple(files_of(self.root, each) for each in all_work.before(work, attempt))
        group = tuple(
            Person(each.student_id, each.name, each.email) for each in work.members if work.is_group
        )
        return Submission(
            work.student_id, work.members[0].name, files_of(self.root, attempt), earlier, group, attempt.key
        )

    def not_taken_in(self, all_work: AllWork) -> dict[str, str]:
        """By student id, what waits for the next `course grade`. It changes nothing."""
        works, found = {each.key: work for work in all_work.works for each in work.uploads}, {}

        def id_of(folder: str, attempt: str = "") -> str:
            student = self.people.only(self.people.known_as(folder))
            work = works.get(attempt) or (
                all_work.work_of.get(all_work.student(student.key).key) if student else None
            )
            return work.student_id if work else student.student_id if student else folder

        with _reading(), tempfile.TemporaryDirectory() as scratch, closing(Reader(Path(scratch))) as reader:
            for edit in SubmittedFolders(self.course, self.name).edits:
                found[id_of(edit.student_id, edit.shown.attempt if edit.shown else "")] = (
                    "The work in submitted/ has changed since"
                )
            store = AttemptStore(self.root, Path(scratch), self.assignment)
            for download in read_nbgrader(self.course, self.name, reader, collects=False).values():
                for upload in filter(store.is_new, download.uploads):
                    found[id_of(upload.account.id)] = "Newer work has been handed in since"
        return found

    @contextmanager
    def receiving(self, *, takes_edits: bool = True) -> Iterator["Receiver"]:
        """The caller holds the work folder's lock."""
        scratch = self.course.workdir / ".intake"
        shutil.rmtree(scratch, ignore_errors=True)
        try:
            with _reading():
                scratch.mkdir()
            with closing(Reader(scratch)) as reader:
                yield Receiver(self, reader, takes_edits=takes_edits)
        finally:
            shutil.rmtree(scratch, ignore_errors=True)


class Receiver:
    """Takes new work and sheets into the record. Nothing is stored until `commit`."""

    def __init__(self, intake: Intake, reader: Reader, *, takes_edits: bool) -> None:
        self.intake, self.reader, self.course, self.name = intake, reader, intake.course, intake.name
        self.people, self.assignment, self.remarks = intake.people, intake.assignment, intake.remarks
        self.store = AttemptStore(intake.root, reader.scratch, self.assignment)
        self.lists = ListReader(self.people, self.assignment, intake.deadline, self.store.now)
        self.arrived: set[str] = set()
        with _reading():
            self.folders = SubmittedFolders(self.course, self.name)
            if takes_edits:
                self._take_edits()

    @property
    def arrived_anew(self) -> bool:
        return any(each.taken == self.store.now for each in self.assignment.deliveries)

    def take_work(self, assignment: Assignment, path: Path | None) -> None:
        """Without a path, from the LMS, the exchange and an ordinary course's own `submitted/`."""
        course, reader = self.course, self.reader
        with _reading():
            if path is None:
                pulled = pull(course, self.name, reader)
                sources = read_nbgrader(course, self.name, reader) | ({PULL: pulled} if pulled else {})
            elif path.resolve().is_relative_to(submitted := course.real_workdir / "submitted") and (
                path.exists() or path == submitted
            ):
                sources = {}  # It is read on every run.
            else:
                sources = {
                    str(path.resolve()): read_download(course, assignment, path, reader, self.intake.roster)
                }
            for source, download in sources.items():
                self._take(source, download)
                self.remarks += describe(source, download)

    def take_sheets(self, paths: Sequence[Path], roster: Path | None = None) -> None:
        for path in dict.fromkeys([*filter(None, [roster]), *paths]):
            is_roster = path == roster or (path.is_file() and is_installed(self.course, path))
            sheet, before = read_given(path, is_roster=is_roster), self._state()
            if sheet.class_list:
                self.remarks += self.lists.take_worksheet(sheet.class_list, sheet.name, self.arrived)
            if sheet.times:
                uploads = {key: work.uploads for key, work in self.intake.all_work().work_of.items()}
                self.remarks += self.lists.take_times(sheet, uploads)
            self.store.has_changed = self._state() != before
            self.store.delivered(str(path.resolve()))

    def commit(self) -> None:
        """Puts the new files in their place. Save the record after this, and then call `show`."""
        with _reading():
            self.store.commit()

    def show(self, all_work: AllWork) -> None:
        """Writes `submitted/`."""
        with _reading():
            if self.assignment.imported is None:
                self.folders.show(_copies(all_work), self.reader.scratch)

    def summary(self, all_work: AllWork) -> list[str]:
        ids, people = self.intake.ids_before, self.people
        listed = {
            "Later work was already stored, and still counts, for": [
                work.student_id
                for work in all_work.works
                if work.uploads[-1].key not in self.arrived
                and any(each.key in self.arrived for each in work.uploads)
            ],
            "Ids have changed:": [
                f"{old} → {people[key].student_id}"
                for key, old in ids.items()
                if old != people[key].student_id
            ],
            "Not matched to the roster:": [
                work.student_id
                for work in all_work.works
                if people.has_class_list and not work.members[0].was_listed
            ],
            "No longer on the roster, and set aside:": [people[key].student_id for key in all_work.left],
            "Held until you say whose work it is (see the notes):": [
                work.student_id for work in all_work.works if work.is_held
            ],
        }
        unnamed = sum(self.assignment.attempts[key].owner.startswith("#") for key in self.arrived)
        text = (
            f"{unnamed} of the folders on the exchange belong to users with no account here, "
            "so only their user numbers could be compared."
        )
        return [
            *self.remarks,
            *(f"{start} {listing(each)}." for start, each in listed.items() if each),
            *[text] * bool(unnamed),
        ]

    def _state(self) -> list[object]:
        return [
            self.assignment.model_dump(exclude={"groups", "named"}),
            *(each.model_dump() for each in self.assignment.attempts.values()),
        ]

    def _take(self, source: str, download: Download) -> None:
        unowned, fresh = list(download.unowned), []
        if download.class_list:
            self.lists.take_pulled_class(download.class_list)
            self.assignment.lms_penalises = download.lms_penalises
        for upload in download.uploads:
            attempt, refused = self.store.add(upload, source)
            self.arrived.add(attempt.key)
            unowned += [replace(each, attention=False) for each in refused]
            fresh += [] if attempt.sender else [(upload, attempt)]
        self.lists.take_pulled_groups(download.uploads, [upload for upload, _ in fresh])
        self.assignment.unowned = {
            key: each
            for key, each in (self.assignment.unowned | {source: tuple(dict.fromkeys(unowned))}).items()
            if each
        }
        self.people.match_all()
        if fresh:
            self._give_unsigned_work_its_owner()
        if fresh and download.class_list:
            self.lists.take_pulled_times([attempt for _, attempt in fresh])
        senders = len({each.account.key for each in download.uploads})
        self.store.delivered(source, senders)
        # That nothing has come by a deadline is news too. A downloaded file may be older than its reading.
        if senders and (download.class_list or source == EXCHANGE):
            self.store.has_changed = self._has_a_deadline_passed()
            self.store.delivered(source, senders)

    def _has_a_deadline_passed(self) -> bool:
        """Since the last delivery."""
        last = max((each.taken for each in self.assignment.deliveries if each.senders), default=LONG_AGO)
        dues = set(map(self.intake.all_work().due_of, self.people.present))
        is_late = self.intake.deadline.is_late
        return any(due and is_late(self.store.now, due) and not is_late(last, due) for due in dues)

    def _give_unsigned_work_its_owner(self) -> None:
        """The instructor has put the same files into a folder with the student's id."""
        attempts, people = self.assignment.attempts.values(), self.people
        holders: dict[tuple[int, int], set[str]] = {}
        for attempt in (each for each in attempts if each.account.system == FOLDER):
            for file in attempt.files.values():
                holders.setdefault((file.size, file.checksum), set()).add(people[attempt.sender].key)
        for attempt in (each for each in attempts if each.account.system == UNSIGNED and each.files):
            keys = set.intersection(
                *(holders.get((each.size, each.checksum), set()) for each in attempt.files.values())
            )
            sender, owner = people[attempt.sender], people.only(keys)
            if owner and owner is not sender and not sender.was_listed:
                people.merge(sender, owner)

    def _take_edits(self) -> None:
        """An edit corrects the attempt that was shown. A folder that nbgrader has collected is new work."""
        if not (edits := self.folders.edits):
            return
        attempts, copies = self.assignment.attempts, _copies(self.intake.all_work())
        secrets = {each.secret for each in attempts.values()} | {""}
        if any(edit.upload.secret not in secrets for edit in edits):
            # Only the exchange itself shows who put a folder there, and when.
            for source, download in read_nbgrader(
                self.course, self.name, self.reader, collects=False
            ).items():
                self._take(source, download)
        for edit in edits:
            shown = edit.shown or (copies[edit.student_id][1] if edit.student_id in copies else None)
            is_correction = shown is not None and edit.upload.secret in ("", shown.secret)
            attempt = attempts.get(shown.attempt) if shown and is_correction else None
            self.folders.take(replace(edit, shown=shown), attempt, self.store, self.reader)
        self.people.match_all()
        self._give_unsigned_work_its_owner()
        self.store.delivered("submitted/")
        self.remarks.append(
            f"Took what was new in submitted/ for {listing([each.student_id for each in edits])}."
        )


def _copies(all_work: AllWork) -> dict[str, tuple[Attempt, Shown]]:
    """By student id, what `submitted/` should hold."""
    copies = {}
    for work in all_work.works:
        if work.counted:
            time = all_work.time_of(work.counted)
            secret = all_work.secret_of(work.members[0]) if time else ""
            copies[work.student_id] = (
                work.counted,
                Shown(work.counted.key, nbgrader_timestamp(time) if time else "", secret),
            )
    return copies


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise CourseError(
            f"The submissions could not be taken in: {error}. Put that right, and run this again."
        ) from error
