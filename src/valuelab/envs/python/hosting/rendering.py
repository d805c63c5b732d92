"""A user's environment as a source of frames, however it draws."""

import contextlib
import io
import sys
from typing import Any

import numpy as np

from valuelab.arrays import Ints
from valuelab.envs.crash import users_code
from valuelab.envs.python.hosting.displays import close, close_unseen_window, open_window
from valuelab.envs.python.hosting.inspection import accepts, attributes, unwrapped
from valuelab.envs.python.hosting.plain_env import PlainEnv
from valuelab.envs.python.hosting.seeding import borrowed_globals
from valuelab.envs.python.hosting.source import Source
from valuelab.envs.suites import suite_of
from valuelab.errors import ValuelabError

_TEXT_SIZE, _MARGIN = 24, 16


class RenderedEnv(PlainEnv):
    """Gymnasium's API, with frames: the environment's own, or else its window, its plot or its text."""

    render_mode = "rgb_array"

    def __init__(self, source: Source) -> None:
        if not source.is_shared:  # A window that it opened while it was studied can never be seen.
            source = source.reimported()
            close_unseen_window()
        super().__init__(source)

    def render(self) -> Any:
        with self._source.workspace.in_own_folder():
            return self._frame()

    def _open(self) -> None:
        source = self._source
        self._cleanup.enter_context(borrowed_globals())
        with contextlib.ExitStack() as on_failure, source.workspace.in_own_folder():
            on_failure.callback(self.close)
            if not any(self._draws_in(mode) for mode in _modes(source.env)):
                raise ValuelabError(
                    f"{source.name} draws no pictures. Have its render() return an RGB array, "
                    "draw with PyGame or Matplotlib, or print text."
                )
            on_failure.pop_all()
        env = self._env.env
        self.metadata = {"render_fps": (getattr(env, "metadata", None) or {}).get("render_fps") or 8}

    def _reset(self, seed: int | None) -> Any:
        return self._env.reset(seed)

    def _draws_in(self, mode: str) -> bool:
        source, self._mode = self._source, mode
        env = source.fresh() if source.is_instance else source.rebuilt(render_mode=mode)
        if env is not source.env:
            self._cleanup.callback(close, env)
        own = attributes(unwrapped(env))
        self._cleanup.callback(own.update, render_mode=own.get("render_mode"))
        own["render_mode"] = mode
        self._env = source.adapted(env, self._cleanup)
        self._env.reset(0)
        return self._frame() is not None

    def _frame(self) -> Ints | None:
        render, printed = getattr(self._env.env, "render", None), io.StringIO()
        if render is None:
            return None
        with users_code("in render()"), contextlib.redirect_stdout(printed):
            try:
                result = render(mode=self._mode) if accepts(render, "mode") else render()
            except NotImplementedError:
                return None
        if isinstance(result, np.ndarray) and result.ndim in (2, 3) and result.dtype.kind in "iuf":
            zoom = suite.zoom if (suite := suite_of(self._source.name)) else 1
            return _rgb(result).repeat(zoom, axis=0).repeat(zoom, axis=1)
        if self._mode == "human" and (shown := _on_screen()) is not None:
            return shown
        text = result.getvalue() if isinstance(result, io.StringIO) else result
        text = text if isinstance(text, str) else printed.getvalue()
        return _text_picture(text) if text.strip() and self._mode != "rgb_array" else None


def _modes(env: Any) -> list[str]:
    metadata = getattr(env, "metadata", None) or {}
    declared = metadata.get("render_modes") or metadata.get("render.modes") or ()
    modes = [mode for mode in ("rgb_array", "human", "ansi") if mode in declared] or ["rgb_array"]
    return modes if "human" in modes else [*modes, "human"]


def _on_screen() -> Ints | None:
    """PyGame's window or Matplotlib's figure, if there is one."""
    if window := open_window():
        return np.asarray(sys.modules["pygame"].surfarray.array3d(window)).swapaxes(0, 1)
    if (pyplot := sys.modules.get("matplotlib.pyplot")) and pyplot.get_fignums():
        pyplot.gcf().savefig(picture := io.BytesIO(), format="png", dpi=100)
        picture.seek(0)
        return _rgb(pyplot.imread(picture))
    return None


def _rgb(pixels: Any) -> Ints:
    pixels = pixels * 255 if pixels.dtype.kind == "f" and pixels.max() <= 1 else pixels
    pixels = np.atleast_3d(pixels).astype(np.uint8)
    return np.asarray(pixels[..., :3] if pixels.shape[2] >= 3 else pixels[..., :1].repeat(3, axis=2))


def _text_picture(text: str) -> Ints:
    import matplotlib
    from PIL import Image, ImageDraw, ImageFont
    from rich.text import Text

    font = ImageFont.truetype(f"{matplotlib.get_data_path()}/fonts/ttf/DejaVuSansMono.ttf", _TEXT_SIZE)
    lines = [line[:200] for line in Text.from_ansi(text).plain.strip("\n").splitlines()[:100]]
    width = font.getlength("m") * max(map(len, lines), default=1)
    image = Image.new("RGB", (int(width) + 2 * _MARGIN, len(lines) * (_TEXT_SIZE + 4) + 2 * _MARGIN), "white")
    for row, line in enumerate(lines):
        ImageDraw.Draw(image).text((_MARGIN, _MARGIN + row * (_TEXT_SIZE + 4)), line, "black", font)
    return np.asarray(image)
