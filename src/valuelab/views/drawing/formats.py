"""A figure as the contents of a file."""

import io
import warnings
from typing import Literal

from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from valuelab.views.drawing.fonts import without_boxes

Format = Literal["png", "svg", "pdf"]


def png(figure: Figure) -> bytes:
    return encoded(figure, "png")


def encoded(figure: Figure, kind: Format) -> bytes:
    file = io.BytesIO()
    with warnings.catch_warnings(), without_boxes(figure):
        warnings.filterwarnings("ignore", "Glyph .* missing")  # In a panel, a box stands in for it.
        if kind == "png":
            FigureCanvasAgg(figure).print_png(file, pil_kwargs={"compress_level": 3})
        else:
            figure.savefig(file, format=kind)
    return file.getvalue()
