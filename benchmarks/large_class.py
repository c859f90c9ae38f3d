"""How the record grows with the class: `python -m benchmarks.large_class`.

No notebook is run, as that takes the same time for every student. All else is real: a Moodle download and its
worksheet, a roster, a late second attempt by every tenth student, the gradebook and the feedback.
"""

import multiprocessing
import resource
import tempfile
import time
import zipfile
from collections.abc import Callable
from pathlib import Path

import typer

from autograder.core import cells
from autograder.core.course import Course
from autograder.core.model import Judged, Score, Submission
from autograder.demo.students import as_file
from autograder.grading.decide import decide
from autograder.grading.export import current_results, export
from autograder.grading.record.database import read_gradebook
from benchmarks.measuring import record_without_running
from tests.small_course import RIGHT, WRONG, SmallCourse

TITLES = (
    "Identifier,Full name,Status,Grade,Maximum grade,Grade can be changed,Last modified (submission),Last"
)


def main(sizes: list[int] = typer.Argument(None)) -> None:  # noqa: B008
    """Each of SIZES in a process of its own, so that its peak memory is its own."""
    for size in sizes or (250, 1000):
        process = multiprocessing.Process(target=_measure, args=[size])
        process.start()
        process.join()


def _measure(size: int) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder, small = Path(scratch), SmallCourse.create(Path(scratch))
        course, notebooks = small.course, small.notebooks()
        course.make_workdir()
        names = [f"Simulated {number}x" for number in range(size)]
        (course.workdir / "roster.csv").write_text(
            "id,name\n" + "".join(f"S{number},{name}\n" for number, name in enumerate(names))
        )
        (course.workdir / "deadlines.toml").write_text('timezone = "UTC"\n[ps1]\ndue = 2020-12-01')

        def judge(submission: Submission) -> tuple[Judged, ...]:
            scored = {name: list(filter(cells.is_scored, each.cells)) for name, each in notebooks.items()}
            return tuple(
                Judged(
                    name,
                    notebooks[name],
                    tuple(Score(cells.grade_id(cell), 1, 1, None, submission.attempt) for cell in each),
                )
                for name, each in scored.items()
            )

        def take(day: int, step: int, answers: dict[str, str]) -> None:
            files = {name: as_file(each) for name, each in small.notebooks(answers).items()}
            with zipfile.ZipFile(folder / "a.zip", "w") as archive:
                for number, name in ((number, name) for number in range(0, size, step) for name in files):
                    archive.writestr(
                        f"{names[number]}_{number + 1}_assignsubmission_file/{name}.ipynb", files[name]
                    )
            rows = (
                f"\nParticipant {number + 1},{name},Ok,,16,Yes,2020-12-0{1 if number % step else day} 10:00,-"
                for number, name in enumerate(names)
            )
            (folder / "sheet.csv").write_text(TITLES + "".join(rows))
            record_without_running(course, "ps1", folder / "a.zip", judge)
            export(course, "ps1", worksheet=folder / "sheet.csv")

        steps: dict[str, Callable[[], object]] = {
            "first download": lambda: take(1, 1, RIGHT),
            "late attempts": lambda: take(3, 10, WRONG),
            "a decision": lambda: (decide(course, "ps1", "S1", "excuse"), export(course, "ps1")),
            "reading": lambda: _read(course),
        }
        for label, step in steps.items():
            started = time.process_time()
            step()
            print(f"{size} students, {label}: {time.process_time() - started:.1f} s of CPU", flush=True)
        print(
            f"{size} students, peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024} MB"
        )


def _read(course: Course) -> None:
    with read_gradebook(course) as gradebook:
        current_results(gradebook, course, "ps1")


if __name__ == "__main__":
    typer.run(main)
