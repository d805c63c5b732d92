"""One moment of an episode, and how it reads as text."""

from typing import NamedTuple

from valuelab.maze.cells import CELLS
from valuelab.maze.dynamics import CAUGHT
from valuelab.maze.layout import ACTIONS, FLOOR, Maze


class Scene(NamedTuple):
    cell: int
    memory: int
    steps: int
    action: int  # The last one taken. It means nothing before the first step.
    total: float  # The return so far.

    def status(self) -> dict[str, str]:
        action = ACTIONS[self.action] if self.steps else "-"
        return {"Step": f"{self.steps:,}", "Action": action, "Return": format_return(self.total)}

    def collected(self, maze: Maze) -> list[int]:
        """The cells whose prizes are gone."""
        badges = enumerate(reversed(maze.collectables), maze.has_key)
        keys = maze.where("unlocks").nonzero()[0].tolist() if self.has_key(maze) else []
        return [cell for bit, cell in badges if self.memory >> bit & 1] + keys

    def has_key(self, maze: Maze) -> bool:
        return maze.has_key and bool(self.memory & 1)

    def opened(self, maze: Maze) -> list[int]:
        """The cells whose doors are open."""
        return maze.where("locked").nonzero()[0].tolist() if self.has_key(maze) else []

    def enemies(self, maze: Maze, ahead: int = 0) -> list[tuple[int, int]]:
        """Each one's row and column, now or so many steps ahead."""
        return [cycle[(self.steps + ahead) % len(cycle)] for cycle in maze.rules.patrols]

    @property
    def is_caught(self) -> bool:
        return self.memory >= CAUGHT

    def ending(self, maze: Maze) -> str | None:
        """How the episode ended, if it has."""
        if self.is_caught:
            return "Caught by an enemy"
        kind = next(kind for kind in CELLS if kind.code == maze.grid.flat[self.cell])
        endings = {"wins": f"{kind.name.capitalize()} reached", "loses": f"Fell into {kind.phrase}"}
        return endings.get(kind.effect, "Out of steps" if self.steps >= maze.rules.max_steps else None)

    def as_text(self, maze: Maze) -> str:
        """The grid, with A for the agent and E for an enemy, above the status line."""
        grid = maze.grid.copy()
        grid.flat[self.collected(maze) + self.opened(maze)] = FLOOR
        for enemy in self.enemies(maze):
            grid[enemy] = ord("E")
        grid.flat[self.cell] = ord("A")
        status = "   ".join(f"{label} {value}" for label, value in self.status().items())
        status += "   Has the key" * self.has_key(maze)
        return "\n".join([*(row.tobytes().decode() for row in grid), status, ""])


def format_return(total: float) -> str:
    return f"{total:z,.2f}" if abs(total) < 1e6 else f"{total:.3g}"
