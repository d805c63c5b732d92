"""A maze: the grid of cells and the rules of play."""

import dataclasses
import functools
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from valuelab.arrays import Ints
from valuelab.errors import ValuelabError
from valuelab.settings import Settings, setting

START, FLOOR, WALL, BADGE, HELL, GOAL = LETTERS = b"S.#BHG"
ACTIONS = ("up", "down", "left", "right")
MOVES = ((-1, 0), (1, 0), (0, -1), (0, 1))

MAX_CELLS = 4_000_000
MAX_BADGES = 62  # The badges held are the bits of one integer. Respawning badges have no limit.
MAX_REWARD = 1e9

Observe = Literal["position", "full"]


def _reward(default: float, help: str) -> float:
    return setting(default, help, low=-MAX_REWARD, high=MAX_REWARD)


class Rules(Settings):
    _kind = "rule"

    step_reward: float = _reward(-0.05, "Paid on every step, the last one too.")
    badge_reward: float = _reward(2.0, "Paid on entering a badge.")
    hell_reward: float = _reward(-5.0, "Paid on entering hell, which ends the episode.")
    goal_reward: float = _reward(50.0, "Paid on entering a goal, which ends the episode.")
    badges: Literal["once", "respawn"] = setting("once", "A badge pays once an episode, or at each entry.")
    slip: float = setting(0.0, "The chance that a move goes sideways, half to each side.", low=0, high=1)
    max_steps: int = setting(1000, "An episode is cut short after this many steps.", low=1, high=1_000_000)


@dataclasses.dataclass(frozen=True)
class Maze:
    """A valid maze. `rows` holds one clean string of `S.#BHG` a row; `files` reads what people write."""

    rows: tuple[str, ...]
    rules: Rules = dataclasses.field(default_factory=Rules)
    name: str = dataclasses.field(default="maze", compare=False)

    def __post_init__(self) -> None:
        check_size(len(self.rows), len(self.rows[0]) if self.rows else 0)
        letters = "".join(self.rows)
        if len({len(row) for row in self.rows}) > 1 or set(letters) - set(LETTERS.decode()):
            raise ValuelabError("A maze's rows must be equally long, and made of the letters S . # B H G.")
        for letter, role in (("S", "start"), ("G", "goal")):
            if letter not in letters:
                raise ValuelabError(f"The maze has no {role}. Mark at least one cell with {letter}.")
        if self.flags > MAX_BADGES:
            raise ValuelabError(
                f"The maze has {self.flags:,} badges, and the limit is {MAX_BADGES}. "
                'Remove some, or set badges = "respawn".'
            )

    def __str__(self) -> str:
        return "\n".join(self.rows)

    def _repr_png_(self) -> bytes:
        """A notebook shows the maze as the game does."""
        from valuelab.maze.view.painter import still_png

        return still_png(self)

    @functools.cached_property
    def grid(self) -> NDArray[np.uint8]:
        """The letters' codes, rows × cols, read-only."""
        return np.frombuffer("".join(self.rows).encode(), np.uint8).reshape(self.shape)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.rows), len(self.rows[0])

    @functools.cached_property
    def flags(self) -> int:
        """How many badges the true state has to remember."""
        return len(self.cells(BADGE)) if self.rules.badges == "once" else 0

    @property
    def collectables(self) -> list[int]:
        """The cells that the true state remembers having visited, in reading order."""
        return [int(cell) for cell in self.cells(BADGE)[: self.flags]]

    def cells(self, letter: int) -> Ints:
        """The cells that hold this letter, each as row × cols + col, in reading order."""
        return np.flatnonzero(self.grid == letter)


def check_size(rows: int, cols: int) -> None:
    """Refuse a size before anything of that size is built."""
    if rows * cols > MAX_CELLS:
        raise ValuelabError(
            f"A {rows:,}×{cols:,} maze has {rows * cols:,} cells, and the limit is {MAX_CELLS:,}. "
            "Make it smaller."
        )
