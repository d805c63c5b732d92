"""One moment of an episode, and how it reads as text."""

from typing import NamedTuple

from valuelab.arrays import Ints
from valuelab.maze.layout import ACTIONS, BADGE, FLOOR, GOAL, HELL, Maze


class Scene(NamedTuple):
    cell: int
    held: int
    steps: int
    action: int  # The last one taken. It means nothing before the first step.
    total: float  # The return so far.

    def status(self) -> dict[str, str]:
        action = ACTIONS[self.action] if self.steps else "-"
        return {"Step": f"{self.steps:,}", "Action": action, "Return": format_return(self.total)}

    def collected(self, maze: Maze) -> Ints:
        """The cells whose badges are gone."""
        taken = [badge for badge in range(maze.flags) if self.held >> (maze.flags - 1 - badge) & 1]
        return maze.cells(BADGE)[taken]

    def ending(self, maze: Maze) -> str | None:
        """How the episode ended, if it has."""
        endings = {GOAL: "Goal reached", HELL: "Fell into hell"}
        out_of_steps = "Out of steps" if self.steps >= maze.rules.max_steps else None
        return endings.get(int(maze.grid.flat[self.cell]), out_of_steps)

    def as_text(self, maze: Maze) -> str:
        """The grid, with A for the agent, above the status line."""
        grid = maze.grid.copy()
        grid.flat[self.collected(maze)] = FLOOR
        grid.flat[self.cell] = ord("A")
        status = "   ".join(f"{label} {value}" for label, value in self.status().items())
        return "\n".join([*(row.tobytes().decode() for row in grid), status, ""])


def format_return(total: float) -> str:
    return f"{total:z,.2f}" if abs(total) < 1e6 else f"{total:.3g}"
