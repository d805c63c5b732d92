"""The policy as arrows over the maze, with its routes and a mark on each cell where it goes wrong."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import NamedTuple, get_args

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.path import Path
from matplotlib.transforms import Affine2D

from valuelab.arrays import Bools, Floats, Ints
from valuelab.experiments.summary.formatting import counted
from valuelab.maze.cells import CELLS
from valuelab.maze.layout import BADGE, FLOOR, HELL, MUD, START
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
    enemy_cells,
    letters_of,
    rgba,
)
from valuelab.views.drawing.page import Page
from valuelab.views.drawing.shapes import (
    arrow,
    centres,
    disc,
    polygon,
    square,
    stamp,
    stamp_outline,
    stamp_text,
    strokes,
)
from valuelab.views.drawing.style import INK, MUTED, PAPER, RULE

_ROUTE = "#9ccbf2"
_ROUTE_ARROW = "#0b3f78"
_FAINT_ARROW = "#b3b8c2"
_AMBER = "#e8890c"
_OUT_OF_REACH = "#bcc1ca"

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
_PAUSE = Path.make_compound_path(
    *(square(1).transformed(Affine2D().scale(0.04, 0.14).translate(x, 0)) for x in (-0.08, 0.08))
)
_SAMPLE_ARROW = arrow(np.array([0, 1]))
_TAG = square(1).transformed(Affine2D().scale(0.27, 0.16))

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
    draw: Callable[[Axes, Floats], None] | None = None  # Adds to the sample, given its (x, y).


def plot_policy(policy_map: PolicyMap, title: str, subtitle: str, failure: str) -> Figure:
    """Draw an arrow in each cell, the routes from the starts, the marks, and a key that counts them.

    `failure` is the task's phrase for what a policy does when it loses.
    """
    boards, (rows, cols) = policy_map.boards, policy_map.grid.letters.shape
    scale = Scale.fit((rows, cols), usual=5.4, legible=0.2, largest=11.5 if len(boards) == 1 else 9)
    legend, counts = _legend(policy_map, scale, failure), _mark_counts(policy_map, failure)
    proviso = "except on the route: there, what the agent does when it passes" * _mixes_phases(policy_map)
    is_wide = scale.width > 1.6 * scale.height
    caption = _CAPTION * (bool(str(policy_map.stage)) + bool(proviso))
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
            page.write(x + GUTTER, y + _CAPTION / 2, str(board.stage).capitalize(), 11)
        if proviso:
            page.write(x + GUTTER, y + 1.4 * _CAPTION, proviso, 9, _ROUTE_ARROW)
        _draw_board(page, x, y + caption, board, scale)

    samples = _draw_key(page, *legend_at, legend, scale)
    _draw_route(samples, np.array([(-0.3, 0), (0.3, 0)]), _sample_scale(scale))
    if _mixes_phases(policy_map) and scale.detailed:
        stamp(samples, _SAMPLE_ARROW, (0, 0), _ROUTE_ARROW)
    (left, top), both = counts_at, " on both maps" * (len(boards) > 1)
    page.write(left, top + _SWATCH / 2, f"Of {counted(policy_map.cells, 'cell')}{both}", colour=MUTED)
    if counts:
        _draw_key(page, left, top + _KEY_LINE, counts, scale)
    return page


def _mixes_phases(board: PolicyMap) -> bool:
    return board.follows_routes and board.stage.phase is not None


def _out_of_reach(board: PolicyMap) -> Bools:
    """[row, col]: open cells with no state, unless an enemy merely stands in one that play can reach."""
    grid, stage = board.grid, board.stage
    cells = np.isin(letters_of(board), (FLOOR, START, MUD, BADGE)) & (board.action < 0)
    if grid.stages:
        has_key = grid.stages.has_key
        reached = grid.cell if has_key is None else grid.cell[has_key == stage.key]
        cells.flat[np.intersect1d(reached, np.flatnonzero(enemy_cells(board)))] = False
    for route in board.routes:
        cells.flat[route.cells] = False
    return cells


def _draw_board(page: Page, left: float, top: float, board: PolicyMap, scale: Scale) -> None:
    letters = letters_of(board)
    pixels = _tinted(letters, board.marks, scale)
    if scale.detailed:
        pixels[_out_of_reach(board)] = rgba(_OUT_OF_REACH)
    axes = add_board(page, left, top, scale, pixels)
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
    grid, crossings, off_route = policy_map.grid, policy_map.crossings, ~policy_map.on_route
    waits = policy_map.stage.waits(grid)
    taken = (crossings > 0) & ~waits
    ways = taken.sum(axis=1)
    unvisited = policy_map.marks.get("unvisited", np.zeros_like(off_route))
    for action, move in enumerate(grid.moves):
        shape = arrow(move, bold=scale.cell < 0.17)
        chosen = off_route & (policy_map.action == action)
        stays = waits[:, action].reshape(chosen.shape)
        for sign, where in ((shape, chosen & ~stays), (_PAUSE, chosen & stays)):
            stamp(axes, sign, centres(where & ~unvisited), MUTED)
            stamp(axes, sign, centres(where & unvisited), _FAINT_ARROW)
        cells = np.flatnonzero(taken[:, action])
        # Where routes leave a cell by several ways, each arrow moves out towards its own.
        shift = np.outer(ways[cells] > 1, move[::-1]) * 0.22
        stamp(axes, shape, _places(cells, grid.letters) + shift, _ROUTE_ARROW)
    steps = (crossings * waits).sum(axis=1)
    corners = _places(np.flatnonzero(steps), grid.letters) + np.array([0.3, -0.4])
    _draw_waits(axes, corners, steps[steps > 0].tolist())


def _draw_waits(axes: Axes, at: Floats, steps: Sequence[int | str], size: float = 1) -> None:
    """A tag with the sign for a pause, and how many steps it lasts."""
    aside = np.array([0.12 * size, 0])
    stamp(axes, _TAG.transformed(Affine2D().scale(size)), at, _ROUTE_ARROW)
    stamp(axes, _PAUSE.transformed(Affine2D().scale(0.65 * size)), at - aside * 1.15, PAPER)
    stamp_text(axes, list(map(str, steps)), at + aside * 0.9, 0.25 * size, PAPER)


def _legend(policy_map: PolicyMap, scale: Scale, failure: str) -> list[_KeyLine]:
    letters, routes, phase = letters_of(policy_map), len(policy_map.routes), policy_map.stage.phase
    route = "route from the start" if routes <= 1 else f"routes from {routes} starts"
    if phase is not None:
        route = f"route{'s' * (routes > 1)}, over all phases"
    at_phase = "" if phase is None else f" at phase {phase}"
    entries = [_KeyLine(f"likely {route}" if policy_map.by_chance else route)]
    if _mixes_phases(policy_map) and scale.detailed:
        entries.append(_KeyLine("route waits n steps here", draw=partial(_draw_waits, steps=["n"], size=1.8)))
    if (policy_map.is_stochastic or at_phase) and scale.detailed:
        action = "likeliest action" if policy_map.is_stochastic else "move"
        entries.append(_KeyLine(action + at_phase, draw=_stamping(_SAMPLE_ARROW, MUTED)))
    if at_phase and scale.detailed:
        entries.append(_KeyLine("wait, by bumping a wall", draw=_stamping(_PAUSE, MUTED)))
    names = {kind.code: kind.name for kind in CELLS if kind.code != FLOOR and kind.code in letters}
    if HELL in names and names[HELL] not in failure:  # Holes and cliffs bear that letter too.
        names[HELL] = "hazard"
    entries += [_KeyLine(name, letter) for letter, name in names.items()]
    if phase is not None:
        entries.append(_KeyLine(f"enemy{at_phase}", draw=partial(draw_enemies, scale=scale)))
    if scale.detailed and any(_out_of_reach(board).any() for board in policy_map.boards):
        entries.append(_KeyLine(f"out of reach{at_phase}", draw=_stamping(square(0.5), _OUT_OF_REACH)))
    return entries


def _stamping(shape: Path, colour: str) -> Callable[[Axes, Floats], None]:
    return lambda axes, at: stamp(axes, shape, at, colour)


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
        if entry.draw:
            entry.draw(axes, np.array([[0, line * spacing]]))
        page.write(left + _SWATCH + 0.12, top + line * _KEY_LINE + _SWATCH / 2, entry.label, 9, entry.colour)
    return axes
