import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell

from autograder.base.errors import CourseError
from autograder.site import build_site
from tests.publish.courses import SOLUTION, add_cell, snapshot

pytestmark = pytest.mark.full


def test_a_site_has_no_colab_link_without_a_name_and_outlives_a_failed_build(course):
    site = build_site(course).parent
    before = snapshot(site)
    assert not any(b"colab.research" in text for path, text in before.items() if path.endswith(".html"))
    add_cell(course.root / "lectures/01.ipynb", new_markdown_cell("See [lecture 9](09.ipynb)."))
    with pytest.raises(CourseError, match=r"lectures/01\.ipynb.*09\.ipynb"):
        build_site(course)
    add_cell(course.root / "lectures/01.ipynb", new_code_cell(SOLUTION))
    with pytest.raises(CourseError, match="the solution of ps2/median"):
        build_site(course)
    assert snapshot(site) == before
