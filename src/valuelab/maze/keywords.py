"""The keywords of `gym.make` and `gym.make_vec`, checked and turned into a maze."""

import os
import typing
from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from valuelab.errors import ValuelabError, unknown
from valuelab.maze.cells import CELLS
from valuelab.maze.files import load_maze
from valuelab.maze.layout import ACTIONS, FLOOR, GOAL, START, Maze, Observe, Rules, check_size
from valuelab.maze.patrols import as_cell

_CELL_LISTS = {f"{kind.name}_states": kind.code for kind in CELLS if kind.code not in (START, FLOOR, GOAL)}
_KEYWORDS = ("maze", "grid_size", *_CELL_LISTS, "observe", "render_mode", "sprites", *Rules.declared())


def maze_from(source: Maze | str | os.PathLike[str] | None, keywords: dict[str, Any]) -> Maze:
    """The maze named by `source`, or else laid out by `grid_size` and the lists of cells, or else forest."""
    for keyword in keywords:
        check_choice("keyword", keyword, _KEYWORDS)
    rules = {name: value for name, value in keywords.items() if name in Rules.declared()}
    layout = {name: value for name, value in keywords.items() if name not in rules and value is not None}
    if not layout:
        return load_maze("forest" if source is None else source, **rules)
    if source is not None:
        raise ValuelabError(f"Give either maze or {' and '.join(layout)}, not both.")
    return Maze(_rows(layout.pop("grid_size", 10), layout), Rules(**rules))


def limited(maze: Maze, steps: object) -> Maze:
    if not isinstance(steps, int | np.integer) or steps < 1:
        raise ValuelabError(f"max_episode_steps must be a whole number that is at least 1, not {steps!r}.")
    return load_maze(maze, max_steps=min(int(steps), maze.rules.max_steps))


def observation_space(maze: Maze, observe: Observe) -> spaces.MultiDiscrete:
    check_choice("observe choice", observe, typing.get_args(Observe))
    return spaces.MultiDiscrete(maze.observation_sizes(observe))


def grid_shape(size: object, name: str) -> tuple[int, int]:
    """Rows and columns, from one number for both or from a pair."""
    shape = as_cell(size) or as_cell((size, size))
    if not shape or min(shape) < 1 or shape == (1, 1):
        raise ValuelabError(
            f"{name} must be a whole number or (rows, cols), with room for a start and a goal, not {size!r}."
        )
    check_size(*shape)
    return shape


def check_choice(kind: str, choice: object, known: Sequence[str]) -> None:
    if not isinstance(choice, str) or choice not in known:
        raise ValuelabError(unknown(kind, choice, known))


def bad_action(action: object) -> ValuelabError:
    choices = ", ".join(f"{number} ({name})" for number, name in enumerate(ACTIONS))
    return ValuelabError(f"An action must be one of the integers {choices}, not {action!r}.")


def _rows(size: object, cell_lists: dict[str, Any]) -> tuple[str, ...]:
    rows, cols = grid_shape(size, "grid_size")
    grid = [bytearray([FLOOR]) * cols for _ in range(rows)]
    grid[0][0], grid[-1][-1] = START, GOAL
    owners = {START: "the start", GOAL: "the goal"}
    owners |= {letter: f"in {name}" for name, letter in _CELL_LISTS.items()}
    for name, cells in cell_lists.items():
        for cell in cells if np.iterable(cells) else [cells]:
            if not (pair := as_cell(cell)):
                raise ValuelabError(f"{name} must list (row, col) pairs, as in [(3, 4)], but holds {cell!r}.")
            row, col = pair
            if not (0 <= row < rows and 0 <= col < cols):
                raise ValuelabError(
                    f"{name} holds {pair}, but cells run from (0, 0) to {rows - 1, cols - 1}."
                )
            if grid[row][col] not in (FLOOR, _CELL_LISTS[name]):
                raise ValuelabError(
                    f"{name} holds {pair}, which is already {owners[grid[row][col]]}. Move it."
                )
            grid[row][col] = _CELL_LISTS[name]
    return tuple(row.decode() for row in grid)
