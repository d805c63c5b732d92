"""The game's pictures, drawn in code."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # Every maze imports this file, and only those that are drawn need Pillow.
    from valuelab.maze.view.canvas import Canvas

SAND, DARK_SAND, GRIT = "#efe4c8", "#e7dab9", "#d9c9a1"
HEDGE, LEAF, DEEP_HEDGE = "#35694f", "#43805e", "#1f4536"
NAVY, BLUE, SKY, WHITE = "#17213a", "#2f7fe0", "#8ff0ff", "#ffffff"
GOLD, PALE_GOLD, BRONZE = "#ffc531", "#fff1b0", "#b9770e"
CHAR, EMBER, FLAME, VIOLET, LILAC = "#47141a", "#d1341f", "#ff8a1f", "#6a3fc8", "#a688ee"
SHADOW = "#2b200f48"


def plain(canvas: "Canvas", colour: str) -> None:
    canvas.box((4, 4, 96, 96), 20, colour)


def floor(canvas: "Canvas", variant: int) -> None:
    """Odd variants are darker, for a chequered floor, and some have a little grit."""
    canvas.fill(DARK_SAND if variant % 2 else SAND)
    if not canvas.is_tiny and variant < 4:
        x, y = ((24, 70), (72, 28), (68, 76), (30, 24))[variant]
        for right, down, radius in ((0, 0, 3), (8, 4, 2), (-4, 8, 1.5)):
            canvas.disc(x + right, y + down, radius, GRIT)


def start(canvas: "Canvas") -> None:
    for radius, colour in ((38, "#9dbfe6"), (31, "#d5e3ee"), (12, "#9dbfe6")):
        canvas.disc(50, 50, radius, colour)


def wall(canvas: "Canvas", joins: Sequence[bool]) -> None:
    """A hedge that runs on into the tiles above, below, left and right where `joins` says so."""
    if canvas.is_tiny:
        canvas.fill(HEDGE)
        return
    top, bottom, left, right = (-50 if joined else 0 for joined in joins)
    canvas.box((left, top, 100 - right, 100 - bottom), 20, SHADOW)
    canvas.box((left, top, 100 - right, 94 - bottom), 18, DEEP_HEDGE)
    canvas.box((left, top, 100 - right, 78 - bottom), 18, HEDGE)
    for x, y, radius in ((28, 26, 10), (68, 22, 8), (52, 52, 10), (22, 60, 6), (80, 56, 7)):
        canvas.disc(x, y, radius, LEAF)
        canvas.disc(x + 1, y + radius * 0.55, radius, HEDGE)


def hell(canvas: "Canvas") -> None:
    if canvas.is_tiny:
        canvas.fill(EMBER)
        canvas.shape((50, 15, 85, 85, 15, 85), CHAR)
        return
    canvas.box((4, 4, 96, 96), 20, "#7a231c")
    canvas.box((9, 9, 91, 91), 16, CHAR)
    canvas.box((13, 64, 87, 87), 12, EMBER)
    for x, height in ((28, 46), (72, 42), (50, 72)):
        canvas.flame(x, 86, height, EMBER)
    for x, height, colour in ((29, 28, FLAME), (71, 25, FLAME), (50, 52, FLAME), (50, 29, PALE_GOLD)):
        canvas.flame(x, 84, height, colour)
    canvas.disc(27, 26, 2.5, FLAME)
    canvas.disc(77, 31, 2, GOLD)


def badge(canvas: "Canvas") -> None:
    if canvas.is_tiny:
        canvas.shape((50, -12, 112, 50, 50, 112, -12, 50), CHAR)
        canvas.shape((50, 6, 94, 50, 50, 94, 6, 50), GOLD)
        return
    canvas.shadow((26, 82, 74, 94), SHADOW)
    canvas.shape((34, 54, 50, 62, 39, 90, 33, 80, 22, 82), BLUE)
    canvas.shape((66, 54, 50, 62, 61, 90, 67, 80, 78, 82), "#2463b4")
    for radius, colour in ((31, BRONZE), (28, GOLD), (22, "#e9a117")):
        canvas.disc(50, 41, radius, colour)
    star = (50, 23, 55, 34.5, 67.5, 35.5, 58, 44, 61, 56, 50, 49.5, 39, 56, 42, 44, 32.5, 35.5, 45, 34.5)
    canvas.shape(star, PALE_GOLD)


def goal(canvas: "Canvas") -> None:
    if canvas.is_tiny:
        canvas.fill(VIOLET)
        canvas.box((32, 32, 68, 68), 0, WHITE)
        return
    canvas.box((4, 4, 96, 96), 20, LILAC)
    canvas.box((9, 9, 91, 91), 16, VIOLET)
    canvas.box((19, 77, 41, 84), 3, BRONZE)
    for row in range(3):
        for col in range(4):
            x, y = 32 + 12 * col, 22 + 11 * row + (0, 2, 2, 0)[col]
            canvas.box((x, y, x + 12, y + 11), 0, NAVY if (row + col) % 2 else WHITE)
    canvas.box((27, 19, 33, 80), 2, GOLD)
    canvas.disc(30, 18, 5, PALE_GOLD)


def agent(canvas: "Canvas", down: int, right: int) -> None:
    """A small robot, looking the way that it last tried to go."""
    if canvas.is_tiny:
        canvas.disc(50, 50, 54, NAVY)
        canvas.disc(50, 50, 40, BLUE)
        return
    canvas.shadow((18, 80, 82, 96), SHADOW)
    for part in ((27, 74, 44, 90), (56, 74, 73, 90), (8, 43, 92, 63), (48, 12, 52, 26)):
        canvas.box(part, 6, NAVY)
    canvas.disc(50, 11, 6, FLAME)
    canvas.box((14, 21, 86, 82), 23, NAVY)
    canvas.box((17, 24, 83, 79), 20, "#2463b4")
    canvas.box((17, 24, 83, 73), 20, BLUE)
    x, y = 50 + 4 * right, 50 + 4 * down
    canvas.box((x - 26, y - 16, x + 26, y + 15), 14, NAVY)
    for eye in (x - 11 + 4 * right, x + 11 + 4 * right):
        canvas.box((eye - 4.5, y - 8 + 3 * down, eye + 4.5, y + 7 + 3 * down), 4, SKY)
