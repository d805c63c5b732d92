"""A grid on a page: how large to draw it, its coordinates, its kinds of cell, and a maze's enemies."""

from typing import NamedTuple, Self

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.colors import to_rgba_array
from matplotlib.image import AxesImage
from matplotlib.path import Path
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import Affine2D
from numpy.typing import NDArray

from valuelab.arrays import Bools, Floats, Ints
from valuelab.maze.cells import CELLS
from valuelab.maze.layout import BADGE, DOOR, FLOOR, GOAL, HELL, KEY, MUD, START
from valuelab.mdp.policy_map import PolicyMap
from valuelab.views.drawing.page import DPI, Page
from valuelab.views.drawing.shapes import (
    centres,
    diamond,
    disc,
    polygon,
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
ENEMY = "#d6336c"

_GRID_LINE = "#4d566626"
_SMALLEST_SHAPE = 0.065  # Inches. A smaller cell is only a colour.
_THINNEST_BOARD = 0.2
_MOST_PIXELS = 2000
_MOST_MARKERS = 300  # More landmarks than this would bury a board of tiny cells.
_CROSS = strokes((-0.17, -0.17, 0.17, 0.17), (-0.17, 0.17, 0.17, -0.17))
_OAK = "#7d4c20"
_KEY = Path.make_compound_path(
    disc(0.15).transformed(Affine2D().translate(-0.22, 0)),
    strokes((-0.07, 0, 0.38, 0), (0.36, 0, 0.36, 0.17), (0.21, 0, 0.21, 0.13)),
)
_ARCH = polygon((-0.4, 0.46), (-0.4, -0.2), (-0.2, -0.42), (0.2, -0.42), (0.4, -0.2), (0.4, 0.46))
_RIPPLES = strokes((-0.38, -0.36, -0.12, -0.36), (0.12, 0.36, 0.38, 0.36))
_SMALL = Affine2D().scale(0.45).translate(0.25, -0.33)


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


def letters_of(board: PolicyMap) -> Letters:
    """The grid as it stands on this board: keys are gone once one is held."""
    letters = board.grid.letters
    return np.where(letters == KEY, FLOOR, letters).astype(np.uint8) if board.stage.key else letters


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
    """Tell the special cells apart by shape. With `make_room`, a badge or key leaves its middle free."""
    start, badge, hell, goal = (centres(letters == letter) * spacing for letter in (START, BADGE, HELL, GOAL))
    key, door, mud = (centres(letters == letter) * spacing for letter in (KEY, DOOR, MUD))
    if not scale.detailed:
        for at, marker, size, fill in (
            (badge, "D", 5, GOLD),
            (key, "P", 7, GOLD),
            (door, "s", 5, _OAK),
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
    stamp_outline(axes, _ARCH, door, _OAK, scale.points(0.06))
    stamp_outline(axes, _RIPPLES, mud, _OAK, scale.points(0.04), capstyle="round")
    shape, width = (_KEY.transformed(_SMALL), 0.5) if make_room else (_KEY, 1)
    for colour, thickness in ((_OAK, 0.13), (GOLD, 0.07)):
        stamp_outline(axes, shape, key, colour, scale.points(thickness * width), capstyle="round")
    if scale.cell > 0.25:
        stamp_text(axes, ["S"] * len(start), start - 0.3, 0.23, INK)


def enemy_cells(board: PolicyMap) -> Bools:
    """[row, col]: whether an enemy is there at the board's phase."""
    cells = np.zeros(board.action.shape, bool)
    if board.grid.stages and board.stage.phase is not None:
        cells.flat[board.grid.stages.enemies[board.stage.phase]] = True
    return cells


def draw_patrols(axes: Axes, board: PolicyMap, scale: Scale, with_tracks: bool = True) -> None:
    """Each enemy where it is at the board's phase. With its track, it makes room for a route's arrows."""
    if board.grid.stages is None or board.stage.phase is None:
        return
    rows, cols = np.divmod(board.grid.stages.enemies, board.grid.letters.shape[1])
    places = np.stack([cols, rows], axis=-1).astype(float)  # [phase, enemy, x and y]
    if with_tracks:
        steps = np.concatenate([places, np.roll(places, -1, axis=0)], axis=-1).reshape(-1, 4)
        track = strokes(*np.unique(steps, axis=0))
        stamp_outline(axes, track, (0, 0), ENEMY + "38", max(scale.points(0.16), 1), capstyle="round")
    enemies, crowded = enemy_cells(board), board.on_route & with_tracks & scale.detailed
    draw_enemies(axes, centres(enemies & ~crowded), scale)
    draw_enemies(axes, centres(enemies & crowded) + np.array([-0.3, 0.3]), scale, size=0.55)


def draw_enemies(axes: Axes, at: Floats, scale: Scale, size: float = 1) -> None:
    if scale.detailed:
        stamp(axes, disc(0.34 * size), at, ENEMY, edgecolor=PAPER, linewidth=0.5)
        stamp(axes, disc(0.16 * size), at, PAPER)
        stamp(axes, disc(0.08 * size), at, INK)
    else:
        axes.plot(*at.T, "o", ms=5, mfc=ENEMY, mec=INK, mew=0.7, clip_on=False, zorder=3)
