"""A sweep's sensitivity curves and heat maps."""

import itertools
from collections.abc import Iterator
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.ticker import MaxNLocator

from valuelab.arrays import Floats
from valuelab.errors import ValuelabError, unknown
from valuelab.experiments.sweep import effects
from valuelab.experiments.sweep.axes import is_numeric
from valuelab.experiments.sweep.effects import Factor
from valuelab.experiments.sweep.outcome import Sweep
from valuelab.experiments.sweep.wording import as_toml
from valuelab.mdp.verdict import figure
from valuelab.views.drawing.page import Page, wrap
from valuelab.views.drawing.style import INK, MUTED, PAPER, log_ticks, plain_number, style_chart, typeset

_MOST_MAPPED = 4  # Factors, which make six pairs.
_MOST_TICKS = 7
_WIDTH, _HEIGHT = 4.7, 3.0  # Of a panel with its labels, in inches.
_BEST, _DOT, _WINNER, _FAILED = "#0072b2", "#9aa3b0", "#d55e00", "#f3d9cb"


def pictures(sweep: Sweep) -> Iterator[tuple[str, Figure]]:
    """The curves, and a heat map for each pair of the factors that matter most."""
    if found := effects.by_effect(sweep.table, effects.factors(sweep.table)):
        yield "sensitivity", plot_sensitivity(sweep)
    for columns, rows in itertools.combinations([factor.name for factor in found[:_MOST_MAPPED]], 2):
        yield f"{columns}-by-{rows}", plot_heat_map(sweep, rows, columns)


def plot_sensitivity(sweep: Sweep) -> Figure:
    found = effects.factors(sweep.table)
    note = (
        "A dot is a combination's score, and a cross one that failed. The line joins the best, "
        "with its 95% interval. The ring marks the winner."
    )
    columns = 2 if len(found) > 1 else 1
    page = Page(
        2 * _WIDTH,
        max(1, -(-len(found) // columns)) * _HEIGHT,
        f"Sensitivity of the {sweep.measure.caption}",
        note,
    )
    for number, factor in enumerate(found):
        left, top = number % columns * _WIDTH, number // columns * _HEIGHT
        width = 2 * _WIDTH / columns - 0.75
        axes = page.panel(left + 0.5, top + 0.1, width, _HEIGHT - 0.85)
        places, scale = _lay_out(axes, factor, width)
        _draw_curve(axes, sweep, factor, places)
        page.write(left + 0.5 + width / 2, top + _HEIGHT - 0.28, factor.name + scale, 10, ha="center")
    return page


def plot_heat_map(sweep: Sweep, rows: str, columns: str) -> Figure:
    found = {factor.name: factor for factor in effects.factors(sweep.table)}
    for name in {rows, columns} - found.keys():
        raise ValuelabError(unknown("varied setting", name, found))
    down, across = found[rows], found[columns]
    losses = effects.best_by_pair(sweep.table, down, across)
    note = (
        "The score in each cell"
        if len(found) == 2 and not sweep.shape.is_search
        else "The best combination in each cell"
    )
    note += ": darker is better. The frame marks the winner."
    names = [_label(members, 1.3) for members in down.bins]
    left = 0.45 + 0.07 * max(len(line) for name in names for line in name.splitlines())
    wide, tall = min(1.3, 7.7 / len(across.bins)), min(0.45, 6 / len(down.bins))
    height = tall * len(down.bins)
    page = Page(2 * _WIDTH, height + 0.85, f"{sweep.measure.name.capitalize()} by {columns} and {rows}", note)
    finite = losses[np.isfinite(losses)]
    least, spread = (finite.min(), np.ptp(finite) or 1) if finite.size else (0, 1)
    for (row, column), loss in np.ndenumerate(losses):
        darkness = 0.9 - 0.85 * float((loss - least) / spread) if np.isfinite(loss) else 0.0
        colour = (
            matplotlib.colormaps["Blues"](darkness) if np.isfinite(loss) else _FAILED if loss > 0 else PAPER
        )
        corner = left + column * wide, height - (row + 1) * tall
        page.overlay.add_patch(Rectangle(corner, wide, tall, facecolor=colour, edgecolor=PAPER, linewidth=2))
        text = "·" if np.isnan(loss) else "failed" if np.isinf(loss) else _score(sweep, float(loss))
        ink = PAPER if darkness > 0.55 else INK
        page.write(corner[0] + wide / 2, corner[1] + tall / 2, text, 9, ink, ha="center", zorder=3)
    winner = sweep.leaders[0].combination
    (first_row, last_row), (first_column, last_column) = down.span_of(winner), across.span_of(winner)
    corner = left + first_column * wide, height - (last_row + 1) * tall
    size = (last_column - first_column + 1) * wide, (last_row - first_row + 1) * tall
    page.overlay.add_patch(
        Rectangle(corner, *size, fill=False, edgecolor=_WINNER, linewidth=2, clip_on=False)
    )
    for row, name in enumerate(names):
        page.write(left - 0.1, height - (row + 0.5) * tall, name, 8.5, MUTED, ha="right")
    for column, members in enumerate(across.bins):
        middle = left + (column + 0.5) * wide
        page.write(middle, height + 0.08, _label(members, wide), 8.5, MUTED, ha="center", va="top")
    page.write(0.05, height / 2, rows, 10, rotation=90, ha="center")
    page.write(left + wide * len(across.bins) / 2, height + 0.6, columns, 10, ha="center")
    return page


def _lay_out(axes: Axes, factor: Factor, width: float) -> tuple[dict[Any, float], str]:
    """Where each value goes along the bottom, and what to add to the caption."""
    levels = list(itertools.chain(*factor.bins))
    axes.yaxis.set_major_locator(MaxNLocator(5))
    if not is_numeric(levels):
        style_chart(axes)
        labels = [_label([level], width / len(levels)) for level in levels]
        axes.set_xticks(range(len(levels)), labels, parse_math=False)
        axes.set_xlim(-0.5, len(levels) - 0.5)
        return {level: place for place, level in enumerate(levels)}, ""
    # The scale is the one on which the values are more evenly spread.
    is_log = levels[0] > 0 and levels[-1] > 7 * levels[0] and max(_gaps(np.log(levels))) < max(_gaps(levels))
    axes.set_xscale("log" if is_log else "linear")
    style_chart(axes)
    if len(levels) <= _MOST_TICKS and min(_gaps(np.log(levels) if is_log else levels)) > 0.08:
        axes.set_xticks(levels)
    else:
        axes.xaxis.set_major_locator(log_ticks(levels[0], levels[-1]) if is_log else MaxNLocator(5))
    return {level: level for level in levels}, " (log scale)" if is_log else ""


def _gaps(positions: Floats | list[float]) -> list[float]:
    """Between neighbours, as shares of the whole."""
    return list(np.diff(positions) / np.ptp(positions))


def _draw_curve(axes: Axes, sweep: Sweep, factor: Factor, places: dict[Any, float]) -> None:
    dots, line, sign, winner = [], [], sweep.measure.sign, sweep.leaders[0].combination
    for place, members in enumerate(factor.bins):
        runs = effects.runs_within(sweep.table, (factor, place))
        at = {
            int(one): places[members[len(members) // 2] if factor.is_rule else factor.values[one]]
            for one in runs.combinations
        }
        dots += [(at[one], loss, one == winner) for one, loss in zip(at, runs.scores, strict=True)]
        best, estimate = runs.best()
        line.append((at[best], *estimate))
    x, loss, is_winner = np.transpose(dots)
    is_failed, is_ringed = np.isinf(loss), (is_winner > 0) & np.isfinite(loss)
    worst = loss[~is_failed].max(initial=-np.inf)
    axes.plot(
        x[~is_failed],
        sign * loss[~is_failed],
        "o",
        color=_DOT,
        markersize=4.5,
        alpha=0.7,
        mew=0,
        rasterized=len(x) > 2000,
    )
    along, middle, low, high = np.transpose(line)
    middle[np.isinf(middle)] = np.nan
    high = np.where(np.isinf(high), worst, high)  # An end that rests on failed runs is beyond any score.
    is_drawn = np.isfinite(middle) & np.isfinite(low)
    axes.vlines(
        along[is_drawn], sign * low[is_drawn], sign * high[is_drawn], color=_BEST, alpha=0.35, linewidth=5
    )
    axes.plot(
        along, sign * middle, "o-" if is_numeric(places) else "o", color=_BEST, linewidth=1.6, markersize=4.5
    )
    axes.plot(x[is_ringed], sign * loss[is_ringed], "o", markersize=11, mfc="none", mec=_WINNER, mew=1.5)
    axes.margins(y=0.12)
    edge = np.full(is_failed.sum(), 0.97 if sign > 0 else 0.03)
    axes.plot(x[is_failed], edge, "x", color=_WINNER, markersize=5, transform=axes.get_xaxis_transform())
    if sign > 0:  # These are read against zero.
        top = axes.get_ylim()[1] if worst > 0 else 1
        axes.set_ylim(-0.06 * top, top)


def _score(sweep: Sweep, loss: float) -> str:
    return typeset(figure(sweep.measure.sign * loss + 0.0, 3)) + sweep.measure.unit


def _label(members: list[Any], width: float) -> str:
    text = as_toml(members[0])
    if is_numeric(members):
        text = " to ".join(dict.fromkeys(plain_number(value) for value in (members[0], members[-1])))
    return "\n".join(wrap(text, 8.5, max(width, 0.3), 2))
