"""Late penalties, worked out from the scores as they stand, so that they follow a marker's points."""

from datetime import UTC

from nbgrader import api
from nbgrader.preprocessors import AssignLatePenalties

from autograder.core.course import QUIET, Course
from autograder.core.results import ClassResults
from autograder.grading.record.records import StudentRecord, student_records
from autograder.lms import canvas
from autograder.lms.deadlines import Deadline


def record_penalties(
    gradebook: api.Gradebook, course: Course, assignment: str, deadline: Deadline | None
) -> None:
    """By `deadlines.toml`, or else by the due date and late-submission plug-in of nbgrader itself."""
    row = gradebook.find_assignment(assignment)
    if deadline:
        row.duedate = deadline.due.astimezone(UTC).replace(tzinfo=None)
    plugin = AssignLatePenalties(config=course.config, log=QUIET).plugin_class(
        config=course.config, log=QUIET
    )
    penalised = gradebook.db.query(api.SubmittedAssignment.id).join(api.SubmittedAssignment.notebooks)
    had_penalty = {each.id for each in penalised.filter(api.SubmittedNotebook.late_submission_penalty > 0)}
    records = student_records(gradebook, assignment) if deadline else {}
    for submission in row.submissions:
        is_late = False
        if deadline:
            record = records.get(submission.student_id, StudentRecord())
            # A group has the latest extension of any member.
            who = max(
                [submission.student_id, *(each.student_id for each in record.group)], key=deadline.due_for
            )
            submission.extension = (deadline.due_for(who) - deadline.due) or None
            is_late = record.is_late and not submission.timestamp
        if not (submission.total_seconds_late or is_late):
            if submission.id in had_penalty:
                _spread(submission, 0)
            continue
        if deadline:
            time = submission.timestamp and submission.timestamp.replace(tzinfo=UTC)
            _spread(submission, deadline.penalty(who, time, submission.score, row.max_score, is_late))
            continue
        for notebook in submission.notebooks:
            penalty = plugin.late_submission_penalty(
                submission.student_id, notebook.score, submission.total_seconds_late
            )
            notebook.late_submission_penalty = min(max(penalty or 0, 0), notebook.score)
    gradebook.db.commit()


def lateness_remarks(results: ClassResults, deadline: Deadline | None) -> list[str]:
    if deadline is None:
        return []
    remarks = []
    # Canvas's LATE says who was on time, and each late student has a note.
    untimed = [each for each in results.students if each.marks and each.time is None]
    if count := sum(student.origin.get("lms") != canvas.NAME for student in untimed):
        remarks.append(
            f"No reliable submission time for {count} of the students, so they get no late penalty. "
            "Give Moodle's worksheet with --worksheet FILE, or a sheet of ids and times with --times FILE."
        )
    if unknown := sorted(set(deadline.extensions) - {student.student_id for student in results.students}):
        remarks.append(f"deadlines.toml gives an extension to ids that no student has: {', '.join(unknown)}.")
    return remarks


def _spread(submission: api.SubmittedAssignment, penalty: float) -> None:
    """nbgrader keeps a penalty for each notebook, and none may exceed that notebook's score."""
    for notebook in submission.notebooks:
        notebook.late_submission_penalty = max(0, min(penalty, notebook.score))
        penalty -= notebook.late_submission_penalty
