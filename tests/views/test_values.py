import dataclasses

import numpy as np
import pytest
from pictures import boards, cell_pixels, has_clear_margins, open_field, texts
from policy_maps import optimal_map, own_grid, published_map

from valuelab.errors import ValuelabError
from valuelab.mdp.policy_map import map_policy
from valuelab.views.drawing.style import short_number
from valuelab.views.values import colour_limits, plot_action_values, plot_values


def colours(figure):
    return [np.asarray(axes.images[0].get_array()) for axes in boards(figure)]


def test_learned_and_optimal_values_share_a_scale():
    best = optimal_map("S...G", gamma=0.9)
    shifted = np.roll(best.optimal_action_values, 1, axis=1)
    figure = plot_values(dataclasses.replace(best, learned_action_values=shifted), "")
    learned, optimal = colours(figure)
    assert texts(figure)[-2:] == ["Learned", "Optimal"]
    np.testing.assert_equal(learned[0, 1:4], optimal[0, :3])
    assert (np.diff(optimal[0, :4, :3].sum(axis=1, dtype=int)) < 0).all()  # Higher is darker.


@pytest.mark.parametrize("wild", [1e9, -1e300, np.inf])
def test_one_wild_value_changes_the_colour_of_one_cell(wild):
    best = optimal_map("forest")
    learned = best.learned_action_values.copy()
    learned[0, 1] = wild
    before = colours(plot_values(best, ""))
    figure = plot_values(dataclasses.replace(best, learned_action_values=learned), "")
    assert np.argwhere(np.not_equal(before, colours(figure)).any(axis=-1)).tolist() == [[0, 0, 1]]
    assert has_clear_margins(figure)


def test_colour_limits():
    tame = np.arange(10.0, 21)
    assert colour_limits(tame) == (10, 20)
    assert colour_limits(np.r_[tame, 1e6, -1e6, np.nan]) == (10, 20)
    assert colour_limits(tame * 1e6, reference=tame) == (10, 20)
    assert colour_limits(tame - 10, reference=tame) == (0, 20)
    assert colour_limits(np.zeros(5)) == colour_limits(np.full(5, np.nan)) == (-0.5, 0.5)


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (0, "0"),
        (0.542, "0.54"),
        (-5.05, "−5.05"),
        (9.999, "10.0"),
        (-113.4, "−113"),
        (3e7, "3e7"),
        (2e-4, "2e−4"),
    ],
)
def test_short_number(value, text):
    assert short_number(value) == text


def test_a_bare_policy_shows_the_optimal_values():
    assert texts(plot_values(published_map(), ""))[2:] == ["Optimal"]
    assert texts(plot_action_values(published_map(), ""))[1].startswith("Optimal")


def test_each_action_has_its_own_annotated_map():
    figure = plot_action_values(optimal_map("S.G\n.H."), "")
    assert texts(figure)[2:] == ["up", "down", "left", "right"]
    into_hell, into_goal = (cell_pixels(figure, 0, 1, board) for board in (1, 3))
    assert into_hell.mean() > into_goal.mean()
    assert into_hell[35:70, 15:90].min() < 60  # The number's ink.


def test_nine_actions_fit():
    model, grid = own_grid("S.. ..G", moves=[(down, right) for down in (-1, 0, 1) for right in (-1, 0, 1)])
    figure = plot_action_values(
        map_policy(model, grid, np.zeros(6, int), None, np.zeros((6, 9), np.float32)), ""
    )
    assert len(boards(figure)) == 9
    assert has_clear_margins(figure)


@pytest.mark.parametrize("plot", [plot_values, plot_action_values])
@pytest.mark.parametrize("shape", [(1, 2), (12, 1), (100, 100), (1, 5000)])
def test_any_shape_fits_a_page_of_bounded_size(plot, shape):
    figure = plot(optimal_map(open_field(*shape)), "Values")
    assert has_clear_margins(figure)
    assert max(figure.get_size_inches()) < 22


@pytest.mark.parametrize("plot", [plot_values, plot_action_values])
def test_no_values_at_all_is_explained(plot):
    with pytest.raises(ValuelabError, match="no values to draw"):
        plot(dataclasses.replace(published_map(), optimal_action_values=None), "")
