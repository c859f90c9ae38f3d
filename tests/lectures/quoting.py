import pytest


def quotes(figures):
    """The test that a lecture's prose gives these figures as its code finds them.

    Each is a phrase, written as an f-string, or an expression with the number that the prose gives.
    """

    @pytest.mark.parametrize("figure", figures, ids=str)
    def test(lecture, figure):
        if isinstance(figure, str):
            quoted = lecture.value(f"f{figure!r}")
        else:
            expression, quoted = figure
            decimals = len(quoted.partition(".")[2])
            assert f"{lecture.value(expression):.{decimals}f}" == quoted.replace("−", "-")
        is_quoted = any(quoted in cell.source for cell in lecture.cells if cell.cell_type == "markdown")
        assert is_quoted, quoted

    return test
