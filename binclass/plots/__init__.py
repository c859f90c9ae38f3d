"""One plotting style for the whole course. The modules beside this one draw the lectures' figures."""

import matplotlib as mpl
from cycler import cycler
from matplotlib.colors import LinearSegmentedColormap

from binclass.plots.alt_text import describe_every_figure

# Okabe and Ito's palette, which stays distinct under the common kinds of colour blindness.
BLUE, ORANGE, GREEN, RED, PURPLE, SKY = "#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9"
GREY, INK = "#8C8C8C", "#222222"
PALETTE = [BLUE, ORANGE, GREEN, RED, PURPLE, SKY, INK]

# Classes differ in shape as well as in colour, so they survive a black-and-white print.
CLASS_COLORS = [BLUE, ORANGE, GREEN]
CLASS_MARKERS = ["o", "^", "s"]
PROBABILITY_COLORS = LinearSegmentedColormap.from_list("probability", [BLUE, "white", ORANGE])


def use_style() -> None:
    """Apply the course's style to every later matplotlib and seaborn figure, and give each alt text."""
    describe_every_figure()
    mpl.rcParams.update(
        {
            "axes.axisbelow": True,
            "axes.edgecolor": GREY,
            "axes.grid": True,
            "axes.prop_cycle": cycler(color=PALETTE),
            "axes.spines.right": False,
            "axes.spines.top": False,
            "axes.titlelocation": "left",
            "axes.titlesize": 11,
            "axes.titleweight": "bold",
            "figure.constrained_layout.use": True,
            "figure.dpi": 100,
            "figure.figsize": (7, 3.8),
            "figure.titlesize": 11,
            "figure.titleweight": "bold",
            "font.size": 10,
            "grid.color": "#EBEBEB",
            "image.cmap": "cividis",
            "legend.frameon": False,
            "lines.linewidth": 2,
        }
    )
