import numpy as np
import pytest
from mdp_oracle import random_maze

from valuelab.maze import model as maze_model
from valuelab.maze.files import load_maze
from valuelab.maze.layout import Maze
from valuelab.maze.model import build_model


def written_rules(maze, cell, taken, action):
    """{(next state or ending, reward): chance}, from the rules as the manual gives them."""
    rules, outcomes = maze.rules, {}
    down, right = [(-1, 0), (1, 0), (0, -1), (0, 1)][action]
    moves = [(down, right, 1 - rules.slip), (right, down, rules.slip / 2), (-right, -down, rules.slip / 2)]
    for down, right, chance in (move for move in moves if move[2]):
        row, col = cell[0] + down, cell[1] + right
        inside = 0 <= row < maze.shape[0] and 0 <= col < maze.shape[1]
        letter = maze.rows[row][col] if inside else "#"
        state, prize = (cell if letter == "#" else (row, col), taken), 0
        if letter == "B" and (row, col) not in taken:
            state = (row, col), taken | {(row, col)} if rules.badges == "once" else taken
            prize = rules.badge_reward
        if letter in "GH":
            state, prize = letter, rules.goal_reward if letter == "G" else rules.hell_reward
        key = state, rules.step_reward + prize
        outcomes[key] = outcomes.get(key, 0) + chance
    return outcomes


@pytest.mark.parametrize("seed", range(25))
def test_the_model_is_the_written_rules_on_exactly_the_reachable_states(seed):
    maze = random_maze(seed, 4, 5)
    model, grid, held = build_model(maze)
    badges = [divmod(int(cell), 5) for cell in maze.cells(ord("B"))][::-1]
    names = [
        (divmod(int(cell), 5), frozenset(badge for bit, badge in enumerate(badges) if bits >> bit & 1))
        for cell, bits in zip(grid.cell, held, strict=True)
    ]
    reached = {(divmod(int(cell), 5), frozenset()) for cell in maze.cells(ord("S"))}
    assert model.start.tolist() == [(name in reached) / len(reached) for name in names]
    assert len(set(names)) == model.states
    for state, name in enumerate(names):
        assert name in reached  # From a start or an earlier state.
        for action in range(4):
            outcomes = {}
            for k in np.flatnonzero(model.chance[state, action]):
                key = [*names, "G", "H"][model.next_state[state, action, k]], model.reward[state, action, k]
                outcomes[key] = outcomes.get(key, 0) + model.chance[state, action, k]
            assert outcomes == pytest.approx(written_rules(maze, *name, action))
            reached |= {target for target, _ in outcomes}


def test_forest_has_2040_states_in_which_to_act():
    assert build_model(load_maze("forest")).model.states == 2040


def test_what_counts_is_the_states_that_can_be_reached():
    model, _, held = build_model(Maze(("S" + "B" * 62 + "G",)))
    assert model.states == sum(range(1, 64))
    assert held.max() == 2**62 - 1


def test_thirty_badges_in_the_open_have_no_model():
    assert build_model(Maze(("S.........", *["BBBBBBBBBB"] * 3, ".........G"))) is None


@pytest.mark.parametrize("row", ["S....G", "SSSSSG"])
def test_the_limit_is_exact(monkeypatch, row):
    monkeypatch.setattr(maze_model, "MAX_STATES", 5)
    assert build_model(Maze((row,))).model.states == 5
    monkeypatch.setattr(maze_model, "MAX_STATES", 4)
    assert build_model(Maze((row,))) is None
