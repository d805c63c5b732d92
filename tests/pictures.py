"""Reading a figure back, as its viewer would."""

import io

import numpy as np
from PIL import Image

from valuelab.views.drawing.formats import png


def pixels(figure):
    return np.asarray(Image.open(io.BytesIO(png(figure))).convert("RGB")).astype(int)


def texts(figure):
    return [text.get_text() for text in figure.texts]


def boards(figure):
    return [axes for axes in figure.axes if axes.images]


def cell_pixels(figure, row, col, board=0):
    """The inside of one cell, as drawn."""
    image = pixels(figure)
    corners = boards(figure)[board].transData.transform([(col - 0.5, row - 0.5), (col + 0.5, row + 0.5)])
    (left, top), (right, bottom) = corners.round().astype(int)
    return image[len(image) - top + 2 : len(image) - bottom - 2, left + 2 : right - 2]


def has_clear_margins(figure):
    image = pixels(figure)
    return all((edge == 255).all() for edge in (image[:8], image[-8:], image[:, :8], image[:, -8:]))


def open_field(rows, cols):
    cells = "S" + "." * (rows * cols - 2) + "G"
    return "".join(cells[row * cols : (row + 1) * cols] + "\n" for row in range(rows))
