"""Every seed's score as a dot, under its agent's interquartile mean and interval."""

import math

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from valuelab.experiments.summary.standings import Standings
from valuelab.views.drawing.page import Page, wrap
from valuelab.views.drawing.style import INK, MUTED, style_chart

_WIDTH, _ROW, _NAMES, _FAILURES = 9.4, 0.55, 2.0, 0.9  # Inches.
_DOT = "#5b9fd0"


def plot_scores(standings: Standings, environment: str) -> Figure:
    rows = [row for row in standings.rows if row.environment == environment]
    is_gap, height = standings.measure == "gap", len(rows) * _ROW
    note = "A dot is a seed. The diamond is their interquartile mean, and the bar its 95% interval."
    page = Page(_WIDTH, height + 0.5, f"Final scores on {environment}", note)
    width = _WIDTH - _NAMES - _FAILURES
    axes = page.panel(_NAMES, 0, width, height)
    for place, row in enumerate(rows):
        middle = (place + 0.5) * _ROW
        page.write(0, middle, "\n".join(wrap(row.agent, 10, _NAMES - 0.1, 2)), 10)
        page.write(_WIDTH, middle, f"{row.failed:,} failed" if row.failed else "", 9, MUTED, ha="right")
        grades = [one.grade for one in standings.tables[environment][row.agent] if not one.failure]
        scores = np.array([grade.gap if is_gap else grade.mean_return for grade in grades], float)
        spread = np.linspace(-0.34, 0.34, len(scores) + 2)[1:-1]
        axes.plot(scores, place + spread, "o", color=_DOT, markersize=5, alpha=0.6, markeredgewidth=0)
        value, low, high = row.gap if is_gap else row.mean_return
        if math.isfinite(value):
            # An end that rests on failed runs is beyond any score, so the bar stops at the worst.
            ends = np.clip([low, high], scores.min(), scores.max())
            axes.plot(ends, [place] * 2, color=INK, linewidth=2)
            axes.plot(value, place, "D", color=INK, markersize=7, markeredgecolor="white")
    if is_gap:
        largest = max(axes.dataLim.xmax, 0) or 1
        axes.set_xlim(-0.03 * largest, 1.03 * largest)
    axes.set(ylim=(len(rows) - 0.5, -0.5), yticks=[])
    axes.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    style_chart(axes)
    caption = "gap to optimal (lower is better)" if is_gap else "return (higher is better)"
    page.write(_NAMES + width / 2, height + 0.4, caption, 8.5, MUTED, ha="center")
    return page
