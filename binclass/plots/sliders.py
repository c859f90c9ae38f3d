"""Sliders that redraw a figure, in JupyterLab and in Colab.

A saved widget does nothing without its kernel. So `make lectures` sets `BINCLASS_STATIC_FIGURES`, and a
slider cell is then saved with the figure at the sliders' starting values.
"""

import os
from collections.abc import Callable
from decimal import Decimal

import ipywidgets
from IPython.display import display


def slider(label: str, low: float, high: float, *, step: float, start: float) -> ipywidgets.FloatSlider:
    """A labelled slider that shows as many decimals as its step has, and reports when it is let go."""
    decimals = len(f"{Decimal(str(step)):f}".partition(".")[2])
    return ipywidgets.FloatSlider(
        description=label,
        min=low,
        max=high,
        step=step,
        value=start,
        readout_format=f".{decimals}f",
        continuous_update=False,
        style={"description_width": "10em"},
        layout={"width": "36em", "max_width": "95%"},
    )


def explore(draw: Callable[..., object], **sliders: ipywidgets.FloatSlider) -> None:
    """Show the sliders above the figure that `draw` makes. Each slider is passed to it under its keyword.

    explore(draw_outcomes, threshold=slider("threshold τ", 0, 1, step=0.01, start=0.5))
    """
    if os.environ.get("BINCLASS_STATIC_FIGURES"):
        draw(**{name: each.value for name, each in sliders.items()})
        return
    figure = ipywidgets.interactive_output(draw, sliders)
    display(ipywidgets.VBox([*sliders.values(), figure]))
