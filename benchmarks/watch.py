"""How long a student waits for early feedback on Hw 8, from `course watch` and a simulated LMS.

python -m benchmarks.watch [--students N] [--uploads N]
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from autograder.core.assignment import Assignment
from autograder.core.course import Course
from autograder.lms.connection import TOKEN_VARIABLE
from autograder.lms.simulated import SimulatedLms, SimulatedUser
from benchmarks.measuring import ASSIGNMENT, ROOT, random_class

TARGET_SECONDS, PATIENCE_SECONDS = 30, 600


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--students", type=int, default=400, help="the size of the class")
    parser.add_argument("--uploads", type=int, default=5, help="how many of them upload, one after another")
    options = parser.parse_args()
    people = random_class(options.students)
    users = [SimulatedUser(number, each.name, "", each.student_id) for number, each in enumerate(people, 21)]
    with tempfile.TemporaryDirectory() as folder, SimulatedLms(users) as site:
        course, waits = Course.load(ROOT, Path(folder, "work")), []
        assignment = Assignment.load(course, ASSIGNMENT)
        activity = site.add(ASSIGNMENT, duedate=int(time.time()) + 86400)
        os.environ |= {TOKEN_VARIABLE: site.token, "COURSE_WORKDIR": str(course.workdir)}
        command = [sys.executable, "-m", "autograder"]
        subprocess.run([*command, "connect", site.url], cwd=ROOT, input=b"", capture_output=True, check=True)
        with subprocess.Popen([*command, "watch", ASSIGNMENT], cwd=ROOT, stdout=subprocess.PIPE) as watch:
            try:
                print(watch.stdout.readline().decode().strip() if watch.stdout else "")
                for student, user in zip(people[: options.uploads], users, strict=False):
                    files = student.files(assignment)
                    started = time.monotonic()
                    activity.hand_in(user, files, status="draft")
                    while not activity.mark(user):
                        if watch.poll() is not None or time.monotonic() - started > PATIENCE_SECONDS:
                            sys.exit(f"{student.student_id} got no page.")
                        time.sleep(0.1)
                    waits.append(time.monotonic() - started)
            finally:
                watch.terminate()
    seconds = f"median {median(waits):.1f} s, longest {max(waits):.1f} s"
    print(f"From upload to page, in a class of {len(users)}: {seconds}.")
    sys.exit(f"That is over {TARGET_SECONDS} s." if max(waits) > TARGET_SECONDS else 0)


if __name__ == "__main__":
    main()
