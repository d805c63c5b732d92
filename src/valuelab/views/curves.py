"""Return, gap, ε and loss over training: the median of each group's seeds, with a band across them."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from valuelab.arrays import Floats
from valuelab.training.curves import Curves
from valuelab.views.drawing.page import Page, wrap
from valuelab.views.drawing.style import COLOURS, DASHES, MUTED, log_ticks, style_chart

_PANELS = {
    "mean_return": "Return while training",
    "gap": "Gap to optimal",
    "epsilon": "Exploration rate ε",
    "loss": "Loss",
}
_MOST_POINTS = 200

_WIDTH, _HEIGHT = 4.7, 2.95  # Of a panel with its labels, in inches.
_KEY_LINE = 0.24


class Band(NamedTuple):
    """One figure across seeds."""

    steps: Floats
    low: Floats  # The 10th percentile.
    median: Floats
    high: Floats  # The 90th.


def plot_curves(curves: Mapping[str, Sequence[Curves]], title: str) -> Figure:
    """`curves` holds, under each label, one entry a seed. A panel with no data is left out."""
    panels = {
        field: bands
        for field in _PANELS
        if (bands := {label: band for label in curves if (band := across_seeds(curves[label], field))})
    }
    looks = itertools.cycle(zip(COLOURS * len(DASHES), DASHES * len(COLOURS), strict=True))
    pens: dict[str, dict[str, Any]] = {
        label: {"color": colour, "linestyle": dashes}
        for label, (colour, dashes) in zip(curves, looks, strict=False)
    }
    names = [
        f"{label} ({len(seeds):,} seeds)" if len(seeds) > 1 else label for label, seeds in curves.items()
    ]
    columns = 1 if len(panels) < 2 else 3 if len(panels) == 3 else 2
    width = max(columns * _WIDTH, 6.5)
    key = _key_places(names, width)
    key_height = key[-1][1] + _KEY_LINE + 0.1 if key else 0
    several = any(len(seeds) > 1 for seeds in curves.values())
    note = "Lines are medians, and bands hold the middle 80% of seeds." if several else ""
    height = key_height + -(-len(panels) // columns) * _HEIGHT
    page = Page(width, max(height, 0.1), title, note if panels else "No training has been recorded.")

    for (left, top, name), pen in zip(key, pens.values(), strict=True):
        page.overlay.plot([left, left + 0.4], [top + 0.08] * 2, linewidth=1.8, **pen)
        page.write(left + 0.5, top + 0.08, name)
    every_band = [band for bands in panels.values() for band in bands.values()]
    for number, (field, bands) in enumerate(panels.items()):
        left, top = number % columns * _WIDTH, key_height + number // columns * _HEIGHT
        page.write(left + 0.5, top + 0.16, _PANELS[field], 10.5)
        axes = page.panel(left + 0.5, top + 0.35, width / columns - 0.75, _HEIGHT - 0.9)
        for label, band in bands.items():
            _draw_band(axes, band, pens[label], opacity=0.18 if len(bands) <= 4 else 0.07)
        _scale_values(axes, field, list(bands.values()))
        steps = _scale_steps(axes, every_band)
        page.write(left + 0.125 + width / columns / 2, top + _HEIGHT - 0.2, steps, 8.5, MUTED, ha="center")
        style_chart(axes)
    return page


def across_seeds(seeds: Sequence[Curves], field: str) -> Band | None:
    """Bring the seeds to common steps and sum them up, or return None if none knows this field.

    A seed that stops early keeps its last value, so that the median never jumps as seeds drop out.
    """
    known = []
    for seed in seeds:
        steps, values = np.asarray(seed.steps, float), np.asarray(getattr(seed, field), float)
        finite = np.isfinite(steps) & np.isfinite(values)
        if finite.any():
            known.append((steps[finite], values[finite]))
    if not known:
        return None
    common = np.unique(np.concatenate([steps for steps, _ in known]))
    common = common[common >= np.median([steps[0] for steps, _ in known])]
    common = common[np.linspace(0, len(common) - 1, min(len(common), _MOST_POINTS), dtype=int)]
    table = np.array([np.interp(common, steps, values) for steps, values in known])
    return Band(common, *np.quantile(table, [0.1, 0.5, 0.9], axis=0))


def _key_places(names: Sequence[str], width: float) -> list[tuple[float, float, str]]:
    """Left, top and text of each name, in as many columns as the longest leaves room for."""
    pitch = 0.75 + 0.078 * max(map(len, names), default=0)
    columns = max(1, int(width / pitch))
    return [
        (number % columns * pitch, number // columns * _KEY_LINE, "".join(wrap(name, 9, width - 0.5, 1)))
        for number, name in enumerate(names)
    ]


def _draw_band(axes: Axes, band: Band, pen: dict[str, Any], opacity: float) -> None:
    lone = len(band.steps) == 1
    if np.any(band.low < band.high):
        edge = 5 if lone else 0
        axes.fill_between(band.steps, band.low, band.high, color=pen["color"], alpha=opacity, linewidth=edge)
    axes.plot(band.steps, band.median, linewidth=1.6, marker="o" if lone else "", markersize=4, **pen)


def _scale_steps(axes: Axes, bands: Sequence[Band]) -> str:
    """Go logarithmic when budgets differ so much that one run would be a sliver. Returns the caption."""
    ends = [band.steps[-1] for band in bands]
    if max(ends) > 4 * min(ends) > 0:
        first = min(band.steps[band.steps > 0][0] for band in bands)
        axes.set_xscale("log")
        axes.set_xlim(max(first, min(ends) / 1000) / 1.1, max(ends) * 1.1)
        axes.xaxis.set_major_locator(log_ticks(*axes.get_xlim()))
        return "steps (log scale)"
    axes.set_xlim(0, max(*ends, 1) * 1.02)
    axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10], integer=True))
    return "steps"


def _scale_values(axes: Axes, field: str, bands: Sequence[Band]) -> None:
    medians = np.concatenate([band.median for band in bands])
    positive = medians[medians > 0]
    if field == "loss" and len(positive) and positive.max() > 30 * positive.min():
        top = max(band.high.max() for band in bands)
        axes.set_yscale("log")
        axes.set_ylim(max(positive.min(), min(top, 1) * 1e-8) / 2, top * 2)
        axes.yaxis.set_major_locator(log_ticks(*axes.get_ylim()))
        return
    axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 2.5, 5, 10]))
    if field != "mean_return":  # These are read against zero, and rounding error is not worth a scale.
        top = max(band.high.max() for band in bands)
        top = top if top > 1e-6 and field != "epsilon" else 1
        axes.set_ylim(-0.04 * top, 1.04 * top)
