"""Kills intake before its first change to the disk, then its second, and so on. Prints their number."""

import itertools
import os
import signal
import sys
from pathlib import Path

from tests.grading.intake.downloads import make_course, take
from tests.grading.intake.test_store import assert_finishes, interrupted

CHANGES = ("os.mkdir", "os.rename", "os.remove", "os.rmdir", "shutil.copyfile")


def die_at(moment):
    changes = itertools.count()

    def hook(event, arguments):
        is_change = event in CHANGES or (event == "open" and arguments[2] & os.O_WRONLY)
        if is_change and next(changes) == moment:
            os.kill(os.getpid(), signal.SIGKILL)

    sys.addaudithook(hook)


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    course = make_course(folder)
    for moment in itertools.count():
        path = interrupted(course, folder)
        if not (child := os.fork()):
            die_at(moment)
            take(course, path)
            os._exit(0)
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        assert status in (0, -signal.SIGKILL)
        assert_finishes(course, path)
        if status == 0:
            print(moment)
            break
