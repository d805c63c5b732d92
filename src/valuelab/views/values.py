"""Heat maps of values: the learned beside the optimal, and one for each action."""

import math
from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colorbar import Colorbar
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator

from valuelab.arrays import Floats
from valuelab.errors import ValuelabError
from valuelab.maze.layout import FLOOR, GOAL, HELL
from valuelab.mdp.policy_map import PolicyMap
from valuelab.views.drawing.board import (
    GUTTER,
    Scale,
    add_board,
    cell_colours,
    draw_landmarks,
    draw_patrols,
    letters_of,
)
from valuelab.views.drawing.page import Page, wrap
from valuelab.views.drawing.shapes import centres, polygon, stamp, stamp_text
from valuelab.views.drawing.style import HEAT, INK, MUTED, PAPER, plain_number, short_number

_SMALLEST_ANNOTATED = 0.27  # Inches a cell.
_CORNER = polygon((-0.5, 0.5), (-0.5, 0.24), (-0.24, 0.5))
_CAPTION = 0.25
_GAP = 0.25
_BAR = 0.95


class _Panel(NamedTuple):
    name: str
    values: Floats  # [row, col]
    board: PolicyMap

    @property
    def caption(self) -> str:
        return ", ".join(filter(None, [self.name, str(self.board.stage)]))


def plot_values(policy_map: PolicyMap, title: str) -> Figure:
    """Each cell's best action value, learned beside optimal, on one colour scale."""
    panels = [
        _Panel(name, np.fmax.reduce(values, axis=-1), board)
        for board in policy_map.boards
        for name, values in _available_values(board).items()
    ]
    by_name = {name: np.array([one.values for one in panels if one.name == name]) for name, _, _ in panels}
    note = "The value of the best action in each cell."
    page, _ = _heat_maps(policy_map, panels, colour_limits(*by_name.values()), title, note)
    return page


def plot_action_values(policy_map: PolicyMap, title: str) -> Figure:
    """A heat map for each action: of the learned values, or for a bare policy of the optimal ones."""
    name, actions = next(iter(_available_values(policy_map))), policy_map.grid.action_names
    panels = [
        _Panel(way, _available_values(board)[name][..., action], board)
        for board in policy_map.boards
        for action, way in enumerate(actions)
    ]
    values = np.array([panel.values for panel in panels])
    note = f"{name} value of each action."
    annotated = _scale(policy_map, len(panels)).cell >= _SMALLEST_ANNOTATED
    if annotated:
        where = "it is the likeliest" if policy_map.is_stochastic else "the policy takes it"
        note += f" A dark corner shows where {where}."
    page, boards = _heat_maps(policy_map, panels, colour_limits(values), title, note)
    if annotated:
        for number, (axes, panel) in enumerate(zip(boards, panels, strict=True)):
            stamp(axes, _CORNER, centres(panel.board.action == number % len(actions)), INK)
    return page


def colour_limits(values: Floats, reference: Floats | None = None) -> tuple[float, float]:
    """A range that leaves out outliers: those far from the rest, or far from the `reference` ones."""
    low, high = _range_without_outliers(values if reference is None else reference)
    if reference is not None:
        reach = max(high - low, abs(low), abs(high))
        near = values[(values >= low - reach) & (values <= high + reach)]
        if len(near):
            bottom, top = _range_without_outliers(near)
            low, high = min(low, bottom), max(high, top)
    if math.isclose(low, high, rel_tol=1e-4):
        return low - (abs(low) or 1) / 2, high + (abs(high) or 1) / 2
    return low, high


def _range_without_outliers(values: Floats) -> tuple[float, float]:
    """Each value counts once, so that a table still full of its initial value does not set the scale."""
    distinct = np.unique(values[np.isfinite(values)]).astype(float)
    if len(distinct) > 4:
        low, high = np.quantile(distinct, 0.1, method="higher"), np.quantile(distinct, 0.98, method="lower")
        reach = 2 * (high - low)
        distinct = distinct[(distinct >= low - reach) & (distinct <= high + reach)]
    return (distinct[0], distinct[-1]) if len(distinct) else (0, 0)


def _available_values(policy_map: PolicyMap) -> Mapping[str, Floats]:
    both = {"Learned": policy_map.learned_action_values, "Optimal": policy_map.optimal_action_values}
    known = {name: values for name, values in both.items() if values is not None}
    if not known:
        raise ValuelabError(
            "There are no values to draw: the policy has none of its own, and the optimal ones are "
            "not finite. Use a gamma below 1."
        )
    return known


def _scale(policy_map: PolicyMap, panels: int) -> Scale:
    shape = policy_map.action.shape
    largest = 18 / max(2, math.ceil(math.sqrt(panels)))
    if max(shape) * 0.3 > largest:  # No size would leave room for numbers.
        largest *= 0.8
    return Scale.fit(shape, usual=4.4, legible=0.4 if max(shape) <= 15 else 0.3, largest=largest)


def _heat_maps(
    policy_map: PolicyMap,
    panels: Sequence[_Panel],
    limits: tuple[float, float],
    title: str,
    note: str,
) -> tuple[Page, list[Axes]]:
    scale = _scale(policy_map, len(panels))
    across, down = (
        GUTTER + max(scale.width, 3.4 if str(policy_map.stage) else 1) + _GAP,
        _CAPTION + GUTTER + scale.height + _GAP,
    )
    columns = len(panels) // 2 if policy_map.with_key else _columns(len(panels), across / down)
    width, height = columns * across, -(-len(panels) // columns) * down - _GAP
    bar_height = float(np.clip(height - _CAPTION - GUTTER, 1.2, 4.4))
    page = Page(max(width + _BAR, 5), max(height, _CAPTION + GUTTER + bar_height), title, note)

    colours = ScalarMappable(Normalize(*limits), HEAT)
    boards = []
    for number, panel in enumerate(panels):
        left, top = number % columns * across, number // columns * down
        page.write(
            left + GUTTER, top + _CAPTION / 2, "".join(wrap(panel.caption, 11, across - GUTTER, 1)), 11
        )
        boards.append(_heat_map(page, left, top + _CAPTION, scale, panel.board, panel.values, colours))
    _colour_bar(
        page.panel(width, _CAPTION + GUTTER, 0.14, bar_height),
        colours,
        np.array([panel.values for panel in panels]),
    )
    return page, boards


def _columns(panels: int, aspect: float) -> int:
    """How many panels to a row make a page that is well filled and a little wider than tall."""

    def misfit(columns: int) -> float:
        rows = -(-panels // columns)
        return float(abs(np.log(aspect * columns / rows / 1.3)) + (rows * columns - panels) / 3)

    return min(range(1, panels + 1), key=misfit)


def _heat_map(
    page: Page,
    left: float,
    top: float,
    scale: Scale,
    policy_map: PolicyMap,
    values: Floats,
    colours: ScalarMappable,
) -> Axes:
    known = ~np.isnan(values)
    letters = letters_of(policy_map)
    letters = np.where(known & np.isin(letters, (HELL, GOAL)), FLOOR, letters)  # The value matters more.
    shades = np.asarray(colours.norm(values[known].astype(float)))
    pixels = cell_colours(letters)
    pixels[known] = HEAT(shades, bytes=True)
    axes = add_board(page, left, top, scale, pixels)
    annotated = scale.cell >= _SMALLEST_ANNOTATED
    draw_landmarks(axes, letters, scale, make_room=annotated)
    draw_patrols(axes, policy_map, scale, with_tracks=False)
    if annotated:
        size = min(0.28, 0.16 / scale.cell)
        for ink, cells in ((INK, shades <= 1), (PAPER, shades > 1)):
            numbers = [short_number(value) for value in values[known][cells]]
            stamp_text(axes, numbers, centres(known)[cells], size, ink)
    return axes


def _colour_bar(axes: Axes, colours: ScalarMappable, values: Floats) -> None:
    """A pointed end says that some values lie beyond it."""
    low, high = colours.get_clim()
    under, over = bool(np.any(values < np.float64(low))), bool(np.any(values > np.float64(high)))
    extend: Literal["neither", "min", "max", "both"] = (
        ("both" if over else "min") if under else "max" if over else "neither"
    )
    ticks = MaxNLocator(6, steps=[1, 2, 5, 10])
    Colorbar(axes, colours, extend=extend, ticks=ticks, format=FuncFormatter(plain_number))
    axes.spines[:].set_visible(False)
    axes.tick_params(length=0, labelsize=8.5, labelcolor=MUTED)
