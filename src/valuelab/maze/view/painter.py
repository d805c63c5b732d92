"""Paints a scene as a frame of the game. It needs no display."""

import functools
import io
import os
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from valuelab.arrays import Ints
from valuelab.maze.cells import CELLS
from valuelab.maze.layout import MOVES, START, WALL, Maze
from valuelab.maze.view import artwork
from valuelab.maze.view.canvas import Canvas
from valuelab.maze.view.scene import Scene
from valuelab.maze.view.sprites import load_sprites

MAX_VIEW = 100  # Rows or columns. Of a larger maze, the part around the agent is shown.
_BOARD_PIXELS, _MIN_TILE, _MAX_TILE = 640, 8, 96
_MIN_WIDTH, _MARGIN, _STATUS_HEIGHT = 480, 16, 48
_HALO_BELOW = 20  # Pixels a tile.
_MUTED = "#93a1c2"


class Painter:
    def __init__(self, maze: Maze, sprites: str | os.PathLike[str] | None = None) -> None:
        self.maze = maze
        self.view = rows, cols = min(maze.shape[0], MAX_VIEW), min(maze.shape[1], MAX_VIEW)
        fit = min(_BOARD_PIXELS // rows, _BOARD_PIXELS * 3 // 2 // cols, _MAX_TILE)
        self.tile = max(fit - fit % 2, _MIN_TILE)  # Video encoders want frames of even size.
        width = max(cols * self.tile + 2 * _MARGIN, _MIN_WIDTH)
        self.size = width, rows * self.tile + _MARGIN + _STATUS_HEIGHT
        self._left = (width - cols * self.tile) // 2
        self._patrolled = {cell for cycle in maze.rules.patrols for cell in cycle}
        unused = [kind.name for kind in CELLS if kind.is_extra and kind.code not in maze.grid]
        unused += [] if self._patrolled else ["enemy"]
        self._sprites = {} if sprites is None else load_sprites(sprites, self.tile, unused)
        self._backdrop: tuple[tuple[int, int], Image.Image] | None = None

    def frame(self, scene: Scene, notice: Sequence[str] = ()) -> Ints:
        """Height × width × RGB. A `notice` is a heading and further lines, set over the board."""
        row, col = divmod(scene.cell, self.maze.shape[1])
        corner = _view_start(row, self.maze.shape[0]), _view_start(col, self.maze.shape[1])
        if not self._backdrop or self._backdrop[0] != corner:
            self._backdrop = corner, self._paint_backdrop(corner)
        image = self._backdrop[1].copy()
        for cell in scene.collected(self.maze) + scene.opened(self.maze):
            self._paint_floor(image, corner, *divmod(int(cell), self.maze.shape[1]))
        for cell in scene.opened(self.maze):
            self._paste(image, corner, divmod(cell, self.maze.shape[1]), _drawn(artwork.doorway, self.tile))
        for place in self._patrolled:
            self._paste(image, corner, place, _drawn(artwork.track, self.tile))
        for now, then in zip(scene.enemies(self.maze), scene.enemies(self.maze, ahead=1), strict=True):
            enemy = self._picture("enemy", artwork.enemy, then[0] - now[0], then[1] - now[1])
            self._paste(image, corner, now, enemy)
        if self.tile < _HALO_BELOW:
            self._paint_halo(image, self._place(corner, row, col))
        agent = self._picture("agent", artwork.agent, *MOVES[scene.action] if scene.steps else (0, 0))
        self._paste(image, corner, (row, col), agent)
        if scene.has_key(self.maze):
            self._paste(image, corner, (row, col), _drawn(artwork.held_key, self.tile))
        if scene.is_caught:
            self._paste(image, corner, (row, col), _drawn(artwork.clash, self.tile))
        self._paint_status(image, scene)
        if notice:
            self._paint_notice(image, notice)
        return np.array(image)

    def _place(self, corner: tuple[int, int], row: int, col: int) -> tuple[int, int]:
        return self._left + (col - corner[1]) * self.tile, _MARGIN + (row - corner[0]) * self.tile

    def _is_in_view(self, corner: tuple[int, int], row: int, col: int) -> bool:
        return 0 <= row - corner[0] < self.view[0] and 0 <= col - corner[1] < self.view[1]

    def _paste(
        self, image: Image.Image, corner: tuple[int, int], cell: tuple[int, int], picture: Image.Image
    ) -> None:
        if self._is_in_view(corner, *cell):
            image.paste(picture, self._place(corner, *cell), picture)

    def _picture(self, name: str, draw: Callable[..., None], *details: Any) -> Image.Image:
        return self._sprites.get(name) or _drawn(draw, self.tile, *details)

    def _paint_backdrop(self, corner: tuple[int, int]) -> Image.Image:
        """Everything in view as it stands when an episode begins, but for the agent."""
        image = Image.new("RGB", self.size, artwork.NAVY)
        kinds = {kind.code: kind for kind in CELLS}
        for row in range(corner[0], corner[0] + self.view[0]):
            for col in range(corner[1], corner[1] + self.view[1]):
                self._paint_floor(image, corner, row, col)
                kind = kinds[self.maze.grid.item(row, col)]
                if kind.code == WALL:
                    joins = tuple(self._is_wall(row + down, col + right) for down, right in MOVES)
                    picture = self._picture(kind.name, artwork.wall, joins)
                elif kind.draw:
                    picture = self._picture(kind.name, kind.draw)
                elif kind.colour:
                    picture = self._picture(kind.name, artwork.plain, kind.colour)
                else:
                    continue
                image.paste(picture, self._place(corner, row, col), picture)
        return image

    def _is_wall(self, row: int, col: int) -> bool:
        rows, cols = self.maze.shape
        return 0 <= row < rows and 0 <= col < cols and self.maze.grid.item(row, col) == WALL

    def _paint_floor(self, image: Image.Image, corner: tuple[int, int], row: int, col: int) -> None:
        if self._is_in_view(corner, row, col):
            variant = (row + col) % 2 + 2 * ((row * 7 + col * col * 3) % 5)
            # Ours goes first, to show through any clear parts of the user's.
            ours = _drawn(artwork.floor, self.tile, variant)
            for picture in (ours, self._sprites.get("floor", ours)):
                image.paste(picture, self._place(corner, row, col), picture)

    def _paint_halo(self, image: Image.Image, place: tuple[int, int]) -> None:
        """Rings that make the agent easy to find among small tiles."""
        centre = place[0] + (self.tile - 1) / 2, place[1] + (self.tile - 1) / 2
        draw = ImageDraw.Draw(image, "RGBA")
        draw.circle(centre, self.tile / 2 + 11, fill="#ffffff50", outline=artwork.WHITE, width=5)
        draw.circle(centre, self.tile / 2 + 10, outline=artwork.BLUE, width=3)

    def _paint_status(self, image: Image.Image, scene: Scene) -> None:
        draw, y = ImageDraw.Draw(image), self.size[1] - _STATUS_HEIGHT // 2 + 7
        left = (self.size[0] - _MIN_WIDTH) // 2 + 2 * _MARGIN
        for x, (label, value) in zip((left, left + 140, left + 285), scene.status().items(), strict=True):
            draw.text((x, y), label, _MUTED, _font(15), anchor="ls")
            draw.text((x + _font(15).getlength(label) + 8, y), value, artwork.WHITE, _font(20), anchor="ls")

    def _paint_notice(self, image: Image.Image, notice: Sequence[str]) -> None:
        heading, *lines = notice
        draw, x, height = ImageDraw.Draw(image, "RGBA"), self.size[0] // 2, 58 + 28 * len(lines)
        top = max(0, (self.size[1] - _STATUS_HEIGHT - height) // 2)
        draw.rounded_rectangle(
            (x - 215, top, x + 215, top + height), 14, artwork.NAVY + "f0", artwork.GOLD, 2
        )
        draw.text((x, top + 30), heading, artwork.GOLD, _font(28), anchor="mm")
        for number, line in enumerate(lines):
            draw.text((x, top + 64 + 28 * number), line, artwork.WHITE, _font(18), anchor="mm")


def still_png(maze: Maze) -> bytes:
    """A maze as one picture, before the first step."""
    frame = Painter(maze).frame(Scene(int(maze.cells(START)[0]), memory=0, steps=0, action=0, total=0.0))
    Image.fromarray(frame).save(file := io.BytesIO(), "png")
    return file.getvalue()


def _view_start(position: int, length: int) -> int:
    """The first row or column in view. It moves by half a view at a time, so the board is mostly still."""
    half = MAX_VIEW // 2
    return max(0, min((position - half // 2) // half * half, length - MAX_VIEW))


@functools.lru_cache(maxsize=256)
def _drawn(draw: Callable[..., None], tile: int, *details: Any) -> Image.Image:
    draw(canvas := Canvas(tile), *details)
    return canvas.done()


@functools.cache
def _font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)
