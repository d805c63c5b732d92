import itertools

import numpy as np
import pytest
from mdp_oracle import random_maze

from valuelab.maze.files import load_maze
from valuelab.maze.hidden_state import hidden_state
from valuelab.maze.layout import Maze, Rules
from valuelab.maze.model import build_model
from valuelab.mdp.grader import Grader

DEAD_END = ("S.G", "#B#")


def message(maze, gamma=0.99):
    finding = hidden_state(maze, build_model(maze), gamma)
    assert finding is None or finding.code == "hidden-state"
    return finding and finding.message


@pytest.mark.parametrize(
    "maze",
    [
        Maze(("S.G",)),
        Maze(("S.G", "###", ".B.")),
        Maze(DEAD_END, Rules(badges="respawn")),
        Maze(DEAD_END, Rules(badge_reward=0)),
    ],
)
def test_nothing_is_hidden_unless_a_badge_changes_a_reward(maze):
    assert message(maze) is None


def test_forest_hides_its_badges_at_no_cost():
    text = message(load_maze("forest"), 0.9)
    assert "right from (0, 3) has an expected reward of 1.95 or -0.05" in text
    assert "costs no value" in text
    assert 'observe="full"' in text


def test_a_badge_up_a_dead_end_costs_the_detour():
    text = message(Maze(DEAD_END), 1)
    assert "it costs value" in text
    assert "short by 1.9." in text  # The badge, less two steps.


def test_an_unfinished_search_gives_only_bounds(monkeypatch):
    monkeypatch.setattr("valuelab.maze.hidden_state._SEARCH_STEPS", 2)
    assert "between 0 and 1.9 " in message(Maze(DEAD_END), 1)


def test_no_cost_is_claimed_without_a_model_or_a_finite_optimum():
    assert "too many states" in hidden_state(Maze(DEAD_END), None, 0.9).message
    assert "not finite" in message(Maze(DEAD_END, Rules(step_reward=1)), 1)


def test_the_verdict_agrees_with_trying_every_table():
    verdicts = []
    for seed in range(40):
        maze, gamma = random_maze(seed, 2, 3, badges="once"), [0.9, 0.99, 1][seed % 3]
        model, grid, _ = build_model(maze)
        grader, text = Grader(model, gamma), message(maze, gamma)
        if text and grader.solution:
            cells, place = np.unique(grid.cell, return_inverse=True)
            tables = itertools.product(range(4), repeat=len(cells))
            verdicts.append(any(grader.gap(np.array(table)[place]) == 0 for table in tables))
            assert ("costs no value" if verdicts[-1] else "it costs value") in text
    assert min(verdicts.count(True), verdicts.count(False)) >= 5
