"""A grid on a page: how large to draw it, its coordinates, and its walls, hell, badges, starts and goals."""

from typing import NamedTuple, Self

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.colors import to_rgba_array
from matplotlib.image import AxesImage
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import Affine2D
from numpy.typing import NDArray

from valuelab.arrays import Ints
from valuelab.maze.cells import CELLS
from valuelab.maze.layout import BADGE, GOAL, HELL, START
from valuelab.views.drawing.page import DPI, Page
from valuelab.views.drawing.shapes import (
    centres,
    diamond,
    square,
    stamp,
    stamp_outline,
    stamp_text,
    star,
    strokes,
)
from valuelab.views.drawing.style import INK, MUTED, PAPER

Letters = NDArray[np.uint8]  # [row, col]
Pixels = NDArray[np.uint8]  # [row, col, RGBA]

GUTTER = 0.3  # Inches above and to the left of a board, for its coordinates.
FLOOR_COLOUR = "#faf9f5"
GOLD = "#fad564"

_GRID_LINE = "#4d566626"
_SMALLEST_SHAPE = 0.065  # Inches. A smaller cell is only a colour.
_THINNEST_BOARD = 0.2
_MOST_PIXELS = 2000
_MOST_MARKERS = 300  # More landmarks than this would bury a board of tiny cells.
_CROSS = strokes((-0.17, -0.17, 0.17, 0.17), (-0.17, 0.17, 0.17, -0.17))


class Scale(NamedTuple):
    """A board's size in inches."""

    cell: float
    width: float
    height: float

    @classmethod
    def fit(cls, shape: tuple[int, ...], usual: float, legible: float, largest: float) -> Self:
        """Fit the longer side to `usual`, or grow up to `largest` if that keeps a cell `legible`."""
        side = max(shape)
        cell = min(max(usual / side, legible), 0.85) if side * legible <= largest else largest / side
        if cell * DPI >= 2:
            cell = round(cell * DPI) / DPI  # Whole pixels keep the cells alike.
        thinnest = _THINNEST_BOARD if cell < _SMALLEST_SHAPE else 0
        return cls(cell, *(max(cell * count, thinnest) for count in reversed(shape)))

    @property
    def detailed(self) -> bool:
        return self.cell >= _SMALLEST_SHAPE

    def points(self, cells: float) -> float:
        """A line width, from a share of a cell."""
        return cells * self.cell * 72


def rgba(colour: str) -> Pixels:
    return np.asarray(np.round(to_rgba_array(colour)[0] * 255), np.uint8)


def cell_colours(letters: Letters) -> Pixels:
    """The colour of each cell of the bare grid."""
    palette = np.zeros((256, 4), np.uint8)
    for kind in CELLS:
        palette[kind.code] = rgba(kind.colour or FLOOR_COLOUR)
    return palette[letters]


def add_board(page: Page, left: float, top: float, scale: Scale, pixels: Pixels) -> Axes:
    """A numbered grid of coloured cells, in which the cell (row, col) is centred on x = col, y = row."""
    rows, cols = pixels.shape[:2]
    axes = page.panel(left + GUTTER, top + GUTTER, scale.width, scale.height)
    axes.set_axis_off()
    extent = -0.5, cols - 0.5, rows - 0.5, -0.5
    if scale.cell * DPI >= 2:
        axes.add_image(_SharpImage(axes, extent=extent, origin="upper", data=pixels))
        axes.set(xlim=extent[:2], ylim=extent[2:])
    else:
        sampled = pixels[:: -(-rows // _MOST_PIXELS), :: -(-cols // _MOST_PIXELS)]
        axes.imshow(sampled, extent=extent, origin="upper", aspect="auto", interpolation="auto")
    axes.set_autoscale_on(False)
    if scale.cell > 0.14:
        across = [(0, y, cols, y) for y in range(rows + 1)]
        down = [(x, 0, x, rows) for x in range(cols + 1)]
        stamp_outline(axes, strokes(*across, *down), [(-0.5, -0.5)], _GRID_LINE, 72 / DPI, snap=True)
    _draw_coordinates(page, left, top, scale, rows, cols)
    return axes


class _SharpImage(AxesImage):
    """Each cell as a block of its colour. Matplotlib's own resampling takes several times as long."""

    def make_image(
        self, renderer: RendererBase, magnification: float = 1.0, unsampled: bool = False
    ) -> tuple[Pixels, float, float, Affine2D]:
        axes = self.axes
        left, bottom, right, top = np.floor(np.multiply(axes.bbox.extents, magnification) + 0.5).astype(int)
        rows, cols = _cells_along(axes.get_ylim(), top - bottom), _cells_along(axes.get_xlim(), right - left)
        pixels = np.asarray(self.get_array()).take(cols, axis=1, mode="clip").take(rows, axis=0, mode="clip")
        return pixels, left / magnification, bottom / magnification, Affine2D()


def _cells_along(limits: tuple[float, float], pixels: int) -> Ints:
    """The row or column under the middle of each pixel."""
    return np.rint(np.interp(np.arange(pixels) + 0.5, (0, pixels), limits)).astype(int)


def _draw_coordinates(page: Page, left: float, top: float, scale: Scale, rows: int, cols: int) -> None:
    xs, ys = _ticks(cols, scale.width), _ticks(rows, scale.height)
    at = [(left + GUTTER + (x + 0.5) * scale.width / cols, top + GUTTER - 0.11) for x in xs]
    at += [
        (left + GUTTER - 0.07 - 0.035 * len(str(y)), top + GUTTER + (y + 0.5) * scale.height / rows)
        for y in ys
    ]
    stamp_text(page.overlay, [str(tick) for tick in xs + ys], at, 0.1, MUTED)


def _ticks(count: int, inches: float) -> list[int]:
    room = max(1, min(20, int(inches / (0.12 + 0.08 * len(str(count))))))
    ticks = MaxNLocator(room, steps=[1, 2, 5, 10], integer=True).tick_values(0, count)
    return sorted({int(tick) for tick in ticks if 0 <= tick < count})


def draw_landmarks(
    axes: Axes, letters: Letters, scale: Scale, make_room: bool = False, spacing: float = 1
) -> None:
    """Tell the special cells apart by shape. With `make_room`, a badge leaves its middle free."""
    start, badge, hell, goal = (centres(letters == letter) * spacing for letter in (START, BADGE, HELL, GOAL))
    if not scale.detailed:
        for at, marker, size, fill in (
            (badge, "D", 5, GOLD),
            (start, "s", 6, PAPER),
            (goal, "*", 13, cell_colours(np.array(GOAL)) / 255),
        ):
            if len(at) <= _MOST_MARKERS:
                axes.plot(*at.T, marker, ms=size, mfc=fill, mec=INK, mew=0.7, clip_on=False, zorder=3)
        return
    stamp_outline(axes, _CROSS, hell, PAPER, scale.points(0.08), capstyle="round")
    stamp(axes, star(0.38), goal + np.array([0, 0.03]), PAPER)
    stamp_outline(axes, square(0.47), start, INK, max(scale.points(0.045), 1.2), joinstyle="miter")
    radius, offset = (0.14, np.array([0.31, -0.31])) if make_room else (0.45, np.zeros(2))
    stamp(axes, diamond(radius), badge + offset, GOLD, edgecolor="#a87b0a", linewidth=0.6)
    if scale.cell > 0.25:
        stamp_text(axes, ["S"] * len(start), start - 0.3, 0.23, INK)
