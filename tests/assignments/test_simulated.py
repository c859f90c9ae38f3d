"""The simulated answers are an instructor's to have, and no student's."""

import pytest

from autograder.base.errors import CourseError
from autograder.core.course import Course
from autograder.publish.init import course_files
from autograder.publish.leaks import require_no_leaks
from autograder.publish.material import Material
from tests.paths import ROOT


def test_a_new_course_gets_them_and_a_copy_beside_a_handout_is_refused(tmp_path):
    names = [f"autograder/assignments/{name}_simulated.toml" for name in ("hw8", "hw9")]
    shipped = course_files()
    copies = {
        f"homework/hw8/notes{number}.txt": shipped[name].read_bytes() for number, name in enumerate(names)
    }
    with pytest.raises(CourseError) as refusal:
        require_no_leaks(copies, Material.load(Course.load(ROOT, tmp_path)), "Refused")
    for name in names:
        assert f"holds simulated answers from {name}" in str(refusal.value)
