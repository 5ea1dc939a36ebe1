"""Matplotlib figures as images in a page, with no pyplot and whatever the user's settings are.

No text of the user's goes into a figure: captions carry it, as HTML.
"""

import base64
import io
from collections.abc import Callable
from typing import Any

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

INK, MODEL, TARGET, BOUND, SHADE = "#1c2433", "#2456c9", "#f0b04a", "#c2372e", "#eceef2"
EXCLUDED = "#fbd9bd"

_STYLE: dict[Any, Any] = {
    "axes.edgecolor": "#aab1bf",
    "axes.formatter.limits": (-3, 4),
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.labelcolor": INK,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "font.size": 10.5,
    "grid.color": SHADE,
    "legend.columnspacing": 1.2,
    "legend.frameon": False,
    "legend.handlelength": 1.5,
    "svg.hashsalt": "epsformer",
    "xtick.color": "#566074",
    "ytick.color": "#566074",
}


def image(draw: Callable[[Axes], None]) -> str:
    """What ``draw`` puts on a pair of axes, under its legend, as an SVG data URL."""
    with matplotlib.style.context(["default", _STYLE]):
        figure = Figure(figsize=(4.2, 3.1), layout="constrained")
        axes = figure.subplots()
        draw(axes)
        axes.locator_params(nbins=5)
        if axes.get_legend_handles_labels()[0]:
            axes.legend(loc="lower right", bbox_to_anchor=(1, 1.02), ncols=3, borderaxespad=0)
        svg = io.BytesIO()
        figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
    return "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()
