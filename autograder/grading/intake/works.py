"""Which attempt of each piece of work counts, when it was due and handed in, and what is in doubt about that.

All of this is worked out afresh from the record and the instructor's files, whenever it is needed.
"""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

from autograder import lms
from autograder.base.names import listing
from autograder.core.model import FOLDER, TYPED, UNSIGNED, Note
from autograder.core.record import AssignmentRecord, Attempt, AttemptScores, Student
from autograder.grading.intake.attempts import is_listed_before, is_order_in_doubt
from autograder.grading.intake.owners import NOT_DOWNLOADED, Owners, Signatures, Work
from autograder.grading.intake.people import People
from autograder.lms.deadlines import Deadline
from autograder.lms.decisions import Decision

SOURCES = {FOLDER: "a folder", TYPED: "a loose notebook"}
SAME_DEADLINE = timedelta(minutes=1)  # 23:59 and the end of that day mean the same.


class AllWork(Owners):
    """One assignment's work. `other_due` is nbgrader's own due date, if we did not set it."""

    def __init__(
        self,
        people: People,
        assignment: AssignmentRecord,
        deadline: Deadline,
        decisions: Sequence[Decision],
        other_due: datetime | None = None,
    ) -> None:
        super().__init__(people, assignment, decisions)
        self.deadline, self.other_due = deadline, other_due
        self._dues = self._own_dues()
        for work in self.works:
            # A member's extension held for the group's upload, so it still does after they have left.
            work.due = max(filter(None, map(self.due_of, work.members + work.former_members)), default=None)
            self._choose(work)
        Signatures(self).check()

    def due_of(self, student: Student) -> datetime | None:
        return self._dues.get(student.key, self.deadline.due)

    def time_of(self, attempt: Attempt) -> datetime | None:
        return self._timed(attempt)[0]

    def late_by(self, work: Work, attempt: Attempt) -> timedelta | None:
        """None if it is on time, as far as anyone knows. Zero if only the LMS's mark says that it is late."""
        time, due = self.time_of(attempt), work.due or self.other_due
        if time and due:
            return time - due if self.deadline.is_late(time, due) else None
        return timedelta(0) if attempt.is_late and not self._has_extension(work) else None

    def secret_of(self, student: Student) -> str:
        """By which they fetch feedback from the exchange. It is that of an upload of their own."""
        own = self.trusted(each for each in self.sent[student.key] if each.secret)
        work = self.work_of.get(student.key)
        alike = [each for each in own if work and work.counted and each.answers == work.counted.answers]
        return (alike or own)[-1].secret if own else ""

    # When it was due, and when it was handed in.

    def _own_dues(self) -> dict[str, datetime]:
        """By student. Only a pulled override shortens a deadline, as a worksheet's zone is not sure."""
        deadline, due, is_pulled = self.deadline, self.deadline.due, self.assignment.is_pulled
        listed = self.assignment.dues.items() if due or is_pulled else ()
        dues = {self.student(key).key: own for key, each in listed if (own := deadline.in_zone(each))}
        if due and dues:
            in_lms = self.assignment.lms_due
            overridden = {key: own for key, own in dues.items() if in_lms and own < in_lms}
            earlier = {key: own for key, own in overridden.items() if own <= due - SAME_DEADLINE}
            if in_lms and due >= in_lms + SAME_DEADLINE:
                self.remarks.append("`due` in deadlines.toml is later than the LMS's date, so it counts.")
                earlier = {}
            if ids := listing(sorted(self.people[key].student_id for key in earlier)):
                self.remarks.append(f"For these, the LMS's date is earlier than `due`, and counts: {ids}.")
            dues = {key: own for key, own in dues.items() if own > due} | earlier
        unknown = []
        for student_id, extended in deadline.extensions.items():
            if student := self.meant(student_id, f"extension {student_id} {extended.isoformat()}"):
                key = self.student(student.key).key
                dues[key] = max(extended, dues.get(key, extended))
            else:
                unknown.append(student_id)
        if ids := ", ".join(unknown):
            self.remarks.append(f"deadlines.toml gives an extension to ids that no student has: {ids}.")
        return dues

    def _has_extension(self, work: Work) -> bool:
        return bool(work.due and self.deadline.due and work.due > self.deadline.due)

    def _taken(self, attempt: Attempt) -> datetime:
        return self.assignment.deliveries[attempt.delivery].taken

    def _timed(self, attempt: Attempt) -> tuple[datetime | None, Note | None]:
        """A time that was given for it comes before the one that came with it."""
        given, deadline, clock = attempt.given_time, self.deadline, attempt.clock
        if given is None:
            receipt = lms.receipt_time(clock, attempt.date_line, deadline.zone or UTC) if clock else None
            return deadline.in_zone(attempt.time or receipt), None
        if given.problem:
            text = f"The time “{given.text}” {given.problem}, so it was not used for a late penalty."
            return None, Note(text, attention=deadline.due is not None)
        time = deadline.in_zone(given.moment)
        if not time or given.source != "worksheet" or time > given.given:
            return time, None
        if time > attempt.seen:
            text = f"The worksheet shows a change at “{given.text}”, after these files were downloaded, so no"
            text += " late penalty was applied. Download again, or check the timezone in deadlines.toml."
            return None, Note(text, attention=True)
        # These very files were there before, so uploading them again has not made them later.
        known = (time, deadline.in_zone(given.earliest), self._taken(attempt))
        return (time if attempt.was_draft else min(filter(None, known))), None

    # Which attempt counts.

    def _choose(self, work: Work) -> None:
        decision = next(reversed(self.decisions_about(work.uploads, "choose")), None)
        stands_for, last = self._number(work, decision.chosen if decision else ""), work.attempts[-1]
        handed_in = [each for each in work.attempts if not each.is_draft]
        numbered, own = dict(enumerate(work.attempts, 1)), work.student_id
        command = f"course decide {self.name} {own} --attempt"
        if decision and (chosen := stands_for.get(decision.chosen) or numbered.get(decision.attempt or 0)):
            work.counted = chosen
            work.note(f"Attempt {work.attempts.index(chosen) + 1} was chosen {decision.signature}")
            if decision.attempts is not None and any(each.key not in decision.attempts for each in handed_in):
                self._ask(work, handed_in, "New work has come in since then.")
        elif trusted := self.trusted(handed_in):
            work.counted = self._weigh_lateness(work, trusted)
            if work.counted is trusted[-1]:
                self._check_is_no_old_copy(work, trusted)
            for number, each in numbered.items():
                if cause := self.doubted.get(each.key):
                    text = f"Attempt {number} {cause}, so it does not count."
                    work.doubt(f"{text} If it should: `{command} {number}`.")
        elif handed_in:
            work.counted, work.is_held = handed_in[-1], True
            text = f"It {self.doubted[work.counted.key]}. If it is {own}'s work: `course reassign {self.name}"
            work.doubt(f"{text} {own} {own}`. If not: `course withdraw {self.name} {own}`.")
        else:
            text = "There is only a draft, which was not submitted."
            work.doubt(f"{text} To grade it all the same: `{command} 1`.")
            return
        if last.is_draft and last is not work.counted:
            work.note("A later draft was not submitted, and does not count.")
        repeats = [each for each in work.uploads if stands_for.get(each.key) is work.counted]
        self._check_time(work, work.counted, repeats)
        self._check_origin(work, work.counted)

    def _number(self, work: Work, chosen: str) -> dict[str, Attempt]:
        """Fills in its attempts. Returns, by upload, the attempt that stands for it."""
        stands_for, last = {}, None
        for upload in work.uploads:
            if not upload.is_draft or upload is work.uploads[-1] or upload.key == chosen:
                if last != (last := (upload.answers, upload.is_draft, upload.key in self.doubted)):
                    work.attempts.append(upload)
                stands_for[upload.key] = work.attempts[-1]
        return stands_for

    def _weigh_lateness(self, work: Work, attempts: Sequence[Attempt]) -> Attempt:
        """The latest counts, unless it is late and an earlier one was on time."""
        on_time = [place for place, each in enumerate(attempts) if self.late_by(work, each) is None]
        (first, *late), policy = attempts[on_time[-1] if on_time else -1 :], self.deadline.late_attempt
        work.compared = list(attempts) if late else []
        # Grading tells answers from other cells, and fills in a notebook that was not uploaded again.
        answers = self._scores(first).answers
        if not (late := [each for each in late if not answers or self._scores(each).answers != answers]):
            return first
        if policy == "ask":
            self._ask(work, attempts, "Late work differs from the work that was on time.")
            return first
        best = max([first, *late], key=lambda each: self._worth(work, each))
        chosen = {"on-time": first, "latest": late[-1], "best": best}[policy]
        number = work.attempts.index(chosen) + 1
        work.note(f'Attempt {number} of {len(work.attempts)} counts, by late_attempt = "{policy}".')
        return chosen

    def _check_is_no_old_copy(self, work: Work, attempts: Sequence[Attempt]) -> None:
        """An old download with new dates on its files looks like a student who went back to earlier work."""
        latest, replaced = attempts[-1], attempts[-2:][0]
        if not (same := [each for each in attempts[:-2] if each.answers == latest.answers]):
            return
        time, is_numbered = self.time_of(latest), lms.marks_late(latest.account) and replaced.order
        is_later = time and time > (self.time_of(replaced) or self._taken(replaced))
        if not (latest.time or latest.clock or is_numbered or is_later or is_listed_before(replaced, latest)):
            text = f"The last work to arrive is the same as attempt {work.attempts.index(same[-1]) + 1}"
            if latest.account.system == FOLDER:  # The instructor has put it there.
                work.note(f"{text}, and counts.")
            else:
                self._ask(work, attempts, f"{text}, so it may be from an older download.")

    def _ask(self, work: Work, attempts: Sequence[Attempt], cause: str) -> None:
        work.compared, choices = list(attempts), []
        for number, each in enumerate(work.attempts, 1):
            time, total = self.time_of(each), self._scores(each).total
            when = f"{time.astimezone(self.deadline.zone or UTC):%Y-%m-%d %H:%M}" if time else "no time"
            late = "" if self.late_by(work, each) is None else ", late"
            score = "" if total is None else f", automatic score {total:g}"
            choices.append(f"{number} ({when}{late}{score})")
        command = f"course decide {self.name} {work.student_id} --attempt N"
        work.doubt(f"{cause} The attempts are {', '.join(choices)}. Choose one: `{command}`.")

    def _scores(self, attempt: Attempt) -> AttemptScores:
        return self.assignment.scores.get(attempt.key) or AttemptScores()

    def _worth(self, work: Work, attempt: Attempt) -> float:
        total, late_by = self._scores(attempt).total, self.late_by(work, attempt)
        if total is None or late_by is None or not work.due:
            return -1 if total is None else total
        maximum = sum(item.max_points for item in self.assignment.items)
        return total - self.deadline.penalty(late_by, total, maximum)

    # What else the instructor should know about the attempt that counts.

    def _check_time(self, work: Work, attempt: Attempt, repeats: Sequence[Attempt]) -> None:
        (time, problem), is_late = self._timed(attempt), self.late_by(work, attempt) is not None
        given, latest = attempt.given_time, work.uploads[-1]
        work.notes += filter(None, (*attempt.notes, problem))
        if latest.replaced:
            work.doubt(NOT_DOWNLOADED.format(latest.replaced))
        if any(is_order_in_doubt(each, latest) for each in work.uploads[:-1]):
            text = "By its worksheet, the last download is older than work that was stored, so it does not"
            work.doubt(f"{text} count. To be sure, give a new download with its worksheet.")
        if attempt.claimed and not given:
            text = f"Its folder on the exchange says {attempt.claimed:%Y-%m-%d %H:%M %Z}, but its"
            work.note(f"{text} files were written at {time:%Y-%m-%d %H:%M %Z}. That time counts.", is_late)
        if attempt.is_late and not time:
            self._check_late_mark(work, f"{attempt.account.system} marks this as late, but not how late")
        elif attempt.is_late and given and not is_late and work.due and not self._has_extension(work):
            text = f"The LMS marks this as late, but the time “{given.text}” is not. That time may be an"
            work.note(f"{text} earlier upload's. No penalty was applied.", attention=given.source != "edit")
        is_untimed = not time and not lms.marks_late(attempt.account)
        may_be_late = is_untimed and work.due and self._taken(attempt) > work.due
        if may_be_late and any(self.late_by(work, each) is not None for each in repeats):
            work.doubt("The same answers came again late, and the first upload has no time.")

    def _check_late_mark(self, work: Work, start: str) -> None:
        if work.due is None:
            work.note(f"{start}, so no penalty was applied here.")
        elif self._has_extension(work):
            work.doubt(f"{start}. There is an extension, so give the time with --times FILE.")
        elif self.deadline.flat_percent:
            grows = bool(self.deadline.percent_per_day) or self.deadline.zero_after_days < float("inf")
            work.note(f"{start}, so only the flat penalty was applied.", attention=grows)
        else:
            advice = "Give the time with --times FILE, or set flat_percent in deadlines.toml."
            work.doubt(f"{start}, so no penalty was applied here. {advice}")

    def _check_origin(self, work: Work, attempt: Attempt) -> None:
        if attempt.guess and not work.group_account and not self.is_confirmed(attempt):
            work.notes.append(attempt.guess)
        systems = {each.account.system for each in work.attempts} - {UNSIGNED}
        if len({each.partition(" ")[0] for each in systems}) > 1:
            sources = " and ".join(sorted(SOURCES.get(each, each) for each in systems))
            text = f"Work came from {sources}. The last to arrive is graded, unless timestamps say otherwise."
            work.note(text, attention=TYPED in systems)
        withdrawn = [] if work.is_group else self.withdrawn.get(work.members[0].key, [])
        if any(each.position < attempt.position for each in withdrawn) and not self.is_confirmed(attempt):
            work.doubt("New work has come in since the earlier work was withdrawn.")
