"""One assignment's questions and the class's answers to them, kept up to date while people mark."""

from contextlib import suppress
from pathlib import Path

from autograder.base.errors import CourseError
from autograder.core.assignment import Assignment
from autograder.core.course import Course
from autograder.core.results import Status
from autograder.grading.export import current_results
from autograder.grading.record.backups import SETTINGS
from autograder.grading.report.notebook_html import pictures_among
from autograder.marking.book import Answer, Book, Busy
from autograder.marking.questions import Question, load_questions
from autograder.marking.work import Summaries, Work, like_order


class Classwork:
    """Call `refresh` outside `book.opened`, and the other methods inside it."""

    def __init__(self, course: Course, assignment: str) -> None:
        self.course, self.assignment = course, assignment
        self.book = Book(course, assignment)
        self.summaries = Summaries()
        self._paths: dict[tuple[str, str], Path] = {}
        self._load()

    def refresh(self) -> None:
        """Takes in what other commands and the author have changed, unless a command is still at work."""
        if self._file_times() != self._loaded_at:
            with suppress(Busy):
                self._load()

    def _load(self) -> None:
        with self.book.opened(to_write=True):
            loaded_at = self._file_times()
            results = current_results(self.book.gradebook, self.course, self.assignment)
        assignment = Assignment.load(self.course, self.assignment)
        self.students = {student.student_id: student for student in results.students}
        # Not the work that has been withdrawn, or whose student is excused.
        self.offered = {
            each.work_id for each in results.students if each.marks and each.status != Status.EXCUSED
        }
        self.questions = load_questions(self.course, assignment, results.items)
        self.pictures = pictures_among(assignment.files)
        self.summaries.ask_for(self.questions.values())
        self._loaded_at = loaded_at

    def _file_times(self) -> list[int]:
        """Every command that changes the class ends by writing grades.csv."""
        sources = sorted(self.course.source(self.assignment).glob("*.ipynb"))
        settings = (self.course.workdir / name for name in SETTINGS)
        paths = (self.course.out(self.assignment) / "grades.csv", *settings, *sources)
        return [path.exists() and path.stat().st_mtime_ns for path in paths]

    def question(self, column: str) -> Question:
        if column not in self.questions:
            raise CourseError(f"{self.assignment} has no question named {column}.")
        return self.questions[column]

    def answers(self, question: Question) -> list[Answer]:
        return [answer for answer in self.book.answers(question) if answer.student_id in self.offered]

    def answer(self, question: Question, answer_id: str) -> Answer:
        found = self.book.answers(question, answer_id) if answer_id else []
        if not found or found[0].student_id not in self.offered:
            raise CourseError("This work has been set aside, or its student excused, so it takes no mark.")
        return found[0]

    def in_like_order(self, question: Question) -> list[Answer]:
        answers = self.answers(question)
        summaries = [self.summaries.get(self.path(question, each), question) for each in answers]
        order = like_order(tuple(each.text for each in summaries))
        # One variant at a time, so that the model answer seldom changes.
        return [answers[place] for place in sorted(order, key=lambda place: summaries[place].variant)]

    def path(self, question: Question, answer: Answer) -> Path:
        key = (answer.student_id, question.item.notebook)
        if key not in self._paths:  # Making a path takes longer than all else that is done for each answer.
            self._paths[key] = self.course.autograded(key[0], self.assignment) / f"{key[1]}.ipynb"
        return self._paths[key]

    def work(self, question: Question, answer: Answer) -> Work:
        return Work.read(self.path(question, answer), question)
