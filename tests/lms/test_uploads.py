"""grades.csv, feedback.zip and the filled-in sheets."""

import csv
import io
import zipfile
from contextlib import closing
from dataclasses import replace

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from autograder.base.errors import CourseError
from autograder.core.model import Account, Note
from autograder.core.results import ClassResults, Item, Mark, Status, StudentResult
from autograder.grading.intake.download import Reader, read_download
from autograder.grading.report.class_report import write_grades
from autograder.grading.report.uploads import OutgoingGrade, fill_grades, fill_worksheet, write_feedback_zip
from autograder.lms import blackboard, canvas, moodle
from tests.grading.intake.downloads import make_course, named, notebook, write

CODE, ESSAY = Item("a", "code", "code", "Code", 6, False), Item("a", "essay", "essay", "Essay", 2, True)
MOODLE = (
    '\ufeffIdentifier,"Full name","Email address",Status,Grade,"Maximum Grade","Grade can be changed",'
    '"Last modified (submission)","Last modified (grade)","Feedback comments"\n'
    '"Participant 11","Ada Lin",alin@example.edu,Submitted,{},100.00,Yes,'
    '"Tuesday, 1 December",-,"- Good\nwork"\n'
    '"Participant 12","王 小明",s12@example.edu,Submitted,{},100.00,Yes,-,-,\n'
)
CANVAS = (
    "Student,ID,SIS User ID,SIS Login ID,Section,Hw 7 (76),Hw 8 (77),Hw 8 models (78),Current Score\n"
    ",,,,,,Manual Posting,,\n"
    "    Points Possible,,,,,5.00,16.00,10.00,(read only)\n"
    '"Lin, Ada",11,0811,alin,A,4.00,{},,80\n'
    '"Wu, Bo",12,0812,bwu,A,3.00,{},,60\n'
)
ONLY_HW8 = (
    "Student,ID,SIS User ID,SIS Login ID,Section,Hw 8 (77)\n,,,,,Manual Posting\n"
    '    Points Possible,,,,,16.00\n"Lin, Ada",11,0811,alin,A,{}\n"Wu, Bo",12,0812,bwu,A,{}\n'
)


def student(student_id, name="", code=5, essay=2, lms="Moodle", **more):
    marks = (Mark(CODE, code, is_pending=code is None), Mark(ESSAY, essay, is_pending=essay is None))
    accounts = (Account(lms, student_id, name),) if lms else ()
    return replace(StudentResult(student_id, name, Status.GRADED, marks, accounts=accounts), **more)


def results(*students):
    return ClassResults("hw8", (CODE, ESSAY), students)


def table(text, separator=","):
    return list(csv.reader(io.StringIO(text.removeprefix("\ufeff")), delimiter=separator))


@pytest.fixture
def fill(tmp_path):
    def fill(sheet, *students, title=None):
        path = write(tmp_path, {"sheet.csv": sheet}) / "sheet.csv"
        filled = fill_worksheet(results(*students), path, tmp_path / "out.csv", title)
        return (tmp_path / "out.csv").read_bytes().decode(), " ".join(filled.remarks)

    return fill


ADA, MING = student("11", "Ada Lin"), student("12", "王 小明", late_penalty=1)


def test_grades_csv(tmp_path):
    students = (
        student("0811", "王小明", code=1 / 3, late_penalty=0.5),
        student(
            "@b",
            '=HYPERLINK("x")',
            essay=None,
            status=Status.NEEDS_MARKING,
            notes=(Note("-1\nfile."), Note("Two.")),
        ),
        StudentResult("c", "", Status.UNREADABLE),
    )
    write_grades(results(*students), tmp_path / "grades.csv")
    assert (tmp_path / "grades.csv").read_bytes().decode().split("\r\n") == [
        "\ufeffstudent_id,name,status,auto_score,auto_max,manual_score,late_penalty,total,max,code,essay,notes",
        "0811,王小明,graded,0.33,6,2,0.5,1.83,8,0.3333,2,",
        '\'@b,"\'=HYPERLINK(""x"")",needs-marking,5,6,0,0,5,8,5,,\'-1 file. Two.',
        "c,,unreadable,,6,,,,8,,,",
        "",
    ]


@pytest.mark.parametrize(
    ("downloaded", "uploaded"),
    [
        ("王 小明_11_assignsubmission_file/a.ipynb", "王 小明_11_assignsubmission_file/2_titanic.html"),
        ("Ada_11_assignsubmission_file_/a.ipynb", "Ada_11_assignsubmission_file_/2_titanic.html"),
        ("Ada_11_assignsubmission_file_a_b.ipynb", "Ada_11_assignsubmission_file_2_titanic.html"),
        ("linada_LATE_11_98765_2_titanic-1.ipynb", "linada_LATE_11_98765_2_titanic.html"),
        ("Hw 8_alin_attempt_2026-12-01-21-05-33_a.ipynb", "alin/2_titanic.html"),
        ("ada/a.ipynb", "ada/2_titanic.html"),
    ],
)
def test_feedback_is_named_as_the_download_was(tmp_path, downloaded, uploaded):
    course = make_course(tmp_path)
    with closing(Reader(tmp_path)) as reader:
        [upload] = read_download(
            course, named(), write(tmp_path / "a.zip", {downloaded: notebook()}), reader
        ).uploads
    taken = student(upload.account.given_id, accounts=(upload.account,))
    write(course.feedback(taken.student_id, "hw8"), {"2_titanic.html": "page", "submission_secret.txt": "x"})
    assert write_feedback_zip(course, results(taken, student("none")), tmp_path / "f.zip") == []
    with zipfile.ZipFile(tmp_path / "f.zip") as archive:
        assert {name: archive.read(name) for name in archive.namelist()} == {uploaded: b"page"}


@pytest.mark.parametrize(
    ("group", "names", "dropped"),
    [
        (None, {"Ada Lin_11_assignsubmission_file_/p.html", "cy/p.html"}, "cy."),
        (
            moodle.read_label("Default group_assignsubmission_file").account,
            {"11/p.html", "cy/p.html"},
            "11; cy.",
        ),
    ],
)
def test_pages_with_no_folder_in_the_download_are_addressed_or_named(tmp_path, group, names, dropped):
    course, students = make_course(tmp_path), (replace(ADA, group_account=group), student("cy", lms=None))
    for each in students:
        write(course.feedback(each.student_id, "hw8"), {"p.html": "page"})
    [remark] = write_feedback_zip(course, results(*students), tmp_path / "f.zip")
    assert remark.endswith(f"send them yourself: {dropped}")
    with zipfile.ZipFile(tmp_path / "f.zip") as archive:
        assert set(archive.namelist()) == names


def test_a_moodle_worksheet_changes_only_in_its_grades(fill):
    text, remarks = fill(MOODLE.format("", "10.00"), ADA, MING, student("13", "Cy"))
    assert text == MOODLE.format("87.50", "75.00")
    for part in (
        "2 of 2",
        "out of 8 were scaled",
        "1 had another grade, which was replaced: 王 小明",
        "by hand: Cy (13)",
    ):
        assert part in remarks


@pytest.mark.parametrize(
    ("second", "reason"),
    [
        (student("12", essay=None), "waiting to be marked"),
        (student("12", is_held=True), "until you say whose work it is"),
        (student("12", marks=(), status=Status.EXCUSED), "excused"),
        (student("12", code=None), "not fully scored"),
        (student("12", status=Status.NEEDS_ATTENTION), "held until you decide or dismiss"),
        (student("12", marks=(), status=Status.UNREADABLE), "unreadable"),
        (StudentResult("s12", "王小明", Status.MISSING), "with no submission"),
    ],
)
def test_only_final_totals_are_uploaded(fill, second, reason):
    text, remarks = fill(MOODLE.format("", "10.00"), ADA, second)
    assert text == MOODLE.format("87.50", "10.00")
    assert f"1 left unchanged, {reason}: 王 小明" in remarks


def test_missing_work_gets_0_only_in_an_empty_cell_and_only_when_that_is_certain(fill):
    absent = student("12", "王 小明", marks=(), status=Status.MISSING, is_overdue=True)
    text, remarks = fill(MOODLE.format("", ""), ADA, absent)
    assert text == MOODLE.format("87.50", "0.00")
    assert "scaled to 100.00. 1 had no submission by their deadline, and got 0: 王 小明." in remarks
    assert fill(MOODLE.format("", "5.00"), ADA, absent)[0] == MOODLE.format("87.50", "5.00")
    for others in ([replace(absent, is_overdue=False)], [absent, student("who", lms=None)]):
        assert fill(MOODLE.format("", ""), ADA, *others)[0] == MOODLE.format("87.50", "")
    text, remarks = fill(MOODLE.format("", ""), replace(absent, student_id="11", accounts=ADA.accounts), MING)
    assert (text, "newer than your download: Ada Lin" in remarks) == (MOODLE.format("", "75.00"), True)


@pytest.mark.parametrize(
    ("sheet", "title", "expected"),
    [
        (MOODLE.format("", ""), None, MOODLE.format("", "81.25")),
        (
            "First name,Last name,Email address,Assignment: Hw 8 (Real),Assignment: Term total (Real)\n"
            "Ada,Lin,alin@example.edu,7.00,-\n小明,王,s12@example.edu,5.00,-\n",
            "term total",
            "First name,Last name,Email address,Assignment: Term total (Real)\n"
            "Ada,Lin,alin@example.edu,-\n小明,王,s12@example.edu,81.25\n",
        ),
    ],
)
def test_the_terms_totals_are_matched_by_person_not_by_an_assignments_number(
    tmp_path, sheet, title, expected
):
    grades = [
        OutgoingGrade("a", "Ada Lin", why_not="open"),
        OutgoingGrade("b", "", ("s12@example.edu",), (Account("Moodle", "11"),), 0.8125),
    ]
    fill_grades(grades, "term", write(tmp_path, {"s.csv": sheet}) / "s.csv", tmp_path / "out.csv", title)
    assert (tmp_path / "out.csv").read_bytes().decode() == expected


def test_a_zero_is_uploaded_and_extra_credit_stops_at_the_maximum(fill):
    assert fill(MOODLE.format("", ""), student("11", code=0, essay=0), student("12", code=9))[
        0
    ] == MOODLE.format("0.00", "100.00")


@pytest.mark.parametrize(
    ("header", "row", "grade"),
    [
        ("識別碼,全名,狀態,成績,最高成績,可改,繳交,評分", "參與者11,Ada Lin,已繳交,{},10.00,是,-,-", "8.75"),
        (
            "Identifier,Status,Grade,Maximum grade,Grade can be changed",
            "Participant 11,Submitted,{},8.00,Yes",
            "7.00",
        ),
        (
            "ID,Name,Nummer,Status,Bewertung,Bestwertung,Änderbar,Zuletzt",
            'Teilnehmer/in11,Ada Lin,811,Ja,{},"8,00",Ja,-',
            '"7,00"',
        ),
        (
            "Id,Naam,Status,Cijfer,Maximumcijfer,Wijzigbaar,Ingestuurd,Beoordeeld,Feedback",
            'Xyz11,Ada Lin,Ingestuurd,{},"8,00",Ja,"dinsdag, 1 december 2026, 21:05",-,5',
            '"7,00"',
        ),
        (
            "Tunniste,Nimi,Tila,Arvosana,Enintään,Muutettavissa,Muokattu",
            "Osallistuja 11,Ada Lin,Ok,{},8,Kyllä,-",
            "7.00",
        ),
    ],
)
def test_other_languages_and_columns(fill, header, row, grade):
    assert fill(f"{header}\n{row.format('')}\n", ADA)[0] == f"{header}\n{row.format(grade)}\n"


@pytest.mark.parametrize("saved_as", ["cp950", "utf-16", "xlsx"])
def test_a_worksheet_saved_in_excel_goes_back_as_moodle_reads_it(fill, saved_as):
    rows = [["第八次作業的成績 請於下週以前上傳"], [], *table(MOODLE.format("", ""))]
    if saved_as == "xlsx":
        book, content = openpyxl.Workbook(), io.BytesIO()
        for row in rows:
            book.active.append(row)
        book.save(content)
        sheet = content.getvalue()
    else:
        csv.writer(text := io.StringIO(), delimiter=";").writerows(rows)
        sheet = text.getvalue().encode(saved_as)
    text, remarks = fill(sheet, ADA, MING)
    assert ("read as Big5" in remarks) == (saved_as == "cp950")
    assert table(text) == table(MOODLE.format("87.50", "75.00"))


def test_a_locked_grade_stays_and_a_name_stays_text(fill):
    sheet = MOODLE.replace("Yes,-", "No,-").replace("Ada Lin", "=1+1")
    text, remarks = fill(sheet.format("", "1.00"), student("11", "=1+1"), MING)
    assert text == sheet.replace('"=1+1"', "'=1+1").format("87.50", "1.00")
    assert "locked in Moodle" in remarks


def test_a_groups_grade_goes_to_its_members_not_to_the_participant_with_its_number(fill):
    sheet = "Identifier,Full name,Group,Grade,Maximum grade\n"
    sheet += "Participant 1,Ada,B,{0},8\nParticipant 2,Bo,A,,8\nParticipant 3,Cy,B,{0},8\n"
    members = [
        student(name, name, lms=None, group_account=Account("Moodle", "2", "B")) for name in ("Ada", "Cy")
    ]
    assert fill(sheet.format(""), *members)[0] == sheet.format("7.00")


def test_work_from_elsewhere_is_matched_by_id_then_by_a_unique_name(fill):
    text, remarks = fill(
        MOODLE.format("", ""), student("ALin", lms=None), student("x", "王小明", code=2, lms=None)
    )
    assert text == MOODLE.format("87.50", "50.00")
    assert "1 matched to a row by name alone" in remarks
    namesakes = [student(each, "王小明", lms=None) for each in "xy"]
    assert fill(MOODLE.format("", ""), ADA, *namesakes)[0] == MOODLE.format("87.50", "")


@pytest.mark.parametrize("excused", ["EX", "N/A"])
def test_a_canvas_gradebook_goes_back_with_this_assignment_alone(fill, excused):
    students = student("11", "linada", lms="Canvas"), student("12", "wubo", lms="Canvas")
    assert fill(CANVAS.format("", excused), *students)[0] == ONLY_HW8.format("14.00", excused)


@pytest.mark.parametrize("title", ["homework 8", "Homework 8 (77)", "An earlier title (77)"])
def test_a_canvas_column_can_be_chosen_and_an_excuse_is_uploaded(fill, title):
    sheet = CANVAS.replace("Hw 8 (", "Homework 8 (")
    students = (
        student("11", "team1", lms="Canvas"),
        student("12", lms="Canvas", marks=(), status=Status.EXCUSED),
    )
    assert fill(sheet.format("", ""), *students, title=title)[0] == ONLY_HW8.replace(
        "Hw 8", "Homework 8"
    ).format("14.00", "EX")
    with pytest.raises(CourseError, match=r"no column titled “Essay”.*Homework 8 \(77\)"):
        fill(sheet.format("", ""), *students, title="Essay")


def test_a_canvas_gradebook_with_semicolons_and_decimal_commas(fill):
    sheet = "Student;ID;SIS Login ID;Section;Homework 8: Titanic (77)\n"
    sheet += " Points Possible;;;;10,00\nLin, Ada;11;alin;A;{}\n"
    assert fill(sheet.format(""), student("alin", lms=None))[0] == sheet.format("8,75")


@pytest.mark.parametrize(
    ("sheet", "cause"),
    [
        (MOODLE.replace("nt 1", "nt 9"), r"matches nobody: it lists Ada Lin \(91\).*another assignment"),
        (MOODLE.replace("Ada Lin", "Cy Ray"), "matches nobody"),
        (MOODLE.replace("100.00", "n/a", 1), "different maximum grades: “100.00”; “n/a”"),
        (MOODLE.replace("Maximum Grade", "Scale").replace("100.00", "Pass"), "grade type to Point"),
        (CANVAS.replace("Ada", "Cy"), "matches nobody: none of its ids"),
        (CANVAS.replace("Hw 8 (", "Hw 8 essay ("), "does not show which column"),
        ("Student,ID,SIS Login ID,Hw 7 (76)\nPoints Possible,,,5\nAda,11,a,", "does not show which column"),
        (CANVAS.replace("16.00", "0.00"), "no Points Possible"),
        (CANVAS.replace("{}", "N/A"), "until its grades are posted"),
        ("id,name\ns1,Ada", "lists no students as a Moodle"),
    ],
    ids=range(10),
)
def test_a_sheet_that_does_not_fit_is_an_error_that_says_why(fill, tmp_path, sheet, cause):
    with pytest.raises(CourseError, match=cause):
        fill(sheet.format("", ""), ADA)
    assert not (tmp_path / "out.csv").exists()


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(
    st.text("ab林é\u0e34\u0940", min_size=1, max_size=6),
    st.integers(1, 10**9),
    st.text("a_12 (-林", min_size=1, max_size=12),
)
def test_every_lms_name_gives_back_its_parts(name, number, stem):
    file = f"{stem}.ipynb"
    labels = (
        moodle.read_label(f"{name} 2_{number}_assignsubmission_file_{file}"),
        canvas.read_label(f"{name}_LATE_{number}_987_{file}"),
        blackboard.read_label(f"Hw_{name}_{number}_attempt_2026-12-01-21-05-33_{file}"),
    )
    assert {(label.account.id, label.rest) for label in labels} == {(str(number), file)}
