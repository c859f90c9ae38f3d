import nbformat
import pytest
from matplotlib import rc_context
from matplotlib.figure import Figure
from nbclient import NotebookClient

from binclass import plots
from binclass.plots import describe, without_tex

CELLS = [
    """
import os
import matplotlib.pyplot as plt
from binclass import plots
from binclass.plots import sliders

def draw(height):
    plt.subplots()[1].set(title=f"Height {height}", xlabel="$x$")

plots.use_style()
draw(1)
""",
    "%matplotlib inline\ndraw(2)",
    """
os.environ["BINCLASS_STATIC_FIGURES"] = "1"
sliders.explore(draw, height=sliders.slider("height", 0, 5, step=1, start=3))
""",
]


def test_figures_are_saved_with_alt_text_and_a_slider_as_its_first_figure(tmp_path):
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(code) for code in CELLS])
    NotebookClient(notebook).execute(cwd=str(tmp_path))
    for cell, height in zip(notebook.cells, ["1", "2", "3.0"], strict=True):
        (output,) = cell.outputs
        assert sorted(output.data) == ["image/png", "text/plain"]
        assert output.metadata["image/png"]["alt"] == f"Height {height}. Horizontal axis: x."


def test_a_description_goes_through_the_panels_that_have_words():
    with rc_context():
        plots.use_style()
        figure = Figure()
        left, _, right = figure.subplots(1, 3)
        figure.suptitle("Who drives?")
        left.set(title="Shares", ylabel="share")
        right.plot([0, 1], label="logit")
        right.plot([1, 0], label="probit")
        right.legend()
        right.annotate("they cross", (0.5, 0.5))
        figure.supxlabel("minutes")
    expected = (
        "Who drives? Panel 1: Shares. Vertical axis: share. Panel 2: Legend: logit; probit. "
        "Labels: they cross. Horizontal axis: minutes."
    )
    assert describe(figure) == expected


@pytest.mark.parametrize(
    ("label", "plain"),
    [
        (r"probability $\hat p$", "probability p hat"),
        (r"slope $\hat{\beta}_1$", "slope β hat 1"),
        (r"flag: $(1-p)\,c_{FP}$", "flag: (1-p) c FP"),
        (r"$-\log \sigma(z)$", "-log σ(z)"),
        (r"units of $10^{-25}$", "units of 10 to the power -25"),
        ("layer\n" + r"$W^{(1)}$: $3 \times 2$", "layer W(1): 3 times 2"),
        (r"$\frac{1}{1 + x}$", "(1) / (1 + x)"),
        (r"PAY_0, from \$5 to \$9", "PAY_0, from $5 to $9"),
    ],
)
def test_tex_becomes_plain_characters(label, plain):
    assert without_tex(label) == plain
