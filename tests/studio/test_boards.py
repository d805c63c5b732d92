import base64

import numpy as np
import pytest

import valuelab as vl
from valuelab.maze.generate import generate
from valuelab.maze.model import build_model
from valuelab.mdp.policy_map import map_policy
from valuelab.mdp.solve import solve
from valuelab.studio.boards import SolvedMaze, learned_board, learned_route, optimal_board
from valuelab.studio.editing.painting import paint

# At γ 0.5 with free steps: the goal pays 8, and the badge 2.
CORRIDOR = vl.load_maze("S.BG", step_reward=0, goal_reward=8)
NAN = np.nan


def numbers(board, name):
    return np.frombuffer(base64.b64decode(board["cells"][name]), "<f4")


@pytest.mark.parametrize(
    ("held", "values", "route"),
    [(None, [3, 6, 8, NAN], [0, 1, 2, 3]), (0, [3, 6, 8, NAN], []), (1, [2, 4, 8, NAN], [])],
)
def test_the_optimum_for_each_choice_of_badges(held, values, route):
    board = optimal_board(SolvedMaze(CORRIDOR, 0.5), held)
    np.testing.assert_allclose(numbers(board, "value"), values)
    assert numbers(board, "action").tolist() == [3, 3, 3, -1]
    assert (board["value"], board["route"]) == (pytest.approx(3), route)


@pytest.mark.parametrize(("slip", "gamma", "value"), [(0, 0.9, 10.893091), (0.2, 0.99, 44.690749)])
def test_forest_has_its_known_optimum(slip, gamma, value):
    assert SolvedMaze(vl.load_maze("forest", slip=slip), gamma).value == pytest.approx(value, abs=1e-6)


@pytest.mark.parametrize("slip", [0, 0.2])
def test_planning_from_the_optimum_before_each_stroke_gives_the_same_as_planning_afresh(slip):
    rng, maze = np.random.default_rng(0), vl.load_maze("forest", slip=slip)
    optimum = SolvedMaze(maze, 0.99)
    for brush in rng.choice(list("###..HBG"), 40):
        cell = rng.choice(optimum.route[1:-1] if brush == "#" and optimum.route[2:] else maze.cells(ord(".")))
        maze = paint(maze, str(brush), [int(cell)], several=False)
        optimum, afresh = SolvedMaze(maze, 0.99, before=optimum), SolvedMaze(maze, 0.99)
        np.testing.assert_allclose(
            *(one.at(afresh.memories(None))[0] for one in (optimum, afresh)), atol=1e-6
        )
        assert optimum.route == afresh.route


@pytest.mark.parametrize("slip", [0, 0.2])
@pytest.mark.parametrize("seed", range(3))
def test_each_cell_shows_the_same_state_as_in_a_saved_picture(slip, seed):
    maze = vl.load_maze(generate(12, "rooms", 4, 6, seed), slip=slip)
    optimum, (model, grid, _) = SolvedMaze(maze, 0.99), build_model(maze)
    best = solve(model, 0.99)
    picture = map_policy(model, grid, best.policy, best.action_values)
    route = picture.routes[0].cells.tolist()
    assert optimum.route == route[: len(optimum.route)]
    if optimum.route != route:  # It presses into a wall, and only a slip takes it on.
        assert slip
        assert (seed, optimum.route[-1]) == (0, 98)
        return
    np.testing.assert_equal(
        optimum.at(optimum.memories(None))[0], picture.optimal_action_values.reshape(-1, 4)
    )


@pytest.mark.parametrize("gamma", [0, 0.5, 1 - 1e-9])
def test_a_start_moved_beyond_the_goal_shares_no_state_with_the_maze_before(gamma):
    before, after = (vl.load_maze(rows, step_reward=0, goal_reward=8) for rows in ("S.G...", "..G..S"))
    assert SolvedMaze(after, gamma, before=SolvedMaze(before, gamma)).value == pytest.approx(8 * gamma**2)


def test_an_endless_optimum_is_explained():
    board = optimal_board(SolvedMaze(vl.load_maze(CORRIDOR, badges="respawn"), 1.0), None)
    assert board["value"] is None
    assert "not finite" in board["note"]


def test_what_was_learned_is_set_against_the_optimum():
    optimum, run = SolvedMaze(CORRIDOR, 0.5), vl.train(CORRIDOR, vl.QLearning(gamma=0.5, steps=1))
    q, tries = np.zeros((4, 2, 4)), np.zeros((4, 2, 4), int)  # [cell, badge held, action]
    q[0, 0, 3], q[1, 0, 2], tries[1, 0] = 2.5, 7, [1, 2, 3, 4]
    run.policy.restore({"q": q.reshape(8, 4)})
    board = learned_board(optimum, run.policy, tries.reshape(8, 4), 0)
    np.testing.assert_allclose(numbers(board, "error"), [-0.5, 1, -8, NAN])
    assert numbers(board, "action").tolist() == [3, 2, -1, -1]
    assert numbers(board, "wrong").tolist() == [0, 1, 0, 0]
    assert numbers(board, "visits").tolist() == [0, 10, 0, 0]
    assert learned_route(optimum, run.policy) == [0, 1]
