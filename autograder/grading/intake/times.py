"""When each submission was handed in."""

from collections.abc import Sequence
from datetime import UTC, datetime

from autograder.core.model import Note
from autograder.grading.intake.store import Attempt, Store
from autograder.lms import blackboard
from autograder.lms.deadlines import Deadline


def handed_in(
    attempts: Sequence[Attempt], store: Store, deadline: Deadline | None
) -> tuple[datetime | None, list[Note]]:
    """A time from a sheet comes first, unless the instructor has since typed one into `submitted/`."""
    latest, uploaded = attempts[0], last_upload(attempts)
    facts, listed = latest.facts, store.times.get(latest.folder) or store.times.get(uploaded.folder)
    is_typed = facts.is_by_hand and facts.timestamp and latest.folder not in store.times
    if listed and not is_typed:
        if listed.problem:
            text = f"The time “{listed.text}” {listed.problem}, so it was not used for a late penalty."
            return None, [Note(text, attention=deadline is not None)]
        time = datetime.fromisoformat(listed.moment)
        if not (zone := time.tzinfo or (deadline and deadline.zone)):
            return None, []
        time = time.replace(tzinfo=zone).astimezone(UTC)
        if listed.is_from_worksheet and store.last_seen(uploaded) < time <= datetime.now(UTC):
            text = (
                f"The worksheet shows a change at “{listed.text}”, after these files were downloaded, so no "
                "late penalty was applied. Download again, or check the timezone in deadlines.toml."
            )
            return None, [Note(text, attention=True)]
        return time, []
    if facts.timestamp:
        return datetime.fromisoformat(facts.timestamp.removesuffix(" UTC")).replace(tzinfo=UTC), []
    receipt = blackboard.submitted_at(facts.clock, facts.date_line, deadline.zone if deadline else UTC)
    return receipt and receipt.astimezone(UTC), []


def last_upload(attempts: Sequence[Attempt]) -> Attempt:
    """Mending a file by hand does not change when the work was handed in."""
    return next((each for each in attempts if not each.facts.is_by_hand), attempts[0])


def late_note(ids: set[str], deadline: Deadline | None) -> Note:
    """For work that Canvas marks as late, with no time."""
    start = "Canvas marks this as late, but not how late"
    if deadline is None:
        return Note(f"{start}, so no penalty was applied here.")
    if any(map(deadline.has_extension, ids)):
        return Note(f"{start}. There is an extension, so give the time with --times FILE.", attention=True)
    if deadline.flat_percent:
        grows = bool(deadline.percent_per_day) or deadline.zero_after_days < float("inf")
        return Note(f"{start}, so only the flat penalty was applied.", attention=grows)
    advice = "Give the time with --times FILE, or set flat_percent in deadlines.toml."
    return Note(f"{start}, so no penalty was applied here. {advice}", attention=True)
