import dataclasses
import json

import mdp_oracle as oracle
import numpy as np
import pytest
from mdp_oracle import ENDED, WON, model_of
from numpy.testing import assert_allclose

import valuelab as vl
from valuelab.errors import ValuelabError
from valuelab.maze.layout import Maze, Rules
from valuelab.maze.model import build_model
from valuelab.mdp.solve import InfiniteValue, evaluate, policy_iteration, solve, value_iteration

MOVES = [(-1, 0), (1, 0), (0, -1), (0, 1)]


def assert_close(actual, expected):
    assert_allclose(actual, expected, rtol=1e-14, atol=1e-7)


def assert_solved(model, gamma):
    q = oracle.optimal_action_values(model, gamma)
    values = q.max(axis=1)
    if np.abs(values).max() > oracle.HUGE:
        for planner in solve, value_iteration, policy_iteration:
            with pytest.raises(InfiniteValue, match="below 1"):
                planner(model, gamma)
        return
    solution = solve(model, gamma)
    assert_close(solution.action_values, q)
    assert_close(solution.values, values)
    assert_close(oracle.policy_values(model, gamma, solution.policy), values)
    assert_close(solution.optimal_value, model.start @ values)
    assert_close(solution.optimal_return, oracle.return_within_limit(model))
    if not 0.99 < gamma < 1:
        assert_close(value_iteration(model, gamma), q)
        assert_close(policy_iteration(model, gamma), q)


@pytest.mark.parametrize("gamma", [0, 0.9, 0.999999, 1 - 1e-12, 1])
def test_random_models_agree_with_exact_fractions(gamma):
    for seed in [*range(50), 134, 145, 203, 225]:
        assert_solved(oracle.random_model(seed), gamma)


@pytest.mark.parametrize("gamma", [0.99, 0.999999, 1])
def test_random_mazes_agree_with_exact_fractions(gamma):
    for seed in range(20):
        assert_solved(build_model(oracle.random_maze(seed, 2, 3)).model, gamma)


@pytest.mark.parametrize("seed", range(8))
def test_skipping_idle_blocks_changes_no_return(seed):
    random = np.random.default_rng(seed)
    letters = random.choice(list(".#H"), (30, 30), p=[0.9 - seed % 2 / 100, 0.1, seed % 2 / 100])
    letters[0, 0], letters[-1, -1], letters[20, 10] = "SGB"
    rules = Rules(
        slip=seed // 2 % 2 * 0.2, badges=["once", "respawn"][seed // 4], max_steps=[45, 150, 300][seed % 3]
    )
    model = build_model(Maze(tuple(map("".join, letters)), rules)).model
    assert model.states > 500
    assert_close(solve(model, 0.5).optimal_return, oracle.return_within_limit(model))


@pytest.mark.parametrize(
    ("name", "optimal_return", "optimal_value"),
    [
        ("FrozenLake-v1", 0.74419, 0.54203),
        ("FrozenLake8x8-v1", 0.91322, 0.41464),
        ("Taxi-v4", 7.93, None),
        ("CliffWalking-v1", -13, -(1 - 0.99**13) / 0.01),
    ],
)
def test_toy_text(name, optimal_return, optimal_value):
    solution = solve(oracle.toy_text(name), 0.99)
    assert solution.optimal_return == pytest.approx(optimal_return, abs=5e-6)
    assert optimal_value is None or solution.optimal_value == pytest.approx(optimal_value, abs=5e-6)


def test_frozen_lake_undiscounted_is_won_14_times_in_17():
    model = oracle.toy_text("FrozenLake-v1")
    solution = solve(model, 1)
    assert_close(solution.optimal_value, 14 / 17)
    assert_close(oracle.policy_values(model, 1, solution.policy)[0], 14 / 17)


def test_a_loop_near_gamma_one_keeps_its_digits():
    gamma = 0.999999
    model = build_model(Maze(("SB.G",), Rules(badges="respawn"))).model
    assert_close(solve(model, gamma).optimal_value, (1.95 - 0.05 * gamma) / ((1 - gamma) * (1 + gamma)))


def test_a_gain_smaller_than_the_rounding_of_the_values_is_found():
    model = model_of([[[(1, 0, 1)], [(1, 1, 1)]], [[(1, 0, 1 + 1e-10)]]])
    solution = solve(model, 0.999999)
    assert solution.policy[0] == 1
    assert_close(solution.values, oracle.optimal_action_values(model, 0.999999).max(axis=1))


@pytest.mark.parametrize(("prize", "action"), [(1, 2), (0, 2), (-1, 0)])
def test_idling_is_worth_nothing_and_loses_ties(prize, action):
    solution = solve(model_of([[[(1, 0, 0)], [(1, ENDED, min(prize, 0))], [(1, WON, prize)]]]), 1)
    assert (solution.optimal_value, solution.policy[0]) == (max(prize, 0), action)


def test_the_policy_heads_for_a_goal_too_far_away_to_show_in_the_values():
    model = build_model(Maze(("S" + "." * 500 + "G",))).model
    assert solve(model, 0.5).policy.tolist() == [3] * 501


def test_a_loop_that_leaks_once_in_an_age_counts_as_endless():
    model = model_of([[[(1, WON, 0)], [(1 - 2**-50, 0, 1), (2**-50, ENDED, 0)]]])
    with pytest.raises(InfiniteValue, match="loop"):
        solve(model, 1)


@pytest.mark.parametrize("gamma", [-0.1, 1.0001, float("nan"), "0.9", None, True])
def test_a_bad_gamma_is_refused(gamma):
    with pytest.raises(ValuelabError, match="gamma must be a number from 0 to 1"):
        solve(model_of([[[(1, WON, 1)]]]), gamma)


def test_the_summary_is_plain_json():
    summary = json.loads(json.dumps(vl.solve("forest", np.float32(0.5)).summary()))
    assert list(summary)[:4] == ["optimal_value", "optimal_return", "states", "solve_seconds"]
    assert (summary["states"], summary["optimal_return"]) == (2040, pytest.approx(58.2))


def gridworld(size, step):
    """`step` turns a state and where a move leads into (next state, reward)."""
    table = []
    for row, col in np.ndindex(size, size):
        state = row * size + col
        targets = [np.clip([row + down, col + right], 0, size - 1) @ [size, 1] for down, right in MOVES]
        table.append([[(1, *step(state, target))] for target in targets])
    return model_of(table, has_goal=False)


def test_sutton_and_barto_figures_3_2_and_3_5():
    model = gridworld(5, lambda state, to: {1: (21, 10), 3: (13, 5)}.get(state, (to, -1.0 * (to == state))))
    assert evaluate(model, 0.9, np.full((25, 4), 0.25))[:5].round(2).tolist() == [
        3.31,
        8.79,
        4.43,
        5.32,
        1.49,
    ]
    assert solve(model, 0.9).values[:5].round(2).tolist() == [21.98, 24.42, 21.98, 19.42, 17.48]


def test_sutton_and_barto_figure_4_1():
    model = gridworld(4, lambda state, to: (WON, 0) if state in (0, 15) else (to, -1))
    assert_close(evaluate(model, 1, np.full((16, 4), 0.25))[:4], [0, -14, -20, -22])
    with pytest.raises(InfiniteValue, match="this policy"):
        evaluate(model, 1, np.eye(4)[[0] * 16])


@pytest.mark.parametrize("gamma", [0.99, 1])
def test_a_component_too_wide_for_elimination_agrees_with_a_dense_solution(gamma):
    random, size = np.random.default_rng(0), 600
    table = [
        [[(0.99, to, random.normal()), (0.01, ENDED, 0)] for to in row]
        for row in random.integers(size, size=(size, 4))
    ]
    model, moves = model_of(table), np.zeros((size, size + 2))
    np.add.at(moves, (np.arange(size)[:, None, None], model.next_state), model.chance / 4)
    rewards = (model.chance * model.reward).sum(axis=(1, 2)) / 4
    expected = np.linalg.solve(np.eye(size) - gamma * moves[:, :size], rewards)
    assert_close(evaluate(model, gamma, np.full((size, 4), 0.25)), expected)


@pytest.mark.parametrize("probabilities", [[[1, 0, 0]], [[0.5, 0]], [[0, 1]], [[np.nan, 0]], [[2, -1]]])
def test_bad_probabilities_are_refused(probabilities):
    model = dataclasses.replace(model_of([[[(1, WON, 1)]] * 2]), allowed=[[True, False]])
    with pytest.raises(ValuelabError, match="add up to 1"):
        evaluate(model, 0.9, probabilities)
