"""A maze with its optimum at one γ."""

import numpy as np

from valuelab.arrays import Ints
from valuelab.maze.dynamics import Dynamics, memories_with
from valuelab.maze.layout import Maze
from valuelab.maze.model import build_model
from valuelab.mdp.grid_solution import GridSolution


class SolvedMaze(GridSolution):
    def __init__(self, maze: Maze, gamma: float, before: "SolvedMaze | None" = None) -> None:
        """`before` is the maze before an edit. Unless its prizes have changed, most of its values hold."""
        self.maze, self.dynamics = maze, Dynamics.of(maze)
        built = build_model(maze)
        assert built, "The studio's limits are far below the model's."
        super().__init__(*built, gamma, before if before and _same_prizes(before.maze, maze) else None)

    def is_of(self, maze: Maze, gamma: float) -> bool:
        return (self.maze, self.maze.name, self.gamma) == (maze, maze.name, gamma)

    def memories(self, held: int | None) -> Ints:
        """[cell]: with these badges held, or for None those of the best route or of a detour from it."""
        return self.shown_memory if held is None else memories_with(self.dynamics, held)


def _same_prizes(one: Maze, other: Maze) -> bool:
    return (one.shape, one.rules) == (other.shape, other.rules) and all(
        np.array_equal(one.where(effect), other.where(effect)) for effect in ("collected", "wins")
    )
