"""Jupyter's picture of a figure, in less time.

Jupyter draws a figure twice: once to measure it, and once on a canvas of that size. Nearly every figure
fits its own canvas, so here it is drawn once and the picture is cut to size.
"""

import base64
import io
import math
from typing import Any

from IPython.core import pylabtools

JUPYTERS_OWN = pylabtools.print_figure
USUAL_OPTIONS = {"fmt": "png", "base64": True, "bbox_inches": "tight"}
PAD_INCHES = 0.1


def install() -> None:
    """Call it before the first figure is made."""
    pylabtools.print_figure = print_figure  # type: ignore[assignment]


def print_figure(figure: Any, *arguments: Any, **options: Any) -> Any:
    is_usual = not arguments and options == USUAL_OPTIONS
    return (is_usual and _drawn_once(figure)) or JUPYTERS_OWN(figure, *arguments, **options)


def _drawn_once(figure: Any) -> str:
    """Empty if the picture could lack something."""
    import numpy as np
    from PIL import Image

    if not (figure.axes and hasattr(figure.canvas, "buffer_rgba")):
        return ""
    if any(each.name == "3d" for each in figure.axes):
        return ""  # Their background takes its shape only at the second drawing.
    figure.canvas.draw()
    used, whole = figure.get_tightbbox(), figure.bbox_inches
    if not (whole.contains(*used.p0) and whole.contains(*used.p1)):
        return ""
    drawn = Image.fromarray(np.asarray(figure.canvas.buffer_rgba()))
    left, bottom, right, top = used.padded(PAD_INCHES).extents * figure.dpi
    background = tuple(round(255 * part) for part in figure.get_facecolor())
    picture = Image.new("RGBA", (math.ceil(right - left), math.ceil(top - bottom)), background)
    picture.paste(drawn, (-round(left), round(top) - drawn.height))
    picture.save(file := io.BytesIO(), "png", compress_level=3)
    return base64.b64encode(file.getvalue()).decode()
