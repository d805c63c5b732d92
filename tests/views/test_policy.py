import dataclasses
import itertools

import numpy as np
import pytest
from pictures import cell_pixels, has_clear_margins, open_field, texts
from policy_maps import DEAD_END, optimal_map, own_grid, published_map

import valuelab as vl
from valuelab.mdp.policy_map import map_policy
from valuelab.views import policy


def plot_policy(policy_map, title, subtitle=""):
    return policy.plot_policy(policy_map, title, subtitle, "walks into hell")


def dark(cell):
    return cell.mean(axis=2) < 130


def test_the_key_counts_the_marks():
    shown = texts(plot_policy(published_map(), "Forest", "as published"))
    assert {"Forest", "as published", "Of 71 cells", "leads into a loop: 18", "walks into hell: 2"} <= set(
        shown
    )
    assert not any("visited" in text for text in shown)


def test_only_a_maze_has_a_hell():
    lake, maze = (
        vl.train(env, "q-learning", steps=100).plot_policy() for env in ("FrozenLake-v1", "S.H\n..G")
    )
    assert "hazard" in texts(lake)
    assert any(text.startswith("ends the episode without a goal: ") for text in texts(lake))
    assert not any("hell" in text for text in texts(lake))
    assert has_clear_margins(lake)
    assert "hell" in texts(maze)


@pytest.mark.parametrize("move", [(-1, 0), (1, 0), (0, -1), (0, 1), (1, 1), (-1, 1), (0, 0)])
def test_an_arrow_points_the_way_that_its_action_moves(move):
    model, grid = own_grid("S... .... ....", moves=[move], has_goal=False)
    figure = plot_policy(map_policy(model, grid, np.zeros(12, int), None), "")
    ink = dark(cell_pixels(figure, 2, 3))
    head = np.argwhere(ink).mean(axis=0) - (np.array(ink.shape) - 1) / 2
    assert np.sign(np.where(abs(head) > 1.2, head, 0)).tolist() == list(move)


def test_a_cell_crossed_twice_shows_both_ways():
    ink = dark(cell_pixels(plot_policy(optimal_map(DEAD_END), ""), 0, 3))
    edge = len(ink) // 5
    up, down, left, right = ink[:edge], ink[-edge:], ink[:, :edge], ink[:, -edge:]
    assert [side.any() for side in (up, down, left, right)] == [False, True, False, True]


def test_marks_differ_in_shape_and_not_only_in_colour():
    plain, patterns = optimal_map("S.G\n..."), []
    for marks in ([], ["suboptimal"], ["loop"], ["hell"], ["unvisited"]):
        marked = dataclasses.replace(plain, marks=dict.fromkeys(marks, plain.action >= 0))
        grey = cell_pixels(plot_policy(marked, ""), 1, 1).mean(axis=2)[:100, :100]
        patterns.append(abs(grey - np.median(grey)) > 25)
    assert all(np.mean(one != other) > 0.03 for one, other in itertools.combinations(patterns, 2))


@pytest.mark.parametrize("shape", [(1, 2), (1, 12), (12, 1), (4, 12), (100, 100), (200, 200), (1, 5000)])
def test_any_shape_fits_a_page_of_bounded_size(shape):
    figure = plot_policy(optimal_map(open_field(*shape)), "A long title " * 30)
    assert has_clear_margins(figure)
    assert max(figure.get_size_inches()) < 18
