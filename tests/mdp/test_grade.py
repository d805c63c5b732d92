import dataclasses
import itertools
import json
import math
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import mdp_oracle as oracle
import numpy as np
import pytest
from mdp_oracle import WON, model_of

import valuelab as vl
from valuelab.envs.resolve import open_task
from valuelab.errors import ValuelabError
from valuelab.maze.files import load_maze
from valuelab.maze.layout import Maze, Rules
from valuelab.maze.model import build_model
from valuelab.mdp.estimate import Estimate
from valuelab.mdp.grade import Grade, greedy
from valuelab.mdp.grader import Grader
from valuelab.mdp.kernels.chain import Chain

LETTERS = "".join((Path(__file__).parents[1] / "cases/forest_policy.txt").read_text().split())
PUBLISHED = np.array([max("UDLR".find(letter), 0) for letter in LETTERS])


@pytest.mark.parametrize(
    ("rules", "gamma", "optimal_value", "value", "mean_return"),
    [
        ({}, 0.9, 10.893091, 10.893091, 55.1),
        ({}, 0.99, 47.695581, 46.897227, 55.1),
        ({"slip": 0.2}, 0.9, 7.146914, 6.989511, 54.2524),
        ({"slip": 0.2}, 0.99, 44.690749, 43.942880, 54.2524),
        ({"badges": "respawn"}, 0.9, 10.893091, 10.893091, 55.1),
        ({"badges": "respawn"}, 0.99, 92.517487, 46.897227, 55.1),
    ],
)
def test_the_published_forest_policy(rules, gamma, optimal_value, value, mean_return):
    model, grid, _ = build_model(load_maze("forest", **rules))
    grade = Grader(model, gamma).grade(PUBLISHED[grid.cell])
    assert (round(grade.optimal_value, 6), round(grade.value, 6)) == (optimal_value, value)
    assert round(grade.mean_return, 4) == mean_return
    assert (grade.gap == 0) == (value == optimal_value)
    assert rules or (grade.optimal_return, grade.success_rate, grade.exact) == (pytest.approx(58.2), 1, True)


@pytest.mark.parametrize(("gamma", "steps", "badges"), [(0.9, 18, 3), (0.99, 20, 4)])
def test_the_optimal_route_through_forest(gamma, steps, badges):
    grader = Grader(build_model(load_maze("forest")).model, gamma)
    assert grader.grade(grader.solution.policy).mean_return == pytest.approx(50 + 2 * badges - 0.05 * steps)


@pytest.mark.parametrize("gamma", [0, 0.9, 0.999999, 1])
def test_random_policies_agree_with_exact_fractions(gamma):
    mazes = [build_model(oracle.random_maze(seed)).model for seed in range(15)]
    for seed, model in enumerate([*map(oracle.random_model, range(60)), *mazes]):
        grader, policy = Grader(model, gamma), oracle.random_policy(model, seed)
        grade, value = grader.grade(policy), model.start @ oracle.policy_values(model, gamma, policy)
        wins = oracle.return_within_limit(model, policy, model.next_state == model.won)
        assert grade.value == (pytest.approx(value, abs=1e-7) if abs(value) < oracle.HUGE else None)
        assert grade.mean_return == pytest.approx(oracle.return_within_limit(model, policy), abs=1e-7)
        assert grade.optimal_return == pytest.approx(oracle.return_within_limit(model), abs=1e-7)
        assert grade.success_rate == pytest.approx(wins, abs=1e-7)
        if grade.gap is None:
            assert math.isnan(grader.gap(policy))
            assert "γ = 1" in grade.note
        else:
            assert 0 <= grade.gap == grader.gap(policy) == grade.optimal_value - grade.value
        assert grader.solution is None or grader.gap(grader.solution.policy) == 0


@pytest.mark.parametrize("gamma", [0.9, 0.999999])
def test_sweeping_a_large_policy_agrees_with_solving_for_it(monkeypatch, gamma):
    model = build_model(Maze(("S" + "." * 19, *["." * 20] * 18, "H" + "." * 18 + "G"), Rules(slip=0.2))).model
    grader, policy = Grader(model, gamma), oracle.random_policy(model, 0)
    gap = grader.gap(policy)
    monkeypatch.setattr(Chain, "is_costly", lambda _: True)
    assert grader.gap(policy) == pytest.approx(gap, abs=1e-7)
    assert grader.gap(grader.solution.policy) == 0


def test_a_policy_that_escapes_once_in_an_age_has_its_exact_value():
    """Pushing against a slippery corridor, each cell further multiplies the wait by nine."""
    table = [[[(0.9, max(s - 1, 0), -1), (0.1, s + 1 if s < 24 else WON, -1)]] for s in range(25)]
    wait = sum(sum(9**j for j in range(s + 1)) * 10 for s in range(25))
    assert Grader(model_of(table), 1).grade(np.zeros(25, int)).value == pytest.approx(-wait, rel=1e-12)


def test_an_infinite_optimum_leaves_the_other_figures():
    model, grid, _ = build_model(load_maze("forest", badges="respawn"))
    grade = Grader(model, 1).grade(PUBLISHED[grid.cell])
    assert (grade.value, grade.optimal_value, grade.gap) == (pytest.approx(55.1), None, None)
    assert grade.optimal_return == pytest.approx(oracle.return_within_limit(model))
    assert "loop" in grade.note


def test_threads_share_a_grader():
    model = build_model(load_maze("forest", slip=0.2)).model
    grader, policies = Grader(model, 0.99), [oracle.random_policy(model, seed) for seed in range(40)]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(grader.grade, policies)) == list(map(grader.grade, policies))


@pytest.mark.parametrize("policy", [[1], [2], [-1], [2**40], [0, 0], [0.0], [[0]]])
def test_a_bad_policy_is_refused(policy):
    with pytest.raises(ValuelabError, match="policy"):
        Grader(model_of([[[(1, WON, 1)], []]]), 0.9).gap(policy)


def test_greedy_takes_the_lowest_allowed_action_on_ties():
    q = np.array([[1, 1, 0], [9, 2, 2], [-np.inf] * 3])
    assert greedy(q, np.array([[1, 1, 1], [0, 1, 1], [0, 0, 1]], bool)).tolist() == [0, 1, 2]


def test_grades_pass_through_json_unchanged():
    exact = Grader(model_of([[[(1, WON, 1)]]], has_goal=False), 0.9).grade([0])
    assert exact == Grade(1, 1, 0, 1, 1, None, exact=True, optimal=True)
    for grade in exact, exact.with_estimates(value=Estimate.of_mean([1, 2])):
        assert (
            Grade.from_dict(json.loads(json.dumps(grade.as_dict(), allow_nan=False)) | {"seed": 0}) == grade
        )


def serpentine(size):
    walls = ["#" * (size - 1) + ".", "." + "#" * (size - 1)]
    rows = [walls[row // 2 % 2] if row % 2 else "." * size for row in range(size)]
    return "\n".join(["S" + rows[0][1:], *rows[1:-1], rows[-1][:-1] + "G"])


TINY = {"goal_reward": 5e-8, "step_reward": -5e-11, "hell_reward": -2e-8}


@pytest.mark.parametrize(
    ("layout", "rules", "gamma", "judged_on"),
    [
        ("S" + "." * 250 + "G", {}, 0.9, "return"),
        ("S" + "." * 250 + "G", {"slip": 0.2, "max_steps": 2000}, 0.9, "return"),
        (serpentine(65), {"max_steps": 5000}, 0.99, "return"),
        ("S....G", TINY, 0.99, "value"),
        ("S....G\n.....H", {"goal_reward": 1e-9, "step_reward": 0}, 0.99, "value"),
    ],
    ids=["corridor", "slippery", "serpentine", "tiny", "tiny beside large"],
)
def test_a_policy_that_never_arrives_is_not_optimal_and_planners_arrive(layout, rules, gamma, judged_on):
    maze = vl.load_maze(layout, **rules)
    left = vl.grade(maze, np.full(maze.shape, 2), gamma)
    assert (left.optimal, left.is_poor, left.success_rate, left.judged_on) == (False, True, 0, judged_on)
    assert (left.note is not None) == (judged_on == "return")
    for planner in "value-iteration", "policy-iteration":
        planned = vl.train(maze, planner, gamma=gamma).grade
        assert (planned.optimal, planned.success_rate) == (True, pytest.approx(1))
        assert planned.score() > left.score()


@pytest.mark.parametrize(
    "maze",
    [
        load_maze(Path(__file__).parents[1] / "cases/faults/short_limit.toml"),
        load_maze("forest", max_steps=19),
    ],
)
def test_an_optimum_that_the_step_limit_cuts_short_is_not_optimal(maze):
    model, grid, _ = build_model(maze)
    grader = Grader(model, 0.99)
    planned = grader.grade(grader.solution.policy)
    arriving = grader.grade(PUBLISHED[grid.cell] if maze.name == "forest" else np.full(model.states, 3))
    assert (planned.gap, planned.success_rate, planned.optimal) == (0, 0, False)
    assert (arriving.gap > 0, arriving.optimal, grader.blindness) == (True, True, "limit")
    assert "limit of" in planned.note


@pytest.mark.parametrize(
    ("env", "rules"),
    [
        ("FrozenLake-v1", {}),
        ("FrozenLake8x8-v1", {}),
        ("gridworld-5x5", {}),
        ("forest", {"slip": 0.2}),
        ("forest", {"badges": "respawn"}),
    ],
)
@pytest.mark.parametrize("gamma", [0.9, 0.99])
def test_the_gap_stays_the_measure_where_it_can_see(env, rules, gamma):
    grade = vl.train(env, "value-iteration", env_args=rules, gamma=gamma).grade
    assert (grade.gap, grade.optimal, grade.judged_on, grade.note) == (0, True, "value", None)


def test_arriving_too_late_is_not_optimal_without_discounting():
    table = [[[(1, WON, 1)], [(1, 1, 0)]], [[(1, 2, 0)]] * 2, [[(1, WON, 1)]] * 2]
    late = Grader(dataclasses.replace(model_of(table), max_steps=2), 1).grade([1, 0, 0])
    assert (late.gap, late.success_rate, late.optimal, late.shortfall()) == (0, 0, False, 1)


def test_a_hopeless_goal_gives_no_verdict():
    lake = open_task("FrozenLake-v1", {"desc": ["H" * 21, "S" + "F" * 19 + "G", "H" * 21]})
    grader = lake.truth.grader(0.99)
    assert grader.best_chance == pytest.approx(6e-9, rel=0.1)
    assert vl.grade(vl.load_maze(serpentine(65), max_steps=500), np.full((65, 65), 2)).optimal is None
    leftwards = grader.grade(np.zeros(grader.model.states, int))
    assert (leftwards.optimal, leftwards.mean_return) == (None, 0)


def test_the_best_policy_without_a_clock_is_not_faulted():
    """The optimal return tries for the far prize, and turns back to the near one when time runs short."""
    cell = {-1: WON, 5: WON}
    table = [
        [[(0.7, cell.get(to, to), {-1: 3, 5: 20}.get(to, 0)), (0.3, at, 0)] for to in (at - 1, at + 1)]
        for at in range(5)
    ]
    grader = Grader(dataclasses.replace(model_of(table), max_steps=5), 0.99)
    grades = sorted(map(grader.grade, itertools.product((0, 1), repeat=5)), key=Grade.score)
    assert grades[-1].mean_return < 0.98 * grader.optimal_return
    assert [(grade.optimal, grade.is_poor) for grade in (grades[0], grades[-1])] == [
        (False, True),
        (None, False),
    ]
