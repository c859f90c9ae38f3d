"""What goes back to an LMS as files, or to the exchange: the grade sheet and the feedback."""

import glob
import io
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

from autograder import lms
from autograder.base.errors import CourseError
from autograder.base.files import write_whole
from autograder.base.names import id_key, listing, spellings, squashed
from autograder.core.assignment import Assignment
from autograder.core.course import Course
from autograder.core.exchange import inbound_folders, release_feedback, secrets_of
from autograder.core.model import Account, undisputed
from autograder.core.results import ClassResults, Status, StudentResult
from autograder.grading.report.feedback import WholeFeedback
from autograder.lms import sheets
from autograder.lms.interface import ClassList, GradeColumn, Member
from autograder.lms.roster import read_gradebook_export
from autograder.lms.sheets import BOM, Sheet, as_text, parse_number

TERM = "term"  # In place of an assignment's name, for the totals.
NO_SUBMISSION = "with no submission"
ZEROES = "had no submission by their deadline, and got 0"


@dataclass(frozen=True)
class OutgoingGrade:
    """One student's grade for an assignment or for the term, on its way to an LMS."""

    student_id: str
    name: str
    ids: tuple[str, ...] = ()
    accounts: tuple[Account, ...] = ()
    share: float | None = None  # Of full marks. None unless it is final.
    why_not: str = ""  # It completes "left unchanged, …".
    pages: tuple[Path, ...] = ()
    group_account: Account | None = None
    is_missing: bool = False  # Then its 0 goes only where the LMS has no grade and no work.
    is_excused: bool = False
    is_penalised: bool = False

    @property
    def name_and_id(self) -> str:
        return f"{self.name} ({self.student_id})" if self.name else self.student_id

    def out_of(self, maximum: float) -> float:
        """Extra credit stops at the maximum, as an LMS may skip a grade above it."""
        return min(round(max(self.share or 0, 0) * maximum, 2), maximum)


def outgoing_grades(results: ClassResults, course: Course | None = None) -> list[OutgoingGrade]:
    """With their feedback pages, if the course is given."""
    if not results.max_points:
        raise CourseError(f"{results.assignment} carries no points, so it has no grades for the LMS.")
    return [
        OutgoingGrade(
            student.student_id,
            student.name,
            student.ids,
            student.accounts,
            None if (why_not := _why_not_final(student)) else (student.total or 0) / results.max_points,
            why_not,
            tuple(_pages(course, results, student) if course else ()),
            student.group_account,
            is_missing=student.status is Status.MISSING and student.total is None,
            is_excused=student.status is Status.EXCUSED,
            is_penalised=student.late_penalty > 0,
        )
        for student in results.students
    ]


def _pages(course: Course, results: ClassResults, student: StudentResult) -> list[Path]:
    return sorted(course.feedback(student.student_id, results.assignment).glob("*.html"))


def _why_not_final(student: StudentResult) -> str:
    if student.is_held:
        return "until you say whose work it is"
    if student.is_outdated:
        return "as their scores are from an earlier run"
    if student.status is Status.NEEDS_ATTENTION:
        return "held until you decide or dismiss"
    if student.is_final or student.is_overdue:
        return ""
    reasons = {Status.EXCUSED: "excused", Status.UNREADABLE: "unreadable", Status.MISSING: NO_SUBMISSION}
    is_marking = student.marks and all(mark.item.is_manual for mark in student.marks if mark.points is None)
    return reasons.get(student.status) or ("waiting to be marked" if is_marking else "not fully scored")


def by_cause(groups: Mapping[str, Sequence[str]], limit: int = 8) -> list[str]:
    """A sentence for each group of students. Those who get 0 come first, and are all named."""
    return [
        f"{len(names)} {what}: {listing(names, len(names) if what == ZEROES else limit)}."
        for what, names in sorted(groups.items(), key=lambda each: (each[0] != ZEROES, each[0]))
        if names
    ]


# Which member of an LMS's class each grade is for.


def match_members(
    grades: Sequence[OutgoingGrade], members: Sequence[Member], source: str, assignment: str
) -> tuple[dict[Member, OutgoingGrade], set[Member], list[str]]:
    """Also returns those who were matched on a name alone, and the students with work who fit nobody."""
    systems = {account.system for member in members for account in member.accounts}

    def may_be_listed(account: Account) -> bool:
        is_usable = lms.is_lasting(account) if assignment == TERM else not lms.is_anonymous(account)
        return is_usable and account.system in systems

    accounts = {grade: own for grade in grades if (own := list(filter(may_be_listed, grade.accounts)))}
    matched = _by_account(accounts, members)
    if accounts and not matched and not any(each.group_account for each in grades):
        listed = listing([f"{each.name} ({each.id})".strip() for each in members], 2)
        downloaded = listing([f"{each.name} ({each.id})".strip() for each, *_ in accounts.values()], 2)
        raise CourseError(
            f"{source} matches nobody: it lists {listed}, and the download had {downloaded}. "
            "Is it that of another assignment or course?"
        )
    # Someone whose account is not listed has left. A namesake must not get their grade.
    others = {each: map(id_key, (each.student_id, *each.ids)) for each in grades if each not in accounts}
    matched = _one_to_one(others, {each: _member_ids(each) for each in members}) | matched
    settled = {*accounts, *matched.values()}
    names = {each: spellings(each.name) for each in grades}
    named = _one_to_one(names, {each: spellings(each.name) for each in members}).items()
    by_name = {member: each for member, each in named if member not in matched and each not in settled}
    if not (matched := matched | by_name):
        graded = listing([grade.name_and_id for grade in grades], 3)
        raise CourseError(
            f"{source} matches nobody: none of its ids, e-mail addresses or names is that of a graded "
            f"student ({graded}). A roster with its ids would link them."
        )
    placed = set(matched.values())
    lost = [grade.name_and_id for grade in grades if grade not in placed and not grade.is_missing]
    return matched, set(by_name), lost


def _by_account(
    accounts: Mapping[OutgoingGrade, Sequence[Account]], members: Sequence[Member]
) -> dict[Member, OutgoingGrade]:
    by_key = {account.key: member for member in members for account in member.accounts}
    groups = {squashed(name) for member in members for name in member.group_names} - {""}
    found: dict[OutgoingGrade, set[Member]] = {}
    for grade, own in accounts.items():
        for each in own:
            member = by_key.get(each.key)
            if member and lms.agrees(each, member.name) and squashed(each.name) not in groups:
                found.setdefault(grade, {member})
    return {member: grade for grade, member in undisputed(found).items()}


def _member_ids(member: Member) -> list[str]:
    texts = filter(None, (*member.ids, member.email))
    return [id_key(each) for text in texts for each in (text, text.partition("@")[0])]


def _one_to_one(
    grades: Mapping[OutgoingGrade, Iterable[str]], members: Mapping[Member, Iterable[str]]
) -> dict[Member, OutgoingGrade]:
    """The pairs that share a key, where neither shares one with anybody else."""
    index = defaultdict(set)
    for member, keys in members.items():
        for key in keys:
            index[key].add(member)
    found = {grade: {member for key in keys for member in index[key]} for grade, keys in grades.items()}
    return {member: grade for grade, member in undisputed(found).items()}


# An LMS's own grade sheet, with the final totals filled in.


@dataclass(frozen=True)
class Filled:
    remarks: tuple[str, ...]
    title: str = ""  # Of the column that was filled in.


def fill_worksheet(results: ClassResults, sheet: Path, path: Path, title: str | None = None) -> Filled:
    return fill_grades(outgoing_grades(results), results.assignment, sheet, path, title, results.max_points)


def fill_grades(
    grades: Sequence[OutgoingGrade],
    name: str,
    sheet: Path,
    path: Path,
    title: str | None = None,
    max_points: float = 100,
) -> Filled:
    """`title` chooses among the columns of a gradebook."""
    source, class_list, column = _read(sheet, name, title, max_points)
    matched, by_name, lost = match_members(grades, class_list.members, str(sheet), name)
    maximum, cells = parse_number(column.maximum) or 0, dict[int, str]()
    remarks = defaultdict(list, {"matched no row, and must be entered by hand": lost})
    for member in class_list.members:
        grade, line, old = matched.get(member), member.row.line, member.row[column.index].strip("-")
        who, locked = member.name or member.id, column.locked.get(line)
        has_work = member.submitted and not member.is_draft
        if grade is None or (grade.is_missing and (old or lost or has_work)):
            stale = "whose work is newer than your download"
            remarks[f"left unchanged, {stale if has_work else NO_SUBMISSION}"].append(who)
        elif grade.is_excused and column.excused and (not locked or old.upper() == column.excused):
            cells[line] = column.excused
            remarks["excused"].append(who)
        elif locked or grade.share is None:
            remarks[f"left unchanged, {locked or grade.why_not or 'not final'}"].append(who)
        else:
            cells[line] = f"{grade.out_of(maximum):.2f}".replace(".", "," if "," in column.maximum else ".")
            if grade.is_missing:
                remarks[ZEROES].append(who)
            if old and parse_number(old) != parse_number(cells[line]):
                remarks["had another grade, which was replaced"].append(who)
            if member in by_name:
                remarks["matched to a row by name alone"].append(who)
    write_whole(path, _filled_in(source, class_list, column, cells))

    rows = f"{len(class_list.members)} {class_list.system} rows"
    summary = f"Filled in {len(cells)} of {rows}, under “{column.title}”."
    if maximum != max_points:
        summary += f" Totals out of {max_points:g} were scaled to {column.maximum}."
    advice = {lms.advice_on(account) for grade in grades for account in grade.accounts} - {""}
    if column.penalty_advice and any(grade.is_penalised for grade in matched.values()):
        advice.add(column.penalty_advice)
    lines = (summary, *by_cause(remarks), *sheets.encoding_remarks(source, sheet), *sorted(advice))
    return Filled((*lines, *(column.advice if name != TERM else ())), column.title)


def _filled_in(sheet: Sheet, class_list: ClassList, column: GradeColumn, cells: Mapping[int, str]) -> str:
    """Without any title above the table, as an LMS reads the first row as the header."""
    lines = [BOM * sheet.needs_bom]
    for row in sheet.rows[sheet.rows.index(class_list.heading[0]) :]:
        typed = (each for each in class_list.name_columns if as_text(row[each]) != row[each])
        changes: dict[int, str | None] = {each: as_text(row[each]) for each in typed}
        if row.line in cells:
            changes[column.index] = cells[row.line]
        lines.append(sheets.changed_line(row, changes | dict.fromkeys(column.other_grades), column.separator))
    return "".join(lines)


def _read(path: Path, name: str, title: str | None, maximum: float) -> tuple[Sheet, ClassList, GradeColumn]:
    try:
        for sheet in sheets.read_sheets(path):
            if (class_list := lms.read_class_list(sheet)) and class_list.members:
                return sheet, class_list, lms.grade_column(class_list, name, title)
            if title and (export := read_gradebook_export(sheet, title, maximum)):
                return sheet, *export
    except ValueError as error:
        raise CourseError(f"{path} {error}.") from None
    raise CourseError(
        f"{path} lists no students {lms.KNOWN_SHEETS}. "
        'For any other gradebook with ids or e-mail addresses, name its column with --column "TITLE".'
    )


# `feedback.zip`: every student's pages, under the names that their LMS takes back.


def write_feedback_zip(course: Course, results: ClassResults, path: Path) -> list[str]:
    """Where no LMS takes the pages back, they go in a folder named by the student's id. Returns remarks."""
    students = [each for each in results.students if _pages(course, results, each)]
    has_teams = any(each.group_account for each in results.students)
    prefixes = {each.student_id: _prefix(each, has_teams) for each in students}
    # The LMS hands a group's one file to every member. Their pages hold nothing personal.
    recipients = {prefixes[each.student_id] or f"{each.student_id}/": each for each in reversed(students)}
    content = io.BytesIO()
    # The fastest level: most of a page is pictures, which hardly shrink.
    with ZipFile(content, "w", ZIP_DEFLATED, compresslevel=1, strict_timestamps=False) as archive:
        for prefix, student in recipients.items():
            for page in _pages(course, results, student):
                archive.write(page, prefix + page.name)
    write_whole(path, content.getvalue())
    dropped = [student_id for student_id, prefix in prefixes.items() if not prefix]
    if not dropped or not (has_teams or any(prefixes.values())):
        return []
    named = listing(dropped, len(dropped))
    return [f"The LMS will not take these students' pages from {path.name}, so send them yourself: {named}."]


def _prefix(student: StudentResult, has_teams: bool) -> str:
    accounts = [*student.accounts, *filter(None, [student.group_account])]
    given = (each.prefix for each in accounts)
    made = (lms.feedback_prefix(each, has_teams=has_teams) for each in student.accounts)
    return next(filter(None, (*given, *made)), "")


# Feedback on the exchange, under the names that each student's Assignment List asks for.
# It asks for one page for each notebook that was submitted, by that file's name, and shows its link only when
# it has them all. JupyterLab refuses a link from one such page to another, so each holds the whole feedback.

MAX_NOTEBOOKS = 50  # Each gets a copy of the feedback.


def return_feedback(course: Course, assignment: Assignment, results: ClassResults) -> list[str]:
    students = {each.student_id: each for each in results.students if each.gets_feedback}
    if not (secrets := secrets_of(course, assignment.name, list(students))):
        return []
    folders, whole = inbound_folders(course, assignment.name), WholeFeedback(course, assignment, results)
    wanted, remarks = {}, []
    for student_id, secret in secrets.items():
        # Intake may have changed a name that some disks cannot hold, so the exchange's folder comes first.
        names = notebook_names(folders.get(secret) or course.submitted(student_id, assignment.name))
        if 0 < len(names) <= MAX_NOTEBOOKS:
            wanted[student_id] = names
        else:
            remarks.append(
                f"Assignment List will not link to {student_id}'s feedback: it needs 1 to {MAX_NOTEBOOKS} "
                f"notebooks at the top of the submitted folder, and there are {len(names)}. Send it yourself."
            )

    def pages_of(student_id: str) -> dict[str, str]:
        return whole.pages(students[student_id], wanted.get(student_id, ()))

    return release_feedback(course, assignment.name, list(secrets), pages_of) + remarks


def notebook_names(folder: Path) -> set[str]:
    """As Assignment List finds them: without hidden files."""
    return {name.removesuffix(".ipynb") for name in glob.glob("*.ipynb", root_dir=folder)}
