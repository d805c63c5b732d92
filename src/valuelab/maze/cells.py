"""The kinds of cell. One that is added to `CELLS` can be read, stepped on, solved and drawn."""

import dataclasses
from collections.abc import Callable
from typing import TYPE_CHECKING, Literal

from valuelab.maze.view import artwork

if TYPE_CHECKING:
    from valuelab.maze.view.canvas import Canvas

# What entering a cell does, besides paying. A collected one pays once an episode, unless badges respawn.
# The first that unlocks pays too, and a locked one blocks until then.
Effect = Literal["nothing", "blocks", "collected", "unlocks", "locked", "loses", "wins"]


@dataclasses.dataclass(frozen=True)
class CellKind:
    letter: str
    name: str  # Also of its sprite, and of its rule: `badge_reward`.
    phrase: str  # How a sentence names one.
    effect: Effect = "nothing"
    reward: float | None = None  # Its rule's default, paid at each entry from another cell. None for no rule.
    colour: str | None = None  # On maps, and in the game if it has no drawing. None for that of the floor.
    draw: "Callable[[Canvas], None] | None" = None
    # Most mazes have none, so its letter may be part of a title, and reports may leave out its rule.
    is_extra: bool = False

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
    CellKind("K", "key", "a key", "unlocks", reward=0.0, draw=artwork.key, is_extra=True),
    CellKind("D", "door", "a door", "locked", colour="#f0dcb4", draw=artwork.door, is_extra=True),
    CellKind("M", "mud", "mud", reward=-1.0, colour="#cdb79b", draw=artwork.mud, is_extra=True),
    CellKind("H", "hell", "hell", "loses", reward=-5.0, colour="#b8503a", draw=artwork.hell),
    CellKind("G", "goal", "a goal", "wins", reward=50.0, colour="#17a07c", draw=artwork.goal),
]
