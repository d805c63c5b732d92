"""A figure as the contents of a file."""

import io
import struct
import warnings
import zlib
from typing import Literal

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL.PngImagePlugin import putchunk

Format = Literal["png", "svg", "pdf"]

_UP_FILTER = 2  # PNG stores each byte less the one above it.


def png(figure: Figure) -> bytes:
    return encoded(figure, "png")


def encoded(figure: Figure, kind: Format) -> bytes:
    file = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # A box stands in for the letter.
        if kind == "png":
            _write_png(figure, file)
        else:
            figure.savefig(file, format=kind)
    return file.getvalue()


def _write_png(figure: Figure, file: io.BytesIO) -> None:
    """Pillow tries every filter on each row, which takes three times as long and makes these no smaller."""
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    pixels = np.asarray(canvas.buffer_rgba())
    height, width, _ = pixels.shape
    rows = np.full((height, 1 + 4 * width), _UP_FILTER, np.uint8)  # A row begins by naming its filter.
    rows[:, 1:] = pixels.reshape(height, -1)
    rows[1:, 1:] -= pixels[:-1].reshape(height - 1, -1)
    per_metre = round(figure.dpi / 0.0254)
    file.write(b"\x89PNG\r\n\x1a\n")
    putchunk(file, b"IHDR", struct.pack(">2I5B", width, height, 8, 6, 0, 0, 0))  # 8-bit RGBA.
    putchunk(file, b"pHYs", struct.pack(">2IB", per_metre, per_metre, 1))
    putchunk(file, b"IDAT", zlib.compress(rows.data, 3))
    putchunk(file, b"IEND")
