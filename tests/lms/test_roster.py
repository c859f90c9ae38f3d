"""A roster as people save it gives the same class as a clean one, or says what is wrong."""

import csv
import io

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from autograder import lms
from autograder.base.errors import CourseError
from autograder.lms.roster import Enrolled, install_roster, load_roster, read_roster, roster_remarks
from autograder.lms.sheets import csv_line, read_sheets, read_time
from tests.grading.intake.downloads import make_course, write, zipped

CLEAN = 'student_id,name,email\n0811,"Lin, Ada",alin@example.edu\n0812,王小明,\n'
CLASS = (Enrolled("0811", "Lin, Ada", "alin@example.edu"), Enrolled("0812", "王小明"))


@pytest.fixture
def read(tmp_path):
    def read(content):
        (tmp_path / "list.csv").write_bytes(content.encode() if isinstance(content, str) else content)
        return read_roster(tmp_path / "list.csv")

    return read


def workbook(path, *tabs):
    book = openpyxl.Workbook()
    for rows in tabs:
        tab = book.create_sheet()
        for row in rows:
            tab.append(row)
        for cell in tab["A"]:
            cell.number_format = "0000"
    book.save(path)
    return path


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.encode("cp950"),
        CLEAN.replace("\n", "\r"),
        "sep=;\r\nStudent ID;Name;E-mail\r\n0811;Lin, Ada;alin@example.edu\r\n0812;王小明;\r\n",
        "序號\t學號 (Student ID)\t姓名\t電子郵件\n1\t0811\tLin, Ada\talin@example.edu\n2\t0812\t王小明\n",
        f"Class list, autumn\nEmail,teacher@example.edu\n\n{CLEAN},,\n---,---\nTotal: 2\n",
        CLEAN + CLEAN,
        ' NAME , ID , Email\n"Lin,  Ada", 0811 , alin@example.edu\n王小明\xa0, 0812,\n',
    ],
    ids=range(9),
)
def test_the_same_class_however_it_was_saved(read, content):
    assert read(content) == CLASS


@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        ("cp950", ["王小明", "許功蓋", "陳怡君"]),
        ("gbk", ["张伟", "刘洋", "陈静", "李娜"]),
        ("cp1252", ["José Núñez", "María Peña", "Iñigo Muñoz", "Ada Lin"]),
        ("cp1252", ["Ada Lin", "René Roy"]),
        ("cp1252", ["François Lefèvre", "Ada Lin"]),
        ("cp1252", ["Hélène Bézier"]),
        ("gbk", ["朱镕基", "张伟", "王芳", "李明"]),
        ("cp950", ["Ada Lin", "王小明"]),
        ("cp932", ["山田太郎", "佐藤花子", "田中さくら"]),
    ],
)
def test_excels_plain_csv_keeps_the_names(read, encoding, names):
    text = "id,name\r\n" + "".join(f"{number},{name}\r\n" for number, name in enumerate(names))
    assert [person.name for person in read(text.encode(encoding))] == names


def test_names_in_two_columns(read):
    people = read("Last name,First name,Email address\nLin,Ada,a@example.edu\n王,小明,b@example.edu")
    assert [(each.student_id, each.name) for each in people] == [
        ("a@example.edu", "Ada Lin"),
        ("b@example.edu", "王小明"),
    ]


@pytest.mark.parametrize(
    ("content", "ids"),
    [
        ("Nome,Sobrenome,Endereço de email\nAna,Sá,a@example.edu\nBia,Luz,b@example.edu", "{}@example.edu"),
        ("Turma 2026\nNº;Matrícula;Aluno;Curso\n1;100a;Ana Sá;MAT\n2;100b;Bia Luz;MAT\nTotal: 2", "100{}"),
        ("Nome,Correio,Matrícula\nAna Sá,a@example.edu,100a\nBia Luz,b@example.edu,100b", "100{}"),
        ("100a,Ana Sá\n100b,Bia Luz", "100{}"),
        (
            "Aluno,Correio,Telefone,Conta\nAna Sá,a@example.edu,555,a100\nBia Luz,b@example.edu,556,b100",
            "{}@example.edu",
        ),
    ],
)
def test_columns_with_unknown_titles_are_known_by_their_contents(tmp_path, content, ids):
    course = make_course(tmp_path)
    write(course.workdir, {"roster.csv": content})
    people = {each.student_id: each.name for each in load_roster(course)}
    assert people == {ids.format("a"): "Ana Sá", ids.format("b"): "Bia Luz"}
    assert f"“Ana Sá”, with the id {ids.format('a')}" in roster_remarks(course)[0]


ENGLISH = (
    'Identifier,"Full name","Email address",Status,"Allow submissions from","Due date","Cut-off date",Grade,'
    '"Maximum grade","Grade can be changed","Last modified (submission)","Last modified (grade)"',
    "Participant {}",
    ("Submitted for grading", "Extension granted until: ", "Draft (not submitted)"),
    "Tuesday, {} December 2026, 11:59 PM",
)
RUSSIAN = (
    ",".join("абвгдежзиклм"),
    "Участник{}",
    ("Ответы для оценки", "Предоставлена отсрочка до: ", "Черновик (не отправлен)"),
    "вторник, {} декабря 2026, 23:59",
)


def worksheet(language):
    header, identifier, (submitted, extension, draft), date = language
    states = [(submitted, 1), (f"{submitted} - {extension}{date.format(5)}", 1), (submitted, 6), (draft, 1)]
    return [
        *csv.reader([header]),
        *(
            [
                identifier.format(n),
                f"Name {'abcd'[n]}",
                f"s{n}@example.edu",
                f"{state} -  - ",
                "",
                date.format(due),
                "",
                "",
                "10.00",
                "Yes",
                date.format(2),
                "-",
            ]
            for n, (state, due) in enumerate(states)
        ),
    ]


def class_list(tmp_path, rows):
    path = write(tmp_path, {"w.csv": "".join(map(csv_line, rows))}) / "w.csv"
    return lms.read_class_list(read_sheets(path)[0])


@pytest.mark.parametrize(
    ("language", "shift"), [(RUSSIAN, 0), *((ENGLISH, each) for each in (0, 2, 4, 5, 7, 9))]
)
def test_a_worksheet_gives_extensions_overrides_and_drafts(tmp_path, language, shift):
    found = class_list(tmp_path, [row[-shift:] + row[:-shift] for row in worksheet(language)])
    assert [
        (read_time(each.due).day, read_time(each.submitted).day, each.is_draft) for each in found.members
    ] == [
        (1, 2, False),
        (5, 2, False),
        (6, 2, False),
        (1, 2, True),
    ]
    assert (found.members[0].email, lms.grade_column(found, "hw8").index) == (
        "s0@example.edu",
        (7 + shift) % 12,
    )


def test_a_reordered_worksheet_in_another_language_says_that_it_gives_no_times(tmp_path):
    found = class_list(tmp_path, [[row[1], row[0], *row[2:]] for row in worksheet(RUSSIAN)])
    assert ({each.submitted for each in found.members}, "gives no times" in found.remarks[0]) == ({""}, True)


def test_a_workbook_with_numbers_for_ids_and_a_sheet_for_each_section(tmp_path):
    first = [["Section A"], [], ["學號", "姓名", "Email"], [811, "Lin, Ada", "alin@example.edu"]]
    path = workbook(tmp_path / "a.xlsx", [["Notes"]], first, [["ID", "Name"], [812.0, "王小明"]])
    assert read_roster(path) == CLASS


@pytest.mark.parametrize(
    ("value", "form", "shown"), [(0.91, "0%", "91%"), (1, "0.0%", "100%"), (91, '0"%"', "91")]
)
def test_a_percentage_in_a_workbook_is_not_taken_for_points(tmp_path, value, form, shown):
    book = openpyxl.Workbook()
    book.active.cell(1, 1, value).number_format = form
    book.save(tmp_path / "a.xlsx")
    assert read_sheets(tmp_path / "a.xlsx")[0].rows[0][0] == shown


def test_a_canvas_gradebook_serves_as_the_roster(read):
    people = read(
        "Student,ID,SIS User ID,SIS Login ID,Section,Hw 8 (77)\n    Points Possible,,,,,10.00\n"
        '"Lin, Ada",11,0811,alin,A,\n"Wu, Bo",12,,bwu,A,\n"Student, Test",13,,9f3c,A,\n'
    )
    assert [(each.student_id, each.accounts[0].key) for each in people] == [
        ("0811", "Canvas:11"),
        ("bwu", "Canvas:12"),
    ]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        ("Ada Lin,A\nBo Wu,B", "no column is titled"),
        ("id,name\n", "lists no students"),
        ("id,name\na1,Ada\nA1,Bo", "lines 2 and 3 give A1 to Ada and Bo"),
        ("id,name\n1,Ada\n,Bo", r"line 3 \(Bo\) has no id"),
        ("id,name\n1.09E+08,Ada", "Format the column as text"),
        ("id,name\n../1,Ada", "cannot be a folder's name"),
        ("id,name\n1,Lin, Ada", "line 2 has more cells"),
        ('id,name\n1,"Ada\n2,Bo\n', "line 2 opens a quotation mark"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(500), "Save it as CSV UTF-8 or as xlsx"),
        (zipped({"content.xml": ""}), "Save it as CSV UTF-8 or as xlsx"),
        ("id\n" + "1\n" * 50_001, "over 50,000 rows"),
    ],
    ids=range(12),
)
def test_a_roster_in_doubt_is_refused_with_the_cause(read, content, cause):
    with pytest.raises(CourseError, match=cause):
        read(content)


def test_installing_checks_first_and_keeps_the_roster_it_replaces(tmp_path):
    course = make_course(tmp_path)
    assert load_roster(course) == ()
    (tmp_path / "good.csv").write_text(CLEAN)
    (tmp_path / "bad.csv").write_text("nothing")
    install_roster(course, tmp_path / "good.csv")
    with pytest.raises(CourseError):
        install_roster(course, tmp_path / "bad.csv")
    assert load_roster(course) == CLASS
    install_roster(course, workbook(tmp_path / "new.xlsx", [["id", "name"], ["s1", "Cy"]]))
    assert load_roster(course) == (Enrolled("s1", "Cy"),)
    assert (course.workdir / "roster.previous.csv").read_text() == CLEAN
    (course.workdir / "roster.csv").write_text(CLEAN)
    with pytest.raises(CourseError, match="has both"):
        load_roster(course)


NAMES = st.text("Aab林é,;\"'=|", min_size=1, max_size=8)


@settings(derandomize=True, max_examples=100, deadline=None, database=None)
@given(
    st.dictionaries(st.text("0123456789b", min_size=1, max_size=8), NAMES, min_size=1, max_size=6),
    st.sampled_from(",;\t"),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_any_class_is_read_back(tmp_path_factory, people, separator, encoding):
    text, path = io.StringIO(), tmp_path_factory.getbasetemp() / "any.csv"
    csv.writer(text, delimiter=separator).writerows([("id", "name"), *people.items()])
    path.write_bytes(text.getvalue().encode(encoding))
    assert {each.student_id: each.name for each in read_roster(path)} == people
