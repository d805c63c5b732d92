"""Models and policy maps for the tests of maps and pictures."""

import dataclasses
from pathlib import Path

import numpy as np

from valuelab.maze.files import load_maze
from valuelab.maze.layout import MOVES
from valuelab.maze.model import build_model
from valuelab.mdp.model import Grid, Model
from valuelab.mdp.policy_map import map_policy
from valuelab.mdp.solve import solve

FOREST_POLICY = (Path(__file__).parent / "cases" / "forest_policy.txt").read_text()
DEAD_END = "S....G\n###B##"


def maze_model(maze, **rules):
    return build_model(load_maze(maze, **rules))[:2]


def policy_of(letters, grid):
    return np.array(["UDLR".find(letter) for letter in "".join(letters.split())])[grid.cell]


def optimal_map(maze, gamma=0.99, **rules):
    model, grid = maze_model(maze, **rules)
    best = solve(model, gamma)
    return map_policy(model, grid, best.policy, best.action_values, best.action_values)


def written_map(maze, letters, **rules):
    model, grid = maze_model(maze, **rules)
    return map_policy(model, grid, policy_of(letters, grid), solve(model, 0.9).action_values)


def published_map():
    """The published policy on all of forest, the corridor that no play reaches included."""
    forest = load_maze("forest")
    rows = list(forest.rows)
    rows[2] = rows[2][:2] + "S" + rows[2][3:]
    model, grid = maze_model("\n".join(rows))
    model = dataclasses.replace(model, start=np.eye(1, model.states)[0])
    grid = dataclasses.replace(grid, letters=forest.grid)
    return map_policy(model, grid, policy_of(FOREST_POLICY, grid), solve(model, 0.9).action_values)


def own_grid(text, moves=MOVES, ends="GH", back_to_start="", has_goal=True):
    """A grid world that is no maze: a state for every cell, any moves, and −1 a step."""
    letters = np.array([list(row.encode()) for row in text.split()], np.uint8)
    flat, states = "".join(text.split()), letters.size
    next_state = np.zeros((states, len(moves), 1), np.int32)
    for state, action in np.ndindex(states, len(moves)):
        place = np.add(divmod(state, letters.shape[1]), moves[action])
        target = np.ravel_multi_index(place, letters.shape, mode="clip")
        if flat[target] in back_to_start:
            target = flat.index("S")
        elif flat[target] in ends:
            target = states if flat[target] == "G" and has_goal else states + 1
        next_state[state, action] = target
    ones, start = np.ones(next_state.shape), np.eye(states)[flat.index("S")]
    model = Model(next_state, ones, -ones, ones[..., 0] > 0, start, 100, has_goal)
    return model, Grid(letters, np.arange(states), np.array(moves), tuple(map(str, moves)))
