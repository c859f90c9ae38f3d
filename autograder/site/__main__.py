import sys
from pathlib import Path

from autograder.base.errors import CourseError
from autograder.core.course import Course
from autograder.site import build_site

try:
    print(f"Open {build_site(Course.load(Path.cwd()))}")
except CourseError as error:
    sys.exit(str(error))
