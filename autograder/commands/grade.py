"""`course grade`: start the runner, run the pipeline, and say how it went."""

import os
import time
from pathlib import Path

from autograder.course import Course
from autograder.run import Limits, open_runner


def grade_and_show(
    course: Course,
    assignment: str,
    path: Path | None,
    *,
    jobs: int | None = None,
    timeout: float | None = None,
    student: str | None = None,
    roster: Path | None = None,
    portable: bool = False,
) -> None:
    started = time.monotonic()
    limits = Limits(cell_seconds=timeout or course.cell_timeout or Limits().cell_seconds)
    private = [course.root, course.workdir, *([path.resolve()] if path else [])]
    with open_runner(course.kit_root, assignment, limits, private=private, portable=portable) as runner:
        # Imported only now, so that the runner warms up on another core meanwhile.
        from autograder import pipeline, terminal
        from autograder.roster import install_roster

        if roster:
            install_roster(course, roster)
        grading = pipeline.grade(
            course,
            assignment,
            path,
            runner,
            jobs=jobs or cores(),
            timeout=limits.cell_seconds,
            student=student,
            progress=terminal.progress_bar,
        )
        unprotected = runner.unprotected if grading.graded else ""
    terminal.show_class(grading.after)
    terminal.say(*grading.remarks, *filter(None, [unprotected]))
    unchanged = f" The other {grading.skipped} had not changed." if grading.skipped and not student else ""
    terminal.say(f"Graded {grading.graded} in {time.monotonic() - started:.1f} s.{unchanged}")
    terminal.show_changes(grading.before, grading.after)
    terminal.show_outputs(course.out(assignment), course.workdir / "feedback")


def cores() -> int:
    """Those that this process may use, which in a container can be fewer than the machine has."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
