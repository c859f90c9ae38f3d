"""One plotting style for the whole course. The modules beside this one draw the lectures' figures."""

import re

import matplotlib as mpl
from cycler import cycler
from IPython import get_ipython
from IPython.core.latex_symbols import latex_symbols
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.legend import Legend
from matplotlib.text import Text

# Okabe and Ito's palette, which stays distinct under the common kinds of colour blindness.
BLUE, ORANGE, GREEN, RED, PURPLE, SKY = "#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9"
GREY, INK = "#8C8C8C", "#222222"
PALETTE = [BLUE, ORANGE, GREEN, RED, PURPLE, SKY, INK]

# Classes differ in shape as well as in colour, so they survive a black-and-white print.
CLASS_COLORS = [BLUE, ORANGE, GREEN]
CLASS_MARKERS = ["o", "^", "s"]

# Applied in this order to the text between two dollar signs.
TEX_IN_WORDS = [
    (r"\\(?:mathrm|mathbf|text|left|right)\b", ""),
    (r"\\(hat|bar|tilde)\s*(\{[^{}]*\}|\\?\w+)", r"\2 \1"),
    (r"\\[dt]?frac\{([^{}]*)\}\{([^{}]*)\}", r"(\1) / (\2)"),
    (r"\^\{(\([^{}]*\))\}", r"\1"),
    (r"\^", " to the power "),
    (r"\\[,;! ]|_", " "),
    (r"[{}]", ""),
]


def use_style() -> None:
    """Apply the course's style to every later matplotlib and seaborn figure, and give each alt text."""
    if shell := get_ipython():
        # Not the PNG formatter, which matplotlib replaces when it draws its first figure.
        shell.display_formatter.mimebundle_formatter.for_type(
            Figure, lambda figure: ({}, {"image/png": {"alt": describe(figure)}})
        )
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


def describe(figure: Figure) -> str:
    """The figure's title, and each panel's title, axis labels, legend and the text written on it."""
    panels = [sentences for ax in figure.axes if (sentences := _panel(ax))]
    sentences = [figure.get_suptitle()]
    for number, panel in enumerate(panels, start=1):
        sentences += [f"Panel {number}: {panel[0]}", *panel[1:]] if len(panels) > 1 else panel
    sentences += _axes(figure.get_supxlabel(), figure.get_supylabel())
    sentences += [_legend(legend) for legend in figure.legends]
    plain = [without_tex(sentence) for sentence in sentences if sentence]
    return " ".join(each if each.endswith((".", "?", "!")) else f"{each}." for each in plain)


def without_tex(label: str) -> str:
    """A matplotlib label on one line, with its formulas in plain characters."""
    plain = re.sub(r"(?<!\\)\$(.+?)\$", lambda formula: _formula_in_words(formula[1]), label)
    return " ".join(plain.replace(r"\$", "$").split())


def _formula_in_words(formula: str) -> str:
    for pattern, replacement in TEX_IN_WORDS:
        formula = re.sub(pattern, replacement, formula)
    return re.sub(r"\\([A-Za-z]+)", lambda command: latex_symbols.get(command[0], command[1]), formula)


def _panel(ax: Axes) -> list[str]:
    sentences = [ax.get_title("left"), ax.get_title("center"), ax.get_title("right")]
    sentences += _axes(ax.get_xlabel(), ax.get_ylabel())
    if legend := ax.get_legend():
        sentences.append(_legend(legend))
    if labels := [text.get_text() for text in ax.texts if text.get_text()]:
        sentences.append("Labels: " + "; ".join(labels))
    return [sentence for sentence in sentences if sentence]


def _axes(horizontal: str, vertical: str) -> list[str]:
    return [horizontal and f"Horizontal axis: {horizontal}", vertical and f"Vertical axis: {vertical}"]


def _legend(legend: Legend) -> str:
    return "Legend: " + "; ".join(map(Text.get_text, legend.get_texts()))
