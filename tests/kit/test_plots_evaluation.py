import numpy as np
import pytest
from matplotlib.figure import Figure

from binclass.plots import evaluation

TRUTH, SCORES = [0, 0, 1, 1], [0.1, 0.6, 0.4, 0.9]


@pytest.fixture
def ax():
    return Figure().subplots()


def test_each_count_is_drawn_in_the_cell_that_bears_its_name(ax):
    evaluation.confusion([[1000, 2], [3, 4]], ax=ax)
    counts, names = ax.texts[::2], ax.texts[1::2]
    drawn = {n.get_text(): (c.get_text(), c.get_position()) for c, n in zip(counts, names, strict=True)}
    assert drawn["true negatives"] == ("1,000", (0, 0))
    assert drawn["false positives"] == ("2", (1, 0))
    assert drawn["false negatives"] == ("3", (0, 1))


def test_a_matrix_of_the_wrong_shape_is_refused():
    with pytest.raises(ValueError, match=r"has \(1, 1\)"):
        evaluation.confusion([[5]])


def test_a_curve_is_labelled_with_its_area(ax):
    evaluation.roc(TRUTH, {"m": SCORES}, ax)
    assert ax.lines[0].get_label() == "m (AUC 0.750)"


@pytest.mark.parametrize(
    ("probabilities", "points"), [(SCORES, [[0.25, 0.5], [0.75, 0.5]]), ([0.3] * 4, [[0.3, 0.5]])]
)
def test_calibration_bins_by_rank_and_keeps_ties_together(ax, probabilities, points):
    evaluation.calibration(TRUTH, {"m": probabilities}, bins=2, ax=ax)
    np.testing.assert_allclose(ax.lines[0].get_xydata(), points)
