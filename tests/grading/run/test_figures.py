"""The runner's picture of a figure shows all that Jupyter's own does."""

import base64
import io

import numpy as np
import pytest
from PIL import Image

from tests.grading.run.notebooks import errors, run

START = "figure, ax = plt.subplots(figsize=(2, 1.5), layout=LAYOUT); ax.plot([0, 1], label='rising')\n"
FIGURES = {
    "labels": "ax.set(xlabel='Age', ylabel='Share', title='Survival')",
    "a legend far outside": "ax.legend(loc='upper left', bbox_to_anchor=(2, 1))",
    "a title above the figure": "figure.suptitle('All', y=1.4)",
    "dark, in 3D": "ax.remove(); figure.set_facecolor('navy'); figure.add_subplot(projection='3d')",
    "room to spare": "figure.set_size_inches(4, 3); figure.colorbar(ax.imshow([[0, 1], [2, 3]]))",
}
# Any option of the notebook's own is passed on to Jupyter's way of drawing.
AS_JUPYTER = "%config InlineBackend.print_figure_kwargs = {'bbox_inches': 'tight', 'pad_inches': 0.1}"


def pictures(runner, layout, setting):
    sources = [START.replace("LAYOUT", repr(layout)) + code + "\nplt.show()" for code in FIGURES.values()]
    result = run(runner, f"import matplotlib.pyplot as plt; plt.close(plt.figure())\n{setting}", *sources)
    assert not any(errors(result))
    files = (base64.b64decode(cell.outputs[-1].data["image/png"]) for cell in result.notebook.cells[1:])
    return [Image.open(io.BytesIO(file)) for file in files]


@pytest.mark.parametrize("layout", [None, "constrained"])
def test_each_picture_has_the_size_and_the_ink_of_jupyters(fast, layout):
    quick, jupyters = pictures(fast, layout, ""), pictures(fast, layout, AS_JUPYTER)
    assert any("Software" not in each.info for each in quick)  # matplotlib signs what it saves.
    assert all("Software" in each.info for each in jupyters)
    for name, ours, theirs in zip(FIGURES, quick, jupyters, strict=True):
        assert ours.size == pytest.approx(theirs.size, abs=3), name
        ink = [np.abs(np.asarray(each, float) - each.getpixel((0, 0))).sum() for each in (ours, theirs)]
        assert ink[0] == pytest.approx(ink[1], rel=0.05), name
        assert ours.getpixel((0, 0)) == theirs.getpixel((0, 0)), name
