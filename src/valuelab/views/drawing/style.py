"""The look that all figures share: colours, chart axes and numbers."""

import re

from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator

PAPER = "#ffffff"
INK = "#222b38"
MUTED = "#667080"
RULE = "#e4e2dc"

# Okabe and Ito's colours for colour-blind readers. With the four dashes, 20 lines all differ.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00")
DASHES = ("solid", (0, (4, 1.5)), (0, (1, 1.2)), (0, (5, 1.3, 1, 1.3)))

# Lightness falls steadily, so the order survives colour blindness and grey print.
_SHADES = "#fffbe3", "#d9efcf", "#a3dad5", "#77b9e3", "#6092dc"
HEAT = LinearSegmentedColormap.from_list("values", _SHADES).with_extremes(under="#fbd5bd", over="#4a55b8")


def style_chart(axes: Axes) -> None:
    """No frame, a pale grid and plain numbers. Call it after setting a scale, which resets the numbers."""
    axes.spines[:].set_visible(False)
    axes.tick_params(length=0, labelsize=8.5, labelcolor=MUTED, pad=4)
    axes.grid(color=RULE, linewidth=0.6)
    axes.set_axisbelow(True)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(FuncFormatter(plain_number))
        axis.set_minor_locator(NullLocator())


def log_ticks(low: float, high: float) -> LogLocator:
    return LogLocator(subs=(1, 2, 5) if high < 100 * low else (1,), numticks=7)


def plain_number(value: float, _position: int | None = None) -> str:
    """A tick label such as 0.25, 40k or 1e−6. Matplotlib's own would start its slow formula parser."""
    for size, suffix in ((1e6, "M"), (1e3, "k")):
        if size <= abs(value) < size * 1000:
            return plain_number(value / size) + suffix
    return typeset(f"{value:.6g}")


def short_number(value: float) -> str:
    """Three figures at most, so that it fits a cell."""
    size = abs(float(value))
    if 0.005 <= size < 9999.5:
        return typeset(f"{value:.{2 if size < 9.995 else 1 if size < 99.95 else 0}f}")
    return typeset(f"{value:.0e}") if size else "0"


def typeset(number: str) -> str:
    """Shorten an exponent and set true minus signs."""
    return re.sub(r"e\+?(-?)0?", r"e\1", number).replace("-", "−")
