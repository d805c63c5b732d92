"""The policy as arrows over the maze, with its routes and a mark on each cell where it goes wrong."""

from collections.abc import Mapping
from typing import NamedTuple, get_args

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from valuelab.arrays import Bools, Floats, Ints
from valuelab.experiments.summary.formatting import counted
from valuelab.maze.cells import CELLS
from valuelab.maze.layout import FLOOR, HELL
from valuelab.mdp.policy_map import Mark, PolicyMap
from valuelab.views.drawing.board import (
    GUTTER,
    Letters,
    Pixels,
    Scale,
    add_board,
    cell_colours,
    draw_enemies,
    draw_landmarks,
    draw_patrols,
    letters_of,
    rgba,
)
from valuelab.views.drawing.page import Page
from valuelab.views.drawing.shapes import arrow, centres, disc, polygon, square, stamp, stamp_outline, strokes
from valuelab.views.drawing.style import INK, MUTED, RULE

_ROUTE = "#9ccbf2"
_ROUTE_ARROW = "#0b3f78"
_FAINT_ARROW = "#b3b8c2"
_AMBER = "#e8890c"

_MARKS: tuple[Mark, ...] = get_args(Mark)
# Later tints cover earlier ones. With no room for shapes, the tints alone differ in lightness.
_TINTS: dict[Mark, str] = {"unvisited": "#e9eaec", "loop": "#e4dcf5", "hell": "#fbdcd3"}
_SMALL_CELL_TINTS: dict[Mark, str] = {
    "suboptimal": "#f6c66b",
    "unvisited": "#dfe1e5",
    "loop": "#8f78cf",
    "hell": "#ee8f78",
}
_CORNER = polygon((0.5, 0.5), (0.12, 0.5), (0.5, 0.12))
_STRIPES = strokes(
    (-0.5, 0.5, 0.5, -0.5), *[(-s / 2, s * d, s * d, -s / 2) for s in (1, -1) for d in (-1 / 6, 1 / 6)]
)

_KEY_WIDTH = 2.4  # Inches, like the four below.
_KEY_LINE = 0.36
_SWATCH = 0.28
_LETTER_WIDTH = 0.07
_CAPTION = 0.25


class _KeyLine(NamedTuple):
    """A line of the key: a sample cell and what it means."""

    label: str
    letter: int = FLOOR
    mark: Mark | None = None
    colour: str = INK
    is_enemy: bool = False


def plot_policy(policy_map: PolicyMap, title: str, subtitle: str, failure: str) -> Figure:
    """Draw an arrow in each cell, the routes from the starts, the marks, and a key that counts them.

    `failure` is the task's phrase for what a policy does when it loses.
    """
    boards, (rows, cols) = policy_map.boards, policy_map.grid.letters.shape
    scale = Scale.fit((rows, cols), usual=5.4, legible=0.2, largest=11.5 if len(boards) == 1 else 9)
    legend, counts = _legend(policy_map, scale, failure), _mark_counts(policy_map, failure)
    is_wide, caption = scale.width > 1.6 * scale.height, _CAPTION * bool(str(policy_map.stage))
    across, down = GUTTER + max(scale.width, 10 * caption), caption + GUTTER + scale.height
    corners = [(0, n * (down + 0.2)) if is_wide else (n * (across + 0.2), 0) for n in range(len(boards))]
    right, bottom = corners[-1][0] + across, corners[-1][1] + down
    if is_wide:  # The key goes under a wide board, and beside any other.
        legend_at, counts_at = (GUTTER, bottom + 0.3), (GUTTER + _KEY_WIDTH, bottom + 0.3)
    else:
        legend_at, counts_at = (
            (right + 0.35, GUTTER),
            (right + 0.35, GUTTER + (len(legend) + 0.3) * _KEY_LINE),
        )
    height = max(bottom, legend_at[1] + len(legend) * _KEY_LINE, counts_at[1] + (len(counts) + 1) * _KEY_LINE)
    counts_width = max([_KEY_WIDTH, *(_LETTER_WIDTH * len(line.label) + _SWATCH for line in counts)])
    page = Page(max(right, counts_at[0] + counts_width), height, title, subtitle)

    for board, (x, y) in zip(boards, corners, strict=True):
        if caption:
            page.write(x + GUTTER, y + caption / 2, str(board.stage).capitalize(), 11)
        _draw_board(page, x, y + caption, board, scale)

    samples = _draw_key(page, *legend_at, legend, scale)
    _draw_route(samples, np.array([(-0.3, 0), (0.3, 0)]), _sample_scale(scale))
    if policy_map.is_stochastic and scale.detailed:
        stamp(samples, arrow(np.array([0, 1]), bold=False), (0, _KEY_LINE / _SWATCH), MUTED)
    (left, top), both = counts_at, " on both maps" * (len(boards) > 1)
    page.write(left, top + _SWATCH / 2, f"Of {counted(policy_map.cells, 'cell')}{both}", colour=MUTED)
    if counts:
        _draw_key(page, left, top + _KEY_LINE, counts, scale)
    return page


def _draw_board(page: Page, left: float, top: float, board: PolicyMap, scale: Scale) -> None:
    letters = letters_of(board)
    axes = add_board(page, left, top, scale, _tinted(letters, board.marks, scale))
    if scale.detailed:
        _draw_marks(axes, board.marks, scale)
    for route in board.routes:
        _draw_route(axes, _places(route.cells, letters), scale)
    draw_landmarks(axes, letters, scale)
    draw_patrols(axes, board, scale)
    if scale.detailed:
        _draw_arrows(axes, board, scale)


def _places(cells: Ints, letters: Letters) -> Floats:
    rows, cols = np.divmod(cells, letters.shape[1])
    return np.column_stack([cols, rows]).astype(float)


def _tinted(letters: Letters, marks: Mapping[Mark, Bools], scale: Scale) -> Pixels:
    pixels = cell_colours(letters)
    for mark, colour in (_TINTS if scale.detailed else _SMALL_CELL_TINTS).items():
        if mark in marks:
            pixels[marks[mark]] = rgba(colour)
    return pixels


def _draw_marks(axes: Axes, marks: Mapping[Mark, Bools], scale: Scale, spacing: float = 1) -> None:
    at = {mark: centres(marks[mark]) * spacing if mark in marks else np.empty((0, 2)) for mark in _MARKS}
    line = max(scale.points(0.03), 0.45)
    stamp_outline(axes, square(0.4), at["unvisited"], "#9aa1ad", line, linestyle=(0, (1, 1.6)))
    stamp_outline(axes, _STRIPES, at["hell"], "#e99580", line)
    stamp_outline(axes, disc(0.38), at["loop"], "#8f78cf", line)
    stamp(axes, _CORNER, at["suboptimal"], _AMBER)


def _draw_route(axes: Axes, places: Floats, scale: Scale) -> None:
    """A broad line, and a dotted one where the agent is carried off, as from the foot of a cliff."""
    leaps = np.flatnonzero(np.abs(np.diff(places, axis=0)).max(axis=1) > 1)
    colour, width = (_ROUTE, max(scale.points(0.4), 4)) if scale.detailed else (_ROUTE_ARROW, 1.3)
    for lines, thickness, dashes in (
        (np.split(places, leaps + 1), width, "solid"),
        ([places[leap : leap + 2] for leap in leaps], width / 3, (0, (0.01, 1.8))),
    ):
        line = LineCollection(lines, colors=colour, linewidths=thickness, capstyle="round", joinstyle="round")
        line.set(linestyle=dashes, zorder=1, snap=False)
        axes.add_collection(line, autolim=False)


def _draw_arrows(axes: Axes, policy_map: PolicyMap, scale: Scale) -> None:
    grid = policy_map.grid
    taken = np.zeros((grid.letters.size, len(grid.moves)), bool)
    # Among patrols a route crosses each cell at a phase of its own, so its arrows are not this map's.
    for route in policy_map.routes if policy_map.stage.phase is None else ():
        taken[route.cells[:-1], route.actions] = True
    ways = taken.sum(axis=1)
    off_route = (ways == 0).reshape(grid.letters.shape)
    unvisited = policy_map.marks.get("unvisited", np.zeros_like(off_route))
    for action, move in enumerate(grid.moves):
        shape = arrow(move, bold=scale.cell < 0.17)
        chosen = off_route & (policy_map.action == action)
        stamp(axes, shape, centres(chosen & ~unvisited), MUTED)
        stamp(axes, shape, centres(chosen & unvisited), _FAINT_ARROW)
        cells = np.flatnonzero(taken[:, action])
        # Where routes leave a cell by several ways, each arrow moves out towards its own.
        shift = np.outer(ways[cells] > 1, move[::-1]) * 0.22
        stamp(axes, shape, _places(cells, grid.letters) + shift, _ROUTE_ARROW)


def _legend(policy_map: PolicyMap, scale: Scale, failure: str) -> list[_KeyLine]:
    letters, routes, phase = letters_of(policy_map), len(policy_map.routes), policy_map.stage.phase
    route = "route from the start" if routes <= 1 else f"routes from {routes} starts"
    if phase is not None:
        route = f"route{'s' * (routes > 1)}, over all phases"
    entries = [_KeyLine(f"likely {route}" if policy_map.by_chance else route)]
    if policy_map.is_stochastic and scale.detailed:
        entries.append(_KeyLine("likeliest action"))
    names = {kind.code: kind.name for kind in CELLS if kind.code != FLOOR and kind.code in letters}
    if HELL in names and names[HELL] not in failure:  # Holes and cliffs bear that letter too.
        names[HELL] = "hazard"
    entries += [_KeyLine(name, letter) for letter, name in names.items()]
    if phase is not None:
        entries.append(_KeyLine(f"enemy at phase {phase}", is_enemy=True))
    if scale.detailed and any(np.any((letters == FLOOR) & (one.action < 0)) for one in policy_map.boards):
        entries.append(_KeyLine("out of reach"))
    return entries


def _mark_counts(policy_map: PolicyMap, failure: str) -> list[_KeyLine]:
    meanings: dict[Mark, str] = {
        "suboptimal": "likeliest action is suboptimal" if policy_map.is_stochastic else "suboptimal action",
        "loop": "leads into a loop",
        "hell": failure,
        "unvisited": "never visited",
    }
    return [
        _KeyLine(f"{meanings[mark]}: {count:,}", mark=mark, colour=INK if count else MUTED)
        for mark, count in policy_map.counts().items()
    ]


def _sample_scale(board: Scale) -> Scale:
    return board._replace(cell=_SWATCH) if board.detailed else board


def _draw_key(page: Page, left: float, top: float, key: list[_KeyLine], board: Scale) -> Axes:
    """The samples are a column of cells, drawn by the same code as the board."""
    scale, spacing, height = _sample_scale(board), _KEY_LINE / _SWATCH, len(key) * _KEY_LINE
    axes = page.panel(left, top, _SWATCH, height)
    axes.set(xlim=(-0.5, 0.5), ylim=(height / _SWATCH - 0.5, -0.5))
    axes.set_axis_off()

    letters = np.array([[entry.letter] for entry in key], np.uint8)
    marks = {mark: np.array([[entry.mark == mark] for entry in key]) for mark in _MARKS}
    for line, (colour,) in enumerate(_tinted(letters, marks, scale) / 255):
        stamp(axes, square(0.5), (0, line * spacing), colour, edgecolor=RULE, linewidth=0.5)
    if scale.detailed:
        _draw_marks(axes, marks, scale, spacing)
    draw_landmarks(axes, letters, scale, spacing=spacing)
    for line, entry in enumerate(key):
        if entry.is_enemy:
            draw_enemies(axes, np.array([[0, line * spacing]]), scale)
        page.write(left + _SWATCH + 0.12, top + line * _KEY_LINE + _SWATCH / 2, entry.label, 9, entry.colour)
    return axes
