import json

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
