"""A titled figure on which things are placed in inches."""

import textwrap
from typing import Any

from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.text import Text

from valuelab.views.drawing.fonts import families_for
from valuelab.views.drawing.formats import png
from valuelab.views.drawing.style import INK, MUTED, PAPER

DPI = 130
MARGIN = 0.4  # Inches, like every length on a page.

_WIDEST_LETTER = 0.62 / 72  # Inches a point of font size, with room for a line of capitals and digits.


class Page(Figure):
    """A figure with a heading, and below it a body that is laid out in inches from its top left.

    Placing things by arithmetic is several times quicker than Matplotlib's layout engines.
    """

    def __init__(self, width: float, height: float, title: str, subtitle: str = "") -> None:
        heading = [
            (wrap(text, size, width), size, colour)
            for text, size, colour in ((title, 14, INK), (subtitle, 9.5, MUTED))
        ]
        tops = [0.3]
        for lines, size, _ in heading:
            tops.append(tops[-1] + (len(lines) * size * 1.25 / 72 + 0.07 if lines else 0))
        self._top = tops[-1] + 0.12
        size_inches = width + 2 * MARGIN, self._top + height + 0.3
        super().__init__(size_inches, DPI, facecolor=PAPER)
        self.set_layout_engine("none")
        FigureCanvasAgg(self)
        for (lines, size, colour), top in zip(heading, tops, strict=False):
            self.write(0, top - self._top, "\n".join(lines), size, colour, va="top")
        self.overlay = self.panel(0, 0, width, height)  # For shapes that are placed in inches.
        self.overlay.set(xlim=(0, width), ylim=(height, 0), navigate=False, zorder=1)
        self.overlay.set_axis_off()

    def panel(self, left: float, top: float, width: float, height: float) -> Axes:
        box = *self._place(left, top + height), width / self.get_figwidth(), height / self.get_figheight()
        return self.add_axes(box, facecolor=PAPER)

    def write(
        self, left: float, top: float, text: str, size: float = 9, colour: str = INK, **options: Any
    ) -> Text:
        """Set text as given, in fonts that have its letters. A dollar sign never starts a formula."""
        options.setdefault("va", "center")
        x, y = self._place(left, top)
        options.setdefault("family", families_for(text))
        return self.text(x, y, text, fontsize=size, color=colour, parse_math=False, usetex=False, **options)

    def _place(self, left: float, top: float) -> tuple[float, float]:
        return (MARGIN + left) / self.get_figwidth(), 1 - (self._top + top) / self.get_figheight()

    def _repr_png_(self) -> bytes:
        """Lets a notebook show the figure, though pyplot has never heard of it."""
        return png(self)


def wrap(text: str, size: float, width: float, max_lines: int = 3) -> list[str]:
    """Break text of this font size into lines that fit a width in inches."""
    letters = int(width / (size * _WIDEST_LETTER))
    return textwrap.wrap(text, letters, max_lines=max_lines, placeholder=" …")
