"""The user's own pictures, which stand in for the built-in artwork."""

import difflib
import os
from collections.abc import Collection
from pathlib import Path

from PIL import Image, ImageOps

from valuelab.errors import ValuelabError
from valuelab.maze.cells import CELLS

NAMES = ("agent", "enemy", *(kind.name for kind in reversed(CELLS)))
SUFFIXES = (".png", ".jpg", ".jpeg", ".gif", ".bmp", ".webp")
_FILL_THE_TILE = ("wall", "floor")


def load_sprites(
    folder: str | os.PathLike[str], tile: int, unused: Collection[str] = ()
) -> dict[str, Image.Image]:
    """Whichever of `NAMES` the folder has a picture for, but for the `unused`, each fitted to a tile."""
    advice = f"Give a folder with any of {', '.join(f'{name}.png' for name in NAMES)}."
    if not isinstance(folder, str | os.PathLike):
        raise ValuelabError(f"sprites is a path, not {type(folder).__name__}. {advice}")
    try:
        pictures = sorted(path for path in Path(folder).iterdir() if path.suffix.lower() in SUFFIXES)
    except OSError as error:
        raise ValuelabError(f"Cannot read sprites from {folder}: {error.strerror}. {advice}") from None
    paths = {path.stem.lower(): path for path in pictures}
    wanted = [name for name in NAMES if name not in unused]
    missing = [name for name in wanted if name not in paths]
    for stem, path in paths.items():
        if stem not in NAMES and (meant := difflib.get_close_matches(stem, missing, n=1, cutoff=0.75)):
            raise ValuelabError(
                f"{path} is not a sprite's name. Rename it {meant[0]}{path.suffix}, or move it."
            )
    if paths.keys().isdisjoint(NAMES):
        raise ValuelabError(f"{folder} holds no sprites. {advice}")
    return {name: _fitted(paths[name], tile, name in _FILL_THE_TILE) for name in wanted if name in paths}


def _fitted(path: Path, tile: int, fill: bool) -> Image.Image:
    try:
        with Image.open(path) as file:
            picture = ImageOps.exif_transpose(file).convert("RGBA")
    except (OSError, ValueError, Image.DecompressionBombError) as error:
        raise ValuelabError(f"Cannot read the sprite {path}: {error}. Save it again as a PNG.") from None
    is_pixel_art = 2 * max(picture.size) <= tile
    method = Image.Resampling.NEAREST if is_pixel_art else Image.Resampling.LANCZOS
    size = [tile if fill else max(1, round(tile * side / max(picture.size))) for side in picture.size]
    sprite = Image.new("RGBA", (tile, tile))
    sprite.paste(picture.resize(size, method), ((tile - size[0]) // 2, (tile - size[1]) // 2))
    return sprite
