"""Which saved scores still hold, told from the files and keys as they are now."""

from collections.abc import Mapping

from nbgrader import api

from autograder.base.files import digest
from autograder.core.course import Course
from autograder.core.model import Submission
from autograder.grading.record.reading import recorded_auto_scores
from autograder.grading.record.records import StudentRecord, student_records
from autograder.grading.run.installed import Installed


def fingerprint(submission: Submission, grading_key: str) -> str:
    """Changes with the student's files, and with anything that they are graded by."""
    files = (
        part for file in submission.files for part in (file.name, str(file.time), file.path.read_bytes())
    )
    return digest([grading_key, str(len(submission.earlier)), *files])


def digest_of_states(loaded: Mapping[str, str]) -> str:
    return digest([repr(sorted(loaded.items()))]) if loaded else ""


def outdated(
    gradebook: api.Gradebook, course: Course, assignment: str, fingerprints: Mapping[str, str]
) -> dict[str, str]:
    """By student id, why the saved scores may not be uploaded. `fingerprints` are of the stored work."""
    records, auto_scores = student_records(gradebook, assignment), recorded_auto_scores(gradebook, assignment)
    installed, reasons = Installed(course.kit_root, assignment), {}
    states = {
        loaded: digest_of_states(installed.states(loaded.split()))
        for loaded in {"", *(record.loaded for record in records.values())}
    }
    for student_id in fingerprints.keys() | {each for each, record in records.items() if record.senders}:
        record = records.get(student_id, StudentRecord())
        points = {
            (name, cell): score.points
            for name, notebook in record.notebooks.items()
            for cell, score in notebook.scores.items()
        }
        if student_id not in fingerprints:
            reasons[student_id] = "The work is no longer in intake/"
        elif record.fingerprint != fingerprints[student_id]:
            reasons[student_id] = "The work or its checks have changed since"
        elif record.loaded_states != states[record.loaded]:
            reasons[student_id] = "A library or a module that the work uses has changed since"
        elif not record.unreadable and points != auto_scores.get(student_id, {}):
            reasons[student_id] = "nbgrader's own Autograde has changed them since"
    return reasons


def stale(
    gradebook: api.Gradebook, course: Course, assignment: str, fingerprints: Mapping[str, str], timeout: float
) -> set[str]:
    """The outdated work, and work that a second try, more time or a deleted file gives a reason to grade."""

    def needs_another_run(student_id: str, record: StudentRecord) -> bool:
        folder, notebooks = (
            course.autograded(student_id, assignment),
            {} if record.unreadable else record.notebooks,
        )
        may_have_been_stopped = any(note.attention for each in notebooks.values() for note in each.notes)
        return (
            record.is_worth_retrying
            or (may_have_been_stopped and timeout > record.timeout)
            or not all((folder / f"{name}.ipynb").exists() for name in notebooks)
        )

    records = student_records(gradebook, assignment)
    again = {student_id for student_id, record in records.items() if needs_another_run(student_id, record)}
    return (again | outdated(gradebook, course, assignment, fingerprints).keys()) & fingerprints.keys()
