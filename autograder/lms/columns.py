"""The titles that class lists give to their columns, the most reliable first."""

from collections.abc import Sequence

from autograder.base.names import squashed
from autograder.lms.sheets import Row

STUDENT_NUMBER = (
    *("student id", "student number", "student no", "student id number", "id number", "sis user id", "sid"),
    *("matriculation number", "matrikelnummer", "學號", "学号", "學生證號", "学籍番号", "학번"),
)
LOGIN = ("username", "login", "login id", "sis login id", "user id", "netid", "帳號", "账号", "用户名")
EMAIL = (
    "email",
    "email address",
    "mail",
    "e-mail-adresse",
    "電子郵件",
    "電子郵件信箱",
    "電子信箱",
    "信箱",
    "邮箱",
    "电子邮件",
)
FULL_NAME = (
    "full name",
    "student name",
    "name",
    "姓名",
    "全名",
    "學生姓名",
    "学生姓名",
    "中文姓名",
    "氏名",
    "student",
)
GIVEN_NAME = ("first name", "given name", "forename", "vorname", "prénom", "名字", "名")
FAMILY_NAME = ("last name", "family name", "surname", "nachname", "nom", "姓氏", "姓")
GROUP = (
    "group",
    "群組",
    "分組",
    "小组",
    "群组",
    "分组",
    "小組",
    "組別",
    "组别",
    "team",
    "gruppe",
    "groupe",
    "grupo",
    "groep",
)


def find_columns(header: Row, titles: Sequence[str]) -> list[int]:
    """Also finds a title that is given in two languages, as in `學號 (Student ID)`."""
    forms = [_forms(cell) for cell in header.cells]
    found = (index for title in map(squashed, titles) for index, each in enumerate(forms) if title in each)
    return list(dict.fromkeys(found))


def find_column(header: Row, titles: Sequence[str]) -> int | None:
    return next(iter(find_columns(header, titles)), None)


def _forms(title: str) -> set[str]:
    whole = squashed(title)
    return {whole, "".join(filter(str.isascii, whole)), "".join(each for each in whole if not each.isascii())}
