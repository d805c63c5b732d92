"""Fonts for names in any script. Matplotlib's own has no Japanese, for one, and would draw boxes."""

import contextlib
import functools
import itertools
from collections.abc import Iterator

import matplotlib
from matplotlib import font_manager
from matplotlib.figure import Figure


def families_for(text: str) -> list[str]:
    """The usual fonts, and then others that have any letters which those lack."""
    others = {_family_with(letter) for letter in text if not letter.isascii()}
    return [*matplotlib.rcParams["font.family"], *sorted(filter(None, others))]


@contextlib.contextmanager
def without_boxes(figure: Figure) -> Iterator[None]:
    """While the figure is drawn, "…" stands for letters that no installed font has."""
    originals = {label: label.get_text() for label in figure.texts}
    for label, text in originals.items():
        stretches = itertools.groupby(text, lambda letter: letter.isascii() or bool(_family_with(letter)))
        label.set_text("".join("".join(letters) if has_font else "…" for has_font, letters in stretches))
    try:
        yield
    finally:
        for label, text in originals.items():
            label.set_text(text)


@functools.cache
def _family_with(letter: str) -> str | None:
    """DejaVu Sans comes with Matplotlib, and is tried first. A Last Resort font has only placeholders."""
    fonts = font_manager.fontManager.ttflist
    for font in sorted(fonts, key=lambda font: (font.name != "DejaVu Sans", font.name)):
        if font.style == "normal" and not font.name.replace(" ", "").lstrip(".").startswith("LastResort"):
            with contextlib.suppress(OSError, RuntimeError):  # It may have been removed since it was listed.
                if font_manager.get_font(font.fname).get_char_index(ord(letter)):
                    return font.name
    return None
