"""`course release`."""

from autograder.commands import AssignmentName, current_course


def release(assignment: AssignmentName) -> None:
    """Put an assignment on the exchange, and write a zip to post on an LMS."""
    from autograder.base import console
    from autograder.publish.release import release

    released = release(current_course(), assignment)
    console.say(*released.remarks, f"To post on an LMS: {console.short(released.archive)}")
