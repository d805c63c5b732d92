"""The book's grid worlds: each is a map in the maze's letters, and a rule for one move."""

import dataclasses
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from valuelab.envs.model_task import BuiltInTask
from valuelab.maze.layout import ACTIONS, MOVES
from valuelab.mdp.enumeration import Transition, enumerate_model
from valuelab.mdp.model import Grid, Model

Cell = tuple[int, int]

_JUMPS = {(0, 1): ((4, 1), 10.0), (0, 3): ((2, 3), 5.0)}
_WIND = (0, 0, 0, 1, 1, 1, 2, 2, 1, 0)


@dataclasses.dataclass(frozen=True)
class World:
    """Entering G ends an episode. With no S on the map, one starts in any other cell."""

    rows: tuple[str, ...]
    rule: Callable[["World", Cell, Cell], tuple[Cell, float]]  # A cell and a move: arrival and reward.
    max_steps: int = 10_000  # The book has no limit, and its first, blind episodes take thousands of steps.

    @property
    def letters(self) -> NDArray[np.uint8]:
        return np.array([list(row.encode()) for row in self.rows], np.uint8)

    def letter(self, cell: Cell) -> str:
        return self.rows[cell[0]][cell[1]]

    def starts(self) -> list[Cell]:
        cells = [(row, col) for row in range(len(self.rows)) for col in range(len(self.rows[0]))]
        marked = [cell for cell in cells if self.letter(cell) == "S"]
        return marked or [cell for cell in cells if self.letter(cell) != "G"]

    def shifted(self, cell: Cell, down: int, right: int) -> Cell:
        """The edge stops a move short, and a wall stops it altogether."""
        row = max(0, min(cell[0] + down, len(self.rows) - 1))
        col = max(0, min(cell[1] + right, len(self.rows[0]) - 1))
        return cell if self.letter((row, col)) == "#" else (row, col)

    def outcomes(self, state: Cell, action: int) -> tuple[Transition]:
        cell, reward = self.rule(self, state, MOVES[action])
        has_won = self.letter(cell) == "G"
        return (Transition(1.0, cell, reward, has_won, has_won),)

    def modelled(self) -> tuple[Model, Grid]:
        starts, letters = self.starts(), self.letters
        shape, has_goal = (letters.size, len(MOVES), 1), "G" in "".join(self.rows)
        built = enumerate_model(self, starts, 1 / len(starts), shape, self.max_steps, has_goal, sort=True)
        assert built, "There is room for every cell."
        return built[0], Grid(letters, built[1] @ (letters.shape[1], 1), np.array(MOVES), ACTIONS)


class WorldTask(BuiltInTask):
    def __init__(self, name: str) -> None:
        self.world = WORLDS[name]
        super().__init__(name, *self.world.modelled())

    def rendered(self, sprites: Path | None = None) -> gym.Env[Any, Any]:
        from valuelab.envs.textbook.rendering import WorldEnv  # Only watching needs Pillow.

        return WorldEnv(self.world, self.world.rows, self.world.starts(), self.spaces.max_steps, sprites)


def _jumping(world: World, cell: Cell, move: Cell) -> tuple[Cell, float]:
    """Example 3.5. Any move from a prize cell jumps down the board, and bumping the edge costs 1."""
    there = world.shifted(cell, *move)
    return _JUMPS.get(cell, (there, -1.0 if there == cell else 0.0))


def _walking(world: World, cell: Cell, move: Cell) -> tuple[Cell, float]:
    """Example 4.1."""
    return world.shifted(cell, *move), -1.0


def _blown(world: World, cell: Cell, move: Cell) -> tuple[Cell, float]:
    """Example 6.5. The wind of the column that is left adds to the move, upwards."""
    return world.shifted(cell, move[0] - _WIND[cell[1]], move[1]), -1.0


def _by_the_cliff(world: World, cell: Cell, move: Cell) -> tuple[Cell, float]:
    """Example 6.6. A fall leads back to the start, and the episode goes on."""
    there = world.shifted(cell, *move)
    return (world.starts()[0], -100.0) if world.letter(there) == "H" else (there, -1.0)


def _paid_at_the_goal(world: World, cell: Cell, move: Cell) -> tuple[Cell, float]:
    """Example 8.1."""
    there = world.shifted(cell, *move)
    return there, float(world.letter(there) == "G")


_DYNA_MAZE = (
    ".......#G",
    "..#....#.",
    "S.#....#.",
    "..#......",
    ".....#...",
    ".........",
)

WORLDS = {
    "gridworld-5x5": World((".B.B.", *["....."] * 4), _jumping, max_steps=100),
    "gridworld-4x4": World(("G...", "....", "....", "...G"), _walking, max_steps=1000),
    "windy-gridworld": World((*["." * 10] * 3, "S......G..", *["." * 10] * 3), _blown),
    "cliff-walking": World((*["." * 12] * 3, "SHHHHHHHHHHG"), _by_the_cliff),
    "dyna-maze": World(_DYNA_MAZE, _paid_at_the_goal),
}
