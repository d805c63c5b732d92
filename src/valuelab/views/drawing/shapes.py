"""Small shapes, a cell being 1 wide with y downwards, and stamping thousands of them as one artist."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.font_manager import FontProperties
from matplotlib.patches import PathPatch
from matplotlib.path import Path
from matplotlib.textpath import TextPath
from matplotlib.transforms import Affine2D
from numpy.typing import ArrayLike

from valuelab.arrays import Bools, Floats, Ints

_FONT = FontProperties(family="DejaVu Sans")


def polygon(*corners: tuple[float, float]) -> Path:
    return Path([*corners, corners[0]], closed=True)


def square(half: float) -> Path:
    return polygon((-half, -half), (half, -half), (half, half), (-half, half))


def diamond(radius: float) -> Path:
    return polygon((0, -radius), (radius, 0), (0, radius), (-radius, 0))


def disc(radius: float) -> Path:
    return Path.arc(0, 360, n=4).transformed(Affine2D().scale(radius))  # Half the points of `Path.circle`.


def star(radius: float) -> Path:
    points = -1j * radius * np.tile([1, 0.46], 5) * np.exp(2j * np.pi * np.arange(10) / 10)
    return polygon(*zip(points.real, points.imag, strict=True))


def strokes(*lines: tuple[float, float, float, float]) -> Path:
    """Separate lines, each given as x, y, x, y."""
    return Path(np.reshape(lines, (-1, 2)), [Path.MOVETO, Path.LINETO] * len(lines))


def arrow(move: Ints, bold: bool = False) -> Path:
    """An arrow along (rows down, cols right), or a dot for staying put. A bold one is all head."""
    down, right = move
    if not (down or right):
        return disc(0.14 if bold else 0.09)
    half = [(-0.22, 0.25), (-0.1, 0)] if bold else [(0.02, 0.14), (0.02, 0.036), (-0.23, 0.036)]
    outline = polygon((0.3 if bold else 0.24, 0), *half, *[(x, -y) for x, y in reversed(half)])
    return outline.transformed(Affine2D().rotate(np.arctan2(down, right)))


def centres(cells: Bools) -> Floats:
    """The (x, y) of each cell that is set."""
    return np.argwhere(cells)[:, ::-1].astype(float)


def stamp(axes: Axes, shape: Path, at: ArrayLike, fill: Any, **look: Any) -> None:
    """Draw a shape at each (x, y). Later calls cover earlier ones."""
    places = np.reshape(at, (-1, 1, 2))
    codes = np.tile(np.asarray(shape.codes), len(places))
    _draw(axes, Path((places + shape.vertices).reshape(-1, 2), codes), facecolor=fill, **look)


def stamp_outline(axes: Axes, shape: Path, at: ArrayLike, colour: str, width: float, **look: Any) -> None:
    """Stamp only the outline of a shape, in a line `width` points wide."""
    stamp(axes, shape, at, "none", edgecolor=colour, linewidth=width, **look)


def stamp_text(axes: Axes, texts: Sequence[str], at: ArrayLike, size: float, colour: str) -> None:
    """Centre a short text on each (x, y). Outlines draw some ten times quicker than Text artists."""
    if glyphs := [_glyphs(text) for text in texts]:
        codes = [np.asarray(one.codes) for one in glyphs]
        vertices = np.concatenate([one.vertices for one in glyphs]) * (size, -size)
        vertices += np.repeat(at, list(map(len, codes)), axis=0)
        _draw(axes, Path(vertices, np.concatenate(codes)), facecolor=colour)


def _draw(axes: Axes, path: Path, **look: Any) -> None:
    """One path for them all: SVG and PDF are written in Python for each path, and in C within one."""
    if len(path):
        usual: dict[str, Any] = {"edgecolor": "none", "joinstyle": "round", "clip_on": False, "snap": False}
        axes.add_artist(PathPatch(path, in_layout=False, **usual | look))


@functools.lru_cache(maxsize=4096)
def _glyphs(text: str) -> Path:
    path = TextPath((0, 0), text, size=1, prop=_FONT, usetex=False)
    x = np.asarray(path.vertices)[path.codes != Path.CLOSEPOLY, 0]
    return path.transformed(Affine2D().translate(-(x.min() + x.max()) / 2, -0.365))
