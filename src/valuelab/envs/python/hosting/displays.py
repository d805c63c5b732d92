"""Keeps an environment's plots, window and sounds unseen, and apart from the user's own.

Nothing here imports Matplotlib or PyGame: it deals with them only if someone else has.
"""

import contextlib
import dataclasses
import functools
import os
import sys
import weakref
from collections.abc import Iterator
from typing import Any

from valuelab.environ import variables
from valuelab.envs.python.hosting.inspection import attributes, unwrapped


@dataclasses.dataclass
class _Suspended:
    """What environments had open when they last stopped running. They get it back when they next run."""

    figures: Any = dataclasses.field(default_factory=weakref.WeakValueDictionary)
    window_size: tuple[int, int] | None = None
    mixer_format: tuple[int, int, int] | None = None


_suspended = _Suspended()
_is_headless = False


@contextlib.contextmanager
def headless() -> Iterator[None]:
    """A window or plot that opens meanwhile is never seen, needs no display, and leaves no trace."""
    global _is_headless
    if _is_headless:
        yield
        return
    with _unseen_plots(), _unseen_games():
        _is_headless = True
        try:
            yield
        finally:
            _is_headless = False


@contextlib.contextmanager
def _unseen_plots() -> Iterator[None]:
    """Matplotlib draws with Agg meanwhile. Then the user's figures and backend, or lack of one, return."""
    backend = _backend("rcParams") if "matplotlib" in sys.modules else os.environ.get("MPLBACKEND")
    drawer = getattr(sys.modules.get("matplotlib.pyplot"), "_backend_mod", None)
    users = _swap_figures({})
    _swap_figures(users | dict(_suspended.figures))
    _set_backend("agg", None)
    try:
        with variables(MPLBACKEND="agg"):
            yield
    finally:
        figures = _swap_figures(users).items()
        _suspended.figures.update({number: one for number, one in figures if one is not users.get(number)})
        if "matplotlib" in sys.modules:
            _set_backend(backend or _backend("rcParamsOrig"), drawer)


def _backend(settings: str) -> Any:
    """Reading it in the usual way would choose one."""
    return getattr(sys.modules["matplotlib"], settings)._get("backend")


def _set_backend(backend: Any, drawer: Any) -> None:
    """`matplotlib.use` cannot undo a choice. With no `drawer`, pyplot loads the backend on first use."""
    if matplotlib := sys.modules.get("matplotlib"):
        matplotlib.rcParams._set("backend", backend)
    if pyplot := sys.modules.get("matplotlib.pyplot"):
        vars(pyplot)["_backend_mod"] = drawer


def _swap_figures(figures: dict[int, Any]) -> dict[int, Any]:
    """Make these the figures that pyplot knows, and return those that it knew. None is closed."""
    helpers = sys.modules.get("matplotlib._pylab_helpers")
    known = helpers.Gcf.figs if helpers else {}
    before = dict(known)
    known.clear()
    known.update(figures)
    return before


@contextlib.contextmanager
def _unseen_games() -> Iterator[None]:
    """SDL keeps a driver until it is shut down, so whatever starts with a dummy one is shut down after."""
    had_display, had_mixer = _started("display"), _started("mixer")
    with variables(
        SDL_VIDEODRIVER="dummy",
        SDL_AUDIODRIVER="dummy",
        SDL_NO_SIGNAL_HANDLERS="1",  # Or SDL would swallow a request to terminate.
    ):
        if _suspended.window_size and not had_display:
            sys.modules["pygame.display"].set_mode(_suspended.window_size)
        if _suspended.mixer_format and not had_mixer:
            sys.modules["pygame.mixer"].init(*_suspended.mixer_format)
        try:
            yield
        finally:
            if not had_display:
                _suspended.window_size = _stop_display()
            if not had_mixer:
                _suspended.mixer_format = _stop_mixer()


def close(env: Any) -> None:
    """Closing often shuts PyGame down, and with it a window that later environments would draw in."""
    if open_window() is None:
        with contextlib.suppress(Exception, SystemExit):
            env.close()


def stop_drawing(env: Any, cleanup: contextlib.ExitStack) -> None:
    """An environment that draws at every step, and waits for the next frame, would train at that pace."""
    env = unwrapped(env)
    own = attributes(env)
    if own.get("render_mode") == "human":
        own["render_mode"] = None
        cleanup.callback(own.update, render_mode="human")
    if "render" in own or not hasattr(env, "render"):
        return
    draw, is_only_for_show = env.render, False  # A render() that returns a frame may feed the observation.

    @functools.wraps(draw)
    def render(*arguments: Any, **keywords: Any) -> Any:
        nonlocal is_only_for_show
        frame = None if is_only_for_show else draw(*arguments, **keywords)
        is_only_for_show = frame is None
        return frame

    own["render"] = render
    cleanup.callback(own.pop, "render", None)


def open_window() -> Any:
    """The surface of PyGame's window, if there is one."""
    display = _started("display")
    return display and display.get_surface()


def close_unseen_window() -> None:
    if (display := _started("display")) and display.get_driver() == "dummy":
        _stop_display()


def _started(part: str) -> Any:
    module = sys.modules.get(f"pygame.{part}")
    return module if module and module.get_init() else None


def _stop_display() -> tuple[int, int] | None:
    """Returns the window's size. Its surface is made an ordinary one, since the environment may draw on."""
    if not (display := _started("display")):
        return None
    window = display.get_surface()
    picture = window.copy() if window else sys.modules["pygame"].Surface((1, 1))
    display.quit()
    if window:
        window.__init__(picture.get_size(), 0, picture)
        window.blit(picture, (0, 0))
    return picture.get_size()


def _stop_mixer() -> tuple[int, int, int] | None:
    if not (mixer := _started("mixer")):
        return None
    mixer_format = mixer.get_init()
    mixer.quit()
    return mixer_format
