import numpy as np
import pytest
from pictures import has_clear_margins, pixels, texts

import valuelab as vl
from valuelab.training.curves import Curves
from valuelab.views.curves import Annotations, across_seeds, plot_curves


def run(steps, **columns):
    unknown = dict.fromkeys(Curves._fields[1:], np.nan)
    filled = {name: np.full(len(steps), column, float) for name, column in (unknown | columns).items()}
    return Curves(np.array(steps, float), **filled)


def panels(figure):
    return [axes for axes in figure.axes if axes.axison]


def test_seeds_with_different_steps_are_brought_together():
    seeds = [run([0, 10], gap=[10, 0]), run([0, 5, 20], gap=[20, 20, 5]), run([0, 20], gap=[0, 0])]
    band = across_seeds(seeds, "gap")
    assert band.steps.tolist() == [0, 5, 10, 20]
    assert band.median.tolist() == [10, 5, 0, 0]


def test_the_band_holds_the_middle_of_a_thousand_seeds():
    band = across_seeds([run([1, 2 + seed], gap=seed) for seed in range(1001)], "gap")
    assert (band.low[-1], band.median[-1], band.high[-1]) == (100, 500, 900)
    assert (band.steps[-1], len(band.steps)) == (1002, 200)


def test_unknown_values_are_skipped():
    band = across_seeds([run([1, 2, 3, 4], loss=[np.nan, 4, np.inf, 2]), run([1, 2])], "loss")
    assert (band.steps.tolist(), band.median.tolist()) == ([2, 4], [4, 2])


def test_a_panel_with_no_data_is_left_out():
    figure = plot_curves({"a": [run([1, 2], gap=1, epsilon=0.1)], "b": [run([1, 2], gap=2)]}, "")
    assert [len(axes.lines) for axes in panels(figure)] == [2, 1]
    assert "Loss" not in texts(figure)


@pytest.mark.parametrize(("budget", "scale"), [(2_000, "linear"), (100_000, "log")])
def test_unequal_budgets_get_a_log_scale(budget, scale):
    figure = plot_curves({"a": [run([0, 10, 1000], gap=1)], "b": [run([0, 10, budget], gap=1)]}, "")
    assert panels(figure)[0].get_xscale() == scale
    assert has_clear_margins(figure)


@pytest.mark.parametrize(("risen", "scale"), [([0, 9, 9, 9], "log"), ([0, 0, 9, 9], "linear")])
def test_so_does_early_learning(risen, scale):
    figure = plot_curves({"a": [run([10, 100, 5000, 10_000], greedy_return=risen)]}, "")
    assert panels(figure)[0].get_xscale() == scale


def test_the_returns_share_a_scale_which_a_spike_does_not_stretch():
    greedy = [-100, -1e5, *[-100] * 10, *[-10] * 20]
    seeds = [run(range(1, 33), greedy_return=greedy, mean_return=-50)]
    first, second = panels(plot_curves({"a": seeds}, "", Annotations(optimum=0)))
    assert first.lines[0].get_ydata().tolist() == greedy
    low, high = first.get_ylim()
    assert second.get_ylim() == (low, high)
    assert -300 < low < -100 < 0 < high


def test_a_kept_policy_is_marked_where_it_was_tried():
    kept = vl.train("S..G", vl.QLearning(steps=100))
    assert not panels(kept.plot_curves())[0].collections
    kept.outcome = kept.outcome._replace(kept_step=40)
    (star,) = panels(kept.plot_curves())[0].collections
    assert star.get_offsets().tolist() == [[40, kept.grade.mean_return]]


@pytest.mark.parametrize(("max_steps", "is_shown"), [(100, True), (19, False)])
def test_a_blind_gap_is_not_drawn(max_steps, is_shown):
    figure = vl.train("forest", vl.QLearning(steps=2000), env_args={"max_steps": max_steps}).plot_curves()
    assert ("Gap to optimal" in texts(figure)) == is_shown


@pytest.mark.parametrize("curves", [{}, {"a": []}, {"a": [run([])]}, {"a": [run([1, 2])]}])
def test_nothing_to_draw_says_so(curves):
    figure = plot_curves(curves, "Title")
    assert "No training has been recorded." in texts(figure)
    assert has_clear_margins(figure)


@pytest.mark.parametrize("step", [0, 500])
def test_a_single_point_is_visible(step):
    figure = plot_curves(
        {"a": [run([step], mean_return=seed, gap=0, epsilon=1, loss=0) for seed in (1, 2)]}, ""
    )
    assert [axes.lines[0].get_marker() for axes in panels(figure)] == ["o"] * 4
    assert has_clear_margins(figure)


def test_fifteen_labels_all_look_different():
    curves = {f"_rate ${number}^$": [run([1, 9], loss=[1e30, 10.0**-number])] for number in range(15)}
    figure = plot_curves(curves, "")
    image, samples = pixels(figure), set()
    for line in figure.overlay.lines:
        x, y = figure.overlay.transData.transform(line.get_xydata()[0]).astype(int)
        samples.add(image[len(image) - y - 1, x + 3 : x + 45].tobytes())
    assert len(samples) == 15
    assert set(curves) <= set(texts(figure))
    assert has_clear_margins(figure)
