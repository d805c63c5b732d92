"""Returns, gap, ε and loss over training: the median of each group's seeds, with a band across them."""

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
from valuelab.views.drawing.style import COLOURS, DASHES, MUTED, PAPER, log_ticks, style_chart

_RETURNS = {"greedy_return": "Return of the greedy policy", "mean_return": "Return while exploring"}
_DETAILS = {"gap": "Gap to optimal", "epsilon": "Exploration rate ε", "loss": "Loss"}
_MOST_POINTS = 200

_WIDTH, _HEIGHTS = 9.4, (3.4, 2.5)  # In inches: of the page, and of each row of panels with its labels.
_KEY_LINE = 0.24


class Band(NamedTuple):
    """One figure across seeds."""

    steps: Floats
    low: Floats  # The 10th percentile.
    median: Floats
    high: Floats  # The 90th.


class Annotations(NamedTuple):
    """What the grades add to the curves."""

    optimum: float | None = None  # The best possible return.
    kept: Mapping[str, Sequence[tuple[int, float]]] = {}  # By label: the step and return of earlier policies.
    hides_gap: bool = False
    all_greedy: bool = True  # Whether no policy is stochastic.


def plot_curves(
    curves: Mapping[str, Sequence[Curves]], title: str, annotations: Annotations | None = None
) -> Figure:
    """`curves` holds, under each label, one entry a seed. A panel with no data is left out."""
    annotations = annotations or Annotations()
    titles = _RETURNS | _DETAILS
    if not annotations.all_greedy:
        titles["greedy_return"] = "Return of the learned policy"
    panels = {
        field: bands
        for field in titles
        if not (field == "gap" and annotations.hides_gap)
        if (bands := {label: band for label in curves if (band := across_seeds(curves[label], field))})
    }
    rows = [row for fields in (_RETURNS, _DETAILS) if (row := [field for field in fields if field in panels])]
    line_styles = itertools.cycle(zip(COLOURS * len(DASHES), DASHES * len(COLOURS), strict=True))
    styles: dict[str, dict[str, Any]] = {
        label: {"color": colour, "linestyle": dashes}
        for label, (colour, dashes) in zip(curves, line_styles, strict=False)
    }
    names = [
        f"{label} ({len(seeds):,} seeds)" if len(seeds) > 1 else label for label, seeds in curves.items()
    ]
    key = _key_places(names, _WIDTH)
    top = key[-1][1] + _KEY_LINE + 0.1 if key else 0
    note = _note(curves, annotations) if panels else "No training has been recorded."
    page = Page(_WIDTH, max(top + sum(_HEIGHTS[: len(rows)]), 0.1), title, note)
    for (left, line, name), style in zip(key, styles.values(), strict=True):
        page.overlay.plot([left, left + 0.4], [line + 0.08] * 2, linewidth=1.8, **style)
        page.write(left + 0.5, line + 0.08, name)

    returns = [band for field in _RETURNS for band in panels.get(field, {}).values()]
    for row, height in zip(rows, _HEIGHTS, strict=False):
        width = _WIDTH / len(row)
        for column, field in enumerate(row):
            left, bands = column * width, panels[field]
            page.write(left + 0.5, top + 0.16, titles[field], 10.5)
            axes = page.panel(left + 0.5, top + 0.35, width - 0.75, height - 0.9)
            for label, band in bands.items():
                _draw_band(axes, band, styles[label], opacity=0.18 if len(bands) <= 4 else 0.07)
            if field in _RETURNS:
                _scale_returns(axes, returns, annotations)
            else:
                _scale_details(axes, field, list(bands.values()))
            if field == "greedy_return":
                _draw_kept(axes, annotations, styles)
            steps = _scale_steps(axes, panels)
            page.write(left + 0.125 + width / 2, top + height - 0.2, steps, 8.5, MUTED, ha="center")
            style_chart(axes)
        top += height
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


def _note(curves: Mapping[str, Sequence[Curves]], annotations: Annotations) -> str:
    sentences = {
        "Lines are medians, and bands hold the middle 80% of seeds.": max(map(len, curves.values())) > 1,
        "A star is an earlier policy that a run kept in place of its last.": any(annotations.kept.values()),
        "The gap is left out, since it cannot judge these policies.": annotations.hides_gap,
    }
    return " ".join(sentence for sentence, applies in sentences.items() if applies)


def _key_places(names: Sequence[str], width: float) -> list[tuple[float, float, str]]:
    """Left, top and text of each name, in as many columns as the longest leaves room for."""
    pitch = 0.75 + 0.078 * max(map(len, names), default=0)
    columns = max(1, int(width / pitch))
    return [
        (number % columns * pitch, number // columns * _KEY_LINE, "".join(wrap(name, 9, width - 0.5, 1)))
        for number, name in enumerate(names)
    ]


def _draw_band(axes: Axes, band: Band, style: dict[str, Any], opacity: float) -> None:
    lone = len(band.steps) == 1
    if np.any(band.low < band.high):
        edge = 5 if lone else 0
        axes.fill_between(
            band.steps, band.low, band.high, color=style["color"], alpha=opacity, linewidth=edge
        )
    axes.plot(band.steps, band.median, linewidth=1.6, marker="o", markevery=[-1], markersize=5, **style)


def _draw_kept(axes: Axes, annotations: Annotations, styles: Mapping[str, Mapping[str, Any]]) -> None:
    for label, kept in annotations.kept.items():
        if kept:
            steps, returns = np.transpose(kept)
            colour = styles[label]["color"]
            axes.scatter(steps, returns, 240, color=colour, marker="*", edgecolors=PAPER, zorder=3)


def _halfway_step(band: Band) -> float:
    """The step at which a line is halfway up; its last, if it never rises."""
    has_risen = band.median > (band.median[0] + band.median.max()) / 2
    return float(band.steps[has_risen.argmax() if has_risen.any() else -1])


def _scale_steps(axes: Axes, panels: Mapping[str, Mapping[str, Band]]) -> str:
    """Go logarithmic where one run, or the learning itself, would be a sliver. Returns the caption."""
    bands = [band for panel in panels.values() for band in panel.values()]
    ends = [band.steps[-1] for band in bands]
    returns = panels.get("greedy_return") or panels.get("mean_return") or {}
    earliest = min([*ends, *map(_halfway_step, returns.values())])
    if earliest > 0 and (max(ends) > 4 * min(ends) or max(ends) > 5 * earliest):
        first = min(band.steps[band.steps > 0][0] for band in bands)
        axes.set_xscale("log")
        axes.set_xlim(max(first, earliest / 40) / 1.1, max(ends) * 1.2)
        axes.xaxis.set_major_locator(log_ticks(*axes.get_xlim()))
        return "steps (log scale)"
    axes.set_xlim(0, max(*ends, 1) * 1.02)
    axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10], integer=True))
    return "steps"


def _y_range(bands: Sequence[Band]) -> tuple[float, float]:
    """The lowest and highest to show. A brief spike runs off the panel, or it would flatten all else."""
    usual = [
        height
        for band in bands
        for height in (band.median[0], band.median[-1], *np.quantile(band.median, [0.1, 0.9]))
    ]
    room = max(usual) - min(usual) or np.inf
    low, high = min(band.low.min() for band in bands), max(band.high.max() for band in bands)
    return max(low, min(usual) - room), min(high, max(usual) + room)


def _scale_returns(axes: Axes, bands: Sequence[Band], annotations: Annotations) -> None:
    """Both returns get one scale, so that the cost of exploring can be read off."""
    heights = [*_y_range(bands), *(height for kept in annotations.kept.values() for _, height in kept)]
    if annotations.optimum is not None:
        heights.append(annotations.optimum)
        axes.axhline(annotations.optimum, color=MUTED, linewidth=0.8, linestyle=(0, (2, 2)), zorder=1.5)
        axes.text(
            0.01,
            annotations.optimum,
            "best possible",
            size=8,
            color=MUTED,
            va="bottom",
            transform=axes.get_yaxis_transform(),
        )
    low, high = min(heights), max(heights)
    margin = 0.08 * (high - low or abs(high) or 1)
    axes.set_ylim(low - margin / 2, high + margin)
    axes.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 2.5, 5, 10]))


def _scale_details(axes: Axes, field: str, bands: Sequence[Band]) -> None:
    medians = np.concatenate([band.median for band in bands])
    positive = medians[medians > 0]
    if field == "loss" and len(positive) and positive.max() > 30 * positive.min():
        top = max(band.high.max() for band in bands)
        axes.set_yscale("log")
        axes.set_ylim(max(positive.min(), min(top, 1) * 1e-8) / 2, top * 2)
        axes.yaxis.set_major_locator(log_ticks(*axes.get_ylim()))
        return
    axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 2.5, 5, 10]))
    top = _y_range(bands)[1]
    top = top if top > 1e-6 and field != "epsilon" else 1  # Rounding error is not worth a scale.
    axes.set_ylim(-0.04 * top, 1.04 * top)
