"""An episode as moving pictures, from any Gymnasium environment made with render_mode="rgb_array"."""

import itertools
import math
import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import gymnasium
import numpy as np
from PIL import GifImagePlugin, Image

from valuelab.arrays import Ints
from valuelab.atomic import write_atomically
from valuelab.errors import ValuelabError

if TYPE_CHECKING:
    from valuelab.training.run import Run

MAX_GIF_FRAMES = 1001
MAX_GIF_BYTES = 8_000_000
MAX_GIF_SIDE = 1000
HOLD_SECONDS = 2.0

_UNCHANGED = 255  # The palette entry through which the frame before shows.


def episode_frames(
    env: gymnasium.Env[Any, Any],
    act: Callable[[Any, dict[str, Any]], Any],
    seed: int | None = None,
    max_steps: int = 1000,
) -> Iterator[Ints]:
    """The frame after the reset, then one after each step, as `act(observation, info)` plays an episode."""
    observation, info = env.reset(seed=seed)
    yield _rendered(env)
    for _ in range(max_steps):
        observation, _, terminated, truncated, info = env.step(act(observation, info))
        yield _rendered(env)
        if terminated or truncated:
            return


def greedy_frames(
    run: "Run", env: gymnasium.Env[Any, Any], seed: int, max_steps: int | None = None
) -> Iterator[Ints]:
    """An episode of the run's greedy policy, cut short at `max_steps`."""
    steps = min(max_steps or run.spaces.max_steps, run.spaces.max_steps)
    return episode_frames(env, lambda seen, info: run.act(seen, info.get("action_mask")), seed, steps)


def frame_rate(env: gymnasium.Env[Any, Any]) -> float:
    return float(env.metadata.get("render_fps") or 8)


def show_in_window(frames: Iterable[Ints], title: str, fps: float) -> None:
    """Play the frames and hold the last a moment. Esc or the close button stops early."""
    from valuelab.maze.view.window import Window

    seconds = _seconds_per_frame(fps)
    first, frames = _peek(frames)
    with Window(title, first, "Add --gif FILE to write the episode to a file.") as window:
        for frame in frames:
            window.show(frame)
            window.wait(seconds)
            if not window.is_open:
                return
        window.wait(HOLD_SECONDS)


def save_gif(frames: Iterable[Ints], path: str | os.PathLike[str], fps: float) -> None:
    """Write the GIF, and any folders above it."""
    if Path(path).suffix.lower() != ".gif":
        raise ValuelabError(f"The animation is a GIF, so end the name {path} in .gif.")
    path, content = Path(path).absolute(), gif(frames, fps)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, content)
    except OSError as error:
        raise ValuelabError(f"Cannot write {path}: {error.strerror}. Choose another place.") from None


def gif(frames: Iterable[Ints], fps: float) -> bytes:
    """A looping GIF that holds its last frame. Past the limits above, it skips ahead to that frame.

    It is encoded frame by frame, because Pillow's own `save` keeps every frame in memory.
    """
    seconds = _seconds_per_frame(fps)
    first, frames = _peek(frames)
    scale = min(1, MAX_GIF_SIDE / max(first.shape[:2]))
    size = math.ceil(first.shape[1] * scale), math.ceil(first.shape[0] * scale)
    content = bytearray().join(GifImagePlugin.getheader(Image.new("P", size), info={"loop": 0})[0])
    before = None
    for count, (frame, following) in enumerate(itertools.pairwise(itertools.chain(frames, [None])), 1):
        is_last = following is None
        if is_last or (count < MAX_GIF_FRAMES and len(content) < MAX_GIF_BYTES):
            pixels = np.asarray(frame)
            if pixels.shape[1::-1] != size:
                pixels = np.asarray(Image.fromarray(pixels).resize(size, Image.Resampling.LANCZOS))
            content += _gif_frame(before, pixels, max(HOLD_SECONDS, seconds) if is_last else seconds)
            before = pixels
    return bytes(content + b";")


def _changed(before: Ints | None, pixels: Ints) -> tuple[Ints, Ints]:
    """The rows and columns of the pixels that differ. A GIF frame cannot be empty, so there is always one."""
    differs = np.ones(pixels.shape, bool) if before is None else pixels != before
    lines = np.flatnonzero(differs.reshape(len(differs), -1).any(axis=1))  # Usually few, so look only there.
    if not len(lines):
        return np.array([0]), np.array([0])
    red, green, blue = np.moveaxis(differs[lines], -1, 0)
    line, cols = np.divmod(np.flatnonzero(red | green | blue), pixels.shape[1])
    return lines[line], cols


def _gif_frame(before: Ints | None, pixels: Ints, seconds: float) -> bytes:
    """Just the pixels that changed, in a palette of their own."""
    rows, cols = _changed(before, pixels)
    top, left = int(rows.min()), int(cols.min())
    colours = Image.fromarray(pixels[rows, cols][None]).quantize(_UNCHANGED)
    indices = np.full((rows.max() - top + 1, cols.max() - left + 1), _UNCHANGED, np.uint8)
    indices[rows - top, cols - left] = np.asarray(colours)[0]
    patch = Image.fromarray(indices)
    patch.putpalette(bytes(colours.getpalette() or ()).ljust(3 * 256, b"\0"))
    # Viewers slow down any frame that is shorter than 20 ms.
    duration = min(max(20, round(seconds * 100) * 10), 600_000)
    options = {"duration": duration, "transparency": _UNCHANGED, "disposal": 1, "include_color_table": True}
    return b"".join(GifImagePlugin.getdata(patch, (left, top), **options))


def _rendered(env: gymnasium.Env[Any, Any]) -> Ints:
    frame: Any = env.render()
    if not isinstance(frame, np.ndarray) or frame.ndim != 3 or frame.shape[2] not in (3, 4):
        raise ValuelabError(
            'This environment draws no pictures. With render_mode="rgb_array", '
            "its render() must return an array of height × width × 3."
        )
    return frame[..., :3].astype(np.uint8)  # A copy, since some environments draw over one array.


def _peek(frames: Iterable[Ints]) -> tuple[Ints, Iterator[Ints]]:
    rest = iter(frames)
    first = next(rest, None)
    if first is None:
        raise ValuelabError("There are no frames to show.")
    return first, itertools.chain([first], rest)


def _seconds_per_frame(fps: float) -> float:
    if not fps > 0:
        raise ValuelabError(f"fps must be above 0, not {fps!r}.")
    return 1 / fps
