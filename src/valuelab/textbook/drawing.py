"""A result as one picture: rows of boards and charts."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from valuelab.arrays import Floats
from valuelab.envs.textbook.worlds import WORLDS
from valuelab.maze.layout import MOVES
from valuelab.textbook.result import Board, Chart, Replication
from valuelab.views.drawing.board import GUTTER, Scale, add_board, cell_colours, draw_landmarks
from valuelab.views.drawing.page import Page
from valuelab.views.drawing.shapes import arrow, centres, stamp, stamp_text
from valuelab.views.drawing.style import COLOURS, DASHES, HEAT, INK, MUTED, short_number, style_chart

# Inches.
_CHART = 5.4, 3.7
_CAPTION, _KEY, _GAP, _LEAST_WIDTH = 0.3, 0.3, 0.25, 6.2
_BOARDS_WIDTH, _LARGEST_CELL = 10, 0.7


def draw(result: Replication, title: str) -> Figure:
    panels = [panel for row in result.rows for panel in row]
    values = [panel.values for panel in panels if isinstance(panel, Board) and panel.values is not None]
    shades = Normalize(float(np.nanmin(values)), float(np.nanmax(values))) if values else Normalize()
    sizes = [np.array([_size(panel, len(row)) for panel in row]) + _GAP for row in result.rows]
    width, height = max(row[:, 0].sum() for row in sizes), sum(row[:, 1].max() for row in sizes)
    page, top = Page(max(width - _GAP, _LEAST_WIDTH), height - _GAP, title, result.setting), 0.0
    for row, row_sizes in zip(result.rows, sizes, strict=True):
        for panel, left in zip(row, row_sizes[:, 0].cumsum() - row_sizes[:, 0], strict=True):
            if isinstance(panel, Chart):
                _draw_chart(page, left, top, panel)
            else:
                _draw_board(page, left, top, panel, _scale(panel, len(row)), shades)
        top += row_sizes[:, 1].max()
    return page


def _scale(board: Board, in_row: int) -> Scale:
    rows, cols = WORLDS[board.env].letters.shape
    cell = min(_BOARDS_WIDTH / in_row / cols, _LARGEST_CELL, 2.8 / rows if board.routes else np.inf)
    return Scale.fit((rows, cols), usual=cell * max(rows, cols), legible=0, largest=np.inf)


def _size(panel: Board | Chart, in_row: int) -> tuple[float, float]:
    if isinstance(panel, Chart):
        return _CHART
    scale = _scale(panel, in_row)
    extras = _KEY * (bool(panel.routes) + bool(panel.under_columns))
    return GUTTER + scale.width, _CAPTION + GUTTER + scale.height + extras


def _draw_key(page: Page, left: float, top: float, names: Sequence[str]) -> None:
    for name, colour, dashes in zip(names, COLOURS, DASHES, strict=False):
        page.overlay.plot([left, left + 0.3], [top] * 2, color=colour, linestyle=dashes, linewidth=1.8)
        page.write(left + 0.38, top, name)
        left += 0.6 + 0.068 * len(name)


def _draw_chart(page: Page, left: float, top: float, chart: Chart) -> None:
    left, (width, height) = left + 0.4, (_CHART[0] - 0.55, _CHART[1] - _CAPTION - _KEY - 0.5)
    page.write(left, top + _CAPTION / 2, chart.caption, 10.5)
    _draw_key(page, left, top + _CAPTION + _KEY / 3, list(chart.lines))
    page.write(left + width / 2, top + _CHART[1] - 0.15, chart.across, 8.5, MUTED, ha="center")
    axes = page.panel(left, top + _CAPTION + _KEY, width, height)
    for seeds, colour, dashes in zip(chart.lines.values(), COLOURS, DASHES, strict=False):
        axes.plot(chart.x, seeds.mean(axis=0), color=colour, linestyle=dashes, linewidth=1.6)
    if chart.level:
        name, level = chart.level
        axes.axhline(level, color=MUTED, linewidth=0.8)
        axes.annotate(name, (0, level), (3, -2), textcoords="offset points", va="top", size=8, color=MUTED)
    axes.set(xlim=(0, chart.x[-1]), ylim=chart.limits)
    axes.yaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 2.5, 5, 10]))
    style_chart(axes)


def _draw_board(page: Page, left: float, top: float, board: Board, scale: Scale, shades: Normalize) -> None:
    letters = WORLDS[board.env].letters
    page.write(left + GUTTER, top + _CAPTION / 2, board.caption, 10.5)
    top += _CAPTION
    if board.routes:
        _draw_key(page, left + GUTTER, top + _KEY / 3, list(board.routes))
        top += _KEY
    values = np.full(letters.shape, np.nan) if board.values is None else board.values
    pixels, known = cell_colours(letters), ~np.isnan(values)
    pixels[known] = HEAT(shades(values[known]), bytes=True) if known.any() else 0
    axes = add_board(page, left, top, scale, pixels)
    draw_landmarks(axes, letters, scale, make_room=True)
    size = min(0.26, 0.16 / scale.cell)
    stamp_text(axes, [short_number(value) for value in values[known]], centres(known), size, INK)
    if board.action_values is not None:
        _draw_best_actions(axes, board.action_values)
    for number, cells in enumerate(board.routes.values()):
        rows, cols = np.divmod(cells, letters.shape[1])
        apart = 0.16 * (number - (len(board.routes) - 1) / 2)  # Routes that share a cell both show.
        axes.plot(cols + apart, rows + apart, c=COLOURS[number], ls=DASHES[number], lw=2.2, zorder=0.9)
    below = [(col, len(letters) - 0.15) for col in range(len(board.under_columns))]
    stamp_text(axes, board.under_columns, below, 0.32, INK)


def _draw_best_actions(axes: Axes, action_values: Floats) -> None:
    is_best = action_values >= np.fmax.reduce(action_values, axis=-1, keepdims=True) - 1e-5
    for action, move in enumerate(np.array(MOVES)):
        shift = np.where(is_best.sum(axis=-1)[is_best[..., action]] > 1, 0.2, 0)[:, None] * move[::-1]
        stamp(axes, arrow(move), centres(is_best[..., action]) + shift, INK)
