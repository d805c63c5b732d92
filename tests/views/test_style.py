import subprocess
import sys

import matplotlib
import pytest
from pictures import has_clear_margins, pixels, texts

from valuelab.views.style import Page, plain_number, png


@pytest.mark.parametrize("title", [r"$\nonsense{$ & 50%", "迷路", "runs/2031/Forest_DQN" * 30])
def test_any_title_is_drawn_as_text(title):
    page = Page(5, 1, title)
    assert texts(page)[0][:20] == title[:20]
    assert pixels(page).min() < 100
    assert has_clear_margins(page)


def test_a_users_matplotlib_settings_neither_matter_nor_change():
    plain = png(Page(5, 1, "Title"))
    theirs = {"figure.autolayout": True, "figure.facecolor": "k", "savefig.dpi": 20, "text.usetex": True}
    with matplotlib.rc_context(theirs):
        before = matplotlib.rcParams.copy()
        assert Page(5, 1, "Title")._repr_png_() == plain
        assert dict.items(matplotlib.rcParams) == dict.items(before)


def test_pyplot_is_never_loaded():
    code = (
        "import sys; from valuelab.views import curves, policy, style, values;"
        "style.png(curves.plot_curves({}, '')); print('matplotlib.pyplot' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"


@pytest.mark.parametrize(
    ("value", "text"),
    [(0, "0"), (0.25, "0.25"), (-2500, "−2.5k"), (3e6, "3M"), (1e-6, "1e−6"), (1e20, "1e20")],
)
def test_plain_number(value, text):
    assert plain_number(value) == text
