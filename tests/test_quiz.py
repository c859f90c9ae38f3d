"""`course quiz`: the three files agree with each other, and only the work folder can make them again."""

import html
import re
from itertools import combinations
from types import SimpleNamespace
from xml.etree import ElementTree

import pytest

from autograder.base.errors import CourseError
from autograder.core.course import Course
from autograder.quiz import SECRET, as_maths, make_quiz, read_lectures
from binclass.practice import DRILLS
from binclass.practice.problem import Number
from tests import commands
from tests.paths import ROOT

FILES = ("moodle.xml", "papers.html", "key.html")
NAME = "R&D final"


def written(workdir, *arguments):
    commands.call(SimpleNamespace(root=ROOT, workdir=workdir), "quiz", *arguments)
    return {file: (workdir / "out" / arguments[0] / file).read_text() for file in FILES}


@pytest.fixture(scope="module")
def final(tmp_path_factory):
    course = Course.load(ROOT, tmp_path_factory.mktemp("quiz") / "work")
    files = written(course.workdir, NAME, "--versions", 3)
    return SimpleNamespace(course=course, files=files, quiz=make_quiz(course, NAME, 3, ""))


def as_moodle_marks(question, typed):
    """The first answer that fits decides."""
    for answer in question.iter("answer"):
        text, tolerance = answer.findtext("text"), answer.findtext("tolerance")
        if text in ("*", typed) or (tolerance and abs(float(text) - typed) <= float(tolerance)):
            return answer.get("fraction"), html.unescape(answer.findtext("feedback/text"))
    return None


def test_moodle_marks_each_answer_and_names_each_slip(final):
    questions = ElementTree.fromstring(final.files["moodle.xml"]).findall("question")
    problems = zip(*final.quiz.versions, strict=True)
    for versions in problems:
        for at in range(len(versions[0].parts)):
            category = questions.pop(0).findtext("category/text")
            assert category.startswith(f"$course$/top/{NAME}/") and category.endswith(versions[0].title)
            for problem in versions:
                question, part = questions.pop(0), problem.parts[at]
                assert as_maths(problem.story) in html.unescape(question.findtext("questiontext/text"))
                assert part.solution() in html.unescape(question.findtext("generalfeedback/text"))
                if not isinstance(part, Number):
                    marks = {each: as_moodle_marks(question, each)[0] for each in part.options}
                    assert marks == {each: "100" if each == part.right else "0" for each in part.options}
                    continue
                rounded = round(part.right, part.decimals)
                assert as_moodle_marks(question, rounded) == ("100", "Right.")
                assert (as_moodle_marks(question, 100 * rounded)[0] == "100") == part.is_share
                assert as_moodle_marks(question, 1e9) == ("0", part.advice)
                for slip in part.slips:
                    credit, feedback = as_moodle_marks(question, round(slip.value, part.decimals))
                    assert (credit, feedback.lower()) == ("0", f"{slip.name}. {slip.hint}".lower())
    assert questions == []


def test_each_paper_has_its_problems_and_only_the_key_has_their_answers(final):
    papers, keys = (html.unescape(final.files[file]).split("<article>")[1:] for file in FILES[1:])
    for number, (paper, key, problems) in enumerate(zip(papers, keys, final.quiz.versions, strict=True), 1):
        assert set(re.findall(r"Version (\d+)", paper + key)) == {str(number)}
        assert len(problems) == len(DRILLS) and all(as_maths(problem.story) in paper for problem in problems)
        parts = [part for problem in problems for part in problem.parts]
        assert paper.count('class="box"') == len(parts) == final.quiz.points
        for part, answer in zip(parts, re.findall(r"<b>(.*?)</b>", key), strict=True):
            part.judge(answer)
            assert part.working in key and part.working not in paper
    assert "R&amp;D final" in final.files["papers.html"]


def test_a_neighbours_numbers_are_wrong(final):
    for one, other in combinations(final.quiz.versions, 2):
        for own, its in zip(one, other, strict=True):
            pairs = zip(own.parts, its.parts, strict=True)
            assert sum(isinstance(a, Number) and a.accepts(b.right) for a, b in pairs) <= 1, own.title


def stories(quiz):
    return [
        {problem.title: (problem.story, str(problem.table)) for problem in each} for each in quiz.versions
    ]


def test_the_same_name_gives_the_same_quiz_in_this_work_folder_alone(final, tmp_path):
    assert written(final.course.workdir, NAME, "--versions", 3) == final.files
    first = stories(final.quiz)[0]
    fewer = stories(make_quiz(final.course, NAME.upper(), 1, "4,9"))[0]
    assert len(fewer) == 5 and fewer.items() <= first.items()
    for course, name in [(final.course, "resit"), (Course.load(ROOT, tmp_path), NAME)]:
        assert len(stories(make_quiz(course, name, 1, "4,9"))[0].items() & first.items()) <= 1


def test_the_secret_is_the_owners_alone_and_in_no_file_that_goes_out(final):
    path = final.course.workdir / SECRET
    assert path.stat().st_mode & 0o077 == 0
    assert not any(path.read_text().strip() in text for text in final.files.values())


@pytest.mark.parametrize("typed", ["1-3,5", "5, 1 - 3", "01–03 05", "1;2;3;5;", "１－３，５", "3,2,1,1,5-5"])
def test_lectures_may_be_listed_as_people_type_them(typed):
    assert read_lectures(typed) == {1, 2, 3, 5}


@pytest.mark.parametrize(
    ("name", "versions", "lectures", "message"),
    [
        *(("q", 1, each, "numbers and ranges") for each in ["five", "4-1", "1-", ",", "1.5", "1-99999999"]),
        ("q", 1, "9-12", "Lecture 11 has no drill"),
        *(("q", each, "", "from 1 to 50 versions") for each in (0, 51)),
        *((each, 1, "", "cannot be a folder's name") for each in ["../q", "", "..", "a/b"]),
        ("HW8", 1, "", "is an assignment"),
    ],
)
def test_bad_input_is_named_and_no_secret_is_made(name, versions, lectures, message, tmp_path):
    with pytest.raises(CourseError, match=message):
        make_quiz(Course.load(ROOT, tmp_path), name, versions, lectures)
    assert not (tmp_path / SECRET).exists()


def test_a_damaged_secret_is_not_replaced(tmp_path):
    (tmp_path / SECRET).write_text("")
    with pytest.raises(CourseError, match="damaged"):
        make_quiz(Course.load(ROOT, tmp_path), "q", 1, "1")
