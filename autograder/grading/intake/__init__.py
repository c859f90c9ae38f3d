"""Stage 1: from a download, the LMS or the exchange to attempts in the record."""

import shutil
import tempfile
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path

from autograder import lms
from autograder.base.errors import CourseError
from autograder.base.moments import nbgrader_timestamp
from autograder.base.names import listing, squashed
from autograder.core.assignment import Assignment
from autograder.core.course import Course
from autograder.core.model import Note, Submission, SubmittedFile, grouped
from autograder.core.record import Attempt, GivenTime, Group, Record, TimeSource
from autograder.grading.intake import attempts, download
from autograder.grading.intake.attempts import AttemptStore, Shown, SubmittedFolders, in_order
from autograder.grading.intake.download import EXCHANGE, Download, Reader, Upload, read_nbgrader
from autograder.grading.intake.owners import Work, groups_in, roster_groups
from autograder.grading.intake.people import People
from autograder.grading.intake.works import AllWork
from autograder.lms.deadlines import load_deadline
from autograder.lms.decisions import load_decisions
from autograder.lms.interface import ClassList, Member
from autograder.lms.roster import is_installed, load_roster, person_in, read_roster
from autograder.lms.sheets import TimeRow, read_sheets, read_time, read_times

LONG_AGO = datetime(1971, 1, 1, tzinfo=UTC)


class Intake:
    """One assignment's record, with the instructor's files. `due` is nbgrader's own due date."""

    def __init__(
        self, course: Course, record: Record, name: str, roster: Path | None, due: datetime | None
    ) -> None:
        self.course, self.record, self.name, self.assignment = course, record, name, record.of(name)
        self.ids_before = {key: each.student_id for key, each in record.students.items() if not each.same_as}
        self.roster = read_roster(roster) if roster else load_roster(course)
        self.people, self.deadline = People(record, self.roster), load_deadline(course, name)
        self.decisions = load_decisions(course, [*course.assignments(), *record.assignments])
        prefers_on_time = course.config.ExchangeCollect.get("before_duedate") is True
        if prefers_on_time and self.deadline.late_attempt == "ask":
            self.deadline = self.deadline.model_copy(update={"late_attempt": "on-time"})
        self.other_due = None if self.assignment.has_our_due_date else due
        self.root, self.remarks = attempts.attempts_folder(course, name), list(self.people.remarks)
        if roster and groups_in(self.people.rows, name):
            self._correct_groups()

    def all_work(self) -> AllWork:
        return AllWork(self.people, self.assignment, self.deadline, self.decisions, self.other_due)

    def submission(self, all_work: AllWork, work: Work, attempt: Attempt) -> Submission:
        def files_of(one: Attempt) -> tuple[SubmittedFile, ...]:
            folder = self.root / one.folders[-1]
            return tuple(SubmittedFile(name, folder / name, each.time) for name, each in one.files.items())

        files, *earlier = map(files_of, (attempt, *all_work.before(work, attempt)))
        return Submission(work.student_id, files, tuple(earlier), attempt.key)

    def not_taken_in(self, all_work: AllWork) -> dict[str, str]:
        """By student id, what waits for the next `course grade`. It changes nothing."""
        works, found = {each.key: work for work in all_work.works for each in work.uploads}, {}

        def id_of(folder: str, shown: Shown | None = None) -> str:
            student = self.people.only(self.people.known_as(folder))
            own = student and (all_work.work_of.get(all_work.student(student.key).key) or student)
            holder = (shown and works.get(shown.attempt)) or own
            return holder.student_id if holder else folder

        with _reading(), tempfile.TemporaryDirectory() as scratch, closing(Reader(Path(scratch))) as reader:
            for folder in (folders := SubmittedFolders(self.course, self.name)).edits:
                found[id_of(folder, folders.last_shown(folder))] = "The work in submitted/ has changed since"
            store = AttemptStore(self.root, Path(scratch), self.assignment)
            for source in read_nbgrader(self.course, self.name, reader, collects=False):
                for upload in filter(store.is_new, source.uploads):
                    found[id_of(upload.account.id)] = "Newer work has been handed in since"
        return found

    @contextmanager
    def receiving(self, *, takes_edits: bool = True) -> Iterator["Receiver"]:
        """The caller holds the work folder's lock."""
        scratch = self.course.workdir / ".intake"
        shutil.rmtree(scratch, ignore_errors=True)
        try:
            with closing(Reader(scratch)) as reader:
                yield Receiver(self, reader, takes_edits=takes_edits)
        finally:
            shutil.rmtree(scratch, ignore_errors=True)

    def _correct_groups(self) -> None:
        """The roster's groups replace those of earlier rosters. Only those with leavers need storing."""
        stored, listed = self.assignment.groups, roster_groups(self.people, self.assignment)
        with_leavers = [each for each in listed if not self.people.rows.keys() >= set(each.members)]
        sharing = {each.name for each in stored if each.shares_uploads}
        self.assignment.groups = (
            *(each for each in stored if not each.is_from_roster),
            *(each.model_copy(update={"shares_uploads": each.name in sharing}) for each in with_leavers),
        )


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        advice = "Put that right, and run this again."
        raise CourseError(f"The submissions could not be taken in: {error}. {advice}") from error


class Receiver:
    """Takes new work, and what sheets say about it, into the record. Nothing is stored until `commit`."""

    @_reading()
    def __init__(self, intake: Intake, reader: Reader, *, takes_edits: bool) -> None:
        self.intake, self.reader, self.course, self.name = intake, reader, intake.course, intake.name
        self.people, self.assignment, self.remarks = intake.people, intake.assignment, intake.remarks
        reader.scratch.mkdir()
        self.store = AttemptStore(intake.root, reader.scratch, self.assignment)
        self.folders = SubmittedFolders(self.course, self.name)
        self.arrived: set[str] = set()  # The attempts that this command was given, new or not.
        if takes_edits and self.folders.edits:
            self._take_edits()

    @property
    def arrived_anew(self) -> bool:
        return any(each.taken == self.store.now for each in self.assignment.deliveries)

    @_reading()
    def take_work(self, assignment: Assignment, path: Path | None) -> None:
        """Without a path, from the LMS, the exchange and an ordinary course's own `submitted/`."""
        course, reader, submitted = self.course, self.reader, self.course.real_workdir / "submitted"
        if path is None:
            downloads = [*read_nbgrader(course, self.name, reader), *download.pull(course, self.name, reader)]
        elif path == submitted or (path.exists() and path.resolve().is_relative_to(submitted)):
            return  # It is read on every run.
        else:
            downloads = [download.read_download(course, assignment, path, reader, self.intake.roster)]
        for each in downloads:
            self._take(each)
            self.remarks += each.described()

    def take_sheets(self, paths: Sequence[Path], roster: Path | None = None) -> None:
        for path in dict.fromkeys(filter(None, [roster, *paths])):
            sheets, before = read_sheets(path), self._state()
            listed = next((each for each in map(lms.read_class_list, sheets) if each and each.members), None)
            if listed:
                self._take_worksheet(listed, path.name)
            # A roster's "Timestamp" column, as from a sign-up form, is no time of submission.
            is_roster = path == roster or is_installed(self.course, path)
            if not (is_roster or (listed and listed.is_for_one_assignment)):
                if rows := [row for sheet in sheets for row in read_times(sheet)]:
                    self._take_sheet_of_times(rows, path.name)
                elif not listed:
                    times = "or as a sheet of times does (student_id, submitted_at)"
                    raise CourseError(f"{path} lists no students {lms.KNOWN_SHEETS}, {times}.")
            self.store.has_changed = self._state() != before
            self.store.delivered(str(path.resolve()))

    @_reading()
    def commit(self) -> None:
        """Puts the new files in their place. Save the record after this, and then call `show`."""
        self.store.commit()

    @_reading()
    def show(self, all_work: AllWork) -> None:
        """Writes `submitted/`."""
        if self.assignment.imported is None:
            self.folders.show(_copies(all_work), self.assignment.attempts, self.reader.scratch)

    def summary(self, all_work: AllWork) -> list[str]:
        people, works, arrived = self.people, all_work.works, self.arrived
        given = [work for work in works if any(each.key in arrived for each in work.uploads)]
        older = [work.student_id for work in given if work.uploads[-1].key not in arrived]
        ids = [(old, people[key].student_id) for key, old in self.intake.ids_before.items()]
        unlisted = [work.student_id for work in works if not work.members[0].was_listed]
        held = [work.student_id for work in works if work.is_held]
        listed = {
            "Later work was already stored, and still counts, for": older,
            "Ids have changed:": [f"{old} → {new}" for old, new in ids if old != new],
            "Not matched to the roster:": unlisted if people.has_class_list else [],
            "No longer on the roster, and set aside:": [people[key].student_id for key in all_work.left],
            "Held until you say whose work it is (see the notes):": held,
        }
        remarks = [*self.remarks, *(f"{start} {listing(each)}." for start, each in listed.items() if each)]
        if unnamed := sum(self.assignment.attempts[key].owner.startswith("#") for key in arrived):
            text = f"{unnamed} of the folders on the exchange belong to users with no account here,"
            remarks.append(f"{text} so only their user numbers could be compared.")
        return remarks

    # Work.

    def _take(self, given: Download) -> None:
        record, store, unowned = self.assignment, self.store, list(given.unowned)
        fresh: dict[Upload, Attempt] = {}
        for upload in given.uploads:
            attempt, refused = store.add(upload, given.source)
            self.arrived.add(attempt.key)
            unowned += [Note(each.text) for each in refused]
            fresh |= {} if attempt.sender else {upload: attempt}
        record.unowned[given.source] = tuple(dict.fromkeys(unowned))
        record.unowned = {key: each for key, each in record.unowned.items() if each}
        if given.class_list:
            self._take_members(self.people.take_class_list(given.class_list.members))
            record.is_pulled, record.lms_penalises, record.lms_due = True, given.lms_penalises, given.due
            self._take_pulled_groups(given.uploads, fresh)
        self.people.match_all()
        if fresh:
            self.people.give_unsigned_work_its_owner(record.attempts.values())
        if fresh and given.class_list:
            self._take_pulled_times(list(fresh.values()))
        senders = len({each.account.key for each in given.uploads})
        # That nothing has come by a deadline is news too. A downloaded file may be older than its reading.
        if senders and not store.has_changed and (given.class_list or given.source == EXCHANGE):
            last = max((each.taken for each in record.deliveries if each.senders), default=LONG_AGO)
            dues = set(filter(None, map(self.intake.all_work().due_of, self.people.present)))
            is_late = self.intake.deadline.is_late
            store.has_changed = any(is_late(store.now, due) and not is_late(last, due) for due in dues)
        store.delivered(given.source, senders)

    def _take_edits(self) -> None:
        attempts, folders, edited = self.assignment.attempts.values(), self.folders, list(self.folders.edits)
        copies = _copies(self.intake.all_work())
        if {each.secret for each in folders.edits.values()} - {"", *(each.secret for each in attempts)}:
            # Only the exchange itself shows who put a folder there, and when.
            for source in read_nbgrader(self.course, self.name, self.reader, collects=False):
                self._take(source)
        for each in edited:
            folders.take(each, folders.last_shown(each) or copies.get(each), self.store, self.reader)
        self.people.match_all()
        self.people.give_unsigned_work_its_owner(attempts)
        self.store.delivered("submitted/")
        self.remarks.append(f"Took what was new in submitted/ for {listing(edited)}.")

    # What the LMS says about the class, in a pull or in a sheet.

    def _take_members(self, members: Mapping[str, Member]) -> None:
        for key, member in members.items():
            self.assignment.accounts[key] = member.accounts
            self.assignment.dues.pop(key, None)
            with suppress(ValueError):
                self.assignment.dues[key] = read_time(member.due)

    def _take_groups(self, groups: Iterable[Group]) -> None:
        both = (*self.assignment.groups, *groups)
        by_name = {squashed(each.name) or each.account or each.members: each for each in both}
        self.assignment.groups = tuple(by_name.values())

    def _take_pulled_groups(self, uploads: Iterable[Upload], fresh: Collection[Upload]) -> None:
        """Of new uploads only, so that a later change of groups does not move work that was handed in."""
        holders, groups = self.assignment.holders, {}
        for upload in (each for each in uploads if each.members):
            keys = tuple(holders[each.key] for each in upload.members if each.key in holders)
            name, key = upload.account.name, upload.account.key
            if upload in fresh:
                groups[key] = Group(name=name, members=keys, is_only_a_label=True, account=key)
            if not upload.is_draft:
                self.assignment.now_in_group |= dict.fromkeys(keys, name)
        self._take_groups(groups.values())

    def _take_pulled_times(self, pulled: Sequence[Attempt]) -> None:
        """An upload that came in a download with no time gets that of its first pull."""

        def marks(attempt: Attempt) -> list[object]:
            senders = filter(None, (self.people[attempt.sender].key, _label(attempt)))
            return [(each, attempt.contents) for each in senders]

        times = {mark: each.time for each in reversed(pulled) if not each.is_draft for mark in marks(each)}
        for attempt in self.assignment.attempts.values():
            if attempt.account.is_from_lms and not (attempt.time or attempt.given_time):
                attempt.time = next(filter(None, map(times.get, marks(attempt))), None)

    def _take_worksheet(self, sheet: ClassList, name: str) -> None:
        """It is this assignment's only if stored work came under its accounts, or under its groups' names."""
        by_account, by_label = self._uploads_by(lambda each: each.account.key), self._uploads_by(_label)
        sent, shared = {}, {}
        for member in sheet.members:
            theirs = (each for account in member.accounts for each in by_account.get(account.key, ()))
            sent[member] = [each for each in theirs if lms.agrees(each.account, member.name)]
            if label := next((each for each in map(squashed, member.group_names) if each in by_label), ""):
                sent[member], shared[member] = [], by_label[label]
        uploads = {member: each for member, each in (sent | shared).items() if each}
        if not (shared or (uploads and sheet.is_for_one_assignment)):
            return
        members = self.people.take_worksheet(self.assignment, sent, set(shared))
        self._take_members(members)
        for key, member in members.items():
            if member.submitted and not member.is_draft and member not in uploads:
                self.assignment.shown_as_submitted[key] = member.submitted[:80]
        if shared:
            rows = {key: person_in(each) for key, each in members.items()}
            groups = groups_in(rows, self.name, is_roster=False)
            self._take_groups(each for each in groups if squashed(each.name) in by_label)
        self.people.match_all()
        self.remarks += sheet.remarks
        times = [(each, who.submitted) for who, each in uploads.items() if who.submitted]
        outdated = self._take_times(times if sheet.is_for_one_assignment else [], "worksheet", name)
        for key, is_draft in {each[-1].key: who.is_draft for who, each in uploads.items()}.items():
            if key not in outdated:
                attempt = self.assignment.attempts[key]
                attempt.is_draft, attempt.was_draft = is_draft, attempt.was_draft or is_draft

    def _take_sheet_of_times(self, rows: Sequence[TimeRow], name: str) -> None:
        """It may give students' ids or the LMS's. The kind that fits the most rows is taken."""
        by_account = self._uploads_by(lambda each: each.account.id if each.account.is_from_lms else "")
        work_of = self.intake.all_work().work_of

        def by_id(text: str) -> list[Attempt] | None:
            student = self.people.only(self.people.known_as(text))
            return work_of[student.key].uploads if student and student.key in work_of else None

        readings = (
            {row: found for row in rows if column < len(row.ids) and (found := find(row.ids[column]))}
            for column in range(len(rows[0].ids))
            for find in (by_id, by_account.get)
        )
        uploads = max(readings, key=len)
        self._take_times([(each, row.text) for row, each in uploads.items()], "sheet", name)
        if unknown := [next(filter(None, row.ids), "(none)") for row in rows if row not in uploads]:
            self.remarks.append(f"These ids in {name} have no submission: {listing(unknown, 5)}.")

    def _take_times(self, rows: list[tuple[list[Attempt], str]], source: TimeSource, name: str) -> set[str]:
        """Each row has a student's uploads and their time. Returns the uploads that are newer than that."""
        deadline, count, unreadable, newer = self.intake.deadline, 0, [], {}

        def lateness(time: GivenTime) -> tuple[bool, str]:
            return bool(time.problem), str(deadline.in_zone(time.moment) or time.moment)

        for key, alike in grouped(rows, lambda row: row[0][-1].key).items():  # A group has several rows.
            uploads, given = alike[0][0], max((self._given(text, source) for _, text in alike), key=lateness)
            timed = attempts.give_time(uploads, given, deadline, self.arrived)
            if given.problem:
                unreadable.append(f"“{given.text}” {given.problem}")
            elif timed and timed.given_time and timed.given_time.text == given.text:
                count += 1
            if timed is not uploads[-1]:
                newer[key] = self.people[uploads[-1].sender].student_id
        if count:
            self.remarks.append(f"Took the time of {count} of the submissions from {name}.")
        if ids := listing(list(newer.values()), 5):
            self.remarks.append(f"{name} is older than the work of these, so download it again: {ids}.")
        if unreadable:
            self.remarks.append(f"These times in {name} cannot be read: {listing(unreadable, 5)}.")
        return set(newer)

    def _given(self, text: str, source: TimeSource) -> GivenTime:
        try:
            return GivenTime(source=source, text=text[:80], moment=read_time(text), given=self.store.now)
        except ValueError as problem:
            return GivenTime(source=source, text=text[:80], problem=str(problem), given=self.store.now)

    def _uploads_by(self, key: Callable[[Attempt], str]) -> dict[str, list[Attempt]]:
        found = grouped(self.assignment.attempts.values(), key)
        return {each: in_order(uploads) for each, uploads in found.items() if each}

    def _state(self) -> list[object]:
        stored = (each.model_dump() for each in self.assignment.attempts.values())
        return [self.assignment.model_dump(exclude={"groups", "named"}), *stored]


def _label(attempt: Attempt) -> str:
    return squashed(attempt.account.name) if attempt.account.is_from_lms else ""


def _copies(all_work: AllWork) -> dict[str, Shown]:
    """By student id, what `submitted/` should hold."""
    copies = {}
    for work in all_work.works:
        if work.counted and (time := all_work.time_of(work.counted)):
            secret = all_work.secret_of(work.members[0])
            copies[work.student_id] = Shown(work.counted.key, nbgrader_timestamp(time), secret)
        elif work.counted:
            copies[work.student_id] = Shown(work.counted.key)
    return copies
