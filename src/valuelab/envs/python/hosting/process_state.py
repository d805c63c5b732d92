"""Process-wide state that an environment may use: the global generators, the display and stdout."""

import contextlib
import io
import random
from collections.abc import Iterator
from typing import Any

import numpy as np

from valuelab.envs.python.hosting.displays import close_unseen_window as close_unseen_window
from valuelab.envs.python.hosting.displays import open_window as open_window
from valuelab.envs.python.hosting.displays import unseen_games, unseen_plots

_is_headless = False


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
    """A window or plot that opens meanwhile is never seen, needs no display, and leaves no trace."""
    global _is_headless
    if _is_headless:
        yield
        return
    with unseen_plots(), unseen_games():
        _is_headless = True
        try:
            yield
        finally:
            _is_headless = False


class _Nowhere(io.TextIOBase):
    def write(self, text: str) -> int:
        return len(text)


def silenced() -> contextlib.AbstractContextManager[Any]:
    """Drop what is printed meanwhile."""
    nowhere: Any = _Nowhere()
    return contextlib.redirect_stdout(nowhere)
