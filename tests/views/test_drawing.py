import io
import subprocess
import sys

import matplotlib
import numpy as np
import pytest
from pictures import has_clear_margins, pixels, texts
from PIL import Image

from valuelab.views.drawing.board import Scale, add_board
from valuelab.views.drawing.formats import png
from valuelab.views.drawing.page import Page
from valuelab.views.drawing.style import plain_number


@pytest.mark.parametrize("title", [r"$\nonsense{$ & 50%", "迷路", "runs/2031/Forest_DQN" * 30])
def test_any_title_is_drawn_as_text(title):
    page = Page(5, 1, title)
    assert texts(page)[0][:20] == title[:20]
    assert pixels(page).min() < 100
    assert has_clear_margins(page)


def test_a_letter_is_drawn_in_a_font_that_has_it_or_else_left_out_and_never_as_a_box():
    def drawn(title):
        return png(Page(5, 1, title))

    assert drawn("on \U000e0fff\U000e0ffe") == drawn("on …")  # Unicode has no such letters.
    script_a, script_c = "\U0001d49c", "\U0001d49e"  # In Matplotlib's STIX, and not in its DejaVu Sans.
    assert len({drawn(script_a), drawn(script_c), drawn("…")}) == 3


def test_a_users_matplotlib_settings_neither_matter_nor_change():
    plain = png(Page(5, 1, "Title"))
    theirs = {"figure.autolayout": True, "figure.facecolor": "k", "savefig.dpi": 20, "text.usetex": True}
    with matplotlib.rc_context(theirs):
        before = matplotlib.rcParams.copy()
        assert Page(5, 1, "Title")._repr_png_() == plain
        assert dict.items(matplotlib.rcParams) == dict.items(before)


def test_a_png_holds_what_matplotlib_would_save():
    page, theirs = Page(3, 1, "Title"), io.BytesIO()
    page.panel(0, 0, 3, 1).imshow(np.random.default_rng(0).random((9, 27, 3)))
    page.savefig(theirs, format="png")
    ours, theirs = Image.open(io.BytesIO(png(page))), Image.open(theirs)
    assert (ours.size, ours.info["dpi"], ours.tobytes()) == (
        theirs.size,
        theirs.info["dpi"],
        theirs.tobytes(),
    )


@pytest.mark.parametrize("pixels_a_cell", [2, 7, 18])
def test_each_cell_of_a_board_is_a_block_of_its_colour(pixels_a_cell):
    colours = np.random.default_rng(0).integers(0, 255, (3, 5, 4), np.uint8) | np.uint8([0, 0, 0, 255])
    page, cell = Page(3, 1, ""), pixels_a_cell / 130
    add_board(page, 0, 0, Scale(cell, 5 * cell, 3 * cell), colours)
    image = pixels(page)
    top, left = np.argwhere((image == colours[0, 0, :3]).all(axis=-1))[0]
    blocks = colours[..., :3].repeat(pixels_a_cell, 0).repeat(pixels_a_cell, 1)
    np.testing.assert_equal(image[top : top + blocks.shape[0], left : left + blocks.shape[1]], blocks)


def test_pyplot_is_never_loaded():
    code = (
        "import sys; from valuelab.views import curves, policy, values;"
        "curves.plot_curves({}, '')._repr_png_(); print('matplotlib.pyplot' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"


@pytest.mark.parametrize(
    ("value", "text"),
    [(0, "0"), (0.25, "0.25"), (-2500, "−2.5k"), (3e6, "3M"), (1e-6, "1e−6"), (1e20, "1e20")],
)
def test_plain_number(value, text):
    assert plain_number(value) == text
