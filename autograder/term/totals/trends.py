"""What shows only across assignments: who is falling behind, and which mistakes come back."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean, median

from autograder.grading.report.standing import findings
from autograder.term.totals.table import Row, State, Term
from binclass.checks.judging import Finding

LOW_PERCENT = 50
FAR_BELOW = 20  # In percentage points.
# These say only that a test failed, which is a different mistake in each question.
UNNAMED_MISTAKES = ("test fails", "partial credit", "wrong value")


@dataclass(frozen=True)
class FallingBehind:
    row: Row
    reasons: Sequence[str]


@dataclass(frozen=True)
class Recurring:
    """A mistake, or a section to revisit, that came up in two or more assignments."""

    name: str
    students: Mapping[str, set[str]]  # Their ids, by assignment, in the order of the term.

    @property
    def repeaters(self) -> list[str]:
        """Those for whom it came up in more than one assignment."""
        everyone = set[str]().union(*self.students.values())
        return sorted(each for each in everyone if sum(each in ids for ids in self.students.values()) > 1)


def medians(term: Term) -> dict[str, float]:
    """The median percentage in each assignment, among the work that has a final score."""
    scores: dict[str, list[float]] = defaultdict(list)
    for row in term.rows:
        for name, percent in _final_percents(row).items():
            scores[name].append(percent)
    return {name: median(percents) for name, percents in scores.items()}


def falling_behind(term: Term) -> list[FallingBehind]:
    """The lowest first. Work that is still open is held against nobody."""
    usual, counted = medians(term), term.counted
    found = (FallingBehind(row, _reasons(row, counted, usual)) for row in term.rows)
    return sorted((each for each in found if each.reasons), key=lambda each: each.row.so_far.percent or 0)


def recurring_mistakes(term: Term) -> list[Recurring]:
    return _recurring(term, lambda finding: "" if finding.name in UNNAMED_MISTAKES else finding.name)


def recurring_sections(term: Term) -> list[Recurring]:
    """Different mistakes may point to one section of a lecture. A section that adds nothing is left out."""
    shown = [each.students for each in recurring_mistakes(term)]
    return [each for each in _recurring(term, lambda finding: finding.revisit) if each.students not in shown]


def _reasons(row: Row, counted: Sequence[str], usual: Mapping[str, float]) -> list[str]:
    reasons = []
    missing = [name for name in counted if row.entries[name].state is State.MISSING]
    if row.so_far.percent is not None and row.so_far.percent < LOW_PERCENT:
        reasons.append(f"Under {LOW_PERCENT}% of the points so far.")
    # Beside the class, so that a hard assignment is not taken for a student's decline.
    leads = {name: percent - usual[name] for name, percent in _final_percents(row).items() if name in counted}
    if leads and fmean(leads.values()) <= -FAR_BELOW:
        reasons.append(
            f"Their work averages {-fmean(leads.values()):.0f} percentage points below the median."
        )
    if len(leads) > 1:
        *earlier, latest = leads
        if leads[latest] < 0 and leads[latest] <= fmean(leads[name] for name in earlier) - FAR_BELOW:
            percents = _final_percents(row)
            before = fmean(percents[name] for name in earlier)
            reasons.append(
                f"Lost ground in {latest}: {percents[latest]:.0f}% where the median was "
                f"{usual[latest]:.0f}%, after {before:.0f}% in earlier work."
            )
    if missing and missing == counted[-1:]:
        reasons.append(f"No work for the latest assignment, {missing[0]}.")
    elif len(missing) > 1 or (missing and reasons):
        reasons.append(f"No work for {', '.join(missing)}.")
    return reasons


def _final_percents(row: Row) -> dict[str, float]:
    final = {name: entry.percent for name, entry in row.entries.items() if entry.state is State.FINAL}
    return {name: percent for name, percent in final.items() if percent is not None}


def _recurring(term: Term, name_of: Callable[[Finding], str]) -> list[Recurring]:
    """Those that the most students repeat come first."""
    students: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    for assignment, results in term.graded.items():
        for student in (each for each in results.students if not each.is_held):
            for finding in (finding for mark in student.marks for finding in findings(mark)):
                students[name_of(finding)][assignment].add(student.student_id)
    found = [Recurring(name, dict(ids)) for name, ids in students.items() if name and len(ids) > 1]
    return sorted(found, key=lambda each: (-len(each.repeaters), -sum(map(len, each.students.values()))))
