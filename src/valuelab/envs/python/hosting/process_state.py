"""Process-wide state that an environment may use: the global generators, the display and stdout."""

import contextlib
import io
import os
import random
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np

_HEADLESS = {"SDL_VIDEODRIVER": "dummy", "SDL_AUDIODRIVER": "dummy", "MPLBACKEND": "agg"}

os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
os.environ.setdefault("SDL_NO_SIGNAL_HANDLERS", "1")  # Or SDL would swallow a request to terminate.


def seed_globals(seed: int) -> None:
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002


@contextlib.contextmanager
def borrowed_globals() -> Iterator[None]:
    """Whatever happens to the global generators meanwhile, they carry on afterwards as if nothing had."""
    plain, numpy = random.getstate(), np.random.get_state()  # noqa: NPY002
    try:
        yield
    finally:
        random.setstate(plain)
        np.random.set_state(numpy)  # noqa: NPY002


@contextlib.contextmanager
def headless() -> Iterator[None]:
    """A window that opens meanwhile is never seen, and needs no display."""
    before = {name: os.environ.get(name) for name in _HEADLESS}
    os.environ.update(_HEADLESS)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value


class _Nowhere(io.TextIOBase):
    def write(self, text: str) -> int:
        return len(text)


def silenced() -> contextlib.AbstractContextManager[Any]:
    """Drop what is printed meanwhile."""
    nowhere: Any = _Nowhere()
    return contextlib.redirect_stdout(nowhere)


def open_window() -> Any:
    """The surface of PyGame's window, if there is one. This never imports PyGame."""
    pygame = sys.modules.get("pygame")
    return pygame.display.get_surface() if pygame and pygame.display.get_init() else None


def close_unseen_window() -> None:
    pygame = sys.modules.get("pygame")
    if pygame and pygame.display.get_init() and pygame.display.get_driver() == "dummy":
        pygame.display.quit()
