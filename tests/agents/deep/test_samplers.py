import numpy as np
import pytest

from valuelab.agents.deep.replay import Sampler


def sampler_of(errors, capacity, alpha=0.5):
    sampler = Sampler.of(capacity, True, alpha, 0.4, np.random.default_rng(0))
    for slot in range(len(errors)):
        sampler.add(slot)
    sampler.update_priorities(np.arange(len(errors)), np.array(errors, float))
    return sampler


def drawn(sampler, size, progress=0.0, samples=1000):
    slots, weights = np.zeros(samples, int), np.zeros(samples)
    sampler.draw(size, progress, slots, weights)
    return slots, weights


@pytest.mark.parametrize("capacity", [4, 5, 100])
def test_transitions_are_drawn_in_proportion_to_priority(capacity):
    slots, _ = drawn(sampler_of([1, -4, 9, 16], capacity), size=4)
    np.testing.assert_allclose(np.bincount(slots), [100, 200, 300, 400], atol=1)


@pytest.mark.parametrize(("progress", "beta"), [(0, 0.4), (0.5, 0.7), (1, 1)])
def test_weights_undo_more_of_the_bias_as_training_goes(progress, beta):
    slots, weights = drawn(sampler_of([1, -4, 9, 16], 4), 4, progress)
    np.testing.assert_allclose(weights, (slots + 1.0) ** -beta, rtol=1e-3)


def test_a_new_transition_gets_the_highest_priority_so_far():
    sampler = sampler_of([9, 1], 3)
    sampler.update_priorities(np.array([0, 0]), np.array([1.0, 1.0]))
    sampler.add(2)
    np.testing.assert_allclose(np.bincount(drawn(sampler, 3)[0]), [200, 200, 600], atol=1)


def test_a_replay_of_one_with_no_error_is_still_drawn():
    slots, weights = drawn(sampler_of([0], 1), 1, samples=2)
    assert (slots.tolist(), weights.tolist()) == ([0, 0], [1, 1])
