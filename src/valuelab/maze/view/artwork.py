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
OAK, DARK_OAK, STONE, MIRE, DARK_MIRE = "#b5773a", "#7d4c20", "#77808f", "#8b6b47", "#6d5034"
ROSE, WINE = "#e0457b", "#7c1740"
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


def key(canvas: "Canvas") -> None:
    if not canvas.is_tiny:
        canvas.shadow((16, 74, 84, 88), SHADOW)
    _key(canvas, 0, 0, 1)


def held_key(canvas: "Canvas") -> None:
    """Small, in the agent's hand."""
    _key(canvas, 44, 54, 0.56)


def _key(canvas: "Canvas", left: float, top: float, size: float) -> None:
    def place(x: float, y: float) -> tuple[float, float]:
        return left + x * size, top + y * size

    for rim, colour in ((4, DARK_OAK), (0, GOLD)):
        canvas.disc(*place(29, 46), (19 + rim) * size, colour)
        for x, y, right, bottom in ((40, 41, 89, 51), (66, 46, 73, 63), (81, 46, 89, 67)):
            canvas.box((*place(x - rim, y - rim), *place(right + rim, bottom + rim)), 2 * size, colour)
    canvas.disc(*place(27, 46), 8 * size, DARK_OAK)


def door(canvas: "Canvas") -> None:
    if canvas.is_tiny:
        canvas.fill(DARK_OAK)
        canvas.box((36, 24, 64, 76), 0, GOLD)
        return
    canvas.box((0, 0, 100, 100), 8, STONE)
    for inset, colour in ((10, DARK_OAK), (14, OAK)):
        canvas.disc(50, 48, 50 - inset, colour)
        canvas.box((inset, 48, 100 - inset, 110 - inset), 0, colour)
    for x in (32, 50, 68):
        canvas.box((x - 1, 12 if x == 50 else 16, x + 1, 98), 0, DARK_OAK)
    canvas.disc(50, 58, 16, DARK_OAK)
    canvas.disc(50, 58, 14, GOLD)
    canvas.disc(50, 54, 4.5, NAVY)
    canvas.shape((50, 52, 55, 67, 45, 67), NAVY)


def doorway(canvas: "Canvas") -> None:
    """An open door: only its corner stones are left."""
    for x in (0, 84):
        for y in (0, 84):
            canvas.box((x, y, x + 16, y + 16), 4, STONE)


def mud(canvas: "Canvas") -> None:
    if canvas.is_tiny:
        canvas.fill(MIRE)
        return
    pools = (18, 16, 74, 46), (6, 34, 94, 68), (32, 56, 86, 86), (10, 76, 22, 85), (82, 14, 92, 22)
    for sunk, colour in ((0, DARK_MIRE), (4, MIRE)):
        for left, top, right, bottom in pools:
            canvas.box((left, top + sunk, right, bottom), 16, colour)
    for left, y, right in ((30, 29, 52), (18, 49, 34), (56, 47, 80), (46, 71, 68)):
        canvas.box((left, y, right, y + 4), 2, "#b3946c")


def track(canvas: "Canvas") -> None:
    """The mark on a cell that a patrol passes through."""
    canvas.disc(50, 50, 22 if canvas.is_tiny else 7, ROSE + "90")


def enemy(canvas: "Canvas", down: int, right: int) -> None:
    """A horned guard, whose one eye looks the way that it will go next."""
    if canvas.is_tiny:
        canvas.disc(50, 50, 54, WINE)
        canvas.disc(50, 50, 40, ROSE)
        return
    canvas.shadow((18, 80, 82, 96), SHADOW)
    for side in (-1, 1):
        canvas.shape((50 + 34 * side, 6, 50 + 32 * side, 42, 50 + 10 * side, 26), WINE)
        canvas.disc(50 + 18 * side, 83, 9, WINE)
    canvas.disc(50, 53, 35, WINE)
    canvas.disc(50, 52, 31, ROSE)
    x, y = 50 + 8 * right, 50 + 8 * down
    canvas.disc(x, y, 17, WHITE)
    canvas.disc(x + 8 * right, y + 8 * down, 8, NAVY)


def clash(canvas: "Canvas") -> None:
    """A burst over an agent that has been caught."""
    for size, colour in ((50, WINE), (43, ROSE), (24, PALE_GOLD)):
        tips = [size * (1, 0.6)[point % 2] * 1j ** (point / 4) for point in range(16)]
        canvas.shape([50 + part for tip in tips for part in (tip.real, tip.imag)], colour)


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
