"""A random term, played through the commands. After each step, every output must agree with a small model.

For a long run: TERM_SEEDS=10 TERM_STEPS=60 pytest tests/grading/test_random_term.py
"""

import copy
import csv
import json
import os
import shutil
import zipfile
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from random import Random
from unittest.mock import Mock

import pytest
from nbgrader.utils import notebook_hash

from autograder.core.course import Course
from autograder.demo.students import as_file
from autograder.grading import pipeline
from autograder.grading.record.database import list_backups
from tests import commands
from tests.grading.classroom import read_grades
from tests.grading.conftest import Instructor
from tests.grading.intake.downloads import moodle, write
from tests.small_course import RIGHT, WRONG, SmallCourse

SEEDS, STEPS = int(os.environ.get("TERM_SEEDS", 1)), int(os.environ.get("TERM_STEPS", 30))
NAMES = (
    "Simulated Alpha",
    "Simulated Bravo",
    "Simulated Carol",
    "Simulated Delta",
    "Simulated Echo",
    "Simulated Fox",
)
ON_MOODLE, SENDER, PARTNER = (0, 1, 4), 4, 5  # The others use the exchange. The last two are a group.
VERSIONS = [
    (answers, auto, why) for answers, auto in ((RIGHT, 11), (WRONG, 5)) for why in ("Outliers.", "Skew.")
]
DUE, EXTENDED, MAX = 5, 9, 16


def answers_of(version):
    answers, _, why = VERSIONS[version]
    return {name: text for name, text in answers.items() if name != "table"} | {"why": why}


@dataclass
class Uploads:
    """All that one student has sent."""

    owner: int
    days: list = field(default_factory=list)  # Each with its version.
    marks: dict = field(default_factory=dict)  # By the written answer.
    is_withdrawn: bool = False
    choice: tuple = ()  # The number that was chosen, and how many attempts there were.

    @property
    def attempts(self):
        return [
            each for place, each in enumerate(self.days) if not place or self.days[place - 1][1] != each[1]
        ]


@dataclass
class Model:
    ids: list = field(default_factory=lambda: [f"S{each}" for each in range(len(NAMES))])
    left: set = field(default_factory=set)
    sent: dict = field(default_factory=dict)
    extensions: dict = field(default_factory=dict)  # The id under which each was typed.
    policy: str = "ask"
    excused: set = field(default_factory=set)
    adjusted: dict = field(default_factory=dict)  # The points, and the score that they were added to.
    by_hand: dict = field(default_factory=dict)
    secrets: dict = field(default_factory=dict)  # By folder on the exchange, its sender, day and version.

    @property
    def present(self):
        return [each for each in range(len(NAMES)) if each not in self.left]

    def uploads_of(self, student):
        owner = SENDER if student == PARTNER else student
        return next(
            (each for each in self.sent.values() if each.owner == owner and not each.is_withdrawn), None
        )

    def counted(self, uploads):
        """Its version, its penalty, and whether the choice waits for the instructor."""
        due, attempts = EXTENDED if uploads.owner in self.extensions else DUE, uploads.attempts
        priced = [(version, max(0, day - due) * 1.6) for day, version in attempts]
        if uploads.choice:
            return *priced[uploads.choice[0] - 1], len(attempts) > uploads.choice[1]
        on_time = [each for each in priced if not each[1]]
        late = [each for each in priced if each[1] and on_time and each[0] != on_time[-1][0]]
        if not late or self.policy in ("ask", "on-time"):
            return *(on_time or priced)[-1], bool(late) and self.policy == "ask"
        best = max([on_time[-1], *late], key=lambda each: round(max(0, VERSIONS[each[0]][1] - each[1]), 2))
        return *(late[-1] if self.policy == "latest" else best), False

    def score(self, student):
        uploads = self.uploads_of(student)
        return VERSIONS[self.counted(uploads)[0]][1] if uploads else self.by_hand.get(student)

    def row(self, student):
        """The status, and the total if it is final."""
        uploads, score = self.uploads_of(student), self.score(student)
        if student in self.excused or score is None:
            return "excused" if student in self.excused else "missing", None
        points, adjusted_score = self.adjusted.get(student, (0, score))
        version, penalty, is_open = self.counted(uploads) if uploads else (0, 0, False)
        if is_open or adjusted_score != score or (uploads and student in self.by_hand):
            return "needs-attention", None
        if (mark := uploads.marks.get(VERSIONS[version][2]) if uploads else 0) is None:
            return "needs-marking", None
        return "graded", round(max(0, max(0, score + mark - penalty) + points), 2)


class Term:
    """Each step returns what its command printed, or None if it does not apply just now."""

    def __init__(self, folder, seed):
        self.folder, self.random, self.model, self.backups = folder, Random(seed), Model(), {}
        self.small = SmallCourse.create(folder, f"c.Exchange.root = {str(folder / 'exchange')!r}")
        self.course, self.exchange = self.small.course, folder / "exchange" / "stats"
        self.files = [
            {name: as_file(each) for name, each in self.small.notebooks(answers_of(version)).items()}
            for version in range(len(VERSIONS))
        ]
        (self.exchange / "inbound").mkdir(parents=True)
        write(self.course.workdir, {"roster.csv": self.roster(), "deadlines.toml": self.deadlines()})
        self.upload(SENDER)
        self.run("term")

    def run(self, *arguments):
        return commands.call(self.course, *arguments)

    def about(self, student, command, *arguments):
        return self.run(command, "ps1", self.model.ids[student], *arguments)

    def pick(self, students):
        return self.random.choice(found) if (found := list(students)) else None

    def roster(self):
        rows = (
            f"{self.model.ids[each]},{NAMES[each]},{'Team' * (each >= SENDER)}\n"
            for each in self.model.present
        )
        return "id,name,ps1 group\n" + "".join(rows)

    def deadlines(self):
        extensions = "".join(
            f'{each} = "2020-12-{EXTENDED:02} 12:00"\n' for each in self.model.extensions.values()
        )
        return (
            f'timezone = "UTC"\npercent_per_day = 10\nlate_attempt = "{self.model.policy}"\n'
            f'[ps1]\ndue = "2020-12-{DUE:02} 12:00"\n[ps1.extensions]\n{extensions}'
        )

    def worksheet(self):
        times = {
            each: f"2020-12-{uploads.days[-1][0]:02} 11:00"
            for each, uploads in self.model.sent.items()
            if each in ON_MOODLE
        }
        rows = (
            f"Participant {70 + each},{name},Ok,,16,Yes,{times.get(each, '-')},-\n"
            for each, name in enumerate(NAMES)
        )
        titles = "Identifier,Full name,Status,Grade,Maximum grade,Grade can be changed,"
        titles += "Last modified (submission),Last modified (grade)\n"
        return write(self.folder, {"sheet.csv": titles + "".join(rows)}) / "sheet.csv"

    def upload(self, student=None):
        model = self.model
        lent = {
            each
            for sender, one in model.sent.items()
            if one.owner != sender or one.is_withdrawn
            for each in (sender, one.owner)
        }
        if student is None and (student := self.pick(set(model.present) - lent - {PARTNER})) is None:
            return None
        uploads, version = (
            model.sent.setdefault(student, Uploads(student)),
            self.random.randrange(len(VERSIONS)),
        )
        day = (uploads.days[-1][0] if uploads.days else 1) + self.random.randint(1, 3)
        if day > 31:
            return None
        uploads.days.append((day, version))
        if student in ON_MOODLE:
            files = {
                moodle(NAMES[student], 70 + student, f"{name}.ipynb"): each
                for name, each in self.files[version].items()
            }
            return self.run(
                "grade", "ps1", write(self.folder / "a.zip", files, day), "--worksheet", self.worksheet()
            )
        name = f"{model.ids[student]}+ps1+2020-12-{day:02} 11:00:00.{self.random.randrange(10**6):06} UTC"
        model.secrets[name] = student, day, version
        self.submit(name, day, version)
        return self.run("grade", "ps1")

    def submit(self, name, day, version):
        files = {f"{each}.ipynb": content for each, content in self.files[version].items()}
        for path in write(
            self.exchange / "inbound" / name, files | {"submission_secret.txt": name}
        ).iterdir():
            os.utime(path, (datetime(2020, 12, day, 11, tzinfo=UTC).timestamp(),) * 2)

    def mark(self):
        if (
            student := self.pick(filter(self.model.uploads_of, set(self.model.present) - self.model.excused))
        ) is None:
            return None
        uploads, points = self.model.uploads_of(student), self.random.randint(1, 4)
        uploads.marks[VERSIONS[self.model.counted(uploads)[0]][2]] = points
        holder = SENDER if student == PARTNER and SENDER in self.model.present else student
        Instructor(replace(self.small, course=self.course), None).mark(self.model.ids[holder], why=points)
        return self.export()

    def export(self):
        return self.run("export", "ps1", "--worksheet", self.worksheet())

    def change_ids(self):
        ids, (one, other) = self.model.ids, self.random.sample(self.model.present, 2)
        if self.random.random() < 0.5:
            ids[one], ids[other] = ids[other], ids[one]
        else:
            ids[one], ids[other] = (f"N{each}" for each in self.random.sample(range(10**6), 2))
        return self.give_roster()

    def leave_or_return(self):
        self.model.left = set() if self.model.left else {self.random.randrange(len(NAMES))}
        return self.give_roster()

    def give_roster(self):
        if self.random.random() < 0.5:
            return self.run(
                "grade", "ps1", "--roster", write(self.folder, {"list.csv": self.roster()}) / "list.csv"
            )
        write(self.course.workdir, {"roster.csv": self.roster()})
        return self.run("grade", "ps1")

    def edit_deadlines(self):
        model, student = self.model, self.pick(set(self.model.present) - {PARTNER})
        if not model.extensions.pop(student, None):
            model.extensions = {student: model.ids[student]} if not model.extensions else model.extensions
        model.policy = self.random.choice(["ask", "ask", "on-time", "latest", "best"])
        write(self.course.workdir, {"deadlines.toml": self.deadlines()})
        return self.run("grade", "ps1")

    def choose(self):
        if (student := self.pick(filter(self.model.uploads_of, self.model.present))) is None:
            return None
        uploads = self.model.uploads_of(student)
        if uploads.choice and self.random.random() < 0.4:
            uploads.choice = ()
            return self.about(student, "decide", "--attempt", 1, "--undo")
        uploads.choice = self.random.randint(1, len(uploads.attempts)), len(uploads.attempts)
        return self.about(student, "decide", "--attempt", uploads.choice[0])

    def decide(self):
        model, student = self.model, self.pick(self.model.present)
        if student in model.excused or self.random.random() < 0.2:
            model.excused ^= {student}
            return self.about(student, "decide", "--excuse", *["--undo"] * (student not in model.excused))
        for decided, flag in ((model.adjusted, "--adjust"), (model.by_hand, "--grade")):
            if decided.pop(student, None):
                return self.about(student, "decide", flag, 1, "--undo")
        if model.score(student) is None:
            model.by_hand[student] = 7
            return self.about(student, "decide", "--grade", 7)
        model.adjusted[student] = self.random.choice([-2, 1]), model.score(student)
        return self.about(
            student, "decide", "--adjust", model.adjusted[student][0], "--reason", NAMES[student]
        )

    def withdraw(self):
        own = {
            each: one
            for each, one in self.model.sent.items()
            if one.owner == each and each in self.model.present
        }
        if (student := self.pick(own)) is None:
            return None
        own[student].is_withdrawn ^= True
        return self.about(student, "withdraw", *["--undo"] * (not own[student].is_withdrawn))

    def reassign(self):
        model = self.model
        if moved := {each: one for each, one in model.sent.items() if one.owner != each}:
            if (
                owner := self.pick(one.owner for one in moved.values() if one.owner in model.present)
            ) is None:
                return None
            for each, one in moved.items():
                one.owner = each
            return self.about(owner, "reassign", "--undo")
        free = [
            each
            for each in model.present
            if each < SENDER and not (each in model.sent and model.sent[each].is_withdrawn)
        ]
        if len(free) < 2 or (giver := self.pick(set(free) & model.sent.keys())) is None:
            return None
        receiver = self.pick(set(free) - {giver})
        model.sent[giver].owner = receiver
        if is_swap := receiver in model.sent:
            model.sent[receiver].owner = giver
        return self.about(giver, "reassign", model.ids[receiver], *["--swap"] * is_swap)

    def copy_folder(self):
        target = self.folder / f"copy {self.random.random()}"
        self.course = Course.load(
            self.course.root, shutil.copytree(self.course.workdir, target, copy_function=shutil.copy)
        )
        return self.export()

    def restore(self):
        name = self.pick(each.name for each in list_backups(self.course) if each.name in self.backups)
        self.model = copy.deepcopy(self.backups[name])
        shutil.rmtree(self.exchange / "inbound")  # The model knows no work that waits there.
        (self.exchange / "inbound").mkdir()
        for folder, (_, day, version) in self.model.secrets.items():
            self.submit(folder, day, version)
        return self.run("restore", name)

    def check(self, printed, before):
        model, out = self.model, self.course.out("ps1")
        expected = {model.ids[each]: model.row(each) for each in model.present}
        rows = read_grades(self.course, "ps1")
        assert {
            key: (row["status"], float(row["total"]) if row["status"] == "graded" else None)
            for key, row in rows.items()
        } == expected, rows
        for student, (_, total) in before.items():
            if (
                student in model.present
                and total is not None
                and (now := model.row(student)[1]) not in (None, total)
            ):
                assert f"{model.ids[student]} {NAMES[student]}: {total:g} → {now:g}" in printed
        for key, row in read_grades(self.course, "", "term.csv").items():
            status, total = expected[key]
            assert (
                row["total"] == ""
                if status.startswith("needs")
                else status == "excused"
                or float(row["total"]) == pytest.approx(100 * (total or 0) / MAX, abs=0.06)
            )
        if (out / "worksheet.csv").exists():
            for student, row in enumerate(csv.DictReader((out / "worksheet.csv").read_text().splitlines())):
                status, total = model.row(student) if student in model.present else ("left", None)
                assert row["Grade"] in (
                    ["", "0.00"]
                    if status == "missing"
                    else ["" if total is None else f"{min(total, MAX):.2f}"]
                )
        for student, page in self.pages():
            assert student in model.present
            assert not [name for name in NAMES if name in page and name != NAMES[student]]

    def pages(self):
        """Each with the student who can read it."""
        model = self.model
        for path in self.course.workdir.glob("feedback/*/ps1/*.html"):
            yield model.ids.index(path.parts[-3]), path.read_text()
        with zipfile.ZipFile(self.course.out("ps1") / "feedback.zip") as archive:
            for name in archive.namelist():
                student = next(
                    each
                    for each in range(len(NAMES))
                    if name.startswith((f"{NAMES[each]}_{70 + each}_", f"{model.ids[each]}/"))
                )
                assert model.row(student)[0] != "needs-attention"
                yield student, archive.read(name).decode()
        for secret, (student, *_) in model.secrets.items():
            path = self.exchange / "feedback" / f"{notebook_hash(secret=secret, notebook_id='averages')}.html"
            if path.exists() and student in model.present:
                yield student, path.read_text()


@pytest.fixture(scope="module")
def graded_versions(tmp_path_factory, runner):
    """Each version is really graded, but only once."""
    instructor, found = Instructor(SmallCourse.create(tmp_path_factory.mktemp("versions")), runner), {}
    for version in range(len(VERSIONS)):
        instructor.small.hand_in(str(version), answers_of(version))
    instructor.grade(
        progress=lambda results, _: (found.setdefault(texts_of(each.submission), each) for each in results)
    )
    return found


def texts_of(submission):
    return str(
        [cell["source"] for file in submission.files for cell in json.loads(file.path.read_bytes())["cells"]]
    )


@pytest.mark.parametrize("seed", range(SEEDS))
def test_every_output_agrees_with_the_model(tmp_path, monkeypatch, graded_versions, seed):
    def grade_all(_, submissions, jobs):
        return (replace(graded_versions[texts_of(each)], submission=each) for each in submissions)

    runner = Mock(require_confinement=lambda workdir: "")
    monkeypatch.setattr("autograder.grading.run.open_runner", lambda *_, **__: nullcontext(runner))
    monkeypatch.setattr(pipeline, "Grader", Mock())
    monkeypatch.setattr(pipeline, "grade_all", grade_all)
    term = Term(tmp_path, seed)
    kinds = [
        term.change_ids,
        term.leave_or_return,
        term.edit_deadlines,
        term.choose,
        term.withdraw,
        term.reassign,
    ]
    kinds += [term.copy_folder, term.restore, *[term.decide] * 2, *[term.mark] * 3, *[term.upload] * 6]
    steps = [term.upload] * 4
    while len(steps) < STEPS:
        steps += term.random.sample(kinds, len(kinds))
    for step in steps[:STEPS]:
        term.backups[list_backups(term.course)[0].name] = copy.deepcopy(term.model)
        before = {each: term.model.row(each) for each in term.model.present}
        if (printed := step()) is not None:
            print(step.__name__, term.model, printed, sep="\n")
            term.check(printed, before)
