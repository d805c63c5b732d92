"""The kinds of cell. One that is added to `CELLS` can be read, stepped on, solved and drawn."""

import dataclasses
from collections.abc import Callable
from typing import TYPE_CHECKING, Literal

from valuelab.maze.view import artwork

if TYPE_CHECKING:
    from valuelab.maze.view.canvas import Canvas

# What entering a cell does, besides paying. A collected one pays once an episode, unless badges respawn.
Effect = Literal["nothing", "blocks", "collected", "loses", "wins"]


@dataclasses.dataclass(frozen=True)
class CellKind:
    letter: str
    name: str  # Also of its sprite, and of its rule: `badge_reward`.
    phrase: str  # How a sentence names one.
    effect: Effect = "nothing"
    reward: float | None = None  # Its rule's default, paid at each entry from another cell. None for no rule.
    colour: str | None = None  # On maps, and in the game if it has no drawing. None for that of the floor.
    draw: "Callable[[Canvas], None] | None" = None

    @property
    def code(self) -> int:
        """How `Maze.grid` holds it."""
        return ord(self.letter)

    @property
    def rule(self) -> str:
        return f"{self.name}_reward"


CELLS = [
    CellKind("S", "start", "a start", draw=artwork.start),
    CellKind(".", "floor", "floor"),
    CellKind("#", "wall", "a wall", "blocks", colour="#4d5666"),
    CellKind("B", "badge", "a badge", "collected", reward=2.0, draw=artwork.badge),
    CellKind("H", "hell", "hell", "loses", reward=-5.0, colour="#b8503a", draw=artwork.hell),
    CellKind("G", "goal", "a goal", "wins", reward=50.0, colour="#17a07c", draw=artwork.goal),
]
