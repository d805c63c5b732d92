import dataclasses

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from policy_maps import (
    DEAD_END,
    FOREST_POLICY,
    maze_model,
    optimal_map,
    own_grid,
    policy_of,
    published_map,
    written_map,
)

from valuelab.errors import ValuelabError
from valuelab.maze.files import load_maze
from valuelab.maze.model import build_model
from valuelab.mdp.policy_map import MAX_CELLS_WEIGHED, MAX_ROUTES, map_policy, shown_states
from valuelab.mdp.solve import solve

UP, DOWN, LEFT, RIGHT = range(4)


def marked(policy_map, mark):
    return np.argwhere(policy_map.marks[mark]).tolist()


def test_the_published_policy_is_lost_on_20_of_71_cells():
    result = published_map()
    assert (result.cells, result.counts()["loop"]) == (71, 18)
    assert marked(result, "hell") == [[6, 3], [6, 4]]
    (route,) = result.routes
    assert (len(route.actions), route.cells[-1]) == (18, 99)
    assert not result.marks["suboptimal"].flat[route.cells].any()


def test_cells_with_no_state_are_blank():
    result = written_map("forest", FOREST_POLICY)
    assert (result.cells, result.counts()["loop"], result.counts()["hell"]) == (67, 14, 2)
    assert (result.action[2:6, 2] == -1).all()
    assert np.isnan(result.optimal_action_values[2:6, 2]).all()


@pytest.mark.parametrize("slip", [0, 0.2])
def test_an_optimal_policy_bears_no_mark(slip):
    result = optimal_map("forest", slip=slip)
    assert result.counts() == {"suboptimal": 0, "loop": 0, "hell": 0}
    assert result.by_chance == bool(slip)


@pytest.mark.parametrize("slip", [0, 0.1])
def test_a_route_goes_into_a_dead_end_and_back(slip):
    (route,) = optimal_map(DEAD_END, slip=slip).routes
    assert route.cells.tolist() == [0, 1, 2, 3, 9, 3, 4, 5]
    assert route.actions.tolist() == [RIGHT, RIGHT, RIGHT, DOWN, UP, RIGHT, RIGHT]


def test_off_the_route_a_cell_shows_the_nearest_state():
    # The lower row is first reached without the badge, but its far end is nearer the route with it.
    model, grid = maze_model("S.B..G\n......")
    best = solve(model, 0.9)
    result = map_policy(model, grid, best.policy, best.action_values)
    assert result.optimal_action_values[1, 3, LEFT] == pytest.approx(-0.05 * (1 - 0.9**5) / 0.1 + 50 * 0.9**4)
    assert result.optimal_action_values[1, 1].max() == pytest.approx(
        -0.05 * (1 - 0.9**5) / 0.1 + 2 * 0.9 + 50 * 0.9**4
    )


def test_a_mistake_on_the_second_crossing_is_marked():
    model, grid = maze_model(DEAD_END)
    best = solve(model, 0.99)
    policy = np.where(grid.cell == 3, DOWN, best.policy)
    result = map_policy(model, grid, policy, best.action_values)
    assert result.routes[0].cells.tolist() == [0, 1, 2, 3, 9, 3, 9]
    assert marked(result, "suboptimal") == [[0, 3]]


def test_ties_are_not_suboptimal():
    assert written_map("S.\n.G", "DD RG").counts()["suboptimal"] == 0
    assert written_map("S.\n.G", "RD RG").counts()["suboptimal"] == 0


def test_a_route_ends_in_the_hell_that_it_walks_into():
    assert written_map("HSHG", "HRHG").routes[0].cells.tolist() == [1, 2]


def test_slipping_free_is_no_loop():
    assert marked(written_map("S.G", "UUG"), "loop") == [[0, 0], [0, 1]]
    slippery = written_map("S.G", "UUG", slip=0.2)
    assert marked(slippery, "loop") == []
    assert slippery.routes[0].cells.tolist() == [0, 1, 2]


def test_a_huge_grid_follows_the_likeliest_outcomes():
    model, grid = maze_model("S.G" + "#" * MAX_CELLS_WEIGHED, slip=0.2)
    result = map_policy(model, grid, np.where(grid.cell == 0, UP, RIGHT), None)
    assert marked(result, "loop") == [[0, 0]]
    assert result.by_chance


def test_under_slip_hell_is_marked_where_it_is_likelier_than_the_goal():
    # A fair random walk: the chances of the goal are 1/4, 2/4 and 3/4.
    assert marked(written_map("H.S.G", "HUUUG", slip=0.5), "hell") == [[0, 1]]


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.integers(0, 2**32), st.sampled_from([0, 0.3]))
def test_marks_agree_with_following_the_chances_forward(seed, slip):
    rng = np.random.default_rng(seed)
    cells = np.array(["S", *rng.choice(list("....#H"), 10), "G"]).reshape(3, 4)
    model, grid = maze_model("\n".join(map("".join, cells)), slip=slip)
    policy = rng.integers(4, size=model.states)
    step = np.diag([0.0] * model.states + [1, 1])
    for state, action in enumerate(policy):
        np.add.at(step[state], model.next_state[state, action], model.chance[state, action])
    won, ended = np.linalg.matrix_power(step, 2**24)[:-2, -2:].T.round(4)
    result = map_policy(model, grid, policy, None)
    hell, loop = (result.marks[mark].flat[grid.cell] for mark in ("hell", "loop"))
    assert (hell | loop).tolist() == (won < 0.5).tolist()
    assert hell.tolist() == ((won < 0.5) & (ended >= 1 - won - ended)).tolist()


def test_several_starts_get_a_route_each_within_reason():
    assert [route.cells.tolist() for route in optimal_map("S.G.S").routes] == [[0, 1, 2], [4, 3, 2]]
    assert len(optimal_map("S" * 30 + "G").routes) == MAX_ROUTES


def test_a_cliff_that_sends_the_agent_back_is_a_loop():
    model, grid = own_grid(".... SHHG", back_to_start="H")
    result = map_policy(model, grid, policy_of("RDRD UUUU", grid), None)
    assert result.routes[0].cells.tolist() == [4, 0, 1, 4]
    assert result.counts() == {"loop": 3, "hell": 0}
    assert result.cells == 5


def test_diagonal_and_staying_actions():
    model, grid = own_grid("S.. ... ..G", moves=[(0, 0), (1, 1)])
    result = map_policy(model, grid, np.array([1, 0, 0, 0, 1, 0, 0, 0, 0]), None)
    assert result.routes[0].cells.tolist() == [0, 4, 8]
    assert result.counts()["loop"] == 6


def test_with_no_goal_an_ending_is_not_hell():
    model, grid = own_grid(".SG", has_goal=False)
    result = map_policy(model, grid, policy_of("LRR", grid), None)
    assert result.counts() == {"loop": 1}
    assert result.routes[0].cells.tolist() == [1, 2]


def test_with_no_ending_nothing_is_a_loop():
    model, grid = own_grid("S..", has_goal=False)
    assert map_policy(model, grid, policy_of("RRR", grid), None).counts() == {}


def test_learned_values_and_visits_are_laid_out():
    model, grid = own_grid("S.G")
    allowed = model.allowed.copy()
    allowed[1, UP] = False
    learned = np.arange(12.0).reshape(3, 4)
    model = dataclasses.replace(model, allowed=allowed)
    result = map_policy(model, grid, np.full(3, RIGHT), None, learned, np.array([True, False, False]))
    np.testing.assert_equal(result.learned_action_values[0], [[0, 1, 2, 3], [np.nan, 5, 6, 7], [np.nan] * 4])
    assert marked(result, "unvisited") == [[0, 1]]
    with pytest.raises(ValuelabError, match="action 0 in state 1"):
        map_policy(model, grid, np.full(3, UP), None)


@pytest.mark.parametrize("policy", [[0, 0], [0, 0, 4], [0, -1, 0], [0.0, 1.0, 2.0]])
def test_a_bad_policy_is_refused(policy):
    with pytest.raises(ValuelabError, match="policy"):
        map_policy(*own_grid("S.G"), np.array(policy), None)


@pytest.mark.parametrize("slip", [0, 0.2])
def test_a_cell_stands_for_its_first_state_in_a_plain_breadth_first_search(slip):
    model, grid, _ = build_model(load_maze("forest", slip=slip))
    order, first = [model.states - 1, 40, 0], {}
    for state in order:
        first.setdefault(grid.cell[state], state)
        order += [
            one for one in dict.fromkeys(model.next_state[state].flat) if one < model.won and one not in order
        ]
    shown = shown_states(model, grid, np.array(order[:2]))
    assert shown.ravel().tolist() == [first.get(cell, -1) for cell in range(shown.size)]
