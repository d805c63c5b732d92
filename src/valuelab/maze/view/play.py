"""The maze as a game for a person."""

import os

from valuelab.arrays import Ints
from valuelab.maze.env import MazeEnv
from valuelab.maze.layout import ACTIONS, START, Maze
from valuelab.maze.view.painter import Painter
from valuelab.maze.view.scene import Scene, format_return
from valuelab.maze.view.window import Window


def play(
    maze: Maze,
    sprites: str | os.PathLike[str] | None = None,
    optimal_return: float | None = None,
    seed: int | None = None,
) -> float | None:
    """Play until Esc or the window closes. Returns the last finished episode's return, if there was one."""
    env, painter, last_return = MazeEnv(maze), Painter(maze, sprites), None
    env.reset(seed=seed)

    def frame() -> Ints:
        return painter.frame(env.scene, _verdict(env.scene, maze, optimal_return))

    title = f"{maze.name}: arrow keys to move, R to restart, Esc to leave"
    with Window(title, frame(), "Play on a machine with a screen, or connect with ssh -X.") as window:
        window.show(frame())
        while window.is_open:
            keys = window.wait(1 / 60)
            for key in keys:
                if key == "r":
                    env.reset()
                elif key in ACTIONS and not env.scene.ending(maze):  # PyGame's names for the arrow keys.
                    _, _, terminated, truncated, _ = env.step(ACTIONS.index(key))
                    if terminated or truncated:
                        last_return = env.scene.total
            if keys:
                window.show(frame())
    return last_return


def _verdict(scene: Scene, maze: Maze, optimal_return: float | None) -> list[str]:
    if not (ending := scene.ending(maze)):
        return []
    score = f"Your return {format_return(scene.total)}"
    if optimal_return is not None:
        by_chance = maze.rules.slip > 0 or len(maze.cells(START)) > 1
        score += f"      Optimum {format_return(optimal_return)}{' on average' if by_chance else ''}"
    return [ending, score, "R to play again, Esc to leave"]
