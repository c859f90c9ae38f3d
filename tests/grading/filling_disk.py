"""Grades on a real disk that is too small, with more room each time. Run in a mount namespace of its own."""

import errno
import shutil
import subprocess
import sys
from pathlib import Path

from autograder.base.errors import CourseError
from autograder.grading.run import Limits, open_runner
from tests.grading.conftest import Instructor
from tests.grading.test_nothing_lost import is_sound
from tests.small_course import WRONG, SmallCourse


def main(folder):
    small = SmallCourse.create(folder)
    disk, saved = small.course.workdir, folder / "saved"
    disk.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "mode=700", "none", disk], check=True)

    def resize(size):
        subprocess.run(["mount", "-o", f"remount,size={size}", disk], check=True)

    with open_runner(None, "ps1", Limits(), private=[]) as runner:
        instructor = Instructor(small, runner)
        small.hand_in("marked", WRONG)
        instructor.grade()
        instructor.mark("marked", why=2, table=1)
        shutil.copytree(disk, saved)
        small.hand_in("marked")
        small.hand_in("new")
        small.hand_in("other", WRONG)
        instructor.grade()
        expected, failures = instructor.rows(), 0
        for room in range(0, 1_000_000, 20_480):
            for entry in disk.iterdir():
                shutil.rmtree(entry) if entry.is_dir() else entry.unlink()
            shutil.copytree(saved, disk, dirs_exist_ok=True)
            resize(shutil.disk_usage(disk).used + room)
            try:
                instructor.grade()
                break
            except OSError as error:
                assert error.errno == errno.ENOSPC, error
            except CourseError as error:
                assert "full" in str(error) or "No space" in str(error), error
            failures += 1
            resize("50m")
            assert is_sound(small.course.database)
            instructor.grade()
            assert instructor.rows() == expected, (room, instructor.rows())
        assert failures > 5 and instructor.rows() == expected
        assert expected["marked"]["total"] == "14"


if __name__ == "__main__":
    main(Path(sys.argv[1]))
