"""A group's work is stored once, and every member gets the upload and the feedback."""

import csv
import zipfile

import pytest

from autograder.core.results import ClassResults, Item, Mark, Status, StudentResult
from autograder.grading.report.uploads import fill_worksheet, write_feedback_zip
from tests.grading.intake.downloads import (
    attention,
    moodle,
    notebook,
    reassign,
    take,
    use_roster,
    work,
    write,
)

ITEM = Item("a", "code", "code", "Code", 8, False)
PEOPLE = ("S1,Ada Lin,a@x.edu", "S2,Bo Wu,b@x.edu", "S3,Cy Ray,c@x.edu")
CANVAS = (
    "Student,ID,SIS User ID,SIS Login ID,Section,Hw 8 (77)\nPoints Possible,,,,,8\n"
    '"Lin, Ada",101,S1,a,A,\n"Wu, Bo",102,S2,b,A,\n"Ray, Cy",103,S3,c,A,\n'
)


def worksheet(title="Group", groups=("Team_1", "Team_1", "Team 2")):
    rows = (
        f"Deelnemer{number},{person[3:]},Ingestuurd,{group},,8,Ja,-,-\n"
        for number, person, group in zip((11, 12, 13), PEOPLE, groups, strict=True)
    )
    return f"Id,Naam,Mailadres,Status,{title},Cijfer,Max,Wijzigbaar,Ingestuurd,Beoordeeld\n" + "".join(rows)


def roster_text(title="Group", groups=("Team 1", "Team 1", "Team 2")):
    return f"student_id,name,email,{title}\n" + "".join(map("{},{}\n".format, PEOPLE, groups))


class Week:
    def __init__(self, course, folder):
        self.course, self.folder = course, folder

    def file(self, name, text):
        return write(self.folder, {name: text}) / name

    def use(self, text):
        use_roster(self.course, text)

    def take(self, files=None, day=1, **more):
        return take(self.course, files and write(self.folder / "a.zip", files, day), **more)

    def upload(self, sheet):
        """The grade in each row, and the names in feedback.zip, when every work has 7 points."""
        path = self.file("sheet.csv", sheet)
        all_work = self.take(sheets=[path]).all_work
        students = [
            StudentResult(
                each.student_id,
                each.name,
                Status.GRADED,
                (Mark(ITEM, 7),),
                ids=each.ids,
                accounts=all_work.accounts_of(each),
                group_account=one.group_account,
                group=tuple(member.student_id for member in one.members if one.is_group),
            )
            for one in all_work.works
            for each in one.members
        ]
        for each in students:
            write(self.course.feedback(each.student_id, "hw8"), {"p.html": ""})
        results = ClassResults("hw8", (ITEM,), tuple(students))
        fill_worksheet(results, path, self.folder / "out.csv")
        write_feedback_zip(self.course, results, self.folder / "f.zip")
        rows = list(csv.reader((self.folder / "out.csv").read_text().splitlines()))[-3:]
        with zipfile.ZipFile(self.folder / "f.zip") as archive:
            return [row[5] for row in rows], sorted(archive.namelist())


@pytest.fixture
def week(course, tmp_path):
    return Week(course, tmp_path)


def members(intake):
    return {each.student_id: [one.student_id for one in each.group] for each in intake.submissions}


@pytest.mark.parametrize("title", ["Group", "Groep", "群组", "Ryhmä"])
@pytest.mark.parametrize(
    ("roster", "expected"),
    [
        (roster_text(), {"S1": ["S1", "S2"]}),
        (roster_text("Room"), {"S1": ["S1", "S2"]}),
        ("worksheet", {"a@x.edu": ["a@x.edu", "b@x.edu"]}),
        (None, {"a@x.edu": ["a@x.edu", "b@x.edu"]}),
    ],
    ids=range(4),
)
def test_a_moodle_group_folder(week, title, roster, expected):
    if roster:
        week.use(worksheet(title) if roster == "worksheet" else roster)
    week.take({moodle("Team 1", 13): notebook()})
    assert week.upload(worksheet(title)) == (["7.00", "7.00", ""], ["Team 1_13_assignsubmission_file/p.html"])
    again = week.take()
    assert (members(again), again.submissions[0].notes) == (expected, ())


def test_an_older_moodle_gives_each_member_a_copy(week):
    week.use(roster_text())
    files = {moodle("Team 1-Ada Lin", 11): notebook(), moodle("Team 1-Bo Wu", 12): notebook()}
    assert members(week.take(files)) == {"S1": ["S1", "S2"]}
    assert week.upload(worksheet()) == (
        ["7.00", "7.00", ""],
        [name.replace("2_titanic.ipynb", "p.html") for name in files],
    )


def test_a_canvas_group_has_one_file_whichever_member_it_is_named_for(week):
    week.use(roster_text())
    assert members(week.take({"team1_102_9001_p.ipynb": notebook("old")})) == {"S1": ["S1", "S2"]}
    [later] = week.take({"team1_101_9005_p.ipynb": notebook("new")}).submissions
    assert (later.student_id, work(later.files)) == ("S1", ["new"])
    assert week.upload(CANVAS) == (["7.00", "7.00", ""], ["team1_101_9005_p.html"])


def test_a_canvas_group_with_no_known_members_says_what_to_add(week):
    week.use(CANVAS)
    assert "add a column `Group`" in attention(
        week.take({"team1_101_9001_p.ipynb": notebook()}).submissions[0]
    )
    assert week.upload(CANVAS)[0] == ["7.00", "", ""]


@pytest.mark.parametrize(("roster", "ids"), [(CANVAS, ["S1", "S2"]), (None, ["101", "102"])])
def test_canvas_members_with_one_attachment_id_are_a_group(week, roster, ids):
    if roster:
        week.use(roster)
    shared = notebook("", "Ada Lin", "S1")
    intake = week.take({"linada_101_9001_p.ipynb": shared, "wubo_102_9001_p.ipynb": shared})
    assert (members(intake), intake.submissions[0].notes) == ({ids[0]: ids}, ())
    assert week.upload(CANVAS) == (["7.00", "7.00", ""], ["linada_101_9001_p.html", "wubo_102_9001_p.html"])


@pytest.mark.parametrize("typed", ["S1, S2", "S1 and S2", "S2/S1"])
def test_a_typed_partner_is_proposed_and_the_roster_confirms(week, typed):
    week.use(roster_text("Room"))
    [alone] = week.take({moodle("Ada Lin", 11): notebook("", "Ada Lin, Bo Wu", typed)}).submissions
    assert (alone.group, alone.is_held, "more than one student: S2." in attention(alone)) == ((), False, True)
    week.use(roster_text())
    together = week.take()
    assert (members(together), together.submissions[0].notes) == ({"S1": ["S1", "S2"]}, ())
    assert week.upload(worksheet("Docent", "xxx")) == (
        ["7.00", "7.00", ""],
        ["Ada Lin_11_assignsubmission_file/p.html", "Bo Wu_12_assignsubmission_file_/p.html"],
    )


@pytest.mark.parametrize(
    ("title", "group", "is_doubtful"),
    [
        ("hw8 group", ["S1", "S2"], False),
        ("Group", [], True),
        ("lab1 group", [], False),
        ("Groups", [], False),
    ],
)
def test_work_under_one_members_name_is_shared_as_the_columns_title_says(week, title, group, is_doubtful):
    week.use(roster_text(title))
    intake = week.take({"S1/a.ipynb": notebook()})
    assert (members(intake), bool(attention(intake.submissions[0]))) == ({"S1": group}, is_doubtful)


@pytest.mark.parametrize("title", ["Group", "hw8 group"])
def test_members_with_different_work_give_a_third_no_grade_until_one_is_withdrawn(week, title):
    week.use(roster_text(title, "AAA"))
    intake = week.take({"S1/a.ipynb": notebook("a"), "S2/a.ipynb": notebook("b")})
    assert members(intake) == {"S1": [], "S2": []}
    assert ("different work" in attention(intake.submissions[0])) == (title != "Group")
    if title != "Group":
        reassign(week.course, ("S1", ""), action="withdraw")
        assert members(week.take()) == {"S2": ["S2", "S1", "S3"]}


def test_next_weeks_groups_do_not_change_this_weeks_unless_the_roster_is_given_again(week):
    week.use(roster_text())
    week.take({moodle("Team 1", 13): notebook()})
    week.use(roster_text(groups=("Team 1", "Team 2", "Team 1")))
    intake = week.take()
    assert (members(intake), "other members for Team 1" in " ".join(intake.remarks)) == (
        {"S1": ["S1", "S2"]},
        True,
    )
    assert members(week.take(new_roster=week.course.workdir / "roster.csv")) == {"S1": ["S1", "S3"]}
