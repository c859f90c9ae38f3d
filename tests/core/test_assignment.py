import json

import pytest

from autograder.base.errors import CourseError
from tests.small_course import SmallCourse, find


def test_a_picture_in_a_model_answer_stays_out_of_the_handout(tmp_path):
    def paste(notebook):
        why = find(notebook, "why")
        why.source = "![](attachment:the%20question.png)\n" + why.source.replace(
            "Outliers.", "![](attachment:a.png)"
        )
        why.attachments = {"the question.png": {"image/png": "UVVF"}, "a.png": {"image/png": "U0VDUkVU"}}
        notebook.metadata.widgets = {"state": "U0VDUkVU"}

    small = SmallCourse.create(tmp_path)
    small.edit_source("averages", paste)
    template = small.assignment.templates[0]
    assert "U0VDUkVU" not in json.dumps([template.released, template.master])
    assert list(find(template.released, "why").attachments) == ["the question.png"]
    assert len(find(template.source, "why").attachments) == 2


@pytest.mark.parametrize(
    "fault", [{"points": -1}, {"grade_id": "mean"}, {"unknown": 1}, {"schema_version": 1}]
)
def test_metadata_that_nbgrader_refuses_is_refused(tmp_path, fault):
    small = SmallCourse.create(tmp_path)
    small.edit_source("averages", lambda notebook: find(notebook, "spread").metadata.nbgrader.update(fault))
    with pytest.raises(CourseError, match="nbgrader cannot make an assignment"):
        _ = small.assignment
