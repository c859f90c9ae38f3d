"""Until an assignment is due, each new upload gets a page of early feedback. No score is recorded."""

import ast
import builtins
import re
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from statistics import mode
from typing import NamedTuple

from nbformat import NotebookNode
from pydantic import BaseModel

from autograder.base.errors import CourseError
from autograder.base.files import write_whole
from autograder.core import cells
from autograder.core.assignment import Assignment
from autograder.core.code import nodes_in, statements
from autograder.core.course import Course
from autograder.core.exchange import SECRET, inbound_folders, release_feedback
from autograder.core.model import FOLDER, Graded, Judged, Submission
from autograder.grading.export import open_intake
from autograder.grading.grader import Grader, grade_all
from autograder.grading.judge.checks import Checks
from autograder.grading.keys import Keys
from autograder.grading.pipeline import take_in_new_work
from autograder.grading.record.database import load_sent, read_assignment, read_gradebook, save_sent
from autograder.grading.report import rendering
from autograder.grading.report.uploads import MAX_NOTEBOOKS, notebook_names
from autograder.grading.run import Runner
from autograder.lms.connection import open_paired
from autograder.lms.deadlines import load_deadline
from autograder.lms.interface import EARLY_PAGE, Member, Posting, Refused
from binclass.checks.judging import Finding, Outcome, Verdict

POLL_SECONDS = 5
REFRESH_SECONDS = 300  # Then all is read again: the class list, and an exchange plug-in.


class EarlyCount(BaseModel):
    pages: int = 0
    answers: str = ""  # Those that the latest page was about.


class LatestUpload(NamedTuple):
    submission: Submission
    answers: str  # Equal for two uploads that differ in no answer.
    secret: str  # By which its sender fetches feedback from the exchange.
    time: datetime | None
    accounts: list[str]  # By these, the count follows a student from the exchange to the LMS, or a group.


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
        self.grader = Grader(course, assignment, checks, runner, Keys.of(course, name).run)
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
        for upload in self._latest_uploads():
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

    def _latest_uploads(self) -> Iterator[LatestUpload]:
        """Takes in what is new, drafts too. Work whose owner is in doubt is left out."""
        take_in_new_work(self.course, self.name)
        with read_gradebook(self.course) as gradebook:
            intake = open_intake(gradebook, self.course, self.name)
        all_work = intake.all_work()
        for work in all_work.works:
            if not work.is_held and (upload := next(reversed(all_work.trusted(work.uploads)), None)):
                secret = upload.secret if all_work.student(upload.sender).key in work.keys else ""
                accounts = [each.key for member in work.members for each in all_work.accounts_of(member)]
                accounts += [f"{FOLDER}:{member.student_id}" for member in work.members]
                submission = intake.submission(all_work, work, upload)
                yield LatestUpload(submission, upload.answers, secret, all_work.time_of(upload), accounts)

    def _read_settings(self) -> None:
        self.paired = open_paired(self.course, self.name)
        self.deadline, record = load_deadline(self.course, self.name), read_assignment(self.course, self.name)
        activity = self.paired[1] if self.paired else None
        if activity and activity.no_early_pages:
            raise CourseError(f"“{activity.title}” cannot take early feedback: {activity.no_early_pages}.")
        pulled = [self.deadline.in_zone(each) for each in record.dues.values() if record.is_pulled]
        usual = self.deadline.due or (mode(pulled) if pulled else None)
        if not (dues := [each for each in (usual, activity and activity.due) if each]):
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
        for key in upload.accounts:
            save_sent(self.course, self.ledger, key, counted)
        return f"{who} got a page, and has {left} left."

    def _to_lms(self, upload: LatestUpload, page: Path) -> None:
        members = [each for each in self._members if each.accounts[0].key in upload.accounts]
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


def _count(upload: LatestUpload, counts: dict[str, str]) -> EarlyCount:
    found = (EarlyCount.model_validate_json(counts[key]) for key in upload.accounts if key in counts)
    return max(found, key=lambda each: each.pages, default=EarlyCount())


# The page: which coded answers are not right yet, in the author's words alone.

WITHHELD_TAG = "no-early-feedback"
MAX_FINDINGS, MAX_SENTENCES = 4, 5
MAX_GUESS = 10  # A whole number up to this can be found by trying.
AUTHORED = ("binclass.", "autograder.grading.judge")  # Beside the checks, the modules that word hints.
GAP = "\0"  # Where an f-string has a value.


class EarlyCard(NamedTuple):
    title: str
    outcome: Outcome
    findings: list[Finding]


class EarlyPages:
    def __init__(self, assignment: Assignment, checks: Checks) -> None:
        self.name, self.questions = assignment.name, checks.catalogue.questions
        self.typed = _TypedText(assignment, checks)
        self.titles: dict[tuple[str, str], str] = {}  # By notebook and question, for those that it reports.
        self.withheld: list[str] = []  # The titles of those whose verdict would give the answer away.
        for template in assignment.templates:
            headings, work = cells.question_titles(template.released), cells.work_by_question(template.source)
            for cell in filter(cells.is_test, template.source.cells):
                name = cells.grade_id(cell)
                title = headings.get(name) or checks.titles.get(name) or name
                is_withheld = name in self.questions and self.questions[name].withheld
                if is_withheld or WITHHELD_TAG in cell.metadata.get("tags", ()) or _is_a_choice(work[name]):
                    self.withheld.append(title)
                else:
                    self.titles[template.name, name] = title

    def render(self, graded: Graded, handed_in: datetime | None, pages_left: int) -> str:
        """Of work that could not be read, it says only that."""
        return rendering.page(
            "early.html",
            assignment=self.name,
            handed_in=handed_in,
            pages_left=pages_left,
            notebooks={each.name: self._cards(each) if each.was_run else None for each in graded.notebooks},
            withheld=self.withheld,
            Outcome=Outcome,
        )

    def _cards(self, notebook: Judged) -> list[EarlyCard]:
        return [
            EarlyCard(title, each.verdict.outcome, self._findings(each.name, each.verdict))
            for each in notebook.scores
            if each.verdict and (title := self.titles.get((notebook.name, each.name)))
        ]

    def _findings(self, name: str, verdict: Verdict) -> list[Finding]:
        general = self.questions[name].hint.partition("\n")[0] if name in self.questions else ""
        only = self.typed.only
        found = (
            Finding(only(each.name) or "not right yet", only(each.hint) or general, each.revisit)
            for each in verdict.findings[:MAX_FINDINGS]
        )
        return list(dict.fromkeys(found)) if verdict.outcome == Outcome.NOT_YET else []


def _is_a_choice(solution: Iterable[NotebookNode]) -> bool:
    """Whether the solution only types or returns words, truth values and small whole numbers."""

    def is_typed(node: ast.AST | None) -> bool:
        match node:
            case ast.Constant(value=value):
                return isinstance(value, str) or (isinstance(value, int) and value <= MAX_GUESS)
            case ast.List(elts=parts) | ast.Tuple(elts=parts) | ast.Set(elts=parts) | ast.Dict(values=parts):
                return all(map(is_typed, parts))
            case ast.Assign(value=value) | ast.AnnAssign(value=value) | ast.Return(value=value):
                return is_typed(value)
            case ast.UnaryOp(operand=value):
                return is_typed(value)
            case ast.FunctionDef(body=body):
                return all(map(is_typed, body))
        return isinstance(node, ast.Expr)  # It shows or describes the answer.

    found = [each for cell in solution for each in statements(cell.source) or ()]
    return not all(isinstance(each, ast.Expr) for each in found) and all(map(is_typed, found))


class _TypedText:
    """A student's code can put a hidden test into an error or a value, and a hint may quote those.

    So a sentence is kept only if an author typed it, and any value in it is no secret.
    """

    def __init__(self, assignment: Assignment, checks: Checks) -> None:
        library = [each for name, each in sys.modules.copy().items() if name.startswith(AUTHORED)]
        files = {each.__file__ for each in (*library, *checks.modules) if getattr(each, "__file__", None)}
        trees: list[ast.AST] = [ast.parse(Path(str(file)).read_bytes()) for file in files]
        for template in assignment.templates:
            for cell in filter(cells.is_test, template.source.cells):
                trees += [message for node in nodes_in(cell.source) for message in _messages(node)]
        texts = [text for tree in trees for text in _texts(tree)]
        sentences = {_bare(each) for text in texts for each in _sentences(text)}
        self.whole = {each for each in sentences if GAP not in each}
        self.with_gaps = [each.split(GAP) for each in sentences - self.whole if re.search(r"\w+ \w+|`", each)]
        handout = (cell.source for each in assignment.templates for cell in each.released.cells)
        self.words = set(re.findall(r"\w+(?:\.\d+)?", " ".join((*texts, *handout, *dir(builtins)))))

    def only(self, text: str) -> str:
        return " ".join([each for each in _sentences(text) if self._is_typed(_bare(each))][:MAX_SENTENCES])

    def _is_typed(self, sentence: str) -> bool:
        if sentence in self.whole or len(sentence) >= 400:
            return sentence in self.whole
        fitting = (parts for parts in self.with_gaps if all(part in sentence for part in parts))
        matches = (re.fullmatch("(.{0,120}?)".join(map(re.escape, parts)), sentence) for parts in fitting)
        return any(match and all(map(self._is_public, match.groups())) for match in matches)

    def _is_public(self, value: str) -> bool:
        words = re.findall(r"\w+(?:\.\d+)?", value)
        is_plain = len(words) <= 3 and self.words.issuperset(words) and value.isascii()
        return is_plain or _bare(value.strip()) in self.whole


def _texts(tree: ast.AST) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.JoinedStr):
            yield "".join(str(each.value) if isinstance(each, ast.Constant) else GAP for each in node.values)
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            yield node.value


def _messages(node: ast.AST) -> list[ast.expr]:
    """In a test cell, the other texts may be hidden inputs and answers."""
    match node:
        case ast.Assert(msg=message) | ast.Raise(exc=message) if message:
            return [message]
        case ast.keyword(arg="msg" | "err_msg" | "hint" | "name", value=message):
            return [message]
        case ast.Call(func=ast.Name(id="Slip" | "Mistake"), args=arguments):
            return arguments[:2]
    return []


def _sentences(text: str) -> list[str]:
    return re.split(r"(?<=[.?!:]) ", " ".join(text.split()))


def _bare(sentence: str) -> str:
    return sentence.rstrip(".?!: ")
